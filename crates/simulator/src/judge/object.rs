//! All that the judge knows of one object, and what it makes of one write to it.

use std::sync::Arc;

use reconcile_sim_apiserver::Catalog;
use reconcile_sim_tree::Value;

use super::desired::Desired;
use super::drift::Comparison;
use super::findings::Findings;
use super::intent::Intent;
use super::kind::Kind;
use super::origins::Origins;
use super::past::Past;
use super::rules::needless_rollout::Rollout;
use super::rules::{clobbered, needless_rollout};
use crate::{Code, FieldReport, Finding, NoteCode, Source, WriteRecord};

pub(super) struct JudgedObject {
    pub(super) kind: Kind,
    pub(super) origins: Origins,
    /// The last manifest that the server could decode. Only a replay has manifests.
    latest: Option<Desired>,
    /// Whether the operator wants that one now.
    is_wanted: bool,
    pub(super) past: Past,
}

/// An accepted write that left an object, with that object in the forms that the rules need.
pub(super) struct Update<'a> {
    pub(super) write: &'a Arc<WriteRecord>,
    pub(super) whole_before: Value,
    pub(super) whole_after: Value,
    /// Only the part that is judged.
    pub(super) before: Value,
    pub(super) after: Value,
}

impl JudgedObject {
    pub(super) fn new(write: &WriteRecord, catalog: &Catalog) -> Self {
        Self::of(Kind::new(&write.target, write.source, catalog))
    }

    pub(super) fn of(kind: Kind) -> Self {
        Self { kind, origins: Origins::default(), latest: None, is_wanted: false, past: Past::default() }
    }

    pub(super) fn desired(&self) -> Option<&Desired> {
        if self.is_wanted { self.latest.as_ref() } else { None }
    }

    /// The manifest that is wanted, or null.
    pub(super) fn manifest(&self) -> &Value {
        self.desired().map(|desired| &desired.manifest).unwrap_or_default()
    }

    pub(super) fn comparison(&self) -> Option<Comparison<'_>> {
        Some(Comparison { kind: &self.kind, desired: self.desired()?, past: &self.past, origins: &self.origins })
    }

    /// The operator wants `manifest` in this event. Returns whether that is news. `stored` is the object as it is now.
    pub(super) fn want(&mut self, manifest: &Value, stored: &Value, event: usize, catalog: &Catalog) -> bool {
        let resource = catalog.find(manifest["apiVersion"].str(), manifest["kind"].str());
        // A CRD that has changed makes something else of the same manifest.
        if let (Some(desired), Some(resource)) = (self.desired(), resource)
            && desired.manifest == *manifest
            && Arc::ptr_eq(resource, &desired.resource)
        {
            return false;
        }
        let new = resource.and_then(|resource| Desired::new(manifest, stored, resource, catalog));
        self.is_wanted = new.is_some();
        if let Some(new) = new {
            if let Some(old) = &self.latest {
                self.past.retire(old, &new, event);
            }
            self.origins.note_desired(&new);
            self.kind.use_resource(&new.resource);
            self.latest = Some(new);
        }
        true
    }

    pub(super) fn stop_wanting(&mut self) {
        self.is_wanted = false;
    }

    pub(super) fn finding(&self, code: Code, write: &WriteRecord, fields: Vec<FieldReport>) -> Finding {
        Finding::of_write(code, &self.kind, self.manifest(), write, fields)
    }

    pub(super) fn judge_write(&mut self, write: &Arc<WriteRecord>, catalog: &Catalog, findings: &mut Findings) {
        if write.refusal.is_some() || write.dry_run {
            return;
        }
        if !write.after.exists() {
            self.origins = Origins::default();
            return;
        }
        self.follow_definition(write, catalog);
        let (whole_before, whole_after) = (self.kind.whole(&write.before), self.kind.whole(&write.after));
        let (before, after) = (self.kind.judged(&whole_before), self.kind.judged(&whole_after));
        let update = Update { write, whole_before, whole_after, before, after };

        let is_judged = match write.source {
            Source::Replay => write.by_operator() && self.is_wanted,
            Source::Live => write.by_operator(),
            Source::AuditLog | Source::Watch => write.is_exact && !write.writer.is_empty(),
        };
        if is_judged && write.changed() && write.before.exists() && !write.is_creation() {
            self.judge_change(&update, catalog, findings);
        }
        let desired = if self.is_wanted { self.latest.as_ref() } else { None };
        self.origins.record(&update, &self.kind, desired, &self.past);
    }

    /// A CRD may be made or changed while its objects are being written.
    fn follow_definition(&mut self, write: &WriteRecord, catalog: &Catalog) {
        if self.latest.is_some() || write.source.is_log() {
            return;
        }
        let api_version = self.kind.resource.as_ref().map_or(&write.target.api_version, |it| &it.api_version);
        if let Some(resource) = catalog.find(api_version, &write.target.kind) {
            self.kind.use_resource(resource);
        }
    }

    fn judge_change(&self, update: &Update, catalog: &Catalog, findings: &mut Findings) {
        let write = update.write;
        let intent = Intent::new(self, update, catalog);
        let losses = clobbered::find(self, update, &intent);
        let rollout = needless_rollout::find(self, update, &losses.fields);
        if !losses.fields.is_empty() {
            findings.add(self.finding(Code::Clobbered, write, losses.fields).against(&losses.first_writer));
        }
        match rollout {
            Some(Rollout::Needless(fields)) => findings.add(self.finding(Code::NeedlessRollout, write, fields)),
            Some(Rollout::Reordered(fields)) => {
                findings.add_note(NoteCode::ReorderRollout, write.event, &write.target, fields);
            }
            None => {}
        }
    }
}
