//! Walks an expression's tree.

mod comprehension;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::Arc;

use reconcile_sim_tree::{MAX_DEPTH, Text, Value};

use super::declared::unescaped;
use super::syntax::{Call, Entry, Expr, Kind, Presence};
use super::values::{Key, Map, type_named};
use super::{Budget, Error, Outcome, Val, budget, failed, library, no_overload, not_modelled, operators, parsed};
use crate::{Permission, User};

/// A policy's variable may need another, and each has a tree of its own on the stack.
const MAX_NESTING: usize = 200;

/// Says why a user has a permission, if they do.
pub(crate) type Authorize<'a> = &'a dyn Fn(&User, &Permission) -> Option<String>;

/// What the names in an expression stand for.
pub(crate) struct Activation<'a> {
    pub(crate) names: Vec<(&'static str, Val)>,
    /// A policy's `variables`, each with a `name` and an `expression`.
    pub(crate) variables: &'a [Value],
    pub(crate) authorize: Authorize<'a>,
    /// The variables that have been needed so far.
    known: RefCell<BTreeMap<usize, Outcome>>,
    nesting: Cell<usize>,
}

impl Activation<'_> {
    pub(crate) fn new(names: Vec<(&'static str, Val)>) -> Self {
        Self { names, variables: &[], authorize: &|_, _| None, known: RefCell::default(), nesting: Cell::new(0) }
    }

    pub(crate) fn evaluate(&self, source: &str, budget: &Budget) -> Outcome {
        let program = parsed(source)?;
        budget.expression(|| Evaluator { activation: self, locals: Vec::new(), budget }.evaluate(&program.root))
    }

    /// Whether every one of some match conditions is true. One that is false outweighs the errors of the others.
    pub(crate) fn all_hold(&self, conditions: &[Value]) -> Outcome<bool> {
        let budget = Budget::default();
        let holds = |condition: &Value| {
            let source = condition["expression"].str();
            self.evaluate(source, &budget)
                .and_then(|result| result.truth())
                .map_err(|error| error.in_expression(source))
        };
        decide(false, conditions.iter().map(holds))
    }

    /// The message that an expression gives, if that is one line of text.
    pub(crate) fn message(&self, source: &Value, budget: &Budget) -> Option<String> {
        const MAX_BYTES: usize = 5 << 10;
        let result = self.evaluate(source.as_str()?, budget).ok()?;
        let text = result.as_str()?.trim();
        ((1..=MAX_BYTES).contains(&text.len()) && !text.contains('\n')).then(|| text.into())
    }

    fn variable(&self, name: &str, budget: &Budget) -> Outcome {
        let Some(index) = self.variables.iter().rposition(|variable| variable["name"] == name) else {
            return failed(format!("no such key: {name}"));
        };
        if let Some(known) = self.known.borrow().get(&index) {
            return known.clone();
        }
        let outcome = self.evaluate(self.variables[index]["expression"].str(), budget);
        let outcome = outcome.and_then(|value| check_depth(&value, 0, budget).map(|()| value));
        self.known.borrow_mut().insert(index, outcome.clone());
        outcome
    }
}

impl Error {
    /// As admission words it.
    pub(crate) fn in_expression(self, source: &str) -> Self {
        match self {
            Self::NotModelled(_) => self,
            _ => Self::Failed(format!("expression '{source}' resulted in error: {self}")),
        }
    }
}

/// Each variable could wrap the one before it.
fn check_depth(value: &Val, depth: usize, budget: &Budget) -> Outcome<()> {
    budget.work(1)?;
    let inner = |value| check_depth(value, depth + 1, budget);
    match value {
        _ if depth > MAX_DEPTH => not_modelled("a value this deep"),
        Val::List(list) => list.items.iter().try_for_each(inner),
        Val::Map(map) => map.entries.values().try_for_each(inner),
        Val::Optional(Some(held)) => inner(held),
        _ => Ok(()),
    }
}

struct Evaluator<'a> {
    activation: &'a Activation<'a>,
    /// Innermost last.
    locals: Vec<(&'a str, Val)>,
    budget: &'a Budget,
}

