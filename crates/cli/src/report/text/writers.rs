//! Real writers: what they did, each cause of their findings once, and what could not be seen.

use reconcile_sim_report::wording::{counted, listed, rate, some_of};
use reconcile_sim_report::{Cause, Input, JudgedRun, LiveSession, Report, ReportedFinding, grouped};

use super::{colour, remarks};
use crate::report::page::{Column, Page};
use crate::report::phrases::{self, label, with_id};
use crate::terminal::{BAD, GOOD, ODD, PLAIN, STRONG};

/// Past these rows, only writers with findings get one.
const TOP_WRITERS: usize = 10;
const MOST_FAULTY_WRITERS: usize = 20;
const MOST_CAUSES_OF_ONE_OF_MANY: usize = 5;
const MOST_CAUSES_OF_ONLY_WRITER: usize = 30;
const MOST_FIELDS: usize = 4;
pub(super) const MOST_OBJECTS: usize = 25;
const MOST_NAMED: usize = 10;
const MOST_SUSPICIONS: usize = 10;
const MOST_CAUTIONS: usize = 15;

pub(super) fn render(page: &mut Page, report: &Report, input: &Input) {
    match report.live() {
        Some(session) => work_done(page, report, input, session),
        None => ranking(page, input),
    }

    let faulty: Vec<_> = input.runs.iter().filter(|run| !run.is_clean()).collect();
    let most_causes = if faulty.len() == 1 { MOST_CAUSES_OF_ONLY_WRITER } else { MOST_CAUSES_OF_ONE_OF_MANY };
    for run in faulty.iter().take(MOST_FAULTY_WRITERS) {
        page.gap();
        if report.live().is_none() {
            page.heading(STRONG, run.title());
        }
        let causes = run.causes();
        for it in causes.iter().take(most_causes) {
            cause(page, it, MOST_OBJECTS);
        }
        more(page, "", causes.iter().skip(most_causes).map(Cause::findings).sum(), "finding");
    }
    page.gap();
    more(page, "", faulty.len().saturating_sub(MOST_FAULTY_WRITERS), "faulty writer");

    let suspicions: Vec<_> = report.suspicions().iter().map(ToString::to_string).collect();
    section(page, "Suspicions, which only a log with bodies can settle", &suspicions, MOST_SUSPICIONS, "writer");
    let cautions = report.live().map(LiveSession::cautions).unwrap_or_default();
    section(page, "Cautions, which are no findings", &cautions, MOST_CAUTIONS, "caution");
    page.gap();
    let gaps = report.gaps();
    if !gaps.is_empty() {
        page.heading(STRONG, &format!("This {} cannot show", phrases::subject(report)));
    }
    for gap in gaps {
        page.item(PLAIN, "  ", &gap.to_string());
    }
    page.gap();
    verdict(page, report);
}

fn work_done(page: &mut Page, report: &Report, input: &Input, session: &LiveSession) {
    for run in &input.runs {
        let steps = counted(session.steps.len(), "step");
        page.item(STRONG, &format!("{}: ", input.name), &format!("{}, in {steps}", phrases::outcome(report, run)));
    }
    for sentence in phrases::work_done(session, MOST_NAMED) {
        page.item(PLAIN, "  ", &sentence);
    }
}

fn ranking(page: &mut Page, log: &Input) {
    let writes = counted(log.runs.iter().map(|run| run.counts.writes).sum(), "write");
    let mut total = format!("{writes} by {}", counted(log.runs.len(), "writer"));
    let spans = log.runs.iter().filter_map(|run| run.counts.span);
    if let Some((first, last)) = spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))) {
        total += &format!(", {}", phrases::period(first, last));
    }
    page.item(STRONG, &format!("{}: ", log.name), &total);
    page.gap();

    let columns = [
        Column::Text("writer"),
        Column::Number("wasted"),
        Column::Number("rate"),
        Column::Number("writes"),
        Column::Number("unclear"),
        Column::Wrapped("findings"),
    ];
    let (top, rest) = log.runs.split_at(log.runs.len().min(TOP_WRITERS));
    let further = rest.iter().filter(|run| !run.is_clean()).take(MOST_FAULTY_WRITERS);
    let mut rows = Vec::new();
    for run in top.iter().chain(further) {
        let counts = &run.counts;
        let [wasted, writes, unclear] = [counts.wasted(), counts.writes, counts.unknown].map(|count| count.to_string());
        let speed = counts.rate(counts.wasted()).map(rate).unwrap_or_default();
        let codes = run.codes();
        rows.push(([run.title().into(), wasted, speed, writes, unclear, listed(&codes)], colour(codes.first())));
    }
    page.table(&columns, &rows);
    more(page, "", log.runs.len() - rows.len(), "writer");
}

