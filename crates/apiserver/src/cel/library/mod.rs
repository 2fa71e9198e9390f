//! The functions. Each library has a `call` that gives None for a name or for operands that are not its own.

mod amounts;
pub(super) mod authorizer;
pub(super) mod conversions;
pub(super) mod format;
pub(super) mod lists;
mod named_formats;
mod network;
mod optionals;
mod strings;
pub(super) mod time;

use super::{Budget, Outcome, Val, no_overload};

/// A method's target is its first operand.
pub(super) fn call(name: &str, operands: &[Val], budget: &Budget) -> Outcome {
    budget.work(operands.iter().filter_map(Val::as_str).map(|text| text.len() / 16).sum())?;
    (strings::call(name, operands, budget))
        .or_else(|| conversions::call(name, operands))
        .or_else(|| optionals::call(name, operands))
        .or_else(|| lists::call(name, operands, budget))
        .or_else(|| amounts::call(name, operands))
        .or_else(|| network::call(name, operands))
        .or_else(|| time::call(name, operands))
        .or_else(|| named_formats::call(name, operands))
        .or_else(|| authorizer::of_decision(name, operands))
        .unwrap_or_else(no_overload)
}

/// The value, or else this error.
fn or_fail(value: Option<Val>, why: &str) -> Outcome {
    value.map_or_else(|| super::failed(why), Ok)
}
