//! The type check. It stops at the first fault.
//!
//! Upstream:
//! - `github.com/google/cel-go/checker`: `checker.check`, `checker.resolveOverload`

use std::slice::from_ref;
use std::sync::Arc;

use reconcile_sim_tree::Text;

use super::overloads::{self, Overload};
use super::syntax::{Call, Entry, Expr, Form, Kind, Macro, Presence, Program};
use super::types::{Inference, listed};
use super::values::type_named;
use super::{Outcome, Scope, Type, failed, not_modelled, parsed};
use crate::names::is_reserved_in_cel;

/// A type can double with each step of a short expression.
const MAX_TYPE_SIZE: usize = 200;

/// An expression that has passed, with the type of each part and the overloads that each call may mean.
pub(crate) struct Checked {
    pub(super) program: Arc<Program>,
    pub(super) types: Vec<Type>,
    pub(super) overloads: Vec<Vec<&'static Overload>>,
}

impl Checked {
    pub(crate) fn ty(&self) -> &Type {
        &self.types[self.program.root.id]
    }
}

impl Scope {
    pub(crate) fn check(&self, source: &str) -> Outcome<Checked> {
        let program = parsed(source)?;
        let mut checker = Checker {
            scope: self,
            locals: Vec::new(),
            inference: Inference::default(),
            types: vec![Type::Dyn; program.count],
            overloads: vec![Vec::new(); program.count],
        };
        checker.check(&program.root)?;
        let Checker { inference, types, overloads, .. } = checker;
        let types = types.iter().map(|ty| inference.resolve(ty).substituted(&|_| Type::Dyn)).collect();
        let checked = Checked { program, types, overloads };
        checked.check_literals().map(|()| checked)
    }
}

struct Checker<'a> {
    scope: &'a Scope,
    /// Innermost last.
    locals: Vec<(&'a str, Type)>,
    inference: Inference,
    types: Vec<Type>,
    overloads: Vec<Vec<&'static Overload>>,
}

fn undeclared<T>(name: &str) -> Outcome<T> {
    failed(format!("undeclared reference to '{name}'"))
}

impl<'a> Checker<'a> {
    fn check(&mut self, expr: &'a Expr) -> Outcome<Type> {
        let ty = self.infer(expr).map(|ty| self.inference.resolve(&ty))?;
        if ty.size() > MAX_TYPE_SIZE {
            return not_modelled("a type this large");
        }
        self.types[expr.id] = ty.clone();
        Ok(ty)
    }

    fn infer(&mut self, expr: &'a Expr) -> Outcome<Type> {
        Ok(match &expr.kind {
            Kind::Literal(value) => Type::named(value.type_name().trim_end_matches("_type")),
            Kind::Name(name) => match self.locals.iter().rfind(|(local, _)| local == name) {
                Some((_, ty)) => ty.clone(),
                None => self.global(name).map_or_else(|| undeclared(name), Ok)?,
            },
            Kind::List(items) => {
                let types = items.iter().map(|item| self.entry(item)).collect::<Outcome<_>>()?;
                Type::list(self.join(types))
            }
            Kind::Map(entries) => {
                let pairs = entries.iter().map(|(key, value)| Ok((self.check(key)?, self.entry(value)?)));
                let (keys, values) = pairs.collect::<Outcome<_>>()?;
                Type::map(self.join(keys), self.join(values))
            }
            Kind::Message(name, fields) => self.message(name, fields)?,
            Kind::Select(..) if let Some(ty) = expr.qualified_name().and_then(|name| self.global(&name)) => ty,
            Kind::Select(of, name, presence) => {
                let of = self.check(of)?;
                let field = field(of.held().unwrap_or(&of), name)?;
                if of.held().is_some() || *presence == Presence::Optional { Type::optional(field) } else { field }
            }
            Kind::Has(of, name) => {
                let of = self.check(of)?;
                field(of.held().unwrap_or(&of), name).map(|_| Type::named("bool"))?
            }
            Kind::Call(call) => self.call(expr.id, call)?,
            Kind::Logic(_, terms) => terms.iter().try_for_each(|term| self.test(term)).map(|()| Type::named("bool"))?,
            Kind::Conditional(parts) => {
                let given = parts.iter().map(|part| self.check(part)).collect::<Outcome<Vec<_>>>()?;
                let result = self.inference.variable();
                if !self.inference.all_fit(&given, &[Type::named("bool"), result.clone(), result.clone()]) {
                    return failed(format!("found no matching overload for '_?_:_' applied to '({})'", listed(&given)));
                }
                result
            }
            Kind::Macro(it) => self.expansion(it)?,
        })
    }

    fn global(&self, name: &str) -> Option<Type> {
        if name == "authorizer.requestResource" {
            return self.scope.get("authorizer").map(|_| Type::named("ResourceCheck"));
        }
        self.scope.get(name).cloned().or_else(|| type_named(name).map(|_| Type::named("type")))
    }

    fn expect(&mut self, given: &Type, wanted: &Type) -> Outcome<()> {
        let fits = self.inference.all_fit(from_ref(given), from_ref(wanted));
        if fits { Ok(()) } else { failed(format!("expected type '{wanted}' but found '{given}'")) }
    }

    fn test(&mut self, expr: &'a Expr) -> Outcome<()> {
        let given = self.check(expr)?;
        self.expect(&given, &Type::named("bool"))
    }

    fn entry(&mut self, (presence, expr): &'a Entry) -> Outcome<Type> {
        let ty = self.check(expr)?;
        if *presence == Presence::Optional { self.held_by(&ty) } else { Ok(ty) }
    }

