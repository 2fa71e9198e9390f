//! Walking a value beside its schema, and beside what it was before an update.
//!
//! Upstream:
//! - `k8s.io/apiserver/pkg/cel/common`: `CorrelatedObject.Key`, `CorrelatedObject.Index`,
//!   `CorrelatedObject.CachedDeepEqual`, `MakeMapList`

use std::collections::BTreeMap;

use reconcile_sim_tree::Value;

use super::keywords::{LIST_KEYS, LIST_TYPE};
use crate::validation::field::At;

/// Visits each field, entry or item that has a schema, with that schema and its old value.
pub(super) fn children(at: At, old: Option<&Value>, schema: &Value, mut visit: impl FnMut(At, Option<&Value>, &Value)) {
    for (name, member) in at.members() {
        let old = old.and_then(|old| old.get(name));
        if let Some(property) = schema["properties"].get(name) {
            visit(member, old, property);
        } else if let values @ Value::Map(_) = &schema["additionalProperties"] {
            visit(at.key(name), old, values);
        }
    }
    if at.is_list() {
        let old_items = OldItems::new(old, schema);
        at.each().for_each(|item| visit(item, old_items.matching(&item), &schema["items"]));
    }
}

/// What tells an item of a list of type `map` from the others.
pub(super) fn item_key<'a>(item: &'a Value, list_schema: &Value) -> Vec<Option<&'a Value>> {
    list_schema[LIST_KEYS].items().iter().map(|key| item.get(key.str())).collect()
}

/// A list's old items by key. Only in a list of type `map` does an item have a past.
pub(super) struct OldItems<'a> {
    by_key: BTreeMap<Vec<Option<&'a Value>>, &'a Value>,
    schema: &'a Value,
}

impl<'a> OldItems<'a> {
    pub(super) fn new(old: Option<&'a Value>, schema: &'a Value) -> Self {
        let items = old.filter(|_| schema[LIST_TYPE] == "map").unwrap_or_default().items();
        // Of two with one key, the first counts.
        Self { by_key: items.iter().rev().map(|item| (item_key(item, schema), item)).collect(), schema }
    }

    pub(super) fn matching(&self, item: &'a Value) -> Option<&'a Value> {
        if self.by_key.is_empty() { None } else { self.by_key.get(&item_key(item, self.schema)).copied() }
    }
}

/// Whether an update leaves a value as it was, which excuses its faults: the real server's "ratcheting".
pub(super) fn is_unchanged(value: &Value, old: &Value, schema: &Value) -> bool {
    match (value, old) {
        _ if value.is_same(old) => true,
        (Value::Map(_), Value::Map(_)) => {
            value.entries().len() == old.entries().len()
                && value.entries().iter().zip(old.entries()).all(|((name, value), (old_name, old))| {
                    let inner = schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]);
                    name == old_name && is_unchanged(value, old, inner)
                })
        }
        (Value::List(items), Value::List(_)) if schema[LIST_TYPE] == "map" && items.len() == old.items().len() => {
            let old_items = OldItems::new(Some(old), schema);
            value == old
                || items
                    .iter()
                    .all(|item| old_items.matching(item).is_some_and(|old| is_unchanged(item, old, &schema["items"])))
        }
        _ => value == old,
    }
}
