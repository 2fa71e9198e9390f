//! The methods that choose when to evaluate their arguments: comprehensions, and those of optionals.

use std::collections::HashMap;

use super::evaluate::{Evaluator, decide};
use super::parse::Expr;
use super::values::{self, as_list, as_optional, optional, truth};
use super::{Outcome, Val, failed, not_modelled};

/// A list's index and item, or a map's key and value.
type Pair = (Val, Val);

/// What a comprehension calls the two halves of a pair.
type Names<'a> = [Option<&'a str>; 2];

impl<'a> Evaluator<'a> {
    /// None if this is an ordinary method.
    pub(super) fn expand(&mut self, target: &Val, name: &str, arguments: &'a [Expr]) -> Option<Outcome> {
        if let Some(held) = as_optional(target) {
            return self.on_optional(held, name, arguments);
        }
        let (names, body) = match (name, arguments) {
            (
                "all" | "exists" | "existsOne" | "exists_one" | "transformList" | "transformMap",
                [Expr::Name(key), Expr::Name(value), body @ ..],
            ) if !body.is_empty() => ([Some(key.as_str()), Some(value.as_str())], body),
            ("all" | "exists" | "existsOne" | "exists_one" | "filter" | "map", [Expr::Name(only), body @ ..]) => {
                let only = Some(only.as_str());
                (if matches!(target, Val::Map(_)) { [only, None] } else { [None, only] }, body)
            }
            _ => return None,
        };
        Some(self.pairs(target).and_then(|pairs| self.comprehend(name, &pairs, names, body)))
    }

    fn on_optional(&mut self, held: Option<&Val>, name: &str, arguments: &'a [Expr]) -> Option<Outcome> {
        Some(match (name, arguments, held.cloned()) {
            ("hasValue", [], held) => Ok(Val::Bool(held.is_some())),
            ("value", [], None) => failed("the optional has no value"),
            ("value", [], Some(value)) | ("orValue", [_], Some(value)) => values::readable(value),
            ("or" | "orValue", [other], None) => self.evaluate(other),
            ("or", [_], held) | ("optMap" | "optFlatMap", [_, _], held @ None) => Ok(optional(held)),
            ("optMap" | "optFlatMap", [Expr::Name(variable), body], Some(value)) => {
                let mapped = self.with([None, Some(variable)], &(Val::Null, value), body);
                if name == "optMap" { mapped.map(Some).map(optional) } else { mapped }
            }
            _ => return None,
        })
    }

    fn pairs(&self, target: &Val) -> Outcome<Vec<Pair>> {
        let pairs: Vec<_> = match (target, as_list(target)) {
            (_, Some(items)) => (0..).map(Val::Int).zip(items.iter().cloned()).collect(),
            (Val::Map(map), _) => {
                let mut entries: Vec<_> = map.map.iter().collect();
                // Hash order must not reach a result.
                entries.sort_by_key(|(key, _)| *key);
                entries.into_iter().map(|(key, value)| (key.into(), value.clone())).collect()
            }
            _ => return not_modelled("a comprehension over this type"),
        };
        self.budget.spend(pairs.len()).map(|()| pairs)
    }

    fn with(&mut self, names: Names<'a>, (key, value): &Pair, expr: &'a Expr) -> Outcome {
        let outer = self.variables.len();
        self.variables
            .extend(names.into_iter().zip([key, value]).filter_map(|(name, bound)| Some((name?, bound.clone()))));
        let outcome = self.evaluate(expr);
        self.variables.truncate(outer);
        outcome
    }

    fn comprehend(&mut self, name: &str, pairs: &[Pair], names: Names<'a>, body: &'a [Expr]) -> Outcome {
        let (filter, transform) = match (name, body) {
            ("all" | "exists", [test]) => {
                return decide(name == "exists", pairs.iter().map(|pair| truth(&self.with(names, pair, test)?)));
            }
            ("existsOne" | "exists_one" | "filter", [test]) => (Some(test), None),
            ("map" | "transformList" | "transformMap", [transform]) => (None, Some(transform)),
            ("map" | "transformList" | "transformMap", [test, transform]) => (Some(test), Some(transform)),
            _ => return not_modelled(format!("this form of {name}")),
        };
        let mut kept = Vec::new();
        for pair in pairs {
            if filter.map_or(Ok(true), |test| truth(&self.with(names, pair, test)?))? {
                let itself = || Ok(if names[1].is_some() { &pair.1 } else { &pair.0 }.clone());
                kept.push((pair, transform.map_or_else(itself, |transform| self.with(names, pair, transform))?));
            }
        }
        match name {
            "existsOne" | "exists_one" => Ok(Val::Bool(kept.len() == 1)),
            "transformMap" => {
                let entries = kept.into_iter().map(|((key, _), value)| Ok((values::key(key.clone())?, value)));
                entries.collect::<Outcome<HashMap<_, _>>>().map(values::map)
            }
            _ => Ok(values::list(kept.into_iter().map(|(_, value)| value).collect())),
        }
    }
}
