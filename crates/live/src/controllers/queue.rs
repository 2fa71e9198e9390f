//! The work queue, with its timers and its rate limits.
//!
//! The controllers never hear the server's answers. So work that has sent writes comes back by itself: if they were
//! accepted it finds nothing left to do, and if not it sends them again, later each time.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use reconcile_sim_apiserver::Target;
use reconcile_sim_tree::Value;

use super::Controller;

/// The pauses before each retry. After the last the work is parked, so that a lasting refusal lets a run end.
const RETRY_DELAYS: [SignedDuration; 3] =
    [SignedDuration::ZERO, SignedDuration::from_millis(100), SignedDuration::from_millis(400)];
/// Any change may have removed the cause of a refusal. This is the least time between two tries of parked work.
const PARKED_DELAY_AFTER_CHANGE: SignedDuration = SignedDuration::from_millis(100);
/// A cause can also pass with no write, as when a webhook comes up.
const PARKED_DELAY: SignedDuration = SignedDuration::from_secs(5);
/// Work whose accepted writes keep making more of it, as when a webhook changes each new Pod's labels, pauses after
/// this many rounds. Otherwise whoever sends the writes would never get to anything else.
const MAX_ROUNDS: usize = 32;
const PAUSE_AFTER_MAX_ROUNDS: SignedDuration = SignedDuration::from_millis(250);

/// An object that a controller has to look at.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Work {
    pub(super) controller: Controller,
    pub(super) target: Target,
}

/// What is known of work whose last sync sent writes.
#[derive(Default)]
struct Attempts {
    /// The syncs that have sent writes since a change last asked for this work.
    unanswered: usize,
    /// The syncs in a row that have sent writes and were followed by such a change.
    rounds: usize,
    paused_until: Option<Timestamp>,
}

#[derive(Default)]
pub(super) struct Queue {
    ready: BTreeSet<Work>,
    /// The same timers twice: by their work, and by their time.
    timers: BTreeMap<Work, Timestamp>,
    timers_by_time: BTreeSet<(Timestamp, Work)>,
    attempts: BTreeMap<Work, Attempts>,
    parked: BTreeSet<Work>,
    last_parked: Timestamp,
    has_changed_since_parked: bool,
}

impl Queue {
    /// Asks for a sync because something has changed.
    pub(super) fn add(&mut self, controller: Controller, object: &Value) {
        self.add_target(controller, Target::of(object));
    }

    pub(super) fn add_target(&mut self, controller: Controller, target: Target) {
        let work = Work { controller, target };
        if let Some(attempts) = self.attempts.get_mut(&work) {
            attempts.unanswered = 0;
            if let Some(time) = attempts.paused_until {
                self.add_at(work, time);
                return;
            }
        }
        self.remove(&work);
        self.ready.insert(work);
    }

    /// Asks for a sync at `time`, or at the next change if that comes first.
    pub(super) fn add_at(&mut self, work: Work, time: Timestamp) {
        self.remove(&work);
        self.timers.insert(work.clone(), time);
        self.timers_by_time.insert((time, work));
    }

    /// Notes a change that may let parked work succeed.
    pub(super) fn note_change(&mut self) {
        self.has_changed_since_parked = !self.parked.is_empty();
    }

    pub(super) fn pop(&mut self, now: Timestamp) -> Option<Work> {
        while let Some((time, work)) = self.timers_by_time.first().cloned()
            && time <= now
        {
            self.remove(&work);
            self.ready.insert(work);
        }
        if now >= self.parked_due() {
            self.ready.append(&mut self.parked);
            self.has_changed_since_parked = false;
        }
        self.ready.pop_first()
    }

    pub(super) fn is_retry(&self, work: &Work) -> bool {
        self.attempts.get(work).is_some_and(|attempts| attempts.unanswered > 0)
    }

    /// The work's sync had nothing to write.
    pub(super) fn forget(&mut self, work: &Work) {
        self.attempts.remove(work);
    }

    /// The work's sync has sent writes, which may be refused.
    pub(super) fn retry(&mut self, work: Work, now: Timestamp) {
        let attempts = self.attempts.entry(work.clone()).or_default();
        attempts.paused_until = None;
        attempts.rounds = if attempts.unanswered == 0 { attempts.rounds + 1 } else { 0 };
        if attempts.rounds >= MAX_ROUNDS {
            attempts.rounds = 0;
            attempts.paused_until = Some(now + PAUSE_AFTER_MAX_ROUNDS);
        }
        let delay = RETRY_DELAYS.get(attempts.unanswered);
        attempts.unanswered += 1;
        if let Some(delay) = delay {
            self.add_at(work, now + *delay);
        } else {
            self.parked.insert(work);
            self.last_parked = now;
        }
    }

    pub(super) fn next_due(&self) -> Option<Timestamp> {
        if !self.ready.is_empty() {
            return Some(Timestamp::UNIX_EPOCH);
        }
        let timer = self.timers_by_time.first().map(|(time, _)| *time);
        let may_unpark = self.has_changed_since_parked && !self.parked.is_empty();
        let parked = may_unpark.then(|| self.parked_due());
        timer.into_iter().chain(parked).min()
    }

    fn parked_due(&self) -> Timestamp {
        self.last_parked + if self.has_changed_since_parked { PARKED_DELAY_AFTER_CHANGE } else { PARKED_DELAY }
    }

    fn remove(&mut self, work: &Work) {
        self.ready.remove(work);
        self.parked.remove(work);
        if let Some(time) = self.timers.remove(work) {
            self.timers_by_time.remove(&(time, work.clone()));
        }
    }
}
