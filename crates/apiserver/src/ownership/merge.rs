//! Server-side apply's operations on values: checking a configuration, merging it in, and cutting fields out.

use std::collections::{BTreeMap, BTreeSet};

use reconcile_sim_tree::{List, Map, Step, Value, zip_sorted};

use crate::managed_fields::FieldSet;
use crate::schema::table::EMPTY_STRUCT;
use crate::schema::{ListType, Type};

/// Whether `value` fits its type well enough to be merged. The error starts with the path.
pub(super) fn check(value: &Value, ty: &Type, allow_duplicates: bool) -> Result<(), String> {
    match (ty, value) {
        (_, Value::Null) | (Type::Any | Type::Opaque | Type::SchemaOr(_), _) => Ok(()),
        (Type::Bool, Value::Bool(_)) | (Type::Text | Type::Bytes, Value::Text(_)) => Ok(()),
        (Type::Int32 | Type::Int64 | Type::Float, Value::Int(_) | Value::Float(_)) => Ok(()),
        (Type::Quantity | Type::IntOrString | Type::Time | Type::MicroTime, _)
            if !value.is_map() && !value.is_list() =>
        {
            Ok(())
        }
        // A Go struct with no fields is published as any object.
        (Type::Map { shape, .. }, Value::Map(_)) if shape.name == EMPTY_STRUCT => Ok(()),
        (Type::Map { shape, .. }, Value::Map(map)) => map.entries().iter().try_for_each(|(key, value)| {
            let ty = shape.field(key).map(|field| &field.ty).or(shape.rest.as_ref());
            let checked = ty
                .map_or_else(|| Err(": field not declared in schema".into()), |ty| check(value, ty, allow_duplicates));
            checked.map_err(|problem| format!(".{key}{problem}"))
        }),
        (Type::List(list), Value::List(items)) => {
            let mut seen = BTreeSet::new();
            items.iter().enumerate().try_for_each(|(index, item)| {
                let step = match ty.associative() {
                    Some(list) => list.step_to(item).ok_or_else(|| format!(": element {index} has no key"))?,
                    None => Step::Index(index),
                };
                check(item, &list.item, allow_duplicates).map_err(|problem| format!("{step}{problem}"))?;
                match seen.replace(step) {
                    Some(step) if !allow_duplicates => Err(format!(": duplicate entries for key {step}")),
                    _ => Ok(()),
                }
            })
        }
        _ => Err(format!(": a value of type {} does not belong here", value.type_name())),
    }
}

/// `config` laid over `live`. Nothing is removed.
pub(super) fn merge(live: &Value, config: &Value, ty: &Type) -> Value {
    if live == config {
        return live.clone();
    }
    if let Some(list) = ty.associative().filter(|_| !live.items().is_empty()) {
        return merge_items(live.items(), config.items(), list).into();
    }
    if !ty.is_granular_map() || live.entries().is_empty() || (config.is_set() && !config.is_map()) {
        return config.clone();
    }
    let mut merged = live.clone();
    for (key, held, applied) in zip_sorted(live.entries(), config.entries()) {
        let Some(applied) = applied else { continue };
        let value = held.map_or_else(|| applied.clone(), |held| merge(held, applied, ty.child(key)));
        if held != Some(&value) {
            merged.make_map().insert(key.clone(), value);
        }
    }
    merged
}

/// The same for a mutating policy's `applyConfiguration`, which may not replace anything that is merged as a whole.
pub(crate) fn merge_mutation(object: &Value, config: &Value, ty: &Type) -> Result<Value, String> {
    check(config, ty, false).map_err(|problem| format!("failed to convert patch object to typed object: {problem}"))?;
    match atomic_part(config, ty) {
        Some(path) => Err(format!("invalid ApplyConfiguration: may not mutate atomic arrays, maps or structs: {path}")),
        None => Ok(merge(object, config, ty)),
    }
}

fn atomic_part(value: &Value, ty: &Type) -> Option<String> {
    match (value, ty.associative()) {
        (Value::List(items), Some(list)) => {
            items.iter().find_map(|item| Some(format!("{}{}", list.step_to(item)?, atomic_part(item, &list.item)?)))
        }
        (Value::Map(map), _) if ty.is_granular_map() => {
            map.entries().iter().find_map(|(key, value)| Some(format!(".{key}{}", atomic_part(value, ty.child(key))?)))
        }
        _ => (value.is_list() || value.is_map()).then(String::new),
    }
}

/// The applied items take the applied order, and the others keep their place among them as far as that allows.
fn merge_items(live: &[Value], config: &[Value], list: &ListType) -> List {
    let steps = |items: &[Value]| items.iter().map(|item| list.step_to(item)).collect::<Vec<_>>();
    let (live_steps, config_steps) = (steps(live), steps(config));
    let applied_at: BTreeMap<_, _> = config_steps.iter().zip(0..).collect();
    // An applied item replaces the items that share its key, rather than merging with one of them.
    let mut held = BTreeMap::new();
    for (step, item) in live_steps.iter().zip(live) {
        held.entry(step).and_modify(|held| *held = <&Value>::default()).or_insert(item);
    }
    let shared: Vec<usize> = (0..config.len()).filter(|index| held.contains_key(&config_steps[*index])).collect();

    let mut merged = List::with_capacity(live.len().max(config.len()));
    let (mut at, mut next) = (0, 0);
    while at < live.len() || next < config.len() {
        if let Some(step) = live_steps.get(at) {
            let next_shared = shared.get(shared.partition_point(|index| *index < next));
            match applied_at.get(step) {
                None => {
                    merged.push(live[at].clone());
                    at += 1;
                    continue;
                }
                Some(index) if *index != next && next_shared.is_some_and(|shared| shared != index) => {
                    at += 1;
                    continue;
                }
                Some(index) if *index <= next => at += 1,
                Some(_) => {}
            }
        }
        if let Some(item) = config.get(next) {
            merged
                .push(held.get(&config_steps[next]).map_or_else(|| item.clone(), |held| merge(held, item, &list.item)));
            next += 1;
        }
    }
    merged
}

/// `value` without the members of `set`. A map or list that loses everything becomes null.
pub(super) fn remove(value: &Value, set: &FieldSet, ty: &Type) -> Value {
    filter(value, ty, &|step, value, ty| match set.child(step) {
        None => Some(value.clone()),
        Some(child) => (!child.member).then(|| remove(value, child, ty)),
    })
}

/// The parts of `value` at the leaves of `set`, as client-go extracts them: an owned map that is empty, or that has
/// no owned key, comes out as null.
pub(super) fn extract(value: &Value, set: &FieldSet, ty: &Type) -> Value {
    if !ty.is_granular_map() && ty.associative().is_none() && !(value.is_zero() && (value.is_map() || value.is_list()))
    {
        return value.clone();
    }
    filter(value, ty, &|step, value, ty| set.child(step).map(|child| extract(value, child, ty)))
}

fn filter(value: &Value, ty: &Type, keep: &dyn Fn(&Step, &Value, &Type) -> Option<Value>) -> Value {
    let kept: Value = match (value, ty.associative()) {
        (Value::Map(map), _) => {
            let entry = |(key, value): &(_, Value)| {
                Some((Clone::clone(key), keep(&Step::Field(Clone::clone(key)), value, ty.child(key))?))
            };
            map.entries().iter().filter_map(entry).collect::<Map>().into()
        }
        (Value::List(items), Some(list)) => {
            Value::list(items.iter().filter_map(|item| keep(&list.step_to(item)?, item, &list.item)))
        }
        _ => return value.clone(),
    };
    if kept.is_zero() { Value::Null } else { kept }
}
