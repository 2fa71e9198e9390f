//! From what a hasty run suspects to a failure that is sure.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use reconcile_sim_live::{Ending, Operator};
use reconcile_sim_replay::Trace;
use reconcile_sim_simulator::{Code, Event, Finding, History, OPERATOR, Reason};
use reconcile_sim_tree::Text;

use super::describe::describe;
use super::play::Played;
use super::shrink::{Clues, Shrinker};
use super::{Failure, Job, Search};

/// A suspect that has failed the full wait this often is looked into no more. It is most likely an operator's timer.
const MOST_FAILED_CONFIRMATIONS: usize = 2;

/// What tells failures apart. A path would not do, since one bug shows on any number of fields.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Bug {
    code: Code,
    reason: Reason,
    kind: Text,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum BugState {
    Investigated,
    /// The full wait has not shown it, this many times.
    Unconfirmed(usize),
    Reported,
}

/// A bug that has shown twice in haste.
pub(super) struct Suspect {
    bug: Bug,
    finding: Finding,
    /// How often the full wait has not shown it before.
    earlier_tries: usize,
    case: u64,
    events: Vec<Event>,
}

impl Bug {
    fn of(finding: &Finding) -> Self {
        Self { code: finding.code, reason: finding.fields[0].reason, kind: finding.object.kind.clone() }
    }

    /// Which field comes first, and so the reason, may change as a history shrinks. Pace alone may tell a loop from churn.
    fn finding_in<'a>(&self, played: &'a Played) -> Option<&'a Finding> {
        let repeats = |code| matches!(code, Code::HotLoop | Code::Churn);
        let is_alike = |code| code == self.code || (repeats(code) && repeats(self.code));
        played.outcome.findings.iter().find(|finding| is_alike(finding.code) && finding.object.kind == self.kind)
    }
}

/// The suspects that the full wait did not show, or that a signal left no time for, unless it showed another of their code and kind.
pub(super) fn unconfirmed(bugs: &BTreeMap<Bug, BugState>) -> Vec<String> {
    let names = |is_wanted: fn(BugState) -> bool| -> BTreeSet<_> {
        bugs.iter().filter(|(_, state)| is_wanted(**state)).map(|(bug, _)| bug.to_string()).collect()
    };
    let suspected = names(|state| matches!(state, BugState::Unconfirmed(1..) | BugState::Investigated));
    suspected.difference(&names(|state| state == BugState::Reported)).cloned().collect()
}

impl fmt::Display for Bug {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} in a {}", self.code.name(), self.kind)
    }
}

