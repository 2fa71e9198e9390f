//! Functions: kube-cel's, but for the commonest and those where it differs from Kubernetes.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use kube_cel::KubeCelExt;
use kube_cel::cel::common::ast::{CallExpr, Expr};
use kube_cel::cel::{Context, IdedExpr};
use reconcile_sim_tree::MAX_DEPTH;

use super::operators::BYTES_PER_STEP;
use super::values::{self, Special, as_list, as_optional, optional, special};
use super::{Budget, Outcome, Val, failed, not_modelled};
use crate::pattern;

/// A method's target is its first operand.
pub(super) fn call(name: &str, is_method: bool, operands: &[Val], budget: &Budget) -> Outcome {
    if let Some(Val::String(text)) = operands.first() {
        budget.spend(text.len() / BYTES_PER_STEP)?;
    }
    let size = |size: usize| Val::Int(size as i64);
    Ok(match (name, operands) {
        ("size", [Val::String(text)]) => size(text.chars().count()),
        ("size", [Val::Map(map)]) => size(map.map.len()),
        ("size", [value]) if let Some(items) = as_list(value) => size(items.len()),
        ("contains", [Val::String(text), Val::String(part)]) => text.contains(part.as_str()).into(),
        ("startsWith", [Val::String(text), Val::String(part)]) => text.starts_with(part.as_str()).into(),
        ("endsWith", [Val::String(text), Val::String(part)]) => text.ends_with(part.as_str()).into(),
        ("matches" | "find" | "findAll", [Val::String(text), Val::String(pattern)]) => search(name, text, pattern)?,
        ("duration", [Val::String(text)]) => values::duration(text).map_or_else(|| failed("not a duration"), Ok)?,
        ("getHours", [Val::Duration(span)]) => span.num_hours().into(),
        ("getMinutes", [Val::Duration(span)]) => span.num_minutes().into(),
        ("getSeconds", [Val::Duration(span)]) => span.num_seconds().into(),
        ("getMilliseconds", [Val::Duration(span)]) => span.num_milliseconds().into(),
        ("dyn", [value]) | ("duration", [value @ Val::Duration(_)]) | ("timestamp", [value @ Val::Timestamp(_)]) => {
            value.clone()
        }
        ("type", [value]) => Special::Type(type_name(value)?).into(),
        ("string", [Val::Bool(value)]) => value.to_string().into(),
        ("optional.of", [value]) => optional(Some(value.clone())),
        ("first", [value]) if let Some(items) = as_list(value) => optional(items.first().cloned()),
        ("last", [value]) if let Some(items) = as_list(value) => optional(items.last().cloned()),
        // The library spells these differently, or ignores the time zone.
        ("string", [Val::Duration(_) | Val::Timestamp(_)]) | (_, [Val::Timestamp(_), _]) => {
            return not_modelled(format!("the function {name} on a time"));
        }
        _ => from_library(name, is_method, operands, budget)?,
    })
}

fn search(name: &str, text: &str, pattern: &str) -> Outcome {
    let Some(regex) = &*pattern::compiled(pattern) else { return not_modelled("this regular expression") };
    Ok(match name {
        "matches" => regex.is_match(text).into(),
        "find" => regex.find(text).map_or("", |found| found.as_str()).into(),
        _ => values::list(regex.find_iter(text).map(|found| found.as_str().into()).collect()),
    })
}

fn type_name(value: &Val) -> Outcome<&'static str> {
    Ok(match value {
        Val::Bool(_) => "bool",
        Val::Bytes(_) => "bytes",
        Val::Float(_) => "double",
        Val::Int(_) => "int",
        Val::Null => "null_type",
        Val::String(_) => "string",
        Val::UInt(_) => "uint",
        _ if as_list(value).is_some() => "list",
        _ => return not_modelled("the type of this value"),
    })
}

fn from_library(name: &str, is_method: bool, operands: &[Val], budget: &Budget) -> Outcome {
    static LIBRARY: LazyLock<Context> = LazyLock::new(|| Context::default().with_all());
    budget.spend(extra_steps(name, operands))?;
    let mut scope = LIBRARY.new_inner_scope();
    let node = |expr| IdedExpr { id: 0, expr };
    let mut args = Vec::new();
    for (index, operand) in operands.iter().enumerate() {
        scope.add_variable_from_value(index.to_string(), plain(operand, 0, budget)?);
        args.push(node(Expr::Ident(index.to_string())));
    }
    let target = is_method.then(|| Box::new(args.remove(0)));
    let call = node(Expr::Call(CallExpr { func_name: name.to_owned(), target, args }));
    // The library's arithmetic is not all checked, and it keeps no state that a panic could spoil.
    match (catch_unwind(AssertUnwindSafe(|| scope.resolve(&call))), name, operands) {
        (Ok(Ok(value)), ..) => plain(&value, 0, budget),
        (Ok(Err(error)), "cidr" | "double" | "int" | "ip" | "semver" | "timestamp" | "uint", [Val::String(_)]) => {
            failed(error.to_string())
        }
        (_, "quantity", [Val::String(text)]) if crate::quantity::Quantity::parse(text).is_none() => {
            failed("not a quantity")
        }
        // Its errors do not tell a bad argument from an overload that it lacks.
        _ => not_modelled(format!("the function {name} with these arguments")),
    }
}

/// For the functions whose work or result can be far larger than their operands.
fn extra_steps(name: &str, operands: &[Val]) -> usize {
    let length =
        |value: &Val| if let Val::String(text) = value { text.len() } else { as_list(value).map_or(0, <[_]>::len) };
    match (name, operands) {
        ("lists.range", [Val::Int(count)]) => usize::try_from(*count).unwrap_or(0),
        ("distinct", [items]) => length(items).saturating_mul(length(items)),
        ("replace", [a, _, b, ..]) | ("join" | "indexOf" | "lastIndexOf", [a, b, ..]) => {
            length(a).saturating_mul(length(b)) / BYTES_PER_STEP
        }
        (_, [a, b]) if name.starts_with("sets.") => length(a).saturating_mul(length(b)),
        _ => 0,
    }
}

/// `value` in the library's own types, paid for by its size.
fn plain(value: &Val, depth: usize, budget: &Budget) -> Outcome {
    budget.spend(1 + if let Val::String(text) = value { text.len() / BYTES_PER_STEP } else { 0 })?;
    let inner = |value| plain(value, depth + 1, budget);
    match value {
        _ if depth > MAX_DEPTH => not_modelled("a value this deep"),
        _ if let Some(items) = as_list(value) => items.iter().map(inner).collect::<Outcome<_>>().map(values::list),
        _ if let Some(held) = as_optional(value) => held.map(inner).transpose().map(optional),
        _ if special(value).is_some() => not_modelled("a function of this value"),
        Val::Map(map) => {
            map.map.iter().map(|(key, value)| Ok((key.clone(), inner(value)?))).collect::<Outcome<_>>().map(values::map)
        }
        _ => Ok(value.clone()),
    }
}
