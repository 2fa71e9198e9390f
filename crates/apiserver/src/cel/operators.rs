//! Comparison and arithmetic.

use std::cmp::Ordering;
use std::sync::Arc;

use jiff::SignedDuration;

use super::library::time;
use super::values::{Key, List};
use super::{Budget, Outcome, Val, failed, no_overload, not_modelled};

pub(super) fn apply(operator: &str, operands: &[Val], budget: &Budget) -> Outcome {
    Ok(match (operator, operands) {
        ("!", [Val::Bool(value)]) => (!value).into(),
        ("-", [Val::Int(value)]) => value.checked_neg().map_or_else(overflow, |value| Ok(value.into()))?,
        ("-", [Val::Double(value)]) => Val::Double(-value),
        ("==", [left, right]) => equal(left, right, budget)?.into(),
        ("!=", [left, right]) => (!equal(left, right, budget)?).into(),
        ("<", [left, right]) => compare(left, right)?.is_lt().into(),
        ("<=", [left, right]) => compare(left, right)?.is_le().into(),
        (">", [left, right]) => compare(left, right)?.is_gt().into(),
        (">=", [left, right]) => compare(left, right)?.is_ge().into(),
        ("in", [key, Val::Map(map)]) => map.get(key).is_some().into(),
        ("in", [value, Val::List(list)]) => position(value, list.items.iter(), budget)?.is_some().into(),
        ("+" | "-" | "*" | "/" | "%", [left, right]) => arithmetic(operator, left, right, budget)?,
        _ => return no_overload(),
    })
}

fn overflow<T>() -> Outcome<T> {
    failed("integer overflow")
}

/// The sum of no items is an integer here, whatever their type would be.
fn mismatch<T>(left: &Val, right: &Val) -> Outcome<T> {
    match (left, right) {
        (Val::Int(0), Val::Duration(_) | Val::Double(_) | Val::Uint(_))
        | (Val::Duration(_) | Val::Double(_) | Val::Uint(_), Val::Int(0)) => not_modelled("the sum of an empty list"),
        _ => no_overload(),
    }
}

pub(super) fn compare(left: &Val, right: &Val) -> Outcome<Ordering> {
    let as_double = |value: &Val| match value {
        Val::Int(number) => Some(*number as f64),
        Val::Uint(number) => Some(*number as f64),
        Val::Double(number) => Some(*number),
        _ => None,
    };
    Ok(match (left, right) {
        (Val::Bool(a), Val::Bool(b)) => a.cmp(b),
        (Val::Int(a), Val::Int(b)) | (Val::Duration(a), Val::Duration(b)) => a.cmp(b),
        (Val::Uint(a), Val::Uint(b)) => a.cmp(b),
        (Val::Int(a), Val::Uint(b)) => i128::from(*a).cmp(&i128::from(*b)),
        (Val::Uint(a), Val::Int(b)) => i128::from(*a).cmp(&i128::from(*b)),
        (Val::String(a), Val::String(b)) => a.cmp(b),
        (Val::Bytes(a), Val::Bytes(b)) => a.cmp(b),
        (Val::Timestamp(a), Val::Timestamp(b)) => a.cmp(b),
        _ => match as_double(left).zip(as_double(right)) {
            Some((a, b)) => a.partial_cmp(&b).map_or_else(|| failed("NaN values cannot be ordered"), Ok)?,
            None => return mismatch(left, right),
        },
    })
}

