//! What a CRD says of itself, apart from its schemas.
//!
//! Upstream:
//! - `k8s.io/apiextensions-apiserver/pkg/apihelpers`: `IsProtectedCommunityGroup`
//! - `k8s.io/apiextensions-apiserver/pkg/apihelpers`: `GetCRDStorageVersion`

use reconcile_sim_tree::Value;

pub(crate) const APPROVAL: &str = "api-approved.kubernetes.io";

/// Whether a group is Kubernetes' own, so that its CRDs need the annotation [`APPROVAL`].
pub(crate) fn is_protected(group: &str) -> bool {
    ["k8s.io", "kubernetes.io"].iter().any(|domain| format!(".{group}").ends_with(&format!(".{domain}")))
}

/// The name of the version that a CRD stores.
pub(crate) fn storage_version(definition: &Value) -> Option<&Value> {
    definition
        .at("spec.versions")
        .items()
        .iter()
        .find(|version| version["storage"].is_true())
        .map(|version| &version["name"])
}
