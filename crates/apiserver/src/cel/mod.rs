//! CEL, as the server compiles, prices and runs it.
//!
//! No Rust crate has its type check, its cost model or the exact behaviour of its libraries, and a rule must pass here
//! just when it passes there. An expression is parsed once for all servers. The [check](Scope::check) is made when the
//! object that holds it is written, and evaluation then goes by the values alone.
//!
//! Upstream:
//! - `k8s.io/apiserver/pkg/cel/environment`: `baseOpts`
//! - `k8s.io/apiserver/pkg/cel/library`, and the packages `checker`, `interpreter` and `ext` of `github.com/google/cel-go`

mod budget;
mod check;
mod declared;
mod estimate;
mod evaluate;
mod input;
mod library;
mod literals;
mod macros;
mod operators;
mod overloads;
mod parse;
mod scope;
mod syntax;
#[cfg(test)]
mod tests;
mod tokens;
mod types;
mod url;
mod values;

use std::sync::Arc;

pub(crate) use self::budget::Budget;
pub(crate) use self::check::Checked;
pub(crate) use self::declared::Declared;
pub(crate) use self::evaluate::Activation;
pub(crate) use self::scope::Scope;
use self::syntax::Program;
pub(crate) use self::types::Type;
pub(crate) use self::values::Val;
use crate::memo::Memo;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub(crate) enum Error {
    /// The real server would fail too.
    #[error("{0}")]
    Failed(String),
    /// It would stop for the cost, and run no more rules.
    #[error("{0}")]
    TooCostly(&'static str),
    /// It may have an answer.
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

fn no_overload<T>() -> Outcome<T> {
    failed("no such overload")
}

fn parsed(source: &str) -> Outcome<Arc<Program>> {
    static PROGRAMS: Memo<Outcome<Arc<Program>>> = Memo::new(|source| parse::program(source).map(Arc::new));
    (*PROGRAMS.get(source)).clone()
}

/// Whether a rule is one about a change.
pub(crate) fn uses_old_self(source: &str) -> bool {
    parsed(source).is_ok_and(|program| program.uses_old_self)
}