impl Search<'_> {
    /// Plays `events` again more slowly if they have shown new bugs, and queues those that show again.
    pub(super) async fn look_again(&self, operator: &mut dyn Operator, case: u64, events: &[Event], played: &Played) {
        let bugs: BTreeSet<_> = played.outcome.findings.iter().map(Bug::of).collect();
        let claimed: Vec<_> = bugs.into_iter().filter_map(|bug| Some((self.claim(&bug)?, bug))).collect();
        if claimed.is_empty() {
            return;
        }
        let plan = self.state().pace.patient_plan(&self.settings.plan, events);
        let again = self.settings.play(operator, &plan).await;
        let mut was_too_hasty = false;
        for (earlier_tries, bug) in claimed {
            if let Some(finding) = bug.finding_in(&again) {
                let suspect = Suspect { finding: finding.clone(), bug, earlier_tries, case, events: events.to_vec() };
                self.state().suspects.push(suspect);
            } else {
                was_too_hasty = true;
                self.release(&bug, earlier_tries);
            }
        }
        if was_too_hasty {
            self.state().pace.slow_down();
        }
    }

    /// The first of those whose code has been looked into least, so that one cause in many kinds does not hold up the others.
    pub(super) fn next_suspect(&self) -> Option<Suspect> {
        let state = &mut *self.state();
        state.suspects.retain(|suspect| state.bugs.get(&suspect.bug) == Some(&BugState::Investigated));
        let turns = |suspect: &Suspect| state.turns.get(&suspect.bug.code).copied().unwrap_or_default();
        let (position, _) = state.suspects.iter().enumerate().min_by_key(|(_, suspect)| turns(suspect))?;
        let suspect = state.suspects.remove(position);
        *state.turns.entry(suspect.bug.code).or_default() += 1;
        Some(suspect)
    }

    /// Shrinks the suspect's history, and reports it if the full wait confirms it.
    pub(super) async fn investigate(&self, job: &mut Job<'_>, suspect: &Suspect) {
        let Some(events) = self.shrink(job.operator, suspect).await else { return };
        let confirmed = self.confirm(job, &suspect.bug, &events).await;
        if let Some(confirmed) = confirmed {
            self.report(suspect.case, events, confirmed);
        }
        if !self.is_interrupted() {
            self.release(&suspect.bug, suspect.earlier_tries + 1);
        }
    }

    /// Unless it is known, or another job has it, returns how often the bug was looked into in vain.
    fn claim(&self, bug: &Bug) -> Option<usize> {
        let mut state = self.state();
        let earlier_tries = match state.bugs.get(bug) {
            _ if state.has_stopped => return None,
            None => 0,
            Some(BugState::Unconfirmed(count)) if *count < MOST_FAILED_CONFIRMATIONS => *count,
            Some(_) => return None,
        };
        state.bugs.insert(bug.clone(), BugState::Investigated);
        Some(earlier_tries)
    }

    /// Another job's failure may have shown the bug meanwhile.
    fn release(&self, bug: &Bug, tries: usize) {
        if let Some(state @ BugState::Investigated) = self.state().bugs.get_mut(bug) {
            *state = BugState::Unconfirmed(tries);
        }
    }

    /// None if the search has ended, or another job has reported the bug meanwhile.
    async fn shrink(&self, operator: &mut dyn Operator, suspect: &Suspect) -> Option<Vec<Event>> {
        if suspect.bug.finding_in(&self.plain).is_some() {
            return Some(Vec::new());
        }
        let mut shrinker = Shrinker::new(&suspect.events, &self.settings.plan.inputs, Clues::of(&suspect.finding));
        loop {
            if self.is_interrupted() || self.state().bugs.get(&suspect.bug) == Some(&BugState::Reported) {
                return None;
            }
            let Some(smaller) = shrinker.propose() else { return Some(shrinker.finish()) };
            let plan = self.state().pace.shrinking_plan(&self.settings.plan, &smaller);
            shrinker.answer(suspect.bug.finding_in(&self.settings.play(operator, &plan).await).is_some());
        }
    }

    /// The second of two runs with the full wait, with only the findings that both have.
    async fn confirm(&self, job: &mut Job<'_>, bug: &Bug, events: &[Event]) -> Option<Played> {
        let plan = self.settings.full_plan(events);
        // What was a repair to a hasty run may be a loop to a full one, so any finding on the kind will do.
        let shows =
            |played: &Played| played.outcome.findings.iter().any(|it| it.object.kind == bug.kind && self.is_new(it));
        let (first, mut second) = if let Some(spare) = &mut job.spare {
            tokio::join!(self.settings.play(job.operator, &plan), self.settings.play(*spare, &plan))
        } else {
            let first = Some(self.settings.play(job.operator, &plan).await).filter(shows)?;
            (first, self.settings.play(job.operator, &plan).await)
        };
        let was_cut_short = [&first, &second].iter().any(|played| matches!(played.outcome.ending, Ending::Interrupted));
        second.outcome.findings.retain(|finding| Bug::of(finding).finding_in(&first).is_some() && !was_cut_short);
        Some(second)
    }

    fn is_new(&self, finding: &Finding) -> bool {
        self.state().bugs.get(&Bug::of(finding)) != Some(&BugState::Reported)
    }

    fn report(&self, case: u64, events: Vec<Event>, Played { mut outcome, writes }: Played) {
        let mut state = self.state();
        outcome.findings.retain(|finding| state.bugs.get(&Bug::of(finding)) != Some(&BugState::Reported));
        outcome.findings.sort_by_key(|finding| finding.code);
        let Some(Bug { code, reason, .. }) = outcome.findings.first().map(Bug::of) else { return };
        for finding in &outcome.findings {
            state.bugs.insert(Bug::of(finding), BugState::Reported);
        }
        if code == Code::Crashed {
            outcome.ending = Ending::Finished;
        }
        let steps = describe(&events, &self.settings.plan.inputs);
        let trace = Trace {
            name: format!("{OPERATOR}.{}.{}.seed-{}.case-{case}", code.name(), reason.name(), self.settings.seed),
            description: Some(format!("Shrunk from a generated history on which the operator shows {}.", code.name())),
            history: History { kubernetes: self.settings.kubernetes, events },
            expect: Default::default(),
        };
        state.failures.push(Failure { case, code, reason, trace, steps, outcome, writes });
        drop(state);
        if self.settings.fail_fast {
            self.stop(None);
        }
    }
}
