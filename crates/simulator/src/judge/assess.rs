//! How a stored object differs from a fresh install of what is wanted: what is missed, stale, or an outlived default.

use reconcile_sim_tree::{FieldPath, Value};

use super::Subject;
use super::ledger::Author;
use crate::fields::{Difference, Leaf, Node};

#[derive(Default)]
pub(super) struct Assessment {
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

impl Assessment {
    /// Whether nothing at or under a dotted path is missed or stale.
    pub(super) fn is_right_under(&self, dotted: &str) -> bool {
        !self
            .missed
            .iter()
            .map(|(path, _)| path)
            .chain(self.stale.iter().map(|(path, _)| path))
            .any(|path| path.is_under(dotted))
    }
}

impl Subject<'_> {
    /// `stored` is as the judge sees objects. In a fight, what the other writer changed is not held against the operator.
    pub(super) fn assess(&self, stored: &Value, in_fight: bool) -> Assessment {
        let is_excused = |path: &FieldPath| {
            self.ledger.get(path).is_some_and(|entry| in_fight || !matches!(entry.author, Author::Writer(_)))
        };
        let mut assessment = Assessment::default();
        self.version.fresh().differences(stored, &mut |path, difference| {
            let wanted = self.version.named().at(path);
            match difference {
                Difference::Order(held) if !wanted.is_in_order_within(held) && !is_excused(path) => {
                    assessment.missed.push((path.clone(), Miss::Order));
                }
                Difference::Order(_) => {}
                Difference::Value(_, held) if !wanted.exists() && !self.version.zeros.contains(path) => {
                    self.assess_unwanted(path, held, &mut assessment);
                }
                Difference::Value(_, held) if !wanted.exists() => {
                    assessment
                        .missed
                        .extend((!held.value.is_zero() && !is_excused(path)).then(|| (path.clone(), Miss::Value)));
                }
                Difference::Value(_, held) => match self.past.surplus_dropped_in(path, held, wanted.value) {
                    Some(event) if !self.ledger.is_claimed(path) => assessment.stale.push((path.clone(), event)),
                    _ => {
                        let mut classify = |path: &FieldPath, _| {
                            if is_excused(path) { Leaf::Apart } else { Leaf::AtFault(Miss::Value) }
                        };
                        assessment.missed.extend(wanted.topmost(path, &mut classify));
                    }
                },
            }
        });
        assessment
    }

    fn assess_unwanted(&self, path: &FieldPath, held: Node, assessment: &mut Assessment) {
        let stale = held.topmost(path, &mut |path, leaf| {
            let dropped_in =
                self.past.dropped_in(path, leaf).or_else(|| self.past.surplus_dropped_in(path, leaf, &Value::Null));
            match (dropped_in, self.ledger.get(path)) {
                _ if self.ledger.is_claimed(path) => Leaf::Apart,
                (Some(event), _) => Leaf::AtFault(event),
                (None, Some(entry)) if entry.deliberate => Leaf::Apart,
                (None, entry) => {
                    let is_default = entry.is_none() && !self.past.wanted(path) && !self.version.is_allocated(path);
                    // An empty struct says nothing that could surprise anyone.
                    if is_default && !leaf.value.is_map() && self.past.installed(path, leaf.value) {
                        assessment.outlived.push(path.clone());
                    }
                    Leaf::Incidental
                }
            }
        });
        assessment.stale.extend(stale);
    }
}
