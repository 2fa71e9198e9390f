//! What is refused of constants once the types are known.
//!
//! Upstream:
//! - `github.com/google/cel-go/cel`: `ValidateHomogeneousAggregateLiterals`, `ValidateRegexLiterals`
//! - `github.com/google/cel-go/interpreter`: `maybeOptimizeConstUnary`
//! - `github.com/google/cel-go/ext`: `stringFormatValidator.Validate`

use super::check::Checked;
use super::library::{self, format};
use super::syntax::{Call, Entry, Expr, Kind, Presence};
use super::{Budget, Error, Outcome, Type, Val, failed};
use crate::pattern;

impl Checked {
    pub(super) fn check_literals(&self) -> Outcome<()> {
        self.walk(&self.program.root, false)
    }

    /// The arguments of `format` may be of mixed types.
    fn walk(&self, expr: &Expr, may_mix: bool) -> Outcome<()> {
        match &expr.kind {
            Kind::List(items) if !may_mix => alike(items.iter().map(|item| self.type_of(item)))?,
            Kind::Map(entries) if !may_mix => {
                alike(entries.iter().map(|(key, _)| &self.types[key.id]))?;
                alike(entries.iter().map(|(_, value)| self.type_of(value)))?;
            }
            Kind::Call(call) => self.constants(call)?,
            _ => {}
        }
        let may_mix = may_mix || matches!(&expr.kind, Kind::Call(call) if call.name == "format");
        expr.children().into_iter().try_for_each(|child| self.walk(child, may_mix))
    }

    fn type_of(&self, (presence, expr): &Entry) -> &Type {
        let ty = &self.types[expr.id];
        ty.held().filter(|_| *presence == Presence::Optional).unwrap_or(ty)
    }

    fn constants(&self, Call { name, operands, .. }: &Call) -> Outcome<()> {
        match (name.as_str(), operands.as_slice()) {
            ("matches" | "find" | "findAll", [_, pattern, ..])
                if let Some(Val::String(pattern)) = pattern.literal() =>
            {
                (*pattern::fault(pattern))
                    .as_ref()
                    .map_or(Ok(()), |why| failed(format!("invalid {name} argument: {why}")))
            }
            ("bool" | "double" | "duration" | "int" | "string" | "timestamp" | "uint", [only])
                if let Some(value) = only.literal() =>
            {
                match library::call(name, std::slice::from_ref(value), &Budget::default()) {
                    Err(Error::Failed(why)) => failed(format!("invalid {name} argument: {why}")),
                    _ => Ok(()),
                }
            }
            ("format", [text, Expr { kind: Kind::List(items), .. }])
                if let Some(Val::String(text)) = text.literal() =>
            {
                format::check(text, &items.iter().map(|item| self.type_of(item)).collect::<Vec<_>>())
            }
            _ => Ok(()),
        }
    }
}

fn alike<'a>(mut types: impl Iterator<Item = &'a Type>) -> Outcome<()> {
    let Some(first) = types.next() else { return Ok(()) };
    types.find(|ty| *ty != first).map_or(Ok(()), |other| failed(format!("expected type '{first}' but found '{other}'")))
}
