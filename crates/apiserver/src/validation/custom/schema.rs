//! A CRD's schema: which keywords it may use, its list and map types, and its rules.
//!
//! Upstream:
//! - `k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation`: `validateCustomResourceDefinitionValidation`,
//!   `ValidateCustomResourceDefinitionOpenAPISchema`, `specStandardValidatorV3.validate`, `validateMapListKeysMapSet`

use std::collections::BTreeSet;

use reconcile_sim_tree::Value;

use super::compile::{Compilation, Position};
use super::keywords::{EMBEDDED, INT_OR_STRING, LIST_KEYS, LIST_TYPE, MAP_TYPE, PRESERVE_UNKNOWN, RULES};
use super::structural::{self, branches, needs_type};
use super::{defaults, rules};
use crate::validation::field::At;

const UNSUPPORTED: [&str; 6] = ["$ref", "additionalItems", "definitions", "dependencies", "id", "patternProperties"];

pub(super) fn check(root: At, has_status: bool) {
    if has_status {
        root_with_status(root);
    }
    if root["nullable"].is_true() {
        root.field("nullable").forbidden("the root cannot be nullable");
    }
    // Each stage runs only if those before it found nothing.
    let is_readable = !uses_unsupported(&root);
    let mut faults = Vec::new();
    if is_readable {
        faults = root.trial(|| structural::check(root));
        if faults.is_empty() {
            faults = root.trial(|| defaults::check(root, true));
        }
    }
    let place = Place {
        is_root: true,
        most_values: Some(1),
        compiles_rules: is_readable && faults.is_empty(),
        ..Place::default()
    };
    let mut compilation = Compilation::default();
    faults.extend(root.trial(|| node(root, place, &mut compilation)));
    if !is_readable && faults.is_empty() {
        root.invalid("$schema is not supported");
    }
    root.causes().extend(faults);
    compilation.report(root);
}

/// The status is validated apart from the rest, so the root may say nothing that ties them together.
fn root_with_status(root: At) {
    const TYING: [&str; 16] = [
        "$schema",
        "additionalProperties",
        "allOf",
        "anyOf",
        "default",
        "enum",
        "maxProperties",
        "minProperties",
        "not",
        "nullable",
        "oneOf",
        EMBEDDED,
        INT_OR_STRING,
        LIST_KEYS,
        LIST_TYPE,
        MAP_TYPE,
    ];
    if root["type"].is_set() && root["type"] != "object" {
        root.field("type").invalid("must be object, with a status subresource");
    } else if let Some(keyword) = TYING.iter().chain(&UNSUPPORTED).find(|keyword| root[**keyword].is_set()) {
        root.invalid(format_args!("{keyword} must not be used at the root, with a status subresource"));
    }
}

fn uses_unsupported(schema: &Value) -> bool {
    schema.entries().iter().any(|(keyword, stated)| match keyword.as_str() {
        "items" | "additionalProperties" | "not" => !stated.items().is_empty() || uses_unsupported(stated),
        "allOf" | "anyOf" | "oneOf" => stated.items().iter().any(uses_unsupported),
        "properties" => stated.entries().iter().any(|(_, property)| uses_unsupported(property)),
        PRESERVE_UNKNOWN => !stated.is_true(),
        keyword => keyword == "$schema" || UNSUPPORTED.contains(&keyword),
    })
}

/// What a schema's place allows.
#[derive(Clone, Copy, Default)]
struct Place {
    is_root: bool,
    /// In a resource's `apiVersion`, `kind` or `metadata`.
    is_in_meta: bool,
    forbids_default: bool,
    /// In a list whose items have no keys, so that an update cannot tell which was which.
    has_no_past: bool,
    /// How many values an object can have here, if the schema bounds that.
    most_values: Option<u64>,
    compiles_rules: bool,
}

