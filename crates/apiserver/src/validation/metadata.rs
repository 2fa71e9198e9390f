//! The metadata that every object has.
//!
//! Upstream:
//! - `k8s.io/apimachinery/pkg/api/validation`: `ValidateObjectMetaAccessor`, `ValidateObjectMetaAccessorUpdate`,
//!   `ValidateAnnotations`, `ValidateOwnerReferences`, `ValidateFinalizers`
//! - `k8s.io/apimachinery/pkg/apis/meta/v1/validation`: `ValidateLabels`
//! - `pkg/apis/core/validation`: `ValidateObjectMeta`, `validateKubeFinalizerName`

use std::net::IpAddr;

use reconcile_sim_tree::Value;

use super::check::Check;
use super::field::At;
use super::names::{self, Format};
use crate::features::Feature;

const MAX_ANNOTATION_BYTES: usize = 256 << 10;

pub(super) fn object_meta(check: &Check) {
    let metadata = check.object.field("metadata");
    let kind = if check.resource.is_custom() { "" } else { check.resource.kind.as_str() };
    let is_lax = is_lax(check);
    let has_own_rule = !is_lax && (check.old.is_none() || rechecks_name(check, kind));
    let format = if has_own_rule { name_format(check, kind) } else { None };
    fields(metadata, format, !is_lax && !takes_any_finalizer(kind));
    if let Some(old) = check.old {
        update(metadata, &old["metadata"]);
    }
}

pub(super) fn fields(metadata: At, name_format: Option<Format>, needs_standard_finalizers: bool) {
    name(metadata, name_format);
    metadata.field("generation").not_negative();
    labels(metadata.field("labels"));
    annotations(metadata.field("annotations"));
    owners(metadata.field("ownerReferences"));

    let finalizers = metadata.field("finalizers");
    for finalizer in finalizers.each() {
        finalizers.check_text(finalizer.str(), names::qualified_name);
        if needs_standard_finalizers {
            finalizer.is(standard_finalizer);
        }
    }
    if finalizers.contains("orphan") && finalizers.contains("foregroundDeletion") {
        finalizers.invalid("finalizer orphan and foregroundDeletion cannot be both set");
    }
}

/// Whether the kind has no rules of its own for metadata. The general ones then apply to a create only if all else passes.
pub(super) fn is_lax(check: &Check) -> bool {
    check.resource.is("PodDisruptionBudget") || (check.resource.is("Event") && check.resource.api_version == "v1")
}

pub(super) fn service_name(at: At) -> Format {
    if at.server_has(Feature::RelaxedServiceNameValidation) { names::dns_label } else { names::dns_1035_label }
}

/// None for a kind whose name need only fit in a URL. A custom resource's kind is empty here.
fn name_format(check: &Check, kind: &str) -> Option<Format> {
    match kind {
        "Namespace" | "StatefulSet" => Some(names::dns_label),
        "Service" => Some(service_name(check.object)),
        "IPAddress" => Some(canonical_ip),
        "APIService"
        | "CertificateSigningRequest"
        | "ClusterRole"
        | "ClusterRoleBinding"
        | "ClusterTrustBundle"
        | "Role"
        | "RoleBinding" => None,
        _ => Some(names::dns_subdomain),
    }
}

/// Whether an update is held to the kind's name rule, which matters because `generateName` can change.
fn rechecks_name(check: &Check, kind: &str) -> bool {
    let ended_by = match kind {
        "DeviceClass" => Some(Feature::DeclaredDeviceRules),
        "NetworkPolicy" => Some(Feature::NetworkPolicyNameCheckedOnce),
        "Service" => Some(Feature::ServiceNameCheckedOnce),
        _ => None,
    };
    if let Some(feature) = ended_by {
        return !check.object.server_has(feature);
    }
    matches!(
        kind,
        "ConfigMap"
            | "CSINode"
            | "CSIStorageCapacity"
            | "Endpoints"
            | "EndpointSlice"
            | "Ingress"
            | "IngressClass"
            | "IPAddress"
            | "LimitRange"
            | "MutatingWebhookConfiguration"
            | "Namespace"
            | "Node"
            | "PersistentVolume"
            | "ResourceClaim"
            | "ResourceClaimTemplate"
            | "RuntimeClass"
            | "Secret"
            | "ServiceAccount"
            | "StorageClass"
            | "ValidatingWebhookConfiguration"
            | "VolumeAttachment"
            | "VolumeAttributesClass"
    )
}

