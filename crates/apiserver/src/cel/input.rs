//! From an object to CEL's values, and back.
//!
//! Upstream:
//! - `k8s.io/apiserver/pkg/cel/common`: `UnstructuredToVal`
//! - `k8s.io/apiserver/pkg/cel/mutation/dynamic`: `ObjectVal.CheckTypeNamesMatchFieldPathNames`

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use reconcile_sim_tree::{MAX_DEPTH, Value};

use super::library::{conversions, time};
use super::values::{Key, List};
use super::{Budget, Outcome, Val, failed, not_modelled};

impl Val {
    /// `schema` is null for an object that has none.
    pub(crate) fn of(value: &Value, schema: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(value) => Self::Bool(*value),
            Value::Int(value) if schema["type"] == "number" => Self::Double(*value as f64),
            Value::Int(value) => Self::Int(*value),
            Value::Float(value) if schema["type"] == "integer" => Self::Int(*value as i64),
            Value::Float(value) => Self::Double(*value),
            Value::Text(text) if schema["type"] == "string" => {
                let format = schema["format"].str();
                formatted(text, format)
                    .unwrap_or_else(|| Self::Unreadable(format!("Invalid {format} formatted string").into()))
            }
            Value::Text(text) => Self::String(text.clone()),
            Value::List(items) => {
                let items = items.iter().map(|item| Self::of(item, &schema["items"])).collect();
                let is_unordered = matches!(schema["x-kubernetes-list-type"].str(), "set" | "map");
                Self::List(Arc::new(List { items, unordered: is_unordered.then_some(schema).into() }))
            }
            Value::Map(map) => {
                let entries = map.entries().iter().filter_map(|(name, value)| match schema["properties"].get(name) {
                    Some(_) if value.is_null() => None,
                    property => Some((
                        Key::String(name.clone()),
                        Self::of(value, property.unwrap_or(&schema["additionalProperties"])),
                    )),
                });
                Self::map(entries.collect())
            }
        }
    }

    /// What a mutating policy has built, as JSON.
    pub(crate) fn to_value(&self, budget: &Budget) -> Outcome<Value> {
        self.to_value_at(None, 0, budget)
    }

    /// `path` is what a message here must be called, if it is inside an `Object`.
    fn to_value_at(&self, path: Option<&str>, depth: usize, budget: &Budget) -> Outcome<Value> {
        budget.allocate_items(1)?;
        Ok(match self {
            _ if depth > MAX_DEPTH => return not_modelled("a value this deep"),
            Self::Null => Value::Null,
            Self::Bool(value) => (*value).into(),
            Self::Int(value) => (*value).into(),
            Self::Uint(value) => i64::try_from(*value).map_or(Value::Float(*value as f64), Value::Int),
            Self::Double(value) if value.is_finite() => Value::number(*value),
            Self::String(text) => budget.allocate(text.len()).map(|()| text.clone().into())?,
            Self::Bytes(bytes) => budget.allocate(bytes.len()).map(|()| STANDARD.encode(bytes).into())?,
            Self::Duration(_) | Self::Timestamp(_) => conversions::to_text(self)?.into(),
            Self::List(list) => {
                let items = list.items.iter().map(|item| item.to_value_at(path, depth + 1, budget));
                Value::list(items.collect::<Outcome<Vec<_>>>()?)
            }
            Self::Map(map) => {
                let own = map.message.as_deref().filter(|name| *name != "JSONPatch");
                if let Some((own, path)) = own.zip(path).filter(|(own, path)| own != path) {
                    return failed(format!("type mismatch: unexpected type name {own:?}, expected {path:?}"));
                }
                let mut object = Value::EMPTY_MAP;
                for (key, value) in &map.entries {
                    let Key::String(key) = key else { return failed("a key of a map is no string") };
                    let path = own.map(|own| format!("{own}.{key}"));
                    object.insert(key, value.to_value_at(path.as_deref(), depth + 1, budget)?);
                }
                object
            }
            _ => return failed(format!("a value of type {} cannot be written as JSON", self.type_name())),
        })
    }
}

fn formatted(text: &str, format: &str) -> Option<Val> {
    match format {
        "byte" => URL_SAFE.decode(text).ok().map(|bytes| Val::Bytes(bytes.into())),
        "date" => time::timestamp(&format!("{text}T00:00:00Z")),
        "date-time" => time::timestamp(text).or_else(|| time::timestamp(&format!("{text}Z"))),
        "duration" => time::duration(text).or_else(|| time::duration_in_words(text)),
        _ => Some(text.into()),
    }
}