impl<'a> Evaluator<'a> {
    fn evaluate(&mut self, expr: &'a Expr) -> Outcome {
        self.budget.work(1)?;
        let nesting = &self.activation.nesting;
        let outer = nesting.replace(nesting.get() + 1);
        let outcome = if outer < MAX_NESTING { self.step(expr) } else { not_modelled("variables this deep") };
        nesting.set(outer);
        outcome
    }

    fn step(&mut self, expr: &'a Expr) -> Outcome {
        match &expr.kind {
            Kind::Literal(value) => Ok(value.clone()),
            Kind::Name(name) => self.budget.charge(1).and_then(|()| self.named(name)),
            Kind::List(items) => {
                // The server builds a constant one beforehand.
                self.budget.charge(if items.iter().all(|(_, item)| item.literal().is_some()) { 0 } else { 10 })?;
                self.budget.allocate_items(items.len())?;
                items.iter().filter_map(|item| self.entry(item).transpose()).collect::<Outcome<Vec<_>>>().map(Val::list)
            }
            Kind::Map(entries) => self.map(entries),
            Kind::Message(name, fields) => self.message(name, fields),
            Kind::Select(of, name, presence) => self.select(expr, of, name, *presence),
            Kind::Has(of, _) if self.is_variables(of) => Ok(true.into()),
            Kind::Has(of, name) => Ok(match self.evaluate(of)? {
                Val::Optional(None) => false,
                Val::Optional(Some(held)) => field(&held, name).is_some(),
                of => field(&of, name).is_some(),
            }
            .into()),
            Kind::Call(call) => self.call(call),
            Kind::Logic(decisive, terms) => decide(*decisive, terms.iter().map(|term| self.test(term))).map(Val::Bool),
            Kind::Conditional(parts) => {
                let branch = if self.test(&parts[0])? { &parts[1] } else { &parts[2] };
                self.evaluate(branch)
            }
            Kind::Macro(it) => self.expansion(it),
        }
    }

    fn test(&mut self, expr: &'a Expr) -> Outcome<bool> {
        self.evaluate(expr)?.truth()
    }

    fn bound(&self, name: &str) -> Option<&Val> {
        let local = self.locals.iter().rfind(|(local, _)| *local == name);
        local.or_else(|| self.activation.names.iter().find(|(global, _)| *global == name)).map(|(_, value)| value)
    }

    fn named(&self, name: &str) -> Outcome {
        match self.bound(name) {
            Some(value) => value.readable(),
            None => type_named(name).map_or_else(|| not_modelled(format!("the name {name}")), Ok),
        }
    }

    fn is_variables(&self, expr: &Expr) -> bool {
        matches!(&expr.kind, Kind::Name(name) if name == "variables" && self.bound(name).is_none())
    }

    fn select(&mut self, whole: &Expr, of: &'a Expr, name: &str, presence: Presence) -> Outcome {
        self.budget.charge(1)?;
        if self.is_variables(of) {
            let value = self.activation.variable(name, self.budget)?;
            return Ok(if presence == Presence::Optional { Val::optional(Some(value)) } else { value });
        }
        if matches!(name, "requestResource" | "Duration" | "Timestamp" | "IP" | "CIDR")
            && let Some(Ok(value)) = whole.qualified_name().map(|name| self.named(&name))
        {
            return Ok(value);
        }
        look_up(&self.evaluate(of)?, presence, |of| Ok(field(of, name)), || format!("no such key: {name}"))
    }

    fn entry(&mut self, (presence, expr): &'a Entry) -> Outcome<Option<Val>> {
        match (presence, self.evaluate(expr)?) {
            (Presence::Required, value) => Ok(Some(value)),
            (Presence::Optional, Val::Optional(held)) => Ok(held.map(Arc::unwrap_or_clone)),
            (Presence::Optional, _) => failed("cannot initialize optional entry from non-optional value"),
        }
    }

    fn map(&mut self, entries: &'a [(Expr, Entry)]) -> Outcome {
        let is_constant = entries.iter().all(|(key, (_, value))| key.literal().and(value.literal()).is_some());
        self.budget.charge(if is_constant { 0 } else { 30 })?;
        self.budget.allocate_items(2 * entries.len())?;
        let mut map = BTreeMap::new();
        for (key, entry) in entries {
            let key = Key::of(&self.evaluate(key)?)?;
            map.extend(self.entry(entry)?.map(|value| (key, value)));
        }
        Ok(Val::map(map))
    }