pub(super) fn cause(page: &mut Page, cause: &Cause, most_objects: usize) {
    let objects = |findings: &[&ReportedFinding]| objects(findings, most_objects);
    let example = cause.example;
    page.item(colour(Some(&example.code)).bold(), &label(example.code), &format!(" in {}", objects(&[example])));
    page.item(PLAIN, "  ", &phrases::occurrence(example));

    let fields = cause.fields(MOST_FIELDS);
    let (of_example, of_others): (Vec<_>, Vec<_>) = fields.iter().partition(|(it, _)| it.object == example.object);
    for &&(_, field) in &of_example {
        page.item(PLAIN, "  ", &phrases::path_and_cause(field));
    }
    more(page, "  ", example.fields.len() - of_example.len(), "field");
    for &(finding, field) in of_others {
        page.item(PLAIN, "  ", &format!("in {}, {}", finding.object, phrases::path_and_cause(field)));
    }
    for alike in grouped(&fields, |(_, field)| field.fix.clone()) {
        page.item(PLAIN, "  fix: ", &alike[0].1.fix);
    }

    if !cause.alike.is_empty() {
        let places = counted(cause.alike.len(), "more object");
        page.item(PLAIN, &format!("  likewise in {places}: "), &objects(&cause.alike));
    }
    for findings in &cause.consequences {
        page.item(PLAIN, &format!("  and so {} in ", label(findings[0].code)), &objects(findings));
    }
}

fn objects(findings: &[&ReportedFinding], most: usize) -> String {
    let names: Vec<_> = findings.iter().map(|it| with_id(&it.object.to_string(), it.id.as_deref())).collect();
    some_of(&names, most)
}

pub(super) fn section(page: &mut Page, heading: &str, items: &[String], most: usize, noun: &str) {
    if items.is_empty() {
        return;
    }
    page.gap();
    page.heading(ODD.bold(), heading);
    for item in items.iter().take(most) {
        page.item(PLAIN, "  ", item);
    }
    more(page, "  ", items.len().saturating_sub(most), noun);
}

fn verdict(page: &mut Page, report: &Report) {
    remarks(page, report);
    let cut_short = report.live().and_then(|session| session.cut_short.as_deref());
    if let Some(why) = cut_short {
        page.item(BAD.bold(), "UNFINISHED ", &format!("{why}."));
    }
    let failing: Vec<&JudgedRun> = report.runs().filter(|run| report.failure_of_run(run).is_some()).collect();
    if !failing.is_empty() {
        let findings = failing.iter().flat_map(|run| &run.findings).filter(|it| report.fails_on(it.code)).count();
        let causes = failing.iter().flat_map(|run| run.causes()).filter(|it| report.fails_on(it.example.code)).count();
        let mut total = counted(findings, "finding");
        if causes < findings {
            total += &format!(" from {}", counted(causes, "cause"));
        }
        if report.live().is_none() {
            total += &format!(" against {}", counted(failing.len(), "writer"));
        }
        page.item(BAD.bold(), "FAILED ", &format!("{total}."));
    } else if cut_short.is_none() {
        let nothing = if report.runs().all(JudgedRun::is_clean) { "No findings " } else { "No errors " };
        page.item(GOOD.bold(), nothing, &format!("among those that this {} can show.", phrases::subject(report)));
    }
}

fn more(page: &mut Page, indent: &str, count: usize, noun: &str) {
    if count > 0 {
        page.item(PLAIN, indent, &format!("and {}; --format json lists all", counted(count, &format!("more {noun}"))));
    }
}
