//! A stored object.

use std::fmt;
use std::sync::Arc;

use reconcile_sim_tree::Value;

use crate::Resource;
use crate::managed_fields::Managers;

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

    /// Its body in another version of its kind, as the kind's conversion webhook gave it.
    pub fn converted(&self, resource: &Resource) -> Option<&Value> {
        self.conversions.get(&resource.api_version).filter(|_| resource.converts_by_calling())
    }

    /// Whether only a conversion webhook can give it in this version, and has not.
    pub fn awaits_conversion(&self, resource: &Resource) -> bool {
        resource.converts_by_calling()
            && self.body["apiVersion"] != resource.api_version.as_str()
            && self.converted(resource).is_none()
    }
}

/// A stored object in each version that a webhook has converted it to, so that a read or a watch need not wait.
#[derive(Clone, Default)]
pub(crate) struct Conversions(ecow::EcoVec<(Arc<Resource>, Value)>);

impl Conversions {
    pub(crate) fn get(&self, api_version: &str) -> Option<&Value> {
        self.0.iter().find(|(version, _)| version.api_version == api_version).map(|(_, body)| body)
    }

    /// Whether it has this version as the CRD defines it now.
    pub(crate) fn is_current_for(&self, resource: &Arc<Resource>) -> bool {
        self.0.iter().any(|(version, _)| Arc::ptr_eq(version, resource))
    }

    pub(crate) fn set(&mut self, resource: &Arc<Resource>, body: Value) {
        self.0.retain(|(version, _)| version.api_version != resource.api_version);
        self.0.push((Arc::clone(resource), body));
    }

    /// Gives each the field of `source` at `path`, which must be one that no conversion can change.
    pub(crate) fn copy_from(&mut self, source: &Value, path: &str) {
        self.0.make_mut().iter_mut().for_each(|(_, body)| body.copy_from(source, path));
    }
}

/// They follow from the object, and so never tell two objects apart.
impl PartialEq for Conversions {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for Conversions {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entries(self.0.iter().map(|(version, _)| &version.api_version)).finish()
    }
}
