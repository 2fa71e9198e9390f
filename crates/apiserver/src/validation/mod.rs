//! Validation, which reports every fault with the path and the reason that the real server gives.
//!
//! Upstream:
//! - `k8s.io/apiserver/pkg/registry/rest`: `BeforeCreate`, `BeforeUpdate`

mod check;
mod claim;
mod cluster;
mod conditions;
mod custom;
mod expression;
mod field;
mod metadata;
mod pod;
mod selector;
mod workloads;

use std::cell::RefCell;

use reconcile_sim_tree::Value;

use self::check::Check;
use self::field::{At, Report};
pub(crate) use self::metadata::annotations_fit;
use crate::{Resource, Subresource, names};

pub(crate) fn validate(
    resource: &Resource,
    object: &Value,
    old: Option<&Value>,
    subresource: Option<Subresource>,
) -> Report {
    let report = RefCell::new(Report { kubernetes: resource.kubernetes, ..Report::default() });
    let check = Check { object: At::root(object, &report), old, resource };
    let is_status = subresource == Some(Subresource::Status);
    if resource.is("CertificateSigningRequest") && subresource.is_some() {
        cluster::signing_status(&check);
    } else if resource.is("CustomResourceDefinition") {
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
