//! Objects inside a custom resource that its schema marks as resources of their own.
//!
//! Upstream:
//! - `k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta`: `Validate`, `validateEmbeddedResource`

use reconcile_sim_tree::Value;

use super::keywords::EMBEDDED;
use super::walk;
use crate::validation::field::At;
use crate::validation::{metadata, names};

pub(super) fn check(at: At, schema: &Value) {
    if at.is_map() && schema[EMBEDDED].is_true() {
        resource(at);
    }
    walk::children(at, None, schema, |child, _, schema| check(child, schema));
}

fn resource(at: At) {
    for name in ["apiVersion", "kind"] {
        let field = at.field(name);
        if field.is_null() {
            field.missing("an embedded resource needs it");
        } else if name == "kind" {
            field.check_text(&field.str().to_ascii_lowercase(), names::dns_1035_label);
        } else if field.str().is_empty() || field.str().matches('/').count() > 1 {
            field.invalid("must be VERSION or GROUP/VERSION");
        }
    }
    if let Some(meta) = at.given("metadata") {
        // Unlike a stored object, it needs no name.
        let mut named = meta.value.clone();
        named.set_default("name", "unnamed");
        metadata::fields(meta.holding(&named), Some(names::path_segment), false);
        if let Some(namespace) = meta.given("namespace") {
            namespace.is(names::dns_label);
        }
    }
}
