//! Releases under a tool: the verdict with what it does not cover, what the upgrade does, and each cause.

use reconcile_sim_report::wording::listed;
use reconcile_sim_report::{Input, JudgedRun, Report, Upgrade};

use super::screen::Screen;
use super::{causes, more};
use crate::report::phrases;
use crate::terminal::{BAD, GOOD, ODD};

const MOST_NOT_CHECKED: usize = 5;
const MOST_NAMED: usize = 12;

pub(super) fn render(screen: &mut Screen, report: &Report, input: &Input, upgrade: &Upgrade) {
    let subject = format!("{} under {}", input.name, upgrade.tool);
    if report.has_passed() {
        let nothing = if report.runs().all(JudgedRun::is_clean) { "no findings" } else { "no errors" };
        let scope = if upgrade.not_checked.is_empty() { "" } else { " in what was checked" };
        screen.verdict.item(GOOD.bold(), "OK ", &format!("{subject}: {nothing}{scope}."));
    } else {
        let codes = report.runs().flat_map(JudgedRun::codes).filter(|code| report.fails_on(*code)).collect();
        screen.verdict.item(BAD.bold(), "FAILED ", &format!("{subject}: {}.", listed(&codes)));
    }
    let most = screen.most(MOST_NOT_CHECKED);
    for what in upgrade.not_checked.iter().take(most) {
        screen.verdict.item(ODD.bold(), "Not checked: ", &format!("{what}."));
    }
    more(&mut screen.verdict, "", upgrade.not_checked.len().saturating_sub(most), "part");

    for sentence in phrases::done(report, screen.most(MOST_NAMED)) {
        screen.overview.paragraph(&sentence);
    }
    causes::render(screen, report, input);
}
