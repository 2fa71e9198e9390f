//! The Pods of a ReplicaSet or a ReplicationController. Upstream: `syncReplicaSet`.

use std::cmp::Reverse;

use reconcile_sim_apiserver::{Request, Selector};
use reconcile_sim_tree::{Value, tree};

use super::Context;
use super::adoption::adopt_and_release;
use super::objects::{is_terminating, labels};
use super::pods::{self, count, is_active, is_ready, node_name, reported};
use super::writes::{create, delete, update_status};

pub(super) fn sync(set: &Value, context: &Context) -> Vec<Request> {
    if is_terminating(set) {
        return Vec::new();
    }
    let mut writes = adopt_and_release(set, "Pod", context.cache, |_| true);
    if !writes.is_empty() {
        return writes;
    }
    let mut active = context.cache.controlled_by(set, "Pod");
    active.retain(|pod| is_active(pod));
    let wanted = pods::to_make(set.at("spec.replicas").int());

    let mut missing = wanted.saturating_sub(active.len());
    // The Pods are all alike, so one is enough to learn whether they are still refused.
    if context.is_retry {
        missing = missing.min(1);
    }
    for _ in 0..missing {
        writes.push(create(pods::from_template(set, set.at("spec.template"))));
    }

    // Those that have got least far go first, and then the newest.
    active
        .sort_by_key(|pod| (!node_name(pod).is_empty(), is_ready(pod), Reverse(pod.at("metadata.creationTimestamp"))));
    let surplus = active.len().saturating_sub(wanted);
    writes.extend(active[..surplus].iter().map(|pod| delete(pod)));

    writes.extend(update_status(set, status(set, &active)));
    writes
}

fn status(set: &Value, active: &[&Value]) -> Value {
    let wanted = set.at("spec.replicas").int();
    let template_labels = Selector::of_labels(set.at("spec.template.metadata.labels"));
    let ready = reported(count(active, is_ready), wanted);
    tree!({
        "observedGeneration": set.at("metadata.generation"),
        "replicas": reported(active.len(), wanted),
        "fullyLabeledReplicas": reported(count(active, |pod| template_labels.matches(labels(pod))), wanted),
        "readyReplicas": ready,
        "availableReplicas": ready,
    })
}
