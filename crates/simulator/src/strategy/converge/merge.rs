//! Live, with what is wanted laid over it and what is no longer wanted taken out. The rest stays as it is.

use std::collections::{BTreeMap, BTreeSet};

use reconcile_sim_apiserver::Object;
use reconcile_sim_apiserver::schema::Type;
use reconcile_sim_tree::{FieldPath, List, Step, Value, zip_sorted};

use crate::OPERATOR;
use crate::fields::Node;

/// The shape of `wanted`, with 0 for each value but those that tell a list's items apart.
pub(super) fn outline(wanted: Node) -> Value {
    if !wanted.has_fields() {
        return 0.into();
    }
    let mut shape = if wanted.value.is_map() { Value::EMPTY_MAP } else { List::new().into() };
    for (step, child) in wanted.children().into_iter().filter(|(_, child)| child.exists()) {
        match step {
            Step::Field(name) => shape.make_map().insert(name, outline(child)),
            Step::Key(key) | Step::Repeat(key, _) => {
                let mut item = outline(child);
                for (name, value) in key.entries() {
                    item.insert(name, value);
                }
                shape.make_list().push(item);
            }
            _ => shape.make_list().push(child.value.clone()),
        }
    }
    shape
}

pub(super) struct Merge<'a> {
    pub(super) live: &'a Object,
}

impl Merge<'_> {
    /// The new value at `path`, or null for none. `previous` is the outline of what was wanted there.
    pub(super) fn node(&self, wanted: Node, previous: &Value, held: &Value, path: &mut FieldPath) -> Value {
        let is_dropped = !wanted.exists();
        // It was never wanted, so it is someone else's.
        if is_dropped && previous.is_null() {
            return held.clone();
        }
        if held.is_list() && wanted.ty.associative().is_some() {
            let items = Value::from(self.items(wanted, previous, held, path));
            return if items.is_zero() { Value::Null } else { items };
        }
        let may_keep_entries_of_others = is_dropped && previous.is_map() && !is_atomic_struct(wanted.ty);
        if held.is_map() && (wanted.value.is_map() || may_keep_entries_of_others) {
            return self.entries(wanted, previous, held, path);
        }
        if is_dropped { Value::Null } else { wanted.value.clone() }
    }

    fn entries(&self, wanted: Node, previous: &Value, held: &Value, path: &mut FieldPath) -> Value {
        let mut merged = held.clone();
        for (key, wanted_here, held_here) in zip_sorted(wanted.value.entries(), held.entries()) {
            let step = Step::Field(key.clone());
            let previous = &previous[key.as_str()];
            if wanted_here.is_none() && previous.is_null() && wanted.exists() {
                continue;
            }
            let child = wanted.child(&step);
            path.push(step);
            // A struct that is dropped takes its defaults along. The server credits them to whoever made it.
            let is_own_default =
                !wanted.exists() && previous.is_null() && wanted.ty.field(key).is_some() && self.is_only_ours(path);
            let value = self.node(child, previous, held_here.unwrap_or_default(), path);
            if value.is_set() && !is_own_default {
                merged.insert(key, value);
            } else {
                merged.remove(key);
            }
            path.pop();
        }
        if wanted.exists() || !merged.is_zero() { merged } else { Value::Null }
    }

    /// The wanted items take the places of those that are live, in the wanted order, and others' items keep theirs.
    fn items(&self, wanted: Node, previous: &Value, held: &Value, path: &mut FieldPath) -> List {
        let by_step = |list| -> BTreeMap<Step, &Value> {
            wanted.with(list).children().into_iter().map(|(step, item)| (step, item.value)).collect()
        };
        let previous_items = by_step(previous);
        let held_items = by_step(held);
        let wanted_items = wanted.children();
        let wanted_steps: BTreeSet<&Step> = wanted_items.iter().map(|(step, _)| step).collect();
        let mut merged_items = wanted_items.iter().map(|(step, item)| {
            let previous = previous_items.get(step).copied().unwrap_or_default();
            let held = held_items.get(step).copied().unwrap_or_default();
            path.push(step.clone());
            let merged = self.node(*item, previous, held, path);
            path.pop();
            (held.is_set(), merged)
        });

        let mut items = List::new();
        for (step, item) in wanted.with(held).children() {
            if wanted_steps.contains(&step) {
                // This place takes the next wanted item that is live, and the new ones before it.
                for (was_live, merged) in merged_items.by_ref() {
                    items.push(merged);
                    if was_live {
                        break;
                    }
                }
            } else if !previous_items.contains_key(&step) {
                items.push(item.value.clone());
            }
        }
        items.extend(merged_items.map(|(_, merged)| merged));
        items
    }

    fn is_only_ours(&self, path: &[Step]) -> bool {
        let mut owners = self.live.owners_of(path).peekable();
        owners.peek().is_some() && owners.all(|(manager, _)| manager == OPERATOR)
    }
}

/// Nobody can own a part of one, such as a `fieldRef`.
fn is_atomic_struct(ty: &Type) -> bool {
    matches!(ty, Type::Map { shape, atomic: true } if !shape.fields().is_empty())
}
