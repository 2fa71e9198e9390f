//! Applying a strategic merge patch.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::discriminant;

use reconcile_sim_tree::merge_patch::without_nulls;
use reconcile_sim_tree::{List, Value};

use super::{DELETE_FROM, DIRECTIVE, RETAIN_KEYS, SET_ORDER};
use crate::Status;
use crate::schema::{PatchRule, Type};

/// `object` with `patch` merged in by the merge keys of `ty`.
pub fn apply_strategic(object: &Value, patch: &Value, ty: &Type) -> Result<Value, Status> {
    if patch.is_set() && !patch.is_map() {
        return Err(Status::bad_request("a strategic merge patch is a JSON object"));
    }
    Merger::IntoObject.maps(object.clone(), patch, ty)
}

/// What a patch is merged into.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Merger {
    /// Directives and nulls are carried out.
    IntoObject,
    /// Directives and nulls are kept for later.
    IntoPatch,
}

pub(super) fn rule_of(ty: &Type, key: &str) -> PatchRule {
    ty.field(key).map(|field| field.patch).unwrap_or_default()
}

/// What tells `item` from the others in its list.
pub(super) fn identity(item: &Value, rule: PatchRule) -> Result<&Value, Status> {
    let Some(key) = rule.merge_key else { return Ok(item) };
    item.get(key)
        .ok_or_else(|| Status::unforeseen(format!("a list item does not contain its declared merge key: {key}")))
}

impl Merger {
    pub(super) fn maps(self, mut target: Value, patch: &Value, ty: &Type) -> Result<Value, Status> {
        if has_directives(patch) {
            return self.directed_maps(target, patch, ty);
        }
        let held = target.clone();
        let mut held = held.in_key_order();
        for (key, value) in patch.entries() {
            let held = held(key);
            if value.is_null() || value.is_map() || value.is_list() || value != held {
                self.field(&mut target, key, value, ty)?;
            }
        }
        Ok(target)
    }

    fn directed_maps(self, mut target: Value, patch: &Value, ty: &Type) -> Result<Value, Status> {
        if let Some(directive) = patch.get(DIRECTIVE) {
            let mut replacement = patch.clone();
            replacement.remove(DIRECTIVE);
            return match directive.str() {
                "replace" => Ok(replacement),
                "delete" => Ok(Value::EMPTY_MAP),
                _ => Err(Status::unforeseen(format!("unknown patch type: {directive}"))),
            };
        }
        if let Some(retained) = patch.get(RETAIN_KEYS).filter(|_| self == Self::IntoObject) {
            retain_keys(&mut target, patch, retained)?;
        }
        for (key, value) in patch.entries() {
            let is_directive = key == RETAIN_KEYS || key.starts_with(SET_ORDER) || key.starts_with(DELETE_FROM);
            if is_directive && self == Self::IntoPatch {
                target.insert(key, value);
            }
            if let Some(name) = key.strip_prefix(SET_ORDER) {
                self.ordered_list(&mut target, name, patch.get(name), value, ty)?;
            } else if !is_directive && patch.get(&format!("{SET_ORDER}{key}")).is_none() {
                self.field(&mut target, key, value, ty)?;
            }
        }
        for (key, unwanted) in patch.entries().iter().filter(|_| self == Self::IntoObject) {
            if let Some(Value::List(items)) = key.strip_prefix(DELETE_FROM).and_then(|name| target.get_mut(name)) {
                let unwanted: BTreeSet<_> = unwanted.items().iter().collect();
                items.retain(|item| !unwanted.contains(item));
            }
        }
        Ok(target)
    }

    fn field(self, target: &mut Value, key: &str, value: &Value, ty: &Type) -> Result<(), Status> {
        let (held, rule) = (&target[key], || rule_of(ty, key));
        let merged = match (held, value) {
            (_, Value::Null) if self == Self::IntoObject => None,
            (Value::Map(_), Value::Map(_)) | (Value::List(_), Value::List(_))
                if self == Self::IntoObject && matches!(ty, Type::Opaque) =>
            {
                return Err(Status::unforeseen(format!("cannot merge {key:?} strategically, since it has no schema")));
            }
            (Value::Map(_), Value::Map(_)) if !rule().replace => Some(self.maps(held.clone(), value, ty.child(key))?),
            (Value::List(held), Value::List(items)) if rule().merge => {
                Some(self.lists(held, items, rule(), ty.child(key))?.0.into())
            }
            (Value::Map(_), Value::Map(_)) | (Value::List(_), Value::List(_)) => Some(value.clone()),
            _ if self == Self::IntoObject => without_directives(&without_nulls(value)),
            _ => without_directives(value),
        };
        match merged {
            // What stays as it was stays shared.
            Some(merged) if merged.is_set() && merged == *held => {}
            Some(merged) => target.insert(key, merged),
            None => drop(target.remove(key)),
        }
        Ok(())
    }

