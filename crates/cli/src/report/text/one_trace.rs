//! One trace: the strategies from best to worst, each distinct finding, and which to pick.

use anstyle::Style;
use reconcile_sim_report::wording::{counted, listed};
use reconcile_sim_report::{AnyCode, Input, JudgedRun, Report, Reported};
use reconcile_sim_simulator::Code;

use super::groups::{self, Group, Hidden, ShownField};
use super::{any_of, colour};
use crate::report::page::{Column, Page};
use crate::report::phrases::{harm, label, occurrence, path_and_cause, with_id};
use crate::terminal::{GOOD, ODD, PLAIN, STRONG};

pub(super) fn render(page: &mut Page, report: &Report, trace: &Input) {
    let mut runs: Vec<_> = trace.runs.iter().collect();
    runs.sort_by_cached_key(|run| (harm(&run.codes()), run.counts.writes, run.writes_on_redeploy, !run.fixed_point));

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
    advice(page, &runs, report.each_must_pass);
}

/// Whoever asks about one strategy wants a list to work through, and whoever compares many wants one screen.
fn fields_shown(trace: &Input) -> usize {
    if trace.runs.len() == 1 { 10 } else { 2 }
}

/// Strategies that came out the same share a row.
fn table(page: &mut Page, runs: &[&JudgedRun]) {
    let columns = [
        Column::Wrapped("strategies"),
        Column::Text("settles"),
        Column::Number("writes"),
        Column::Number("on redeploy"),
        Column::Text("findings"),
    ];
    let outcome = |run: &JudgedRun| (run.fixed_point, run.counts.writes, run.writes_on_redeploy, run.codes());
    let rows = runs.chunk_by(|a, b| outcome(a) == outcome(b)).map(|alike| {
        let (fixed_point, writes, on_redeploy, codes) = outcome(alike[0]);
        let settles = if fixed_point { "yes" } else { "no" };
        let cells =
            [names(alike).join(", "), settles.into(), writes.to_string(), on_redeploy.to_string(), listed(&codes)];
        (cells, colour(codes.first()))
    });
    page.table(&columns, &rows.collect::<Vec<_>>());
}

fn findings(page: &mut Page, report: &Report, trace: &Input) {
    let mut avoidable = Vec::new();
    let mut always_writing = Vec::new();
    for run in &trace.runs {
        let (by_design, others): (Vec<_>, Vec<_>) =
            run.findings.iter().partition(|finding| run.always_writes && finding.code == Code::NeedlessWrite);
        avoidable.extend(others.into_iter().map(|finding| (run.name.as_str(), finding)));
        if let Some(first) = by_design.first() {
            always_writing.push(with_id(&run.name, first.id.as_deref()));
        }
    }
    let groups = groups::by_mechanism(avoidable.into_iter(), fields_shown(trace));
    describe(page, report, &groups, |code| colour(Some(&code)).bold());

    if !always_writing.is_empty() {
        page.item(ODD.bold(), &label(Code::NeedlessWrite), &format!(" under {}", always_writing.join(", ")));
        page.item(PLAIN, "  ", "these write on every reconcile, whatever is live, so no change to a manifest helps");
        page.item(PLAIN, "  fix: ", "compare before you write, or accept one request for each object and reconcile");
    }
}

fn notes(page: &mut Page, report: &Report, trace: &Input) {
    let notes = trace.runs.iter().flat_map(|run| run.notes.iter().map(|note| (run.name.as_str(), note)));
    describe(page, report, &groups::by_mechanism(notes, fields_shown(trace)), |_| STRONG);
}

/// Neighbours with the same fix have it told once, after the last of them.
fn describe<C: AnyCode>(page: &mut Page, report: &Report, groups: &[Group<C>], style: impl Fn(C) -> Style) {
    for alike in groups.chunk_by(|a, b| a.code == b.code && a.fixes() == b.fixes()) {
        for group in alike {
            let ShownField { finding, ids, .. } = &group.shown[0];
            let strategies = group.strategies.iter().enumerate().map(|(at, name)| with_id(name, ids.get(at).copied()));
            let strategies = strategies.collect::<Vec<_>>().join(", ");
            page.item(style(group.code), &label(group.code), &format!(" {}, under {strategies}", place(finding)));
            fields(page, report, group);
        }
        for fix in alike[0].fixes() {
            page.item(PLAIN, "  fix: ", fix);
        }
    }
}

fn place<C>(finding: &Reported<C>) -> String {
    format!("in {}, {}", finding.object, occurrence(finding))
}

fn fields<C>(page: &mut Page, report: &Report, group: &Group<C>) {
    let mut previous = group.shown[0].finding;
    for ShownField { finding, field, ids } in &group.shown {
        if finding.object != previous.object || finding.event != previous.event {
            let ids = (!ids.is_empty()).then(|| ids.join(" "));
            page.item(PLAIN, "  ", &with_id(&format!("and {}", place(finding)), ids.as_deref()));
            previous = finding;
        }
        let location = report.locate(finding, field).map_or(String::new(), |location| format!("{location}: "));
        page.item(PLAIN, "  ", &format!("{location}{}", path_and_cause(field)));
    }
    let Hidden { fewest_fields, most_fields, most_objects } = group.hidden;
    if most_fields > 0 {
        let bound = if fewest_fields == most_fields { "" } else { "up to " };
        let spread = if most_objects > 1 { format!(" in {most_objects} objects") } else { String::new() };
        let fields = counted(most_fields, "more field");
        page.item(PLAIN, "  ", &format!("and {bound}{fields} like this{spread}; --format json lists all"));
    }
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
