//! The type that a CRD's schema gives to a value, and how large that value can be.
//!
//! Upstream:
//! - `k8s.io/apiserver/pkg/cel/common`: `SchemaDeclType`
//! - `k8s.io/apiserver/pkg/cel`: `Escape`

use std::collections::BTreeMap;
use std::sync::Arc;

use reconcile_sim_tree::{Value, tree};

use super::Type;
use crate::names::is_reserved_in_cel;

const MAX_REQUEST_BYTES: u64 = 3 << 20;
/// What a request has room for between two quotes or brackets.
const ROOM: u64 = MAX_REQUEST_BYTES - 2;

pub(crate) struct Declared {
    pub(crate) ty: Type,
    /// The most bytes, items or entries.
    pub(super) most: u64,
    /// The fewest bytes that it takes in JSON.
    least_bytes: u64,
    /// By their names in CEL.
    pub(super) fields: BTreeMap<String, Declared>,
    /// A list's item, or a map's value.
    pub(super) item: Option<Box<Declared>>,
}

impl Declared {
    /// None if the schema says too little, and CEL cannot read the value.
    pub(crate) fn of(schema: &Value, is_root: bool) -> Option<Self> {
        let bound = |keyword: &str| schema[keyword].as_int().map(|bound| bound.max(0).unsigned_abs());
        // A character takes up to four bytes.
        let most_bytes = bound("maxLength").map(|length| length.saturating_mul(4));
        let leaf = |name, most, least_bytes| Some(Self::leaf(Type::named(name), most, least_bytes));
        match (schema["type"].str(), schema["format"].str()) {
            _ if schema["x-kubernetes-int-or-string"].is_true() => {
                Some(Self::leaf(Type::Dyn, most_bytes.unwrap_or(ROOM), 1))
            }
            ("boolean", _) => leaf("bool", 0, 4),
            ("integer", _) => leaf("int", 0, 1),
            ("number", _) => leaf("double", 0, 1),
            ("string", "byte") => leaf("bytes", bound("maxLength").unwrap_or(ROOM), 2),
            ("string", "duration") => leaf("duration", 32, 3),
            ("string", "date") => leaf("timestamp", 12, 12),
            ("string", "date-time") => leaf("timestamp", 32, 21),
            ("string", _) => {
                let longest = schema["enum"].items().iter().map(|allowed| allowed.str().len() as u64).max();
                leaf("string", most_bytes.or(longest).unwrap_or(ROOM), 2)
            }
            ("array", _) => {
                let item = Self::of(&schema["items"], false)?;
                let most = bound("maxItems").unwrap_or(ROOM / (item.least_bytes + 1));
                Some(Self::leaf(Type::list(item.ty.clone()), most, 2).holding(item))
            }
            ("object", _) if schema["additionalProperties"].is_map() => {
                let value = Self::of(&schema["additionalProperties"], false)?;
                let most = bound("maxProperties").unwrap_or(ROOM / (value.least_bytes + 6));
                Some(Self::leaf(Type::map(Type::named("string"), value.ty.clone()), most, 2).holding(value))
            }
            ("object", _) if is_root || schema["x-kubernetes-embedded-resource"].is_true() => {
                Some(Self::object(&with_resource_fields(schema)))
            }
            ("object", _) => Some(Self::object(schema)),
            _ => None,
        }
    }

    /// How many of it one request has room for.
    pub(crate) fn most_per_request(&self) -> u64 {
        MAX_REQUEST_BYTES / (self.least_bytes + 1)
    }

    fn leaf(ty: Type, most: u64, least_bytes: u64) -> Self {
        Self { ty, most, least_bytes, fields: BTreeMap::new(), item: None }
    }

    fn holding(self, item: Self) -> Self {
        Self { item: Some(item.into()), ..self }
    }

    fn object(schema: &Value) -> Self {
        let (mut fields, mut least_bytes) = (BTreeMap::new(), 2);
        for (name, property) in schema["properties"].entries() {
            let Some(field) = Self::of(property, false) else { continue };
            if schema["required"].contains(name) && property["default"].is_null() {
                least_bytes += name.len() as u64 + field.least_bytes + 4;
            }
            fields.extend(escaped(name).map(|name| (name, field)));
        }
        let types = fields.iter().map(|(name, field)| (name.clone(), field.ty.clone()));
        Self { ty: Type::Object(Arc::new(types.collect())), most: 0, least_bytes, fields, item: None }
    }
}

/// Every resource has these, whatever its schema says, and a rule sees no more of its metadata.
fn with_resource_fields(schema: &Value) -> Value {
    let paths = ["apiVersion", "kind", "metadata.properties.name", "metadata.properties.generateName"];
    let mut schema = schema.clone();
    if paths.iter().any(|path| schema["properties"].at(path)["type"] != "string") {
        schema.set("properties.metadata", tree!({"type": "object"}));
        paths.iter().for_each(|path| schema.make("properties").set(path, tree!({"type": "string"})));
    }
    schema
}

const ESCAPES: [(&str, &str); 4] = [("__", "underscores"), (".", "dot"), ("-", "dash"), ("/", "slash")];

/// None for a property that no rule can name.
fn escaped(name: &str) -> Option<String> {
    if is_reserved_in_cel(name) {
        return Some(format!("__{name}__"));
    }
    let name =
        ESCAPES.iter().fold(name.to_owned(), |name, (symbol, word)| name.replace(symbol, &format!("__{word}__")));
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    (is_plain && name.starts_with(|first: char| !first.is_ascii_digit())).then_some(name)
}

/// The property that a rule means by `name`.
pub(super) fn unescaped(name: &str) -> String {
    let mut parts = name.split("__");
    let mut property = parts.next().unwrap_or_default().to_owned();
    while let Some(escape) = parts.next() {
        property.push_str(ESCAPES.iter().find(|(_, word)| *word == escape).map_or(escape, |(symbol, _)| symbol));
        property.extend(parts.next());
    }
    property
}
