//! What a session learns from each request, while the server waits.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use reconcile_sim_apiserver::{Answer, Catalog, Decision, ObjectId, Request, Server, Target, User, Verb, Warning};
use reconcile_sim_serve::{Access, Caller, Interference, RequestObserver, Sender};
use reconcile_sim_simulator::judge::{InSession, Judge};
use reconcile_sim_simulator::nudge::is_nudged;
use reconcile_sim_simulator::{OPERATOR, Role, Source, USER, WriteRecord, as_foreign};
use tokio::sync::Notify;

use crate::clock::Clock;
use crate::controllers::FakeControllers;
use crate::faults::Faults;

/// The labels of the session's own writes. Any other is the name of a fake controller.
pub(crate) const BY_TRACE: &str = "";
pub(crate) const BY_NUDGE: &str = "nudge";
pub(crate) const BY_INSISTING_WRITER: &str = "insisting writer";

const MOST_PRUNED: usize = 10;

/// Takes each write that is no dry run, in order.
pub type WriteSink = Box<dyn FnMut(&Arc<WriteRecord>) + Send>;

#[derive(Default)]
pub(crate) struct Observations {
    pub(crate) judge: Judge<InSession>,
    pub(crate) controllers: Option<FakeControllers>,
    /// The ServiceAccount that the operator is, if its roles are enforced.
    pub(crate) account: Option<User>,
    /// How far the controllers' clock is ahead of the session's.
    pub(crate) skipped: Duration,
    pub(crate) sink: Option<WriteSink>,
    /// What each step so far was.
    pub(crate) steps: Vec<String>,
    pub(crate) nudges: usize,
    /// The objects that are nudged.
    pub(crate) inputs: BTreeMap<ObjectId, Target>,
    /// The revisions at which each input was deployed or undeployed.
    pub(crate) versions: BTreeMap<ObjectId, Vec<u64>>,
    pub(crate) own_deployment: Option<ObjectId>,
    /// Whether what others create over HTTP is an input too, as in a test.
    pub(crate) adopts_objects: bool,
    /// The requests of others before the operator's first start, which set another server up in the same way.
    pub(crate) setup: Vec<Request>,
    pub(crate) is_set_up: bool,
    pub(crate) racing: BTreeMap<ObjectId, Vec<Request>>,
    pub(crate) insisting: BTreeMap<ObjectId, Vec<Request>>,
    /// The objects that the operator has written since others last insisted.
    pub(crate) provoked: BTreeSet<ObjectId>,
    /// Those that the operator has taken.
    pub(crate) leases: BTreeSet<Target>,
    /// The fields of its custom resources that their schemas lack, by kind.
    pub(crate) pruned: BTreeSet<(String, String)>,
    pub(crate) faults: Faults,
    pub(crate) activity: Activity,
    /// Everyone's.
    pub(crate) writes: usize,
}

/// The operator's requests.
#[derive(Default, Clone)]
pub(crate) struct Activity {
    pub(crate) reads: usize,
    pub(crate) dry_runs: usize,
    pub(crate) requests: usize,
    /// Those that are not for Leases, which come on a timer.
    pub(crate) requests_for_objects: usize,
    pub(crate) watches: usize,
    /// The writes that showed it, or a test's script, to be still at work, and the object of the last.
    pub(crate) progress: usize,
    pub(crate) last_written: Option<Target>,
}

/// One half is the server's, and the other the session's.
#[derive(Clone)]
pub(crate) struct Observer {
    observations: Arc<Mutex<Observations>>,
    written: Arc<Notify>,
    pub(crate) clock: Clock,
}

impl Observer {
    pub(crate) fn new(observations: Observations) -> Self {
        Self { observations: Arc::new(Mutex::new(observations)), written: Arc::default(), clock: Clock::start() }
    }

    /// The server calls in under its own lock, so never call the server under this one.
    pub(crate) fn lock(&self) -> MutexGuard<'_, Observations> {
        self.observations.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Ends at once if there has been a write since it last ended.
    pub(crate) async fn next_write(&self) {
        self.written.notified().await;
    }
}

impl RequestObserver for Observer {
    fn received(&mut self, caller: Caller, access: Access, path: &str) {
        if caller == Caller::Operator {
            let activity = &mut self.lock().activity;
            activity.requests += 1;
            activity.requests_for_objects += usize::from(!path.starts_with("/apis/coordination.k8s.io/"));
            activity.reads += usize::from(access != Access::Write);
            activity.watches += usize::from(access == Access::Watch);
        }
    }

    fn decided(&mut self, user: &User, decision: &Decision, catalog: &Catalog) {
        let observations = &mut *self.lock();
        if observations.is_account(user) {
            observations.judge.observe_decision(decision, None, catalog);
        }
    }

