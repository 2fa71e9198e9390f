//! One distinct way in which a strategy fails.

use reconcile_sim_simulator::{Code, Finding, History, Reason};

use super::shrink::Shown;
use crate::Trace;

/// What tells one strategy's failures apart. A path would not do: one bug shows on any number of fields.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Symptom {
    pub(super) code: Code,
    pub(super) reason: Reason,
}

/// A strategy's failure, and a small trace that shows it.
#[derive(Debug, Clone, PartialEq)]
pub struct Failure {
    /// The candidate's name.
    pub strategy: String,
    /// The lowest case that shows it.
    pub case: u64,
    /// The mechanism, which at least one field of the finding has.
    pub reason: Reason,
    /// As the shrunk trace shows it.
    pub finding: Finding,
    /// Shrunk, with `expect`. Its name is `STRATEGY.CODE.REASON.seed-N.case-N`, and is safe as a file's name.
    pub trace: Trace,
}

impl Failure {
    pub(super) fn new(
        strategy: &str,
        Symptom { code, reason }: Symptom,
        (seed, case): (u64, u64),
        history: History,
        Shown { finding, run }: Shown,
    ) -> Self {
        let stem = strategy.replace(|symbol: char| !symbol.is_alphanumeric() && !"-.".contains(symbol), "_");
        let trace = Trace {
            name: format!("{stem}.{}.{}.seed-{seed}.case-{case}", code.name(), reason.name()),
            description: Some(format!("Shrunk from a generated history on which {strategy} shows {}.", code.name())),
            history,
            expect: [(strategy.into(), run.codes())].into(),
        };
        Self { strategy: strategy.into(), case, reason, finding, trace }
    }
}
