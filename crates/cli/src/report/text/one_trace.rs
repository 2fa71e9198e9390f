//! One trace: which strategy to pick, the strategies from best to worst, and each cause.

use reconcile_sim_report::wording::{counted, listed, some_of};
use reconcile_sim_report::{Input, JudgedRun, Report};
use reconcile_sim_simulator::Code;

use super::screen::Screen;
use super::{any_of, causes, colour, more};
use crate::report::page::{Column, Page};
use crate::report::phrases::{harm, outcome};
use crate::terminal::{GOOD, ODD, STRONG};

const MOST_ROWS: usize = 6;
/// What the other columns leave for the names in a row.
const NAMES_WIDTH: usize = 44;

pub(super) fn render(screen: &mut Screen, report: &Report, trace: &Input) {
    let mut runs: Vec<_> = trace.runs.iter().collect();
    runs.sort_by_cached_key(|run| (harm(&run.codes()), run.counts.writes, run.writes_on_redeploy));
    advice(&mut screen.verdict, &runs, report.each_must_pass);

    match (&trace.description, runs.as_slice()) {
        (Some(description), _) => screen.overview.item(STRONG, &format!("{}: ", trace.name), description),
        (None, [_]) => {}
        (None, _) => screen.overview.paragraph(&trace.name),
    }
    match runs.as_slice() {
        [only] if only.is_clean() => {}
        [only] => screen.verdict.paragraph(&format!("{} sends {}.", only.name, outcome(report, only))),
        _ => table(screen, &runs),
    }
    causes::render(screen, report, trace);
}

/// Strategies with the same codes share a row.
fn table(screen: &mut Screen, runs: &[&JudgedRun]) {
    let columns = [
        Column::Wrapped("strategies"),
        Column::Number("writes"),
        Column::Number("on redeploy"),
        Column::Text("findings"),
    ];
    let alike: Vec<_> = runs.chunk_by(|a, b| a.codes() == b.codes()).collect();
    let (shown, rest) = alike.split_at(alike.len().min(screen.most(MOST_ROWS)));
    let mut rows = Vec::new();
    for runs in shown {
        let (names, codes) = (fitted(&names(runs), screen.most(NAMES_WIDTH)), runs[0].codes());
        let [writes, again] = [range(runs, |run| run.counts.writes), range(runs, |run| run.writes_on_redeploy)];
        rows.push(([names, writes, again, listed(&codes)], colour(codes.first())));
    }
    screen.overview.table(&columns, &rows);
    more(&mut screen.overview, "", rest.len(), "row");
}

/// As many names as fit, and at least one.
fn fitted(names: &[&str], width: usize) -> String {
    let mut lists = (2..=names.len()).rev().map(|most| some_of(names, most));
    lists.find(|list| list.len() <= width).unwrap_or_else(|| some_of(names, 1))
}

/// `4`, or `4-6`.
fn range(runs: &[&JudgedRun], count: fn(&JudgedRun) -> usize) -> String {
    let counts = || runs.iter().map(|run| count(run));
    let (least, most) = (counts().min().unwrap_or(0), counts().max().unwrap_or(0));
    if least == most { least.to_string() } else { format!("{least}-{most}") }
}

fn advice(page: &mut Page, ranked: &[&JudgedRun], strategies_were_named: bool) {
    let Some(best) = ranked.chunk_by(|a, b| (a.codes(), a.counts.writes) == (b.codes(), b.counts.writes)).next() else {
        return;
    };
    let (choice, run) = (any_of(&names(best)), best[0]);
    let writes = counted(run.counts.writes, "write");
    if run.is_clean() && ranked.len() == 1 {
        page.item(GOOD.bold(), "Clean: ", &format!("{choice} has no findings, in {writes}."));
    } else if run.is_clean() {
        page.item(GOOD.bold(), "Pick ", &format!("{choice}: no findings on this history, in {writes}."));
    } else if strategies_were_named {
        page.paragraph("Leave out --strategy to see whether another one is clean.");
    } else if ranked.iter().all(|run| run.codes().contains(&Code::Rejected)) {
        page.item(ODD.bold(), "None is clean. ", "The server refuses every strategy, so start with the manifest.");
    } else {
        page.item(ODD.bold(), "None is clean. ", &format!("The least harm is {choice}: {}.", listed(&run.codes())));
    }
}

fn names<'a>(runs: &[&'a JudgedRun]) -> Vec<&'a str> {
    runs.iter().map(|run| run.name.as_str()).collect()
}
