//! One file for each code: when it holds, why, and the wording of each fix.

pub(super) mod churn;
pub(super) mod clobbered;
pub(super) mod crashed;
pub(super) mod destructive_change;
pub(super) mod fight;
pub(super) mod hot_loop;
pub(super) mod missed_update;
pub(super) mod needless_rollout;
pub(super) mod needless_write;
pub(super) mod out_of_sync;
pub(super) mod rejected;
pub(super) mod stale_delete;
pub(super) mod stale_field;

use super::kind::Kind;
use crate::{FieldReport, Source, WriteRecord};

/// A real writer's request may hold a whole object, and a few of its fields say enough.
fn shortened(mut reports: Vec<FieldReport>, write: &WriteRecord) -> Vec<FieldReport> {
    const MOST_FIELDS: usize = 10;
    if write.source != Source::Replay {
        reports.truncate(MOST_FIELDS);
    }
    reports
}

/// What a cause calls the writer at fault.
fn culprit(kind: &Kind, write: &WriteRecord) -> &'static str {
    if write.by_operator() { kind.terms.writer() } else { "this writer" }
}
