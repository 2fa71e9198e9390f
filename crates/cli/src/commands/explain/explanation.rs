//! How a finding came about, gathered from the journal.

use std::ops::ControlFlow;

use reconcile_sim_journal::{Reader, StoredField, StoredFinding, StoredWrite, WriteFilter};
use reconcile_sim_release::ToolChoice;
use reconcile_sim_simulator::{Effect, OPERATOR};
use reconcile_sim_tree::Value;
use serde::Serialize;

use super::{aftermath, clean_strategies};
use crate::error::Error;
use crate::reading::{describe_run, describe_write, find_run};
use crate::report::JsonObject;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Explanation<'a> {
    pub(super) id: &'a str,
    pub(super) code: &'a str,
    run: i64,
    event: usize,
    object: JsonObject<'a>,
    #[serde(skip)]
    pub(super) heading: [String; 2],
    /// Whether a manifest says what was wanted.
    #[serde(skip)]
    pub(super) has_manifest: bool,
    /// Whether the writer is one in a log, and not a strategy or the command of `sim run`.
    #[serde(skip)]
    pub(super) is_from_log: bool,
    #[serde(skip)]
    pub(super) is_of_tool: bool,
    /// The write that proves it, if any does.
    pub(super) write: Option<WriteSummary>,
    pub(super) fields: Vec<Field<'a>>,
    /// Why the operator wrote again, or did not.
    #[serde(rename = "sequel")]
    pub(super) aftermath: String,
    pub(super) clean_strategies: Option<Vec<String>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct WriteSummary {
    seq: usize,
    manager: String,
    pub(super) status: u16,
    pub(super) refusal: Option<String>,
    /// None if a log does not show it.
    pub(super) changed: Option<bool>,
    pub(super) audit_id: Option<String>,
    #[serde(skip)]
    pub(super) text: String,
}

#[derive(Serialize)]
pub(super) struct Field<'a> {
    pub(super) path: &'a str,
    pub(super) cause: &'a str,
    pub(super) fix: &'a str,
    #[serde(skip)]
    pub(super) reason: &'a str,
    #[serde(flatten)]
    pub(super) course: Option<Course<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Course<'a> {
    pub(super) wanted: &'a Value,
    pub(super) before: &'a Value,
    /// The write that made it so.
    pub(super) set_by: Option<WriteSummary>,
    pub(super) stages: Vec<Stage<'a>>,
    pub(super) stored: &'a Value,
}

#[derive(Serialize)]
pub(super) struct Stage<'a> {
    pub(super) stage: &'a str,
    pub(super) value: &'a Value,
}

/// A write to the finding's object without its bodies, and for each of the finding's fields whether it changed that.
pub(super) struct Entry {
    pub(super) write: StoredWrite,
    pub(super) changed_fields: Vec<bool>,
}

impl<'a> Explanation<'a> {
    pub(super) fn read(reader: &Reader, finding: &'a StoredFinding) -> Result<Self, Error> {
        let run = find_run(reader, finding.run)?;
        let summary = reader.summary(finding.run)?.unwrap_or_default();
        let step = |event: usize| summary["steps"][event].as_str().map(String::from);
        let mut entries = entries(reader, finding)?;
        entries.iter_mut().for_each(|entry| entry.write.step = step(entry.write.event));
        let is_proof = |entry: &Entry| entry.write.by_operator && finding.proofs.contains(&entry.write.seq);
        // The fields were read off the last of a real writer's proofs, and off the first of a strategy's.
        let mut proofs = (0..entries.len()).filter(|index| is_proof(&entries[*index]));
        let proof = if run.strategy.is_some() { proofs.next() } else { proofs.next_back() };
        let (earlier, rest) =
            entries.split_at(proof.unwrap_or_else(|| entries.partition_point(|it| it.write.event <= finding.event)));
        let (proof, later) = rest.split_at(usize::from(proof.is_some()));
        let proof = proof.first().map(|entry| &entry.write);

        let event = reader.events(finding.run)?.get(finding.event).map(|event| event["type"].str().to_owned());
        let event = step(finding.event).or(event.map(|kind| format!("event {} ({kind})", finding.event)));
        let event = event.map(|event| format!(", {event}")).unwrap_or_default();
        let field = |(index, field)| Field::new(field, earlier.iter().rfind(|entry| entry.changed_fields[index]));
        Ok(Self {
            id: finding.id.as_deref().unwrap_or_default(),
            code: &finding.code,
            run: finding.run,
            event: finding.event,
            object: (&finding.object).into(),
            heading: [finding.object.to_string(), describe_run(&run) + &event],
            has_manifest: run.strategy.is_some(),
            is_of_tool: ToolChoice::ALL.iter().any(|tool| run.judged() == tool.name()),
            is_from_log: run.writer.as_deref().is_some_and(|writer| writer != OPERATOR),
            write: proof.map(WriteSummary::from),
            fields: finding.fields.iter().enumerate().map(field).collect(),
            aftermath: aftermath::describe(finding, &entries, proof, later),
            clean_strategies: clean_strategies::of_run(reader, finding.run)?,
        })
    }
}

/// Oldest first.
fn entries(reader: &Reader, finding: &StoredFinding) -> Result<Vec<Entry>, Error> {
    let filter =
        WriteFilter { run: Some(finding.run), object: Some((&finding.object).into()), ..WriteFilter::default() };
    let mut entries = Vec::new();
    reader.walk_back(&filter, usize::MAX, |step| {
        let changed_fields = finding.fields.iter().map(|field| step.changes_field(&field.path)).collect();
        entries.push(Entry {
            write: StoredWrite { request: Value::Null, patch: Value::Null, ..step.write },
            changed_fields,
        });
        ControlFlow::Continue(())
    })?;
    entries.reverse();
    Ok(entries)
}

impl<'a> Field<'a> {
    fn new(StoredField { path, reason, cause, fix, course }: &'a StoredField, setter: Option<&Entry>) -> Self {
        let course = course.as_ref().map(|course| Course {
            wanted: &course.wanted,
            before: &course.before,
            set_by: setter.map(|entry| (&entry.write).into()),
            stages: course.stages.iter().map(|(stage, value)| Stage { stage, value }).collect(),
            stored: &course.stored,
        });
        Self { path, cause, fix, reason, course }
    }
}

impl From<&StoredWrite> for WriteSummary {
    fn from(write: &StoredWrite) -> Self {
        let StoredWrite { seq, manager, status, refusal, changed, effect, audit_id, .. } = write.clone();
        let changed = (effect != Effect::Unknown).then_some(changed);
        Self { seq, manager, status, refusal, changed, audit_id, text: describe_write(write) }
    }
}
