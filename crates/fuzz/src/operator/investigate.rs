//! From what a hasty run suspects to a failure that is sure.

use std::collections::{BTreeMap, BTreeSet};

use reconcile_sim_live::{Ending, Operator};
use reconcile_sim_replay::Trace;
use reconcile_sim_simulator::{Code, Event, Finding, History, OPERATOR};

use super::bug::{Bug, is_difference};
use super::describe::describe;
use super::obstacles::has_only_deploys;
use super::play::Played;
use super::shrink::{Clues, Shrinker};
use super::{Failure, Job, Search};

/// A suspect that has failed the full wait this often is looked into no more. It is most likely an operator's timer.
const MOST_FAILED_CONFIRMATIONS: usize = 2;
/// An operator that never updates a kind would have a failure for each of its fields.
const MOST_FAILURES_OF_ONE_SORT: usize = 5;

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

/// A history that is as small as it gets.
pub(super) struct Shrunk {
    /// The one that it was shrunk for, and then the others that it shows.
    suspects: Vec<Suspect>,
    events: Vec<Event>,
}

impl Shrunk {
    /// The inputs as they are come first, so that what they show is not blamed on a change.
    pub(super) fn plain() -> Self {
        Self { suspects: Vec::new(), events: Vec::new() }
    }
}

/// The suspects that the full wait did not show, or that were never given it, unless it showed another of their name.
pub(super) fn unconfirmed(bugs: &BTreeMap<Bug, BugState>) -> Vec<String> {
    let names = |is_wanted: fn(BugState) -> bool| -> BTreeSet<_> {
        bugs.iter().filter(|(_, state)| is_wanted(**state)).map(|(bug, _)| bug.to_string()).collect()
    };
    let suspected = names(|state| matches!(state, BugState::Unconfirmed(1..) | BugState::Investigated));
    suspected.difference(&names(|state| state == BugState::Reported)).cloned().collect()
}

fn bugs_in(played: &Played) -> BTreeSet<Bug> {
    played.outcome.findings.iter().flat_map(|finding| Bug::all_of(finding, played)).collect()
}