    fn racing(&mut self, sender: Sender, request: &Request, server: &Server) -> Vec<Request> {
        if sender != Sender::Client(Caller::Operator) || request.dry_run {
            return Vec::new();
        }
        let racing = self.lock().racing.remove(&request.target.id()).unwrap_or_default();
        racing.iter().map(|request| as_foreign(request, |target| server.get(target).ok())).collect()
    }

    fn interfere(&mut self, sender: Sender, request: &Request) -> Option<Interference> {
        if sender != Sender::Client(Caller::Operator) {
            return None;
        }
        self.lock().faults.interfere(request, self.clock.now())
    }

    fn wrote(&mut self, sender: Sender, request: &Request, answer: &Answer, catalog: &Catalog) {
        let observations = &mut *self.lock();
        let write = Arc::new(WriteRecord {
            seq: observations.writes,
            event: observations.steps.len().saturating_sub(1),
            time: self.clock.now(),
            ..record(sender, request, answer)
        });
        let decisions = if observations.is_account(&request.user) { answer.decisions.as_slice() } else { &[] };
        decisions.iter().for_each(|decision| observations.judge.observe_decision(decision, Some(&write), catalog));
        let is_forbidden = decisions.iter().any(|decision| !decision.is_allowed);
        let mut is_at_work = false;
        if is_forbidden {
            observations.judge.count_forbidden(&write);
        } else if write.by_operator() || !write.dry_run {
            is_at_work = observations.judge.observe(&write, catalog);
        }
        if write.dry_run {
            observations.activity.dry_runs += usize::from(write.by_operator());
            return;
        }
        observations.writes += 1;
        let is_script = sender == Sender::Client(Caller::Other) && write.is_judged();
        if is_at_work || is_script {
            observations.activity.progress += 1;
            observations.activity.last_written = Some(write.target.clone());
        }
        if let Some(controllers) = observations.controllers.as_mut().filter(|_| write.changed()) {
            controllers.observe(answer.before.as_ref(), answer.after.as_ref());
        }
        if write.by_operator() {
            observations.note_operators(&write);
            observations.note_pruned(&write.target, answer, catalog);
        } else if write.role == Role::Other && write.changed() && !observations.is_set_up {
            observations.setup.push(request.clone());
        }
        observations.note_input(sender, &write);
        if let Some(sink) = &mut observations.sink {
            sink(&write);
        }
        self.written.notify_one();
    }
}

impl Observations {
    fn is_account(&self, user: &User) -> bool {
        self.account.as_ref().is_some_and(|account| account.name == user.name)
    }

    fn note_operators(&mut self, write: &WriteRecord) {
        let target = &write.target;
        if self.insisting.contains_key(&target.id()) {
            self.provoked.insert(target.id());
        }
        if write.changed() && write.is_to_leader_lock() {
            self.leases.insert(target.clone());
        }
    }

    fn note_pruned(&mut self, target: &Target, answer: &Answer, catalog: &Catalog) {
        for warning in &answer.warnings {
            if let Warning::UnknownField(path) = warning
                && self.pruned.len() < MOST_PRUNED
                && catalog.find(&target.api_version, &target.kind).is_some_and(|resource| resource.is_custom())
            {
                self.pruned.insert((target.kind.to_string(), path.clone()));
            }
        }
    }

    fn note_input(&mut self, sender: Sender, write: &WriteRecord) {
        let is_users = sender == Sender::Holder(BY_TRACE) && write.manager == USER;
        let is_applied = is_users && write.is(Verb::Apply);
        if is_users
            && write.changed()
            && let Ok(revision) = write.after.body().at("metadata.resourceVersion").str().parse()
        {
            self.versions.entry(write.target.id()).or_default().push(revision);
        }
        let is_adopted = self.adopts_objects && sender == Sender::Client(Caller::Other) && write.is_creation();
        if write.is_removal() || self.own_deployment == Some(write.target.id()) {
            self.inputs.remove(&write.target.id());
        } else if (is_applied || is_adopted) && write.refusal.is_none() && is_nudged(&write.target) {
            self.inputs.insert(write.target.id(), write.target.clone());
        }
    }
}

fn record(sender: Sender, request: &Request, answer: &Answer) -> WriteRecord {
    // Anyone but the operator is known by the field manager, which must not pass for the operator's name.
    let manager = match request.manager.as_str() {
        "" | OPERATOR => "another writer",
        manager => manager,
    };
    let (role, writer) = match sender {
        Sender::Client(Caller::Operator) => (Role::Operator, OPERATOR),
        Sender::Client(Caller::Other) | Sender::Holder(BY_TRACE) => (Role::Other, manager),
        Sender::Holder(BY_NUDGE) => (Role::Nudge, manager),
        Sender::Holder(BY_INSISTING_WRITER) | Sender::Server => (Role::Controller, manager),
        Sender::Holder(controller) => (Role::Controller, controller),
    };
    WriteRecord { writer: writer.into(), ..WriteRecord::new(Source::Live, role, request.clone(), answer.clone()) }
}
