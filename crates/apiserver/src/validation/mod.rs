//! Validation, which reports every fault with the path and the reason that the real server gives.

mod claim;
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
use crate::{Cause, Resource, Subresource, Warning};

#[derive(Default)]
pub(crate) struct Report {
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
    let report = RefCell::default();
    let check = Check { object: At::root(object, &report), old, resource };
    let name_format: names::Format = match resource.kind.as_str() {
        _ if resource.is_custom() => names::dns_subdomain,
        "Namespace" | "StatefulSet" => names::dns_label,
        "Service" => names::dns_1035_label,
        "PodDisruptionBudget" | "Role" | "RoleBinding" | "ClusterRole" | "ClusterRoleBinding" => names::path_segment,
        _ => names::dns_subdomain,
    };
    metadata::object_meta(check.object.field("metadata"), name_format, !resource.is_custom());
    if let Some(old) = old {
        metadata::object_meta_update(check.object.field("metadata"), &old["metadata"]);
    }
    match resource.kind.as_str() {
        _ if resource.is_custom() => {}
        _ if workloads::validate(&check, subresource == Some(Subresource::Status)) => {}
        _ if subresource == Some(Subresource::Status) => {}
        "ConfigMap" | "Secret" | "ServiceAccount" | "Namespace" => {}
        kind => check.object.not_modelled(format_args!("validation of a {kind} beyond its metadata")),
    }
    report.into_inner()
}
