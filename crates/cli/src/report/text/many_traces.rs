//! Several traces: how each strategy did over all of them.

use std::collections::{BTreeMap, BTreeSet};

use reconcile_sim_report::wording::counted;
use reconcile_sim_report::{Input, JudgedRun};
use reconcile_sim_simulator::Code;

use super::screen::Screen;
use super::{any_of, colour, more};
use crate::report::page::Column;
use crate::report::phrases::harm;
use crate::terminal::GOOD;

const MOST_ROWS: usize = 10;

#[derive(Default)]
struct Tally {
    clean: usize,
    writes: usize,
    writes_on_redeploy: usize,
    /// How many traces show each code.
    traces_with: BTreeMap<Code, usize>,
}

impl Tally {
    fn add(&mut self, run: &JudgedRun) {
        self.clean += usize::from(run.is_clean());
        self.writes += run.counts.writes;
        self.writes_on_redeploy += run.writes_on_redeploy;
        run.codes().into_iter().for_each(|code| *self.traces_with.entry(code).or_default() += 1);
    }

    fn codes(&self) -> BTreeSet<Code> {
        self.traces_with.keys().copied().collect()
    }

    fn findings(&self) -> String {
        let counts: Vec<_> =
            self.traces_with.iter().map(|(code, traces)| format!("{}({traces})", code.name())).collect();
        if counts.is_empty() { "none".into() } else { counts.join(" ") }
    }
}

pub(super) fn render(screen: &mut Screen, traces: &[Input]) {
    let mut tallies: BTreeMap<&str, Tally> = BTreeMap::new();
    for run in traces.iter().flat_map(|trace| &trace.runs) {
        tallies.entry(&run.name).or_default().add(run);
    }
    let mut ranked: Vec<_> = tallies.into_iter().collect();
    ranked.sort_by_cached_key(|(_, tally)| (traces.len() - tally.clean, harm(&tally.codes()), tally.writes));

    let columns = [
        Column::Text("strategy"),
        Column::Number("clean"),
        Column::Number("writes"),
        Column::Number("on redeploy"),
        Column::Wrapped("findings, and on how many traces"),
    ];
    let most = screen.most(MOST_ROWS);
    let rows = ranked.iter().take(most).map(|(name, tally)| {
        let clean = format!("{}/{}", tally.clean, traces.len());
        let cells =
            [name.to_string(), clean, tally.writes.to_string(), tally.writes_on_redeploy.to_string(), tally.findings()];
        (cells, colour(tally.codes().first()))
    });
    screen.overview.table(&columns, &rows.collect::<Vec<_>>());
    more(&mut screen.overview, "", ranked.len().saturating_sub(most), "row");

    let always_clean: Vec<_> =
        ranked.iter().filter(|(_, tally)| tally.clean == traces.len()).map(|(name, _)| *name).collect();
    let all = counted(traces.len(), "trace");
    if always_clean.is_empty() {
        screen.verdict.paragraph(&format!(
            "None of these is clean on all {all}. Replay one trace alone to see its causes and fixes."
        ));
    } else {
        screen.verdict.item(GOOD.bold(), "Pick ", &format!("{}: no findings on all {all}.", any_of(&always_clean)));
    }
}
