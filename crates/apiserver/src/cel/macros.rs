//! Tells the calls that are macros, or functions with a dot in their name, from ordinary ones.

use super::syntax::{Call, Expr, Form, Kind, Macro, Presence};
use super::{Outcome, failed, overloads};

/// `node` numbers a new expression.
pub(super) fn expand(mut call: Call, node: impl FnOnce(Kind) -> Expr) -> Outcome<Kind> {
    if !call.is_method {
        return if call.name == "has" && call.operands.len() == 1 {
            has(call.operands.remove(0))
        } else {
            Ok(Kind::Call(call))
        };
    }
    let namespace = if let Kind::Name(name) = &call.operands[0].kind { name.as_str() } else { "" };
    let qualified = format!("{namespace}.{}", call.name);
    if overloads::named(&qualified).next().is_some() {
        call.operands.remove(0);
        return Ok(Kind::Call(Call { name: qualified.into(), is_method: false, ..call }));
    }
    let (form, variables) = match (call.name.as_str(), call.operands.len() - 1) {
        ("bind", 3) if namespace == "cel" => {
            // The value that is bound takes the place of the target.
            call.operands[0] = call.operands.remove(2);
            (Form::Bind, 1)
        }
        ("all", count @ (2 | 3)) => (Form::All, count - 1),
        ("exists", count @ (2 | 3)) => (Form::Exists, count - 1),
        ("exists_one" | "existsOne", count @ (2 | 3)) => (Form::ExistsOne, count - 1),
        ("map", 2 | 3) | ("filter", 2) => (Form::ToList, 1),
        ("transformList", 3 | 4) => (Form::ToList, 2),
        ("transformMap", 3 | 4) => (Form::ToMap, 2),
        ("transformMapEntry", 3 | 4) => (Form::ToEntries, 2),
        ("sortBy", 2) => (Form::SortBy, 1),
        ("optMap", 2) => (Form::OptMap, 1),
        ("optFlatMap", 2) => (Form::OptFlatMap, 1),
        _ => return Ok(Kind::Call(call)),
    };
    let mut names = Vec::new();
    for variable in call.operands.drain(1..=variables) {
        match variable.kind {
            Kind::Name(name) if !names.contains(&name) => names.push(name),
            _ => return failed(format!("argument of {} must be a simple name, used once", call.name)),
        }
    }
    if call.name == "filter" {
        call.operands.push(node(Kind::Name(names[0].clone())));
    }
    let (target, body) = (call.operands.remove(0), call.operands.remove(call.operands.len() - 1));
    Ok(Kind::Macro(Box::new(Macro { form, target, names, filter: call.operands.pop(), body })))
}

fn has(argument: Expr) -> Outcome<Kind> {
    match argument.kind {
        Kind::Select(of, name, Presence::Required) => Ok(Kind::Has(of, name)),
        _ => failed("invalid argument to has() macro"),
    }
}
