//! What a [`Cluster`](super::Cluster) learns from each write. It goes by tokio's clock, which a test may pause.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use reconcile_sim_apiserver::{Answer, Catalog, Request, Target};
use reconcile_sim_serve::{Caller, Sender, Witness};
use reconcile_sim_simulator::conduct::{Author, Docket, USER, is_nudged};
use tokio::sync::Notify;
use tokio::time::Instant;

/// A loop with no pause in it keeps a paused clock from ever moving.
const MOST_IDLE_WRITES: usize = 1000;

pub(super) struct Observer {
    pub(super) docket: Docket,
    /// The last that broke a quiet.
    pub(super) last_write: Instant,
    started: (Timestamp, Instant),
    /// The objects that the test has made.
    inputs: BTreeSet<Target>,
    nudges: usize,
    steps: usize,
    /// The operator's writes in this step that broke no quiet.
    idle_writes: usize,
}

impl Observer {
    pub(super) fn begin_step(&mut self, is_at_rest: bool) {
        self.docket.begin_step(self.steps, is_at_rest);
        (self.steps, self.idle_writes) = (self.steps + 1, 0);
    }

    pub(super) fn next_nudge(&mut self) -> (usize, BTreeSet<Target>) {
        self.nudges += 1;
        (self.nudges, self.inputs.clone())
    }

    pub(super) fn is_spinning(&self) -> bool {
        self.idle_writes > MOST_IDLE_WRITES
    }
}

#[derive(Clone)]
pub(super) struct Shared(Arc<(Mutex<Observer>, Notify)>);

impl Default for Shared {
    fn default() -> Self {
        let (docket, inputs, nudges, steps, idle_writes) = Default::default();
        let started = (Timestamp::now(), Instant::now());
        let observer = Observer { docket, last_write: started.1, started, inputs, nudges, steps, idle_writes };
        Self(Arc::new((Mutex::new(observer), Notify::new())))
    }
}

impl Shared {
    /// The server calls in under its own lock, so never call the server under this one.
    pub(super) fn lock(&self) -> MutexGuard<'_, Observer> {
        self.0.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) async fn next_write(&self) {
        self.0.1.notified().await;
    }
}

impl Witness for Shared {
    fn wrote(&mut self, sender: Sender, request: &Request, answer: &Answer, catalog: &Catalog) {
        if request.dry_run {
            return;
        }
        let (is_operator, mut observer) = (sender.caller == Caller::Operator, self.lock());
        let time = observer.started.0.saturating_add(observer.started.1.elapsed()).unwrap_or(Timestamp::MAX);
        let observed =
            observer.docket.observe(&Author { is_operator, agent: sender.agent, time }, request, answer, catalog);
        let target = &observed.seen.sighting.target;
        if is_operator && observer.docket.is_open(target) {
            observer.last_write = Instant::now();
        } else if is_operator {
            observer.idle_writes += 1;
        }
        let is_tests = !is_operator && (request.manager == USER || !sender.agent.is_empty());
        if answer.changed() && answer.after.is_none() {
            observer.inputs.remove(target);
        } else if answer.changed() && answer.before.is_none() && is_tests && is_nudged(target) {
            observer.inputs.insert(target.clone());
        }
        self.0.1.notify_one();
    }
}
