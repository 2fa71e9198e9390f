//! What a cluster's controllers and nodes would do, at once and always with success. An operator that waits for its
//! workloads, or for a deletion, would never get past that without them.

mod deployment;
mod garbage;
mod readiness;

use reconcile_sim_apiserver::{Object, Request, Server, Subresource, Target, Verb};
use reconcile_sim_tree::{Value, tree};

/// The stand-in's field manager.
const MANAGER: &str = "kube-controller-manager";

/// The stand-in of one server.
#[derive(Default)]
pub struct StandIn {
    /// The revision at which it last looked.
    revision: u64,
}

impl StandIn {
    /// The writes that are due, or `None` if nothing has changed since it last looked. Those writes may make others due,
    /// so ask again until then.
    pub fn look(&mut self, server: &Server, now: jiff::Timestamp) -> Option<Vec<Request>> {
        let is_new = std::mem::replace(&mut self.revision, server.revision()) != server.revision();
        is_new.then(|| chores(server, now))
    }
}

fn chores(server: &Server, now: jiff::Timestamp) -> Vec<Request> {
    let now = &format!("{now:.0}");
    let objects: Vec<Value> = server.objects().map(|Object { body, .. }| body.clone()).collect();
    let mut chores = garbage::chores(&objects, server.catalog());
    for object in objects.iter().filter(|object| !is_deleted(object)) {
        match (object["apiVersion"].str(), object["kind"].str()) {
            ("apps/v1", "Deployment") if is_behind(object) => chores.extend(deployment::chores(object, &objects, now)),
            _ => chores.extend(readiness::chore(object, now)),
        }
    }
    chores
}

fn is_deleted(object: &Value) -> bool {
    object.at("metadata.deletionTimestamp").is_set()
}

fn is_behind(object: &Value) -> bool {
    object.at("status.observedGeneration").int() < object.at("metadata.generation").int()
}

fn patch(object: &Value, body: Value) -> Request {
    Request::new(Verb::MergePatch, Target::of(object), MANAGER, body)
}

/// It is made only to the object as it was read.
fn guarded_patch(object: &Value, mut body: Value) -> Request {
    body.copy_from(object, "metadata.resourceVersion");
    patch(object, body)
}

/// Conditions are merged by their type, so that those of other writers stay.
fn status_patch(object: &Value, status: Value) -> Request {
    let request = patch(object, Value::map([("status", status)]));
    Request { verb: Verb::StrategicPatch, subresource: Some(Subresource::Status), ..request }
}

fn condition(object: &Value, name: &str, reason: &str, now: &str) -> Value {
    let held = object.at("status.conditions").items().iter().find(|it| it["type"] == name && it["status"] == "True");
    let since = held.and_then(|it| it["lastTransitionTime"].as_str()).unwrap_or(now);
    tree!({"type": name, "status": "True", "reason": reason, "lastTransitionTime": since})
}
