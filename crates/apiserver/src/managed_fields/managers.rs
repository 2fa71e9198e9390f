//! An object's `managedFields`, parsed.

use std::collections::{BTreeMap, BTreeSet};

use ecow::EcoVec;
use reconcile_sim_tree::{Text, Value};

use super::field_set::FieldSet;
use crate::sources::{seconds, timestamp};

const MAX_UPDATERS: usize = 10;

/// Who an entry belongs to. The order is that of the server's list, apart from time.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Owner {
    /// False for an applier.
    pub(crate) updates: bool,
    pub(crate) manager: Text,
    pub(crate) api_version: Text,
    pub(crate) subresource: Text,
}

impl Owner {
    /// An applier has one entry across versions, and an updater one for each.
    pub(crate) fn is(&self, other: &Self) -> bool {
        (self.updates, &self.manager, &self.subresource) == (other.updates, &other.manager, &other.subresource)
            && (!self.updates || self.api_version == other.api_version)
    }

    /// What is equal for owners that are each other.
    fn identity(&self) -> Self {
        Self { api_version: if self.updates { self.api_version.clone() } else { Text::default() }, ..self.clone() }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Entry {
    pub(crate) owner: Owner,
    pub(crate) time: Option<i64>,
    pub(crate) fields: FieldSet,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Managers(pub(crate) EcoVec<Entry>);

impl Managers {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn get(&self, owner: &Owner) -> Option<&Entry> {
        self.0.iter().find(|entry| entry.owner.is(owner))
    }

    pub(crate) fn set(&mut self, entry: Entry) {
        self.0.retain(|held| !held.owner.is(&entry.owner));
        self.0.push(entry);
    }

    /// As the server reads the list back: of two entries with one owner, the later wins.
    pub(crate) fn reread(&self) -> Self {
        if self.0.len() < 2 { self.clone() } else { Self::of_last_entries(self.0.iter().cloned()) }
    }

    fn of_last_entries(entries: impl DoubleEndedIterator<Item = Entry>) -> Self {
        let mut seen = BTreeSet::new();
        let mut kept: EcoVec<_> = entries.rev().filter(|entry| seen.insert(entry.owner.identity())).collect();
        kept.make_mut().reverse();
        Self(kept)
    }

    /// Drops the entries that own nothing, and sorts the rest as the server does.
    pub(crate) fn tidy(&mut self) {
        self.0.retain(|entry| !entry.fields.is_empty());
        self.0.make_mut().sort_by(|a, b| (a.owner.updates, a.time, &a.owner).cmp(&(b.owner.updates, b.time, &b.owner)));
    }

    /// Merges the oldest updaters of each version into `ancient-changes` until ten are left. Needs a tidy list.
    pub(crate) fn cap_updaters(&mut self) {
        let excess = self.0.iter().filter(|entry| entry.owner.updates).count().saturating_sub(MAX_UPDATERS);
        if excess == 0 {
            return;
        }
        let mut kept: BTreeMap<_, _> = self.0.iter().map(|entry| (entry.owner.clone(), entry.clone())).collect();
        let mut oldest = BTreeMap::new();
        let updaters = self.0.iter().filter(|entry| entry.owner.updates);
        let with_oldest = updaters.map(|entry| (entry, *oldest.entry(&entry.owner.api_version).or_insert(entry)));
        for (entry, first) in with_oldest.filter(|(entry, first)| entry.owner != first.owner).take(excess) {
            let owner =
                Owner { manager: "ancient-changes".into(), subresource: Text::default(), ..entry.owner.clone() };
            let base = kept.get(&owner).unwrap_or(first).clone();
            kept.remove(&base.owner);
            kept.remove(&entry.owner);
            kept.insert(owner.clone(), Entry { owner, time: entry.time, fields: base.fields.union(&entry.fields) });
        }
        self.0 = kept.into_values().collect();
        self.tidy();
    }

    /// Whether the two lists differ in nothing but times. Entries are compared by position, as the server does.
    pub(crate) fn same_but_for_times(&self, other: &Self) -> bool {
        self.0.len() == other.0.len()
            && self.0.iter().zip(&other.0).all(|(a, b)| a.owner == b.owner && a.fields == b.fields)
    }

    /// The list, or null if it is empty.
    pub(crate) fn to_value(&self) -> Value {
        let spell = |Entry { owner, time, fields }: &Entry| {
            let fields = [
                ("apiVersion", owner.api_version.clone().into()),
                ("fieldsType", "FieldsV1".into()),
                ("fieldsV1", fields.to_value()),
                ("manager", owner.manager.clone().into()),
                ("operation", if owner.updates { "Update" } else { "Apply" }.into()),
                ("subresource", owner.subresource.clone().into()),
                ("time", time.map(timestamp).into()),
            ];
            Value::map(fields.into_iter().filter(|(_, value): &(_, Value)| !value.is_zero()))
        };
        if self.is_empty() { Value::Null } else { Value::list(self.0.iter().map(spell)) }
    }

    pub(crate) fn parse(entries: &Value) -> Option<Self> {
        let mut parsed = Vec::new();
        for entry in entries.items() {
            let text = |key: &str| Text::from(entry[key].str());
            let known = matches!(entry["operation"].str(), "Apply" | "Update") && entry["fieldsType"] == "FieldsV1";
            if !known || entry["apiVersion"].is_zero() {
                return None;
            }
            let owner = Owner {
                updates: entry["operation"] == "Update",
                manager: text("manager"),
                api_version: text("apiVersion"),
                subresource: text("subresource"),
            };
            parsed.push(Entry { owner, time: seconds(&entry["time"]), fields: FieldSet::parse(&entry["fieldsV1"])? });
        }
        Some(Self::of_last_entries(parsed.into_iter()))
    }
}
