//! A DaemonSet's Pods and status. Upstream: `syncDaemonSet` and `NodeShouldRunDaemonPod`.

use std::collections::BTreeMap;

use reconcile_sim_apiserver::{Request, TEMPLATE_GENERATION};
use reconcile_sim_tree::{Value, tree};

use super::adoption::adopt_and_release;
use super::cache::Index;
use super::objects::{is_terminating, labels, name};
use super::pods::{self, REVISION_LABEL, count, is_active, is_finished, is_ready, node_name, revision_label};
use super::revisions::History;
use super::scheduler::{REQUIRED_TERMS, selects, tolerates};
use super::writes::{create, delete, update_status};
use super::{Context, node};

pub(super) fn sync(set: &Value, context: &Context) -> Vec<Request> {
    if is_terminating(set) {
        return Vec::new();
    }
    let mut writes = adopt_and_release(set, "Pod", context.cache, |_| true);
    writes.extend(adopt_and_release(set, "ControllerRevision", context.cache, |_| true));
    if !writes.is_empty() {
        return writes;
    }
    if context.cache.count(&Index::Nodes) == 0 {
        return vec![create(node::our_node(context))];
    }
    let pods = context.cache.controlled_by(set, "Pod");
    let history = History::of(set, context.cache);
    let is_in_use = |revision: &Value| pods.iter().any(|pod| labels(revision)[REVISION_LABEL] == revision_label(pod));
    writes.extend(history.sync(REVISION_LABEL, is_in_use));

    let mut pods_by_node: BTreeMap<&str, Vec<&Value>> = BTreeMap::new();
    for pod in &pods {
        pods_by_node.entry(intended_node(pod)).or_default().push(pod);
    }
    let new_pod = new_pod(set, &history.hash);
    let mut desired = 0;
    let mut misscheduled = 0;
    // The Pod of each Node that should have one and does.
    let mut scheduled = Vec::new();
    for node in context.cache.list(&Index::Nodes) {
        let may_stay = selects(&new_pod, node, context.cache) && tolerates(&new_pod, node, "NoExecute");
        if !may_stay {
            continue;
        }
        let should_run = tolerates(&new_pod, node, "NoSchedule");
        let mut on_node = pods_by_node.remove(name(node)).unwrap_or_default();
        if should_run && on_node.is_empty() {
            writes.push(create(for_node(&new_pod, node)));
        }
        on_node.retain(|pod| !is_terminating(pod));
        on_node.sort_by_key(|pod| (is_finished(pod), pod.at("metadata.creationTimestamp")));
        let kept = on_node.first().copied().filter(|pod| is_active(pod));
        writes.extend(on_node.iter().skip(kept.iter().len()).map(|pod| delete(pod)));
        if should_run {
            desired += 1;
            scheduled.extend(kept);
        } else if kept.is_some() {
            misscheduled += 1;
        }
    }
    // What is left is on Nodes that are gone or no longer fit.
    writes.extend(pods_by_node.into_values().flatten().filter(|pod| !is_terminating(pod)).map(delete));

    if set.at("spec.updateStrategy.type") != "OnDelete" {
        writes.extend(delete_outdated_pods(&scheduled, desired, &history.hash));
    }
    let ready = count(&scheduled, is_ready);
    let status = tree!({
        "observedGeneration": set.at("metadata.generation"),
        "desiredNumberScheduled": desired,
        "currentNumberScheduled": scheduled.len(),
        "updatedNumberScheduled": count(&scheduled, |pod| revision_label(pod) == history.hash),
        "numberMisscheduled": misscheduled,
        "numberReady": ready, "numberAvailable": ready, "numberUnavailable": desired - ready,
    });
    writes.extend(update_status(set, status));
    writes
}

/// Those that are not ready go at once, and the others as their replacements become ready.
fn delete_outdated_pods(scheduled: &[&Value], desired: usize, hash: &str) -> Vec<Request> {
    let mut unavailable = desired - count(scheduled, is_ready);
    let mut writes = Vec::new();
    for pod in scheduled.iter().filter(|pod| revision_label(pod) != hash) {
        if !is_ready(pod) {
            writes.push(delete(pod));
        } else if unavailable < pods::step_size(desired) {
            writes.push(delete(pod));
            unavailable += 1;
        }
    }
    writes
}

/// A Pod of the set that is not yet tied to a Node. Upstream: `CreatePodTemplate`.
fn new_pod(set: &Value, hash: &str) -> Value {
    let mut pod = pods::from_template(set, set.at("spec.template"));
    let labels = pod.make("metadata.labels");
    labels.insert(REVISION_LABEL, hash);
    labels.insert("pod-template-generation", set.at("metadata.annotations")[TEMPLATE_GENERATION].str());

    let mut tolerated = vec![
        ("not-ready", "NoExecute"),
        ("unreachable", "NoExecute"),
        ("disk-pressure", "NoSchedule"),
        ("memory-pressure", "NoSchedule"),
        ("pid-pressure", "NoSchedule"),
        ("unschedulable", "NoSchedule"),
    ];
    if pod.at("spec.hostNetwork").is_true() {
        tolerated.push(("network-unavailable", "NoSchedule"));
    }
    let tolerations = pod.make("spec.tolerations").make_list();
    for (taint, effect) in tolerated {
        let toleration = tree!({"key": format!("node.kubernetes.io/{taint}"), "operator": "Exists", "effect": effect});
        if !tolerations.contains(&toleration) {
            tolerations.push(toleration);
        }
    }
    pod
}

/// The scheduler binds the Pod, and this affinity leaves it no choice.
fn for_node(pod: &Value, node: &Value) -> Value {
    let mut pod = pod.clone();
    let requirement = tree!({"key": "metadata.name", "operator": "In", "values": [name(node)]});
    pod.set(REQUIRED_TERMS, tree!([{"matchFields": [requirement]}]));
    pod
}

fn intended_node(pod: &Value) -> &str {
    match node_name(pod) {
        "" => pod.at(REQUIRED_TERMS)[0]["matchFields"][0]["values"][0].str(),
        bound => bound,
    }
}
