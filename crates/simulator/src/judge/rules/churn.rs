//! `churn`: each time that it is woken with the same inputs, the writer changes the object again.

use reconcile_sim_tree::FieldPath;

use super::hot_loop::{changes, fix_for_value, recreation};
use super::shortened;
use crate::judge::kind::Kind;
use crate::{FieldReport, WriteRecord};

/// Why `write` is one of many that change these paths. `deletion` removed the object before `write` made it again, if it did.
pub(in crate::judge) fn explain(
    kind: &Kind,
    write: &WriteRecord,
    deletion: Option<&WriteRecord>,
    paths: &[FieldPath],
) -> Vec<FieldReport> {
    let when = if write.source.is_log() { "time after time" } else { "each time that it is woken" };
    if write.is_creation() {
        return vec![recreation(write, deletion, when)];
    }
    let mut reports = changes(kind, write, |path, old, new| {
        let change = kind.change(path, old, new);
        (format!("this changes {when}, though nothing else has; the last write {change}"), fix_for_value(path))
    });
    reports.retain(|report| paths.iter().any(|path| path.starts_with(&report.path)));
    shortened(reports, write)
}
