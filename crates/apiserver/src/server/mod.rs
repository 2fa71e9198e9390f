//! The server, and a request's way through it.

mod admission_webhooks;
mod admit;
mod authorize;
mod bootstrap;
mod build;
mod commit;
mod controllers;
mod conversion;
mod delete;
mod fresh;
mod mutate;
mod pod_subresources;
mod policies;
mod restore;
mod review;
mod scale;
mod size;
mod token;

use std::fmt::Display;
use std::sync::Arc;

use reconcile_sim_tree::Value;

pub use self::fresh::FreshInstall;
use crate::decode::Route;
use crate::kinds::Allocator;
use crate::kubernetes::PerVersion;
use crate::sources::Sources;
use crate::store::{Store, Stored};
use crate::webhooks::Calls;
use crate::{
    Answer, Catalog, Cause, Decision, Kubernetes, Object, ObjectId, Request, Resource, ServiceRoute, Settings, Stage,
    Status, Subresource, Target, Verb, Warning, Webhook,
};

/// The manager of what the server writes by itself.
pub const SERVER_MANAGER: &str = "kube-apiserver";

/// A cluster with no controllers and no nodes: an object changes only when a request changes it.
#[derive(Clone)]
pub struct Server {
    catalog: Catalog,
    settings: Arc<Settings>,
    store: Store,
    sources: Sources,
    allocator: Allocator,
    webhooks: Vec<Webhook>,
    /// Until an object has configured a webhook, no write looks for one.
    has_had_webhooks: bool,
    /// The same for admission policies.
    has_had_policies: bool,
}

fn start(kubernetes: Kubernetes, settings: Settings, sources: Sources) -> Server {
    let mut server = Server {
        catalog: Catalog::of(kubernetes),
        store: Store::default(),
        sources,
        allocator: Allocator::new(&settings),
        settings: Arc::new(settings),
        webhooks: Vec::new(),
        has_had_webhooks: false,
        has_had_policies: false,
    };
    server.create_system_objects();
    server
}

impl Default for Server {
    fn default() -> Self {
        Self::new()
    }
}

impl Server {
    /// A server of the default version.
    pub fn new() -> Self {
        Self::of(Kubernetes::default())
    }

    /// A server with the four system namespaces and the two system priority classes.
    pub fn of(kubernetes: Kubernetes) -> Self {
        static STARTED: PerVersion<Server> = PerVersion::new();
        STARTED.get_or_init(kubernetes, || start(kubernetes, Settings::default(), Sources::default())).clone()
    }

    /// A server for real clients, which has the default roles and the Service `kubernetes` too. Its clock is
    /// [stopped](Self::set_time) at this many seconds since 1970.
    pub fn for_clients(kubernetes: Kubernetes, settings: Settings, now: i64) -> Self {
        // A search starts thousands.
        static USUAL: PerVersion<Server> = PerVersion::new();
        let is_usual = settings == Settings::default();
        let make = || {
            let mut server = start(kubernetes, settings, Sources { now, ticking: false, ..Sources::default() });
            server.create_served_objects();
            server
        };
        let mut server = if is_usual { USUAL.get_or_init(kubernetes, make).clone() } else { make() };
        server.set_time(now);
        server
    }

    /// The kinds that it serves now.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// Registers a webhook after the others, or in the place of the one of its name.
    pub fn add_webhook(&mut self, webhook: Webhook) {
        match self.webhooks.iter_mut().find(|held| held.name == webhook.name) {
            Some(held) => *held = webhook,
            None => self.webhooks.push(webhook),
        }
    }

    /// Has the webhooks behind these Services called. A CRD that is established already is not affected.
    pub fn route_services(&mut self, routes: &[ServiceRoute]) {
        self.catalog.service_routes = routes.into();
    }

    /// Reads an object.
    pub fn get(&self, target: &Target) -> Result<Object, Status> {
        let resource = self.resource(target)?;
        self.read(resource, &resource.id(&target.namespace, &target.name)).ok_or_else(|| not_found(resource, target))
    }

