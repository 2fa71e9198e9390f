//! The most that a rule can cost, by the sizes that its schema allows. A CRD stands or falls by the exact figure, so this
//! follows the server even where that is odd.
//!
//! Upstream:
//! - `github.com/google/cel-go/checker`: `coster.cost`
//! - `k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel`: `sizeEstimator.EstimateSize`

mod calls;
mod size;

use self::calls::Operand;
use self::size::{Entries, Place, Size};
use super::check::Checked;
use super::syntax::{Call, Expr, Form, Kind, Macro, Presence};
use super::{Declared, Type, Val};

const NEW_LIST: u64 = 10;
const NEW_MAP: u64 = 30;
const NEW_MESSAGE: u64 = 40;

impl Checked {
    /// `root` is what the rule calls `self`.
    pub(crate) fn most_cost(&self, root: &Declared, minor: u32) -> u64 {
        Estimator { checked: self, root, minor, locals: Vec::new() }.estimate(&self.program.root).cost
    }
}

#[derive(Clone, Default)]
struct Estimate<'a> {
    cost: u64,
    /// None if nothing bounds it.
    size: Option<Size>,
    entries: Option<Entries>,
    place: Place<'a>,
}

impl Estimate<'_> {
    fn costing(cost: u64) -> Self {
        Self { cost, ..Self::default() }
    }

    fn size(&self) -> Size {
        self.size.unwrap_or(Size::UNKNOWN)
    }
}

fn sum(costs: impl IntoIterator<Item = u64>) -> u64 {
    costs.into_iter().fold(0, u64::saturating_add)
}

fn is_scalar(ty: &Type) -> bool {
    matches!(ty.held().unwrap_or(ty).name(), "bool" | "double" | "duration" | "int" | "timestamp" | "uint")
}

struct Estimator<'a> {
    checked: &'a Checked,
    root: &'a Declared,
    minor: u32,
    /// Innermost last.
    locals: Vec<(&'a str, Estimate<'a>)>,
}

