//! What makes the exit status 1.

use std::collections::BTreeSet;
use std::{fmt, slice};

use reconcile_sim_simulator::{Code, Severity};

use crate::wording::{counted, listed};
use crate::{Input, JudgedRun, Report, ReportedFinding, Source};

/// One reason that the command fails.
pub enum Failure<'a> {
    /// A run's codes differ from these, which the trace's `expect` gives.
    Unexpected(&'a JudgedRun, &'a BTreeSet<Code>),
    /// A run that must pass has these codes, all of a severity that fails.
    Findings(&'a JudgedRun, BTreeSet<Code>),
    /// One of these runs had to pass, and each has a finding of this severity or worse.
    NoneIsClean(&'a [JudgedRun], Severity),
    /// The live session ended early, for this reason.
    CutShort(&'a str),
}

impl Report {
    /// Whether the exit status is 0.
    pub fn has_passed(&self) -> bool {
        self.failures().is_empty()
    }

    /// Every reason that it is not.
    pub fn failures(&self) -> Vec<(&Input, Failure<'_>)> {
        let mut failures = Vec::new();
        for input in &self.inputs {
            let of_runs = input.runs.iter().filter_map(|run| self.failure_of_run(run));
            failures.extend(of_runs.chain(self.failure_of_input(input)).map(|failure| (input, failure)));
        }
        failures
    }

    /// Whether `--fail-on` lets a finding with this code fail the command.
    pub fn fails_on(&self, code: Code) -> bool {
        code.severity() >= self.fail_on
    }

    /// Why this run fails the command by itself. It may have findings and pass.
    pub fn failure_of_run<'a>(&self, run: &'a JudgedRun) -> Option<Failure<'a>> {
        if let Some(expectation) = &run.expectation {
            let is_unmet = run.unmet_codes().into_iter().any(|code| self.fails_on(code));
            return is_unmet.then_some(Failure::Unexpected(run, &expectation.codes));
        }
        let codes = self.failing_codes(run);
        if self.each_must_pass && !codes.is_empty() { Some(Failure::Findings(run, codes)) } else { None }
    }

    /// Why this input fails the command, apart from what any one run does.
    pub fn failure_of_input<'a>(&'a self, input: &'a Input) -> Option<Failure<'a>> {
        if let Some(session) = self.live() {
            return session.cut_short.as_deref().map(Failure::CutShort);
        }
        if let Some(search) = self.operator_search() {
            // It is told once, and not for each failure.
            let is_first = self.inputs.first().is_some_and(|first| first.name == input.name);
            return search.cut_short.as_deref().filter(|_| is_first).map(Failure::CutShort);
        }
        if self.each_must_pass || input.runs.iter().any(|run| run.expectation.is_some()) {
            return None;
        }
        let one_passes = input.runs.iter().any(|run| self.failing_codes(run).is_empty());
        if one_passes { None } else { Some(Failure::NoneIsClean(&input.runs, self.fail_on)) }
    }

    fn failing_codes(&self, run: &JudgedRun) -> BTreeSet<Code> {
        run.codes().into_iter().filter(|code| self.fails_on(*code)).collect()
    }

    /// The sentences that a reader needs to weigh the verdict.
    pub fn remarks_on_verdict(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        if self.left_out.findings > 0 {
            remarks.push(format!("Left out as known: {}.", counted(self.left_out.findings, "finding")));
        }
        if let Some(inherited @ 1..) = self.upgrade().map(|upgrade| upgrade.inherited) {
            remarks.push(format!("Left out as the base's own: {}.", counted(inherited, "finding")));
        }
        if self.left_out.no_longer_found > 0 {
            let lines = counted(self.left_out.no_longer_found, "line");
            remarks.push(format!("No longer found: {lines} of the baseline. --update-baseline drops them."));
        }
        let warnings = self.runs().flat_map(|run| &run.findings).filter(|it| !self.fails_on(it.code)).count();
        if warnings > 0 {
            remarks.push(format!("Not counted under --fail-on error: {}.", counted(warnings, "warning")));
        }
        let is_excused = |run: &&JudgedRun| run.is_as_expected() == Some(false) && self.failure_of_run(run).is_none();
        let excused = self.runs().filter(is_excused).count();
        if excused > 0 {
            remarks.push(format!("Different from `expect` only in warnings: {}.", counted(excused, "run")));
        }
        if matches!(self.source, Source::Releases(_)) && !self.each_must_pass {
            remarks.push(
                "Status 0 means only that some strategy is clean. To judge your own tool, name it with --tool.".into(),
            );
        }
        remarks
    }

    /// The finding to read about first: the worst of the first failure that has one, or else the worst of a lone input.
    pub fn first_to_explain(&self) -> Option<&ReportedFinding> {
        if let Some(finding) = self.failures().iter().find_map(|(_, failure)| failure.worst_finding()) {
            return Some(finding);
        }
        if let [input] = self.inputs.as_slice() { worst_finding(&input.runs) } else { None }
    }
}

impl<'a> Failure<'a> {
    /// The first finding with the most serious code, among the runs that fail.
    pub fn worst_finding(&self) -> Option<&'a ReportedFinding> {
        match *self {
            Self::Unexpected(run, _) | Self::Findings(run, _) => worst_finding(slice::from_ref(run)),
            Self::NoneIsClean(runs, _) => worst_finding(runs),
            Self::CutShort(_) => None,
        }
    }
}

fn worst_finding(runs: &[JudgedRun]) -> Option<&ReportedFinding> {
    let findings = runs.iter().flat_map(|run| &run.findings);
    findings.filter(|finding| finding.id.is_some()).min_by_key(|finding| finding.code)
}

impl fmt::Display for Failure<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unexpected(run, expected) => {
                write!(f, "{} shows {}, but `expect` says {}", run.title(), listed(&run.codes()), listed(expected))
            }
            Self::Findings(run, codes) => write!(f, "{} shows {}", run.title(), listed(codes)),
            Self::NoneIsClean(_, Severity::Warning) => f.write_str("no strategy is clean"),
            Self::NoneIsClean(_, Severity::Error) => f.write_str("no strategy is free of errors"),
            Self::CutShort(why) => f.write_str(why),
        }
    }
}
