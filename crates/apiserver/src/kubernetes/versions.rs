//! Every version that is modelled, and all that sets it apart beyond its generated table.

use super::model::Model;
use crate::features::Difference::{Drops, Lacks};
use crate::features::Feature;

/// The first is the default, and the one that the rest of this crate is written for.
pub(super) static VERSIONS: [Model; 2] = [
    Model::new("1.34", include_str!("../../schema/1.34.txt"), include_str!("../../schema/1.34-roles.jsonl"), &[]),
    Model::new(
        "1.33",
        include_str!("../../schema/1.33.txt"),
        include_str!("../../schema/1.33-roles.jsonl"),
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
