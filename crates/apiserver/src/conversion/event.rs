//! One Event in two groups: `events.k8s.io` renames some fields of the core one.
//!
//! Upstream:
//! - `pkg/apis/events/v1`: `Convert_v1_Event_To_core_Event`, `Convert_core_Event_To_v1_Event`

use reconcile_sim_tree::Value;

const CORE_AND_NEW_NAMES: [(&str, &str); 7] = [
    ("involvedObject", "regarding"),
    ("message", "note"),
    ("source", "deprecatedSource"),
    ("firstTimestamp", "deprecatedFirstTimestamp"),
    ("lastTimestamp", "deprecatedLastTimestamp"),
    ("count", "deprecatedCount"),
    ("reportingComponent", "reportingController"),
];

pub(super) fn convert(event: &Value, to_core: bool) -> Value {
    let mut converted = event.clone();
    for (core, new) in CORE_AND_NEW_NAMES {
        let (from, to) = if to_core { (new, core) } else { (core, new) };
        let value = converted.remove(from);
        converted.set(to, value);
    }
    converted
}
