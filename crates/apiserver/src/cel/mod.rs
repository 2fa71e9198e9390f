//! CEL, as validation rules use it. Neither its type check nor its cost estimate is modelled.
//!
//! The functions are kube-cel's. Parsing and control flow are ours, because cel 0.13's parser is slow and does not
//! bound a chain's depth, and its evaluator has no limit on work and fails on `a.?b` where `b` is absent.

mod evaluate;
mod functions;
mod macros;
mod operators;
mod parse;
mod tokens;
mod values;

use std::sync::Arc;

use kube_cel::cel::Value as Val;
use reconcile_sim_tree::Value;

pub(crate) use self::evaluate::Budget;
use self::evaluate::Evaluator;
use self::parse::Expr;
use crate::memo::Memo;

#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum Error {
    /// The real server would fail too.
    #[error("{0}")]
    Failed(String),
    /// The real server may have an answer.
    #[error("{0}")]
    NotModelled(String),
}

type Outcome<T = Val> = Result<T, Error>;

fn failed<T>(why: impl Into<String>) -> Outcome<T> {
    Err(Error::Failed(why.into()))
}

fn not_modelled<T>(what: impl Into<String>) -> Outcome<T> {
    Err(Error::NotModelled(what.into()))
}

pub(crate) struct Program {
    expr: Expr,
    pub(crate) uses_old_self: bool,
}

pub(crate) fn compiled(source: &str) -> Arc<Outcome<Program>> {
    static PROGRAMS: Memo<Outcome<Program>> = Memo::new(parse::program);
    PROGRAMS.get(source)
}

/// Checks the syntax, and nothing else. An expression that is nested too deeply for us passes.
pub(crate) fn compiles(source: &str) -> Result<(), String> {
    match &*compiled(source) {
        Err(Error::Failed(why)) => Err(why.clone()),
        _ => Ok(()),
    }
}

/// Whether every expression is true of these untyped variables. One that is false outweighs the errors of the others.
pub(crate) fn all_hold<'a>(
    sources: impl Iterator<Item = &'a str>,
    variables: &[(&'static str, &Value)],
    budget: &Budget,
) -> Outcome<bool> {
    let variables: Vec<_> = variables.iter().map(|(name, value)| (*name, values::typed(value, &Value::Null))).collect();
    let holds = |source| {
        let program = compiled(source);
        let program = (*program).as_ref().map_err(Error::clone)?;
        Evaluator { variables: variables.clone(), budget }.test(&program.expr)
    };
    values::truth(&evaluate::decide(false, sources.map(holds))?)
}

/// What a rule calls `self` or `oldSelf`.
#[derive(Clone)]
pub(crate) struct Input(Val);

impl Input {
    pub(crate) fn new(value: &Value, schema: &Value) -> Self {
        Self(values::typed(value, schema))
    }

    pub(crate) fn optional(input: Option<Self>) -> Self {
        Self(values::optional(input.map(|input| input.0)))
    }
}

impl Program {
    pub(crate) fn holds(&self, new: &Input, old: Option<&Input>, budget: &Budget) -> Outcome<bool> {
        self.run(new, old, budget).map(|result| result == Val::Bool(true))
    }

    /// The result, if it is a string.
    pub(crate) fn text(&self, new: &Input, old: Option<&Input>, budget: &Budget) -> Option<String> {
        if let Ok(Val::String(text)) = self.run(new, old, budget) { Some(text.to_string()) } else { None }
    }

    fn run(&self, new: &Input, old: Option<&Input>, budget: &Budget) -> Outcome {
        let mut variables = vec![("self", new.0.clone())];
        variables.extend(old.map(|old| ("oldSelf", old.0.clone())));
        Evaluator { variables, budget }.evaluate(&self.expr)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(source: &str) -> Outcome<bool> {
        let input = Input::new(&Value::list(0..100), &Value::Null);
        (*compiled(source)).as_ref().map_err(Error::clone)?.holds(&input, None, &Budget::default())
    }

    #[test]
    fn what_we_cannot_run_is_not_a_failure() {
        let sources = [
            "self.noSuchFunction()".to_owned(),
            "self.noSuchFunction() || 1 / 0 == 1".to_owned(),
            "self.all(a, self.all(b, self.all(c, self.all(d, self.all(e, true)))))".to_owned(),
            "lists.range(9000000000000).size() > 0".to_owned(),
            format!("[[1]]{} == []", ".map(x, x + x)".repeat(60)),
            format!("['ab']{} == []", ".map(x, x.replace('', x))".repeat(20)),
            format!("{}true{}", "(".repeat(50_000), ")".repeat(50_000)),
            format!("1{} > 0", " + 1".repeat(50_000)),
            format!("self{}", ".a".repeat(50_000)),
            format!("{}true", "!".repeat(50_000)),
        ];
        for source in sources {
            assert!(matches!(run(&source), Err(Error::NotModelled(_))), "{source:.60}");
        }
    }

    #[test]
    fn a_rule_that_is_cut_short_is_refused() {
        let source = r#"[{'é\u00e9': r"\d", ?b'\x00': self[?0x1]}.exists(k, -1.5e3 < 2u ? has(k.`a-b`) : """x""")]"#;
        assert_eq!(compiles(source), Ok(()));
        for (end, _) in source.char_indices() {
            assert!(compiles(&source[..end]).is_err(), "{}", &source[..end]);
        }
    }
}
