//! Counting writes that are alike.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use reconcile_sim_tree::Value;

use crate::judge::findings::MOST_PROOFS;
use crate::judge::kind::Kind;
use crate::{Code, FieldReport, Finding, WriteRecord};

#[derive(Clone)]
pub(super) struct RepeatCount {
    pub(super) count: usize,
    pub(super) first: Timestamp,
    first_event: usize,
    pub(super) last: Arc<WriteRecord>,
    /// The earliest few, by `seq`.
    proofs: Vec<usize>,
}

impl RepeatCount {
    pub(super) fn of(write: &Arc<WriteRecord>) -> Self {
        let mut repeats =
            Self { count: 0, first: write.time, first_event: write.event, last: Arc::clone(write), proofs: Vec::new() };
        repeats.add(write);
        repeats
    }

    pub(super) fn add(&mut self, write: &Arc<WriteRecord>) {
        self.count += 1;
        self.last = Arc::clone(write);
        if self.proofs.len() < MOST_PROOFS && !write.dry_run {
            self.proofs.push(write.seq);
        }
    }

    /// Counts `write`, which may be the first.
    pub(super) fn add_to<'a>(repeats: &'a mut Option<Self>, write: &Arc<WriteRecord>) -> &'a mut Self {
        if let Some(repeats) = repeats {
            repeats.add(write);
        }
        repeats.get_or_insert_with(|| Self::of(write))
    }

    pub(super) fn duration(&self) -> Duration {
        between(self.first, self.last.time)
    }

    /// A finding for all of them. `example` is the one that `fields` tell of.
    pub(super) fn finding(&self, code: Code, kind: &Kind, example: &WriteRecord, fields: Vec<FieldReport>) -> Finding {
        let mut finding = Finding::of_write(code, kind, &Value::Null, example, fields);
        finding.event = self.first_event;
        if example.dry_run {
            finding.writes = self.proofs.clone();
        } else {
            // The example stays the last, since that is the write which `sim explain` shows beside the fields.
            let earlier = self.proofs.iter().copied().filter(|&seq| seq < example.seq);
            finding.writes = earlier.take(MOST_PROOFS - 1).chain([example.seq]).collect();
        }
        if let Some(extent) = &mut finding.extent {
            extent.count = self.count;
            extent.first = self.first;
            extent.last = self.last.time;
        }
        finding
    }
}

/// Zero if `later` is not.
pub(super) fn between(earlier: Timestamp, later: Timestamp) -> Duration {
    later.duration_since(earlier).try_into().unwrap_or_default()
}
