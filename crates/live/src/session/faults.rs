//! Setting up a trace's faults, and what follows when the operator has met one.

use std::collections::BTreeSet;
use std::time::Duration;

use reconcile_sim_apiserver::Target;
use reconcile_sim_simulator::Event;

use super::Session;
use crate::faults::{PendingFault, StaleCache};
use crate::{Ending, Error};

/// A cache is stale for a third of the quiet, but for longer than operators wait for their own writes to show.
const LEAST_STALE: Duration = Duration::from_millis(400);

impl Session<'_> {
    pub(super) fn add_faults_at_start(&self) {
        for (index, event) in self.plan.events.iter().enumerate() {
            if matches!(event, Event::Fault(_, _, timing) if timing.at_start) {
                self.add_fault(index, event);
            }
        }
    }

    pub(super) fn add_fault(&self, index: usize, event: &Event) {
        if let Event::Fault(fault, target, timing) = event {
            let pending = PendingFault { fault: *fault, target: target.clone(), skip: timing.skip, event: index };
            self.cluster.observer.lock().faults.pending.push(pending);
        }
    }

    /// Restarts the operator on a server that lags one version of `target` behind. `event` is the fault's.
    pub(super) async fn start_with_stale_cache(&mut self, event: usize, target: &Target) -> Result<(), Error> {
        self.stop();
        let versions = self.cluster.observer.lock().versions.get(&target.id()).cloned().unwrap_or_default();
        if let [.., before_last, _] = versions[..] {
            let unseen = self.cluster.api().lag_at(before_last);
            let observations = &mut *self.cluster.observer.lock();
            observations.judge.set_unseen(unseen);
            observations.faults.stale = Some(StaleCache::new(self.cluster.now(), Some(event)));
        } else {
            self.warnings
                .push(format!("{target}: the fault of event {event} never happened, since it has had one version"));
        }
        self.start().await
    }

    /// Those that have not happened by now would only disturb the nudges and restarts.
    pub(super) fn drop_pending_faults(&mut self) {
        for PendingFault { target, event, .. } in std::mem::take(&mut self.cluster.observer.lock().faults.pending) {
            self.warnings
                .push(format!("{target}: the fault of event {event} never happened, since no such write followed"));
        }
    }

    /// Kills and restarts an operator that has met a crash, and lets held events go when their time is up.
    pub(super) async fn follow_up_faults(&mut self) -> Result<(), Ending> {
        if self.cluster.observer.lock().faults.has_crashed {
            self.operator.kill();
            self.cluster.observer.lock().faults.has_crashed = false;
            self.start().await?;
        }
        if self.cluster.observer.lock().faults.stale.is_some() {
            let length = (self.plan.quiet / 3).max(LEAST_STALE);
            let (is_idle, now) = (!self.is_starting() && !self.operator.is_computing(), self.cluster.now());
            let ended = self.cluster.observer.lock().faults.stale.take_if(|it| it.has_lasted(length, is_idle, now));
            if let Some(stale) = ended {
                self.catch_up(stale.at_start);
            }
        }
        Ok(())
    }

    /// `at_start` is the event of the fault, if the cache has been stale since the operator started.
    fn catch_up(&mut self, at_start: Option<usize>) {
        self.cluster.observer.lock().judge.set_unseen(BTreeSet::new());
        let was_stale = self.cluster.api().release_kinds();
        match at_start {
            Some(event) if was_stale => self.cluster.observer.lock().faults.met.push(event),
            Some(event) => self.warnings.push(format!(
                "the fault of event {event} never happened, since the operator asks only for the latest state"
            )),
            None => {}
        }
    }
}
