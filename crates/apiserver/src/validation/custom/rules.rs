//! Runs a schema's `x-kubernetes-validations`.
//!
//! Upstream:
//! - `k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel`: `Validator.Validate`, `Validator.validateExpressions`

use std::cell::LazyCell;
use std::fmt::Write;

use reconcile_sim_tree::Value;

use super::keywords::RULES;
use super::walk;
use crate::cel::{self, Budget, Error, Input};
use crate::validation::field::At;

const MAX_MESSAGE_BYTES: usize = 5 << 10;

pub(super) fn check(at: At, old: Option<&Value>, schema: &Value) {
    descend(at, old, schema, false, &Budget::default());
}

/// A value with no past of its own is unchanged if its parent is.
fn descend(at: At, old: Option<&Value>, schema: &Value, is_parent_unchanged: bool, budget: &Budget) {
    if at.is_null() {
        return;
    }
    let is_unchanged = is_parent_unchanged || old.is_some_and(|old| walk::is_unchanged(&at, old, schema));
    let new_input = LazyCell::new(|| Input::new(&at, schema));
    let old_input = LazyCell::new(|| old.filter(|old| old.is_set()).map(|old| Input::new(old, schema)));
    for rule in schema[RULES].items() {
        let source = rule["rule"].str().trim();
        let verdict = (*cel::compiled(source)).as_ref().map_err(Error::clone).and_then(|program| {
            let old = if program.uses_old_self { old_input.clone() } else { None };
            let old = if rule["optionalOldSelf"].is_true() { Some(Input::optional(old)) } else { old };
            if program.uses_old_self && old.is_none() {
                return Ok(true);
            }
            // Ratcheting excuses neither a transition rule nor an error.
            Ok(program.holds(&new_input, old.as_ref(), budget)? || (is_unchanged && !program.uses_old_self))
        });
        match verdict {
            Ok(true) => {}
            Ok(false) => refuse(at, rule, schema, &message(rule, &new_input, old_input.as_ref(), budget)),
            Err(Error::Failed(why)) => at.invalid(format_args!("{}: {why} evaluating rule: {source}", schema["type"])),
            Err(Error::NotModelled(what)) => at.not_modelled(format_args!("{what}, in the CEL rule {source:.200}")),
        }
    }
    walk::children(at, old, schema, |child, old, schema| descend(child, old, schema, is_unchanged, budget));
}

fn message(rule: &Value, new: &Input, old: Option<&Input>, budget: &Budget) -> String {
    let computed = rule["messageExpression"]
        .as_str()
        .and_then(|source| (*cel::compiled(source)).as_ref().ok()?.text(new, old, budget))
        .filter(|text| (1..=MAX_MESSAGE_BYTES).contains(&text.trim().len()) && !text.trim().contains('\n'));
    match computed.as_deref().or(rule["message"].as_str()) {
        Some(message) => message.trim().to_owned(),
        None => format!("failed rule: {}", rule["rule"].str().trim()),
    }
}

fn refuse(at: At, rule: &Value, schema: &Value, message: &str) {
    let path = resolve(rule["fieldPath"].str(), schema).map(|(path, _)| path).unwrap_or_default();
    let at = if path.is_empty() { at } else { at.field(&path) };
    match rule["reason"].str() {
        "FieldValueRequired" => at.missing(message),
        "FieldValueForbidden" => at.forbidden(message),
        "FieldValueDuplicate" => at.fail("FieldValueDuplicate", format_args!("Duplicate value: {message}")),
        _ => at.invalid(format_args!("{}: {message}", schema["type"])),
    }
}

/// Follows a path such as `.a['b.c']`. Returns it as a fault spells it, and the schema at its end.
pub(super) fn resolve<'a>(mut rest: &str, mut schema: &'a Value) -> Option<(String, &'a Value)> {
    let mut path = String::new();
    while !rest.is_empty() {
        let (name, after) = match rest.strip_prefix('.') {
            Some(plain) => plain.split_at(plain.find(['.', '[', ']']).unwrap_or(plain.len())),
            None => rest.strip_prefix("['")?.split_once("']")?,
        };
        let name = name.replace(r"\'", "'").replace(r"\\", r"\");
        if schema["properties"].is_set() {
            schema = schema["properties"].get(&name)?;
            write!(path, "{}{name}", if path.is_empty() { "" } else { "." }).ok()?;
        } else {
            schema = schema.get("additionalProperties")?;
            write!(path, "[{name}]").ok()?;
        }
        rest = after;
    }
    Some((path, schema))
}
