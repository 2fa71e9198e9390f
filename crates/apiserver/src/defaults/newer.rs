//! The defaults that depend on the version.
//!
//! Upstream:
//! - `pkg/apis/core/v1`: `SetDefaults_Pod`, `SetDefaults_Volume`
//! - `pkg/apis/apps/v1`: `SetDefaults_StatefulSet`
//! - `pkg/apis/storage/v1`: `SetDefaults_CSIDriver`

use super::{groups, pod};
use crate::features::Feature;
use crate::schema::Defaulter;

pub(super) fn for_type(name: &str, minor: u32) -> Option<Defaulter> {
    let has = |feature: Feature| feature.is_on(minor);
    Some(match name {
        "core.v1.Pod" if has(Feature::PodLevelResources) && !has(Feature::PodLevelResourcesFixDefaulting) => {
            pod::pod_with_resources
        }
        "core.v1.ImageVolumeSource" if has(Feature::ImageVolume) => {
            |image| image.set_default("pullPolicy", pod::pull_policy(image["reference"].str()))
        }
        "apps.v1.RollingUpdateStatefulSetStrategy" if has(Feature::MaxUnavailableStatefulSet) => {
            |rolling| rolling.set_default("maxUnavailable", 1)
        }
        "storage.v1.CSIDriverSpec" if has(Feature::VolumeLimitScaling) => |spec| {
            groups::csi_driver_spec(spec);
            spec.set_default("preventPodSchedulingIfMissing", false);
        },
        _ => return None,
    })
}
