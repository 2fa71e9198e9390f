//! Comparison and arithmetic.

use std::cmp::Ordering;

use super::values::{self, Special, as_list, as_optional, special};
use super::{Budget, Error, Outcome, Val, failed, not_modelled};

/// A string costs a step for this many bytes.
pub(super) const BYTES_PER_STEP: usize = 16;

pub(super) fn unary(operator: &str, operand: &Val) -> Outcome {
    match (operator, operand) {
        ("!", Val::Bool(value)) => Ok(Val::Bool(!value)),
        ("-", Val::Int(value)) => value.checked_neg().map(Val::Int).ok_or_else(out_of_range),
        ("-", Val::Float(value)) => Ok(Val::Float(-value)),
        _ => no_overload(operator),
    }
}

pub(super) fn binary(operator: &str, left: &Val, right: &Val, budget: &Budget) -> Outcome {
    let order = || match (left, right) {
        (Val::Bytes(left), Val::Bytes(right)) => Ok(left.cmp(right)),
        _ => left.partial_cmp(right).map_or_else(|| no_overload(operator), Ok),
    };
    let holds = match operator {
        "==" => equal(left, right, budget),
        "!=" => equal(left, right, budget).map(|is_equal| !is_equal),
        "<" => order().map(Ordering::is_lt),
        "<=" => order().map(Ordering::is_le),
        ">" => order().map(Ordering::is_gt),
        ">=" => order().map(Ordering::is_ge),
        "in" => match (right, as_list(right)) {
            (Val::Map(map), _) => Ok(map.get(&values::key(left.clone())?).is_some()),
            (_, Some(items)) => is_among(left, items, budget),
            _ => no_overload(operator),
        },
        _ => return arithmetic(operator, left, right, budget),
    };
    holds.map(Val::Bool)
}

fn no_overload<T>(operator: &str) -> Outcome<T> {
    failed(format!("no such overload: '{operator}' does not take these types"))
}

fn out_of_range() -> Error {
    Error::Failed("overflow, or division by zero".into())
}

fn is_among(value: &Val, items: &[Val], budget: &Budget) -> Outcome<bool> {
    items.iter().map(|item| equal(value, item, budget)).find(|found| !matches!(found, Ok(false))).unwrap_or(Ok(false))
}

fn every(mut tests: impl Iterator<Item = Outcome<bool>>) -> Outcome<bool> {
    tests.find(|test| !matches!(test, Ok(true))).unwrap_or(Ok(true))
}

fn equal(left: &Val, right: &Val, budget: &Budget) -> Outcome<bool> {
    budget.spend(1 + if let Val::String(text) = left { text.len() / BYTES_PER_STEP } else { 0 })?;
    if let (Some(ours), Some(theirs)) = (as_list(left), as_list(right)) {
        let matches = |(ours, at_same_index)| {
            Ok(equal(ours, at_same_index, budget)? || (special(left).is_some() && is_among(ours, theirs, budget)?))
        };
        return Ok(ours.len() == theirs.len() && every(ours.iter().zip(theirs).map(matches))?);
    }
    match (left, right, as_optional(left).zip(as_optional(right))) {
        (Val::Map(ours), Val::Map(theirs), _) => {
            let matches = |(key, ours)| theirs.map.get(key).map_or(Ok(false), |theirs| equal(ours, theirs, budget));
            Ok(ours.map.len() == theirs.map.len() && every(ours.map.iter().map(matches))?)
        }
        (.., Some((Some(left), Some(right)))) => equal(left, right, budget),
        _ => Ok(values::readable(left.clone())? == values::readable(right.clone())?),
    }
}

fn arithmetic(operator: &str, left: &Val, right: &Val, budget: &Budget) -> Outcome {
    let whole = |a: i128, b: i128| match operator {
        "+" => a.checked_add(b),
        "-" => a.checked_sub(b),
        "*" => a.checked_mul(b),
        "/" => a.checked_div(b),
        _ => a.checked_rem(b),
    };
    let result = match (left, operator, right) {
        (Val::Int(a), _, Val::Int(b)) => whole((*a).into(), (*b).into()).and_then(|n| n.try_into().ok()).map(Val::Int),
        (Val::UInt(a), _, Val::UInt(b)) => {
            whole((*a).into(), (*b).into()).and_then(|n| n.try_into().ok()).map(Val::UInt)
        }
        (Val::Float(a), "+", Val::Float(b)) => Some(Val::Float(a + b)),
        (Val::Float(a), "-", Val::Float(b)) => Some(Val::Float(a - b)),
        (Val::Float(a), "*", Val::Float(b)) => Some(Val::Float(a * b)),
        (Val::Float(a), "/", Val::Float(b)) => Some(Val::Float(a / b)),
        (Val::Duration(a), "+", Val::Duration(b)) => a.checked_add(b).map(Val::Duration),
        (Val::Duration(a), "-", Val::Duration(b)) => a.checked_sub(b).map(Val::Duration),
        (Val::Timestamp(a), "-", Val::Timestamp(b)) => Some(Val::Duration(a.signed_duration_since(b))),
        (Val::Timestamp(time), "-", Val::Duration(span)) => time.checked_sub_signed(*span).map(Val::Timestamp),
        (Val::Timestamp(time), "+", Val::Duration(span)) | (Val::Duration(span), "+", Val::Timestamp(time)) => {
            time.checked_add_signed(*span).map(Val::Timestamp)
        }
        (_, "+", _) => return concatenate(left, right, budget),
        _ => return no_overload(operator),
    };
    result.ok_or_else(out_of_range)
}

fn concatenate(left: &Val, right: &Val, budget: &Budget) -> Outcome {
    match (left, right, as_list(left).zip(as_list(right))) {
        (Val::String(a), Val::String(b), _) => {
            budget.spend((a.len() + b.len()) / BYTES_PER_STEP).map(|()| format!("{a}{b}").into())
        }
        (Val::Bytes(a), Val::Bytes(b), _) => {
            budget.spend((a.len() + b.len()) / BYTES_PER_STEP).map(|()| [&a[..], &b[..]].concat().into())
        }
        _ if matches!(special(left), Some(Special::Unordered(_))) => not_modelled("'+' on a list of type set or map"),
        (.., Some((a, b))) => budget.spend(a.len() + b.len()).map(|()| values::list([a, b].concat())),
        _ => no_overload("+"),
    }
}
