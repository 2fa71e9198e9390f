//! Validation, which reports every fault with the path and the reason that the real server gives.

mod claim;
mod cluster;
mod custom;
mod field;
mod metadata;
mod names;
mod pod;
mod selector;
mod workloads;

use std::cell::RefCell;

use reconcile_sim_tree::Value;

use self::field::At;
pub(crate) use self::metadata::annotations_fit;
use crate::{Cause, Kubernetes, Resource, Subresource, Warning};

#[derive(Default)]
pub(crate) struct Report {
    /// Whose rules apply.
    kubernetes: Kubernetes,
    pub(crate) causes: Vec<Cause>,
    pub(crate) warnings: Vec<Warning>,
}

/// The write that is being validated.
struct Check<'a> {
    /// The new object: decoded, defaulted and prepared, so that a field which Go omits is absent.
    object: At<'a>,
    /// None on a create.
    old: Option<&'a Value>,
    resource: &'a Resource,
}

impl Check<'_> {
    /// Whether this is an update that changes the meaning of the field at a dotted path.
    fn changes(&self, path: &str) -> bool {
        self.old.is_some_and(|old| !self.resource.ty.at(path).same_meaning(self.object.at(path), old.at(path)))
    }

    /// The stored value at a dotted path, which is null on a create.
    fn was(&self, path: &str) -> &Value {
        self.old.unwrap_or_default().at(path)
    }

    fn immutable(&self, path: &str) {
        if self.changes(path) {
            self.object.field(path).invalid("field is immutable");
        }
    }
}

pub(crate) fn validate(
    resource: &Resource,
    object: &Value,
    old: Option<&Value>,
    subresource: Option<Subresource>,
) -> Report {
    let report = RefCell::new(Report { kubernetes: resource.kubernetes, ..Report::default() });
    let check = Check { object: At::root(object, &report), old, resource };
    let is_status = subresource == Some(Subresource::Status);
    if resource.is("CustomResourceDefinition") {
        custom::definition(&check, is_status);
    } else if !resource.is_custom() && !workloads::validate(&check, is_status) {
        cluster::validate(&check, is_status);
    }
    if old.is_some() || !metadata::is_lax(&check) || report.borrow().causes.is_empty() {
        metadata::object_meta(&check);
    }
    // Last, because some faults in the metadata keep its CEL rules from running.
    if let Some(custom) = &resource.custom {
        custom::resource(&check, custom, is_status);
    }
    report.into_inner()
}
