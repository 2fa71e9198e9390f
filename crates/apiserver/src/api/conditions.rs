//! The conditions in an object's status.

use reconcile_sim_tree::Value;

use crate::sources::timestamp;

/// A condition that began at `now`.
pub(crate) fn condition(name: &str, status: &str, reason: &str, message: &str, now: i64) -> Value {
    let mut condition = Value::map(
        [("type", name), ("status", status), ("reason", reason), ("message", message)]
            .map(|(key, text)| (key, text.into())),
    );
    condition.set("lastTransitionTime", timestamp(now));
    condition
}

/// Adds a condition, or replaces the one of its type. The time stays unless the status changes.
pub(crate) fn set_condition(object: &mut Value, mut condition: Value) {
    let conditions = object.make("status.conditions").make_list();
    let Some(held) = conditions.make_mut().iter_mut().find(|held| held["type"] == condition["type"]) else {
        return conditions.push(condition);
    };
    if held["status"] == condition["status"] {
        condition.copy_from(held, "lastTransitionTime");
    }
    *held = condition;
}