pub(super) fn position<'a>(
    value: &Val,
    items: impl Iterator<Item = &'a Val>,
    budget: &Budget,
) -> Outcome<Option<usize>> {
    for (index, item) in items.enumerate() {
        if equal(value, item, budget)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

pub(super) fn every(mut tests: impl Iterator<Item = Outcome<bool>>) -> Outcome<bool> {
    tests.find(|test| !matches!(test, Ok(true))).unwrap_or(Ok(true))
}

fn equal(left: &Val, right: &Val, budget: &Budget) -> Outcome<bool> {
    budget.work(1 + left.as_str().map_or(0, |text| text.len() / 64))?;
    Ok(match (left, right) {
        (Val::Unreadable(why), _) | (_, Val::Unreadable(why)) => return failed(why.as_str()),
        (Val::Null, Val::Null) | (Val::Optional(None), Val::Optional(None)) => true,
        (Val::Optional(Some(a)), Val::Optional(Some(b))) => equal(a, b, budget)?,
        (Val::List(ours), Val::List(theirs)) => {
            let matches = |(at_same_index, theirs)| {
                Ok(equal(at_same_index, theirs, budget)?
                    || (ours.unordered.is_set() && position(theirs, ours.items.iter(), budget)?.is_some()))
            };
            ours.items.len() == theirs.items.len() && every(ours.items.iter().zip(&theirs.items).map(matches))?
        }
        (Val::Map(ours), Val::Map(theirs)) => {
            let matches =
                |(key, ours): (&Key, _)| theirs.get(&key.to_val()).map_or(Ok(false), |it| equal(ours, it, budget));
            ours.entries.len() == theirs.entries.len() && every(ours.entries.iter().map(matches))?
        }
        (Val::Type(a), Val::Type(b)) | (Val::Format(a), Val::Format(b)) => a == b,
        (Val::Quantity(a), Val::Quantity(b)) => a.0 == b.0,
        (Val::Url(a), Val::Url(b)) => a == b,
        (Val::Ip(a), Val::Ip(b)) => a == b,
        (Val::Cidr(a), Val::Cidr(b)) => a == b,
        (Val::Semver(a), Val::Semver(b)) => a.cmp_precedence(b).is_eq(),
        _ => compare(left, right).is_ok_and(Ordering::is_eq),
    })
}

pub(super) fn arithmetic(operator: &str, left: &Val, right: &Val, budget: &Budget) -> Outcome {
    fn whole<T: TryFrom<i128>>(operator: &str, a: impl Into<i128>, b: impl Into<i128>) -> Outcome<T> {
        let (a, b) = (a.into(), b.into());
        let result = match operator {
            "+" => a.checked_add(b),
            "-" => a.checked_sub(b),
            "*" => a.checked_mul(b),
            "/" if b == 0 => return failed("division by zero"),
            "/" => a.checked_div(b),
            _ if b == 0 => return failed("modulus by zero"),
            _ => a.checked_rem(b),
        };
        result.and_then(|result| result.try_into().ok()).map_or_else(overflow, Ok)
    }
    let moved = |time: jiff::Timestamp, nanos: i128| {
        time::in_range(time.checked_add(SignedDuration::from_nanos_i128(nanos)).ok())
    };
    Ok(match (left, operator, right) {
        (Val::Int(a), _, Val::Int(b)) => Val::Int(whole(operator, *a, *b)?),
        (Val::Uint(a), _, Val::Uint(b)) => Val::Uint(whole(operator, *a, *b)?),
        (Val::Double(a), "+", Val::Double(b)) => Val::Double(a + b),
        (Val::Double(a), "-", Val::Double(b)) => Val::Double(a - b),
        (Val::Double(a), "*", Val::Double(b)) => Val::Double(a * b),
        (Val::Double(a), "/", Val::Double(b)) => Val::Double(a / b),
        (Val::Duration(a), "+" | "-", Val::Duration(b)) => Val::Duration(whole(operator, *a, *b)?),
        (Val::Timestamp(a), "-", Val::Timestamp(b)) => {
            Val::Duration(whole(operator, a.as_nanosecond(), b.as_nanosecond())?)
        }
        (Val::Timestamp(time), "-", Val::Duration(span)) => moved(*time, -i128::from(*span))?,
        (Val::Timestamp(time), "+", Val::Duration(span)) | (Val::Duration(span), "+", Val::Timestamp(time)) => {
            moved(*time, (*span).into())?
        }
        (Val::String(a), "+", Val::String(b)) => {
            budget.allocate(a.len() + b.len()).map(|()| format!("{a}{b}").into())?
        }
        (Val::Bytes(a), "+", Val::Bytes(b)) => {
            budget.allocate(a.len() + b.len()).map(|()| Val::Bytes([&a[..], &b[..]].concat().into()))?
        }
        (Val::List(a), "+", Val::List(b)) => joined(a, &b.items, budget)?,
        _ => return mismatch(left, right),
    })
}

/// A set gains only new items, and in a list of type `map` an item replaces the one with its key.
fn joined(list: &List, more: &[Val], budget: &Budget) -> Outcome {
    budget.allocate_items(list.items.len() + more.len())?;
    let mut items = list.items.clone();
    if list.unordered.is_null() {
        items.extend_from_slice(more);
        return Ok(Val::list(items));
    }
    let keys = list.unordered["x-kubernetes-list-map-keys"].items();
    let identity = |item: &Val| match item {
        Val::Map(map) if !keys.is_empty() => {
            Val::list(keys.iter().map(|key| map.get(&key.str().into()).cloned().unwrap_or(Val::Null)))
        }
        _ => item.clone(),
    };
    let mut identities: Vec<_> = items.iter().map(identity).collect();
    for item in more {
        match position(&identity(item), identities.iter(), budget)? {
            Some(index) => items[index] = item.clone(),
            None => {
                identities.push(identity(item));
                items.push(item.clone());
            }
        }
    }
    Ok(Val::List(Arc::new(List { items, unordered: list.unordered.clone() })))
}
