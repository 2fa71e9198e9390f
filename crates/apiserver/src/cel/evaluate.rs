//! Walks an expression's tree, within a limit on work.

use std::cell::Cell;
use std::collections::HashMap;

use kube_cel::cel::objects::Key;

use super::parse::{Entry, Expr, Presence};
use super::values::{self, Special, as_list, as_optional, optional, readable, truth};
use super::{Error, Outcome, Val, failed, functions, not_modelled, operators};

/// The steps that one object's rules may still take. They are not the real server's units of cost, so running out is
/// no reason to refuse.
pub(crate) struct Budget(Cell<usize>);

impl Default for Budget {
    fn default() -> Self {
        Self(Cell::new(5_000_000))
    }
}

impl Budget {
    pub(super) fn spend(&self, steps: usize) -> Outcome<()> {
        self.0.set(self.0.get().saturating_sub(steps));
        if self.0.get() == 0 { not_modelled("this much work") } else { Ok(()) }
    }
}

pub(super) struct Evaluator<'a> {
    /// Innermost last.
    pub(super) variables: Vec<(&'a str, Val)>,
    pub(super) budget: &'a Budget,
}

impl<'a> Evaluator<'a> {
    pub(super) fn evaluate(&mut self, expr: &'a Expr) -> Outcome {
        self.budget.spend(1)?;
        match expr {
            Expr::Literal(value) => Ok(value.clone()),
            Expr::Name(name) => self.named(name),
            Expr::List(entries) => {
                let items = entries.iter().filter_map(|entry| self.entry(entry).transpose());
                items.collect::<Outcome<_>>().map(values::list)
            }
            Expr::Map(entries) => self.map(entries),
            Expr::Message => not_modelled("a message literal"),
            Expr::Select(of, name, presence) => {
                if self.namespace(of).is_some() {
                    return not_modelled(format!("a qualified name that ends in {name}"));
                }
                look_up(&self.evaluate(of)?, *presence, |of| field(of, name), || name.to_string())
            }
            Expr::Index(of, key, presence) => {
                let (of, key) = (self.evaluate(of)?, self.evaluate(key)?);
                look_up(&of, *presence, |of| item(of, &key), || format!("{key:?}"))
            }
            Expr::Call(target, name, arguments) => self.call(target.as_deref(), name, arguments),
            Expr::Unary(operator, operand) => operators::unary(operator, &self.evaluate(operand)?),
            Expr::Binary(operator, left, right) => {
                operators::binary(operator, &self.evaluate(left)?, &self.evaluate(right)?, self.budget)
            }
            Expr::Logic(decisive, terms) => decide(*decisive, terms.iter().map(|term| self.test(term))),
            Expr::Conditional(parts) => {
                let [condition, then, otherwise] = &**parts;
                let branch = if self.test(condition)? { then } else { otherwise };
                self.evaluate(branch)
            }
        }
    }

    pub(super) fn test(&mut self, expr: &'a Expr) -> Outcome<bool> {
        truth(&self.evaluate(expr)?)
    }

    fn variable(&self, name: &str) -> Option<&Val> {
        self.variables.iter().rev().find(|(bound, _)| *bound == name).map(|(_, value)| value)
    }

    fn named(&self, name: &str) -> Outcome {
        const TYPES: [&str; 10] =
            ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];
        let ty = || TYPES.into_iter().find(|ty| *ty == name).map(|ty| Special::Type(ty).into());
        self.variable(name).cloned().or_else(ty).map_or_else(|| not_modelled(format!("the name {name}")), readable)
    }

    /// The `sets` of `sets.contains(a, b)`.
    fn namespace(&self, expr: &'a Expr) -> Option<&'a str> {
        if let Expr::Name(name) = expr { self.variable(name).is_none().then_some(name) } else { None }
    }

    fn entry(&mut self, (presence, expr): &'a Entry) -> Outcome<Option<Val>> {
        let value = self.evaluate(expr)?;
        Ok(match as_optional(&value) {
            Some(held) if *presence == Presence::Optional => held.cloned(),
            _ => Some(value),
        })
    }

    fn map(&mut self, entries: &'a [(Expr, Entry)]) -> Outcome {
        let mut map = HashMap::new();
        for (key, entry) in entries {
            let key = values::key(self.evaluate(key)?)?;
            map.extend(self.entry(entry)?.map(|value| (key, value)));
        }
        Ok(values::map(map))
    }

    fn call(&mut self, target: Option<&'a Expr>, name: &str, arguments: &'a [Expr]) -> Outcome {
        if let Some(namespace) = target.and_then(|target| self.namespace(target)) {
            return self.call(None, &format!("{namespace}.{name}"), arguments);
        }
        if let (None, "has", [Expr::Select(of, name, _)]) = (target, name, arguments) {
            let of = self.evaluate(of)?;
            let held = as_optional(&of).unwrap_or(Some(&of));
            return Ok(Val::Bool(held.map(|of| field(of, name)).transpose()?.flatten().is_some()));
        }
        let target = target.map(|target| self.evaluate(target)).transpose()?;
        if let Some(outcome) = target.as_ref().and_then(|target| self.expand(target, name, arguments)) {
            return outcome;
        }
        let is_method = target.is_some();
        let operands = target.map(Ok).into_iter().chain(arguments.iter().map(|argument| self.evaluate(argument)));
        functions::call(name, is_method, &operands.collect::<Outcome<Vec<_>>>()?, self.budget)
    }
}

/// One decisive term outweighs the errors of the others, in whatever order they come.
pub(super) fn decide(decisive: bool, terms: impl Iterator<Item = Outcome<bool>>) -> Outcome {
    let mut outcome = Ok(Val::Bool(!decisive));
    for term in terms {
        match term {
            Ok(value) if value == decisive => return Ok(Val::Bool(decisive)),
            // A term that we could not run might have been decisive.
            Err(error @ Error::NotModelled(_)) => outcome = Err(error),
            Err(error) if outcome.is_ok() => outcome = Err(error),
            _ => {}
        }
    }
    outcome
}

/// Once a path is optional, the rest of it is too.
fn look_up(
    of: &Val,
    presence: Presence,
    find: impl Fn(&Val) -> Outcome<Option<Val>>,
    key: impl Fn() -> String,
) -> Outcome {
    let find = |of| find(of)?.map(readable).transpose();
    match as_optional(of) {
        Some(held) => Ok(optional(held.map(find).transpose()?.flatten())),
        None if presence == Presence::Optional => find(of).map(optional),
        None => find(of)?.map_or_else(|| failed(format!("no such key: {}", key())), Ok),
    }
}

fn field(of: &Val, name: &str) -> Outcome<Option<Val>> {
    let Val::Map(map) = of else { return not_modelled(format!("the field {name} of what is not an object")) };
    let escaped = || name.contains("__").then(|| map.map.get(&Key::from(values::unescaped(name)))).flatten();
    Ok(map.map.get(&Key::from(name)).or_else(escaped).cloned())
}

fn item(of: &Val, key: &Val) -> Outcome<Option<Val>> {
    match (of, as_list(of), key) {
        (Val::Map(map), ..) => Ok(map.get(&values::key(key.clone())?).cloned()),
        (_, Some(items), Val::Int(index)) => {
            Ok(usize::try_from(*index).ok().and_then(|index| items.get(index)).cloned())
        }
        _ => not_modelled("an index of this type"),
    }
}
