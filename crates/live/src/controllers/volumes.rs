//! Binding claims, and the finalizers that protect claims and volumes.

use reconcile_sim_apiserver::Request;
use reconcile_sim_tree::{Value, tree};

use super::Context;
use super::cache::Index;
use super::objects::{has_finalizer, is_terminating, name, namespace, uid};
use super::pods::node_name;
use super::writes::{create, patch, remove_finalizer, status_patch};

const CLAIM_PROTECTION: &str = "kubernetes.io/pvc-protection";
const VOLUME_PROTECTION: &str = "kubernetes.io/pv-protection";

/// The provisioner of the classes that we make, and the name of the one for claims that name none.
const OURS: &str = "reconcile-sim";

/// The writes that make a StatefulSet's claim. Most clusters let it grow, so it gets a class that does, unless the user has
/// given classes.
pub(super) fn create_claim(mut claim: Value, context: &Context) -> Vec<Request> {
    let classes: Vec<_> = context.cache.list(&Index::StorageClasses).collect();
    let class = claim.at("spec.storageClassName").as_str().unwrap_or(OURS).to_owned();
    if class.is_empty() || classes.iter().any(|held| held["provisioner"] != OURS) {
        return vec![create(claim)];
    }
    claim.set("spec.storageClassName", class.as_str());
    let missing = classes.iter().all(|held| name(held) != class).then(|| {
        tree!({"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": class},
            "provisioner": OURS, "allowVolumeExpansion": true})
    });
    missing.into_iter().chain([claim]).map(create).collect()
}

/// Each claim gets what it asks for, also when it grows. The volume that it names is not made.
pub(super) fn bind(claim: &Value) -> Vec<Request> {
    let spec = &claim["spec"];
    if is_terminating(claim) {
        Vec::new()
    } else if spec["volumeName"].is_zero() {
        vec![patch(claim, tree!({"spec": {"volumeName": format!("pvc-{}", uid(claim))}}))]
    } else if claim.at("status.phase") == "Pending" {
        let capacity = spec.at("resources.requests");
        vec![status_patch(claim, tree!({"phase": "Bound", "accessModes": spec["accessModes"], "capacity": capacity}))]
    } else if claim.at("status.phase") == "Bound" && claim.at("status.capacity") != spec.at("resources.requests") {
        vec![status_patch(claim, tree!({"capacity": spec.at("resources.requests")}))]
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
