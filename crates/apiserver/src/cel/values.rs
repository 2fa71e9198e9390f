//! CEL's values, and how a schema makes them of an object's.

use std::collections::HashMap;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use chrono::{DateTime, TimeDelta};
use kube_cel::cel::objects::{Key, Map, Opaque, OptionalValue};
use reconcile_sim_tree::Value;

use super::{Outcome, Val, failed, not_modelled};

/// A value that the function library does not know.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Special {
    /// A list of type `set` or `map`, whose order does not count in a comparison.
    Unordered(Vec<Val>),
    Type(&'static str),
    /// A string that we could not read as its format. A rule that touches it is not modelled.
    Unread,
}

impl Opaque for Special {
    fn runtime_type_name(&self) -> &str {
        "special"
    }
}

impl From<Special> for Val {
    fn from(special: Special) -> Self {
        Self::Opaque(Arc::new(special))
    }
}

pub(super) fn special(value: &Val) -> Option<&Special> {
    if let Val::Opaque(opaque) = value { opaque.downcast_ref() } else { None }
}

pub(super) fn readable(value: Val) -> Outcome {
    if special(&value) == Some(&Special::Unread) { not_modelled("this spelling of a format") } else { Ok(value) }
}

pub(super) fn optional(value: Option<Val>) -> Val {
    Val::Opaque(Arc::new(value.map_or_else(OptionalValue::none, OptionalValue::of)))
}

/// What an optional holds, if `value` is one.
pub(super) fn as_optional(value: &Val) -> Option<Option<&Val>> {
    if let Val::Opaque(opaque) = value { opaque.downcast_ref().map(OptionalValue::value) } else { None }
}

pub(super) fn list(items: Vec<Val>) -> Val {
    Val::List(Arc::new(items))
}

pub(super) fn as_list(value: &Val) -> Option<&[Val]> {
    match (value, special(value)) {
        (Val::List(items), _) => Some(items),
        (_, Some(Special::Unordered(items))) => Some(items),
        _ => None,
    }
}

pub(super) fn map(entries: HashMap<Key, Val>) -> Val {
    Val::Map(Map { map: Arc::new(entries) })
}

pub(super) fn key(value: Val) -> Outcome<Key> {
    value.try_into().or_else(|_| not_modelled("a map key of this type"))
}

pub(super) fn truth(value: &Val) -> Outcome<bool> {
    if let Val::Bool(truth) = value { Ok(*truth) } else { failed("no such overload: expected a boolean") }
}

pub(super) fn typed(value: &Value, schema: &Value) -> Val {
    match value {
        Value::Null => Val::Null,
        Value::Bool(value) => Val::Bool(*value),
        Value::Int(value) if schema["type"] == "number" => Val::Float(*value as f64),
        Value::Int(value) => Val::Int(*value),
        Value::Float(value) if schema["type"] == "integer" => Val::Int(*value as i64),
        Value::Float(value) => Val::Float(*value),
        Value::Text(text) if schema["type"] == "string" => {
            formatted(text, schema["format"].str()).unwrap_or_else(|| Special::Unread.into())
        }
        Value::Text(text) => text.as_str().into(),
        Value::List(items) => {
            let items = items.iter().map(|item| typed(item, &schema["items"])).collect();
            match schema["x-kubernetes-list-type"].str() {
                "set" | "map" => Special::Unordered(items).into(),
                _ => list(items),
            }
        }
        Value::Map(_) => {
            let entries = value.entries().iter().filter_map(|(name, value)| match schema["properties"].get(name) {
                Some(_) if value.is_null() => None,
                property => {
                    Some((name.as_str().into(), typed(value, property.unwrap_or(&schema["additionalProperties"]))))
                }
            });
            map(entries.collect())
        }
    }
}

fn formatted(text: &str, format: &str) -> Option<Val> {
    match format {
        "byte" => URL_SAFE.decode(text).ok().map(Val::from),
        "date" => DateTime::parse_from_rfc3339(&format!("{text}T00:00:00Z")).ok().map(Val::Timestamp),
        "date-time" => DateTime::parse_from_rfc3339(text).ok().map(Val::Timestamp),
        "duration" => duration(text),
        _ => Some(text.into()),
    }
}

/// As Go reads `1h30m`.
pub(super) fn duration(text: &str) -> Option<Val> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    let is_numeric = |next: char| next.is_ascii_digit() || next == '.';
    let mut nanos = 0_i64;
    if rest == "0" {
        return Some(Val::Duration(TimeDelta::zero()));
    }
    loop {
        let (number, after) = rest.split_at(rest.find(|next| !is_numeric(next))?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let unit: i64 = match unit {
            "ns" => 1,
            "us" | "µs" | "μs" => 1_000,
            "ms" => 1_000_000,
            "s" => 1_000_000_000,
            "m" => 60_000_000_000,
            "h" => 3_600_000_000_000,
            _ => return None,
        };
        let number = number.parse::<f64>().ok()?;
        let fraction = (number.fract() * unit as f64).round() as i64;
        nanos = (number as i64).checked_mul(unit)?.checked_add(fraction)?.checked_add(nanos)?;
        rest = after;
        if rest.is_empty() {
            return Some(Val::Duration(TimeDelta::nanoseconds(if text.starts_with('-') { -nanos } else { nanos })));
        }
    }
}

/// The property that a rule means by `name`, which spells what an identifier cannot hold.
pub(super) fn unescaped(name: &str) -> String {
    let mut parts = name.split("__");
    let mut property = parts.next().unwrap_or_default().to_owned();
    while let Some(escape) = parts.next() {
        property.push_str(match escape {
            "dash" => "-",
            "dot" => ".",
            "slash" => "/",
            "underscores" => "__",
            keyword => keyword,
        });
        property.extend(parts.next());
    }
    property
}
