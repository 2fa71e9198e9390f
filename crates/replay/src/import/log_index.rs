//! One pass over a log, which keeps only what an import can use.

use std::collections::BTreeMap;

use reconcile_sim_apiserver::{ObjectId, Target};
use reconcile_sim_simulator::WriteRecord;
use reconcile_sim_tree::{Text, Value};

use super::definitions::DEFINITION;
use crate::Diagnostic;

/// Who wrote to what, and the writes to some of the objects.
#[derive(Default)]
pub struct LogIndex {
    /// How often each writer wrote to each object, its status aside.
    pub writers: BTreeMap<Text, BTreeMap<ObjectId, (Target, usize)>>,
    pub(super) histories: BTreeMap<ObjectId, Vec<WriteRecord>>,
    /// The last that was seen of each CRD.
    pub(super) definitions: BTreeMap<Text, Value>,
}

impl LogIndex {
    /// Keeps the writes to the objects that `matters` picks.
    pub fn of(
        records: impl Iterator<Item = Result<WriteRecord, Diagnostic>>,
        matters: impl Fn(&Target) -> bool,
    ) -> Result<Self, Diagnostic> {
        let mut log_index = Self::default();
        for record in records {
            let record = record?;
            let WriteRecord { target, writer, request, response, .. } = &record;
            if target.name.is_empty() {
                continue;
            }
            if !writer.is_empty() && record.subresource != "status" {
                let objects = log_index.writers.entry(writer.clone()).or_default();
                objects.entry(target.id()).or_insert_with(|| (target.clone(), 0)).1 += 1;
            }
            let is_definition = |body: &&Value| body["kind"] == DEFINITION && body.at("spec.versions").is_list();
            if record.status < 400
                && let Some(body) = [response, request].into_iter().find(is_definition)
            {
                log_index.definitions.insert(target.name.clone(), body.clone());
            }
            if matters(target) {
                log_index.histories.entry(target.id()).or_default().push(record);
            }
        }
        Ok(log_index)
    }

    /// The objects whose writes were kept.
    pub fn objects(&self) -> impl Iterator<Item = &Target> {
        self.histories.values().map(|history| &history[0].target)
    }
}
