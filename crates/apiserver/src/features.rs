//! Feature gates: what is off in every version, and how one version can differ from the default.
//!
//! Upstream:
//! - `pkg/api/pod`: `dropDisabledFields`, `dropDisabledPodStatusFields`
//! - `pkg/registry/apps/deployment`: `dropDisabledStatusFields`
//! - `pkg/registry/apps/replicaset`: `dropDisabledStatusFields`
//! - `pkg/registry/apps/statefulset`: `dropStatefulSetDisabledFields`
//! - `pkg/registry/autoscaling/horizontalpodautoscaler`: `dropDisabledFields`
//! - `pkg/registry/coordination/lease`: `leaseStrategy.PrepareForCreate`, `leaseStrategy.PrepareForUpdate`
//! - `pkg/registry/resource/deviceclass`: `dropDisabledFields`
//! - `pkg/registry/resource/resourceclaim`: `dropDisabledFields`
//! - `pkg/registry/resource/resourceslice`: `dropDisabledFields`
//! - `pkg/registry/storage/csidriver`: `csiDriverStrategy.PrepareForCreate`, `csiDriverStrategy.PrepareForUpdate`
//! - `pkg/registry/storage/volumeattachment`: `volumeAttachmentStatusStrategy.PrepareForUpdate`

/// One way in which a version is not like the default.
#[derive(PartialEq, Eq)]
pub(crate) enum Difference {
    /// A type's field belongs to a feature that is off, so the server drops it.
    Drops(&'static str, &'static str),
    Lacks(Feature),
}

/// Behaviour that takes code, which asks `Kubernetes::has`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Feature {
    /// A container's `restartPolicy` is dropped, and not refused, unless it makes a sidecar.
    AnyContainerRestartPolicy,
    /// A StatefulSet's pod spec and claim templates are validated.
    CheckedStatefulTemplates,
    /// An autoscaler's references must name an API group.
    CheckedScaleTargetGroup,
    /// A fault in a claim's `allocatedResourceStatuses` is reported under that name, and not in the singular.
    PluralResizeStatusPath,
    /// A Pod's own `resources` get defaults, and count toward its class of service.
    PodLevelResources,
    /// A Service may prefer the same node or zone.
    PreferSameTrafficDistribution,
    /// An update of a Service is not held to the rule for its name.
    ServiceNameCheckedOnce,
    /// A new Pod's spread constraints get their `matchLabelKeys` merged into their selectors.
    SpreadLabelKeysMerge,
    /// A volume or a claim keeps its `volumeAttributesClassName`. A template of a claim always does.
    VolumeAttributesClass,
}

impl Difference {
    pub(crate) fn drops(&self, type_name: &str, field: &str) -> bool {
        matches!(self, Self::Drops(owner, name) if (*owner, *name) == (type_name, field))
    }
}

/// Whether a field is of a feature that is off by default. The server reads it, records its owner, and then drops it.
pub(crate) fn is_gated(type_name: &str, field: &str) -> bool {
    let gated: &[&str] = match type_name {
        "apps.v1.DeploymentStatus" | "apps.v1.ReplicaSetStatus" => &["terminatingReplicas"],
        "apps.v1.RollingUpdateStatefulSetStrategy" => &["maxUnavailable"],
        "autoscaling.v2.HPAScalingRules" => &["tolerance"],
        "coordination.v1.LeaseSpec" => &["preferredHolder", "strategy"],
        "core.v1.Container" | "core.v1.EphemeralContainer" => &["restartPolicyRules"],
        "core.v1.ContainerStatus" => &["allocatedResourcesStatus"],
        "core.v1.EnvVarSource" => &["fileKeyRef"],
        "core.v1.Lifecycle" => &["stopSignal"],
        "core.v1.PodSpec" => &["hostnameOverride"],
        "core.v1.PodStatus" => &["extendedResourceClaimStatus"],
        "core.v1.VolumeProjection" => &["clusterTrustBundle", "podCertificate"],
        "resource.v1.AllocationResult" => &["allocationTimestamp"],
        "resource.v1.AllocatedDeviceStatus" => &["shareID"],
        "resource.v1.DeviceRequestAllocationResult" => {
            &["bindingConditions", "bindingFailureConditions", "consumedCapacity", "shareID"]
        }
        "resource.v1.Device" => &[
            "allNodes",
            "allowMultipleAllocations",
            "bindingConditions",
            "bindingFailureConditions",
            "bindsToNode",
            "consumesCounters",
            "nodeName",
            "nodeSelector",
            "taints",
        ],
        "resource.v1.DeviceCapacity" => &["requestPolicy"],
        "resource.v1.DeviceClassSpec" => &["extendedResourceName"],
        "resource.v1.DeviceConstraint" => &["distinctAttribute"],
        "resource.v1.DeviceSubRequest" | "resource.v1.ExactDeviceRequest" => &["capacity"],
        "resource.v1.ResourceSliceSpec" => &["perDeviceNodeSelection", "sharedCounters"],
        "storage.v1.CSIDriverSpec" => &["nodeAllocatableUpdatePeriodSeconds"],
        "storage.v1.VolumeError" => &["errorCode"],
        _ => &[],
    };
    gated.contains(&field)
}
