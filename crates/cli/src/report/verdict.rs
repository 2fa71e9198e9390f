//! What makes the exit status 1.

use std::collections::BTreeSet;
use std::{fmt, slice};

use reconcile_sim_simulator::Code;

use super::{Report, RunReport, TraceReport};

pub(super) const NONE_IS_CLEAN: &str = "no strategy is clean";

pub(crate) struct Failure<'a> {
    pub(super) trace: &'a str,
    cause: Cause<'a>,
}

enum Cause<'a> {
    Unexpected(&'a RunReport, &'a BTreeSet<Code>),
    NamedStrategyHasFindings(&'a RunReport),
    NoneIsClean(&'a [RunReport]),
}

impl Report {
    pub(crate) fn failures(&self) -> impl Iterator<Item = Failure<'_>> {
        self.traces.iter().flat_map(|trace| {
            trace.runs.iter().filter_map(|run| self.failure_of(trace, run)).chain(self.failure_of_all(trace))
        })
    }

    pub(super) fn failure_of<'a>(&self, trace: &'a TraceReport, run: &'a RunReport) -> Option<Failure<'a>> {
        let cause = match &run.expected {
            Some(expected) => run
                .differences(expected)
                .any(|code| code.severity() >= run.fail_on)
                .then_some(Cause::Unexpected(run, expected)),
            None => (self.strategies_were_named && run.fails()).then_some(Cause::NamedStrategyHasFindings(run)),
        };
        cause.map(|cause| Failure { trace: &trace.name, cause })
    }

    pub(super) fn failure_of_all<'a>(&self, trace: &'a TraceReport) -> Option<Failure<'a>> {
        let is_open_question = !self.strategies_were_named && trace.runs.iter().all(|run| run.expected.is_none());
        (is_open_question && trace.runs.iter().all(RunReport::fails))
            .then_some(Failure { trace: &trace.name, cause: Cause::NoneIsClean(&trace.runs) })
    }
}

impl<'a> Failure<'a> {
    pub(super) fn runs(&self) -> &'a [RunReport] {
        match self.cause {
            Cause::Unexpected(run, _) | Cause::NamedStrategyHasFindings(run) => slice::from_ref(run),
            Cause::NoneIsClean(runs) => runs,
        }
    }
}

impl RunReport {
    /// An ignored finding is neither unexpected nor missing.
    pub(super) fn meets(&self, expected: &BTreeSet<Code>) -> bool {
        self.differences(expected).next().is_none()
    }

    fn differences(&self, expected: &BTreeSet<Code>) -> impl Iterator<Item = Code> {
        let shown = self.codes();
        let differs = move |code: &Code| match shown.contains(code) {
            true => !expected.contains(code),
            false => expected.contains(code) && !self.ignored.contains(code),
        };
        Code::ALL.iter().copied().filter(differs)
    }

    fn fails(&self) -> bool {
        self.findings.iter().any(|finding| finding.code.severity() >= self.fail_on)
    }
}

impl fmt::Display for Failure<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.cause {
            Cause::Unexpected(run, expected) => {
                write!(f, "{} shows {}, but `expect` says {}", run.strategy, listed(&run.codes()), listed(expected))
            }
            Cause::NamedStrategyHasFindings(run) => write!(f, "{} shows {}", run.strategy, listed(&run.codes())),
            Cause::NoneIsClean(_) => f.write_str(NONE_IS_CLEAN),
        }
    }
}

pub(super) fn listed(codes: &BTreeSet<Code>) -> String {
    if codes.is_empty() { "none".into() } else { codes.iter().map(|code| code.name()).collect::<Vec<_>>().join(", ") }
}
