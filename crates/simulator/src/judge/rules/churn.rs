//! `churn`: each time that it is woken with the same inputs, the writer changes the object again.

use reconcile_sim_tree::{FieldPath, Step, Value};

use super::hot_loop::{changes, fix_for_value, recreation};
use super::shortened;
use crate::judge::kind::Kind;
use crate::judge::object::JudgedObject;
use crate::{FieldReport, Reason, Tool, WriteRecord};

/// Why `write` is one of many that change these paths. `deletion` removed the object before `write` made it again, if it did.
pub(in crate::judge) fn explain(
    kind: &Kind,
    write: &WriteRecord,
    deletion: Option<&WriteRecord>,
    paths: &[FieldPath],
) -> Vec<FieldReport> {
    let when = if write.source.is_log() { "time after time" } else { "each time that it is woken" };
    if write.is_creation() {
        return vec![recreation(kind, write, deletion, when)];
    }
    let mut reports = changes(kind, write, |path, old, new| {
        let change = kind.change(path, old, new);
        (format!("this changes {when}, though nothing else has; the last write {change}"), fix_for_value(path))
    });
    reports.retain(|report| paths.iter().any(|path| path.starts_with(&report.path)));
    shortened(reports, write)
}

/// The keys of a Secret to which `write` gives a second value, although the same writer gave them their first in the same step.
/// Ask before the write's own origins are recorded.
pub(in crate::judge) fn redrawn_keys(object: &JudgedObject, write: &WriteRecord) -> Vec<FieldPath> {
    let mut paths = Vec::new();
    if !write.target.is_secret() {
        return paths;
    }
    for (key, old) in write.before.body()["data"].entries() {
        let new = &write.after.body()["data"][key.as_str()];
        let mut path = FieldPath::of_fields("data");
        path.push(Step::Field(key.clone()));
        let is_own =
            object.origins.get(&path).is_some_and(|it| it.is_from_writer_of(write) && it.write.event == write.event);
        if is_own && !old.is_zero() && !new.is_zero() && old != new {
            paths.push(path);
        }
    }
    paths
}

/// For one of those keys, whose value has turned out to be random.
pub(in crate::judge) fn redrawn(path: FieldPath) -> FieldReport {
    let cause = "the operator drew this random value a second time, and wrote it over the first, which may be in use";
    let fix = "create the Secret, so that a second try gets 409; and after a miss in the cache, ask the server before you draw";
    FieldReport::new(path, Reason::Changed, cause, fix, &Value::Null)
}

/// For a field that each render of a release gives another value, or for the empty path another name.
pub(in crate::judge) fn rendered_afresh(kind: &Kind, path: FieldPath) -> FieldReport {
    let harm = if path.is_empty() {
        "name, so each upgrade makes a new object"
    } else if kind.is_in_template(&path) {
        "value, so each upgrade restarts the Pods"
    } else {
        "value, so each upgrade changes it"
    };
    let fix = if kind.terms.tool == Some(Tool::Helm) && !path.is_empty() {
        "give the value in the values file, or read the live one with `lookup` and draw only if there is none"
    } else {
        "give the value in the values file, and use no time or random function for it"
    };
    FieldReport::new(path, Reason::Changed, format!("each render gives this a new {harm}"), fix, &Value::Null)
}
