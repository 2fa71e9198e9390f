//! Quantities and semantic versions, which share their comparisons.

use std::cmp::Ordering;
use std::sync::Arc;

use semver::Version;

use super::or_fail;
use crate::cel::{Outcome, Val, not_modelled};
use crate::quantity::Quantity;

const NANOS: i128 = 1_000_000_000;
/// Past this, `Quantity::nanos` stops growing.
const MOST_NANOS: u128 = 10_u128.pow(35);

pub(super) fn call(name: &str, operands: &[Val]) -> Option<Outcome> {
    let part = |number: u64| Val::Int(number.cast_signed());
    Some(Ok(match (name, operands) {
        ("isQuantity", [Val::String(text)]) => Quantity::parse(text).is_some().into(),
        ("quantity", [Val::String(text)]) => {
            return Some(or_fail(quantity(text), "quantities must match the regular expression"));
        }
        ("sign", [Val::Quantity(amount)]) => Val::Int(amount.0.nanos().signum() as i64),
        ("isInteger", [Val::Quantity(amount)]) => integer(amount).is_some().into(),
        ("asInteger", [Val::Quantity(amount)]) => {
            return Some(or_fail(integer(amount), "cannot convert value to integer"));
        }
        ("add" | "sub", [left @ Val::Quantity(_), Val::Int(right)]) => {
            return call(name, &[left.clone(), quantity(&right.to_string())?]);
        }
        ("add" | "sub" | "asApproximateFloat", _)
            if operands
                .iter()
                .any(|it| matches!(it, Val::Quantity(it) if it.0.nanos().unsigned_abs() >= MOST_NANOS)) =>
        {
            return Some(not_modelled("arithmetic on a quantity this large"));
        }
        ("asApproximateFloat", [Val::Quantity(amount)]) => Val::Double(amount.0.nanos() as f64 / NANOS as f64),
        ("add" | "sub", [Val::Quantity(left), Val::Quantity(right)]) => {
            let (ours, theirs) = (left.0.nanos(), right.0.nanos() * if name == "add" { 1 } else { -1 });
            let scale = |(a, b): (i64, i64)| {
                if theirs == 0 {
                    a
                } else if ours == 0 {
                    b
                } else {
                    a.min(b)
                }
            };
            Val::Quantity(Arc::new((left.0.with_nanos(ours + theirs), left.1.zip(right.1).map(scale))))
        }
        ("isSemver", [Val::String(text), lenient @ ..]) => version(text, lenient).is_some().into(),
        ("semver", [Val::String(text), lenient @ ..]) => {
            return Some(or_fail(version(text, lenient).map(|it| Val::Semver(it.into())), "invalid semantic version"));
        }
        ("major", [Val::Semver(version)]) => part(version.major),
        ("minor", [Val::Semver(version)]) => part(version.minor),
        ("patch", [Val::Semver(version)]) => part(version.patch),
        ("isGreaterThan", _) => order(operands)?.is_gt().into(),
        ("isLessThan", _) => order(operands)?.is_lt().into(),
        ("compareTo", _) => Val::Int(order(operands)? as i64),
        _ => return None,
    }))
}

fn quantity(text: &str) -> Option<Val> {
    Some(Val::Quantity(Arc::new((Quantity::parse(text)?, Quantity::scale_of(text)))))
}

/// It goes by the spelling, so `1000m` is none.
fn integer((quantity, scale): &(Quantity, Option<i64>)) -> Option<Val> {
    scale.filter(|scale| *scale >= 0)?;
    (quantity.nanos() / NANOS).try_into().ok().map(Val::Int)
}

fn order(operands: &[Val]) -> Option<Ordering> {
    match operands {
        [Val::Quantity(a), Val::Quantity(b)] => Some(a.0.cmp(&b.0)),
        [Val::Semver(a), Val::Semver(b)] => Some(a.cmp_precedence(b)),
        _ => None,
    }
}

/// A lenient one may start with `v`, have leading zeros, and lack its last numbers.
fn version(text: &str, lenient: &[Val]) -> Option<Version> {
    if !matches!(lenient, [Val::Bool(true)]) {
        return text.parse().ok();
    }
    let mut parts = Vec::new();
    for mut part in text.strip_prefix('v').unwrap_or(text).splitn(3, '.') {
        while let Some(rest) =
            part.strip_prefix('0').filter(|rest| rest.starts_with(|next: char| next.is_ascii_digit()))
        {
            part = rest;
        }
        parts.push(part);
    }
    parts.resize(3, "0");
    parts.join(".").parse().ok()
}
