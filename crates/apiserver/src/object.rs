//! A stored object.

use reconcile_sim_tree::Value;

use crate::ownership::Managers;
use crate::webhooks::Conversions;

/// An object as the server holds it: the body, and beside it the parsed managedFields.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Object {
    /// Everything but `metadata.managedFields`.
    pub body: Value,
    pub(crate) managers: Managers,
    pub(crate) conversions: Conversions,
}

impl Object {
    pub(crate) fn new(body: Value, managers: Managers) -> Self {
        Self { body, managers, conversions: Conversions::default() }
    }

    /// The whole object, as a client receives it.
    pub fn to_value(&self) -> Value {
        let mut value = self.body.clone();
        value.set("metadata.managedFields", self.managers.to_value());
        value
    }

    /// Whether both have the same managedFields, which costs far less to see than to spell them out.
    pub fn has_same_managers(&self, other: &Self) -> bool {
        self.managers == other.managers
    }

    /// Reads an object as a server sent it. managedFields that cannot be read count as none.
    pub fn from_value(mut body: Value) -> Self {
        let managers = body.unset("metadata.managedFields").and_then(|entries| Managers::parse(&entries));
        Self::new(body, managers.unwrap_or_default())
    }
}
