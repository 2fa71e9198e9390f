//! The requests that the controllers send. Each changes an object only as it was read, and fails otherwise.

use reconcile_sim_apiserver::{Request, Subresource, Target, Verb};
use reconcile_sim_tree::{Value, tree};

use super::objects::{condition, name, owner_references, uid};
use super::{Context, MANAGER};

pub(super) fn create(object: Value) -> Request {
    Request::new(Verb::Create, Target::of(&object), MANAGER, object)
}

/// A JSON merge patch.
pub(super) fn patch(object: &Value, mut body: Value) -> Request {
    body.copy_from(object, "metadata.resourceVersion");
    Request::new(Verb::MergePatch, Target::of(object), MANAGER, body)
}

pub(super) fn delete(object: &Value) -> Request {
    delete_with(object, tree!({"propagationPolicy": "Background"}))
}

pub(super) fn delete_with(object: &Value, mut options: Value) -> Request {
    options.set("preconditions.uid", uid(object));
    Request::new(Verb::Delete, Target::of(object), MANAGER, options)
}

/// Ends a Pod's grace period.
pub(super) fn delete_now(pod: &Value) -> Request {
    delete_with(pod, tree!({"gracePeriodSeconds": 0}))
}

pub(super) fn remove_finalizer(object: &Value, finalizer: &str) -> Request {
    let kept: Vec<_> = object.at("metadata.finalizers").items().iter().filter(|held| **held != finalizer).collect();
    patch(object, tree!({"metadata": {"finalizers": kept}}))
}

pub(super) fn remove_owners(object: &Value, uids: &[&str]) -> Request {
    let kept: Vec<_> = owner_references(object).iter().filter(|it| !uids.contains(&it["uid"].str())).collect();
    patch(object, tree!({"metadata": {"ownerReferences": kept}}))
}

/// The reference by which `owner` manages a dependent.
pub(super) fn controller_reference(owner: &Value) -> Value {
    tree!({
        "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name(owner), "uid": uid(owner),
        "controller": true, "blockOwnerDeletion": true,
    })
}

/// Sets these fields of the status, unless they are so already. The conditions of other writers stay.
pub(super) fn update_status(object: &Value, status: Value) -> Option<Request> {
    let is_held = |key: &str, wanted: &Value| {
        let held = &object["status"][key];
        if key == "conditions" {
            wanted.items().iter().all(|wanted| is_same_condition(condition(object, wanted["type"].str()), wanted))
        } else {
            // The server leaves out a count of zero.
            held == wanted || (held.is_zero() && wanted.is_zero())
        }
    };
    if status.entries().iter().all(|(key, wanted)| is_held(key, wanted)) {
        return None;
    }
    Some(status_patch(object, status))
}

pub(super) fn status_patch(object: &Value, status: Value) -> Request {
    let request = patch(object, Value::map([("status", status)]));
    Request { verb: Verb::StrategicPatch, subresource: Some(Subresource::Status), ..request }
}

fn is_same_condition(held: &Value, wanted: &Value) -> bool {
    ["status", "reason", "message"].into_iter().all(|field| held[field].str() == wanted[field].str())
}

/// A condition for the object's status.
pub(super) struct Condition<'a> {
    pub(super) name: &'a str,
    pub(super) status: &'a str,
    pub(super) reason: &'a str,
    pub(super) message: &'a str,
}

impl<'a> Condition<'a> {
    pub(super) fn new(name: &'a str, is_true: bool, reason: &'a str, message: &'a str) -> Self {
        Self { name, status: if is_true { "True" } else { "False" }, reason, message }
    }

    /// It keeps the time of the object's own condition while the status is the same.
    pub(super) fn on(&self, object: &Value, context: &Context) -> Value {
        let held = condition(object, self.name);
        let since = match held["lastTransitionTime"].as_str() {
            Some(time) if held["status"] == self.status => time.to_owned(),
            _ => context.timestamp(),
        };
        tree!({
            "type": self.name, "status": self.status, "reason": self.reason, "message": self.message,
            "lastTransitionTime": since,
        })
    }

    /// The same with `lastUpdateTime`, which moves when anything else in the condition does.
    pub(super) fn with_update_time(&self, object: &Value, context: &Context) -> Value {
        let held = condition(object, self.name);
        let mut wanted = self.on(object, context);
        if is_same_condition(held, &wanted) {
            return held.clone();
        }
        wanted.set("lastUpdateTime", context.timestamp());
        wanted
    }
}
