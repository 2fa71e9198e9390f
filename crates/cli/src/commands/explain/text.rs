//! Explanations and descriptions, for people.

use std::collections::HashSet;

use reconcile_sim_replay::names;

use super::codes::{self, Description};
use super::explanation::{Course, Explanation, Field, WriteSummary};
use crate::reading::describe_value;
use crate::report::Page;
use crate::terminal::{BAD, GOOD, ODD, PLAIN, STRONG};

/// Fields mostly share a cause, so only the first of each kind is followed, and this many more are named.
const MOST_NAMED: usize = 12;

pub(super) fn description(Description { code, meaning, harm, causes, fix }: &Description) -> String {
    let mut page = Page::default();
    page.item(STRONG, &format!("{code}: "), meaning);
    page.gap();
    for (label, text) in [("Harm: ", harm), ("Usual causes: ", causes), ("Fix: ", fix)] {
        page.item(STRONG, label, text);
    }
    page.finish()
}

pub(super) fn explanation(explanation: &Explanation) -> String {
    let mut page = Page::default();
    let [object, place] = &explanation.heading;
    page.item(BAD.bold(), explanation.code, &format!(" {} in {object}", explanation.id));
    page.paragraph(place);
    names::code(explanation.code).into_iter().for_each(|code| page.paragraph(codes::finding(code).meaning));

    explanation
        .write
        .iter()
        .flat_map(|write| &write.audit_id)
        .for_each(|id| page.paragraph(&format!("Audit ID: {id}")));

    let mut reasons = HashSet::new();
    let (followed, named): (Vec<_>, Vec<_>) = explanation.fields.iter().partition(|field| reasons.insert(field.reason));
    followed.iter().for_each(|field| follow(&mut page, explanation, field));
    name(&mut page, &named);

    page.gap();
    page.item(STRONG, "Then: ", &explanation.aftermath);
    let mut fixes = HashSet::new();
    for field in explanation.fields.iter().filter(|field| !field.fix.is_empty() && fixes.insert(field.fix)) {
        page.item(STRONG, "Fix: ", field.fix);
    }
    match explanation.clean_strategies.as_deref() {
        None if explanation.is_of_tool => {}
        None if explanation.has_manifest => {
            page.paragraph("To try other strategies, replay this run's input with the same flags.")
        }
        None if explanation.is_from_log => {
            page.paragraph("This run has no trace to try strategies on; `sim import` makes one from a log.")
        }
        None => {}
        Some([]) => page.heading(ODD.bold(), "No strategy is clean on this history."),
        Some(clean) => page.item(GOOD.bold(), "Clean on this history: ", &clean.join(", ")),
    }
    page.finish()
}

fn follow(page: &mut Page, explanation: &Explanation, field: &Field) {
    page.gap();
    page.heading(STRONG, if field.path.is_empty() { "the whole object" } else { field.path });
    let mut line = |label: &str, text: &str| page.item(PLAIN, &format!("  {label:<8}"), text);
    if let Some(Course { wanted, before, set_by, .. }) = &field.course {
        if explanation.has_manifest {
            line(
                "wanted",
                &if wanted.is_set() { describe_value(wanted) } else { "nothing: it is not in the manifest".into() },
            );
        }
        let since = set_by.as_ref().map(|write| format!(", since {}", write.text)).unwrap_or_default();
        line("before", &format!("{}{since}", describe_value(before)));
    }
    let stages = field.course.as_ref().map_or(&[][..], |course| &course.stages);
    match (&explanation.write, stages.first()) {
        (Some(write), Some(asked)) => {
            line("sent", &format!("{}, asking for {}", write.text, describe_value(asked.value)))
        }
        (Some(write), None) => line("sent", &write.text),
        (None, Some(asked)) => line("sent", &format!("a dry run, asking for {}", describe_value(asked.value))),
        (None, None) => line("sent", "no write"),
    }
    for stage in stages.iter().skip(1) {
        line("server", &format!("{} made it {}", stage.stage, describe_value(stage.value)));
    }
    match (&explanation.write, &field.course) {
        (Some(write), _) if write.refusal.is_some() => {
            line("stored", &format!("no change: refused with {}", write.status))
        }
        (_, Some(course)) if course.stored == course.before => {
            line("stored", &format!("{}, as before", describe_value(course.stored)))
        }
        (_, Some(course)) => line("stored", &describe_value(course.stored)),
        (Some(WriteSummary { changed: Some(changed), .. }), None) => {
            line("stored", if *changed { "a change" } else { "no change" })
        }
        _ => {}
    }
    line("cause", field.cause);
}

fn name(page: &mut Page, fields: &[&Field]) {
    if !fields.is_empty() {
        page.gap();
        page.paragraph("Likewise, and --field follows any of them:");
    }
    for field in fields.iter().take(MOST_NAMED) {
        page.item(PLAIN, "  ", &format!("{}: {}", field.path, field.cause));
    }
    if let Some(more @ 1..) = fields.len().checked_sub(MOST_NAMED) {
        page.item(PLAIN, "  ", &format!("and {more} more; --format json lists all"));
    }
}
