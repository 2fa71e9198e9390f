//! One trace: the strategies from best to worst, each distinct finding, and which to pick.

use anstyle::Style;
use reconcile_sim_simulator::Code;

use super::groups::{self, Group, Sighting};
use super::{any_of, colour, counted, harm};
use crate::report::page::{Column, Page};
use crate::report::remark::{Remark, tagged};
use crate::report::verdict::listed;
use crate::report::{Report, RunReport, TraceReport};
use crate::terminal::{GOOD, ODD, PLAIN, STRONG};

pub(super) fn render(page: &mut Page, report: &Report, trace: &TraceReport) {
    let mut runs: Vec<_> = trace.runs.iter().collect();
    runs.sort_by_cached_key(|run| (harm(&run.codes()), run.writes, run.writes_on_redeploy, !run.fixed_point));

    match &trace.description {
        Some(description) => page.item(STRONG, &format!("{}: ", trace.name), description),
        None => page.paragraph(&trace.name),
    }
    page.gap();
    table(page, &runs);
    page.gap();
    findings(page, report, trace);
    notes(page, report, trace);
    page.gap();
    advice(page, &runs, report.strategies_were_named);
}

/// Whoever asks about one strategy wants a list to work through, and whoever compares many wants one screen.
fn fields_shown(trace: &TraceReport) -> usize {
    if trace.runs.len() == 1 { 10 } else { 2 }
}

/// Strategies that came out the same share a row.
fn table(page: &mut Page, runs: &[&RunReport]) {
    let columns = [
        Column::Wrapped("strategies"),
        Column::Text("settles"),
        Column::Number("writes"),
        Column::Number("on redeploy"),
        Column::Text("findings"),
    ];
    let outcome = |run: &RunReport| (run.fixed_point, run.writes, run.writes_on_redeploy, run.codes());
    let rows = runs.chunk_by(|a, b| outcome(a) == outcome(b)).map(|alike| {
        let (fixed_point, writes, on_redeploy, codes) = outcome(alike[0]);
        let settles = if fixed_point { "yes" } else { "no" };
        let cells =
            [names(alike).join(", "), settles.into(), writes.to_string(), on_redeploy.to_string(), listed(&codes)];
        (cells, colour(codes.first()))
    });
    page.table(&columns, &rows.collect::<Vec<_>>());
}

fn findings(page: &mut Page, report: &Report, trace: &TraceReport) {
    let is_by_design = |run: &RunReport, code: Code| run.always_writes && code == Code::NeedlessWrite;
    let curable = trace.runs.iter().flat_map(|run| {
        run.findings.iter().filter(move |it| !is_by_design(run, it.code)).map(|it| (run.strategy.as_str(), it))
    });
    tell(page, report, trace, curable, |code| (colour(Some(&code)).bold(), code.name().into()));

    let blind = trace.runs.iter().filter_map(|run| {
        let first = run.findings.iter().find(|it| is_by_design(run, it.code))?;
        Some(tagged(&run.strategy, first.id.as_deref()))
    });
    let blind: Vec<_> = blind.collect();
    if !blind.is_empty() {
        page.item(ODD.bold(), Code::NeedlessWrite.name(), &format!(" under {}", blind.join(", ")));
        page.item(PLAIN, "  ", "these write on every reconcile, whatever is live, so no change to a manifest helps");
        page.item(PLAIN, "  fix: ", "compare before you write, or accept one request for each object and reconcile");
    }
}

fn notes(page: &mut Page, report: &Report, trace: &TraceReport) {
    let notes = trace.runs.iter().flat_map(|run| run.notes.iter().map(|it| (run.strategy.as_str(), it)));
    tell(page, report, trace, notes, |code| (STRONG, format!("note: {}", code.name())));
}

/// Neighbours with the same fix have it told once, after the last of them.
fn tell<'a, C: Copy + Ord + 'a>(
    page: &mut Page,
    report: &Report,
    trace: &TraceReport,
    remarks: impl Iterator<Item = (&'a str, &'a Remark<C>)>,
    title: impl Fn(C) -> (Style, String),
) {
    let groups = groups::fold(remarks, fields_shown(trace));
    for alike in groups.chunk_by(|a, b| (a.code, a.fixes()) == (b.code, b.fixes())) {
        let (style, title) = title(alike[0].code);
        for group in alike {
            let Sighting { object, event, ids, .. } = &group.shown[0];
            let strategies = group.strategies.iter().enumerate().map(|(at, name)| tagged(name, ids.get(at).copied()));
            let strategies = strategies.collect::<Vec<_>>().join(", ");
            page.item(style, &title, &format!(" {}, under {strategies}", trace.place(object, *event)));
            fields(page, report, trace, group);
        }
        alike[0].fixes().iter().for_each(|fix| page.item(PLAIN, "  fix: ", fix));
    }
}

fn fields<C>(page: &mut Page, report: &Report, trace: &TraceReport, group: &Group<C>) {
    let mut last_place = (group.shown[0].object, group.shown[0].event);
    for &Sighting { event, object, field, ref ids } in &group.shown {
        if (object, event) != last_place {
            let ids = (!ids.is_empty()).then(|| ids.join(" "));
            page.item(PLAIN, "  ", &tagged(&format!("and {}", trace.place(object, event)), ids.as_deref()));
            last_place = (object, event);
        }
        let separator = if field.path.is_empty() { "" } else { ": " };
        let location = report.locate(object, event, field).map_or(String::new(), |location| format!("{location}: "));
        page.item(PLAIN, "  ", &format!("{location}{}{separator}{}", field.path, field.cause));
    }
    let (&fewest, &most) = (group.more.start(), group.more.end());
    if most > 0 {
        let bound = if fewest == most { "" } else { "up to " };
        let spread = if group.more_objects > 1 { format!(" in {} objects", group.more_objects) } else { String::new() };
        page.item(
            PLAIN,
            "  ",
            &format!("and {bound}{} like this{spread}; --format json lists all", counted(most, "more field")),
        );
    }
}

fn advice(page: &mut Page, ranked: &[&RunReport], strategies_were_named: bool) {
    let Some(best) = ranked.chunk_by(|a, b| (a.codes(), a.writes) == (b.codes(), b.writes)).next() else { return };
    let (choice, run) = (any_of(&names(best)), best[0]);
    let writes = counted(run.writes, "write");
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

fn names<'a>(runs: &[&'a RunReport]) -> Vec<&'a str> {
    runs.iter().map(|run| run.strategy.as_str()).collect()
}
