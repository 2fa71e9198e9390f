//! The list of writes.

use std::ops::ControlFlow;

use reconcile_sim_apiserver::Verb;
use reconcile_sim_journal::{Reader, Step, WriteFilter};
use reconcile_sim_simulator::inspect::Change;
use reconcile_sim_simulator::{Action, Effect};
use serde_json::json;

use super::keep_newest;
use crate::error::Error;
use crate::options::Format;
use crate::reading::{JsonChange, action, describe_run, describe_value, moment};
use crate::report::{JSON_VERSION, JsonObject, Page};
use crate::terminal::{self, BAD, ODD, PLAIN, STRONG};

const MOST_CHANGES: usize = 10;

pub(super) fn print(
    reader: &Reader,
    filter: &WriteFilter,
    field: Option<&str>,
    limit: usize,
    format: Format,
) -> Result<(), Error> {
    let mut steps = Vec::new();
    reader.walk_back(filter, limit.saturating_add(1), |step| {
        if field.is_none_or(|path| step.changes_field(path)) {
            steps.push(step);
        }
        if steps.len() > limit { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    steps.reverse();
    let has_older = keep_newest(&mut steps, limit);
    match format {
        Format::Text => terminal::print(&text(reader, &steps, field, has_older)?),
        Format::Json => {
            let writes: Vec<_> = steps.iter().map(json).collect();
            terminal::print_json(&json!({"version": JSON_VERSION, "writes": writes, "hasOlder": has_older}))
        }
    }
}

fn text(reader: &Reader, steps: &[Step], field: Option<&str>, has_older: bool) -> Result<String, Error> {
    let mut page = Page::wide();
    if steps.is_empty() {
        page.paragraph("No write matches.");
    } else if has_older {
        page.paragraph("There are older writes; --limit lists more.");
    }
    for of_run in steps.chunk_by(|a, b| a.write.run == b.write.run) {
        page.gap();
        page.heading(STRONG, &reader.run(of_run[0].write.run)?.as_ref().map(describe_run).unwrap_or_default());
        of_run.iter().for_each(|step| write(&mut page, step, field));
    }
    Ok(page.finish())
}

fn write(page: &mut Page, step @ Step { write, .. }: &Step, field: Option<&str>) {
    let mut changes = step.changes();
    changes.retain(|change| !change.path.is_empty());
    let (style, outcome) = match &write.refusal {
        Some(refusal) => (BAD, format!(": refused with {}: {refusal}", write.status)),
        None if write.effect == Effect::NoOp => (ODD, ": no-op".into()),
        None if write.status == 201 && write.subresource.is_none() => (PLAIN, ": created".into()),
        None if write.verb == Action::Known(Verb::Delete) && step.after.is_null() => (PLAIN, ": deleted".into()),
        None if write.patch.is_null() && write.changed => (PLAIN, ": changed, and the log does not show how".into()),
        None if write.patch.is_null() => (PLAIN, ": the log does not show its effect".into()),
        None if step.before.is_null() && step.after.is_set() => (PLAIN, ": first seen".into()),
        None if step.after.is_null() => (PLAIN, ": deleted".into()),
        None if changes.is_empty() => (PLAIN, ": only managedFields or versions changed".into()),
        None => (PLAIN, String::new()),
    };
    let what = format!("  {}  {}  {} {}{outcome}", moment(write), write.manager, action(write), write.object);
    page.item(style, &format!("{:>4}", write.seq), &what);

    let mut line = |path: &dyn std::fmt::Display, old: String, new: String| {
        page.item(PLAIN, "        ", &format!("{path}: {old} -> {new}"));
    };
    if let Some(path) = field {
        let [old, new] = step.values_at(path).map(|values| match values.as_slice() {
            [] => "nothing".into(),
            values => values.iter().map(describe_value).collect::<Vec<_>>().join(", "),
        });
        return line(&path, old, new);
    }
    for Change { path, old, new } in changes.iter().take(MOST_CHANGES) {
        line(path, describe_value(old), describe_value(new));
    }
    if let Some(more @ 1..) = changes.len().checked_sub(MOST_CHANGES) {
        page.item(PLAIN, "        ", &format!("and {more} more; `sim show --diff` gives all"));
    }
}

fn json(step @ Step { write, .. }: &Step) -> serde_json::Value {
    json!({
        "run": write.run, "seq": write.seq, "event": write.event, "reconcile": write.reconcile, "time": write.time,
        "manager": write.manager, "verb": write.verb.name(), "subresource": write.subresource,
        "object": JsonObject::from(&write.object), "status": write.status, "refusal": write.refusal,
        "changed": (write.effect != Effect::Unknown).then_some(write.changed), "auditId": write.audit_id,
        "request": write.request, "patch": write.patch,
        "changes": step.changes().into_iter().map(JsonChange::from).collect::<Vec<_>>(),
    })
}
