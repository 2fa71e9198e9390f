//! Generated histories: each distinct failure with its trace, and the strategies from best to worst.

use std::cmp::Reverse;

use reconcile_sim_report::wording::{counted, listed};
use reconcile_sim_report::{JudgedRun, Report, ReportedFinding, Search};

use super::{colour, remarks};
use crate::report::page::{Column, Page};
use crate::report::phrases::{label, path_and_cause, search_total, with_id};
use crate::terminal::PLAIN;

pub(super) fn render(page: &mut Page, report: &Report, search: &Search) {
    for run in report.runs() {
        for finding in &run.findings {
            failure(page, run, finding);
        }
    }
    table(page, report);
    page.gap();
    remarks(page, report);
    let mut total = search_total(report, search);
    if !search.replays.is_empty() {
        total += " `sim replay FILE --strategy NAME` shows one in full.";
    }
    page.paragraph(&total);
}

fn failure(page: &mut Page, run: &JudgedRun, finding: &ReportedFinding) {
    let Some(shrunk) = &finding.shrunk else { return };
    let strategy = with_id(&run.name, finding.id.as_deref());
    let summary = format!(" under {strategy}: {}, in {}", finding.object, counted(shrunk.events, "event"));
    page.item(colour(Some(&finding.code)).bold(), &label(finding.code), &summary);
    page.item(PLAIN, "  ", &path_and_cause(&finding.fields[0]));
    page.item(PLAIN, "  ", &shrunk.file);
    page.gap();
}

fn table(page: &mut Page, report: &Report) {
    let mut runs: Vec<_> = report.runs().collect();
    runs.sort_by_key(|run| Reverse(run.clean_cases));
    let mut rows = Vec::new();
    for run in runs {
        let codes = run.codes();
        rows.push(([run.name.clone(), run.clean_cases.to_string(), listed(&codes)], colour(codes.first())));
    }
    page.table(&[Column::Text("strategy"), Column::Number("clean cases"), Column::Wrapped("findings")], &rows);
}
