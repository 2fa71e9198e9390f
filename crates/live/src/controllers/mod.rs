//! What a cluster's controllers, scheduler and kubelets would do. Without them, an operator that waits for its Pods or
//! for a deletion never gets further. `docs/controllers.md` has the rules.
//!
//! As in kube-controller-manager, each change goes into a `cache`, `watches` says whose work it makes, and that
//! work waits in a `queue`. Each controller is a `sync` function from one object and the cache to the writes that are
//! missing.

mod adoption;
mod cache;
mod controller;
mod daemon_set;
mod deployment;
mod endpoints;
mod garbage_collector;
mod job;
mod kubelet;
mod namespace;
mod node;
mod objects;
mod pods;
mod queue;
mod replica_set;
mod revisions;
mod scheduler;
mod stateful_set;
mod volumes;
mod watches;
mod writes;

use jiff::Timestamp;
use reconcile_sim_apiserver::{Catalog, Object, Request, Server, Target, group_of};
use reconcile_sim_tree::Value;

use self::cache::Cache;
pub use self::controller::Controller;
use self::garbage_collector::GarbageCollector;
use self::job::JobController;
use self::kubelet::Kubelet;
pub use self::node::OUR_NODE;
use self::node::PodGarbageCollector;
pub use self::pods::MAX_PODS;
use self::queue::{Queue, Work};

/// The field manager of all the fake controllers.
pub const MANAGER: &str = "kube-controller-manager";

/// The controllers of one server. They do no I/O and have no clock.
#[derive(Default)]
pub struct FakeControllers {
    /// Whether the objects that were there before the first observed write have been read.
    has_listed: bool,
    /// The only ones that are played, if not all are.
    chosen: Option<&'static [Controller]>,
    cache: Cache,
    queue: Queue,
    garbage_collector: GarbageCollector,
    pod_garbage_collector: PodGarbageCollector,
    kubelet: Kubelet,
    jobs: JobController,
}

/// What one sync may look at.
struct Context<'a> {
    cache: &'a Cache,
    catalog: &'a Catalog,
    now: Timestamp,
    /// Whether the last writes for this object seem to have been refused.
    is_retry: bool,
}

impl Context<'_> {
    /// The time as Kubernetes spells it.
    fn timestamp(&self) -> String {
        format!("{:.0}", self.now)
    }
}

impl FakeControllers {
    /// These, and no others.
    pub fn only(chosen: &'static [Controller]) -> Self {
        Self { chosen: Some(chosen), ..Self::default() }
    }

    /// Takes note of a write that changed something. Call it in order for everyone's writes: these controllers' own,
    /// and an answer's `consequences`, too.
    pub fn observe(&mut self, before: Option<&Object>, after: Option<&Object>) {
        let before = before.map(|object| &object.body).unwrap_or_default();
        let after = after.map(|object| &object.body).unwrap_or_default();
        self.record(before, after);
    }

    /// The next writes that are due, which are those of one controller for one object. Send them in order, and ask
    /// again until there are none.
    ///
    /// A write that is not then [observed](Self::observe) was refused, and is retried. After a few tries it no longer
    /// counts for [`next_due`](Self::next_due) until something changes, but comes from here every few seconds.
    pub fn pending_writes(&mut self, server: &Server, now: Timestamp) -> Vec<(Controller, Request)> {
        if !self.has_listed {
            self.has_listed = true;
            for object in server.objects() {
                self.record(&Value::Null, &object.body);
            }
        }
        while let Some(work) = self.queue.pop(now) {
            let is_played = self.chosen.is_none_or(|chosen| chosen.contains(&work.controller));
            let requests = if is_played { self.sync(&work, server.catalog(), now) } else { Vec::new() };
            if requests.is_empty() {
                self.queue.forget(&work);
                continue;
            }
            let controller = work.controller;
            self.queue.retry(work, now);
            return requests.into_iter().map(|request| (controller, in_served_version(request, server))).collect();
        }
        Vec::new()
    }

    /// When there is next something to look at, which may be in the past. None if all is idle.
    pub fn next_due(&self) -> Option<Timestamp> {
        if self.has_listed { self.queue.next_due() } else { Some(Timestamp::UNIX_EPOCH) }
    }

    /// `before` is null for a create, and `after` for a delete.
    fn record(&mut self, before: &Value, after: &Value) {
        if after.is_set() {
            self.cache.insert(after);
        } else {
            self.cache.remove(before);
            self.garbage_collector.note_deletion(before, &self.cache);
            self.pod_garbage_collector.note_deletion(before, &self.cache);
            self.kubelet.note_deletion(before);
            self.jobs.note_deletion(before, &self.cache);
        }
        watches::enqueue(before, after, &self.cache, &mut self.queue);
    }

    fn sync(&mut self, work: &Work, catalog: &Catalog, now: Timestamp) -> Vec<Request> {
        let context = &Context { cache: &self.cache, catalog, now, is_retry: self.queue.is_retry(work) };
        let Some(object) = self.cache.get(&work.target) else {
            return match work.controller {
                Controller::Endpoints => endpoints::delete_endpoints(&work.target, context),
                _ => Vec::new(),
            };
        };
        match work.controller {
            Controller::Namespace => namespace::sync(object, context),
            Controller::GarbageCollector => self.garbage_collector.sync(object, context),
            Controller::ServiceAccount => namespace::sync_service_account(object, context),
            Controller::Node => node::sync(object, context),
            Controller::PodGarbageCollector => self.pod_garbage_collector.sync(object),
            Controller::Kubelet => self.kubelet.sync(object, context, &mut self.queue),
            Controller::ClaimProtection => volumes::release_claim(object, context),
            Controller::VolumeProtection => volumes::release_volume(object),
            Controller::VolumeBinder => volumes::bind(object),
            Controller::Scheduler => scheduler::sync(object, context),
            Controller::ReplicaSet | Controller::ReplicationController => replica_set::sync(object, context),
            Controller::Deployment => deployment::sync(object, context),
            Controller::StatefulSet => stateful_set::sync(object, context),
            Controller::DaemonSet => daemon_set::sync(object, context),
            Controller::Job => self.jobs.sync(object, context),
            Controller::Endpoints => endpoints::sync_endpoints(object, context),
            Controller::EndpointSlice => endpoints::sync_slices(object, context),
        }
    }
}

/// An object is cached in the version that it was last written in, which its CRD may have stopped serving since.
fn in_served_version(mut request: Request, server: &Server) -> Request {
    let Target { api_version, kind, .. } = &request.target;
    if server.catalog().find(api_version, kind).is_some() {
        return request;
    }
    let group = request.target.group();
    let mut resources = server.catalog().resources();
    if let Some(served) = resources.find(|it| it.kind == *kind && group_of(&it.api_version) == group) {
        request.target.api_version = served.api_version.clone();
    }
    request
}
