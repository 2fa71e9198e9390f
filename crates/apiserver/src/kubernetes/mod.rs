//! Which Kubernetes a server models.

mod openapi;
mod versions;

use std::fmt;
use std::sync::OnceLock;

use reconcile_sim_tree::Value;

use self::versions::VERSIONS;
pub(crate) use self::versions::{Difference, Feature};
use crate::catalog::Kinds;
use crate::schema::table::Table;
use crate::{Resource, Server};

/// A version of Kubernetes. Servers of different versions can run side by side.
#[derive(Clone, Copy)]
pub struct Kubernetes(pub(crate) &'static Model);

/// All that depends on the version. Nothing is worked out for one that is not used.
pub(crate) struct Model {
    name: &'static str,
    label: &'static str,
    differences: &'static [Difference],
    table: Table,
    pub(crate) kinds: OnceLock<Kinds>,
    pub(crate) scale: OnceLock<Resource>,
    pub(crate) started: OnceLock<Server>,
}

impl Model {
    const fn new(name: &'static str, table: &'static str, differences: &'static [Difference]) -> Self {
        let table = Table::new(table, differences);
        Self {
            name,
            label: name,
            differences,
            table,
            kinds: OnceLock::new(),
            scale: OnceLock::new(),
            started: OnceLock::new(),
        }
    }
}

impl Kubernetes {
    /// Every version that is modelled, the default first.
    pub fn all() -> impl Iterator<Item = Self> {
        VERSIONS.iter().map(Self)
    }

    /// The version of this name, if it is modelled.
    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|version| version.name() == name)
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
        Ok(Self(Box::leak(Box::new(Model { label, ..Model::new(self.name(), table, self.0.differences) }))))
    }

    pub(crate) fn has_openapi(self) -> bool {
        self.label() != self.name()
    }

    pub(crate) fn table(self) -> &'static Table {
        &self.0.table
    }

    pub(crate) fn has(self, feature: Feature) -> bool {
        !self.0.differences.contains(&Difference::Lacks(feature))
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
