//! Binding claims, and the finalizers that protect claims and volumes.

use reconcile_sim_apiserver::Request;
use reconcile_sim_tree::{Value, tree};

use super::Context;
use super::cache::Index;
use super::objects::{has_finalizer, is_terminating, name, namespace, uid};
use super::pods::node_name;
use super::writes::{patch, remove_finalizer, status_patch};

const CLAIM_PROTECTION: &str = "kubernetes.io/pvc-protection";
const VOLUME_PROTECTION: &str = "kubernetes.io/pv-protection";

/// Each claim gets what it asks for. The volume that it names is not made.
pub(super) fn bind(claim: &Value) -> Vec<Request> {
    let spec = &claim["spec"];
    if is_terminating(claim) {
        Vec::new()
    } else if spec["volumeName"].is_zero() {
        vec![patch(claim, tree!({"spec": {"volumeName": format!("pvc-{}", uid(claim))}}))]
    } else if claim.at("status.phase") == "Pending" {
        let capacity = spec.at("resources.requests");
        vec![status_patch(claim, tree!({"phase": "Bound", "accessModes": spec["accessModes"], "capacity": capacity}))]
    } else {
        Vec::new()
    }
}

/// A deleted claim stays while a Pod on a Node uses it. Upstream: `podUsesPVC`.
pub(super) fn release_claim(claim: &Value, context: &Context) -> Vec<Request> {
    if !is_terminating(claim) || !has_finalizer(claim, CLAIM_PROTECTION) {
        return Vec::new();
    }
    let users = Index::PodsWithClaim { namespace: namespace(claim).into(), claim: name(claim).into() };
    if context.cache.list(&users).any(|pod| !node_name(pod).is_empty()) {
        return Vec::new();
    }
    vec![remove_finalizer(claim, CLAIM_PROTECTION)]
}

pub(super) fn release_volume(volume: &Value) -> Vec<Request> {
    if !is_terminating(volume) || !has_finalizer(volume, VOLUME_PROTECTION) {
        return Vec::new();
    }
    vec![remove_finalizer(volume, VOLUME_PROTECTION)]
}
