//! Fields of features that are off by default. The server reads them, records their owner, and then drops them.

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
