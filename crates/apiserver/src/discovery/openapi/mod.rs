//! The OpenAPI v3 document of one API version.

mod built_in;
mod custom;
mod paths;

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use reconcile_sim_tree::{Value, tree};

use self::built_in::Types;
use super::listing::{Listing, Source};
use super::root_of;
use crate::schema::table::Table;

const KIND_EXTENSION: &str = "x-kubernetes-group-version-kind";
const SCALE: &str = "autoscaling.v1.Scale";

/// An entry of the index. Clients may cache by URL, so it changes with the document.
pub(super) fn link(table: &Table, api_version: &str, listings: &[&Listing]) -> (String, Value) {
    let mut hasher = DefaultHasher::new();
    for Listing { names, namespaced, verbs, subresources, source, .. } in listings {
        (table.text.len(), table.version(), names, namespaced, verbs, subresources, source).hash(&mut hasher);
    }
    let root = root_of(api_version);
    let url = format!("/openapi/v3/{root}?hash={:016X}", hasher.finish());
    (root, tree!({"serverRelativeURL": url}))
}

pub(super) fn document(table: &Table, listings: &[&Listing]) -> Value {
    let mut types = Types::new(table);
    let (mut paths, mut own) = (Vec::new(), BTreeMap::new());
    for listing in listings {
        let (name, mut schema) = match &listing.source {
            Source::Table(name) => (built_in::full_name(name), types.define(name)),
            Source::Definition { schema, selectable_fields } => {
                let domain: Vec<_> = listing.group().rsplit('.').collect();
                let name = format!("{}.{}.{}", domain.join("."), listing.version(), listing.kind);
                (name, custom::schema(schema, selectable_fields, &mut types))
            }
        };
        schema.insert(KIND_EXTENSION, Value::list([kind_of(listing, &listing.kind)]));
        let list_kind = listing.names["listKind"].str();
        let list_name = format!("{}{list_kind}", name.trim_end_matches(|symbol| symbol != '.'));
        if listing.verbs.contains(&"list") {
            let mut list = list_of(&name, &mut types);
            list.insert(KIND_EXTENSION, Value::list([kind_of(listing, list_kind)]));
            own.insert(list_name.clone(), list);
        }
        paths.extend(paths::of(listing, &reference(&name), &reference(&list_name), &mut types));
        own.insert(name, schema);
    }
    let mut schemas = types.into_referenced();
    if let Some(scale) = schemas.get_mut(&built_in::full_name(SCALE)) {
        scale.insert(KIND_EXTENSION, Value::list([scale_kind()]));
    }
    schemas.extend(own);
    Value::map([
        ("components", Value::map([("schemas", Value::map(schemas))])),
        ("info", tree!({"title": "Kubernetes", "version": table.version()})),
        ("openapi", "3.0.0".into()),
        ("paths", Value::map(paths)),
    ])
}

fn list_of(item: &str, types: &mut Types) -> Value {
    let properties = tree!({
        "apiVersion": {"type": "string"},
        "kind": {"type": "string"},
        "metadata": {"allOf": [types.refer_to("meta.v1.ListMeta")]},
        "items": {"type": "array", "items": reference(item)},
    });
    tree!({"type": "object", "required": ["items"], "properties": properties})
}

fn kind_of(listing: &Listing, kind: &str) -> Value {
    tree!({"group": listing.group(), "version": listing.version(), "kind": kind})
}

fn scale_kind() -> Value {
    tree!({"group": "autoscaling", "version": "v1", "kind": "Scale"})
}

fn reference(name: &str) -> Value {
    Value::map([("$ref", format!("#/components/schemas/{name}").into())])
}
