//! Kubernetes types that a CRD embeds. Their rules are not in the CRD's schema, and the server meets them only when the
//! operator copies a value to a built-in object, so each type has a few valid values in `embedded.yaml`.

use std::sync::LazyLock;

use reconcile_sim_tree::{Value, yaml};

use super::values::Place;

static TYPES: LazyLock<Value> =
    LazyLock::new(|| yaml::parse(include_str!("embedded.yaml")).expect("embedded.yaml is valid").value);

/// The first entry of `embedded.yaml` that describes `schema`.
pub(super) fn recognise(schema: &Value) -> Option<&'static Value> {
    let properties = &schema["properties"];
    if properties.entries().is_empty() {
        return None;
    }
    TYPES.items().iter().find(|entry| {
        let has_no_others =
            properties.entries().iter().all(|(key, _)| entry["has"].contains(key) || entry["only"].contains(key));
        entry["has"].items().iter().all(|key| properties[key.str()].is_set())
            && (entry["only"].is_null() || has_no_others)
    })
}

/// Whether a value is valid only together with another field or another object, so that none is given.
pub(super) fn is_left_alone(key: &str, schema: &Value) -> bool {
    let entry = recognise(schema).or_else(|| recognise(&schema["items"]));
    matches!(key, "clusterIP" | "clusterIPs" | "ephemeralContainers" | "healthCheckNodePort" | "nodePort")
        || entry.is_some_and(|entry| entry["values"].is_null())
}

pub(super) fn has_independent_keys(schema: &Value) -> bool {
    recognise(schema).is_some_and(|entry| entry["independentKeys"].is_true())
}

pub(super) fn value(place: Place, variant: usize) -> Option<Value> {
    let entry = recognise(place.schema)?;
    let is_volume = ["storage", "persist", "volume"].iter().any(|word| place.is_under(word));
    let is_for_volume = is_volume && place.schema["properties"]["claims"].is_null() && entry["forVolumes"].is_set();
    let values = entry[if is_for_volume { "forVolumes" } else { "values" }].items();
    let mut value = pruned(values.get(variant % values.len().max(1))?, place.schema);
    // A pod's containers and init containers share one set of names.
    if value["image"].is_set() && place.name().contains("init") {
        value.insert("name", format!("init-{}", value["name"].str()));
    }
    if value == Value::EMPTY_MAP { None } else { Some(value) }
}

/// Without the properties that this CRD's copy of the type lacks.
fn pruned(value: &Value, schema: &Value) -> Value {
    if value.is_list() {
        return Value::list(value.items().iter().map(|item| pruned(item, &schema["items"])));
    }
    if !value.is_map() || !schema["properties"].is_map() {
        return value.clone();
    }
    let mut kept = Value::EMPTY_MAP;
    for (key, value) in value.entries() {
        if let Some(schema) = schema["properties"].get(key) {
            kept.insert(key, pruned(value, schema));
        }
    }
    kept
}