    /// Merges the list `name`, and sorts the items that `order` names as it does.
    fn ordered_list(
        self,
        target: &mut Value,
        name: &str,
        patch: Option<&Value>,
        order: &Value,
        ty: &Type,
    ) -> Result<(), Status> {
        let (rule, held) = (rule_of(ty, name), target.get(name));
        if [Some(order), held, patch].into_iter().flatten().any(|list| !list.is_list()) {
            return Err(Status::unforeseen(format!("{SET_ORDER}{name} and the field that it orders must be lists")));
        }
        check_order(patch.unwrap_or_default().items(), order.items(), rule)?;
        let (merged, old_order) = match (held, patch) {
            (None, None) => return Ok(()),
            (Some(held), Some(patch)) if rule.merge => self.lists(held.items(), patch.items(), rule, ty.child(name))?,
            (Some(held), patch) => (patch.unwrap_or(held).items().into(), held.items().into()),
            (None, Some(patch)) => (patch.items().iter().filter_map(without_directives).collect(), List::new()),
        };
        if held.unwrap_or_default().is_zero() && patch.unwrap_or_default().is_zero() {
            return Err(Status::unforeseen("no elements in any of the given slices"));
        }
        target.insert(name, arrange(merged, order.items(), &old_order, rule)?);
        Ok(())
    }

    /// Also returns the order that a `$setElementOrder` then takes for the old one. Go merges in place, so new items
    /// show in the slots that deleted ones left.
    fn lists(self, held: &[Value], patch: &[Value], rule: PatchRule, ty: &Type) -> Result<(List, List), Status> {
        let mut all = held.iter().chain(patch);
        if all.next().is_some_and(|first| all.any(|item| discriminant(item) != discriminant(first))) {
            return Err(Status::unforeseen("list element types are not identical"));
        }
        if rule.merge_key.is_none() {
            let mut seen = BTreeSet::new();
            let merged = held.iter().chain(patch).filter(|item| seen.insert(*item)).cloned().collect();
            return Ok((arrange(merged, patch, held, rule)?, held.into()));
        }

        if is_item_for_item(held, patch, rule) {
            let merged = held.iter().zip(patch).map(|(held, item)| self.maps(held.clone(), item, ty.item()));
            return merged.collect::<Result<List, _>>().map(|merged| (merged.clone(), merged));
        }
        self.keyed_lists(held, patch, rule, ty)
    }

    fn keyed_lists(self, held: &[Value], patch: &[Value], rule: PatchRule, ty: &Type) -> Result<(List, List), Status> {
        let (directives, items): (Vec<Value>, Vec<Value>) =
            patch.iter().cloned().partition(|item| item.get(DIRECTIVE).is_some());
        let (mut deleted, mut replaces) = (BTreeSet::new(), false);
        for item in &directives {
            match item[DIRECTIVE].str() {
                "delete" => drop(deleted.insert(identity(item, rule)?)),
                "replace" => replaces = true,
                other => return Err(Status::unforeseen(format!("unknown patch type in a list: {other}"))),
            }
        }
        if replaces {
            return Ok((arrange(items.as_slice().into(), &[], &items, rule)?, held.into()));
        }
        let survivors: List =
            held.iter().filter(|item| !identity(item, rule).is_ok_and(|id| deleted.contains(id))).cloned().collect();
        let mut positions = first_positions(&survivors, rule)?;
        let mut merged = survivors.clone();
        for item in &items {
            let index = *positions.entry(identity(item, rule)?).or_insert(merged.len());
            match merged.make_mut().get_mut(index) {
                Some(slot) => *slot = self.maps(std::mem::take(slot), item, ty.item())?,
                None => merged.push(item.clone()),
            }
        }
        let old_order = merged.iter().take(held.len()).cloned().collect();
        Ok((arrange(merged, &items, &survivors, rule)?, old_order))
    }
}

fn has_directives(patch: &Value) -> bool {
    patch.entries().iter().any(|(key, _)| key.starts_with('$'))
}

/// Whether a patch names the very items that are there, each once and in their order, as most do.
fn is_item_for_item(held: &[Value], patch: &[Value], rule: PatchRule) -> bool {
    let Some(key) = rule.merge_key.filter(|_| held.len() == patch.len()) else { return false };
    let mut seen = BTreeSet::new();
    held.iter().zip(patch).all(|(held, item)| {
        let (id, is_plain) = (&held[key], !has_directives(held) && !has_directives(item));
        is_plain && id.is_set() && !id.is_map() && !id.is_list() && *id == item[key] && seen.insert(id)
    })
}

