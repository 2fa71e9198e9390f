//! A CRD's schema as the types that merging and ownership work on.

use reconcile_sim_tree::{Map, Value};

use crate::kubernetes::custom_metadata;
use crate::schema::{Field, Identity, Shape, Type};

impl Type {
    /// The type of a kind whose CRD is not at hand, of which only the metadata is known.
    pub fn of_unknown_kind() -> Self {
        type_of_resource(&Value::map([("x-kubernetes-preserve-unknown-fields", true.into())]))
    }
}

pub(crate) fn type_of_resource(schema: &Value) -> Type {
    object(schema, true)
}

fn of(schema: &Value) -> Type {
    match schema["type"].str() {
        "object" => object(schema, schema["x-kubernetes-embedded-resource"].is_true()),
        "array" => {
            let keys = schema["x-kubernetes-list-map-keys"].items().iter().map(|key| key.str().into());
            let identity = match schema["x-kubernetes-list-type"].str() {
                "map" => Identity::Keys(keys.collect()),
                "set" => Identity::Set,
                _ => Identity::Atomic,
            };
            Type::list(of(&schema["items"]), identity)
        }
        "string" => Type::Text,
        "integer" => Type::Int64,
        "number" => Type::Float,
        "boolean" => Type::Bool,
        _ if schema["properties"].is_set() => object(schema, false),
        _ => Type::Any,
    }
}

fn object(schema: &Value, is_resource: bool) -> Type {
    let rest = match &schema["additionalProperties"] {
        values @ Value::Map(_) => Some(of(values)),
        open if open.is_true() || schema["x-kubernetes-preserve-unknown-fields"].is_true() => Some(Type::Any),
        _ => (schema["properties"].is_null() && !is_resource).then_some(Type::Any),
    };
    let atomic = schema["x-kubernetes-map-type"] == "atomic";
    let schema = schema.clone();
    Type::Map { shape: Shape::new("", rest, None, move || fields(&schema, is_resource)), atomic }
}

fn fields(schema: &Value, is_resource: bool) -> Vec<Field> {
    let mut properties: Map = schema["properties"].clone().make_map().clone();
    for name in ["apiVersion", "kind", "metadata"].into_iter().filter(|_| is_resource) {
        properties.insert(name.into(), Value::map([("type", "string".into())]));
    }
    let field = |(name, property): &(reconcile_sim_tree::Text, Value)| {
        let ty = if is_resource && name == "metadata" { custom_metadata().clone() } else { of(property) };
        Field {
            default: property.get("default").cloned(),
            required: schema["required"].contains(name),
            ..Field::new(name.clone(), ty)
        }
    };
    properties.entries().iter().map(field).collect()
}
