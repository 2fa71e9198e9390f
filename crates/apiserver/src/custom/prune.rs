//! Pruning and defaulting by a structural schema.
//!
//! Upstream:
//! - `k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning`: `PruneWithOptions`
//! - `k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting`: `Default`,
//!   `PruneNonNullableNullsWithoutDefaults`
//! - `k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta`: `CoerceWithOptions`

use reconcile_sim_tree::{Map, Value};

use super::Custom;
use crate::decode::{Decoded, Place, Route, Segment, decode};
use crate::kubernetes::custom_metadata;

impl Custom {
    /// `object` without the fields that the schema does not declare, and without nulls that it does not allow.
    /// What an apply makes is pruned only when it is stored, so validation and the generation see all of it.
    pub(crate) fn prune(&self, object: &Value, route: Route) -> Result<Decoded, String> {
        let mut pruner = Pruner::default();
        let value = pruner.map(object, &self.schema, false, true)?;
        Ok(Decoded { value: if route == Route::Untyped { object.clone() } else { value }, unknown: pruner.unknown })
    }

    pub(crate) fn default(&self, object: &mut Value) {
        default(object, &self.schema);
    }
}

/// Whether pruning would take a field out of `value`, other than from an embedded resource's metadata.
pub(crate) fn has_unknown_fields(value: &Value, schema: &Value) -> bool {
    let mut pruner = Pruner::default();
    pruner.value(value, schema, false).is_ok() && pruner.unknown.iter().any(|path| !path.contains("metadata."))
}

#[derive(Default)]
struct Pruner<'a> {
    place: Place<'a>,
    unknown: Vec<String>,
}

impl<'a> Pruner<'a> {
    /// `preserve` passes from a list to its items, and no further.
    fn value(&mut self, value: &'a Value, schema: &Value, preserve: bool) -> Result<Value, String> {
        match value {
            Value::Map(_) => self.map(value, schema, preserve, schema["x-kubernetes-embedded-resource"].is_true()),
            Value::List(items) => {
                let preserve = preserve || schema["x-kubernetes-preserve-unknown-fields"].is_true();
                let pruned = items.iter().enumerate().map(|(index, item)| {
                    self.place.0.push(Segment::Index(index));
                    let item = self.value(item, &schema["items"], preserve);
                    self.place.0.pop();
                    item
                });
                Ok(Value::List(pruned.collect::<Result<_, _>>()?))
            }
            scalar => Ok(scalar.clone()),
        }
    }

    fn map(&mut self, map: &'a Value, schema: &Value, preserve: bool, is_resource: bool) -> Result<Value, String> {
        let preserve = preserve || schema["x-kubernetes-preserve-unknown-fields"].is_true();
        let mut pruned = Map::with_capacity(map.entries().len());
        for (key, value) in map.entries() {
            self.place.0.push(Segment::Field(key));
            match (key.as_str(), schema_under(schema, key)) {
                ("metadata", _) if is_resource => pruned.insert(key.clone(), self.metadata(value)?),
                ("apiVersion" | "kind", _) if is_resource && value.as_str().is_none() => {
                    return Err(format!("{}: must be a string", self.place));
                }
                ("apiVersion" | "kind", _) if is_resource => pruned.insert(key.clone(), value.clone()),
                (_, Some(inner)) if is_misplaced_null(value, inner) && inner["default"].is_null() => {}
                (_, Some(inner)) => pruned.insert(key.clone(), self.value(value, inner, false)?),
                (_, None) if preserve => pruned.insert(key.clone(), value.clone()),
                (_, None) => self.unknown.push(self.place.to_string()),
            }
            self.place.0.pop();
        }
        Ok(pruned.into())
    }

    fn metadata(&mut self, metadata: &Value) -> Result<Value, String> {
        let decoded = decode(&metadata.with_whole_floats_as_integers(), custom_metadata(), Route::Json, &Value::Null);
        let decoded = decoded.map_err(|problem| format!("{}.{problem}", self.place))?;
        self.unknown.extend(decoded.unknown.iter().map(|path| format!("{}.{path}", self.place)));
        Ok(decoded.value)
    }
}

/// The schema of the value under `key`. It is `true`, which declares nothing, under `additionalProperties: true`.
fn schema_under<'a>(schema: &'a Value, key: &str) -> Option<&'a Value> {
    schema["properties"].get(key).or_else(|| schema.get("additionalProperties"))
}

fn is_misplaced_null(value: &Value, schema: &Value) -> bool {
    value.is_null() && schema.is_map() && !schema["nullable"].is_true()
}

fn default(value: &mut Value, schema: &Value) {
    if is_misplaced_null(value, schema) {
        value.clone_from(&schema["default"]);
    }
    if value.is_list() {
        value.items_mut().iter_mut().for_each(|item| default(item, &schema["items"]));
    } else if value.is_map() && schema.is_map() {
        for (key, property) in schema["properties"].entries() {
            if let Some(stated) = property.get("default").filter(|_| value.get(key).is_none()) {
                value.insert(key, stated);
            }
        }
        for (key, inner) in value.make_map().iter_mut() {
            default(inner, schema_under(schema, key).unwrap_or_default());
        }
    }
}