    fn held_by(&mut self, optional: &Type) -> Outcome<Type> {
        let held = self.inference.variable();
        self.expect(optional, &Type::optional(held.clone()))?;
        Ok(if optional.is_open() { Type::Dyn } else { self.inference.resolve(&held) })
    }

    fn join(&mut self, types: Vec<Type>) -> Type {
        let joined = types.into_iter().reduce(|a, b| match self.inference.all_fit(from_ref(&a), from_ref(&b)) {
            true => a.most_general(&b),
            false => Type::Dyn,
        });
        joined.unwrap_or_else(|| self.inference.variable())
    }

    fn message(&mut self, name: &str, fields: &'a [(Text, Entry)]) -> Outcome<Type> {
        let ty = Type::named(name);
        if !self.scope.has_patches || !(is_patched_object(&ty) || name == "JSONPatch") {
            return undeclared(name);
        }
        for (name, entry) in fields {
            let given = self.entry(entry)?;
            self.expect(&given, &field(&ty, name)?)?;
        }
        Ok(ty)
    }

    fn call(&mut self, id: usize, Call { name, is_method, operands }: &'a Call) -> Outcome<Type> {
        let given = operands.iter().map(|operand| self.check(operand)).collect::<Outcome<Vec<_>>>()?;
        let Scope { minor, has_patches, .. } = *self.scope;
        let is_allowed =
            |overload: &&Overload| overload.since < minor && (has_patches || name != "jsonpatch.escapeKey");
        let known: Vec<_> = overloads::named(name).filter(is_allowed).collect();
        if known.is_empty() {
            return undeclared(name);
        }
        let mut result: Option<Type> = None;
        for overload in known.into_iter().filter(|overload| overload.is_method == *is_method) {
            let variables = [self.inference.variable(), self.inference.variable()];
            let fresh = |ty: &Type| ty.substituted(&|number| variables[number].clone());
            if self.inference.all_fit(&given, &overload.operands.iter().map(fresh).collect::<Vec<_>>()) {
                let own = self.inference.resolve(&fresh(&overload.result));
                result = Some(if result.is_none_or(|earlier| earlier == own) { own } else { Type::Dyn });
                self.overloads[id].push(overload);
            }
        }
        let (target, arguments) = given.split_at(usize::from(*is_method));
        let target = target.first().map(|ty| format!("{ty}.")).unwrap_or_default();
        let name = if name.starts_with(char::is_alphabetic) { name.to_string() } else { format!("_{name}_") };
        result.map_or_else(
            || failed(format!("found no matching overload for '{name}' applied to '{target}({})'", listed(arguments))),
            Ok,
        )
    }

    fn expansion(&mut self, Macro { form, target, names, filter, body }: &'a Macro) -> Outcome<Type> {
        match form {
            Form::SortBy if overloads::named("sort").any(|it| it.since >= self.scope.minor) => {
                return undeclared("sortBy");
            }
            Form::Bind if self.scope.get("device").is_none() => return undeclared("cel"),
            _ => {}
        }
        let target = self.check(target)?;
        let bound = match (form, target.name(), target.parameters(), names.len()) {
            (Form::Bind, ..) => vec![target.clone()],
            (Form::OptMap | Form::OptFlatMap, ..) => vec![self.held_by(&target)?],
            (_, "list", [item], 2) => vec![Type::named("int"), item.clone()],
            (_, "list" | "map", parameters, _) => parameters.to_vec(),
            _ if target.is_open() => vec![Type::Dyn; 2],
            _ => return failed(format!("expression of type '{target}' cannot be range of a comprehension")),
        };
        let outer = self.locals.len();
        self.locals.extend(names.iter().map(AsRef::as_ref).zip(bound.iter().cloned()));
        filter.iter().try_for_each(|filter| self.test(filter))?;
        let body = self.check(body)?;
        self.locals.truncate(outer);
        Ok(match form {
            Form::All | Form::Exists | Form::ExistsOne => {
                self.expect(&body, &Type::named("bool")).map(|()| Type::named("bool"))?
            }
            Form::ToList => Type::list(body),
            Form::ToMap => Type::map(bound[0].clone(), body),
            Form::ToEntries => {
                let map = Type::map(self.inference.variable(), self.inference.variable());
                self.expect(&body, &map).map(|()| map)?
            }
            Form::SortBy if target.name() == "map" || !is_ordered(&body) => {
                return failed(format!("found no matching overload for 'sortBy' of '{target}' by '{body}'"));
            }
            Form::SortBy => Type::list(bound[0].clone()),
            Form::OptMap => Type::optional(body),
            Form::OptFlatMap => self.held_by(&body).map(|_| body)?,
            Form::Bind => body,
        })
    }
}

fn is_ordered(ty: &Type) -> bool {
    ty.is_open() || overloads::named("sort").any(|overload| overload.result.parameters() == from_ref(ty))
}

/// `Object`, or a part of it such as `Object.spec`.
fn is_patched_object(ty: &Type) -> bool {
    ty.name().split('.').next() == Some("Object")
}

fn field(of: &Type, name: &str) -> Outcome<Type> {
    let found = match (of, of.name(), name) {
        (Type::Object(fields), ..) if is_reserved_in_cel(name) => {
            fields.get(name).or(fields.get(&format!("__{name}__"))).cloned()
        }
        (Type::Object(fields), ..) => fields.get(name).cloned(),
        (_, "map", _) => of.parameters().last().cloned(),
        (_, "JSONPatch", "op" | "path" | "from") => Some(Type::named("string")),
        (_, "JSONPatch", name) => (name == "value").then_some(Type::Dyn),
        _ if of.is_open() || is_patched_object(of) => Some(Type::Dyn),
        _ => return failed(format!("type '{of}' does not support field selection")),
    };
    found.map_or_else(|| failed(format!("undefined field '{name}'")), Ok)
}
