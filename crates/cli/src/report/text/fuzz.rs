//! Generated histories: each distinct failure with its trace, and the strategies from best to worst.

use std::cmp::Reverse;

use reconcile_sim_report::wording::{counted, listed};
use reconcile_sim_report::{JudgedRun, Report, ReportedFinding, Search};

use super::screen::Screen;
use super::{colour, more};
use crate::report::page::{Column, Page};
use crate::report::phrases::{label, path_and_cause, search_total, with_id};
use crate::terminal::PLAIN;

const MOST_ROWS: usize = 8;

pub(super) fn render(screen: &mut Screen, report: &Report, search: &Search) {
    let mut total = search_total(report, search);
    if !search.replays.is_empty() {
        total += " `sim replay FILE --strategy NAME` shows one in full.";
    }
    screen.verdict.paragraph(&total);
    table(screen, report);
    let mut findings: Vec<_> = report.runs().flat_map(|run| run.findings.iter().map(move |it| (run, it))).collect();
    findings.sort_by_key(|(_, finding)| finding.code);
    screen.causes.extend(findings.into_iter().filter_map(|(run, finding)| failure(run, finding)));
}

fn failure(run: &JudgedRun, finding: &ReportedFinding) -> Option<(String, Page)> {
    let (mut page, shrunk) = (Page::default(), finding.shrunk.as_ref()?);
    let strategy = with_id(&run.name, finding.id.as_deref());
    let summary = format!(" under {strategy}: {}, in {}", finding.object, counted(shrunk.events, "event"));
    page.item(colour(Some(&finding.code)).bold(), &label(finding.code), &summary);
    page.item(PLAIN, "  ", &path_and_cause(&finding.fields[0]));
    page.item(PLAIN, "  ", &shrunk.file);
    Some((format!("{} under {}", finding.code.name(), run.name), page))
}

fn table(screen: &mut Screen, report: &Report) {
    let mut runs: Vec<_> = report.runs().collect();
    runs.sort_by_key(|run| Reverse(run.clean_cases));
    let mut rows = Vec::new();
    for run in runs.iter().take(screen.most(MOST_ROWS)) {
        let codes = run.codes();
        rows.push(([run.name.clone(), run.clean_cases.to_string(), listed(&codes)], colour(codes.first())));
    }
    screen
        .overview
        .table(&[Column::Text("strategy"), Column::Number("clean cases"), Column::Wrapped("findings")], &rows);
    more(&mut screen.overview, "", runs.len() - rows.len(), "row");
}
