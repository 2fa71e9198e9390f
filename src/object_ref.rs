//! Which object something is about.

use std::fmt;

use reconcile_sim_apiserver::Target;
use serde::ser::{Serialize, SerializeStruct, Serializer};

/// Names an object. It prints as `Deployment default/web`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectRef(pub(crate) Target);

impl ObjectRef {
    /// Its `apiVersion`.
    pub fn api_version(&self) -> &str {
        &self.0.api_version
    }

    /// Its kind.
    pub fn kind(&self) -> &str {
        &self.0.kind
    }

    /// Its namespace, which is empty if it is cluster-scoped.
    pub fn namespace(&self) -> &str {
        &self.0.namespace
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.0.name
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {self}", self.api_version())
    }
}

impl Serialize for ObjectRef {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_struct("ObjectRef", 4)?;
        object.serialize_field("apiVersion", self.api_version())?;
        object.serialize_field("kind", self.kind())?;
        object.serialize_field("namespace", self.namespace())?;
        object.serialize_field("name", self.name())?;
        object.end()
    }
}
