//! Every version that is modelled, and all that sets it apart beyond its generated table.

use self::Difference::{Drops, Lacks};
use super::Model;

/// The first is the default, and the one that the rest of this crate is written for.
pub(super) static VERSIONS: [Model; 2] = [
    Model::new("1.34", include_str!("../../schema/1.34.txt"), &[]),
    Model::new(
        "1.33",
        include_str!("../../schema/1.33.txt"),
        &[
            // DynamicResourceAllocation
            Drops("core.v1.PodSpec", "resourceClaims"),
            Drops("core.v1.PodStatus", "resourceClaimStatuses"),
            Drops("core.v1.ResourceRequirements", "claims"),
            // PodLevelResources
            Drops("core.v1.PodSpec", "resources"),
            Lacks(Feature::PodLevelResources),
            // PodObservedGenerationTracking
            Drops("core.v1.PodCondition", "observedGeneration"),
            Drops("core.v1.PodStatus", "observedGeneration"),
            // PreferSameTrafficDistribution
            Drops("discovery.v1.EndpointHints", "forNodes"),
            Lacks(Feature::PreferSameTrafficDistribution),
            // VolumeAttributesClass
            Drops("core.v1.PersistentVolumeClaimStatus", "currentVolumeAttributesClassName"),
            Drops("core.v1.PersistentVolumeClaimStatus", "modifyVolumeStatus"),
            Lacks(Feature::VolumeAttributesClass),
            // Changes that have no gate, or none that 1.33 knows
            Lacks(Feature::AnyContainerRestartPolicy),
            Lacks(Feature::CheckedStatefulTemplates),
            Lacks(Feature::CheckedScaleTargetGroup),
            Lacks(Feature::PluralResizeStatusPath),
            Lacks(Feature::ServiceNameCheckedOnce),
            Lacks(Feature::SpreadLabelKeysMerge),
        ],
    ),
];

/// One way in which a version is not like the default.
#[derive(PartialEq, Eq)]
pub(crate) enum Difference {
    /// A type's field belongs to a feature that is off, so the server drops it.
    Drops(&'static str, &'static str),
    Lacks(Feature),
}

/// Behaviour that takes code, which asks [`Kubernetes::has`](super::Kubernetes::has).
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
        matches!(self, Drops(owner, name) if (*owner, *name) == (type_name, field))
    }
}
