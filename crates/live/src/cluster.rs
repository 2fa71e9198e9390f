//! One server with its observer, and everyone in the cluster but the operator.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use reconcile_sim_apiserver::{
    Answer, Cause, Kubernetes, Permission, Request, Server, Status, Subresource, Target, User, Verb,
};
use reconcile_sim_serve::{Api, Options};
use reconcile_sim_simulator::judge::{Install, StepKind};
use reconcile_sim_simulator::nudge::nudge;
use reconcile_sim_simulator::{LEADER_ANNOTATION, SETUP, USER, as_foreign, missing_namespace, secrets};
use reconcile_sim_tree::{Value, tree};

use crate::clock::between;
use crate::controllers::FakeControllers;
use crate::faults::is_match;
use crate::observer::{BY_INSISTING_WRITER, BY_NUDGE, BY_TRACE, Observations, Observer, WriteSink};
use crate::{Condition, Error};

/// The controllers may always have more to do, and the session must look at its clock in between.
const MOST_SYNCS_AT_ONCE: usize = 100;

/// A server that sessions run an operator against. All writes to it are judged as one run.
pub struct LiveCluster {
    api: Arc<Api>,
    pub(crate) observer: Observer,
}

impl LiveCluster {
    /// An empty one, with or without fake controllers, where the operator may do anything.
    pub fn new(kubernetes: Kubernetes, has_controllers: bool) -> Self {
        Self::with_account(kubernetes, has_controllers, None)
    }

    /// The same, where the operator may be a ServiceAccount.
    pub fn with_account(kubernetes: Kubernetes, has_controllers: bool, account: Option<User>) -> Self {
        let controllers = has_controllers.then(FakeControllers::default);
        let observer = Observer::new(Observations { controllers, account: account.clone(), ..Observations::default() });
        Self {
            api: Arc::new(Api::live(
                Options { kubernetes, operator: account, ..Options::default() },
                Some(Box::new(observer.clone())),
            )),
            observer,
        }
    }

    /// Sends each write to `sink` from now on, or for `None` drops the last one.
    pub fn record_to(&self, sink: Option<WriteSink>) {
        self.observer.lock().sink = sink;
    }

    /// From now on, what others create over HTTP is nudged like an applied manifest.
    pub fn adopt_objects(&self) {
        self.observer.lock().adopts_objects = true;
    }

    /// Its API.
    pub fn api(&self) -> &Arc<Api> {
        &self.api
    }

    /// Applies one of the operator's inputs as the manager `user`, with its status. Returns the warnings.
    pub async fn apply(&self, manifest: &Value) -> Result<Vec<String>, Error> {
        let target = Target::of(manifest);
        let request = applying(manifest);
        let mut answer = self.send(&request).await;
        if let Some(patch) = answer.result.as_ref().err().and_then(|refusal| without_emptied_maps(refusal, manifest)) {
            self.send(&Request::new(Verb::MergePatch, target.clone(), USER, patch)).await;
            answer = self.send(&request).await;
        }
        if let Err(refusal) = &answer.result {
            let refusal = secrets::scrub_answer(refusal, &request, &answer);
            return Err(Error::Input(format!("the input {target} was refused: {refusal}")));
        }
        let mut warnings = Vec::new();
        for warning in &answer.warnings {
            warnings.push(format!("{target}: {}", secrets::scrub_answer(warning, &request, &answer)));
        }
        if let Some(request) = self.status_of(manifest)
            && let Err(refusal) = self.send(&request).await.result
        {
            warnings.push(format!("the status of the input {target} was refused: {refusal}"));
        }
        Ok(warnings)
    }

    /// An apply leaves out a status that has a subresource. A CRD's is the server's, whatever a generator has printed there.
    pub(crate) fn status_of(&self, manifest: &Value) -> Option<Request> {
        let target = Target::of(manifest);
        let has_subresource = |server: &Server| {
            server.catalog().find(&target.api_version, &target.kind).is_some_and(|it| it.serves(Subresource::Status))
        };
        if manifest["status"].is_zero()
            || target.kind == "CustomResourceDefinition"
            || !self.api.inspect(has_subresource)
        {
            return None;
        }
        let request = Request::new(Verb::MergePatch, target, SETUP, tree!({"status": manifest["status"]}));
        Some(Request { subresource: Some(Subresource::Status), ..request })
    }

    /// Sends a request as a trace's writer does, after making its namespace if there is none.
    pub(crate) async fn send(&self, request: &Request) -> Answer {
        self.send_as(BY_TRACE, request).await
    }

    async fn send_as(&self, label: &'static str, request: &Request) -> Answer {
        if let Some(namespace) = self.api.inspect(|server| missing_namespace(request, server)) {
            self.api.write(label, &namespace).await;
        }
        let request =
            self.api.inspect(|server| as_foreign(&with_whole_name(request, server), |target| server.get(target).ok()));
        self.api.write(label, &request).await
    }

    pub(crate) fn inputs(&self) -> Vec<Target> {
        self.observer.lock().inputs.values().cloned().collect()
    }

    /// Gives every input the annotation with this number.
    pub(crate) async fn nudge(&self, number: usize) {
        for input in self.inputs() {
            self.send_as(BY_NUDGE, &nudge(input, number)).await;
        }
    }

    /// A new process then need not wait for them to expire.
    pub(crate) async fn release_leases(&self) {
        let leases = std::mem::take(&mut self.observer.lock().leases);
        for lease in leases {
            let record = tree!({"holderIdentity": "", "leaseDurationSeconds": 1});
            let released = match lease.kind.as_str() {
                "Lease" => tree!({"spec": record}),
                _ => tree!({"metadata": {"annotations": {LEADER_ANNOTATION: record.to_string()}}}),
            };
            self.send(&Request::new(Verb::MergePatch, lease, SETUP, released)).await;
        }
    }

