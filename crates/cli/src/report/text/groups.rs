//! Groups the fields of many strategies' findings, so that each distinct fault is told once.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use reconcile_sim_report::Reported;
use reconcile_sim_simulator::{FieldReport, Reason};

/// Fields that went wrong by one mechanism, and the strategies under which they did.
pub(super) struct Group<'a, C> {
    pub(super) code: C,
    pub(super) strategies: Vec<&'a str>,
    /// The first few fields, each as it first showed. Never empty.
    pub(super) shown: Vec<ShownField<'a, C>>,
    pub(super) hidden: Hidden,
}

pub(super) struct ShownField<'a, C> {
    /// That of the group's first strategy.
    pub(super) finding: &'a Reported<C>,
    pub(super) field: &'a FieldReport,
    /// The id of its finding under each of the group's strategies. A note has none.
    pub(super) ids: Vec<&'a str>,
}

/// The further fields that any one of a group's strategies has.
pub(super) struct Hidden {
    pub(super) fewest_fields: usize,
    pub(super) most_fields: usize,
    pub(super) most_objects: usize,
}

/// The most serious code comes first. Of the fields that share a mechanism, a few show it as well as all would.
pub(super) fn by_mechanism<'a, C: Copy + Ord + 'a>(
    findings: impl Iterator<Item = (&'a str, &'a Reported<C>)>,
    most_shown: usize,
) -> Vec<Group<'a, C>> {
    let mut of_each_strategy: BTreeMap<(C, Reason, &str), Vec<ShownField<C>>> = BTreeMap::new();
    let mut seen = BTreeSet::new();
    for (strategy, finding) in findings {
        for field in &finding.fields {
            let mechanism = (finding.code, field.reason, strategy);
            if seen.insert((mechanism, &finding.object, &field.path)) {
                let ids = finding.id.as_deref().into_iter().collect();
                of_each_strategy.entry(mechanism).or_default().push(ShownField { finding, field, ids });
            }
        }
    }

    // Strategies share a group if their shown fields would read the same.
    let mut groups = BTreeMap::new();
    for ((code, reason, strategy), mut shown) in of_each_strategy {
        let rest = shown.split_off(shown.len().min(most_shown));
        let objects: BTreeSet<_> = rest.iter().map(|it| &it.finding.object).collect();
        let hidden = Hidden { fewest_fields: rest.len(), most_fields: rest.len(), most_objects: objects.len() };
        let mut wording = Vec::new();
        for &ShownField { finding, field, .. } in &shown {
            wording.push((&field.fix, finding.event, &finding.object, &field.path, &field.cause));
        }
        let group = Group { code, strategies: vec![strategy], shown, hidden };
        match groups.entry((code, reason, wording)) {
            Entry::Vacant(entry) => _ = entry.insert(group),
            Entry::Occupied(entry) => entry.into_mut().merge(group),
        }
    }
    groups.into_values().collect()
}

impl<C> Group<'_, C> {
    fn merge(&mut self, other: Self) {
        self.strategies.extend(other.strategies);
        for (field, same) in self.shown.iter_mut().zip(other.shown) {
            field.ids.extend(same.ids);
        }
        self.hidden.fewest_fields = self.hidden.fewest_fields.min(other.hidden.fewest_fields);
        self.hidden.most_fields = self.hidden.most_fields.max(other.hidden.most_fields);
        self.hidden.most_objects = self.hidden.most_objects.max(other.hidden.most_objects);
    }

    pub(super) fn fixes(&self) -> Vec<&str> {
        let mut fixes: Vec<_> = self.shown.iter().map(|shown| shown.field.fix.as_str()).collect();
        let mut seen = BTreeSet::new();
        fixes.retain(|fix| seen.insert(*fix));
        fixes
    }
}
