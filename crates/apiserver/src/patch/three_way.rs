//! Working out the strategic merge patch that `kubectl apply` and Helm 3 send.

use std::collections::BTreeMap;

use reconcile_sim_tree::{Value, zip_sorted};

use super::strategic::{Merger, first_positions, identity, rule_of};
use super::{DELETE_FROM, DIRECTIVE, RETAIN_KEYS, SET_ORDER};
use crate::Status;
use crate::schema::{PatchRule, Type};

/// The patch that removes what `previous` had and `desired` lacks, and sets what differs between `live` and `desired`.
pub fn three_way_strategic(previous: &Value, desired: &Value, live: &Value, ty: &Type) -> Result<Value, Status> {
    let removals = Half::Removals.maps(previous, desired, ty, false)?;
    Merger::IntoPatch.maps(removals, &Half::Changes.maps(live, desired, ty, false)?, ty)
}

/// The part of a difference that is wanted.
#[derive(Clone, Copy, PartialEq)]
enum Half {
    Removals,
    Changes,
}

impl Half {
    fn maps(self, from: &Value, to: &Value, ty: &Type, retain_keys: bool) -> Result<Value, Status> {
        let mut patch = Value::EMPTY_MAP;
        let mut has_surplus = false;
        for (key, old, new) in zip_sorted(from.entries(), to.entries()) {
            let rule = rule_of(ty, key);
            match (old, new) {
                (old, None) => {
                    has_surplus |= old.is_some_and(Value::is_set);
                    if self == Self::Removals {
                        patch.insert(key, Value::Null);
                    }
                }
                (Some(old @ Value::Map(_)), Some(new @ Value::Map(_))) if !rule.replace => {
                    let inner = self.maps(old, new, ty.child(key), rule.retain_keys)?;
                    if !inner.is_zero() {
                        patch.insert(key, inner);
                    }
                }
                (Some(Value::List(old)), Some(Value::List(new))) if rule.merge && !old.is_empty() => {
                    match rule.merge_key {
                        Some(merge_key) => self.keyed_lists(old, new, (key, merge_key), ty, &mut patch)?,
                        None => self.sets(old, new, key, &mut patch),
                    }
                }
                // A map whose strategy is `replace` is sent whether or not it differs.
                (old, Some(new)) if self == Self::Changes && (old != Some(new) || (rule.replace && new.is_map())) => {
                    patch.insert(key, new)
                }
                _ => {}
            }
        }
        let retained = Value::list(
            to.entries().iter().filter(|(_, value)| retain_keys && value.is_set()).map(|(key, _)| key.clone()),
        );
        if !retained.is_zero() && (has_surplus || !patch.is_zero()) {
            patch.insert(RETAIN_KEYS, retained);
        }
        Ok(patch)
    }

    fn keyed_lists(
        self,
        from: &[Value],
        to: &[Value],
        (name, merge_key): (&str, &str),
        ty: &Type,
        patch: &mut Value,
    ) -> Result<(), Status> {
        let rule = rule_of(ty, name);
        let stub = |id: &Value| Value::map([(merge_key, id.clone())]);
        let (mut items, mut deletions) = (Vec::new(), Vec::new());
        for (_, old, new) in zip_sorted(&ranked(from, rule)?, &ranked(to, rule)?) {
            match (old, new) {
                (Some(old), Some(new)) => {
                    let mut inner = self.maps(old, new, ty.child(name).item(), rule.retain_keys)?;
                    if !inner.is_zero() {
                        inner.insert(merge_key, &new[merge_key]);
                        items.push(inner);
                    }
                }
                (None, Some(new)) if self == Self::Changes => items.push((*new).clone()),
                (Some(old), None) if self == Self::Removals => {
                    deletions.push(Value::map([(DIRECTIVE, "delete".into()), (merge_key, old[merge_key].clone())]));
                }
                _ => {}
            }
        }
        let positions = first_positions(to, rule)?;
        items.sort_by_key(|item| positions.get(&item[merge_key]));
        items.append(&mut deletions);

        let reordered = !from.iter().map(|item| &item[merge_key]).eq(to.iter().map(|item| &item[merge_key]));
        if !to.is_empty() && (!items.is_empty() || (self == Self::Changes && reordered)) {
            patch.insert(&format!("{SET_ORDER}{name}"), Value::list(to.iter().map(|item| stub(&item[merge_key]))));
        }
        if !items.is_empty() {
            patch.insert(name, Value::list(items));
        }
        Ok(())
    }

    fn sets(self, from: &[Value], to: &[Value], name: &str, patch: &mut Value) {
        // Go sorts the old list in place before it compares the two, so an unsorted set always looks reordered.
        let mut from = from.to_vec();
        from.sort();
        let missing = |all: &[Value], present: &[Value]| Value::list(all.iter().filter(|item| !present.contains(item)));
        let (key, items) = match self {
            Self::Removals => (format!("{DELETE_FROM}{name}"), missing(&from, to)),
            Self::Changes => (name.to_owned(), missing(to, &from)),
        };
        if !to.is_empty() && (!items.is_zero() || (self == Self::Changes && from != to)) {
            patch.insert(&format!("{SET_ORDER}{name}"), Value::list(to));
        }
        if !items.is_zero() {
            patch.insert(&key, items);
        }
    }
}

/// An item's printed key, and its number among the items with that key.
type Rank = (String, usize);

/// The items in the order in which Go pairs them off: by printed key, and those that share a key from the last.
fn ranked(items: &[Value], rule: PatchRule) -> Result<Vec<(Rank, &Value)>, Status> {
    let mut counts = BTreeMap::new();
    let mut ranked = Vec::with_capacity(items.len());
    for item in items.iter().rev() {
        let id = identity(item, rule)?;
        let count = counts.entry(id).and_modify(|count| *count += 1).or_insert(0);
        ranked.push(((id.as_str().map_or_else(|| id.to_string(), str::to_owned), *count), item));
    }
    ranked.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(ranked)
}
