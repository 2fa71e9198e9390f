//! Gathers findings and notes: one for each writer, object and code, and in a replay for each event too.

use std::collections::{BTreeMap, BTreeSet};

use reconcile_sim_apiserver::{ObjectId, Target};
use reconcile_sim_tree::{FieldPath, Text, Value};

use super::kind::Kind;
use crate::{Code, Evidence, Extent, FieldReport, Finding, Note, NoteCode, OPERATOR, Reason, Source, WriteRecord};

/// A real writer's fault may go on for ever, and a few of its writes prove it.
pub(super) const MOST_PROOFS: usize = 10;

#[derive(Default, Clone)]
pub(super) struct Findings {
    findings: Vec<Finding>,
    places: BTreeMap<(Text, ObjectId, Code, Option<usize>), Place>,
    notes: Vec<Note>,
}

#[derive(Clone)]
struct Place {
    index: usize,
    /// The finding's paths with their reasons, from the time that another is first merged into it.
    paths: BTreeSet<(FieldPath, Reason)>,
}

impl Finding {
    /// One that a single write proves. `wanted` is the manifest, or null.
    pub(super) fn of_write(
        code: Code,
        kind: &Kind,
        wanted: &Value,
        write: &WriteRecord,
        fields: Vec<FieldReport>,
    ) -> Self {
        let extent = Extent {
            count: 1,
            first: write.time,
            last: write.time,
            other_writer: Text::default(),
            audit_id: write.audit_id.clone(),
            action: write.action,
            subresource: write.subresource.clone(),
        };
        Self {
            code,
            writer: write.writer.clone(),
            event: write.event,
            object: write.target.clone(),
            fields,
            writes: if write.dry_run { Vec::new() } else { vec![write.seq] },
            evidence: Evidence::of_write(kind.resource.as_ref(), wanted, write),
            extent: (write.source != Source::Replay).then_some(extent),
        }
    }

    /// One against the operator that no write proves.
    pub(super) fn of_object(
        code: Code,
        event: usize,
        object: &Target,
        evidence: Evidence,
        fields: Vec<FieldReport>,
    ) -> Self {
        let writer = OPERATOR.into();
        Self { code, writer, event, object: object.clone(), fields, writes: Vec::new(), evidence, extent: None }
    }

    pub(super) fn against(mut self, other_writer: &Text) -> Self {
        if let Some(extent) = &mut self.extent {
            extent.other_writer = other_writer.clone();
        }
        self
    }
}

impl Findings {
    /// One with no fields, or no known writer, is dropped.
    pub(super) fn add(&mut self, finding: Finding) {
        if finding.fields.is_empty() || finding.writer.is_empty() {
            return;
        }
        let event = finding.extent.is_none().then_some(finding.event);
        let key = (finding.writer.clone(), finding.object.id(), finding.code, event);
        let Some(place) = self.places.get_mut(&key) else {
            self.places.insert(key, Place { index: self.findings.len(), paths: BTreeSet::new() });
            self.findings.push(finding);
            return;
        };

        let held = &mut self.findings[place.index];
        if place.paths.is_empty() {
            place.paths = held.fields.iter().map(|field| (field.path.clone(), field.reason)).collect();
        }
        for field in finding.fields {
            if place.paths.insert((field.path.clone(), field.reason)) {
                held.fields.push(field);
            }
        }
        held.writes.extend(finding.writes);
        if let (Some(extent), Some(more)) = (&mut held.extent, finding.extent) {
            extent.count += more.count;
            extent.first = extent.first.min(more.first);
            extent.last = extent.last.max(more.last);
            held.writes.truncate(MOST_PROOFS);
        }
    }

    /// Whether some finding on the object is about this field, or one above or under it.
    pub(super) fn explains(&self, object: &Target, path: &FieldPath) -> bool {
        let of_object = self.findings.iter().filter(|finding| finding.object.id() == object.id());
        of_object.flat_map(|finding| &finding.fields).any(|it| it.path.starts_with(path) || path.starts_with(&it.path))
    }

    pub(super) fn add_note(&mut self, code: NoteCode, event: usize, object: &Target, mut fields: Vec<FieldReport>) {
        if fields.is_empty() {
            return;
        }
        // Objects settle one at a time, so an earlier note on this one is among the last.
        let mut recent = self.notes.iter_mut().rev().take_while(|held| held.event == event && held.object == *object);
        match recent.find(|held| held.code == code) {
            Some(held) => {
                let known: BTreeSet<_> = held.fields.iter().map(|field| &field.path).collect();
                fields.retain(|field| !known.contains(&field.path));
                held.fields.append(&mut fields);
            }
            None => self.notes.push(Note { code, event, object: object.clone(), fields }),
        }
    }

    /// In the order in which they were first added.
    pub(super) fn into_parts(self) -> (Vec<Finding>, Vec<Note>) {
        (self.findings, self.notes)
    }
}
