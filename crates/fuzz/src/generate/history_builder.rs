//! Turns a plan into events. It plays them on a server of its own meanwhile, to see which steps fit.

use std::sync::Arc;

use reconcile_sim_apiserver::{Kubernetes, Request, Resource, Server, Subresource, Target, Verb};
use reconcile_sim_simulator::{Event, History, OPERATOR, SETUP, Timing};
use reconcile_sim_tree::{Value, tree};

use super::foreign_write::{self, ForeignWrite};
use super::initial_objects::InitialObjects;
use super::manifest_change::ManifestChange;
use super::plan::{Action, Plan};
use super::random::{Rng, pick_any};
use super::validity::{self, CheckedManifest};

/// How often a step is tried with other details before it is passed over.
const TRIES: usize = 6;

/// The most edits that grow a seed into a first manifest.
const MOST_GROWTH: usize = 6;

/// An object that the operator manages. The builder's methods take its index.
struct ManagedObject {
    current: CheckedManifest,
    earlier: Vec<Value>,
    /// What other writers send again after every reconcile.
    insisted: Vec<Request>,
}

impl ManagedObject {
    fn is_autoscaled(&self) -> bool {
        self.insisted.iter().any(|request| request.subresource == Some(Subresource::Scale))
    }
}

/// Each `try_` method returns whether its step fitted, and changes nothing if not.
struct HistoryBuilder {
    /// A server with only the CRDs.
    empty: Server,
    /// A server on which everything so far has happened, but for the deploys in `unsent`.
    live: Server,
    /// They are sent only if a later step looks at the server.
    unsent: Vec<Value>,
    objects: Vec<ManagedObject>,
    events: Vec<Event>,
}

pub(super) fn build(kubernetes: Kubernetes, plan: &Plan, starts: &[Value]) -> History {
    let rng = &mut Rng::with_seed(plan.objects_seed);
    let mut builder = HistoryBuilder::new(kubernetes, InitialObjects::choose(kubernetes, plan.objects, starts, rng));
    if starts.is_empty() {
        builder.grow_seeds(rng);
    }
    // One event is kept for the first deploy.
    let has_room = |builder: &HistoryBuilder| builder.events.len() + 1 < plan.events;
    if plan.adopts && has_room(&builder) {
        builder.create_for_adoption(rng);
    }
    if rng.usize(..6) == 0 && has_room(&builder) {
        builder.try_webhook(0, rng);
    }
    builder.deploy(0..builder.objects.len());

    for &(action, seed) in &plan.steps {
        let events_needed = if action.needs_a_deploy_to_show() { 2 } else { 1 };
        if builder.events.len() + events_needed <= plan.events {
            let rng = &mut Rng::with_seed(seed);
            let object = rng.usize(..builder.objects.len());
            builder.add(action, object, rng);
        }
    }
    while builder.events.len() < plan.events {
        builder.events.push(Event::Redeploy);
    }
    History { kubernetes, events: builder.events }
}

impl HistoryBuilder {
    fn new(kubernetes: Kubernetes, InitialObjects { manifests, definitions }: InitialObjects) -> Self {
        let mut empty = Server::of(kubernetes);
        let mut events = Vec::new();
        for definition in definitions {
            let request = Request::new(Verb::Create, Target::of(&definition), SETUP, definition);
            empty.write(&request);
            events.push(Event::Write(request, Timing::Once));
        }
        let managed = |manifest| ManagedObject {
            current: CheckedManifest::new(manifest, &empty),
            earlier: Vec::new(),
            insisted: Vec::new(),
        };
        Self {
            objects: manifests.into_iter().map(managed).collect(),
            live: empty.clone(),
            unsent: Vec::new(),
            empty,
            events,
        }
    }

    /// A copy of the server on which everything so far has happened.
    fn live(&mut self) -> Server {
        for manifest in self.unsent.drain(..) {
            validity::try_deploy(&mut self.live, &manifest);
        }
        self.live.clone()
    }

    fn manifest(&self, object: usize) -> &Value {
        &self.objects[object].current.manifest
    }

    fn target(&self, object: usize) -> Target {
        Target::of(self.manifest(object))
    }

    fn resource(&self, object: usize) -> Option<Arc<Resource>> {
        let manifest = self.manifest(object);
        self.empty.catalog().find(manifest["apiVersion"].str(), manifest["kind"].str()).cloned()
    }

    /// Before the first deploy, even an immutable field may change.
    fn grow_seeds(&mut self, rng: &mut Rng) {
        for object in 0..self.objects.len() {
            let Some(resource) = self.resource(object) else { continue };
            let current = &mut self.objects[object].current;
            for _ in 0..rng.usize(..=MOST_GROWTH) {
                let Some(edited) = ManifestChange::Edit.make(&current.manifest, &resource, rng) else { continue };
                if let Some(grown) = current.replaced_by(edited, &self.empty) {
                    *current = grown;
                }
            }
        }
    }

    /// Someone else creates the first object, and the operator will want it a little different.
    fn create_for_adoption(&mut self, rng: &mut Rng) {
        let request = Request::new(Verb::Create, self.target(0), "installer", self.manifest(0).clone());
        if validity::send(&mut self.live, &request).result.is_ok() {
            self.events.push(Event::Write(request, Timing::Once));
            self.try_edit_or_remove(0, rng);
        }
    }

