//! What makes the exit status 1.

use std::collections::BTreeSet;
use std::fmt;

use reconcile_sim_simulator::Code;

use super::{Report, RunReport, TraceReport};

pub(crate) struct Failure<'a> {
    pub(super) trace: &'a str,
    cause: Cause<'a>,
}

enum Cause<'a> {
    Unexpected(&'a RunReport, &'a BTreeSet<Code>),
    NamedStrategyHasFindings(&'a RunReport),
    NoneIsClean,
}

impl Report {
    pub(crate) fn failures(&self) -> impl Iterator<Item = Failure<'_>> {
        self.traces.iter().flat_map(|trace| self.causes(trace).map(|cause| Failure { trace: &trace.name, cause }))
    }

    fn causes<'a>(&self, trace: &'a TraceReport) -> impl Iterator<Item = Cause<'a>> {
        let of_runs = trace.runs.iter().filter_map(|run| match &run.expected {
            Some(expected) => (!run.meets(expected)).then_some(Cause::Unexpected(run, expected)),
            None => (self.strategies_were_named && !run.is_clean()).then_some(Cause::NamedStrategyHasFindings(run)),
        });
        let is_open_question = !self.strategies_were_named && trace.runs.iter().all(|run| run.expected.is_none());
        of_runs.chain((is_open_question && !trace.runs.iter().any(RunReport::is_clean)).then_some(Cause::NoneIsClean))
    }
}

impl RunReport {
    /// An ignored finding is neither unexpected nor missing.
    pub(super) fn meets(&self, expected: &BTreeSet<Code>) -> bool {
        let shown = self.codes();
        shown.is_subset(expected) && expected.difference(&shown).all(|code| self.ignored.contains(code))
    }
}

impl fmt::Display for Failure<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.cause {
            Cause::Unexpected(run, expected) => {
                write!(f, "{} shows {}, but `expect` says {}", run.strategy, listed(&run.codes()), listed(expected))
            }
            Cause::NamedStrategyHasFindings(run) => write!(f, "{} shows {}", run.strategy, listed(&run.codes())),
            Cause::NoneIsClean => f.write_str("no strategy is clean"),
        }
    }
}

pub(super) fn listed(codes: &BTreeSet<Code>) -> String {
    if codes.is_empty() { "none".into() } else { codes.iter().map(|code| code.name()).collect::<Vec<_>>().join(", ") }
}
