//! Finding out what keeps a series of changes going. The operator's watch events are held back for a while: a loop then
//! stalls, and goes on when they come, but a timer does not care.

use std::time::Duration;

use jiff::Timestamp;
use reconcile_sim_simulator::judge::{Recurrence, Suspect};

use super::Session;
use crate::Ending;
use crate::clock::between;

const TICK: Duration = Duration::from_millis(20);
/// No timer is this quick. Such an operator is woken by its own writes, or asks to be run again at once.
const QUICKER_THAN_TIMERS: Duration = Duration::from_millis(200);
/// An operator that polls has no events to hold back, so it is judged by its pace, as in a log.
const QUICK_FOR_POLLING: Duration = Duration::from_secs(1);
/// What a busy machine may add to the time between two changes.
const SLACK: Duration = Duration::from_millis(750);
/// The events that were sent before the hold may keep a loop going for this long, or for one and a half of its rounds.
const BACKLOG: Duration = Duration::from_millis(1500);
/// The slowest loop that is looked for takes this many times the quiet for a round.
const SLOWEST_IN_QUIETS: u32 = 2;

/// One series under test.
struct Trial {
    suspect: Suspect,
    /// Whether it has been seen to recur with nobody waking the operator.
    recurs: bool,
    /// The time of its first change since the hold began.
    first_held: Option<Timestamp>,
    is_stalled: bool,
}

impl Session<'_> {
    /// For series that have recurred by themselves.
    pub(super) async fn probe(&mut self, suspects: Vec<Suspect>) -> Result<(), Ending> {
        let has_watches = self.cluster.observer.lock().activity.watches > 0;
        let limit = if has_watches { QUICKER_THAN_TIMERS } else { QUICK_FOR_POLLING };
        let (quick, slow): (Vec<_>, Vec<_>) = suspects.into_iter().partition(|it| it.usual_gap < limit);
        for suspect in &quick {
            self.conclude(suspect, Recurrence::OwnWrites);
        }
        self.run_trials(slow, true).await
    }

    /// A loop or a heartbeat whose rounds take longer than the quiet shows only as some changes among the nudges.
    pub(super) async fn probe_changes_at_rest(&mut self) -> Result<(), Ending> {
        let suspects = self.cluster.observer.lock().judge.changed_at_rest();
        self.run_trials(suspects, false).await
    }

    async fn run_trials(&mut self, suspects: Vec<Suspect>, recurs: bool) -> Result<(), Ending> {
        if suspects.is_empty() {
            return Ok(());
        }
        let trial = |suspect| Trial { suspect, recurs, first_held: None, is_stalled: false };
        self.cluster.api().hold_watch_events(true);
        let stalled = self.wait_for_stall(suspects.into_iter().map(trial).collect()).await;
        self.cluster.api().hold_watch_events(false);
        self.wait_for_resumption(stalled?).await
    }

    /// Returns the trials that have stalled. The others are decided.
    async fn wait_for_stall(&mut self, mut trials: Vec<Trial>) -> Result<Vec<Trial>, Ending> {
        while self.is_running() && trials.iter().any(|trial| !trial.is_stalled) {
            self.tick(TICK).await?;
            let mut undecided = Vec::new();
            for mut trial in trials {
                if self.follow(&mut trial) {
                    trial.recurs = true;
                    trial.is_stalled = false;
                    trial.first_held.get_or_insert(trial.suspect.last);
                }
                let held_for = trial.first_held.map(|first| between(first, trial.suspect.last)).unwrap_or_default();
                let is_silent = between(trial.suspect.last, self.cluster.now()) >= self.longest_pause(&trial);
                if held_for >= trial.suspect.gap.mul_f64(1.5).max(BACKLOG) {
                    self.conclude(&trial.suspect, Recurrence::Timer);
                } else if is_silent && !trial.recurs {
                    self.conclude(&trial.suspect, Recurrence::Ended);
                } else {
                    trial.is_stalled = is_silent;
                    undecided.push(trial);
                }
            }
            trials = undecided;
        }
        Ok(trials)
    }

    async fn wait_for_resumption(&mut self, mut trials: Vec<Trial>) -> Result<(), Ending> {
        let released = self.cluster.now();
        while self.is_running() && !trials.is_empty() {
            self.tick(TICK).await?;
            let mut undecided = Vec::new();
            for mut trial in trials {
                let longest_pause = self.longest_pause(&trial);
                if self.follow(&mut trial) {
                    self.conclude(&trial.suspect, Recurrence::OwnWrites);
                } else if between(released, self.cluster.now()) >= longest_pause {
                    self.conclude(&trial.suspect, Recurrence::Ended);
                } else {
                    undecided.push(trial);
                }
            }
            trials = undecided;
        }
        Ok(())
    }

    /// Returns whether the series has changed again.
    fn follow(&self, trial: &mut Trial) -> bool {
        let now = self.cluster.observer.lock().judge.follow(&trial.suspect);
        let has_changed = now.changes > trial.suspect.changes;
        trial.suspect = now;
        has_changed
    }

    /// For how long a series that goes on could be silent.
    fn longest_pause(&self, trial: &Trial) -> Duration {
        let slowest = self.plan.quiet.saturating_mul(SLOWEST_IN_QUIETS);
        if trial.recurs { trial.suspect.gap.mul_f64(1.25) + SLACK } else { slowest }
    }

    fn conclude(&self, suspect: &Suspect, recurrence: Recurrence) {
        self.cluster.observer.lock().judge.conclude(suspect, recurrence);
    }
}
