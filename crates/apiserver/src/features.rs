//! The one table of what differs between versions: each feature, and the minor version that turns it on by default.
//!
//! Upstream:
//! - `pkg/features`: `defaultVersionedKubernetesFeatureGates`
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

/// On in no version that is modelled.
const OFF: u32 = u32::MAX;

/// A feature gate, by its real name, and the fields that the server drops while it is off.
type Gate = (&'static str, u32, &'static [(&'static str, &'static [&'static str])]);

#[rustfmt::skip]
const GATES: &[Gate] = &[
    ("DynamicResourceAllocation", 34, &[
        ("core.v1.PodSpec", &["resourceClaims"]),
        ("core.v1.PodStatus", &["resourceClaimStatuses"]),
        ("core.v1.ResourceRequirements", &["claims"]),
    ]),
    ("PodLevelResources", Feature::PodLevelResources.since(), &[("core.v1.PodSpec", &["resources"])]),
    ("PodObservedGenerationTracking", 34, &[
        ("core.v1.PodCondition", &["observedGeneration"]),
        ("core.v1.PodStatus", &["observedGeneration"]),
    ]),
    ("PreferSameTrafficDistribution", Feature::PreferSameTrafficDistribution.since(), &[
        ("discovery.v1.EndpointHints", &["forNodes"]),
    ]),
    ("VolumeAttributesClass", Feature::VolumeAttributesClass.since(), &[
        ("core.v1.PersistentVolumeClaimStatus", &["currentVolumeAttributesClassName", "modifyVolumeStatus"]),
    ]),

    ("CSIServiceAccountTokenSecrets", 35, &[("storage.v1.CSIDriverSpec", &["serviceAccountTokenInSecrets"])]),
    ("ContainerRestartRules", Feature::ContainerRestartRules.since(), &[
        ("core.v1.Container", &["restartPolicyRules"]),
        ("core.v1.EphemeralContainer", &["restartPolicyRules"]),
    ]),
    ("DeploymentReplicaSetTerminatingReplicas", 35, &[
        ("apps.v1.DeploymentStatus", &["terminatingReplicas"]),
        ("apps.v1.ReplicaSetStatus", &["terminatingReplicas"]),
    ]),
    ("EnvFiles", 35, &[("core.v1.EnvVarSource", &["fileKeyRef"])]),
    ("HPAConfigurableTolerance", 35, &[("autoscaling.v2.HPAScalingRules", &["tolerance"])]),
    ("HostnameOverride", 35, &[("core.v1.PodSpec", &["hostnameOverride"])]),
    ("MutableCSINodeAllocatableCount", Feature::MutableCSINodeAllocatableCount.since(), &[
        ("storage.v1.CSIDriverSpec", &["nodeAllocatableUpdatePeriodSeconds"]),
        ("storage.v1.VolumeError", &["errorCode"]),
    ]),

    ("CRDObservedGenerationTracking", Feature::CRDObservedGenerationTracking.since(), &[
        ("apiextensions.v1.CustomResourceDefinitionCondition", &["observedGeneration"]),
        ("apiextensions.v1.CustomResourceDefinitionStatus", &["observedGeneration"]),
    ]),
    ("DRAConsumableCapacity", Feature::DRAConsumableCapacity.since(), &[
        ("resource.v1.AllocatedDeviceStatus", &["shareID"]),
        ("resource.v1.Device", &["allowMultipleAllocations"]),
        ("resource.v1.DeviceCapacity", &["requestPolicy"]),
        ("resource.v1.DeviceConstraint", &["distinctAttribute"]),
        ("resource.v1.DeviceRequestAllocationResult", &["consumedCapacity", "shareID"]),
        ("resource.v1.DeviceSubRequest", &["capacity"]),
        ("resource.v1.ExactDeviceRequest", &["capacity"]),
    ]),
    ("DRADeviceBindingConditions", 36, &[
        ("resource.v1.AllocationResult", &["allocationTimestamp"]),
        ("resource.v1.Device", &["bindingConditions", "bindingFailureConditions", "bindsToNode"]),
        ("resource.v1.DeviceRequestAllocationResult", &["bindingConditions", "bindingFailureConditions"]),
    ]),
    ("DRADeviceTaints", 36, &[("resource.v1.Device", &["taints"])]),
    ("DRAExtendedResource", 36, &[
        ("core.v1.PodStatus", &["extendedResourceClaimStatus"]),
        ("resource.v1.DeviceClassSpec", &["extendedResourceName"]),
    ]),
    ("DRAPartitionableDevices", 36, &[
        ("resource.v1.Device", &["allNodes", "consumesCounters", "nodeName", "nodeSelector"]),
        ("resource.v1.ResourceSliceSpec", &["perDeviceNodeSelection", "sharedCounters"]),
    ]),
    ("InPlacePodLevelResourcesVerticalScaling", 36, &[("core.v1.PodStatus", &["allocatedResources", "resources"])]),
    ("NodeDeclaredFeatures", 36, &[("core.v1.NodeStatus", &["declaredFeatures"])]),
    ("ResourceHealthStatus", 36, &[("core.v1.ContainerStatus", &["allocatedResourcesStatus"])]),

    ("ClusterTrustBundleProjection", 37, &[("core.v1.VolumeProjection", &["clusterTrustBundle"])]),
    ("MaxUnavailableStatefulSet", Feature::MaxUnavailableStatefulSet.since(), &[
        ("apps.v1.RollingUpdateStatefulSetStrategy", &["maxUnavailable"]),
    ]),
    ("PodCertificateRequest", 37, &[("core.v1.VolumeProjection", &["podCertificate"])]),
    ("VolumeLimitScaling", Feature::VolumeLimitScaling.since(), &[("storage.v1.CSIDriverSpec", &["preventPodSchedulingIfMissing"])]),

    ("AtomicWriteVolumeUserFields", OFF, &[
        ("core.v1.ClusterTrustBundleProjection", &["user"]),
        ("core.v1.ConfigMapVolumeSource", &["defaultUser"]),
        ("core.v1.DownwardAPIVolumeFile", &["user"]),
        ("core.v1.DownwardAPIVolumeSource", &["defaultUser"]),
        ("core.v1.KeyToPath", &["user"]),
        ("core.v1.PodCertificateProjection", &["user"]),
        ("core.v1.ProjectedVolumeSource", &["defaultUser"]),
        ("core.v1.SecretVolumeSource", &["defaultUser"]),
        ("core.v1.ServiceAccountTokenProjection", &["user"]),
    ]),
    ("CSIVolumeHealth", OFF, &[
        ("core.v1.PersistentVolumeClaimStatus", &["healthStatus"]),
        ("core.v1.PodStatus", &["volumeHealth"]),
        ("storage.v1.CSINodeStatus", &["storageHealth"]),
    ]),
    ("ContainerStopSignals", OFF, &[("core.v1.Lifecycle", &["stopSignal"])]),
    ("CoordinatedLeaderElection", OFF, &[("coordination.v1.LeaseSpec", &["preferredHolder", "strategy"])]),
    ("DRADerivedAttributes", OFF, &[
        ("resource.v1.DeviceSubRequest", &["derivedAttributes"]),
        ("resource.v1.ExactDeviceRequest", &["derivedAttributes"]),
    ]),
    ("DRADeviceCompatibilityGroups", OFF, &[("resource.v1.DeviceCounterConsumption", &["compatibilityGroups"])]),
    ("DRAListTypeAttributes", OFF, &[("resource.v1.DeviceAttribute", &["bools", "ints", "strings", "versions"])]),
    ("DRANodeAllocatableResources", OFF, &[
        ("core.v1.PodStatus", &["nodeAllocatableResourceClaimStatuses"]),
        ("resource.v1.Device", &["nodeAllocatableResourceMappings", "nodeAllocatableResources"]),
    ]),
    ("DRAOptionalNodeOperations", OFF, &[
        ("resource.v1.DeviceRequestAllocationResult", &["skipNodeOperations"]),
        ("resource.v1.ResourceSliceSpec", &["skipNodeOperations"]),
    ]),
    ("DRAPartitionableDevicesType", OFF, &[("resource.v1.ResourceSliceSpec", &["partitionTypeAttribute"])]),
    ("EmptyDirVolumeMode", OFF, &[("core.v1.EmptyDirVolumeSource", &["mode"])]),
    ("EvictionRequestAPI", OFF, &[("core.v1.PodSpec", &["evictionResponders"])]),
    ("GRPCContainerProbeTLS", OFF, &[("core.v1.GRPCAction", &["mode"])]),
    ("GenericWorkload", OFF, &[("core.v1.PodSpec", &["schedulingGroup", "workloadRef"])]),
    ("H2CContainerProbe", OFF, &[("core.v1.HTTPGetAction", &["protocol"])]),
    ("ImageVolumeWithDigest", OFF, &[("core.v1.VolumeMountStatus", &["volumeStatus"])]),
    ("InPlacePodVerticalScalingSchedulerPreemption", OFF, &[("core.v1.NodeSpec", &["podPreemptionPolicy"])]),
    ("VolumeBindMountOptions", OFF, &[("core.v1.VolumeMount", &["bindMountOptions"])]),
    ("WorkloadWithJob", OFF, &[("batch.v1.JobSpec", &["scheduling"])]),
];

macro_rules! features {
    ($($(#[$about:meta])* $name:ident = $since:expr,)*) => {
        /// Behaviour that takes code, which asks `Kubernetes::has`. It has its gate's name, if it has a gate.
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(crate) enum Feature {
            $($(#[$about])* $name,)*
        }

        impl Feature {
            const fn since(self) -> u32 {
                match self {
                    $(Self::$name => $since,)*
                }
            }
        }
    };
}

features! {
    /// A container's `restartPolicy` is dropped, and not refused, unless it makes a sidecar.
    AnyContainerRestartPolicy = 34,
    /// A new Pod's AppArmor profiles are not copied into annotations.
    AppArmorAnnotationsNotWritten = 34,
    /// An autoscaler's references must name an API group.
    CheckedScaleTargetGroup = 34,
    /// A StatefulSet's pod spec and claim templates are validated.
    CheckedStatefulTemplates = 34,
    /// A fault in a claim's `allocatedResourceStatuses` is reported under that name, and not in the singular.
    PluralResizeStatusPath = 34,
    /// A Pod's own `resources` get defaults, and count toward its class of service.
    PodLevelResources = 34,
    /// A Service may prefer the same node or zone.
    PreferSameTrafficDistribution = 34,
    /// An update of a Service is not held to the rule for its name.
    ServiceNameCheckedOnce = 34,
    /// A new Pod's spread constraints get their `matchLabelKeys` merged into their selectors.
    SpreadLabelKeysMerge = 34,
    /// A volume or a claim keeps its `volumeAttributesClassName`. A template of a claim always does.
    VolumeAttributesClass = 34,

    /// Any container may have a `restartPolicy`, and rules for it.
    ContainerRestartRules = 35,
    /// A volume may be an image.
    ImageVolume = 35,
    /// A registered CSI driver's count of volumes may change.
    MutableCSINodeAllocatableCount = 35,
    /// Devices, drivers' names and a RuntimeClass's tolerations have declarative rules, with their paths and reasons.
    DeclaredDeviceRules = 35,
    /// A CRD's schema may use the formats `k8s-short-name` and `k8s-long-name`.
    NameFormats = 35,
    /// A CRD's rule that fails shows the value, and not its type.
    RuleFaultsShowValues = 35,

    /// A CRD's status tells which generation it is about.
    CRDObservedGenerationTracking = 36,
    /// A constraint on devices may ask for an attribute to differ.
    DRAConsumableCapacity = 36,
    /// A write to a custom resource's status comes to own none of its metadata.
    CustomStatusDisownsMetadata = 36,
    /// A number in a custom resource must fit its format, such as `int32`.
    NumericFormats = 36,
    /// An update of a NetworkPolicy is not held to the rule for its name.
    NetworkPolicyNameCheckedOnce = 36,
    /// A suspended Job's resources may change, and its placement may after it has run too.
    MutableSuspendedJobs = 36,
    /// An init container that is no sidecar cannot be restarted for a resize.
    NoResizeRestartOfInitContainers = 36,
    /// A Service's name may start with a digit.
    RelaxedServiceNameValidation = 36,
    /// Some fields that are left out are reported as required, and not as invalid.
    RequiredByDeclaration = 36,
    /// A restart rule may restart all of a Pod's containers.
    RestartAllContainers = 36,
    /// A write to a ServiceCIDR cannot change its status.
    ServiceCIDRStatusFieldWiping = 36,
    /// A StorageClass's fixed fields are reported as immutable, and not as forbidden.
    StorageClassImmutableFields = 36,
    /// An address may not have leading zeros, nor a range host bits.
    StrictIPCIDRValidation = 36,

    /// Faults in owners, conditions and a pod's host namespaces are reported under their true paths and reasons.
    ExactFaultPaths = 37,
    /// An update whose owners cannot be worked out keeps the old managedFields, and does not lose them.
    FailedUpdateKeepsManagers = 37,
    /// A pod's `seLinuxChangePolicy` may be `MountOption`.
    SELinuxMount = 37,
    /// An autoscaler has a generation.
    HPAGeneration = 37,
    /// An autoscaler may scale to zero.
    HPAScaleToZero = 37,
    /// A StatefulSet's fixed fields and a Node's `providerID` are each reported as immutable.
    ImmutableByDeclaration = 37,
    /// A template's image volume needs its reference, as a Pod's does.
    ImageReferenceInTemplates = 37,
    /// A Pod's own `resources` get their defaults once, after admission, and limits among them.
    PodLevelResourcesFixDefaulting = 37,
    /// A CSIDriver can hold back Pods while it is absent from a node.
    VolumeLimitScaling = 37,
    /// A StatefulSet's rolling update has a `maxUnavailable`, which has a default.
    MaxUnavailableStatefulSet = 37,
}

impl Feature {
    pub(crate) const fn is_on(self, minor: u32) -> bool {
        minor >= self.since()
    }
}

/// Whether a field is of a feature that is off. The server reads it, records its owner, and then drops it.
pub(crate) fn is_gated(minor: u32, type_name: &str, field: &str) -> bool {
    let mut dropped = GATES.iter().filter(|(_, since, _)| minor < *since).flat_map(|(.., fields)| *fields);
    dropped.any(|(owner, names)| *owner == type_name && names.contains(&field))
}

/// Each gate with each type and field that it holds back.
#[cfg(test)]
pub(crate) fn gated_fields() -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    GATES.iter().flat_map(|(gate, _, types)| {
        types.iter().flat_map(move |(owner, fields)| fields.iter().map(move |field| (*gate, *owner, *field)))
    })
}
