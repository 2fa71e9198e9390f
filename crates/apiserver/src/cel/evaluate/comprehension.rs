//! The macros, which bind names and choose when to evaluate their arguments.

use std::collections::BTreeMap;

use super::{Evaluator, decide};
use crate::cel::library::lists;
use crate::cel::syntax::{Expr, Form, Macro};
use crate::cel::values::Key;
use crate::cel::{Outcome, Val, budget, failed, no_overload};

impl<'a> Evaluator<'a> {
    pub(super) fn expansion(&mut self, it: &'a Macro) -> Outcome {
        let target = self.evaluate(&it.target)?;
        let has_two_names = it.names.len() == 2;
        match (it.form, &target) {
            (Form::Bind, _) => self.with(it, &[target], &it.body),
            (Form::OptMap | Form::OptFlatMap, Val::Optional(None)) => Ok(target),
            (Form::OptMap | Form::OptFlatMap, Val::Optional(Some(held))) => {
                let mapped = self.with(it, &[held.readable()?], &it.body)?;
                Ok(if it.form == Form::OptMap { Val::optional(Some(mapped)) } else { mapped })
            }
            (Form::OptMap | Form::OptFlatMap, _) => no_overload(),
            (_, Val::List(list)) => {
                let first = |index, item: &Val| if has_two_names { Val::count(index) } else { item.clone() };
                self.fold(it, list.items.iter().enumerate().map(|(index, item)| [first(index, item), item.clone()]))
            }
            (_, Val::Map(map)) => self.fold(it, map.entries.iter().map(|(key, value)| [key.to_val(), value.clone()])),
            _ => failed(format!("got '{}', expected iterable type", target.type_name())),
        }
    }

    fn with(&mut self, it: &'a Macro, values: &[Val], expr: &'a Expr) -> Outcome {
        let outer = self.locals.len();
        self.locals.extend(it.names.iter().map(AsRef::as_ref).zip(values.iter().cloned()));
        let outcome = self.evaluate(expr);
        self.locals.truncate(outer);
        outcome
    }

    /// The charges are those of the server's expansion, which gathers into a variable.
    fn fold(&mut self, it: &'a Macro, rounds: impl Iterator<Item = [Val; 2]>) -> Outcome {
        self.budget.charge(1)?;
        if let Form::All | Form::Exists = it.form {
            let is_exists = it.form == Form::Exists;
            let test = |values: [Val; 2]| {
                self.budget.charge(3 + u64::from(is_exists))?;
                self.with(it, &values, &it.body)?.truth()
            };
            return decide(is_exists, rounds.map(test)).map(Val::Bool);
        }
        let mut kept = Vec::new();
        for values in rounds {
            if it.filter.as_ref().map_or(Ok(true), |filter| self.with(it, &values, filter)?.truth())? {
                self.budget.charge(if matches!(it.form, Form::ToList | Form::SortBy) { 12 } else { 2 })?;
                let result = self.with(it, &values, &it.body)?;
                let [first, _] = values;
                kept.push((first, result));
            }
        }
        match it.form {
            Form::ExistsOne => {
                let hits = kept.iter().map(|(_, result)| result.truth().map(usize::from)).sum::<Outcome<usize>>()?;
                Ok((hits == 1).into())
            }
            Form::ToMap => {
                kept.into_iter().map(|(key, value)| Ok((Key::of(&key)?, value))).collect::<Outcome<_>>().map(Val::map)
            }
            Form::ToEntries => self.merged(kept.iter().map(|(_, entries)| entries)),
            Form::SortBy => {
                self.budget.charge(budget::scaled((kept.len() as u64).pow(2), 2.0))?;
                lists::sorted_by(kept)
            }
            _ => Ok(Val::list(kept.into_iter().map(|(_, result)| result))),
        }
    }

    fn merged<'v>(&self, maps: impl Iterator<Item = &'v Val>) -> Outcome {
        let mut all = BTreeMap::new();
        for map in maps {
            let Val::Map(map) = map else { return no_overload() };
            self.budget.allocate_items(2 * map.entries.len())?;
            if map.entries.iter().any(|(key, value)| all.insert(key.clone(), value.clone()).is_some()) {
                return failed("insert failed: key already exists");
            }
        }
        Ok(Val::map(all))
    }
}
