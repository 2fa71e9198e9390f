//! A search for the bugs of a real operator: each bug with the steps that show it, and then how much was tried.

use reconcile_sim_report::{JudgedRun, OperatorSearch, Report};

use super::remarks;
use super::writers::{MOST_OBJECTS, cause, section};
use crate::report::page::Page;
use crate::report::search_phrases as phrases;
use crate::terminal::{BAD, GOOD, PLAIN, STRONG};

const MOST_FIELDS: usize = 8;
const MOST_CAUTIONS: usize = 15;

pub(super) fn render(page: &mut Page, report: &Report, search: &OperatorSearch) {
    for (input, failure) in report.inputs.iter().zip(&search.failures) {
        for it in input.runs.iter().flat_map(JudgedRun::causes) {
            cause(page, &it, MOST_OBJECTS);
        }
        page.heading(STRONG, "  steps:");
        for step in phrases::steps(failure) {
            page.item(PLAIN, "    ", &step);
        }
        page.heading(PLAIN, &format!("  replay: {}", phrases::replay_command(search, failure, &search.replay.command)));
        if let Some(flag) = phrases::acceptance(input) {
            page.heading(PLAIN, &format!("  if it rightly depends on the past: {flag}"));
        }
        page.gap();
    }
    page.heading(STRONG, "Coverage");
    for sentence in phrases::coverage(search, MOST_FIELDS) {
        page.item(PLAIN, "  ", &sentence);
    }
    section(page, "Cautions, which are no findings", &phrases::cautions(search), MOST_CAUTIONS, "caution");
    page.gap();
    remarks(page, report);
    if let Some(why) = &search.cut_short {
        page.item(BAD.bold(), "UNFINISHED ", &format!("{why}."));
    }
    if report.runs().any(|run| report.failure_of_run(run).is_some()) {
        page.item(BAD.bold(), "FAILED ", &phrases::total(search));
    } else {
        page.item(GOOD.bold(), if report.has_passed() { "OK " } else { "" }, &phrases::total(search));
    }
}
