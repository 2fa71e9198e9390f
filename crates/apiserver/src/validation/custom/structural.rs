//! Whether a schema is structural: every field has a type, and `allOf`, `anyOf`, `oneOf` and `not` only add limits.
//!
//! Upstream:
//! - `k8s.io/apiextensions-apiserver/pkg/apiserver/schema`: `ValidateStructuralWithOptions`,
//!   `validateStructuralInvariants`, `validateStructuralCompleteness`, `validateNestedValueValidation`

use reconcile_sim_tree::Value;

use super::keywords::{EMBEDDED, INT_OR_STRING, LIST_KEYS, LIST_TYPE, MAP_TYPE, PRESERVE_UNKNOWN, RULES};
use crate::pattern;
use crate::validation::field::At;

pub(super) fn check(root: At) {
    node(root, true);
    if root["additionalProperties"].is_set() {
        root.field("additionalProperties").forbidden("must not be used at the root");
    }
    let metadata = &root["properties"]["metadata"];
    let says_too_much = metadata.entries().iter().any(|(keyword, stated)| match keyword.as_str() {
        "type" | "default" | "example" | "externalDocs" => false,
        "properties" => stated.entries().iter().any(|(name, _)| name != "name" && name != "generateName"),
        _ => true,
    });
    if says_too_much {
        root.field("properties").key("metadata").forbidden("may restrict only name and generateName");
    }
    // The real server checks this from the root only.
    branches(root, |branch| require_declared(branch, root));
}

/// Visits each schema under `allOf`, `anyOf`, `oneOf` and `not`.
pub(super) fn branches(schema: At, mut visit: impl FnMut(At)) {
    for (keyword, stated) in schema.members() {
        match keyword {
            "allOf" | "anyOf" | "oneOf" => stated.each().for_each(&mut visit),
            "not" => visit(stated),
            _ => {}
        }
    }
}

/// Reports a `type` that is not the one that something else in the schema needs.
pub(super) fn needs_type(schema: At, wanted: &str, because: &str) {
    match schema["type"].str() {
        "" => schema.field("type").missing(format_args!("must be {wanted} {because}")),
        ty if ty != wanted => schema.field("type").invalid(format_args!("{ty:?}: must be {wanted} {because}")),
        _ => {}
    }
}

fn node(schema: At, is_root: bool) {
    let (is_embedded, keeps_unknown) = (schema[EMBEDDED].is_true(), schema[PRESERVE_UNKNOWN].is_true());
    let properties = schema.field("properties");
    if is_embedded {
        needs_type(schema, "object", "for an embedded resource");
        if let Some(others) = schema.given("additionalProperties") {
            others.forbidden("must not be used for an embedded resource");
        }
        if !keeps_unknown && properties.is_zero() {
            properties.missing(format_args!("an embedded resource needs properties or {PRESERVE_UNKNOWN}"));
        }
    } else if schema["type"].is_zero() && !keeps_unknown && !schema[INT_OR_STRING].is_true() {
        schema.field("type").missing("a structural schema gives every value a type");
    }
    if is_root && schema["type"].is_set() {
        needs_type(schema, "object", "at the root");
    }
    if schema[INT_OR_STRING].is_true() {
        for keyword in [PRESERVE_UNKNOWN, EMBEDDED].into_iter().filter(|keyword| schema[*keyword].is_true()) {
            schema.field(keyword).invalid(format_args!("must be false with {INT_OR_STRING}"));
        }
    }
    if is_root || is_embedded {
        for (name, ty) in [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")] {
            if properties.get(name).is_some_and(|property| property["type"] != ty) {
                properties.key(name).field("type").invalid(format_args!("must be {ty}"));
            }
        }
    }
    if schema["type"] == "array" && schema["items"].is_null() {
        schema.field("items").missing("an array needs a schema for its items");
    }
    for inner in ["items", "additionalProperties"].map(|keyword| schema.field(keyword)) {
        if inner.is_map() {
            node(inner, false);
        }
    }
    properties.entries().iter().for_each(|(name, _)| node(properties.key(name), false));

    // The one place where a branch may have a type: `anyOf: [{type: integer}, {type: string}]`, alone or first in `allOf`.
    let typed = [&schema["anyOf"], &schema["allOf"][0]["anyOf"]]
        .map(|any| if is_int_or_string(any) { any.items() } else { &[] });
    limits(schema, &typed);
}

fn is_int_or_string(any_of: &Value) -> bool {
    let is_only = |schema: &Value, ty| schema.entries().len() == 1 && schema["type"] == ty;
    matches!(any_of.items(), [first, second] if is_only(first, "integer") && is_only(second, "string"))
}

fn limits(schema: At, typed: &[&[Value]]) {
    if let Some(pattern) = schema.given("pattern")
        && let Some(why) = &*pattern::fault(pattern.str())
    {
        pattern.invalid(format_args!("must be a regular expression: {why}"));
    }
    branches(schema, |inner| {
        if !typed.iter().copied().flatten().any(|allowed| std::ptr::eq(allowed, inner.value)) {
            branch(inner, typed);
        }
    });
}

fn branch(schema: At, typed: &[&[Value]]) {
    limits(schema, typed);
    for (keyword, stated) in schema.members() {
        match keyword {
            "items" => branch(stated, &[]),
            "properties" => {
                stated.entries().iter().for_each(|(name, _)| branch(stated.key(name), &[]));
                if stated["metadata"].is_set() {
                    stated.key("metadata").forbidden("must not be restricted under allOf, anyOf, oneOf or not");
                }
            }
            "additionalProperties" | PRESERVE_UNKNOWN if *stated == Value::Bool(false) => {}
            "additionalProperties"
            | "default"
            | "description"
            | "nullable"
            | "title"
            | "type"
            | EMBEDDED
            | INT_OR_STRING
            | LIST_KEYS
            | LIST_TYPE
            | MAP_TYPE
            | PRESERVE_UNKNOWN
            | RULES => {
                stated.forbidden("must not be used under allOf, anyOf, oneOf or not");
            }
            _ => {}
        }
    }
}

/// Whatever a branch restricts must be declared outside it.
fn require_declared(branch: At, schema: At) {
    if schema.is_null() {
        return schema.missing(format_args!("{branch} restricts it"));
    }
    branches(branch, |inner| require_declared(inner, schema));
    if let Some(items) = branch.given("items") {
        require_declared(items, schema.field("items"));
    }
    let (restricted, declared) = (branch.field("properties"), schema.field("properties"));
    restricted.entries().iter().for_each(|(name, _)| require_declared(restricted.key(name), declared.key(name)));
}
