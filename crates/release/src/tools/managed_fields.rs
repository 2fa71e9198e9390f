//! Taking over the fields of an earlier tool, so that an apply can remove them.

use reconcile_sim_apiserver::Object;
use reconcile_sim_tree::{Value, tree};

/// The JSON Patch operation that gives `manager`, as applied, all that the entries which `is_taken` own.
pub(super) fn take_over(live: &Object, manager: &str, is_taken: impl Fn(&Value) -> bool) -> Option<Value> {
    let live = live.to_value();
    let (mut taken, mut kept): (Vec<_>, Vec<_>) = live
        .at("metadata.managedFields")
        .items()
        .iter()
        .cloned()
        .partition(|it| it["subresource"].is_zero() && is_taken(it));
    let mut own = taken.pop()?;
    let is_own = |entry: &Value| entry["manager"] == manager && entry["operation"] == "Apply";
    if let Some(index) = kept.iter().position(is_own) {
        taken.push(std::mem::replace(&mut own, kept.remove(index)));
    }
    for entry in taken {
        unite(own.make("fieldsV1"), &entry["fieldsV1"]);
    }
    own.set("manager", manager);
    own.set("operation", "Apply");
    kept.push(own);
    Some(tree!({"op": "replace", "path": "/metadata/managedFields", "value": kept}))
}

/// An empty map is a member of the set, and `.` says the same of one that has members under it.
fn unite(set: &mut Value, other: &Value) {
    for (key, theirs) in other.entries() {
        let Some(ours) = set.get_mut(key) else {
            set.insert(key, theirs);
            continue;
        };
        let is_member = ours.is_zero() || theirs.is_zero();
        unite(ours, theirs);
        if is_member && !ours.is_zero() {
            ours.insert(".", Value::EMPTY_MAP);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_member_stays_one_when_it_gains_members() {
        let mut set = tree!({"f:a": {}, "f:b": {"f:x": {}}, "f:c": {}});
        unite(&mut set, &tree!({"f:a": {"f:y": {}}, "f:b": {"f:z": {}}, "f:c": {}}));
        assert_eq!(set, tree!({"f:a": {".": {}, "f:y": {}}, "f:b": {"f:x": {}, "f:z": {}}, "f:c": {}}));
    }
}
