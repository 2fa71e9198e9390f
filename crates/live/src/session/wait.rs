//! Knowing when the operator is at rest.

use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::time::Instant;

use super::Session;
use crate::observer::Observations;
use crate::{Condition, Ending, Error, Haste, LiveCluster, State};

/// How often the operator is looked at.
const TICK: Duration = Duration::from_millis(20);
const HASTY_TICK: Duration = Duration::from_millis(8);
/// How many times the quiet an operator gets to open its first watch, or to make its first write.
const STARTUP_IN_QUIETS: u32 = 5;
/// How many more times the quiet it gets while its resources say that they are not ready. By default that covers a requeue
/// after 10 s.
const UNREADY_IN_QUIETS: u32 = 3;
/// For how long since its last write a busy operator is waited for: this many times the quiet, but at least [`LEAST_BUSY`].
const BUSY_IN_QUIETS: u32 = 10;
const LEAST_BUSY: Duration = Duration::from_secs(30);
/// A loop with no pause in it keeps a paused clock from ever moving.
const MOST_WRITES_AT_ONE_INSTANT: usize = 2000;

/// How much the operator had done when it was last started.
pub(super) struct Startup {
    requests: usize,
    watches: usize,
    writes: usize,
    /// After a restart, an operator that has never watched may have nothing to write either.
    may_stay_silent: bool,
}

impl Startup {
    pub(super) fn new(observations: &Observations) -> Self {
        let activity = &observations.activity;
        Self {
            requests: activity.requests,
            watches: activity.watches,
            writes: observations.judge.counts().writes,
            may_stay_silent: observations.is_set_up && activity.watches == 0,
        }
    }

    /// A leader's election or a warm-up may come between its first request and its work.
    fn is_over(&self, observations: &Observations) -> bool {
        self.may_stay_silent
            || observations.activity.watches > self.watches
            || observations.judge.counts().writes > self.writes
    }
}

/// The time since the operator's last write that got it anywhere.
#[derive(Default)]
struct Silence {
    progress: usize,
    changes: usize,
    idle: Duration,
    busy: Duration,
    /// What `idle` was when the operator's threads were last seen to sleep.
    idle_at_last_look: Duration,
}

impl Silence {
    /// Those looks would take more CPU than all else in a search, so they get rarer as the silence goes on. One comes at its end.
    fn is_look_due(&self, elapsed: Duration, needed: Duration) -> bool {
        let idle = self.idle + elapsed;
        idle >= needed || idle - self.idle_at_last_look >= idle / 6
    }
}

/// One wait for a write or a tick.
pub(super) struct Tick {
    pub(super) length: Duration,
    /// Whether the fake controllers have more to do.
    has_pending_writes: bool,
}