impl Search<'_> {
    /// Plays `events` again more slowly if they have shown new bugs, and queues those that show again.
    pub(super) async fn look_again(&self, operator: &mut dyn Operator, case: u64, events: &[Event], played: &Played) {
        let claimed: Vec<_> = bugs_in(played).into_iter().filter_map(|bug| Some((self.claim(&bug)?, bug))).collect();
        if claimed.is_empty() {
            return;
        }
        let plan = self.state().pace.patient_plan(&self.settings.plan, events);
        let again = self.play(operator, &plan).await;
        let was_chance = again.outcome.volatile.as_ref().is_some_and(|it| self.state().pace.add_volatile(it));
        let mut was_too_hasty = false;
        for (earlier_tries, bug) in claimed {
            if let Some(finding) = bug.finding_in(&again) {
                self.state().suspects.push(Suspect { finding, bug, earlier_tries, case, events: events.to_vec() });
            } else {
                // Only what has yet to happen can be the fault of haste.
                was_too_hasty |= !was_chance && is_difference(bug.code);
                self.release(&bug, earlier_tries);
            }
        }
        if was_too_hasty {
            self.state().pace.slow_down();
        }
    }

    /// The first of those whose code and reason have been looked into least, so that one cause in many kinds does not hold up the others.
    pub(super) fn next_suspect(&self) -> Option<Suspect> {
        let state = &mut *self.state();
        state.suspects.retain(|Suspect { bug, .. }| {
            let siblings = state.shrunk_bugs.iter().filter(|other| other.is_sibling_of(bug)).count();
            state.bugs.get(bug) == Some(&BugState::Investigated) && siblings < MOST_FAILURES_OF_ONE_SORT
        });
        let turns =
            |suspect: &Suspect| state.turns.get(&(suspect.bug.code, suspect.bug.reason)).copied().unwrap_or_default();
        let (position, _) = state.suspects.iter().enumerate().min_by_key(|(_, suspect)| turns(suspect))?;
        let suspect = state.suspects.remove(position);
        *state.turns.entry((suspect.bug.code, suspect.bug.reason)).or_default() += 1;
        Some(suspect)
    }

    /// Shrinks the suspect's history, and queues that for its full runs.
    pub(super) async fn investigate(&self, operator: &mut dyn Operator, suspect: Suspect) {
        let Some(events) = self.without_known_obstacles(operator, &suspect).await else {
            return self.release(&suspect.bug, suspect.earlier_tries);
        };
        let Some((events, shown)) = self.shrink(operator, &suspect, &events).await else { return };
        let mut state = self.state();
        if has_only_deploys(&events) && suspect.bug.code != Code::NeedlessWrite {
            state.obstacles.fields.extend(self.cases.changed_fields(&events));
        }
        state.shrunk_bugs.insert(suspect.bug.clone());
        let mut suspects = vec![suspect];
        suspects.extend(state.suspects.extract_if(.., |other| shown.contains(&other.bug)));
        state.shrunk.push_back(Shrunk { suspects, events });
    }

    /// The first whose bugs no other's runs have shown meanwhile.
    pub(super) fn next_shrunk(&self) -> Option<Shrunk> {
        let state = &mut *self.state();
        let is_reported = |suspect: &Suspect| state.bugs.get(&suspect.bug) == Some(&BugState::Reported);
        state.shrunk.retain(|shrunk| shrunk.suspects.is_empty() || !shrunk.suspects.iter().all(is_reported));
        state.shrunk.pop_front()
    }

    /// Reports what two runs with the full wait both show.
    pub(super) async fn confirm(&self, job: &mut Job<'_>, Shrunk { suspects, events }: Shrunk) {
        let suspect = suspects.first();
        if let Some(confirmed) = self.play_in_full(job, suspect.map(|it| &it.bug), &events).await {
            self.report(suspect.map_or(0, |it| it.case), events, confirmed);
        }
        for suspect in suspects.iter().filter(|_| !self.is_interrupted()) {
            self.release(&suspect.bug, suspect.earlier_tries + 1);
        }
    }

    /// An operator that gives up on one field misses all that were changed with it. None if the suspect is one of those.
    async fn without_known_obstacles(&self, operator: &mut dyn Operator, suspect: &Suspect) -> Option<Vec<Event>> {
        let events = &suspect.events;
        if !(is_difference(suspect.bug.code) && self.cases.changes_many_fields(events) && self.has_obstacle(events)) {
            return Some(events.clone());
        }
        let known = self.state().obstacles.fields.iter().map(|field| self.cases.keys_of(*field)).collect();
        let events =
            Shrinker::new(events, &self.settings.plan.inputs, Clues::of(&suspect.finding)).without_fields(known);
        let plan = self.state().pace.shrinking_plan(&self.settings.plan, &events);
        let played = self.play(operator, &plan).await;
        if matches!(played.outcome.ending, Ending::Failed(_)) {
            return Some(suspect.events.clone());
        }
        suspect.bug.finding_in(&played).map(|_| events)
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

    /// Also returns every bug that the smaller history shows. None if the search has ended, or another job has reported the bug meanwhile.
    async fn shrink(
        &self,
        operator: &mut dyn Operator,
        suspect: &Suspect,
        events: &[Event],
    ) -> Option<(Vec<Event>, BTreeSet<Bug>)> {
        if suspect.bug.finding_in(&self.plain).is_some() {
            return Some((Vec::new(), bugs_in(&self.plain)));
        }
        let mut shown = BTreeSet::new();
        let mut shrinker = Shrinker::new(events, &self.settings.plan.inputs, Clues::of(&suspect.finding));
        loop {
            if self.is_interrupted() || !self.is_new(&suspect.bug) {
                return None;
            }
            let Some(smaller) = shrinker.propose() else { return Some((shrinker.finish(), shown)) };
            let plan = self.state().pace.shrinking_plan(&self.settings.plan, &smaller);
            let played = self.play(operator, &plan).await;
            let fails = suspect.bug.finding_in(&played).is_some();
            if fails {
                shown = bugs_in(&played);
            }
            shrinker.answer(fails);
        }
    }

    /// The second of two runs with the full wait, with only the findings that both have.
    async fn play_in_full(&self, job: &mut Job<'_>, bug: Option<&Bug>, events: &[Event]) -> Option<Played> {
        let plan = self.settings.full_plan(events);
        // What was a repair to a hasty run may be a loop to a full one, so any finding on the kind will do.
        let shows = |played: &Played| {
            bugs_in(played).iter().any(|it| bug.is_none_or(|bug| it.kind == bug.kind) && self.is_new(it))
        };
        let (first, mut second) = if let Some(spare) = &mut job.spare {
            tokio::join!(self.play(job.operator, &plan), self.play(*spare, &plan))
        } else {
            let first = Some(self.play(job.operator, &plan).await).filter(shows)?;
            (first, self.play(job.operator, &plan).await)
        };
        let was_cut_short = [&first, &second].iter().any(|played| matches!(played.outcome.ending, Ending::Interrupted));
        retain_findings(&mut second, |bug| bug.finding_in(&first).is_some() && !was_cut_short);
        Some(second)
    }

    fn is_new(&self, bug: &Bug) -> bool {
        self.state().bugs.get(bug) != Some(&BugState::Reported)
    }

    fn report(&self, case: u64, events: Vec<Event>, mut played: Played) {
        let mut state = self.state();
        retain_findings(&mut played, |bug| state.bugs.get(bug) != Some(&BugState::Reported));
        played.outcome.findings.sort_by_key(|finding| finding.code);
        let Some(first) = played.outcome.findings.first() else { return };
        let (code, reason) = (first.code, first.fields[0].reason);
        let bugs = bugs_in(&played);
        if !has_only_deploys(&events) {
            // What a fault makes an operator miss depends only on which fields were being changed.
            let is_explained =
                |suspect: &&Suspect| suspect.case == case && bugs.iter().any(|it| it.is_sibling_of(&suspect.bug));
            let explained: Vec<_> = state.suspects.iter().filter(is_explained).map(|it| it.bug.clone()).collect();
            state.bugs.extend(explained.into_iter().map(|bug| (bug, BugState::Reported)));
        }
        state.bugs.extend(bugs.into_iter().map(|bug| (bug, BugState::Reported)));
        let Played { mut outcome, writes } = played;
        if code == Code::Crashed {
            outcome.ending = Ending::Finished;
        }
        let steps = describe(&events, &self.settings.plan.inputs);
        let mut name = format!("{OPERATOR}.{}.{}.seed-{}.case-{case}", code.name(), reason.name(), self.settings.seed);
        let namesakes =
            state.failures.iter().filter(|it| (it.case, it.code, it.reason) == (case, code, reason)).count();
        if namesakes > 0 {
            name += &format!(".{}", namesakes + 1);
        }
        let trace = Trace {
            name,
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

/// Keeps the findings of which some bug is wanted.
fn retain_findings(played: &mut Played, is_wanted: impl Fn(&Bug) -> bool) {
    let mut findings = std::mem::take(&mut played.outcome.findings);
    findings.retain(|finding| Bug::all_of(finding, played).iter().any(&is_wanted));
    played.outcome.findings = findings;
}
