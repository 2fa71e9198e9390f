//! Which Kubernetes a server models.

mod model;
mod openapi;
mod versions;

use std::fmt;
use std::sync::OnceLock;

use reconcile_sim_tree::Value;

use self::model::Model;
use self::versions::VERSIONS;
use crate::features::Feature;
use crate::schema::Type;
use crate::schema::table::Table;

/// A version of Kubernetes. Servers of different versions can run side by side.
#[derive(Clone, Copy)]
pub struct Kubernetes(&'static Model);

impl Kubernetes {
    /// Every version that is modelled, the default first.
    pub fn all() -> impl Iterator<Item = Self> {
        VERSIONS.iter().map(Self)
    }

    /// The version of this name, if it is modelled.
    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|version| version.name() == name)
    }

    /// The newest that is modelled.
    pub fn latest() -> Self {
        Self(&VERSIONS[VERSIONS.len() - 1])
    }

    /// The versions after this one, oldest first.
    pub fn newer(self) -> impl Iterator<Item = Self> {
        Self::all().filter(move |other| other.minor() > self.minor())
    }

    /// Such as `1.34`.
    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// What a journal calls it: its name, or such as `1.34+openapi`.
    pub fn label(self) -> &'static str {
        self.0.label
    }

    /// This version, with the types in a cluster's OpenAPI v3 documents. Its memory is never freed.
    pub fn with_openapi(self, documents: &[Value]) -> Result<Self, String> {
        let table = openapi::extend(self.table(), documents)?.leak();
        let label = format!("{self}+openapi").leak();
        Ok(Self(Box::leak(Box::new(Model { label, ..Model::new(self.name(), self.minor(), table, self.0.roles) }))))
    }

    /// 34 for 1.34.
    pub(crate) fn minor(self) -> u32 {
        self.0.minor
    }

    pub(crate) fn has_openapi(self) -> bool {
        self.label() != self.name()
    }

    pub(crate) fn table(self) -> &'static Table {
        &self.0.table
    }

    /// Its default roles and their bindings, as one JSON object a line.
    pub(crate) fn default_roles(self) -> &'static str {
        self.0.roles
    }

    pub(crate) fn has(self, feature: Feature) -> bool {
        feature.is_on(self.minor())
    }
}

impl Default for Kubernetes {
    fn default() -> Self {
        Self(&VERSIONS[0])
    }
}

impl PartialEq for Kubernetes {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl fmt::Display for Kubernetes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Debug for Kubernetes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Kubernetes {self}")
    }
}

/// The metadata of a custom resource, which is the same in every version.
pub(crate) fn custom_metadata() -> &'static Type {
    Kubernetes::default().table().named("meta.v1.ObjectMeta")
}

/// A value that is made once for each version that asks for it. It is a list that only grows, so reading takes no lock.
pub(crate) struct PerVersion<T>(OnceLock<Box<Entry<T>>>);

struct Entry<T> {
    version: Kubernetes,
    value: OnceLock<T>,
    rest: PerVersion<T>,
}

impl<T> PerVersion<T> {
    pub(crate) const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub(crate) fn get_or_init(&self, version: Kubernetes, make: impl FnOnce() -> T) -> &T {
        let entry = self.0.get_or_init(|| Box::new(Entry { version, value: OnceLock::new(), rest: Self::new() }));
        if entry.version == version { entry.value.get_or_init(make) } else { entry.rest.get_or_init(version, make) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_type_resolves_and_has_its_fields_in_order() {
        for (name, ty) in Kubernetes::all().flat_map(|version| version.table().types()) {
            let fields = ty.shape().unwrap().fields();
            assert!(!fields.is_empty() && fields.is_sorted_by_key(|field| &field.name), "{name}");
        }
    }

    #[test]
    fn every_gated_field_is_in_some_version() {
        for (gate, owner, field) in crate::features::gated_fields() {
            let has_it = |version: Kubernetes| version.table().types().get(owner)?.shape()?.field(field).map(drop);
            assert!(Kubernetes::all().find_map(has_it).is_some(), "{gate}: {owner}.{field}");
        }
    }

    #[test]
    fn each_version_keeps_the_value_that_was_first_made_for_it() {
        let names = PerVersion::new();
        for version in Kubernetes::all() {
            assert_eq!(*names.get_or_init(version, || version.name()), version.name());
        }
        for version in Kubernetes::all() {
            assert_eq!(*names.get_or_init(version, || "made again"), version.name());
        }
    }
}
