//! `fight`: two writers keep undoing each other.

use std::sync::Arc;

use reconcile_sim_tree::{FieldPath, Value};

use super::clobbered::may_undo;
use super::culprit;
use super::hot_loop::changes;
use crate::fields::Difference;
use crate::judge::kind::Kind;
use crate::judge::object::JudgedObject;
use crate::judge::origins::Setter;
use crate::{FieldReport, Reason, WriteRecord};

/// Each field that a real writer's accepted write makes as it was before another writer's change, with that change. Ask
/// before the write's own origins are recorded.
pub(in crate::judge) fn put_back(object: &JudgedObject, write: &WriteRecord) -> Vec<(FieldPath, Arc<WriteRecord>)> {
    let mut found = Vec::new();
    if !write.is_exact || !write.changed() || !write.before.exists() || !write.after.exists() {
        return found;
    }
    let kind = &object.kind;
    let (before, after) = (kind.content(&write.before), kind.content(&write.after));
    kind.node(&before).differences(&after, &mut |path, difference| {
        let (Difference::Value(_, new), Some(origin)) = (difference, object.origins.last_change(path)) else { return };
        let other = &origin.write;
        let is_rival = origin.setter == Setter::Writer && other.is_exact && !other.has_writer_of(write);
        if is_rival && !may_undo(write, other) && kind.node(&kind.whole(&other.before)).at(path).value == new.value {
            found.push((path.clone(), Arc::clone(other)));
        }
    });
    found
}

/// Why `write` is part of a fight with the writer of `rival`. `wants` says whether its writer asks for a field, if that is known.
pub(in crate::judge) fn explain(
    kind: &Kind,
    write: &WriteRecord,
    rival: &WriteRecord,
    wants: impl Fn(&FieldPath) -> Option<bool>,
) -> Vec<FieldReport> {
    let (who, rival) = (culprit(kind, write), &rival.writer);
    if !write.before.exists() {
        let cause = format!("`{rival}` keeps deleting the object, and {who} keeps creating it");
        return vec![FieldReport::whole(
            Reason::Overwritten,
            cause,
            if kind.terms.tool.is_some() {
                "stop the other writer"
            } else {
                "record that its work is done, and stop wanting it"
            },
        )];
    }
    let reports = changes(kind, write, |path: &FieldPath, old: &Value, new: &Value| {
        let (old, new) = (kind.show(path, old), kind.show(path, new));
        let fix = match wants(path) {
            Some(true) => "leave the field out of the manifest, or stop the other writer",
            Some(false) if kind.terms.tool.is_some() => {
                "leave the key out of the manifest: an empty value clears the field"
            }
            Some(false) => "keep the live value of a field that you do not set",
            None => "leave the field to one of the two",
        };
        (format!("`{rival}` keeps setting this to {old}, and {who} keeps making it {new}"), fix)
    });
    if !reports.is_empty() {
        return reports;
    }
    let cause = format!("{who} and `{rival}` keep changing the object's managedFields in turn");
    vec![FieldReport::whole(Reason::Overwritten, cause, "do not send the fields that the other writer sets")]
}
