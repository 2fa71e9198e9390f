//! Ownership of the replica count, as it passes between an object and its `Scale`.

use crate::Resource;
use crate::managed_fields::{Entry, FieldSet, Managers, Owner};

impl Managers {
    /// The owners of the field at `replicas`, as owners of a Scale's `spec.replicas`.
    pub(crate) fn of_scale(&self, replicas: &str) -> Self {
        let field = FieldSet::of(&[replicas]);
        let all = self.reread();
        let owners = all.0.iter().filter(|entry| !entry.fields.intersection(&field).is_empty());
        let translate = |entry: &Entry| Entry {
            owner: Owner { api_version: "autoscaling/v1".into(), ..entry.owner.clone() },
            time: entry.time,
            fields: FieldSet::of(&["spec.replicas"]),
        };
        Self(owners.map(translate).collect())
    }

    /// These managers, once those of the object's Scale have become `scale`.
    pub(crate) fn after_scaling(&self, scale: &Self, resource: &Resource, replicas: &str) -> Self {
        let field = FieldSet::of(&[replicas]);
        let owners = scale.of_scale("spec.replicas");
        // The server looks entries up across the two lists by a key that holds an updater's version, and so never finds
        // an updater: each loses the field, and one that has it in the Scale gets a further entry, with no time.
        let is_found = |entry: &Entry, among: &Self| !entry.owner.updates && among.get(&entry.owner).is_some();
        let (earlier_owners, mut managers) = (self.of_scale(replicas), self.reread());
        for entry in managers.0.make_mut().iter_mut().filter(|entry| !is_found(entry, &owners)) {
            entry.fields = entry.fields.difference(&field);
        }
        for entry in owners.0.iter().filter(|entry| !is_found(entry, &earlier_owners)) {
            let owner = Owner { api_version: resource.api_version.clone(), ..entry.owner.clone() };
            managers.0.push(Entry { owner, time: None, fields: field.clone() });
        }
        managers.tidy();
        managers
    }
}
