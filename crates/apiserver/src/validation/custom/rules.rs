//! Runs a schema's `x-kubernetes-validations`.
//!
//! Upstream:
//! - `k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel`: `Validator.Validate`, `Validator.validateExpressions`

use std::cell::LazyCell;
use std::fmt::Write;
use std::ops::ControlFlow;

use reconcile_sim_tree::Value;

use super::keywords::RULES;
use super::walk;
use crate::cel::{self, Activation, Budget, Error, Val};
use crate::features::Feature;
use crate::validation::field::At;

pub(super) fn check(at: At, old: Option<&Value>, schema: &Value) {
    let _is_cut_short = descend(at, old, schema, false, &Budget::default());
}

/// A value with no past of its own is unchanged if its parent is. No rule runs after one that cost too much.
fn descend(at: At, old: Option<&Value>, schema: &Value, is_parent_unchanged: bool, budget: &Budget) -> ControlFlow<()> {
    if at.is_null() {
        return ControlFlow::Continue(());
    }
    let is_unchanged = is_parent_unchanged || old.is_some_and(|old| walk::is_unchanged(&at, old, schema));
    let new_input = LazyCell::new(|| Val::of(&at, schema));
    let old_input = LazyCell::new(|| old.filter(|old| old.is_set()).map(|old| Val::of(old, schema)));
    for rule in schema[RULES].items() {
        let source = rule["rule"].str().trim();
        let is_transition = cel::uses_old_self(source);
        let mut activation = Activation::new(vec![("self", new_input.clone())]);
        if rule["optionalOldSelf"].is_true() {
            activation.names.push(("oldSelf", Val::optional(old_input.clone())));
        } else if is_transition {
            let Some(old) = old_input.clone() else { continue };
            activation.names.push(("oldSelf", old));
        }
        let ty = schema["type"].str();
        match activation.evaluate(source, budget) {
            Ok(Val::Bool(true)) => {}
            // Ratcheting excuses neither a transition rule nor an error.
            Ok(_) if is_unchanged && !is_transition => {}
            Ok(_) => {
                activation.names.truncate(1);
                activation.names.extend(old_input.clone().map(|old| ("oldSelf", old)));
                refuse(at, rule, schema, &message(rule, &activation, budget));
            }
            Err(Error::Failed(why)) => {
                at.invalid(format_args!(
                    "{ty:?}: {why} evaluating rule: {}",
                    rule["message"].as_str().unwrap_or(source)
                ));
            }
            Err(Error::TooCostly(why)) => {
                at.invalid(format_args!("{ty:?}: '{why}': no further validation rules will be run"));
                return ControlFlow::Break(());
            }
            Err(Error::NotModelled(what)) => at.not_modelled(format_args!("{what}, in the CEL rule {source:.200}")),
        }
    }
    let mut flow = ControlFlow::Continue(());
    walk::children(at, old, schema, |child, old, schema| {
        if flow.is_continue() {
            flow = descend(child, old, schema, is_unchanged, budget);
        }
    });
    flow
}

fn message(rule: &Value, activation: &Activation, budget: &Budget) -> String {
    let stated = || rule["message"].as_str().map(|message| message.trim().to_owned());
    (activation.message(&rule["messageExpression"], budget).or_else(stated))
        .unwrap_or_else(|| format!("failed rule: {}", rule["rule"].str().trim()))
}

fn refuse(at: At, rule: &Value, schema: &Value, message: &str) {
    let path = resolve(rule["fieldPath"].str(), schema).map(|(path, _)| path).unwrap_or_default();
    let value = at.value;
    let at = if path.is_empty() { at } else { at.field(&path) };
    match rule["reason"].str() {
        "FieldValueRequired" => at.missing(message),
        "FieldValueForbidden" => at.forbidden(message),
        "FieldValueDuplicate" => at.fail("FieldValueDuplicate", format_args!("Duplicate value: {message}")),
        _ if !at.server_has(Feature::RuleFaultsShowValues) => {
            at.invalid(format_args!("{:?}: {message}", schema["type"].str()))
        }
        _ if value.is_map() || value.is_list() => at.invalid(message),
        _ => at.invalid(format_args!("{value}: {message}")),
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
