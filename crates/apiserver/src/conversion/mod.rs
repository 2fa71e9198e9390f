//! The built-in kinds that are served in two versions.

pub(crate) mod autoscaler;
mod event;

use reconcile_sim_tree::Value;

/// The version that is stored, for the kinds that have two.
pub(crate) fn storage_version(kind: &str) -> Option<&'static str> {
    match kind {
        "HorizontalPodAutoscaler" => Some("autoscaling/v2"),
        "Event" => Some("v1"),
        _ => None,
    }
}

/// The fields of `object` as the other version of its kind has them.
pub(crate) fn convert(object: &Value, api_version: &str) -> Value {
    match (object["kind"].str(), api_version) {
        ("HorizontalPodAutoscaler", "autoscaling/v1") => autoscaler::to_v1(object),
        ("HorizontalPodAutoscaler", _) => autoscaler::to_v2(object),
        ("Event", _) => event::convert(object, api_version == "v1"),
        _ => object.clone(),
    }
}
