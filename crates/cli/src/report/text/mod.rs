//! `--format text`: one trace in full, or a summary of several.

mod detail;
mod groups;
mod summary;

use std::collections::BTreeSet;

use anstyle::Style;
use reconcile_sim_simulator::Code;

use super::remark::tagged;
use super::{Page, Report, worst};
use crate::terminal::{BAD, GOOD, ODD};

pub(super) fn render(report: &Report) -> String {
    let mut page = Page::default();
    match report.traces.as_slice() {
        [trace] => detail::render(&mut page, report, trace),
        traces => summary::render(&mut page, traces),
    }
    verdict(&mut page, report);
    page.hint(report.explain());
    page.finish()
}

fn verdict(page: &mut Page, report: &Report) {
    report.asides().iter().for_each(|aside| page.paragraph(aside));
    for failure in report.failures() {
        // A summary tells no finding, so this is where its reader gets an id.
        let id = worst(failure.runs()).filter(|_| report.traces.len() > 1).and_then(|finding| finding.id.as_deref());
        page.item(BAD.bold(), "FAILED ", &tagged(&format!("{}: {failure}", failure.trace), id));
    }
    let expected = report.runs().filter(|run| run.expected.is_some()).count();
    if expected > 0 && report.failures().next().is_none() {
        page.item(GOOD.bold(), "OK ", &format!("{} as `expect` says.", counted(expected, "run")));
    }
}

/// Sorts the least harmful first: any one code outweighs all that are less serious.
pub(super) fn harm(codes: &BTreeSet<Code>) -> Vec<bool> {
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