fn retain_keys(target: &mut Value, patch: &Value, retained: &Value) -> Result<(), Status> {
    let names: BTreeSet<&str> = retained.items().iter().filter_map(Value::as_str).collect();
    let is_listed = |(key, value): &(reconcile_sim_tree::Text, Value)| {
        value.is_null() || key.starts_with('$') || names.contains(key.as_str())
    };
    if !retained.is_list() || !patch.entries().iter().all(is_listed) {
        return Err(Status::bad_request(format!("{RETAIN_KEYS} must list every key of the patch")));
    }
    target.make_map().retain(|key, _| names.contains(key));
    Ok(())
}

/// The patch's own items must appear in `order`, and in that order.
fn check_order(patch: &[Value], order: &[Value], rule: PatchRule) -> Result<(), Status> {
    let mut remaining = order.iter().map(|item| identity(item, rule)).collect::<Result<Vec<_>, _>>()?.into_iter();
    for item in patch.iter().filter(|item| !order.is_empty() && item.get(DIRECTIVE).is_none()) {
        let id = identity(item, rule)?;
        if !remaining.any(|listed| listed == id) {
            return Err(Status::unforeseen(format!("the order in the patch list does not match its {SET_ORDER} list")));
        }
    }
    Ok(())
}

pub(super) fn first_positions(items: &[Value], rule: PatchRule) -> Result<BTreeMap<&Value, usize>, Status> {
    let mut positions = BTreeMap::new();
    for (index, item) in items.iter().enumerate() {
        positions.entry(identity(item, rule)?).or_insert(index);
    }
    Ok(positions)
}

/// Items that `order` names follow it, and the rest follow `old_order`. Where the two meet, a named item goes first,
/// unless both were there before and the other one was ahead.
fn arrange(items: List, order: &[Value], old_order: &[Value], rule: PatchRule) -> Result<List, Status> {
    let (new_positions, old_positions) = (first_positions(order, rule)?, first_positions(old_order, rule)?);
    let (mut named, mut others) = (Vec::new(), Vec::new());
    for item in items {
        let id = identity(&item, rule)?;
        let (was, deletes) = (old_positions.get(id).copied(), item[DIRECTIVE] == "delete");
        match new_positions.get(id) {
            Some(position) => named.push(((deletes, Some(*position)), was, item)),
            None => others.push(((deletes, was), was, item)),
        }
    }
    named.sort_by_key(|(rank, ..)| *rank);
    others.sort_by_key(|(rank, ..)| *rank);

    let mut arranged = List::with_capacity(named.len() + others.len());
    let mut others = others.into_iter().peekable();
    for (_, was, item) in named {
        while let Some((.., other)) = others.next_if(|(_, other_was, _)| other_was.is_some() && *other_was < was) {
            arranged.push(other);
        }
        arranged.push(item);
    }
    arranged.extend(others.map(|(.., item)| item));
    Ok(arranged)
}

/// Where there is nothing to merge into, a map with a directive is dropped whole.
fn without_directives(value: &Value) -> Option<Value> {
    Some(match value {
        Value::Map(map) if map.get(DIRECTIVE).is_some() => return None,
        Value::Map(map) => {
            Value::map(map.entries().iter().filter_map(|(key, value)| Some((key.clone(), without_directives(value)?))))
        }
        Value::List(items) => Value::list(items.iter().filter_map(without_directives)),
        other => other.clone(),
    })
}

#[cfg(test)]
mod tests {
    use reconcile_sim_tree::tree;

    use super::*;
    use crate::Catalog;

    #[test]
    fn the_quick_merges_agree_with_the_general_ones() {
        let (catalog, mut random) = (Catalog::built_in(), fastrand::Rng::with_seed(1));
        let container = catalog.find("v1", "Pod").unwrap().ty.at("spec.containers").item();
        let (rule, env) = (rule_of(container, "env"), container.child("env"));
        let (names, values) = (tree!(["a", "b", "c", null]), tree!(["x", "y", null, {"a": null}, []]));
        let mut quick = 0;
        for round in 0..4000 {
            let merger = [Merger::IntoObject, Merger::IntoPatch][round % 2];
            let length = random.usize(..4);
            let mut item = |_| {
                let entries =
                    [("name", names[random.usize(..4)].clone()), ("value", values[random.usize(..5)].clone())];
                let directive = (random.u8(..10) == 0).then(|| (DIRECTIVE, "delete".into()));
                Value::map(entries.into_iter().take(random.usize(1..=2)).chain(directive))
            };
            let [held, patch] = [(); 2].map(|()| (0..length).map(&mut item).collect::<Vec<_>>());
            assert_eq!(merger.lists(&held, &patch, rule, env), merger.keyed_lists(&held, &patch, rule, env));
            for (held, item) in held.iter().zip(&patch) {
                let general = merger.directed_maps(held.clone(), item, env.item());
                assert_eq!(merger.maps(held.clone(), item, env.item()), general);
            }
            quick += usize::from(length > 1 && is_item_for_item(&held, &patch, rule));
        }
        assert!(quick > 10, "only {quick} lists were merged item for item");
    }
}
