//! The defaults in a CRD's schema, each of which must be a valid value.
//!
//! Upstream:
//! - `k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting`: `ValidateDefaults`

use super::keywords::EMBEDDED;
use super::{embedded, openapi, rules};
use crate::custom::has_unknown_fields;
use crate::validation::field::At;

/// The real server does not look under `additionalProperties`.
pub(super) fn check(schema: At, is_resource: bool) {
    if let Some(default) = schema.given("default") {
        if has_unknown_fields(&default, &schema) {
            default.invalid("must not have fields that the schema would prune");
        }
        let stages: [&dyn Fn(); 3] =
            [&|| embedded::check(default, &schema), &|| openapi::check(default, None, &schema), &|| {
                rules::check(default, None, &schema)
            }];
        let faults = stages.into_iter().map(|stage| default.trial(stage)).find(|faults| !faults.is_empty());
        default.causes().extend(faults.unwrap_or_default());
    }
    if let Some(items) = schema.given("items") {
        check(items, items[EMBEDDED].is_true());
    }
    let properties = schema.field("properties");
    for (name, property) in properties.entries() {
        // Metadata is pruned by its own type, and not by the schema.
        if !is_resource || name != "metadata" {
            check(properties.key(name), property[EMBEDDED].is_true());
        }
    }
}
