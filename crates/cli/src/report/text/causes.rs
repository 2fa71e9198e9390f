//! The findings of strategies or a tool, with each cause told once, however many fields, events and strategies show it.

use anstyle::Style;
use reconcile_sim_report::wording::{counted, some_of};
use reconcile_sim_report::{AnyCode, Input, JudgedRun, Report, Reported, grouped};
use reconcile_sim_simulator::{Code, FieldReport};

use super::colour;
use super::screen::Screen;
use crate::report::Page;
use crate::report::phrases::{label, occurrence, path_and_cause, with_id};
use crate::terminal::{ODD, PLAIN, STRONG};

const MOST_FIELDS: usize = 3;
const MOST_STRATEGIES: usize = 3;

/// One field of one finding.
#[derive(Clone, Copy)]
struct Case<'a, C> {
    run: &'a JudgedRun,
    finding: &'a Reported<C>,
    field: &'a FieldReport,
}

/// How much of a cause is told.
#[derive(Clone, Copy)]
struct Detail {
    names_strategies: bool,
    most_strategies: usize,
    most_fields: usize,
}

/// The most serious come first, then those of the most strategies, and notes last.
pub(super) fn render(screen: &mut Screen, report: &Report, input: &Input) {
    let names_strategies = input.runs.len() > 1;
    let most_fields = screen.most(if names_strategies { 1 } else { MOST_FIELDS });
    let detail = Detail { names_strategies, most_strategies: screen.most(MOST_STRATEGIES), most_fields };

    let is_by_design = |case: &Case<Code>| case.run.always_writes && case.finding.code == Code::NeedlessWrite;
    let (by_design, avoidable): (Vec<_>, Vec<_>) = cases(input, |run| &run.findings).partition(is_by_design);
    for cause in by_cause(avoidable) {
        screen.causes.push(tell(report, &cause, colour(Some(&cause[0].finding.code)).bold(), detail));
    }
    if !by_design.is_empty() {
        let (mut page, label) = (Page::default(), label(Code::NeedlessWrite));
        page.item(ODD.bold(), &label, &format!(" under {}", strategies(&by_design, detail)));
        page.item(
            PLAIN,
            "  ",
            "a write is sent on every reconcile, whatever is live, so no change to a manifest helps",
        );
        page.item(PLAIN, "  fix: ", "compare before you write, or accept one request for each object and reconcile");
        screen.causes.push((Code::NeedlessWrite.name().into(), page));
    }
    for cause in by_cause(cases(input, |run| &run.notes).collect()) {
        screen.causes.push(tell(report, &cause, STRONG, detail));
    }
}

fn cases<'a, C: 'a>(input: &'a Input, of: fn(&JudgedRun) -> &Vec<Reported<C>>) -> impl Iterator<Item = Case<'a, C>> {
    let findings = input.runs.iter().flat_map(move |run| of(run).iter().map(move |finding| (run, finding)));
    findings.flat_map(|(run, finding)| finding.fields.iter().map(move |field| Case { run, finding, field }))
}

fn by_cause<C: AnyCode>(cases: Vec<Case<C>>) -> Vec<Vec<Case<C>>> {
    let mut causes = grouped(cases, |case| (case.finding.code, case.field.reason, &case.field.fix));
    let runs = |cause: &[Case<C>]| cause.chunk_by(|a, b| a.run.name == b.run.name).count();
    causes.sort_by_cached_key(|cause| (cause[0].finding.code, std::cmp::Reverse(runs(cause))));
    causes
}

fn tell<C: AnyCode>(report: &Report, cause: &[Case<C>], style: Style, detail: Detail) -> (String, Page) {
    let (mut page, first) = (Page::default(), cause[0]);
    page.item(style, &label(first.finding.code), &format!(" {}", place(first.finding)));
    if detail.names_strategies {
        page.item(PLAIN, "  under ", &strategies(cause, detail));
    }

    let mut fields: Vec<_> =
        grouped(cause, |case| (&case.finding.object, &case.field.path)).iter().map(|it| *it[0]).collect();
    let rest = fields.split_off(fields.len().min(detail.most_fields));
    let mut previous = first.finding;
    for Case { finding, field, .. } in fields {
        if finding.object != previous.object || finding.event != previous.event {
            page.item(PLAIN, "  and ", &place(finding));
            previous = finding;
        }
        let location = report.locate(finding, field);
        let at = location.as_ref().map(|location| format!("{location}: ")).unwrap_or_default();
        page.item(PLAIN, "  ", &format!("{at}{}", path_and_cause(field)));
        if let Some((line, text)) = location.and_then(|location| Some((location.line, location.text?))) {
            page.source_line(line, &text);
        }
    }
    if !rest.is_empty() {
        let objects = counted(grouped(&rest, |case| &case.finding.object).len(), "object");
        page.item(
            PLAIN,
            "  ",
            &format!("and {} like this in {objects}; --verbose lists all", counted(rest.len(), "more field")),
        );
    }
    if !first.field.fix.is_empty() {
        page.item(PLAIN, "  fix: ", &first.field.fix);
    }
    (format!("{} in {}", first.finding.code.name(), first.finding.object.kind), page)
}

fn place<C>(finding: &Reported<C>) -> String {
    with_id(&format!("in {}, {}", finding.object, occurrence(finding)), finding.id.as_deref())
}

/// Each has the id of its first finding, if all are named.
fn strategies<C>(cause: &[Case<C>], detail: Detail) -> String {
    let firsts: Vec<_> = cause.chunk_by(|a, b| a.run.name == b.run.name).map(|of_run| &of_run[0]).collect();
    let has_ids = firsts.len() <= detail.most_strategies;
    let names = firsts.iter().map(|case| with_id(&case.run.name, case.finding.id.as_deref().filter(|_| has_ids)));
    some_of(&names.collect::<Vec<_>>(), detail.most_strategies)
}
