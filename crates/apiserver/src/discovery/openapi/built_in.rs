//! The schemas of the table's types. The table holds no descriptions.

use std::collections::{BTreeMap, BTreeSet};

use reconcile_sim_tree::json::{self, Repeats};
use reconcile_sim_tree::{Value, tree};

use super::reference;
use crate::schema::table::{Line, Table};

/// The table's types, and which of them a document refers to.
pub(super) struct Types {
    blocks: BTreeMap<&'static str, (Line, &'static str)>,
    referenced: BTreeSet<&'static str>,
    undefined: Vec<&'static str>,
}

impl Types {
    pub(super) fn new(table: &Table) -> Self {
        let blocks = table.blocks().map(|(heading, fields)| (heading.word(0), (heading, fields))).collect();
        Self { blocks, referenced: BTreeSet::new(), undefined: Vec::new() }
    }

    pub(super) fn refer_to(&mut self, name: &'static str) -> Value {
        if self.referenced.insert(name) {
            self.undefined.push(name);
        }
        reference(&full_name(name))
    }

    /// The schema of every type that was referred to, directly or not.
    pub(super) fn into_referenced(mut self) -> BTreeMap<String, Value> {
        let mut schemas = BTreeMap::new();
        while let Some(name) = self.undefined.pop() {
            schemas.insert(full_name(name), self.define(name));
        }
        schemas
    }

    pub(super) fn define(&mut self, name: &str) -> Value {
        let Some(&(heading, fields)) = self.blocks.get(name) else { return without_fields(name) };
        let mut schema = tree!({"type": "object"});
        for line in fields.lines().map(Line) {
            schema.make("properties").insert(line.word(0), self.property(line));
            if line.has("required") {
                schema.make("required").make_list().push(line.word(0).into());
            }
        }
        schema.set("x-kubernetes-map-type", heading.has("atomic").then_some("atomic"));
        schema
    }

    fn property(&mut self, line: Line) -> Value {
        let mut schema = self.spelled(line.word(1));
        // OpenAPI ignores whatever stands beside a reference.
        if schema["$ref"].is_set() {
            schema = Value::map([("allOf", Value::list([schema]))]);
        }
        for (attribute, extension) in [
            ("list", "x-kubernetes-list-type"),
            ("map", "x-kubernetes-map-type"),
            ("patch", "x-kubernetes-patch-strategy"),
            ("mergeKey", "x-kubernetes-patch-merge-key"),
        ] {
            schema.set(extension, line.attribute(attribute));
        }
        schema.set("x-kubernetes-list-map-keys", line.attribute("keys").map(|keys| Value::list(keys.split(','))));
        let default = line.attribute("default").and_then(|text| json::parse(text, Repeats::Replace).ok());
        schema.set("default", default.map(|parsed| parsed.value));
        if line.attribute("enum").is_some() {
            let allowed = Value::list(line.allowed());
            schema.set(if schema["type"] == "array" { "items.enum" } else { "enum" }, allowed);
        }
        schema
    }

    fn spelled(&mut self, spelling: &'static str) -> Value {
        if let Some(item) = spelling.strip_prefix("[]") {
            return Value::map([("items", self.spelled(item)), ("type", "array".into())]);
        }
        if let Some(values) = spelling.strip_prefix("map[]") {
            return Value::map([("additionalProperties", self.spelled(values)), ("type", "object".into())]);
        }
        match spelling {
            "boolean" | "string" => Value::map([("type", spelling.into())]),
            "int32" | "int64" => tree!({"type": "integer", "format": spelling}),
            "number" => tree!({"type": "number", "format": "double"}),
            "bytes" => tree!({"type": "string", "format": "byte"}),
            "ResourceList" => self.spelled("map[]Quantity"),
            name => self.refer_to(name),
        }
    }
}

/// `core.v1.Pod` is `io.k8s.api.core.v1.Pod`, after its Go package.
pub(super) fn full_name(name: &str) -> String {
    let package = match name.split('.').next().unwrap_or_default() {
        "meta" => "apimachinery.pkg.apis",
        "apiextensions" => "apiextensions-apiserver.pkg.apis",
        "apiregistration" => "kube-aggregator.pkg.apis",
        "Time" | "MicroTime" | "FieldsV1" | "Patch" => "apimachinery.pkg.apis.meta.v1",
        "Quantity" => "apimachinery.pkg.api.resource",
        "IntOrString" => "apimachinery.pkg.util.intstr",
        "RawExtension" => "apimachinery.pkg.runtime",
        _ if name.contains('.') => "api",
        _ => "apiextensions-apiserver.pkg.apis.apiextensions.v1",
    };
    format!("io.k8s.{package}.{name}")
}

/// A type that has a JSON form of its own.
fn without_fields(name: &str) -> Value {
    match name {
        "Time" | "MicroTime" => tree!({"type": "string", "format": "date-time"}),
        "Quantity" => tree!({"oneOf": [{"type": "string"}, {"type": "number"}]}),
        "IntOrString" => tree!({"format": "int-or-string", "oneOf": [{"type": "integer"}, {"type": "string"}]}),
        _ if name.starts_with("JSON") => Value::EMPTY_MAP,
        _ => tree!({"type": "object"}),
    }
}
