//! What the workloads' controllers share: making a Pod, reading its state, and the limit on how many there are.

use reconcile_sim_tree::{Value, tree};

use super::objects::{is_terminating, is_true, labels, name, name_with_suffix, namespace};
use super::writes::controller_reference;

/// The most Pods that a workload other than a DaemonSet gets. Its status counts the others as if they were there.
pub const MAX_PODS: i64 = 100;

/// Where the real controller would take one Pod after another, a larger workload takes about this many steps.
const MAX_STEPS: usize = 5;

/// How many of a workload's Pods make one step.
pub(super) fn step_size(pods: usize) -> usize {
    pods.div_ceil(MAX_STEPS).max(1)
}

/// How many Pods to make for `wanted` replicas.
pub(super) fn to_make(wanted: i64) -> usize {
    wanted.clamp(0, MAX_PODS) as usize
}

/// A count of Pods as a status reports it. What holds for all that were made holds for the rest too.
pub(super) fn reported(count: usize, wanted: i64) -> i64 {
    let count = count as i64;
    if count >= MAX_PODS { count.max(wanted) } else { count }
}

/// A Pod of the workload, as `GetPodFromTemplate` makes it.
pub(super) fn from_template(workload: &Value, template: &Value) -> Value {
    let mut pod = tree!({"apiVersion": "v1", "kind": "Pod"});
    for path in ["metadata.labels", "metadata.annotations", "metadata.finalizers", "spec"] {
        pod.copy_from(template, path);
    }
    pod.set("metadata.namespace", namespace(workload));
    pod.set("metadata.generateName", generate_name(workload));
    pod.set("metadata.ownerReferences", Value::list([controller_reference(workload)]));
    pod
}

/// The prefix for the names of an owner's dependents.
pub(super) fn generate_name(owner: &Value) -> String {
    name_with_suffix(name(owner), "-")
}

pub(super) fn node_name(pod: &Value) -> &str {
    pod.at("spec.nodeName").str()
}

pub(super) fn is_finished(pod: &Value) -> bool {
    matches!(pod.at("status.phase").str(), "Succeeded" | "Failed")
}

pub(super) fn is_active(pod: &Value) -> bool {
    !is_finished(pod) && !is_terminating(pod)
}

pub(super) fn is_ready(pod: &Value) -> bool {
    is_active(pod) && is_true(pod, "Ready")
}

pub(super) fn revision_label(pod: &Value) -> &str {
    labels(pod)[REVISION_LABEL].str()
}

/// The label that says which template a Pod of a StatefulSet or a DaemonSet was made from.
pub(super) const REVISION_LABEL: &str = "controller-revision-hash";

pub(super) fn claim_names(pod: &Value) -> impl Iterator<Item = &str> {
    pod.at("spec.volumes").items().iter().filter_map(|volume| volume.at("persistentVolumeClaim.claimName").as_str())
}

pub(super) fn count(pods: &[&Value], is_counted: impl Fn(&Value) -> bool) -> usize {
    pods.iter().filter(|pod| is_counted(pod)).count()
}