    /// The objects of a kind in one namespace, or in all for the empty one, by namespace and name.
    pub fn list(&self, resource: &Arc<Resource>, namespace: &str) -> Vec<Object> {
        self.store.of_kind(resource.id(namespace, "")).map(|(_, stored)| self.as_read(resource, stored)).collect()
    }

    /// Every object, in the version that it was last written in.
    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.store.objects.values().map(|stored| &stored.object)
    }

    /// The last resourceVersion that was given out.
    pub fn revision(&self) -> u64 {
        self.store.revision
    }

    /// Stops the clock at this many seconds since 1970. Until then, each write moves it by a second.
    pub fn set_time(&mut self, seconds: i64) {
        (self.sources.now, self.sources.ticking) = (seconds, false);
    }

    /// Handles a write. The webhooks that stored objects configure are not called.
    pub fn write(&mut self, request: &Request) -> Answer {
        self.write_with(request, None)
    }

    fn write_with(&mut self, request: &Request, calls: Option<&Calls>) -> Answer {
        self.note_kind(&request.target);
        self.sources.now += i64::from(self.sources.ticking);
        let mut answer = match self.resource(&request.target).cloned() {
            Ok(resource) => Handling { calls, ..Handling::new(self, resource, request) }.answer(),
            Err(status) => Answer::refusal(status),
        };
        if answer.changed() && request.target.kind == "CustomResourceDefinition" {
            answer.consequences = self.reconcile_definition(&answer);
        }
        answer
    }

    fn note_kind(&mut self, Target { kind, .. }: &Target) {
        self.has_had_webhooks |= kind.ends_with("WebhookConfiguration");
        self.has_had_policies |= kind.ends_with("AdmissionPolicyBinding");
    }

    fn resource(&self, target: &Target) -> Result<&Arc<Resource>, Status> {
        self.catalog.find(&target.api_version, &target.kind).ok_or_else(Status::not_served)
    }

    fn read(&self, resource: &Arc<Resource>, id: &ObjectId) -> Option<Object> {
        self.store.objects.get(id).map(|stored| self.as_read(resource, stored))
    }

    fn as_read(&self, resource: &Arc<Resource>, stored: &Stored) -> Object {
        if Arc::ptr_eq(resource, &stored.read_as) {
            return stored.object.clone();
        }
        let Object { managers, conversions, .. } = stored.object.clone();
        let is_converted =
            resource.converts_by_calling() && stored.persisted["apiVersion"] != resource.api_version.as_str();
        let converted = conversions.get(&resource.api_version).filter(|_| is_converted).cloned();
        Object {
            body: converted.unwrap_or_else(|| self.view(resource, &stored.persisted, &Value::Null)),
            managers,
            conversions,
        }
    }

    /// A read decodes and defaults in the version that was stored, and then converts.
    fn view(&self, resource: &Resource, persisted: &Value, known: &Value) -> Value {
        resource.convert(&self.as_stored(resource, persisted, known))
    }

    fn as_stored(&self, resource: &Resource, persisted: &Value, known: &Value) -> Value {
        let stored_as = self.catalog.sibling(resource, persisted["apiVersion"].str()).unwrap_or(resource);
        let pruned = stored_as.custom.as_ref().and_then(|custom| custom.prune(persisted, Route::Storage).ok());
        let mut view = pruned.map_or_else(|| persisted.clone(), |pruned| pruned.value);
        stored_as.default(&mut view, known);
        view
    }
}

fn not_found(resource: &Resource, target: &Target) -> Status {
    Status::not_found(&resource.group_resource(), &target.name)
}

/// The HTTP status and the body of an accepted request.
type Accepted = (u16, Object);

/// One write on its way through the stages, each of which is a method in a file of its own.
struct Handling<'a> {
    server: &'a mut Server,
    resource: Arc<Resource>,
    request: &'a Request,
    /// The request's target, with the name that a create turned out to have.
    target: Target,
    /// Off for a fresh install, which shows what would be stored even of an object that is refused.
    enforcing: bool,
    /// A stored object that a new one is likely to share parts with.
    like: &'a Value,
    /// None if no configured webhook is to be called.
    calls: Option<&'a Calls>,
    trail: Vec<(Stage, Value)>,
    warnings: Vec<Warning>,
    decisions: Vec<Decision>,
}