    /// Returns the step's number.
    pub(crate) fn begin_step(&self, name: String, kind: StepKind) -> usize {
        let observations = &mut *self.observer.lock();
        let step = observations.steps.len();
        observations.judge.begin_step(step, kind, self.now());
        observations.steps.push(name);
        step
    }

    /// Plays the insisting writers and the fake controllers. Returns how soon those have more to do, unless they are idle.
    pub(crate) async fn send_pending_writes(&self) -> Option<Duration> {
        let provoked = std::mem::take(&mut self.observer.lock().provoked);
        for id in provoked {
            let requests = self.observer.lock().insisting.get(&id).cloned().unwrap_or_default();
            for request in requests {
                self.send_as(BY_INSISTING_WRITER, &request).await;
            }
        }
        for _ in 0..MOST_SYNCS_AT_ONCE {
            let now = self.controllers_time();
            let pending =
                |server: &Server| Some(self.observer.lock().controllers.as_mut()?.pending_writes(server, now));
            let writes = self.api.inspect(pending).unwrap_or_default();
            if writes.is_empty() {
                break;
            }
            for (controller, request) in writes {
                self.api.write(controller.name(), &request).await;
            }
        }
        let due = self.observer.lock().controllers.as_ref()?.next_due()?;
        Some(between(self.controllers_time(), due))
    }

    /// For the controllers, this much time passes at once.
    pub(crate) fn skip_time(&self, time: Duration) {
        self.observer.lock().skipped += time;
    }

    fn controllers_time(&self) -> Timestamp {
        self.now().saturating_add(self.observer.lock().skipped).unwrap_or(Timestamp::MAX)
    }

    /// The objects that the operator has made, and that are still there.
    pub(crate) fn made(&self) -> Vec<Target> {
        self.api.inspect(|server| {
            let observations = self.observer.lock();
            let made = observations.judge.written().filter(|(target, is_made)| *is_made && server.get(target).is_ok());
            made.map(|(target, _)| target.clone()).collect()
        })
    }

    /// Those of the custom resources that the operator has written to.
    pub(crate) fn conditions(&self) -> Vec<Condition> {
        let mut conditions = Vec::new();
        self.api.inspect(|server| {
            for (target, _) in self.observer.lock().judge.written() {
                if !server.catalog().find(&target.api_version, &target.kind).is_some_and(|it| it.is_custom()) {
                    continue;
                }
                let object = server.get(target).unwrap_or_default().body;
                conditions.extend(Condition::of_phase(target, &object["status"]));
                for condition in object.at("status.conditions").items() {
                    let [name, status, reason, message] =
                        ["type", "status", "reason", "message"].map(|key| condition[key].str().to_owned());
                    conditions.push(Condition { object: target.clone(), name, status, reason, message });
                }
            }
        });
        conditions
    }

    /// What the operator is granted and has never needed. None if it may do anything.
    pub(crate) fn unused_permissions(&self) -> Option<BTreeSet<Permission>> {
        let account = self.observer.lock().account.clone()?;
        let grants = self.api.inspect(|server| server.grants(&account));
        Some(self.observer.lock().judge.unused(grants))
    }

    pub(crate) fn install(&self) -> Install {
        let server = self.api.inspect(Server::clone);
        self.observer.lock().judge.install(server)
    }

    /// Another of the same sort, which is empty.
    pub(crate) fn another(&self) -> Self {
        let kubernetes = self.api.inspect(|server| server.catalog().kubernetes());
        let account = self.observer.lock().account.clone();
        let has_controllers = self.observer.lock().controllers.is_some();
        let cluster = Self::with_account(kubernetes, has_controllers, account);
        cluster.begin_step("the start".into(), StepKind::Change);
        cluster
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.observer.clock.now()
    }
}

/// A request for a name that ends in `*` goes to the first object that matches.
fn with_whole_name(request: &Request, server: &Server) -> Request {
    let pattern = &request.target;
    let mut request = request.clone();
    if pattern.name.ends_with('*')
        && let Some(resource) = server.catalog().find(&pattern.api_version, &pattern.kind)
    {
        let mut targets = server.list(resource, &pattern.namespace).into_iter().map(|object| Target::of(&object.body));
        request.target = targets.find(|target| is_match(pattern, target)).unwrap_or(request.target);
    }
    request
}

/// An apply that takes the last key from a map which the operator also owns leaves a null, and is refused for that. This patch
/// removes such maps, as `kubectl apply` would.
fn without_emptied_maps(refusal: &Status, manifest: &Value) -> Option<Value> {
    let mut patch = Value::Null;
    for Cause { field, message, .. } in &refusal.causes {
        let is_emptied = message.contains(r#"must be of type object: "null""#) && !field.contains('[');
        let (parent, key) = field.rsplit_once('.').unwrap_or(("", field));
        if is_emptied && manifest.at(field).is_null() {
            let holder = if parent.is_empty() { &mut patch } else { patch.make(parent) };
            holder.insert(key, Value::Null);
        }
    }
    patch.is_set().then_some(patch)
}

pub(crate) fn applying(manifest: &Value) -> Request {
    Request::new(Verb::Apply, Target::of(manifest), USER, manifest.clone())
}

pub(crate) fn deleting(target: &Target) -> Request {
    Request::new(Verb::Delete, target.clone(), USER, Value::Null)
}
