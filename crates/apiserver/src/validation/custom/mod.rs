//! Custom resources, and the CRDs that define them.
//!
//! Upstream:
//! - `k8s.io/apiextensions-apiserver/pkg/registry/customresource`: `customResourceStrategy.Validate`,
//!   `customResourceStrategy.ValidateUpdate`, `statusStrategy.ValidateUpdate`,
//!   `customResourceValidator.ValidateTypeMeta`, `customResourceValidator.ValidateScaleSpec`,
//!   `customResourceValidator.ValidateScaleStatus`

mod compile;
mod defaults;
mod definition;
mod embedded;
mod keywords;
mod lists;
mod openapi;
mod rules;
mod schema;
mod structural;
mod walk;

use std::cell::RefCell;

use reconcile_sim_tree::Value;

pub(super) use self::definition::definition;
use super::check::Check;
use super::field::At;
use crate::Cause;
use crate::custom::Custom;

/// The faults after which a rule could not trust the types and sizes of what it reads.
const BLOCKING: [&str; 5] =
    ["FieldValueNotSupported", "FieldValueRequired", "FieldValueTooLong", "FieldValueTooMany", "FieldValueTypeInvalid"];

pub(super) fn resource(check: &Check, custom: &Custom, is_status: bool) {
    let (object, schema) = (check.object, &custom.schema);
    if has_right_type(check) {
        if !is_status {
            openapi::check(object, check.old, schema);
        } else if let Some(status) = object.given("status") {
            openapi::check(status, check.old.and_then(|old| old.get("status")), schema.at("properties.status"));
        }
        scale(check, is_status);
    }
    if !is_status {
        embedded::check(object, schema);
    }
    let duplicates = object.trial(|| lists::check(object, schema));
    // One duplicate in the stored object excuses all in the new one.
    if !duplicates.is_empty() && !check.old.is_some_and(|old| has_duplicates(old, schema)) {
        object.causes().extend(duplicates);
    }
    if custom.has_rules() {
        if object.causes().iter().any(|cause| BLOCKING.contains(&cause.reason.as_str())) {
            object.invalid("null: some validation rules were not checked because the object was invalid");
        } else {
            rules::check(object, check.old, schema);
        }
    }
    // As Go prints a path that is not there.
    object.causes().iter_mut().filter(|cause| cause.field.is_empty()).for_each(|cause| cause.field = "<nil>".into());
}

fn has_right_type(check: &Check) -> bool {
    let mut is_right = true;
    for (field, wanted) in [("kind", &check.resource.kind), ("apiVersion", &check.resource.api_version)] {
        if check.object[field] != wanted.as_str() {
            check.object.field(field).invalid(format_args!("{}: must be {wanted}", check.object[field]));
            is_right = false;
        }
    }
    is_right
}

fn has_duplicates(object: &Value, schema: &Value) -> bool {
    let report = RefCell::default();
    lists::check(At::root(object, &report), schema);
    !report.into_inner().causes.is_empty()
}

fn scale(check: &Check, is_status: bool) {
    let Some(paths) = &check.resource.scale else { return };
    let require = |path: &str, is_valid: fn(&Value) -> bool, rule: &str| {
        let value = check.object.at(path);
        if value.is_set() && !is_valid(value) {
            check.object.causes().push(Cause::invalid(format!(".{path}"), format_args!("{value}: {rule}")));
        }
    };
    let is_count = |value: &Value| value.as_int().is_some_and(|count| (0..=i32::MAX.into()).contains(&count));
    for path in [&paths.current].into_iter().chain((!is_status).then_some(&paths.wanted)) {
        require(path, is_count, "must be an integer from 0 to 2147483647");
    }
    if let Some(path) = &paths.selector {
        require(path, |selector| selector.as_str().is_some(), "must be a string");
    }
}
