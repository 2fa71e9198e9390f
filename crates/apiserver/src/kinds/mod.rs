//! What is particular to each built-in kind when it is created, updated or deleted.
//!
//! Upstream, where every kind has a strategy like the Deployment's:
//! - `k8s.io/apiserver/pkg/registry/rest`: `BeforeCreate`, `BeforeUpdate`, `BeforeDelete`
//! - `pkg/registry/apps/deployment`: `deploymentStrategy.PrepareForCreate`, `deploymentStrategy.PrepareForUpdate`,
//!   `deploymentStrategy.AllowCreateOnUpdate`, `deploymentStrategy.AllowUnconditionalUpdate`,
//!   `deploymentStrategy.DefaultGarbageCollectionPolicy`, `deploymentStatusStrategy.PrepareForUpdate`,
//!   `deploymentStatusStrategy.GetResetFields`

mod change;
mod pod;
mod prepare;
mod selectable;
mod service;

use reconcile_sim_tree::Value;

pub(crate) use self::change::Change;
pub(crate) use self::prepare::{allocate_job_labels, default_times, keep_signing_parts};
pub(crate) use self::selectable::selectable_fields;
pub(crate) use self::service::{Allocator, Cursors, share_allocation};
use crate::Kubernetes;
use crate::features::Feature;

#[derive(Clone, Copy)]
pub(crate) struct Rules {
    /// Whether a create sets `metadata.generation` to 1.
    pub(crate) starts_generation: bool,
    /// The fields whose change moves the generation.
    pub(crate) generation_follows: &'static [&'static str],
    /// Whether they are compared as Go values, so that an empty list moves it on every write.
    pub(crate) generation_sees_empties: bool,
    /// Whether fields that the server is about to drop move it too.
    pub(crate) generation_sees_dropped: bool,
    /// The fields that a write to `status` cannot change.
    pub(crate) status_keeps: &'static [&'static str],
    /// The fields that such a write does not come to own. The server keeps the two lists apart, and they can differ.
    pub(crate) status_disowns: &'static [&'static str],
    pub(crate) put_creates: bool,
    pub(crate) put_needs_version: bool,
    /// Whether a delete answers with the object, and not with a `Status`.
    pub(crate) delete_returns_object: bool,
    pub(crate) orphans_by_default: bool,
    /// The kind's own edits to a created or updated object.
    pub(crate) prepare: fn(&mut Value, &Change),
    /// The same after a write to `status`.
    pub(crate) prepare_status: fn(&mut Value, &Change),
}

impl Rules {
    pub(crate) fn of_custom(kubernetes: Kubernetes) -> Self {
        let disowns_metadata = kubernetes.has(Feature::CustomStatusDisownsMetadata);
        Self {
            starts_generation: true,
            generation_follows: &[],
            generation_sees_empties: false,
            generation_sees_dropped: false,
            status_keeps: &["spec"],
            status_disowns: if disowns_metadata { &["spec", "metadata"] } else { &["spec"] },
            put_creates: false,
            put_needs_version: true,
            delete_returns_object: false,
            orphans_by_default: false,
            prepare: |_, _| {},
            prepare_status: |_, _| {},
        }
    }

    pub(crate) fn of(kind: &str, kubernetes: Kubernetes) -> Self {
        let among = |kinds: &str| kinds.split_ascii_whitespace().any(|listed| listed == kind);
        let generation_follows: &[&str] = match kind {
            "Deployment" => &["spec", "metadata.annotations"],
            "PodTemplate" => &["template"],
            "EndpointSlice" => &["addressType", "endpoints", "ports", "metadata.labels"],
            "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => &["webhooks"],
            "HorizontalPodAutoscaler" if kubernetes.has(Feature::HPAGeneration) => &["spec"],
            _ if among(GENERATION_FOLLOWS_SPEC) => &["spec"],
            _ => &[],
        };
        let status_keeps: &[&str] = match kind {
            "Deployment" => &["spec", "metadata.labels"],
            "Pod" => &["spec", "metadata.deletionTimestamp", "metadata.ownerReferences"],
            _ if among(STATUS_KEEPS_METADATA) => &["spec", "metadata"],
            _ => &["spec"],
        };
        Self {
            starts_generation: (!generation_follows.is_empty() && kind != "CSIDriver") || kind == "PriorityClass",
            generation_follows,
            generation_sees_empties: among("MutatingWebhookConfiguration NetworkPolicy ValidatingWebhookConfiguration"),
            generation_sees_dropped: among("EndpointSlice ResourceSlice"),
            status_keeps,
            status_disowns: match kind {
                "CustomResourceDefinition" => &["spec", "metadata"],
                "CertificateSigningRequest" => &["spec", "status.conditions"],
                "ResourceClaim" if !kubernetes.has(Feature::DeclaredDeviceRules) => &["spec"],
                "ServiceCIDR" if !kubernetes.has(Feature::ServiceCIDRStatusFieldWiping) => &[],
                _ => status_keeps,
            },
            put_creates: among(PUT_CREATES),
            put_needs_version: among(PUT_NEEDS_VERSION),
            delete_returns_object: among(DELETE_RETURNS_OBJECT),
            orphans_by_default: among("Job ReplicationController"),
            prepare: prepare::for_kind(kind),
            prepare_status: prepare::for_status(kind),
        }
    }
}

const GENERATION_FOLLOWS_SPEC: &str = "CSIDriver CronJob CustomResourceDefinition DaemonSet DeviceClass FlowSchema \
    DeviceTaintRule MutatingAdmissionPolicy MutatingAdmissionPolicyBinding \
    Ingress IngressClass Job NetworkPolicy Pod PodDisruptionBudget PriorityLevelConfiguration ReplicaSet \
    ReplicationController ResourceSlice StatefulSet ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding";

const STATUS_KEEPS_METADATA: &str = "APIService CSINode DeviceTaintRule FlowSchema PriorityLevelConfiguration \
    ResourceClaim ServiceCIDR ValidatingAdmissionPolicy VolumeAttachment";

const PUT_CREATES: &str =
    "ClusterRole ClusterRoleBinding Endpoints Event Lease LimitRange Role RoleBinding RuntimeClass Service";

const PUT_NEEDS_VERSION: &str = "APIService CSIDriver CSINode CSIStorageCapacity CustomResourceDefinition Lease \
    ClusterTrustBundle MutatingAdmissionPolicy MutatingAdmissionPolicyBinding PodCertificateRequest StorageVersionMigration \
    MutatingWebhookConfiguration PodDisruptionBudget RuntimeClass ValidatingAdmissionPolicy \
    ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration VolumeAttachment";

const DELETE_RETURNS_OBJECT: &str = "CSIDriver CSINode DeviceClass Namespace PersistentVolume PersistentVolumeClaim Pod \
    PodTemplate ResourceClaim ResourceClaimTemplate ResourceQuota ResourceSlice Service ServiceAccount StorageClass \
    VolumeAttachment VolumeAttributesClass";
