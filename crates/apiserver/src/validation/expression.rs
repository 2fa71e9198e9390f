//! A CEL expression in an object that is being written.

use super::field::At;
use crate::cel::{Checked, Error, Scope, Type};

/// None if it is refused, or cannot be checked here. With no `results`, it may be of any type.
pub(super) fn check(source: At, scope: &Scope, results: &[Type]) -> Option<Checked> {
    match scope.check(source.str().trim()) {
        Ok(checked) if results.is_empty() || results.contains(checked.ty()) => return Some(checked),
        Ok(checked) => source.invalid(format_args!("must evaluate to a {}, and not to {}", results[0], checked.ty())),
        Err(Error::NotModelled(what)) => source.not_modelled(format_args!("{what}, in the CEL expression at {source}")),
        Err(why) => source.invalid(format_args!("compilation failed: {why}")),
    }
    None
}

/// The same for one that must be given.
pub(super) fn require(source: At, scope: &Scope, results: &[Type]) -> Option<Checked> {
    if source.str().trim().is_empty() {
        source.missing("expression is not specified");
        return None;
    }
    check(source, scope, results)
}