    /// An action that does not fit adds no event.
    fn add(&mut self, action: Action, object: usize, rng: &mut Rng) {
        let has_fitted = match action {
            Action::Deploy(change) => self.try_change(object, change, rng),
            Action::RollBack => self.try_roll_back(object, rng),
            Action::Redeploy => self.try_redeploy(),
            Action::Undeploy => self.try_undeploy(object),
            Action::Write(write, timing) => (0..TRIES).any(|_| self.try_foreign_write(object, write, timing, rng)),
            Action::Webhook => self.try_webhook(object, rng),
            Action::Fault(fault) => {
                self.events.push(Event::Fault(fault, self.target(object), Default::default()));
                true
            }
        };
        if !has_fitted {
            return;
        }
        if action.needs_a_deploy_to_show() {
            self.try_edit_or_remove(object, rng);
            self.deploy([object]);
        } else if matches!(action, Action::Deploy(_) | Action::RollBack) {
            self.deploy([object]);
        }
    }

    fn deploy(&mut self, objects: impl IntoIterator<Item = usize>) {
        let manifests: Vec<_> = objects.into_iter().map(|object| self.manifest(object).clone()).collect();
        self.unsent.extend(manifests.iter().cloned());
        self.events.push(Event::Deploy(manifests));
    }

    fn try_edit_or_remove(&mut self, object: usize, rng: &mut Rng) -> bool {
        let change = if rng.bool() { ManifestChange::Edit } else { ManifestChange::Remove };
        self.try_change(object, change, rng)
    }

    fn try_change(&mut self, object: usize, change: ManifestChange, rng: &mut Rng) -> bool {
        let Some(resource) = self.resource(object) else { return false };
        for _ in 0..TRIES {
            let Some(changed) = change.make(self.manifest(object), &resource, rng) else { continue };
            if self.try_next_manifest(object, changed) {
                return true;
            }
        }
        false
    }

    fn try_roll_back(&mut self, object: usize, rng: &mut Rng) -> bool {
        let Some(earlier) = pick_any(&self.objects[object].earlier, rng) else { return false };
        self.try_next_manifest(object, earlier)
    }

    fn try_next_manifest(&mut self, object: usize, manifest: Value) -> bool {
        if self.objects[object].is_autoscaled() && self.sets_replicas(object, &manifest) {
            return false;
        }
        let ManagedObject { current, earlier, .. } = &mut self.objects[object];
        let Some(next) = current.updated_to(manifest, &self.empty) else { return false };
        earlier.push(current.manifest.clone());
        *current = next;
        true
    }

    fn sets_replicas(&self, object: usize, manifest: &Value) -> bool {
        let Some(resource) = self.resource(object) else { return false };
        resource.replicas_path().is_some_and(|path| manifest.at(path).is_set())
    }

    fn try_redeploy(&mut self) -> bool {
        if self.events.last() == Some(&Event::Redeploy) {
            return false;
        }
        self.events.push(Event::Redeploy);
        true
    }

    fn try_undeploy(&mut self, object: usize) -> bool {
        let target = self.target(object);
        let mut live = self.live();
        live.write(&Request::new(Verb::Delete, target.clone(), OPERATOR, tree!({"propagationPolicy": "Background"})));
        // A finalizer keeps it, and nobody here would ever remove that.
        if live.get(&target).is_ok() {
            return false;
        }
        self.live = live;
        self.events.push(Event::Undeploy(vec![target]));
        true
    }

    fn try_foreign_write(&mut self, object: usize, write: ForeignWrite, timing: Timing, rng: &mut Rng) -> bool {
        let Some(resource) = self.resource(object) else { return false };
        let Some(request) = write.request(self.manifest(object), &resource, rng) else { return false };
        let mut live = self.live();
        let answer = validity::send(&mut live, &request);
        if !answer.changed() || !answer.warnings.is_empty() || validity::pins_an_address(&request.body) {
            return false;
        }
        // Drift that cannot be undone, such as making a ConfigMap immutable, would defeat every strategy.
        if matches!(write, ForeignWrite::Drift) && !validity::try_deploy(&mut live.clone(), self.manifest(object)) {
            return false;
        }
        if timing == Timing::Insist {
            if !self.can_insist(object, write, &request) {
                return false;
            }
            self.objects[object].insisted.push(request.clone());
        }
        self.live = live;
        self.events.push(Event::Write(request, timing));
        true
    }

    /// To insist against the manifest, or against an earlier insisting write, is a fight that no strategy can end.
    fn can_insist(&self, object: usize, write: ForeignWrite, request: &Request) -> bool {
        let contradicts_manifest = match write {
            ForeignWrite::Drift => true,
            ForeignWrite::Scale => self.sets_replicas(object, self.manifest(object)),
            _ => false,
        };
        !contradicts_manifest && self.objects[object].insisted.iter().all(|other| other.manager != request.manager)
    }

    fn try_webhook(&mut self, object: usize, rng: &mut Rng) -> bool {
        let Some(resource) = self.resource(object) else { return false };
        let mut live = self.live();
        let is_before_create = live.get(&self.target(object)).is_err();
        let webhook = foreign_write::webhook(self.manifest(object), &resource, is_before_create, rng);
        live.add_webhook(webhook.clone());
        if !validity::try_deploy(&mut live, self.manifest(object)) {
            return false;
        }
        self.live = live;
        self.events.push(Event::Webhook(webhook));
        true
    }
}
