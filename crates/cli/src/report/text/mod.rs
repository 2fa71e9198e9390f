//! `--format text`, with a layout for each kind of content.

mod causes;
mod fuzz;
mod many_traces;
mod one_trace;
mod operator_search;
mod screen;
#[cfg(unix)]
pub(super) mod suite;
mod upgrade;
mod writers;

use anstyle::Style;
use reconcile_sim_report::wording::counted;
use reconcile_sim_report::{Report, Source};
use reconcile_sim_simulator::{Code, Severity};

use self::screen::Screen;
use super::Page;
use super::hint::explain_command;
use super::phrases::with_id;
use crate::terminal::{BAD, GOOD, ODD, PLAIN};

/// The lines of a trace's report under every strategy, of any other, and of a live run, which also says what was done.
const SMALL_SCREEN: usize = 24;
const SCREEN: usize = 40;
const LARGE_SCREEN: usize = 60;

const MOST_FAILURES: usize = 8;

pub(super) fn render(report: &Report, is_verbose: bool) -> String {
    let mut screen = Screen { is_verbose, ..Screen::default() };
    match (&report.source, report.inputs.as_slice()) {
        (Source::Fuzz(search), _) => fuzz::render(&mut screen, report, search),
        (Source::OperatorFuzz(search), _) => operator_search::render(&mut screen, report, search),
        (Source::Log | Source::Live(_), [input]) => writers::render(&mut screen, report, input),
        (Source::Tool(upgrade), [input]) => upgrade::render(&mut screen, report, input, upgrade),
        (_, [trace]) => {
            verdict_on_strategies(&mut screen, report);
            one_trace::render(&mut screen, report, trace);
        }
        (_, traces) => {
            verdict_on_strategies(&mut screen, report);
            many_traces::render(&mut screen, traces);
        }
    }
    for remark in report.remarks_on_verdict() {
        screen.verdict.paragraph(&remark);
    }
    screen.hint.hint(explain_command(report));
    screen.finish(match report.source {
        Source::Traces if !report.each_must_pass => SMALL_SCREEN,
        Source::Live(_) => LARGE_SCREEN,
        // Each failure took minutes to find, and comes with its own steps.
        Source::OperatorFuzz(_) => usize::MAX,
        _ => SCREEN,
    })
}

fn verdict_on_strategies(screen: &mut Screen, report: &Report) {
    let (failures, most) = (report.failures(), screen.most(MOST_FAILURES));
    for (input, failure) in failures.iter().take(most) {
        let mut reason = format!("{}: {failure}", input.name);
        // The table of many traces tells no finding, so this is where its reader gets an id.
        if report.inputs.len() > 1 {
            reason = with_id(&reason, failure.worst_finding().and_then(|finding| finding.id.as_deref()));
        }
        screen.verdict.item(BAD.bold(), "FAILED ", &reason);
    }
    more(&mut screen.verdict, "", failures.len().saturating_sub(most), "failure");
    let as_expected = report.runs().filter(|run| run.is_as_expected() == Some(true)).count();
    if as_expected > 0 && report.has_passed() {
        screen.verdict.item(GOOD.bold(), "OK ", &format!("{} as `expect` says.", counted(as_expected, "run")));
    }
}

fn more(page: &mut Page, indent: &str, count: usize, noun: &str) {
    if count > 0 {
        page.item(PLAIN, indent, &format!("and {}; --verbose lists all", counted(count, &format!("more {noun}"))));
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