impl Session<'_> {
    /// Waits until the operator has been idle for `quiet` since its last write, or has ended.
    pub(super) async fn settle(&mut self, quiet: Duration) -> Result<(), Ending> {
        let tick_length = if self.plan.haste.is_some() { HASTY_TICK } else { TICK }.min(quiet);
        self.waits += 1;
        let mut silence = Silence::default();
        let mut writes_at_this_instant = self.cluster.observer.lock().writes;
        let mut unsampled = Duration::ZERO;
        loop {
            let tick = self.tick(tick_length).await?;
            match self.operator.state() {
                State::Running => {}
                State::Stopped if !tick.has_pending_writes => return Ok(()),
                // The next tick sees how it ended, and plays what it has left for the controllers.
                _ => continue,
            }
            let suspects = self.cluster.observer.lock().judge.suspects(self.plan.quiet);
            if !suspects.is_empty() {
                self.probe(suspects).await?;
                silence = Silence::default();
            }

            let writes = self.cluster.observer.lock().writes;
            if !tick.length.is_zero() {
                writes_at_this_instant = writes;
            } else if writes - writes_at_this_instant > MOST_WRITES_AT_ONE_INSTANT {
                return Err(Ending::TimedOut("the operator writes without a pause".into()));
            }
            // Looking at the processes after each of a thousand writes a second would slow those down.
            unsampled += tick.length;
            if unsampled >= tick_length {
                // If we have not had a core for long, nor may the operator have.
                let elapsed = std::mem::take(&mut unsampled).min(2 * tick_length);
                let needed = self.needed_silence(quiet);
                self.measure(&mut silence, elapsed, needed, tick.has_pending_writes);
                if silence.idle >= needed {
                    self.startup = None;
                    self.cluster.observer.lock().faults.has_refused = false;
                    return Ok(());
                }
            }
        }
    }

    /// An operator that says that it is not done may be polling, and then the next step must not get in before its timer.
    pub(super) async fn wait_while_unready(&mut self) -> Result<(), Ending> {
        let began = Instant::now();
        let unready = |cluster: &LiveCluster| -> Vec<_> {
            cluster.conditions().into_iter().filter(Condition::is_unready).collect()
        };
        let mut progress = self.cluster.observer.lock().activity.progress;
        loop {
            let conditions = unready(self.cluster);
            let is_known = |condition: &Condition| self.unready.iter().any(|known| known.has_state_of(condition));
            if conditions.iter().all(is_known) || !self.is_running() {
                return Ok(());
            }
            if began.elapsed() >= self.plan.quiet.saturating_mul(UNREADY_IN_QUIETS) {
                self.unready = conditions;
                return Ok(());
            }
            self.tick(self.plan.quiet.min(5 * TICK)).await?;
            if self.cluster.observer.lock().activity.progress != progress {
                self.settle(self.plan.quiet).await?;
                progress = self.cluster.observer.lock().activity.progress;
            }
        }
    }

    /// An install that is cut short would look like an operator that makes less.
    pub(super) async fn wait_for_objects(&mut self, haste: &Haste) -> Result<(), Ending> {
        let mut silence = Silence::default();
        while self.cluster.made().len() < haste.objects && self.is_running() {
            if silence.idle >= haste.quiet_if_unfinished {
                return Ok(());
            }
            let tick = self.tick(TICK).await?;
            self.measure(&mut silence, tick.length.min(2 * TICK), haste.quiet_if_unfinished, tick.has_pending_writes);
        }
        self.settle(self.plan.quiet).await
    }

    /// Adds the time that has just passed to the silence, or starts that afresh.
    fn measure(&mut self, silence: &mut Silence, elapsed: Duration, needed: Duration, has_pending_writes: bool) {
        let (progress, changes, requests, never_rests) = {
            let observations = self.cluster.observer.lock();
            let Observations { activity, judge, .. } = &*observations;
            (activity.progress, judge.counts().changed, activity.requests, judge.never_rests())
        };
        let has_sent_nothing = self.startup.as_ref().is_some_and(|startup| startup.requests == requests);
        if progress != silence.progress || has_sent_nothing {
            let pause = if self.startup.is_some() { &mut self.pauses.at_start } else { &mut self.pauses.later };
            // A retry that gets nowhere comes after ever longer pauses, and is not worth waiting for.
            if changes != silence.changes {
                *pause = silence.idle.max(*pause);
            }
            *silence = Silence { progress, changes, ..Silence::default() };
            self.busy += elapsed;
            return;
        }
        let is_stale = self.cluster.observer.lock().faults.stale.is_some();
        let looks = silence.is_look_due(elapsed, needed);
        let is_busy = is_stale
            || (!never_rests
                && !self.summary.was_never_idle
                && (has_pending_writes || (looks && self.operator.is_computing()) || self.cluster.api().has_traffic()));
        if is_busy {
            silence.busy += elapsed;
            self.busy += elapsed;
            self.summary.was_never_idle =
                silence.busy >= self.plan.quiet.saturating_mul(BUSY_IN_QUIETS).max(LEAST_BUSY);
        } else {
            silence.idle += elapsed;
            if looks {
                silence.idle_at_last_look = silence.idle;
            }
        }
    }

    pub(super) fn is_starting(&self) -> bool {
        self.startup.as_ref().is_some_and(|it| !it.is_over(&self.cluster.observer.lock()))
    }

    fn needed_silence(&self, quiet: Duration) -> Duration {
        let is_starting = self.is_starting();
        match &self.plan.haste {
            Some(haste) if is_starting => haste.startup,
            Some(haste) if self.startup.is_some() => haste.quiet_at_start.max(quiet),
            None if is_starting => quiet.saturating_mul(STARTUP_IN_QUIETS),
            _ => quiet,
        }
    }

    /// Plays everyone else's part, and then waits for the next write, for at most `longest`.
    pub(super) async fn tick(&mut self, longest: Duration) -> Result<Tick, Ending> {
        let began = Instant::now();
        self.follow_up_faults().await?;
        match self.operator.state() {
            State::Exited => self.operator.stop(),
            State::Failed(_) if self.has_given_up_on_a_fault() => self.start().await?,
            State::Failed(how) => {
                self.operator.stop();
                return Err(Error::Crashed(self.operator.failure(&how)).into());
            }
            State::Running | State::Stopped => {}
        }
        let due = self.cluster.send_pending_writes().await;
        if due.is_none() && self.operator.state() == State::Stopped {
            return Ok(Tick { length: began.elapsed(), has_pending_writes: false });
        }
        self.check_time(|| self.last_sign())?;
        if let Some(due) = due.filter(|_| self.plan.haste.is_some()) {
            self.cluster.skip_time(due);
        }
        // Without this, a stream of writes would never let the operator's own tasks run.
        tokio::task::yield_now().await;
        let _timed_out =
            tokio::time::timeout(due.unwrap_or(longest).min(longest), self.cluster.observer.next_write()).await;
        Ok(Tick { length: began.elapsed(), has_pending_writes: due.is_some() })
    }

    /// To exit on an error from the server is no bug, since the kubelet starts an operator again. That holds once for each fault.
    fn has_given_up_on_a_fault(&self) -> bool {
        let faults = &mut self.cluster.observer.lock().faults;
        std::mem::take(&mut faults.has_refused) && self.operator.last_panic().is_none()
    }

    /// `waiting_for` says why the session would not be over.
    pub(super) fn check_time(&self, waiting_for: impl FnOnce() -> String) -> Result<(), Ending> {
        if self.plan.interrupt.load(Ordering::Relaxed) {
            Err(Ending::Interrupted)
        } else if self.started.elapsed() >= self.plan.timeout {
            Err(Ending::TimedOut(waiting_for()))
        } else {
            Ok(())
        }
    }

    fn last_sign(&self) -> String {
        let activity = &self.cluster.observer.lock().activity;
        if self.startup.as_ref().is_some_and(|startup| startup.requests == activity.requests) {
            return "the command had sent no request".into();
        }
        activity
            .last_written
            .as_ref()
            .map_or("nothing had been written".into(), |it| format!("the last write was to {it}"))
    }
}
