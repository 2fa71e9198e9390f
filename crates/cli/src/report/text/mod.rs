//! `--format text`, with a layout for each kind of content.

mod fuzz;
mod groups;
mod many_traces;
mod one_trace;
mod operator_search;
#[cfg(unix)]
pub(super) mod suite;
mod writers;

use anstyle::Style;
use reconcile_sim_report::wording::counted;
use reconcile_sim_report::{Report, Source};
use reconcile_sim_simulator::{Code, Severity};

use super::Page;
use super::hint::explain_command;
use super::phrases::with_id;
use crate::terminal::{BAD, GOOD, ODD};

pub(super) fn render(report: &Report) -> String {
    let mut page = Page::default();
    match (&report.source, report.inputs.as_slice()) {
        (Source::Fuzz(search), _) => fuzz::render(&mut page, report, search),
        (Source::OperatorFuzz(search), _) => operator_search::render(&mut page, report, search),
        (Source::Log | Source::Live(_), [input]) => writers::render(&mut page, report, input),
        (_, [trace]) => {
            one_trace::render(&mut page, report, trace);
            verdict_on_strategies(&mut page, report);
        }
        (_, traces) => {
            many_traces::render(&mut page, traces);
            verdict_on_strategies(&mut page, report);
        }
    }
    page.hint(explain_command(report));
    page.finish()
}

fn verdict_on_strategies(page: &mut Page, report: &Report) {
    remarks(page, report);
    for (input, failure) in report.failures() {
        let mut reason = format!("{}: {failure}", input.name);
        // The table of many traces tells no finding, so this is where its reader gets an id.
        if report.inputs.len() > 1 {
            reason = with_id(&reason, failure.worst_finding().and_then(|finding| finding.id.as_deref()));
        }
        page.item(BAD.bold(), "FAILED ", &reason);
    }
    let as_expected = report.runs().filter(|run| run.is_as_expected() == Some(true)).count();
    if as_expected > 0 && report.has_passed() {
        page.item(GOOD.bold(), "OK ", &format!("{} as `expect` says.", counted(as_expected, "run")));
    }
}

fn remarks(page: &mut Page, report: &Report) {
    for remark in report.remarks_on_verdict() {
        page.paragraph(&remark);
    }
}

/// The colour for the most serious of some codes.
fn colour(worst: Option<&Code>) -> Style {
    match worst.map(|code| code.severity()) {
        None => GOOD,
        Some(Severity::Warning) => ODD,
        Some(Severity::Error) => BAD,
    }
}

/// `a`, `a or b`, `a, b or c`.
fn any_of(names: &[&str]) -> String {
    match names {
        [others @ .., last] if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        _ => names.concat(),
    }
}
