//! From what a hasty run suspects to a failure that is sure.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use reconcile_sim_live::{Ending, Operator};
use reconcile_sim_replay::Trace;
use reconcile_sim_simulator::{Code, Event, Finding, History, OPERATOR, Reason};
use reconcile_sim_tree::Text;

use super::describe::describe;
use super::play::Played;
use super::shrink::Shrinker;
use super::{Failure, Search};

/// How many times the usual wait a second look has, and each try while shrinking.
const SECOND_LOOK: u32 = 4;
const WHILE_SHRINKING: u32 = 2;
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

impl Bug {
    fn of(finding: &Finding) -> Self {
        Self { code: finding.code, reason: finding.fields[0].reason, kind: finding.object.kind.clone() }
    }

    /// Which field comes first, and so the reason, may change as a history shrinks.
    fn is_in(&self, played: &Played) -> bool {
        played.outcome.findings.iter().any(|finding| finding.code == self.code && finding.object.kind == self.kind)
    }
}

/// The suspects that the full wait did not show, unless it showed another of their code and kind.
pub(super) fn unconfirmed(bugs: &BTreeMap<Bug, BugState>) -> Vec<String> {
    let names = |is_wanted: fn(BugState) -> bool| -> BTreeSet<_> {
        bugs.iter().filter(|(_, state)| is_wanted(**state)).map(|(bug, _)| bug.to_string()).collect()
    };
    let suspected = names(|state| matches!(state, BugState::Unconfirmed(1..)));
    suspected.difference(&names(|state| state == BugState::Reported)).cloned().collect()
}

impl fmt::Display for Bug {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} in a {}", self.code.name(), self.kind)
    }
}

impl Search<'_> {
    /// Looks into each new bug that a hasty run of `events` has shown.
    pub(super) async fn investigate(&self, operator: &mut dyn Operator, case: u64, events: &[Event], played: &Played) {
        let bugs: BTreeSet<_> = played.outcome.findings.iter().map(Bug::of).collect();
        let mut second_look = None;
        for bug in bugs {
            let Some(earlier_tries) = self.claim(&bug) else { continue };
            if second_look.is_none() {
                second_look = Some(self.play_hastily(operator, events, SECOND_LOOK).await);
            }
            if !second_look.as_ref().is_some_and(|again| bug.is_in(again)) {
                self.state().pace.slow_down();
                self.release(&bug, earlier_tries);
                continue;
            }
            let events = self.shrink(operator, &bug, events).await;
            let confirmed = self.confirm(operator, &bug, &events).await;
            self.release(&bug, earlier_tries + 1);
            if let Some(confirmed) = confirmed {
                self.report(case, events, confirmed);
            }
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

    async fn play_hastily(&self, operator: &mut dyn Operator, events: &[Event], patience: u32) -> Played {
        let plan = self.state().pace.plan(&self.settings.plan, events, patience);
        self.settings.play(operator, &plan).await
    }

    async fn shrink(&self, operator: &mut dyn Operator, bug: &Bug, events: &[Event]) -> Vec<Event> {
        let mut shrinker = Shrinker::new(events, &self.settings.plan.inputs, &bug.kind);
        while let Some(smaller) = shrinker.propose() {
            let played = self.play_hastily(operator, &smaller, WHILE_SHRINKING).await;
            if matches!(played.outcome.ending, Ending::Interrupted) {
                break;
            }
            shrinker.answer(bug.is_in(&played));
        }
        shrinker.finish()
    }

    /// The second of two runs with the full wait, with only the findings that both have.
    async fn confirm(&self, operator: &mut dyn Operator, bug: &Bug, events: &[Event]) -> Option<Played> {
        let plan = self.settings.full_plan(events);
        let first = self.settings.play(operator, &plan).await;
        // What was a repair to a hasty run may be a loop to a full one, so any finding on the kind will do.
        if !first.outcome.findings.iter().any(|finding| finding.object.kind == bug.kind && self.is_new(finding)) {
            return None;
        }
        let mut second = self.settings.play(operator, &plan).await;
        let was_cut_short = [&first, &second].iter().any(|played| matches!(played.outcome.ending, Ending::Interrupted));
        second.outcome.findings.retain(|finding| Bug::of(finding).is_in(&first) && !was_cut_short);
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
