//! The defaulting engine, and the defaults of each built-in type.
//!
//! A default belongs to a type, so a container is defaulted in one place whichever workload holds it. What the real
//! server does while converting to its internal version, such as folding `stringData` into `data`, is here too.
//!
//! Upstream, where every kind has a generated function like the Deployment's:
//! - `k8s.io/apimachinery/pkg/runtime`: `Scheme.Default`
//! - `pkg/apis/apps/v1`: `SetObjectDefaults_Deployment`

mod core;
mod groups;
mod newer;
mod pod;
mod set;
mod workloads;

use reconcile_sim_tree::Value;

pub(crate) use self::set::inherit_entries;
use crate::schema::{Defaulter, Type};

pub(crate) fn for_type(name: &str, minor: u32) -> Option<Defaulter> {
    let usual = [pod::for_type, core::for_type, workloads::for_type, groups::for_type];
    newer::for_type(name, minor).or_else(|| usual.into_iter().find_map(|look_up| look_up(name)))
}

/// Fills in the defaults of a decoded value. Parts that it shares with `known` have theirs already.
pub(crate) fn fill(value: &mut Value, ty: &Type, known: &Value) {
    if !may_have_defaults(ty) || value.is_same(known) {
        return;
    }
    match ty {
        Type::List(list) => {
            for index in 0..value.items().len() {
                if let Some(item) = filled(&value[index], &list.item, &known[index]) {
                    value.items_mut()[index] = item;
                }
            }
        }
        Type::Map { shape, .. } if value.is_set() => {
            if let Some(defaulter) = shape.defaulter {
                defaulter(value);
            }
            for (name, default) in shape.defaults() {
                if value[name].is_null() {
                    value.insert(name, default);
                }
            }
            let mut known = known.in_key_order();
            for index in 0..value.entries().len() {
                let (key, inner) = &value.entries()[index];
                let known = known(key);
                if (inner.is_map() || inner.is_list())
                    && !inner.is_same(known)
                    && let Some(inner) = filled(inner, ty.child(key), known)
                {
                    let key = key.clone();
                    value.insert(&key, inner);
                }
            }
        }
        _ => {}
    }
}

/// A copy with its defaults, unless it lacks none. What holds it can then stay shared.
fn filled(part: &Value, ty: &Type, known: &Value) -> Option<Value> {
    if !may_have_defaults(ty) || part.is_same(known) {
        return None;
    }
    let mut copy = part.clone();
    fill(&mut copy, ty, known);
    (!copy.is_same(part)).then_some(copy)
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
