//! Folds the findings of many runs, so that each distinct one is told once.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use reconcile_sim_apiserver::Target;
use reconcile_sim_simulator::{FieldReport, Reason};

use crate::report::remark::Remark;

/// Fields that went wrong by one mechanism, and the strategies under which they did.
pub(super) struct Group<'a, C> {
    pub(super) code: C,
    pub(super) strategies: Vec<&'a str>,
    /// The first few fields, each as it first showed. Never empty.
    pub(super) shown: Vec<Sighting<'a>>,
    /// The fewest and the most further fields that one of the strategies has.
    pub(super) more: RangeInclusive<usize>,
    /// The most objects that those further fields are in.
    pub(super) more_objects: usize,
}

pub(super) struct Sighting<'a> {
    pub(super) event: usize,
    pub(super) object: &'a Target,
    pub(super) field: &'a FieldReport,
    /// The id of its finding under each of the group's strategies. A note has none.
    pub(super) ids: Vec<&'a str>,
}

/// The most serious code comes first. Of the fields that share a mechanism, a few show it as well as all would.
pub(super) fn fold<'a, C: Copy + Ord + 'a>(
    remarks: impl Iterator<Item = (&'a str, &'a Remark<C>)>,
    most_shown: usize,
) -> Vec<Group<'a, C>> {
    let mut by_mechanism: BTreeMap<(C, Reason, &str), Vec<Sighting>> = BTreeMap::new();
    let mut seen = BTreeSet::new();
    for (strategy, Remark { id, code, event, object, fields, .. }) in remarks {
        for field in fields {
            let mechanism = (*code, field.reason, strategy);
            if seen.insert((mechanism, object, &field.path)) {
                let ids = id.as_deref().into_iter().collect();
                by_mechanism.entry(mechanism).or_default().push(Sighting { event: *event, object, field, ids });
            }
        }
    }

    let mut groups: BTreeMap<_, Group<C>> = BTreeMap::new();
    for ((code, reason, strategy), mut shown) in by_mechanism {
        let more = shown.len().saturating_sub(most_shown);
        let more_objects =
            shown.split_off(shown.len() - more).iter().map(|it| it.object).collect::<BTreeSet<_>>().len();
        let wording: Vec<_> =
            shown.iter().map(|it| (&it.field.fix, it.event, it.object, &it.field.path, &it.field.cause)).collect();
        let group = match groups.entry((code, reason, wording)) {
            Entry::Vacant(entry) => {
                entry.insert(Group { code, strategies: Vec::new(), shown, more: more..=more, more_objects })
            }
            Entry::Occupied(entry) => {
                let group = entry.into_mut();
                group.shown.iter_mut().zip(shown).for_each(|(first, same)| first.ids.extend(same.ids));
                group
            }
        };
        group.strategies.push(strategy);
        group.more_objects = group.more_objects.max(more_objects);
        group.more = more.min(*group.more.start())..=more.max(*group.more.end());
    }
    groups.into_values().collect()
}

impl<C> Group<'_, C> {
    pub(super) fn fixes(&self) -> Vec<&str> {
        let mut fixes: Vec<_> = self.shown.iter().map(|sighting| sighting.field.fix.as_str()).collect();
        let mut told = BTreeSet::new();
        fixes.retain(|fix| told.insert(*fix));
        fixes
    }
}
