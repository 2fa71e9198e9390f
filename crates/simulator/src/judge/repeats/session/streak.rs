//! The changes of one series that nobody else has called for, and whether they make a loop or a heartbeat.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use reconcile_sim_apiserver::Target;
use reconcile_sim_tree::{FieldPath, Value};

use super::series::SeriesId;
use crate::judge::kind::Kind;
use crate::judge::repeats::change::Change;
use crate::judge::repeats::count::{RepeatCount, between};
use crate::judge::rules::{hot_loop, needless_rollout};
use crate::{Code, Finding, WriteRecord};

/// How many of the latest states and gaps are kept.
const REMEMBERED: usize = 6;
/// So many changes in a row that get nowhere are worth a test, once they have gone on for [`SHORTEST_LOOP`].
const SUSPICIOUS: usize = 3;
const SHORTEST_LOOP: Duration = Duration::from_secs(2);
/// So many are a loop even if they then stop, as when the command exits.
const CERTAIN: usize = 10;
/// Changes that may be progress get this many times the quiet to end, or else this many writes.
const PATIENCE_IN_QUIETS: u32 = 5;
const MOST_STEPS: usize = 1000;

/// What keeps a series of changes coming.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Recurrence {
    /// The operator's own writes: each leads to the next.
    OwnWrites,
    /// A timer.
    Timer,
    /// Nothing does any more.
    Ended,
}

/// A series of changes that may never end.
#[derive(Debug, Clone)]
pub struct Suspect {
    pub(super) id: SeriesId,
    /// The longest of the latest times between two changes, or zero if there has been only one.
    pub gap: Duration,
    /// The middle one of those times, which a busy machine moves less.
    pub usual_gap: Duration,
    /// When the last change was made.
    pub last: Timestamp,
    /// How many there have been in the whole run.
    pub changes: usize,
}

#[derive(Default)]
pub(super) struct Streak {
    /// Those since anyone else last gave the operator a reason, or since the cause was found.
    changes: Option<RepeatCount>,
    /// The latest in a row that changed only times, or led back to an earlier state.
    without_progress: usize,
    /// Whether there have ever been [`CERTAIN`] of those.
    was_certain: bool,
    total: usize,
    states: VecDeque<Value>,
    times: VecDeque<Timestamp>,
    /// The last change that left an object, which a cause can tell of.
    example: Option<Arc<WriteRecord>>,
    paths: BTreeSet<FieldPath>,
    cause: Option<Recurrence>,
    /// For a loop: whether it was still going when its inputs or its process changed.
    is_confirmed: bool,
}

impl Streak {
    pub(super) fn add(&mut self, kind: &Kind, write: &Arc<WriteRecord>, change: &Change, is_family: bool) {
        if self.cause == Some(Recurrence::Timer) && !self.explains(change) {
            return;
        }
        RepeatCount::add_to(&mut self.changes, write);
        self.total += 1;
        remember(&mut self.times, write.time);
        if write.is_removal() {
            return;
        }
        self.example = Some(Arc::clone(write));
        // What the server gives a new object differs each time, so it is the request that repeats.
        let state = if write.is_creation() { write.request.clone() } else { kind.content(&write.after) };
        // Making one replica after another is progress, although the requests are the same.
        let repeats =
            !is_family && (self.states.contains(&state) || (!write.is_creation() && change.has_no_new_value()));
        self.without_progress = if repeats { self.without_progress + 1 } else { 0 };
        self.was_certain |= self.without_progress >= CERTAIN;
        remember(&mut self.states, state);
        if self.cause.is_none() {
            if !repeats {
                self.paths.clear();
            }
            self.paths.extend(change.fields.iter().map(|(path, _)| path.clone()));
        }
    }

    pub(super) fn interrupt(&mut self) {
        if self.cause.is_none() {
            self.changes = None;
            self.without_progress = 0;
            self.was_certain = false;
        }
    }

    pub(super) fn is_suspect(&self, quiet: Duration) -> bool {
        let Some(changes) = self.changes.as_ref().filter(|_| self.cause.is_none()) else { return false };
        let gets_nowhere = self.without_progress >= SUSPICIOUS && changes.duration() >= SHORTEST_LOOP.min(quiet);
        let is_too_long = changes.count > SUSPICIOUS && changes.duration() >= quiet.saturating_mul(PATIENCE_IN_QUIETS);
        gets_nowhere || is_too_long || changes.count >= MOST_STEPS
    }

