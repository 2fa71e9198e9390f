//! The write that is being validated.

use reconcile_sim_tree::Value;

use super::field::At;
use crate::Resource;

/// The new object, beside the one that it replaces.
pub(super) struct Check<'a> {
    /// The new object: decoded, defaulted and prepared, so that a field which Go omits is absent.
    pub(super) object: At<'a>,
    /// None on a create.
    pub(super) old: Option<&'a Value>,
    pub(super) resource: &'a Resource,
}

impl Check<'_> {
    /// Whether this is an update that changes the meaning of the field at a dotted path.
    pub(super) fn changes(&self, path: &str) -> bool {
        self.old.is_some_and(|old| !self.resource.ty.at(path).same_meaning(self.object.at(path), old.at(path)))
    }

    /// The stored value at a dotted path, which is null on a create.
    pub(super) fn was(&self, path: &str) -> &Value {
        self.old.unwrap_or_default().at(path)
    }

    pub(super) fn immutable(&self, path: &str) {
        if self.changes(path) {
            self.object.field(path).invalid_value("field is immutable");
        }
    }
}
