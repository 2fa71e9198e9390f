//! The defaulting engine, and the defaults of each built-in type.
//!
//! A default belongs to a type, so a container is defaulted in one place whichever workload holds it. What the real
//! server does while converting to its internal version, such as folding `stringData` into `data`, is here too.

mod core;
mod groups;
mod pod;
mod workloads;

use reconcile_sim_tree::Value;

use crate::kubernetes::{Difference, Feature};
use crate::schema::Type;

/// A function that fills in one type's defaults. It is given a decoded value, before the values inside it.
type Defaulter = fn(&mut Value);

pub(crate) fn for_type(name: &str, differences: &[Difference]) -> Option<Defaulter> {
    if name == "core.v1.Pod" && !differences.contains(&Difference::Lacks(Feature::PodLevelResources)) {
        return Some(pod::pod_with_resources);
    }
    [pod::for_type, core::for_type, workloads::for_type, groups::for_type].into_iter().find_map(|look_up| look_up(name))
}

/// Fills in the defaults of a decoded value. Parts that it shares with `known` have theirs already.
pub(crate) fn fill(value: &mut Value, ty: &Type, known: &Value) {
    if !may_have_defaults(ty) || value.is_same(known) {
        return;
    }
    if let Type::List(list) = ty {
        for (index, item) in value.items_mut().iter_mut().enumerate() {
            fill(item, &list.item, &known[index]);
        }
    }
    let Type::Map { shape, .. } = ty else { return };
    if value.is_null() {
        return;
    }
    if let Some(defaulter) = shape.defaulter {
        defaulter(value);
    }
    for field in shape.fields() {
        // The schema also states the zero of every plain field, which is no default.
        if let Some(default) = field.default.as_ref().filter(|default| field.pointer || !default.is_zero())
            && value[field.name.as_str()].is_null()
        {
            value.insert(&field.name, default);
        }
    }
    if value.entries().iter().any(|(_, inner)| inner.is_map() || inner.is_list()) {
        for (key, inner) in value.make_map().iter_mut().filter(|(_, inner)| inner.is_map() || inner.is_list()) {
            fill(inner, ty.child(key), &known[key.as_str()]);
        }
    }
}

fn may_have_defaults(ty: &Type) -> bool {
    match ty {
        Type::List(list) => may_have_defaults(&list.item),
        // The group `node.k8s.io` has no defaulting at all, so its overhead is not rounded.
        Type::Map { shape, .. } if shape.name.starts_with("node.") => false,
        Type::Map { shape, .. } => {
            !matches!(shape.name, "" | "meta.v1.ObjectMeta" | "apiextensions.v1.JSONSchemaProps")
        }
        _ => false,
    }
}

/// Sets each dotted path that is unset.
fn set_all<T: Into<Value>, const N: usize>(value: &mut Value, defaults: [(&str, T); N]) {
    for (path, default) in defaults {
        value.set_default(path, default);
    }
}

/// For a field that is printed even when it is zero.
fn replace_zero(value: &mut Value, path: &str, default: impl Into<Value>) {
    if value.at(path).is_zero() {
        value.set(path, default);
    }
}

/// Gives the map at `to` the entries of the map at `from` that it lacks.
pub(crate) fn inherit_entries(value: &mut Value, to: &str, from: &Value) {
    for (key, entry) in from.entries() {
        if value.at(to).get(key).is_none() {
            value.make(to).insert(key, entry);
        }
    }
}