impl<'a> Estimator<'a> {
    fn ty(&self, expr: &Expr) -> &'a Type {
        &self.checked.types[expr.id]
    }

    fn estimate(&mut self, expr: &'a Expr) -> Estimate<'a> {
        let own = self.own(expr);
        let known = own.place.size().or(is_scalar(self.ty(expr)).then_some(Size::exactly(1)));
        // What a variable ranges over counts last, and what a call gives first.
        let size = if matches!(expr.kind, Kind::Name(_)) { known.or(own.size) } else { own.size.or(known) };
        Estimate { size, ..own }
    }

    fn all(&mut self, exprs: impl Iterator<Item = &'a Expr>) -> Vec<Estimate<'a>> {
        exprs.map(|expr| self.estimate(expr)).collect()
    }

    fn own(&mut self, expr: &'a Expr) -> Estimate<'a> {
        let total = |parts: &[Estimate]| sum(parts.iter().map(|part| part.cost));
        let widest = |parts: &[Estimate]| parts.iter().map(Estimate::size).reduce(Size::union).unwrap_or_default();
        let global = Estimate { place: Place::At(self.root), ..Estimate::costing(1) };
        match &expr.kind {
            Kind::Literal(value) => {
                let size = if matches!(value, Val::String(_) | Val::Bytes(_)) { value.size() } else { 1 };
                Estimate { size: Some(Size::exactly(size)), ..Estimate::default() }
            }
            Kind::Name(name) => match self.locals.iter().rfind(|(local, _)| local == name) {
                Some((_, local)) => Estimate { cost: 1, ..local.clone() },
                None => global,
            },
            Kind::List(items) => {
                let items = self.all(items.iter().map(|(_, item)| item));
                Estimate {
                    size: Some(Size::exactly(items.len() as u64)),
                    entries: Some(Entries { key: Size::exactly(1), value: widest(&items) }),
                    ..Estimate::costing(sum([NEW_LIST, total(&items)]))
                }
            }
            Kind::Map(entries) => {
                let keys = self.all(entries.iter().map(|(key, _)| key));
                let values = self.all(entries.iter().map(|(_, (_, value))| value));
                Estimate {
                    size: Some(Size::exactly(keys.len() as u64)),
                    entries: Some(Entries { key: widest(&keys), value: widest(&values) }),
                    ..Estimate::costing(sum([NEW_MAP, total(&keys), total(&values)]))
                }
            }
            Kind::Select(..) if self.ty(expr).name() == "type" => global,
            Kind::Select(of, name, Presence::Required) => {
                let is_typed = matches!(self.ty(of), Type::Object(_)) || self.ty(of).name() == "map";
                let of = self.estimate(of);
                Estimate {
                    place: of.place.field(name, self.root),
                    ..Estimate::costing(sum([of.cost, is_typed.into()]))
                }
            }
            Kind::Select(of, _, Presence::Optional) => Estimate::costing(sum([self.estimate(of).cost, 1])),
            Kind::Has(..) | Kind::Logic(..) => Estimate::costing(total(&self.all(expr.children().into_iter()))),
            Kind::Message(..) => Estimate::costing(sum([NEW_MESSAGE, total(&self.all(expr.children().into_iter()))])),
            Kind::Conditional(parts) => {
                let [condition, then, otherwise] = parts.each_ref().map(|part| self.estimate(part));
                Estimate {
                    size: Some(then.size().union(otherwise.size())),
                    entries: Entries::union(then.entries, otherwise.entries),
                    ..Estimate::costing(sum([condition.cost, then.cost.max(otherwise.cost)]))
                }
            }
            Kind::Call(call) => self.call(expr.id, call),
            Kind::Macro(it) if matches!(it.form, Form::OptMap | Form::OptFlatMap | Form::Bind) => {
                self.binding(expr, it)
            }
            Kind::Macro(it) => self.comprehension(it),
        }
    }

    /// The dearest of the overloads that it may mean.
    fn call(&mut self, id: usize, call: &'a Call) -> Estimate<'a> {
        let given = self.all(call.operands.iter());
        let operands: Vec<_> = (call.operands.iter().zip(&given))
            .map(|(expr, it)| Operand { ty: self.ty(expr), size: it.size, place: it.place, literal: expr.literal() })
            .collect();
        let mut whole = Estimate::default();
        for overload in &self.checked.overloads[id] {
            let (cost, size) = calls::estimate(&call.name, overload, &operands, self.minor);
            whole.cost = whole.cost.max(cost);
            whole.size = whole.size.into_iter().chain(size).reduce(Size::union);
            match (call.name.as_str(), overload.operands.first().map_or("", Type::name)) {
                ("dyn", _) => (whole.size, whole.entries) = (given[0].size, given[0].entries),
                ("+", "list") => whole.entries = Entries::union(given[0].entries, given[1].entries),
                ("[]", "list" | "map") => {
                    (whole.size, whole.place) = (given[0].entries.map(|it| it.value), given[0].place.item(self.root));
                }
                _ => {}
            }
        }
        Estimate { cost: sum(given.iter().map(|operand| operand.cost).chain([whole.cost])), ..whole }
    }

    /// `optMap` and `optFlatMap` read their target twice.
    fn binding(&mut self, expr: &Expr, Macro { form, target, names, body, .. }: &'a Macro) -> Estimate<'a> {
        let size = is_scalar(self.ty(target)).then_some(Size::exactly(1));
        let target = self.estimate(target).cost;
        self.locals.push((&names[0], Estimate { size, ..Estimate::default() }));
        let body = self.estimate(body);
        self.locals.pop();
        let none = if is_scalar(self.ty(expr)) { Size::exactly(1) } else { Size::UNKNOWN };
        let cost = sum([target, 1, target, 1, NEW_LIST, body.cost, u64::from(*form == Form::OptMap)]);
        Estimate {
            size: Some(if *form == Form::OptMap { none } else { none.union(body.size()) }),
            ..Estimate::costing(cost)
        }
    }

    fn comprehension(&mut self, Macro { form, target, names, filter, body }: &'a Macro) -> Estimate<'a> {
        let (is_list, body_type) = (self.ty(target).name() == "list", self.ty(body));
        let range = self.estimate(target);
        let variable = |place, size| Estimate { place, size, ..Estimate::default() };
        let key = variable(range.place.key(self.root), range.entries.map(|it| it.key));
        let item = variable(range.place.item(self.root), range.entries.map(|it| it.value));
        let bound = if is_list && names.len() == 1 { vec![item] } else { vec![key, item] };
        let outer = self.locals.len();
        self.locals.extend(names.iter().map(AsRef::as_ref).zip(bound));
        let (filter, body) = (filter.as_ref().map_or(0, |filter| self.estimate(filter).cost), self.estimate(body));
        self.locals.truncate(outer);

        // What the server's expansion adds to each round, and once.
        let (each, once) = match form {
            Form::All => (3, 1),
            Form::Exists => (4, 1),
            Form::ExistsOne => (2, 2),
            Form::ToMap => (3, NEW_MAP + 1),
            Form::ToEntries => (2, NEW_MAP + 1),
            Form::SortBy => (NEW_LIST + 2, sum([2 * NEW_LIST + 3, calls::sorting(range.size(), body_type)])),
            _ => (NEW_LIST + 2, NEW_LIST + 1),
        };
        let cost = sum([range.cost, once, range.size().max.saturating_mul(sum([each, filter, body.cost]))]);
        let entries = Entries { key: Size::exactly(1), value: body.size().union(Size::default()) };
        let size = match form {
            Form::All | Form::Exists | Form::ExistsOne => Size::exactly(1),
            Form::SortBy => range.size().times(range.size()),
            _ => range.size(),
        };
        Estimate { size: Some(size), entries: (*form == Form::ToList).then_some(entries), ..Estimate::costing(cost) }
    }
}