fn takes_any_finalizer(kind: &str) -> bool {
    matches!(
        kind,
        "" | "APIService"
            | "CustomResourceDefinition"
            | "Lease"
            | "MutatingAdmissionPolicy"
            | "MutatingAdmissionPolicyBinding"
            | "MutatingWebhookConfiguration"
            | "RuntimeClass"
            | "ValidatingAdmissionPolicy"
            | "ValidatingAdmissionPolicyBinding"
            | "ValidatingWebhookConfiguration"
    )
}

fn canonical_ip(text: &str) -> Result<(), &'static str> {
    let is_canonical = text.parse::<IpAddr>().is_ok_and(|address| address.to_canonical().to_string() == text);
    if is_canonical { Ok(()) } else { Err("must be an IP address in canonical form") }
}

pub(super) fn standard_finalizer(text: &str) -> Result<(), &'static str> {
    let is_valid = text.contains('/') || matches!(text, "kubernetes" | "orphan" | "foregroundDeletion");
    if is_valid { Ok(()) } else { Err("name is neither a standard finalizer name nor is it fully qualified") }
}

fn name(metadata: At, format: Option<Format>) {
    match metadata.given("name") {
        Some(name) => name.is(format.unwrap_or(names::path_segment)),
        None => metadata.field("name").missing("name or generateName is required"),
    }
    let Some(prefix) = metadata.given("generateName") else { return };
    match (format, prefix.str().as_bytes()) {
        (None, b"." | b"..") => {}
        (Some(format), _) => prefix.check_text(&names::completed(prefix.str()), format),
        (None, _) => prefix.is(names::path_segment),
    }
}

fn update(metadata: At, old: &Value) {
    let finalizers = metadata.field("finalizers");
    if old["deletionTimestamp"].is_set()
        && finalizers.items().iter().any(|finalizer| !old["finalizers"].contains(finalizer.str()))
    {
        finalizers.forbidden("no new finalizers can be added if the object is being deleted");
    }
    for field in ["uid", "deletionTimestamp", "deletionGracePeriodSeconds"] {
        if metadata[field] != old[field] {
            metadata.field(field).invalid_value("field is immutable");
        }
    }
}

pub(super) fn labels(labels: At) {
    for (key, value) in labels.entries() {
        labels.check_text(key, names::qualified_name);
        labels.check_text(value.str(), names::label_value);
    }
}

pub(super) fn annotations(annotations: At) {
    for (key, _) in annotations.entries() {
        annotations.check_text(&key.to_ascii_lowercase(), names::qualified_name);
    }
    if !annotations_fit(&annotations) {
        annotations.too_long(MAX_ANNOTATION_BYTES);
    }
}

pub(crate) fn annotations_fit(annotations: &Value) -> bool {
    annotations.entries().iter().map(|(key, value)| key.len() + value.str().len()).sum::<usize>()
        <= MAX_ANNOTATION_BYTES
}

fn owners(owners: At) {
    let is_exact = owners.server_has(Feature::ExactFaultPaths);
    for owner in owners.each() {
        let owner = if is_exact { owner } else { owners.holding(owner.value) };
        let api_version = owner["apiVersion"].str();
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        if api_version.is_empty() && is_exact {
            owner.field("apiVersion").missing("must not be empty");
        } else if version.is_empty() || version.contains('/') {
            owner.field("apiVersion").invalid("must be a version, or a group and a version");
        }
        if (group, version, owner["kind"].str()) == ("", "v1", "Event") {
            owner.invalid("an Event cannot be an owner");
        }
        for field in ["kind", "name", "uid"].into_iter().filter(|field| owner[*field].is_zero()) {
            match is_exact {
                true => owner.field(field).missing("must not be empty"),
                false => owner.field(field).invalid(format_args!("\"\": {field} must not be empty")),
            }
        }
    }
    if owners.items().iter().filter(|owner| owner["controller"].is_true()).count() > 1 {
        owners.invalid_value("Only one reference can have Controller set to true");
    }
}
