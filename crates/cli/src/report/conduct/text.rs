//! `--format text`: the writers by waste, their findings, and what could not be seen.

use reconcile_sim_simulator::FieldReport;

use super::writer::{Charge, Writer, period};
use super::{ConductReport, pace, some_of};
use crate::report::grouped;
use crate::report::page::{Column, Page};
use crate::report::remark::tagged;
use crate::report::text::{colour, counted};
use crate::report::verdict::listed;
use crate::terminal::{BAD, GOOD, ODD, PLAIN, STRONG};

/// Past these rows, only writers with findings get one.
const TOP_WRITERS: usize = 10;
const MOST_ACCUSED: usize = 20;
const MOST_GROUPS: usize = 5;
const MOST_FIELDS: usize = 4;
const MOST_ALIKE: usize = 3;
const MOST_SUSPICIONS: usize = 10;

pub(super) fn render(report: &ConductReport) -> String {
    let mut page = Page::default();
    ranking(&mut page, report);
    report.accused().take(MOST_ACCUSED).for_each(|writer| findings(&mut page, writer));
    page.gap();
    more(&mut page, "", report.accused().count().saturating_sub(MOST_ACCUSED), "faulty writer");
    suspicions(&mut page, report);
    page.gap();
    if !report.gaps.is_empty() {
        page.heading(STRONG, "This input cannot show");
    }
    report.gaps.iter().for_each(|gap| page.item(PLAIN, "  ", &gap.told()));
    page.gap();
    verdict(&mut page, report);
    page.hint(report.explain());
    page.finish()
}

fn ranking(page: &mut Page, report: &ConductReport) {
    let spans = || report.writers.iter().filter_map(|writer| writer.tally.span);
    let span = spans().map(|(first, _)| first).min().zip(spans().map(|(_, last)| last).max());
    let when = span.map(|(first, last)| format!(", {}", period(first, last))).unwrap_or_default();
    let writes = counted(report.writers.iter().map(|writer| writer.tally.writes).sum(), "write");
    page.item(
        STRONG,
        &format!("{}: ", report.name),
        &format!("{writes} by {}{when}", counted(report.writers.len(), "writer")),
    );
    page.gap();

    let columns = [
        Column::Text("writer"),
        Column::Number("wasted"),
        Column::Number("rate"),
        Column::Number("writes"),
        Column::Number("unclear"),
        Column::Wrapped("findings"),
    ];
    let (top, rest) = report.writers.split_at(report.writers.len().min(TOP_WRITERS));
    let shown = top.iter().chain(rest.iter().filter(|writer| !writer.findings.is_empty()).take(MOST_ACCUSED));
    let rows = shown.map(|writer| {
        let (tally, codes) = (&writer.tally, writer.codes());
        let [wasted, writes, unclear] = [tally.wasted(), tally.writes, tally.unknown].map(|count| count.to_string());
        let rate = tally.rate(tally.wasted()).map(pace).unwrap_or_default();
        ([writer.title().into(), wasted, rate, writes, unclear, listed(&codes)], colour(codes.first()))
    });
    let rows: Vec<_> = rows.collect();
    page.table(&columns, &rows);
    more(page, "", report.writers.len() - rows.len(), "writer");
}

/// A controller makes the same mistake in every object of a kind, so the worst one stands for the others.
fn findings(page: &mut Page, writer: &Writer) {
    page.gap();
    page.heading(STRONG, writer.title());
    let groups = grouped(writer.findings.iter(), |&finding| {
        let fields: Vec<_> = finding.fields.iter().map(|field| (field.path.last(), field.reason)).collect();
        (finding.code, &finding.object.kind, fields)
    });
    for alike in groups.iter().take(MOST_GROUPS) {
        finding(page, alike[0]);
        let others: Vec<_> = alike[1..].iter().map(|it| tagged(&it.object.to_string(), it.id.as_deref())).collect();
        if !others.is_empty() {
            let writes = counted(alike[1..].iter().map(|it| it.extent.count).sum(), "write");
            page.item(PLAIN, "  likewise: ", &format!("{writes} to {}", some_of(&others, MOST_ALIKE)));
        }
    }
    more(page, "", groups.iter().skip(MOST_GROUPS).map(Vec::len).sum(), "finding");
}

fn finding(page: &mut Page, Charge { id, code, object, fields, extent, .. }: &Charge) {
    page.item(colour(Some(code)).bold(), code.name(), &tagged(&format!(" in {object}"), id.as_deref()));
    page.item(PLAIN, "  ", &extent.told());
    let (shown, others) = fields.split_at(fields.len().min(MOST_FIELDS));
    for FieldReport { path, cause, .. } in shown {
        page.item(PLAIN, "  ", &if path.is_empty() { cause.clone() } else { format!("{path}: {cause}") });
    }
    more(page, "  ", others.len(), "field");
    for alike in grouped(shown.iter(), |&field| &field.fix) {
        page.item(PLAIN, "  fix: ", &alike[0].fix);
    }
}

fn suspicions(page: &mut Page, report: &ConductReport) {
    let suspicions = report.suspicions();
    if !suspicions.is_empty() {
        page.gap();
        page.heading(ODD.bold(), "Suspicions, which only a log with bodies can settle");
        suspicions.iter().take(MOST_SUSPICIONS).for_each(|suspicion| page.item(PLAIN, "  ", &suspicion.told()));
        more(page, "  ", suspicions.len().saturating_sub(MOST_SUSPICIONS), "writer");
    }
}

fn verdict(page: &mut Page, report: &ConductReport) {
    report.live.iter().flat_map(|live| live.summary.cautions()).for_each(|caution| page.paragraph(&caution));
    report.stop_notice().into_iter().for_each(|notice| page.paragraph(notice));
    report.left_out.asides().for_each(|aside| page.paragraph(&aside));
    report.cut_short().into_iter().for_each(|why| page.item(BAD.bold(), "UNFINISHED ", &format!("{why}.")));
    match report.accused().map(|writer| writer.findings.len()).sum() {
        0 if report.cut_short().is_some() => {}
        0 => page.item(GOOD.bold(), "No findings ", "among those that this input can show."),
        count => {
            let writers = counted(report.accused().count(), "writer");
            page.item(BAD.bold(), "FAILED ", &format!("{} against {writers}.", counted(count, "finding")));
        }
    }
}

fn more(page: &mut Page, indent: &str, count: usize, noun: &str) {
    if count > 0 {
        page.item(PLAIN, indent, &format!("and {}; --format json lists all", counted(count, &format!("more {noun}"))));
    }
}
