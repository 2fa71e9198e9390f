//! How a stored object differs from a fresh install of what is wanted: what is missed, stale, or an outlived default.

use reconcile_sim_tree::{FieldPath, Value};

use super::desired::Desired;
use super::kind::Kind;
use super::origins::{Origins, Setter};
use super::past::Past;
use crate::fields::{Difference, Leaf, Node};
use crate::{OPERATOR, Stored, WriteRecord};

/// What a stored object is compared with.
pub(super) struct Comparison<'a> {
    pub(super) kind: &'a Kind,
    pub(super) desired: &'a Desired,
    pub(super) past: &'a Past,
    pub(super) origins: &'a Origins,
}

/// An object after settling.
pub(super) struct Settled<'a> {
    pub(super) stored: &'a Stored,
    /// The part of it that is judged.
    pub(super) content: &'a Value,
    /// The operator's last accepted write in this event.
    pub(super) write: Option<&'a WriteRecord>,
    /// Whether it sent an apply in this event, even as a dry run.
    pub(super) tried_apply: bool,
}

#[derive(Default)]
pub(super) struct Drift {
    pub(super) missed: Vec<(FieldPath, Miss)>,
    /// Each with the event that stopped wanting it.
    pub(super) stale: Vec<(FieldPath, usize)>,
    pub(super) outlived: Vec<FieldPath>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Miss {
    Value,
    Order,
}

impl Drift {
    /// Whether nothing at or under a dotted path is missed or stale.
    pub(super) fn is_right_under(&self, dotted: &str) -> bool {
        let is_missed = self.missed.iter().any(|(path, _)| path.is_under(dotted));
        let is_stale = self.stale.iter().any(|(path, _)| path.is_under(dotted));
        !is_missed && !is_stale
    }
}

impl Comparison<'_> {
    /// `content` is the judged part of an object. In a fight, what the other writer changed is not held against the operator.
    pub(super) fn drift(&self, content: &Value, in_fight: bool) -> Drift {
        let is_excused =
            |path: &FieldPath| self.origins.last_change(path).is_some_and(|it| in_fight || it.setter != Setter::Writer);
        let mut drift = Drift::default();
        self.desired.fresh().differences(content, &mut |path, difference| {
            let wanted = self.desired.named().at(path);
            match difference {
                Difference::Order(held) => {
                    if !wanted.is_in_order_within(held) && !is_excused(path) {
                        drift.missed.push((path.clone(), Miss::Order));
                    }
                }
                Difference::Value(_, held) if wanted.exists() => {
                    match self.past.surplus_dropped_in(path, held, wanted.value) {
                        Some(event) if !self.origins.is_claimed(path) => drift.stale.push((path.clone(), event)),
                        _ => drift.missed.extend(wanted.topmost(path, &mut |path, _| {
                            if is_excused(path) { Leaf::Apart } else { Leaf::AtFault(Miss::Value) }
                        })),
                    }
                }
                Difference::Value(_, held) if self.desired.zeros.contains(path) => {
                    if !held.value.is_zero() && !is_excused(path) {
                        drift.missed.push((path.clone(), Miss::Value));
                    }
                }
                Difference::Value(_, held) => self.add_unwanted(path, held, &mut drift),
            }
        });
        drift
    }

    fn add_unwanted(&self, path: &FieldPath, held: Node, drift: &mut Drift) {
        let stale = held.topmost(path, &mut |path, leaf| {
            if self.origins.is_claimed(path) {
                return Leaf::Apart;
            }
            let dropped_in =
                self.past.dropped_in(path, leaf).or_else(|| self.past.surplus_dropped_in(path, leaf, &Value::Null));
            if let Some(event) = dropped_in {
                return Leaf::AtFault(event);
            }
            if let Some(origin) = self.origins.last_change(path) {
                return if origin.is_deliberate(path, self.kind) { Leaf::Apart } else { Leaf::Incidental };
            }
            let is_default = !self.past.wanted(path) && !self.desired.is_allocated(path);
            // An empty struct says nothing that could surprise anyone.
            if is_default && !leaf.value.is_map() && self.past.installed(path, leaf.value) {
                drift.outlived.push(path.clone());
            }
            Leaf::Incidental
        });
        drift.stale.extend(stale);
    }

    /// Whether someone else has changed a field under `path` that the operator wanted, and if so who and in which event.
    pub(super) fn overwritten_by(&self, path: &FieldPath) -> Option<(String, usize)> {
        let origin = self.origins.first_under(path)?;
        origin.is_wanted_by(OPERATOR).then(|| (origin.to_string(), origin.write.event))
    }
}