/// Faults in compiling rules are kept apart, because any other fault below a rule stops it from being compiled.
fn node(schema: At, place: Place, compilation: &mut Compilation) {
    let faults_before = schema.causes().len();
    let most_parts = match schema["type"].str() {
        "array" => schema["maxItems"].as_int(),
        "object" if schema["additionalProperties"].is_set() => schema["maxProperties"].as_int(),
        _ => Some(1),
    };
    let most_values =
        place.most_values.zip(most_parts).map(|(own, parts)| own.saturating_mul(parts.max(0).unsigned_abs()));
    let inner = Place { is_root: false, most_values, ..place };
    for (keyword, stated) in schema.members() {
        match keyword {
            "type" => {
                stated.one_of(&["array", "boolean", "integer", "number", "object", "string"]);
                if *stated == "null" {
                    stated.forbidden("use nullable instead");
                }
            }
            "default" if place.forbids_default => stated.forbidden("this part of a resource cannot have a default"),
            "uniqueItems" => stated.forbidden(format_args!("use {LIST_TYPE}: set instead")),
            "additionalProperties" => {
                if !stated.is_true() && !schema["properties"].is_zero() {
                    stated.forbidden("cannot be used together with properties");
                }
                node(
                    stated,
                    Place { forbids_default: place.forbids_default || place.is_in_meta, ..inner },
                    compilation,
                );
            }
            "properties" => {
                let is_resource = place.is_root || schema[EMBEDDED].is_true();
                for (name, _) in stated.entries() {
                    let is_meta = is_resource && matches!(name.as_str(), "apiVersion" | "kind" | "metadata");
                    let forbids_default = place.forbids_default || (is_meta && place.is_root);
                    node(
                        stated.key(name),
                        Place { is_in_meta: place.is_in_meta || is_meta, forbids_default, ..inner },
                        compilation,
                    );
                }
            }
            "items" if !stated.items().is_empty() => stated.forbidden("must be one schema, and not a list of them"),
            "items" => node(
                stated,
                Place { has_no_past: place.has_no_past || schema[LIST_TYPE] != "map", ..inner },
                compilation,
            ),
            EMBEDDED if place.is_in_meta => stated.forbidden("must not be used inside metadata"),
            PRESERVE_UNKNOWN if !stated.is_true() => stated.invalid("must be true, or left out"),
            MAP_TYPE => {
                stated.one_of(&["atomic", "granular"]);
                needs_type(schema, "object", "to have a map type");
            }
            LIST_TYPE => list_type(schema),
            LIST_KEYS if schema[LIST_TYPE].is_null() => {
                schema.field(LIST_TYPE).missing("must be map for a list with keys")
            }
            LIST_KEYS if schema[LIST_TYPE] != "map" => {
                schema.field(LIST_TYPE).invalid("must be map for a list with keys")
            }
            RULES => stated.each().for_each(|rule| rule_fields(rule, &schema)),
            _ if UNSUPPORTED.contains(&keyword) => stated.forbidden("is not supported"),
            _ => {}
        }
    }
    branches(schema, |branch| node(branch, Place { compiles_rules: false, ..inner }, compilation));
    if place.compiles_rules && schema.causes().len() == faults_before {
        let Place { is_root, has_no_past, most_values, .. } = place;
        compilation.add(schema, &Position { is_root, has_no_past, most_values });
    }
}

fn list_type(schema: At) {
    let (list_type, items) = (schema.field(LIST_TYPE), schema.field("items"));
    list_type.one_of(&["atomic", "map", "set"]);
    needs_type(schema, "array", "to have a list type");
    if matches!(list_type.str(), "map" | "set") && items["nullable"].is_true() {
        items.field("nullable").forbidden("the items of a set or a map cannot be null");
    }
    match (list_type.str(), items["type"].str()) {
        ("set", "object") if items[MAP_TYPE] != "atomic" => items.field(MAP_TYPE).invalid("must be atomic in a set"),
        ("set", "array") if items[LIST_TYPE].is_set() && items[LIST_TYPE] != "atomic" => {
            items.field(LIST_TYPE).invalid("must be atomic in a set");
        }
        ("map", _) => list_keys(schema.field(LIST_KEYS), items),
        _ => {}
    }
}

fn list_keys(keys: At, items: At) {
    if keys.is_zero() {
        keys.missing("a list of type map needs keys");
    }
    if items.is_null() {
        return items.missing("a list of type map needs a schema for its items");
    } else if items["type"] != "object" {
        return items.field("type").invalid("must be object in a list of type map");
    }
    let (properties, mut seen) = (items.field("properties"), BTreeSet::new());
    for name in keys.items().iter().map(Value::str) {
        let property = properties.key(name);
        if property.is_null() || !seen.insert(name) {
            keys.invalid(format_args!("{name:?}: must name a property of the items, once"));
            continue;
        }
        if matches!(property["type"].str(), "array" | "object") {
            property.field("type").invalid("a key must be a scalar");
        }
        if property["default"].is_null() && !items["required"].contains(name) {
            property.field("default").missing("a key must be required or have a default");
        }
        if property["nullable"].is_true() {
            property.field("nullable").forbidden("a key cannot be null");
        }
    }
}

fn rule_fields(rule: At, schema: &Value) {
    let is_blank = |field: &str| rule[field].str().trim().is_empty();
    let has_line_break = |field: &str| rule[field].str().trim().contains(['\n', '\r']);
    if is_blank("rule") {
        rule.field("rule").missing("must not be blank");
    } else if rule["message"].is_set() && (is_blank("message") || has_line_break("message")) {
        rule.field("message").invalid("must be one line, and not blank");
    } else if has_line_break("rule") && is_blank("message") {
        rule.field("message").missing("a rule of several lines needs a message");
    }
    if rule["messageExpression"].is_set() && is_blank("messageExpression") {
        rule.field("messageExpression").missing("must not be blank");
    }
    if let Some(reason) = rule.given("reason") {
        reason.one_of(&["FieldValueDuplicate", "FieldValueForbidden", "FieldValueInvalid", "FieldValueRequired"]);
    }
    if rules::resolve(rule["fieldPath"].str(), schema).is_none() {
        rule.field("fieldPath").invalid("must be a path to a field of the schema, such as .a['b']");
    }
}
