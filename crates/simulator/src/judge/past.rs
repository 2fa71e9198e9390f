//! What the operator's earlier manifests of one object held, and a later one did not.

use std::collections::{BTreeMap, BTreeSet};

use reconcile_sim_tree::{FieldPath, Step, Value};

use super::desired::{Desired, changed_leaves};
use crate::fields::Node;

/// It grows by what changes, not by the number of versions.
#[derive(Default)]
pub(super) struct Past {
    /// Each value with the event that stopped wanting it.
    wanted: BTreeMap<FieldPath, BTreeMap<Value, usize>>,
    installed: BTreeMap<FieldPath, BTreeSet<Value>>,
}

impl Past {
    pub(super) fn retire(&mut self, old: &Desired, new: &Desired, event: usize) {
        changed_leaves(new.named(), old.named().value, &mut |path, leaf| {
            self.wanted.entry(path.clone()).or_default().insert(leaf.value.clone(), event);
        });
        changed_leaves(new.fresh(), old.fresh().value, &mut |path, leaf| {
            self.installed.entry(path.clone()).or_default().insert(leaf.value.clone());
        });
    }

    /// Whether something at or under `path` was wanted.
    pub(super) fn wanted(&self, path: &[Step]) -> bool {
        self.wanted.range(FieldPath::from(path)..).next().is_some_and(|(held, _)| held.starts_with(path))
    }

    /// The event in which the operator stopped wanting this value here.
    pub(super) fn dropped_in(&self, path: &[Step], leaf: Node) -> Option<usize> {
        let values = self.wanted.get(path)?;
        let respelled =
            || values.iter().find(|(value, _)| leaf.ty.same_meaning(value, leaf.value)).map(|(_, event)| event);
        values.get(leaf.value).or_else(respelled).copied()
    }

    /// For a list that is one field: the same, if `held` is `wanted` in order and beyond that only earlier items.
    pub(super) fn surplus_dropped_in(&self, path: &[Step], held: Node, wanted: &Value) -> Option<usize> {
        let earlier_lists = self.wanted.get(path)?;
        let same = |a: &Value, b: &Value| held.ty.item().same_meaning(a, b);
        let mut wanted = wanted.items().iter().peekable();
        let mut dropped_in = None;
        for item in held.value.items() {
            if wanted.next_if(|next| same(next, item)).is_some() {
                continue;
            }
            let holding = earlier_lists.iter().filter(|(list, _)| list.items().iter().any(|it| same(it, item)));
            let event = *holding.map(|(_, event)| event).max()?;
            dropped_in = dropped_in.max(Some(event));
        }
        if wanted.peek().is_some() { None } else { dropped_in }
    }

    /// Whether a fresh install of an earlier version held this value here.
    pub(super) fn installed(&self, path: &[Step], value: &Value) -> bool {
        self.installed.get(path).is_some_and(|values| values.contains(value))
    }
}
