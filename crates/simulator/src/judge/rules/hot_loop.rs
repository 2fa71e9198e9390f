//! `hot-loop`: each write changes the object, and so leads to the next.

use reconcile_sim_tree::{FieldPath, Step, Value};

use super::{culprit, needless_write, shortened};
use crate::fields::Difference;
use crate::judge::kind::Kind;
use crate::{FieldReport, Reason, Source, WriteRecord};

const STEADY_VALUE: &str = "send a value that stays the same from one reconcile to the next";

/// `deletion` is the write that removed the object before `write` made it again, if it did.
pub(in crate::judge) fn explain(kind: &Kind, write: &WriteRecord, deletion: Option<&WriteRecord>) -> Vec<FieldReport> {
    if write.is_creation() && kind.source != Source::Replay {
        return vec![recreation(kind, write, deletion, "again and again")];
    }
    if !write.is_exact {
        let cause = "the resourceVersion moves with each write; the log has no bodies to say what changes";
        return vec![FieldReport::whole(Reason::Changed, cause, STEADY_VALUE)];
    }
    if let Some(report) = changing_owner(write) {
        return vec![report];
    }
    let reports = changes(kind, write, |path, old, new| {
        (format!("each write changes this; the last one {}", kind.change(path, old, new)), fix_for_value(path))
    });
    if !reports.is_empty() {
        return shortened(reports, write);
    }
    let mut reports = needless_write::explain(kind, write);
    for report in &mut reports {
        report.cause += "; the server counts that as a change all the same, and moves the resourceVersion";
    }
    reports
}

pub(super) fn fix_for_value(path: &FieldPath) -> &'static str {
    if path.last_field() == Some("lastTransitionTime") {
        "set lastTransitionTime only when the condition's status changes, as `meta.SetStatusCondition` does"
    } else {
        STEADY_VALUE
    }
}

/// Why an object is made over and over. `when` ends the phrase.
pub(super) fn recreation(
    kind: &Kind,
    creation: &WriteRecord,
    deletion: Option<&WriteRecord>,
    when: &str,
) -> FieldReport {
    let who = culprit(kind, creation);
    let (cause, fix) = match deletion {
        None => (
            format!("{who} makes one more object like this, under a new name, {when}"),
            "give the object a fixed name, or look for the one that you made before you make another",
        ),
        Some(deletion) if deletion.has_writer_of(creation) => (
            format!("{who} deletes the object and creates it anew {when}"),
            "compare with the live object, and update it in place; recreate it only when an immutable field differs",
        ),
        Some(_) => {
            let owner = creation.object().at("metadata.ownerReferences").items().first().unwrap_or_default();
            let cause = format!(
                "the garbage collector does not find the owner {} {} in the object's own namespace, and deletes the object; \
                 {who} creates it {when}",
                owner["kind"].str(),
                owner["name"].str()
            );
            (
                cause,
                "name only an owner in the same namespace or with none, by its live UID; else use a label and a finalizer",
            )
        }
    };
    FieldReport::whole(Reason::Recreated, cause, fix)
}

/// Two owners that take one child from each other.
fn changing_owner(write: &WriteRecord) -> Option<FieldReport> {
    const OWNERS: &str = "metadata.ownerReferences";
    let only_in = |object: &Value, other: &Value| {
        let is_shared = |owner: &Value| other.at(OWNERS).items().iter().any(|it| it["uid"] == owner["uid"]);
        let owner = object.at(OWNERS).items().iter().find(|owner| !is_shared(owner))?;
        Some(format!("{} {}", owner["kind"].str(), owner["name"].str()))
    };
    let (before, after) = (write.before.body(), write.after.body());
    let mut owners = [only_in(before, after)?, only_in(after, before)?];
    owners.sort();
    let cause = format!("two owners share this child, and keep taking it from each other: {}", owners.join(" and "));
    let fix = "put the owner's name into the child's, or leave alone a child that has another controller";
    Some(FieldReport::new(FieldPath::of_fields(OWNERS), Reason::Changed, cause, fix, after.at(OWNERS)))
}

/// A report for each field that a write changed. `explain` gives the cause and the fix for a path, its old value and its new one.
pub(super) fn changes(
    kind: &Kind,
    write: &WriteRecord,
    explain: impl Fn(&FieldPath, &Value, &Value) -> (String, &'static str),
) -> Vec<FieldReport> {
    let (before, after) = (kind.content(&write.before), kind.content(&write.after));
    let mut reports = Vec::new();
    let mut report = |path: &FieldPath, difference: Difference| {
        // A list without keys is one field, so a place within it belongs in the cause.
        let end = path.iter().position(|step| matches!(step, Step::Index(_))).unwrap_or(path.len());
        let (field, within) = (FieldPath::from(&path[..end]), FieldPath::from(&path[end..]));
        if reports.last().is_some_and(|last: &FieldReport| last.path == field) {
            return;
        }
        let mut report = match difference {
            Difference::Value(old, new) => {
                let (cause, fix) = explain(path, old.value, new.value);
                FieldReport::new(field, Reason::Changed, cause, fix, kind.node(&after).at(&path[..end]).value)
            }
            Difference::Order(_) => needless_write::reordered(&field, "each write puts these items in another order"),
        };
        if !within.is_empty() {
            report.cause = format!("at {within}, {}", report.cause);
        }
        reports.push(report);
    };
    if kind.source == Source::Replay {
        kind.node(&before).spelling_differences(&after, &mut report);
    } else {
        kind.node(&before).innermost_differences(&after, &mut report);
    }
    reports
}
