//! Ownership of the replica count, as it passes between an object and its `Scale`.

use super::managers::{Entry, Owner};
use super::{FieldSet, Managers};
use crate::Resource;

impl Managers {
    /// The owners of the field at `replicas`, as owners of a Scale's `spec.replicas`.
    pub(crate) fn of_scale(&self, replicas: &str) -> Self {
        let field = FieldSet::of(&[replicas]);
        let owners = self.0.iter().filter(|entry| !entry.fields.intersection(&field).is_empty());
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
        let in_parent = |entry: &Entry| Owner { api_version: resource.api_version.clone(), ..entry.owner.clone() };
        let mut managers = self.clone();
        for entry in managers.0.make_mut() {
            // An updater is known by its version too, so it keeps the field here only if it owns it in the Scale.
            if !owners.0.iter().any(|kept| in_parent(kept).is(&entry.owner)) {
                entry.fields = entry.fields.difference(&field);
            }
        }
        for entry in &owners.0 {
            let owner = in_parent(entry);
            if !entry.owner.subresource.is_empty() && (owner.updates || managers.get(&owner).is_none()) {
                managers.set(Entry { owner, time: entry.time, fields: field.clone() });
            }
        }
        managers.tidy();
        managers
    }
}
