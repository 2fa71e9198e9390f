//! Nodes: our own, the readiness and taints of all, and the Pods of a deleted one.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;

use reconcile_sim_apiserver::Request;
use reconcile_sim_tree::{Text, Value, tree};

use super::Context;
use super::cache::{Cache, Index};
use super::objects::{built_in_kind, condition, name, uid};
use super::writes::{Condition, delete_now, patch, status_patch};

/// The name of the Node that is made when a Pod needs one and there is none.
pub const OUR_NODE: &str = "reconcile-sim";

const FIRST_ADDRESS: Ipv4Addr = Ipv4Addr::new(172, 18, 0, 2);

pub(super) fn our_node(context: &Context) -> Value {
    let labels = tree!({
        "kubernetes.io/hostname": OUR_NODE, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64",
    });
    let mut node = tree!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": OUR_NODE, "labels": labels}});
    let resources = tree!({"cpu": "64", "memory": "256Gi", "pods": "110"});
    node.set("status", ready_status(&node, context));
    node.set("status.capacity", &resources);
    node.set("status.allocatable", resources);
    node.set("status.nodeInfo", tree!({"operatingSystem": "linux", "architecture": "amd64"}));
    node
}

/// Whether the cluster has a Node that we did not make. Until it does, nothing is known of the user's Nodes.
pub(super) fn has_given_nodes(cache: &Cache) -> bool {
    cache.list(&Index::Nodes).any(|node| name(node) != OUR_NODE)
}

/// A Node that does not say counts as ready.
pub(super) fn is_ready(node: &Value) -> bool {
    matches!(condition(node, "Ready")["status"].str(), "" | "True")
}

pub(super) fn address(node: &Value) -> Option<&str> {
    let internal = node.at("status.addresses").items().iter().find(|address| address["type"] == "InternalIP")?;
    internal["address"].as_str()
}

pub(super) fn unused_address(cache: &Cache) -> String {
    let used: BTreeSet<&str> = cache.list(&Index::Nodes).filter_map(address).collect();
    let mut candidate = FIRST_ADDRESS;
    while used.contains(candidate.to_string().as_str()) {
        candidate = Ipv4Addr::from_bits(candidate.to_bits() + 1);
    }
    candidate.to_string()
}

fn ready_status(node: &Value, context: &Context) -> Value {
    let ready = Condition::new("Ready", true, "KubeletReady", "kubelet is posting ready status");
    let mut status = tree!({"conditions": [ready.on(node, context)]});
    if node.at("status.addresses").is_zero() {
        let internal = tree!({"type": "InternalIP", "address": unused_address(context.cache)});
        status.set("addresses", tree!([internal, {"type": "Hostname", "address": name(node)}]));
    }
    status
}

/// The server taints each new Node as not ready, and leaves the rest to `doNoScheduleTaintingPass`.
pub(super) fn sync(node: &Value, context: &Context) -> Vec<Request> {
    let ready = condition(node, "Ready");
    if ready.is_null() {
        return vec![status_patch(node, ready_status(node, context))];
    }
    let held = node.at("spec.taints").items();
    let mut taints = held.to_vec();
    for (key, applies) in [
        ("node.kubernetes.io/not-ready", ready["status"] == "False"),
        ("node.kubernetes.io/unreachable", ready["status"] == "Unknown"),
        ("node.kubernetes.io/unschedulable", node.at("spec.unschedulable").is_true()),
    ] {
        let is_this = |taint: &Value| taint["key"] == key && taint["effect"] == "NoSchedule";
        if !applies {
            taints.retain(|taint| !is_this(taint));
        } else if !taints.iter().any(is_this) {
            taints.push(tree!({"key": key, "effect": "NoSchedule"}));
        }
    }
    if taints == held {
        return Vec::new();
    }
    vec![patch(node, tree!({"spec": {"taints": taints}}))]
}

/// Deletes the Pods that a Node had when it was deleted. A later Pod that names that Node is left alone, or a workload
/// that names it would make Pods for ever. Upstream: `gcOrphaned`.
#[derive(Default)]
pub(super) struct PodGarbageCollector {
    orphaned_pods: BTreeSet<Text>,
}

impl PodGarbageCollector {
    pub(super) fn note_deletion(&mut self, object: &Value, cache: &Cache) {
        self.orphaned_pods.remove(uid(object));
        if built_in_kind(object) == "Node" {
            let pods = cache.list(&Index::PodsOnNode(name(object).into()));
            self.orphaned_pods.extend(pods.map(|pod| uid(pod).into()));
        }
    }

    pub(super) fn sync(&self, pod: &Value) -> Vec<Request> {
        let only_awaits_finalizers = pod.at("metadata.deletionGracePeriodSeconds").as_int() == Some(0);
        if only_awaits_finalizers || !self.orphaned_pods.contains(uid(pod)) {
            return Vec::new();
        }
        vec![delete_now(pod)]
    }
}
