//! A server, the record of its writes, and the little that a healthy cluster does by itself. No workload gets Pods.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use jiff::Timestamp;
use reconcile_sim_apiserver::{
    Answer, Catalog, Kubernetes, Object, Request, Server, Settings, Subresource, Target, Verb,
};
use reconcile_sim_live::controllers::{Controller, FakeControllers, MANAGER};
use reconcile_sim_serve::{Access, Api, Caller, Options, RequestObserver, Sender};
use reconcile_sim_simulator::{OPERATOR, Role, Source, WriteRecord, as_foreign, missing_namespace};
use reconcile_sim_tree::{Value, tree};
use tokio::runtime::Runtime;

use crate::Error;

/// The label of a modelled tool's writes. Any other but the empty one is a controller's name.
const BY_TOOL: &str = "the tool";
const BY_USER: &str = "";

/// The seconds that are taken to pass between two releases.
const BETWEEN_RELEASES: i64 = 600;

/// There is no garbage collector, since a dump may lack the owners of its objects.
const CONTROLLERS: &[Controller] = &[
    Controller::Namespace,
    Controller::ServiceAccount,
    Controller::ClaimProtection,
    Controller::VolumeProtection,
    Controller::VolumeBinder,
];

pub(crate) struct Cluster {
    pub(crate) api: Arc<Api>,
    runtime: Runtime,
    seen: Receiver<Seen>,
    controllers: FakeControllers,
    /// The Jobs and Pods that have yet to finish.
    started: BTreeSet<Target>,
    /// Those since they were last taken.
    writes: Vec<Arc<WriteRecord>>,
    next_seq: usize,
    /// The event that writes now belong to.
    pub(crate) event: usize,
    /// The tool's.
    pub(crate) reads: usize,
}

enum Seen {
    Read,
    Write(Box<WriteRecord>),
}

struct Observer(mpsc::Sender<Seen>);

impl RequestObserver for Observer {
    fn received(&mut self, _: Caller, access: Access, _: &str) {
        if access != Access::Write {
            let _has_ended = self.0.send(Seen::Read);
        }
    }

    /// Which namespaces a chart uses shows only when Helm writes.
    fn racing(&mut self, sender: Sender, request: &Request, server: &Server) -> Vec<Request> {
        missing_namespace(request, server).filter(|_| matches!(sender, Sender::Client(_))).into_iter().collect()
    }

    fn wrote(&mut self, sender: Sender, request: &Request, answer: &Answer, _: &Catalog) {
        let (role, writer) = match sender {
            Sender::Client(_) | Sender::Holder(BY_TOOL) => (Role::Operator, OPERATOR),
            Sender::Holder(BY_USER) => (Role::Other, request.manager.as_str()),
            Sender::Holder(controller) if request.manager == MANAGER => (Role::Controller, controller),
            Sender::Holder(_) | Sender::Server => (Role::Controller, request.manager.as_str()),
        };
        let record = WriteRecord::new(Source::Replay, role, request.clone(), answer.clone());
        let _has_ended = self.0.send(Seen::Write(WriteRecord { writer: writer.into(), ..record }.into()));
    }
}

impl Cluster {
    pub(crate) fn new(kubernetes: Kubernetes) -> Result<Self, Error> {
        let (sender, seen) = mpsc::channel();
        let settings = Settings { is_partly_known: true, ..Settings::default() };
        let options = Options { kubernetes, settings, skips_webhooks: true, ..Options::default() };
        let runtime = tokio::runtime::Builder::new_current_thread().build();
        Ok(Self {
            api: Arc::new(Api::live(options, Some(Box::new(Observer(sender))))),
            runtime: runtime.map_err(|error| Error::Setup(format!("cannot start the server: {error}")))?,
            seen,
            controllers: FakeControllers::only(CONTROLLERS),
            started: BTreeSet::new(),
            writes: Vec::new(),
            next_seq: 0,
            event: 0,
            reads: 0,
        })
    }

    pub(crate) fn snapshot(&self) -> Server {
        self.api.inspect(Server::clone)
    }

    pub(crate) fn catalog(&self) -> Catalog {
        self.api.inspect(|server| server.catalog().clone())
    }

    pub(crate) fn get(&self, target: &Target) -> Option<Object> {
        self.api.inspect(|server| server.get(target).ok())
    }

    pub(crate) fn write_as_tool(&mut self, request: &Request) -> Answer {
        self.write(BY_TOOL, request)
    }

    /// As a trace's writer sends it.
    pub(crate) fn write_as_user(&mut self, request: &Request) -> Answer {
        self.provide_namespace(request);
        self.write(BY_USER, &as_foreign(request, |target| self.get(target)))
    }

