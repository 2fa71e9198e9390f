//! How one strategy or writer did on one input.

use std::collections::{BTreeMap, BTreeSet};

use reconcile_sim_apiserver::ObjectId;
use reconcile_sim_replay::Trace;
use reconcile_sim_simulator::{Candidate, Code, Event, Run, WriteCounts};
use reconcile_sim_tree::FieldPath;

use crate::{ReportedFinding, ReportedNote};

/// The codes that every `expect` is compared on. A trace may be older than any other, so that counts only if it is named.
const ALWAYS_COMPARED: [Code; 8] = [
    Code::Clobbered,
    Code::Rejected,
    Code::MissedUpdate,
    Code::StaleField,
    Code::Fight,
    Code::HotLoop,
    Code::NeedlessRollout,
    Code::NeedlessWrite,
];

/// How one strategy or writer did on one input.
#[derive(Debug, Default)]
pub struct JudgedRun {
    /// The strategy or the writer. Empty for all the writers that are not known.
    pub name: String,
    /// Whether every object settled after every event.
    pub fixed_point: bool,
    /// Its writes. For a strategy, only `writes` and `changed` are counted.
    pub counts: WriteCounts,
    /// A strategy's writes in `redeploy` events.
    pub writes_on_redeploy: usize,
    /// Its reads. None are taken from a log.
    pub reads: usize,
    /// Its dry runs. None are taken from a log.
    pub dry_runs: usize,
    /// On how many generated histories it had no finding, under `sim fuzz`.
    pub clean_cases: u64,
    /// Whether it is a strategy that sends without comparing, so that no change to a manifest can quiet it.
    pub always_writes: bool,
    /// A strategy's are in the order of the events. A writer's most serious come first, and of those the most frequent.
    pub findings: Vec<ReportedFinding>,
    /// They never count for the verdict.
    pub notes: Vec<ReportedNote>,
    /// The code of each finding that was left out as known.
    pub(crate) ignored: Vec<Code>,
    pub(crate) expectation: Option<Expectation>,
    pub(crate) changes: ChangeDigests,
}

/// Under a tool, a digest of what the release wants in each field that a finding blames on that value.
pub(crate) type ChangeDigests = BTreeMap<(Code, ObjectId, FieldPath), String>;

/// What a trace's `expect` says of one strategy.
#[derive(Debug)]
pub(crate) struct Expectation {
    pub(crate) codes: BTreeSet<Code>,
    pub(crate) compared: BTreeSet<Code>,
}

impl JudgedRun {
    /// What a report needs of a replay, so that the run's objects can be dropped. `releases` is as in [`describe_event`].
    pub fn of_replay(run: &Run, trace: &Trace, releases: &[String], strategy: &Candidate) -> Self {
        let mut judged = Self {
            name: strategy.name.clone(),
            fixed_point: run.fixed_point,
            reads: run.reads,
            dry_runs: run.dry_runs,
            always_writes: strategy.always_writes,
            expectation: Expectation::of(trace, &strategy.name),
            ..Self::default()
        };
        for write in run.operator_writes() {
            let is_redeploy = matches!(trace.history.events.get(write.event), Some(Event::Redeploy));
            judged.counts.writes += 1;
            judged.counts.changed += usize::from(write.changed());
            judged.writes_on_redeploy += usize::from(is_redeploy);
        }
        for finding in &run.findings {
            let step = describe_event(trace, releases, finding.event);
            judged.findings.push(ReportedFinding::new(finding, &trace.name, &strategy.name, step));
        }
        for note in &run.notes {
            judged.notes.push(ReportedNote::of_note(note, describe_event(trace, releases, note.event)));
        }
        judged
    }

    /// Its name for people.
    pub fn title(&self) -> &str {
        if self.name.is_empty() { "(unknown)" } else { &self.name }
    }

    /// The codes of its findings.
    pub fn codes(&self) -> BTreeSet<Code> {
        self.findings.iter().map(|finding| finding.code).collect()
    }

    /// Whether it has no finding of any severity.
    pub fn is_clean(&self) -> bool {
        self.findings.is_empty()
    }

    /// Whether its codes are those of the trace's `expect`, whatever their severity. None if that does not name it.
    pub fn is_as_expected(&self) -> Option<bool> {
        self.expectation.as_ref().map(|_| self.unmet_codes().is_empty())
    }

    /// The codes in which it differs from `expect`. An ignored finding is neither unexpected nor missing.
    pub(crate) fn unmet_codes(&self) -> BTreeSet<Code> {
        let Some(expectation) = &self.expectation else { return BTreeSet::new() };
        let shown = self.codes();
        let unexpected = shown.difference(&expectation.codes).filter(|code| expectation.compared.contains(code));
        let missing = expectation.codes.difference(&shown).filter(|code| !self.ignored.contains(code));
        unexpected.chain(missing).copied().collect()
    }
}

impl Expectation {
    fn of(trace: &Trace, strategy: &str) -> Option<Self> {
        let codes = trace.expect.get(strategy)?.clone();
        let named_anywhere = trace.expect.values().flatten().copied();
        Some(Self { codes, compared: named_anywhere.chain(ALWAYS_COMPARED).collect() })
    }
}

/// An event in words. `releases` names the release of each event, and is empty unless the history is one of releases.
pub fn describe_event(trace: &Trace, releases: &[String], number: usize) -> Option<String> {
    let (earlier, [event, ..]) = trace.history.events.split_at_checked(number)? else { return None };
    let Some(release) = releases.get(number) else { return Some(format!("event {number} ({})", event.name())) };
    let is_installed = earlier.iter().any(|event| matches!(event, Event::Deploy(_)));
    Some(match event {
        Event::Deploy(_) | Event::Undeploy(_) if is_installed => format!("the upgrade to {release}"),
        Event::Deploy(_) => format!("the install of {release}"),
        Event::Redeploy => "the redeploy".into(),
        Event::Switch(_) if is_installed => "the change of tools".into(),
        _ => "the set-up".into(),
    })
}

#[cfg(test)]
mod tests {
    use reconcile_sim_replay::source::Source;

    use super::*;

    #[test]
    fn a_further_code_is_compared_only_if_the_trace_names_it() {
        for (expect, is_met) in
            [("{helm3: []}", true), ("{helm3: [], replace: [churn]}", false), ("{helm3: [churn]}", true)]
        {
            let text = format!("{{events: [{{type: redeploy}}], expect: {expect}}}");
            let trace = Trace::from_source(&Source::parse("t.yaml", text.as_bytes()).unwrap()).unwrap();
            let run = JudgedRun {
                findings: vec![ReportedFinding::example(Code::Churn, "ConfigMap", "data.a")],
                expectation: Expectation::of(&trace, "helm3"),
                ..JudgedRun::default()
            };
            assert_eq!(run.is_as_expected(), Some(is_met), "{expect}");
        }
    }
}