    pub(super) fn suspect(&self, id: &SeriesId) -> Suspect {
        let gaps = self.gaps();
        let usual_gap = gaps.get(gaps.len() / 2).copied().unwrap_or_default();
        Suspect { id: id.clone(), gap: self.gap(), usual_gap, last: self.last(), changes: self.total }
    }

    pub(super) fn conclude(&mut self, recurrence: Recurrence) {
        match recurrence {
            Recurrence::Ended => self.interrupt(),
            _ => self.cause = Some(recurrence),
        }
    }

    pub(super) fn is_decided(&self) -> bool {
        self.cause.is_some()
    }

    pub(super) fn is_loop(&self) -> bool {
        self.cause == Some(Recurrence::OwnWrites)
    }

    /// Whether a change is one more of those whose cause is known.
    pub(super) fn explains(&self, change: &Change) -> bool {
        match self.cause {
            Some(Recurrence::Timer) => change.fields.iter().all(|(path, _)| self.paths.contains(path)),
            Some(_) => true,
            None => false,
        }
    }

    /// A timer does not excuse a transition that did not happen, or making the same object anew.
    pub(super) fn is_heartbeat(&self, write: &WriteRecord, change: &Change) -> bool {
        let is_pointless = change.restamps_transition() || write.is_creation() || write.is_removal();
        self.cause == Some(Recurrence::Timer) && self.explains(change) && !is_pointless
    }

    pub(super) fn beats_at(&self, path: &FieldPath) -> bool {
        self.cause == Some(Recurrence::Timer) && self.paths.contains(path)
    }

    pub(super) fn heartbeat_gap(&self) -> Option<Duration> {
        (self.cause == Some(Recurrence::Timer)).then(|| self.gap())
    }

    pub(super) fn heartbeat_target(&self) -> Option<Target> {
        self.heartbeat_gap().and(self.example.as_ref()).map(|write| write.target.clone())
    }

    /// A loop that has ended by itself was only work in progress. If the inputs or the process are about to change, its end would
    /// no longer show that.
    pub(super) fn review_loop(&mut self, now: Timestamp, is_last_chance: bool) {
        if !self.is_loop() || self.is_confirmed || self.was_certain {
            return;
        }
        if self.goes_on(now) {
            self.is_confirmed = is_last_chance;
        } else {
            self.cause = None;
            self.interrupt();
        }
    }

    pub(super) fn findings(&self, kind: &Kind, deletion: Option<&WriteRecord>) -> Vec<Finding> {
        let (Some(changes), Some(example)) = (&self.changes, &self.example) else { return Vec::new() };
        let is_loop = match self.cause {
            Some(cause) => cause == Recurrence::OwnWrites,
            // The command ended before the cause could be tested.
            None => self.was_certain && self.gap() <= Duration::from_secs(1),
        };
        let mut findings = Vec::new();
        if is_loop {
            findings.push(changes.finding(Code::HotLoop, kind, example, hot_loop::explain(kind, example, deletion)));
        }
        if (is_loop || self.cause == Some(Recurrence::Timer)) && !example.is_creation() {
            let paths: Vec<_> = self.paths.iter().cloned().collect();
            let fields = needless_rollout::at_rest(kind, example, &paths);
            findings.push(changes.finding(Code::NeedlessRollout, kind, example, fields));
        }
        findings
    }

    fn goes_on(&self, now: Timestamp) -> bool {
        between(self.last(), now) <= self.gap() * 2 + Duration::from_secs(1)
    }

    fn last(&self) -> Timestamp {
        self.times.back().copied().unwrap_or_default()
    }

    /// The second longest, if there are enough: the longest may be a pause that the session caused.
    fn gap(&self) -> Duration {
        let mut gaps = self.gaps();
        if gaps.len() > 3 {
            gaps.pop();
        }
        gaps.pop().unwrap_or_default()
    }

    /// The shortest comes first.
    fn gaps(&self) -> Vec<Duration> {
        let mut gaps: Vec<_> = self.times.iter().zip(self.times.iter().skip(1)).map(|(a, b)| between(*a, *b)).collect();
        gaps.sort();
        gaps
    }
}

fn remember<T>(latest: &mut VecDeque<T>, item: T) {
    if latest.len() == REMEMBERED {
        latest.pop_front();
    }
    latest.push_back(item);
}