impl<'a> Handling<'a> {
    fn new(server: &'a mut Server, resource: Arc<Resource>, request: &'a Request) -> Self {
        let mut target = request.target.clone();
        if request.verb == Verb::Create {
            target.name = request.body.at("metadata.name").str().into();
        }
        if !resource.namespaced {
            target.namespace = "".into();
        }
        Self {
            server,
            resource,
            request,
            target,
            enforcing: true,
            like: Default::default(),
            calls: None,
            trail: Vec::with_capacity(6),
            warnings: Vec::new(),
            decisions: Vec::new(),
        }
    }

    fn answer(mut self) -> Answer {
        let stored =
            |handling: &Self| handling.server.store.objects.get(&handling.id()).map(|stored| stored.object.clone());
        let before = stored(&self);
        let sent_name = self.target.name.clone();
        let result = self.handle();
        // A webhook may have given a create another name.
        let before = before.filter(|_| self.target.name == sent_name);
        let after = if result.is_ok() { stored(&self) } else { before.clone() };
        let status = result.as_ref().map_or_else(|refusal| refusal.code, |(status, _)| *status);
        let Self { trail, warnings, decisions, .. } = self;
        Answer {
            status,
            result: result.map(|(_, object)| object),
            before,
            after,
            trail,
            warnings,
            decisions,
            consequences: Vec::new(),
        }
    }

    fn handle(&mut self) -> Result<Accepted, Status> {
        self.check_request()?;
        let live = self.server.read(&self.resource, &self.id()).filter(|_| self.request.verb != Verb::Create);
        let may_create = match self.request.verb {
            _ if self.request.subresource.is_some() => false,
            Verb::Update => self.resource.rules.put_creates,
            verb => matches!(verb, Verb::Create | Verb::Apply),
        };
        let Some(live) = live else {
            if !may_create {
                // The body of a PUT is decoded before the object is looked for.
                if self.request.verb == Verb::Update && self.request.subresource.is_none() {
                    self.build(&Arc::clone(&self.resource), None)?;
                }
                return Err(not_found(&self.resource, &self.target));
            }
            let mut new = self.build(&Arc::clone(&self.resource), None)?;
            self.admit(&mut new.body, None)?;
            self.mutate(&mut new, None)?;
            self.authorize_contents(&new.body, None)?;
            return self.create(new);
        };
        match (self.request.verb, self.request.subresource) {
            (_, Some(Subresource::Binding)) => self.bind(&live),
            (_, Some(Subresource::Eviction)) => self.evict(live),
            (Verb::Delete, _) => self.delete(live),
            (_, Some(Subresource::Scale)) => self.scale(&live),
            (_, subresource) => {
                let mut new = self.build(&Arc::clone(&self.resource), Some(&live))?;
                if subresource.is_none() {
                    self.admit(&mut new.body, Some(&live.body))?;
                }
                self.mutate(&mut new, Some(&live))?;
                self.authorize_contents(&new.body, Some(&live.body))?;
                self.update(new, &live)
            }
        }
    }

    fn id(&self) -> ObjectId {
        self.resource.id(&self.target.namespace, &self.target.name)
    }

    /// Notes what a stage made of the object, unless it left it alone.
    fn record_stage(&mut self, stage: Stage, object: &Value) {
        if matches!(stage, Stage::Webhook(_)) || !self.trail.last().is_some_and(|(_, last)| last.is_same(object)) {
            self.trail.push((stage, object.clone()));
        }
    }

    fn invalid(&self, causes: Vec<Cause>) -> Status {
        Status::invalid(&self.resource.group_kind(), &self.target.name, causes)
    }

    fn forbidden(&self, why: impl Display) -> Status {
        Status::forbidden(&self.resource.group_resource(), &self.target.name, why)
    }

    fn conflict(&self, why: impl Display) -> Status {
        Status::conflict(&self.resource.group_resource(), &self.target.name, why)
    }

    fn enforce(&self, outcome: Result<(), Status>) -> Result<(), Status> {
        if self.enforcing { outcome } else { Ok(()) }
    }
}
