//! Real writers: the verdict, what they did, each cause of their findings once, and what could not be seen.

use std::collections::BTreeSet;

use reconcile_sim_report::wording::{counted, listed, rate, some_of};
use reconcile_sim_report::{Cause, Gap, Input, JudgedRun, LiveSession, Report, ReportedFinding, grouped};

use super::screen::Screen;
use super::{colour, more};
use crate::report::page::{Column, Page};
use crate::report::phrases::{self, label, with_id};
use crate::terminal::{BAD, GOOD, ODD, PLAIN, STRONG};

/// Past these rows, only writers with findings get one.
const TOP_WRITERS: usize = 4;
const MOST_WRITERS: usize = 8;
const MOST_NAMED: usize = 10;
const MOST_SUSPICIONS: usize = 3;
const MOST_CAUTIONS: usize = 8;

/// How much of a cause is told.
#[derive(Clone, Copy)]
pub(super) struct Detail {
    pub(super) most_objects: usize,
    pub(super) most_fields: usize,
    pub(super) has_times: bool,
}

impl Detail {
    pub(super) fn of(screen: &Screen) -> Self {
        Self { most_objects: screen.most(6), most_fields: screen.most(4), has_times: screen.is_verbose }
    }
}

pub(super) fn render(screen: &mut Screen, report: &Report, input: &Input) {
    verdict(&mut screen.verdict, report);
    match report.live() {
        Some(session) => work_done(screen, report, input, session),
        None => ranking(screen, input),
    }

    let mut causes: Vec<_> =
        input.runs.iter().flat_map(|run| run.causes().into_iter().map(move |it| (run, it))).collect();
    causes.sort_by_key(|(_, cause)| cause.example.code);
    for (run, it) in causes {
        let (mut page, example) = (Page::default(), it.example);
        cause(&mut page, &it, report.live().is_none().then(|| run.title()), Detail::of(screen));
        screen.causes.push((format!("{} in {}", example.code.name(), example.object.kind), page));
    }
    caveats(screen, report);
}

fn caveats(screen: &mut Screen, report: &Report) {
    let mut page = Page::default();
    let suspicions: Vec<_> = report.suspicions().iter().map(ToString::to_string).collect();
    section(
        &mut page,
        "Suspicions, which only a log with bodies can settle",
        &suspicions,
        screen.most(MOST_SUSPICIONS),
        "writer",
    );
    let cautions = report.live().map(LiveSession::cautions).unwrap_or_default();
    section(&mut page, "Cautions, which are no findings", &cautions, screen.most(MOST_CAUTIONS), "caution");

    let (gaps, heading) = (report.gaps(), format!("This {} cannot show", phrases::subject(report)));
    if gaps.len() > 1 {
        let (mut brief, codes): (_, BTreeSet<_>) =
            (page.clone(), gaps.iter().flat_map(|gap| gap.codes).copied().collect());
        brief.gap();
        brief.item(ODD.bold(), &heading, &format!(" some cases of {}. --verbose says why.", listed(&codes)));
        screen.brief_caveats = Some(brief);
    }
    section(&mut page, &heading, &gaps.iter().map(Gap::to_string).collect::<Vec<_>>(), usize::MAX, "gap");
    screen.caveats = page;
}

fn work_done(screen: &mut Screen, report: &Report, input: &Input, session: &LiveSession) {
    for run in &input.runs {
        let outcome = format!("{}, in {}", phrases::outcome(report, run), counted(session.steps.len(), "step"));
        screen.overview.item(STRONG, &format!("{}: ", input.name), &outcome);
    }
    for sentence in phrases::done(report, screen.most(MOST_NAMED)) {
        screen.overview.item(PLAIN, "  ", &sentence);
    }
}

fn ranking(screen: &mut Screen, log: &Input) {
    let writes = counted(log.runs.iter().map(|run| run.counts.writes).sum(), "write");
    let mut total = format!("{writes} by {}", counted(log.runs.len(), "writer"));
    let spans = log.runs.iter().filter_map(|run| run.counts.span);
    if let Some((first, last)) = spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))) {
        total += &format!(", {}", phrases::period(first, last));
    }
    screen.overview.item(STRONG, &format!("{}: ", log.name), &total);

    let columns = [
        Column::Text("writer"),
        Column::Number("wasted"),
        Column::Number("rate"),
        Column::Number("writes"),
        Column::Number("unclear"),
        Column::Wrapped("findings"),
    ];
    let (top, rest) = log.runs.split_at(log.runs.len().min(screen.most(TOP_WRITERS)));
    let mut rows = Vec::new();
    for run in top.iter().chain(rest.iter().filter(|run| !run.is_clean())).take(screen.most(MOST_WRITERS)) {
        let counts = &run.counts;
        let [wasted, writes, unclear] = [counts.wasted(), counts.writes, counts.unknown].map(|count| count.to_string());
        let speed = counts.rate(counts.wasted()).map(rate).unwrap_or_default();
        let codes = run.codes();
        let name = run.title().replacen("system:serviceaccount:", "…:", usize::from(!screen.is_verbose));
        rows.push(([name, wasted, speed, writes, unclear, listed(&codes)], colour(codes.first())));
    }
    screen.overview.table(&columns, &rows);
    more(&mut screen.overview, "", log.runs.len() - rows.len(), "writer");
}

/// `writer` is named where there are several.
pub(super) fn cause(page: &mut Page, cause: &Cause, writer: Option<&str>, detail: Detail) {
    let objects = |findings: &[&ReportedFinding]| objects(findings, detail.most_objects);
    let example = cause.example;
    page.item(colour(Some(&example.code)).bold(), &label(example.code), &format!(" in {}", objects(&[example])));
    let by = writer.map(|writer| format!("by {writer}: ")).unwrap_or_default();
    page.item(PLAIN, "  ", &format!("{by}{}", phrases::occurrence_with(example, detail.has_times)));

    let fields = cause.fields(detail.most_fields);
    let (of_example, of_others): (Vec<_>, Vec<_>) = fields.iter().partition(|(it, _)| it.object == example.object);
    for &&(_, field) in &of_example {
        page.item(PLAIN, "  ", &phrases::path_and_cause(field));
    }
    more(page, "  ", example.fields.len() - of_example.len(), "field");
    for &(finding, field) in of_others {
        page.item(PLAIN, "  ", &format!("in {}, {}", finding.object, phrases::path_and_cause(field)));
    }
    for alike in grouped(fields.iter().filter(|(_, field)| !field.fix.is_empty()), |(_, field)| field.fix.clone()) {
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
