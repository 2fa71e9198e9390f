//! Which controllers have to look at which objects after a change. These are the real ones' event handlers.

use reconcile_sim_tree::Value;

use super::Controller;
use super::cache::{Cache, Index};
use super::objects::{
    built_in_kind, condition, controller_of, is_terminating, labels, name, namespace, owner_references, target,
};
use super::pods::claim_names;
use super::queue::Queue;

/// `before` is null for a create, and `after` for a delete. The cache has the change already.
pub(super) fn enqueue(before: &Value, after: &Value, cache: &Cache, queue: &mut Queue) {
    let object = if after.is_set() { after } else { before };
    // These change all the time, and no refusal depends on them.
    if object["kind"] != "Lease" && object["kind"] != "Event" {
        queue.note_change();
    }
    for_deletions(before, after, cache, queue);

    let kind = built_in_kind(object);
    if let Some(controller) = Controller::of_workload(kind) {
        queue.add(controller, object);
    }
    if matches!(kind, "Pod" | "ReplicaSet" | "ControllerRevision" | "EndpointSlice") {
        for_owners(before, cache, queue);
        for_owners(after, cache, queue);
    }
    match kind {
        "Pod" => for_pod(before, after, cache, queue),
        "Node" => for_node(before, after, cache, queue),
        "Service" => for_service(object, queue),
        // The real controller does not undo an edit of Endpoints until the Service or its Pods change.
        "Endpoints" if after.is_null() => {
            queue.add_target(Controller::Endpoints, target("v1", "Service", namespace(object), name(object)));
        }
        "PersistentVolumeClaim" => {
            queue.add(Controller::VolumeBinder, object);
            queue.add(Controller::ClaimProtection, object);
            if after.is_null() {
                for set in cache.list(&Index::StatefulSets { namespace: namespace(object).into() }) {
                    queue.add(Controller::StatefulSet, set);
                }
            }
        }
        "PersistentVolume" => queue.add(Controller::VolumeProtection, object),
        "Namespace" => {
            queue.add(Controller::Namespace, object);
            queue.add(Controller::ServiceAccount, object);
        }
        "ServiceAccount" if name(object) == "default" => {
            queue.add_target(Controller::ServiceAccount, target("v1", "Namespace", "", namespace(object)));
        }
        // The collector could not look up owners of this kind until now.
        "CustomResourceDefinition" if after.is_set() => {
            for dependent in cache.list(&Index::OwnerKind(object.at("spec.names.kind").str().into())) {
                queue.add(Controller::GarbageCollector, dependent);
            }
        }
        _ => {}
    }
}

/// The garbage collector and the namespace controller watch every kind.
fn for_deletions(before: &Value, after: &Value, cache: &Cache, queue: &mut Queue) {
    let object = if after.is_set() { after } else { before };
    let has_other_owners = owner_references(before) != owner_references(after);
    if has_other_owners || is_terminating(after) {
        queue.add(Controller::GarbageCollector, object);
    }
    if after.is_null() || is_terminating(after) {
        for dependent in cache.dependents(object) {
            queue.add(Controller::GarbageCollector, dependent);
        }
    }
    if has_other_owners {
        for reference in owner_references(before).iter().chain(owner_references(after)) {
            if let Some(owner) = cache.with_uid(reference["uid"].str())
                && is_terminating(owner)
            {
                queue.add(Controller::GarbageCollector, owner);
            }
        }
    }
    if let Some(namespace) = cache.core("Namespace", "", namespace(object))
        && is_terminating(namespace)
    {
        queue.add(Controller::Namespace, namespace);
    }
}

/// The workload or Service that manages the object, or else the workloads that might adopt it.
fn for_owners(object: &Value, cache: &Cache, queue: &mut Queue) {
    if object.is_null() {
        return;
    }
    let Some(reference) = controller_of(object) else {
        for workload in cache.selecting(object) {
            if let Some(controller) = Controller::of_workload(built_in_kind(workload)) {
                queue.add(controller, workload);
            }
        }
        return;
    };
    let Some(owner) = cache.with_uid(reference["uid"].str()) else { return };
    let kind = built_in_kind(owner);
    if kind == "Service" {
        queue.add(Controller::EndpointSlice, owner);
    } else if let Some(controller) = Controller::of_workload(kind) {
        queue.add(controller, owner);
    }
    // A Deployment with the strategy Recreate waits for the Pods of its ReplicaSets to go.
    if kind == "ReplicaSet" && built_in_kind(object) == "Pod" {
        for_owners(owner, cache, queue);
    }
}

fn for_pod(before: &Value, after: &Value, cache: &Cache, queue: &mut Queue) {
    for pod in [before, after].into_iter().filter(|pod| pod.is_set()) {
        queue.add(Controller::Scheduler, pod);
        queue.add(Controller::Kubelet, pod);
        for service in cache.selecting(pod).into_iter().filter(|object| built_in_kind(object) == "Service") {
            for_service(service, queue);
        }
    }
    if after.is_null() {
        for claim in claim_names(before) {
            queue.add_target(
                Controller::ClaimProtection,
                target("v1", "PersistentVolumeClaim", namespace(before), claim),
            );
        }
    }
}

fn for_service(service: &Value, queue: &mut Queue) {
    queue.add(Controller::Endpoints, service);
    queue.add(Controller::EndpointSlice, service);
}

fn for_node(before: &Value, after: &Value, cache: &Cache, queue: &mut Queue) {
    let node = if after.is_set() { after } else { before };
    queue.add(Controller::Node, node);
    let places_pods_as_before = before.is_set() == after.is_set()
        && labels(before) == labels(after)
        && before["spec"] == after["spec"]
        && condition(before, "Ready")["status"] == condition(after, "Ready")["status"];
    if places_pods_as_before {
        return;
    }
    for daemon_set in cache.list(&Index::DaemonSets) {
        queue.add(Controller::DaemonSet, daemon_set);
    }
    for pod in cache.list(&Index::PodsOnNode("".into())) {
        queue.add(Controller::Scheduler, pod);
    }
    let controller = if after.is_set() { Controller::Kubelet } else { Controller::PodGarbageCollector };
    for pod in cache.list(&Index::PodsOnNode(name(node).into())) {
        queue.add(controller, pod);
    }
}
