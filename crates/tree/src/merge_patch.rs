//! JSON merge patches (RFC 7386): applying one, and working one out.

use std::borrow::Cow;
use std::convert::Infallible;

use crate::{Map, Value, zip_sorted};

/// Merges `patch` into `target`.
///
/// As in the library that the API server uses, a null is also dropped from maps inside a list that the patch brings.
pub fn apply(target: &mut Value, patch: &Value) {
    let Value::Map(patch) = patch else {
        *target = without_nulls(patch);
        return;
    };
    let map = target.make_map();
    for (key, value) in patch.entries() {
        if value.is_null() {
            map.remove(key);
        } else {
            apply(map.entry(key), value);
        }
    }
}

/// `value` without the map entries that are null, at any depth.
pub fn without_nulls(value: &Value) -> Value {
    fn strip(value: &Value) -> Result<Cow<'_, Value>, Infallible> {
        match value {
            Value::List(_) => value.rewrite_items(|_, item| strip(item)),
            _ => value.rewrite_entries(|_, inner| inner.is_set().then(|| strip(inner)).transpose()),
        }
    }
    let Ok(stripped) = strip(value);
    stripped.into_owned()
}

/// The patch that turns the map `from` into the map `to`.
pub fn between(from: &Value, to: &Value) -> Value {
    let changes = zip_sorted(from.entries(), to.entries()).filter(|(_, old, new)| old != new);
    Value::map(changes.map(|(key, old, new)| match (old, new) {
        (Some(old), Some(new)) if old.is_map() && new.is_map() => (key.clone(), between(old, new)),
        _ => (key.clone(), new.into()),
    }))
}

/// kubectl's patch for a type without merge keys: it removes what `previous` had and `desired` lacks, and sets what
/// differs between `live` and `desired`.
pub fn three_way(previous: &Value, desired: &Value, live: &Value) -> Value {
    let mut patch = part(&between(previous, desired), true);
    combine(&mut patch, &part(&between(live, desired), false));
    patch
}

/// A patch's removals, or everything else.
fn part(patch: &Value, removals: bool) -> Value {
    let mut kept = Map::new();
    for (key, value) in patch.entries() {
        if !value.entries().is_empty() {
            let inner = part(value, removals);
            if !inner.is_zero() {
                kept.insert(key.clone(), inner);
            }
        } else if value.is_null() == removals {
            kept.insert(key.clone(), value.clone());
        }
    }
    kept.into()
}

fn combine(patch: &mut Value, additions: &Value) {
    for (key, value) in additions.entries() {
        match patch.make_map().entry(key) {
            slot if slot.is_map() && value.is_map() => combine(slot, value),
            slot => *slot = without_nulls(value),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree;

    #[test]
    fn three_way_leaves_foreign_keys() {
        let previous = tree!({"m": {"kept": 1, "dropped": 1}});
        let desired = tree!({"m": {"kept": 2}, "empty": {}});
        let live = tree!({"m": {"kept": 1, "dropped": 1, "foreign": 1}});
        assert_eq!(three_way(&previous, &desired, &live), tree!({"m": {"kept": 2, "dropped": null}, "empty": {}}));
    }
}