    /// For a writer that answers the tool's writes with its own.
    pub(crate) fn write_as_controller(&mut self, name: &'static str, request: &Request) -> Answer {
        self.write(name, &as_foreign(request, |target| self.get(target)))
    }

    pub(crate) fn restore(&mut self, request: &Request) -> Answer {
        self.provide_namespace(request);
        self.api.restore(BY_USER, request)
    }

    /// Makes the namespace that `request` needs, if there is none.
    pub(crate) fn provide_namespace(&mut self, request: &Request) {
        if let Some(namespace) = self.api.inspect(|server| missing_namespace(request, server)) {
            self.write(BY_USER, &namespace);
        }
    }

    fn write(&mut self, label: &'static str, request: &Request) -> Answer {
        let answer = self.runtime.block_on(self.api.write(label, request));
        self.settle();
        answer
    }

    /// Deletes the finished Jobs that a cluster would not keep from one release to the next.
    pub(crate) fn expire_jobs(&mut self) {
        for job in self.snapshot().objects().map(|object| &object.body).filter(|it| it["kind"] == "Job") {
            let is_brief = job.at("spec.ttlSecondsAfterFinished").as_int().is_some_and(|ttl| ttl <= BETWEEN_RELEASES);
            if is_brief && job.at("status.completionTime").is_set() {
                let options = tree!({"propagationPolicy": "Background"});
                self.write(Controller::Job.name(), &Request::new(Verb::Delete, Target::of(job), MANAGER, options));
            }
        }
    }

    /// Waits for a client's next request, for at most this long, and then does what follows from that.
    pub(crate) fn wait(&mut self, longest: Duration) {
        if let Ok(seen) = self.seen.recv_timeout(longest) {
            self.record(seen);
        }
        self.settle();
    }

    /// Everyone's writes and dry runs since the last time.
    pub(crate) fn take_writes(&mut self) -> Vec<Arc<WriteRecord>> {
        self.settle();
        std::mem::take(&mut self.writes)
    }

    /// The same, which stay to be taken.
    pub(crate) fn writes(&self) -> &[Arc<WriteRecord>] {
        &self.writes
    }

    fn settle(&mut self) {
        loop {
            while let Ok(seen) = self.seen.try_recv() {
                self.record(seen);
            }
            let mut requests = self.api.inspect(|server| self.controllers.pending_writes(server, Timestamp::now()));
            for target in std::mem::take(&mut self.started) {
                requests.extend(self.get(&target).and_then(|object| completion(&object.body)));
            }
            if requests.is_empty() {
                return;
            }
            for (controller, request) in requests {
                self.runtime.block_on(self.api.write(controller.name(), &request));
            }
        }
    }

    fn record(&mut self, seen: Seen) {
        let Seen::Write(write) = seen else { return self.reads += 1 };
        if write.changed() {
            self.controllers.observe(write.before.object().as_deref(), write.after.object().as_deref());
            if write.by_operator() && completion(write.after.body()).is_some() {
                self.started.insert(write.target.clone());
            }
        }
        let write = WriteRecord { seq: self.next_seq, event: self.event, ..*write };
        self.next_seq += usize::from(!write.dry_run);
        self.writes.push(Arc::new(write));
    }
}

/// The write that ends a Job, or a Pod that runs once, so that a hook does not hold the tool up.
fn completion(object: &Value) -> Option<(Controller, Request)> {
    let now = format!("{:.0}", Timestamp::now());
    let (controller, status) = match (object["apiVersion"].str(), object["kind"].str()) {
        ("batch/v1", "Job") if object.at("status.conditions").is_zero() && !object.at("spec.suspend").is_true() => {
            let conditions = ["SuccessCriteriaMet", "Complete"]
                .map(|name| tree!({"type": name, "status": "True", "lastTransitionTime": now}));
            let succeeded = object.at("spec.completions").as_int().unwrap_or(1);
            let status =
                tree!({"startTime": now, "completionTime": now, "succeeded": succeeded, "conditions": conditions});
            (Controller::Job, status)
        }
        ("v1", "Pod") if object.at("status.phase") == "Pending" && object.at("spec.restartPolicy") != "Always" => {
            (Controller::Kubelet, tree!({"phase": "Succeeded"}))
        }
        _ => return None,
    };
    let request = Request::new(Verb::MergePatch, Target::of(object), MANAGER, tree!({"status": status}));
    Some((controller, Request { subresource: Some(Subresource::Status), ..request }))
}