    fn message(&mut self, name: &str, fields: &'a [(Text, Entry)]) -> Outcome {
        self.budget.charge(40)?;
        let mut map = Map { message: Some(name.into()), ..Map::default() };
        for (field, entry) in fields {
            map.entries.extend(self.entry(entry)?.map(|value| (Key::String(field.clone()), value)));
        }
        Ok(Val::Map(Arc::new(map)))
    }

    fn call(&mut self, Call { name, operands, .. }: &'a Call) -> Outcome {
        if let ("or" | "orValue", [first, second]) = (name.as_str(), operands.as_slice()) {
            return match self.evaluate(first)? {
                Val::Optional(None) => self.evaluate(second),
                Val::Optional(Some(held)) if name == "orValue" => held.readable(),
                present @ Val::Optional(_) => Ok(present),
                _ => no_overload(),
            };
        }
        let values = operands.iter().map(|operand| self.evaluate(operand)).collect::<Outcome<Vec<_>>>()?;
        // The server makes a set of a constant list beforehand.
        let is_constant =
            |expr: &Expr| matches!(&expr.kind, Kind::List(all) if all.iter().all(|it| it.1.literal().is_some()));
        self.budget.charge(if name == "in" && is_constant(&operands[1]) {
            0
        } else {
            budget::of_call(name, &values)
        })?;
        match (name.as_str(), values.as_slice()) {
            ("[]" | "[?]", [of, key]) => {
                let presence = if name == "[]" { Presence::Required } else { Presence::Optional };
                let what = if matches!(of, Val::List(_)) { "index out of bounds" } else { "no such key" };
                let missing = || format!("{what}: {}", library::conversions::to_text(key).unwrap_or_default());
                look_up(of, presence, |of| item(of, key), missing)
            }
            (_, [Val::Check(check), arguments @ ..]) if name != "type" => {
                library::authorizer::call(name, check, arguments, self.activation.authorize)
            }
            _ if name == "in" || !name.starts_with(char::is_alphabetic) => operators::apply(name, &values, self.budget),
            _ => library::call(name, &values, self.budget),
        }
    }
}

/// One decisive term outweighs the errors of the others, in whatever order they come.
fn decide(decisive: bool, terms: impl Iterator<Item = Outcome<bool>>) -> Outcome<bool> {
    let mut outcome = Ok(!decisive);
    for term in terms {
        match term {
            Ok(value) if value == decisive => return Ok(decisive),
            // A term that we could not run might have been decisive, and nothing may be left to run the rest with.
            Err(Error::TooCostly(_) | Error::NotModelled(_)) => return term,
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
    find: impl for<'v> Fn(&'v Val) -> Outcome<Option<&'v Val>>,
    missing: impl Fn() -> String,
) -> Outcome {
    let find = |of| find(of)?.map(Val::readable).transpose();
    match of {
        Val::Optional(held) => Ok(Val::optional(held.as_deref().map(find).transpose()?.flatten())),
        _ if presence == Presence::Optional => find(of).map(Val::optional),
        _ => find(of)?.map_or_else(|| failed(missing()), Ok),
    }
}

fn field<'v>(of: &'v Val, name: &str) -> Option<&'v Val> {
    let Val::Map(map) = of else { return None };
    let escaped = || name.contains("__").then(|| map.entries.get(&Key::String(unescaped(name).into()))).flatten();
    map.entries.get(&Key::String(name.into())).or_else(escaped)
}

fn item<'v>(of: &'v Val, key: &Val) -> Outcome<Option<&'v Val>> {
    let index = match (of, key) {
        (Val::Map(map), _) => return Ok(map.get(key)),
        (_, Val::Int(index)) => usize::try_from(*index).ok(),
        (_, Val::Uint(index)) => usize::try_from(*index).ok(),
        (_, Val::Double(index)) if index.fract() == 0.0 => usize::try_from(*index as i64).ok(),
        (Val::List(_), _) => return no_overload(),
        _ => None,
    };
    Ok(if let Val::List(list) = of { index.and_then(|index| list.items.get(index)) } else { None })
}
