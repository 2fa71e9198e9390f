//! `--format text`: one trace in full, or a summary of several.

mod detail;
mod groups;
mod summary;

use std::collections::BTreeSet;

use anstyle::Style;
use reconcile_sim_simulator::Code;

use super::{Page, Report};
use crate::terminal::{BAD, GOOD, ODD};

pub(super) fn render(report: &Report) -> String {
    let mut page = Page::default();
    match report.traces.as_slice() {
        [trace] => detail::render(&mut page, report, trace),
        traces => summary::render(&mut page, traces),
    }
    verdict(&mut page, report);
    page.finish()
}

fn verdict(page: &mut Page, report: &Report) {
    let runs = || report.traces.iter().flat_map(|trace| &trace.runs);
    let ignored: usize = runs().map(|run| run.ignored.len()).sum();
    if ignored > 0 {
        page.paragraph(&format!("Left out as known: {}.", counted(ignored, "finding")));
    }
    if report.mended > 0 {
        page.paragraph(&format!(
            "No longer found: {} of the baseline. --update-baseline drops them.",
            counted(report.mended, "line")
        ));
    }
    if report.origins.is_some() && !report.strategies_were_named {
        page.paragraph("No strategy was named, so status 0 means only that some strategy is clean. Name your tool's with --strategy.");
    }
    for failure in report.failures() {
        page.item(BAD.bold(), "FAILED ", &format!("{}: {failure}", failure.trace));
    }
    let expected = runs().filter(|run| run.expected.is_some()).count();
    if expected > 0 && report.failures().next().is_none() {
        page.item(GOOD.bold(), "OK ", &format!("{} as `expect` says.", counted(expected, "run")));
    }
}

/// Sorts the least harmful first: any one code outweighs all that are less serious.
fn harm(codes: &BTreeSet<Code>) -> Vec<bool> {
    Code::ALL.iter().map(|code| codes.contains(code)).collect()
}

/// The colour for the most serious of some codes.
pub(super) fn colour(worst: Option<&Code>) -> Style {
    match worst {
        None => GOOD,
        Some(Code::NeedlessWrite) => ODD,
        Some(_) => BAD,
    }
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `a`, `a or b`, `a, b or c`.
fn any_of(names: &[&str]) -> String {
    match names {
        [others @ .., last] if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        _ => names.concat(),
    }
}
