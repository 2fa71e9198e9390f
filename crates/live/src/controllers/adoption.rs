//! Taking over what a workload selects and nobody manages, and letting go of what it no longer selects. An operator
//! relies on this when it deletes a StatefulSet, orphaning the Pods, and creates it again. Upstream: `ClaimObject`.

use reconcile_sim_apiserver::Request;
use reconcile_sim_tree::{Value, tree};

use super::cache::Cache;
use super::objects::{controller_of, is_terminating, labels, owner_references, selector, uid};
use super::writes::{controller_reference, patch, remove_owners};

/// The writes after which the workload manages just the objects of this kind that it should. `is_member` is a further
/// test beside the selector.
pub(super) fn adopt_and_release(
    workload: &Value,
    kind: &str,
    cache: &Cache,
    is_member: impl Fn(&Value) -> bool,
) -> Vec<Request> {
    let Some(selector) = selector(workload) else { return Vec::new() };
    let mut writes = Vec::new();
    for object in cache.controlled_by(workload, kind) {
        if !selector.matches(labels(object)) || !is_member(object) {
            writes.push(remove_owners(object, &[uid(workload)]));
        }
    }
    for object in cache.selected_by(workload, kind) {
        if controller_of(object).is_none() && !is_terminating(object) && is_member(object) {
            let mut references = owner_references(object).to_vec();
            references.retain(|reference| reference["uid"] != uid(workload));
            references.push(controller_reference(workload));
            writes.push(patch(object, tree!({"metadata": {"ownerReferences": references}})));
        }
    }
    writes
}
