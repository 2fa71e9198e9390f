//! Duplicates in lists of type `set` and `map`.
//!
//! Upstream:
//! - `k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype`: `ValidateListSetsAndMaps`

use std::collections::BTreeMap;

use reconcile_sim_tree::Value;

use super::keywords::LIST_TYPE;
use super::walk;
use crate::validation::field::At;

pub(super) fn check(at: At, schema: &Value) {
    if at.is_list() {
        match schema[LIST_TYPE].str() {
            "set" => duplicates(at, |item| item),
            "map" => match at.each().find(|item| item.is_set() && !item.is_map()) {
                Some(item) => item.invalid("must be an object, since the list's type is map"),
                None => duplicates(at, |item| walk::item_key(item, schema)),
            },
            _ => {}
        }
    }
    walk::children(at, None, schema, |child, _, schema| check(child, schema));
}

/// Only the second of several equal items is reported.
fn duplicates<'a, K: Ord>(list: At<'a>, key: impl Fn(&'a Value) -> K) {
    if list.items().len() < 2 {
        return;
    }
    let mut counts = BTreeMap::new();
    for (item, at) in list.value.items().iter().zip(list.each()) {
        if *counts.entry(key(item)).and_modify(|count| *count += 1).or_insert(1) == 2 {
            at.duplicate();
        }
    }
}
