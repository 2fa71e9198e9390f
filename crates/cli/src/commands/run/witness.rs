//! What a run learns from each request, while the server waits.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::SyncSender;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use jiff::Timestamp;
use reconcile_sim_apiserver::{Answer, Catalog, ObjectId, Request, Server, Subresource, Target};
use reconcile_sim_journal::{Batch, Batcher};
use reconcile_sim_serve::{Caller, Sender, Witness};
use reconcile_sim_simulator::as_foreign;
use reconcile_sim_simulator::conduct::{Author, Docket, Footprint};

const BATCH_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Observer {
    pub(super) docket: Docket,
    pub(super) footprint: Footprint,
    pub(super) reads: usize,
    pub(super) dry_runs: usize,
    /// When the quiet began. None until the process has sent its first request.
    pub(super) quiet_since: Option<Instant>,
    /// The object of the last write that broke a quiet.
    pub(super) busy_with: Option<Target>,
    pub(super) leases: BTreeSet<Target>,
    pub(super) racing: BTreeMap<ObjectId, Vec<Request>>,
    pub(super) insisting: BTreeMap<ObjectId, Vec<Request>>,
    /// The objects that the operator has written since others last insisted.
    pub(super) provoked: BTreeSet<ObjectId>,
    store: Option<(Batcher, SyncSender<Batch>)>,
}

impl Observer {
    /// Sends the last writes to the journal.
    pub(super) fn stop_storing(&mut self) {
        // If the journal has failed, its thread has the error to tell.
        if let Some((mut batcher, store)) = self.store.take() {
            let _ = store.send(batcher.take());
        }
    }
}

/// One half is the server's, and the other the director's.
#[derive(Clone)]
pub(super) struct Shared(Arc<Mutex<Observer>>);

impl Shared {
    pub(super) fn new(store: Option<SyncSender<Batch>>) -> Self {
        Self(Arc::new(Mutex::new(Observer { store: store.map(|it| (Batcher::default(), it)), ..Observer::default() })))
    }

    /// The server calls in under its own lock, so never call the server under this one.
    pub(super) fn lock(&self) -> MutexGuard<'_, Observer> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Witness for Shared {
    fn called(&mut self, caller: Caller, is_read: bool) {
        if caller == Caller::Operator {
            let mut observer = self.lock();
            observer.reads += usize::from(is_read);
            observer.quiet_since.get_or_insert_with(Instant::now);
        }
    }

    fn racing(&mut self, sender: Sender, request: &Request, server: &Server) -> Vec<Request> {
        let is_operators = sender.caller == Caller::Operator && !request.dry_run;
        let rivals = is_operators.then(|| self.lock().racing.remove(&request.target.id())).flatten();
        rivals.iter().flatten().map(|rival| as_foreign(rival, |target| server.get(target).ok())).collect()
    }

    fn wrote(&mut self, sender: Sender, request: &Request, answer: &Answer, catalog: &Catalog) {
        let (is_operator, observer) = (sender.caller == Caller::Operator, &mut *self.lock());
        if request.dry_run {
            observer.dry_runs += usize::from(is_operator);
            return;
        }
        let author = Author { is_operator, agent: sender.agent, time: Timestamp::now() };
        let observed = observer.docket.observe(&author, request, answer, catalog);
        let target = &observed.seen.sighting.target;
        observer.footprint.add(is_operator, request, answer);
        // What we write ourselves has no agent. It either starts a step or follows a write that has counted.
        let is_script = !is_operator && !sender.agent.is_empty();
        if (is_operator || is_script) && observer.docket.is_open(target) {
            observer.quiet_since = observer.quiet_since.map(|_| Instant::now());
            observer.busy_with = Some(target.clone());
        }
        if is_script && answer.changed() && request.subresource != Some(Subresource::Status) {
            observer.docket.disturb();
        }
        if is_operator && observer.insisting.contains_key(&target.id()) {
            observer.provoked.insert(target.id());
        }
        if is_operator && answer.changed() && (target.group(), target.kind.as_str()) == ("coordination.k8s.io", "Lease")
        {
            observer.leases.insert(target.clone());
        }
        if let Some((batcher, store)) = &mut observer.store
            && batcher.add(&observed, is_operator) > BATCH_BYTES
        {
            let _ = store.send(batcher.take());
        }
    }
}
