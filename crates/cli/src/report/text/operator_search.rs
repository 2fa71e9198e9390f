//! A search for the bugs of a real operator: each bug with the steps that show it, and then how much was tried.

use reconcile_sim_report::{JudgedRun, OperatorSearch, Report};

use super::screen::Screen;
use super::writers::{Detail, cause, section};
use crate::report::page::Page;
use crate::report::search_phrases as phrases;
use crate::terminal::{BAD, GOOD, PLAIN, STRONG};

const MOST_FIELDS: usize = 8;
const MOST_CAUTIONS: usize = 15;

pub(super) fn render(screen: &mut Screen, report: &Report, search: &OperatorSearch) {
    if let Some(why) = &search.cut_short {
        screen.verdict.item(BAD.bold(), "UNFINISHED ", &format!("{why}."));
    }
    if report.runs().any(|run| report.failure_of_run(run).is_some()) {
        screen.verdict.item(BAD.bold(), "FAILED ", &phrases::total(search));
    } else {
        screen.verdict.item(GOOD.bold(), if report.has_passed() { "OK " } else { "" }, &phrases::total(search));
    }

    for (input, failure) in report.inputs.iter().zip(&search.failures) {
        let mut page = Page::default();
        for it in input.runs.iter().flat_map(JudgedRun::causes) {
            cause(&mut page, &it, None, Detail::of(screen));
        }
        page.heading(STRONG, "  steps:");
        for step in phrases::steps(failure) {
            page.item(PLAIN, "    ", &step);
        }
        page.heading(PLAIN, &format!("  replay: {}", phrases::replay_command(search, failure, &search.replay.command)));
        if let Some(flag) = phrases::acceptance(input) {
            page.heading(PLAIN, &format!("  if it rightly depends on the past: {flag}"));
        }
        screen.causes.push((failure.code.name().into(), page));
    }

    let (most_fields, most_cautions) = (screen.most(MOST_FIELDS), screen.most(MOST_CAUTIONS));
    screen.caveats.heading(STRONG, "Coverage");
    for sentence in phrases::coverage(search, most_fields) {
        screen.caveats.item(PLAIN, "  ", &sentence);
    }
    section(
        &mut screen.caveats,
        "Cautions, which are no findings",
        &phrases::cautions(search),
        most_cautions,
        "caution",
    );
}
