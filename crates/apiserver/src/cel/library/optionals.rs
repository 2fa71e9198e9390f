//! Optionals, but for the methods that evaluate their arguments only if they must.

use super::or_fail;
use crate::cel::{Outcome, Val, no_overload};

pub(super) fn call(name: &str, operands: &[Val]) -> Option<Outcome> {
    Some(Ok(match (name, operands) {
        ("optional.none", []) => Val::Optional(None),
        ("optional.of", [value]) => Val::optional(Some(value.clone())),
        ("optional.ofNonZeroValue", [value]) => Val::optional((!is_zero(value)).then(|| value.clone())),
        ("hasValue", [Val::Optional(held)]) => held.is_some().into(),
        ("value", [Val::Optional(held)]) => {
            return Some(or_fail(held.as_deref().cloned(), "optional.none() dereference"));
        }
        ("first", [Val::List(list)]) => Val::optional(list.items.first().cloned()),
        ("last", [Val::List(list)]) => Val::optional(list.items.last().cloned()),
        ("optional.unwrap" | "unwrapOpt", [Val::List(list)]) => {
            let held = |item: &Val| {
                if let Val::Optional(held) = item { held.as_deref().cloned().map(Ok) } else { Some(no_overload()) }
            };
            return Some(list.items.iter().filter_map(held).collect::<Outcome<Vec<_>>>().map(Val::list));
        }
        _ => return None,
    }))
}

fn is_zero(value: &Val) -> bool {
    match value {
        Val::Null | Val::Bool(false) | Val::Int(0) | Val::Uint(0) | Val::Duration(0) => true,
        Val::Double(number) => *number == 0.0,
        _ => value.size() == 0,
    }
}
