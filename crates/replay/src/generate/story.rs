//! Turns a plan into events. It plays them on a server of its own meanwhile, to see which steps fit.

use std::sync::Arc;

use reconcile_sim_apiserver::{Kubernetes, Request, Resource, Server, Subresource, Target, Verb};
use reconcile_sim_simulator::{Event, History, OPERATOR, SETUP, Timing};
use reconcile_sim_tree::{Value, tree};

use super::author::Change;
use super::cast::Cast;
use super::others::{self, Meddling};
use super::plan::{Action, Plan};
use super::screen::{self, Version};
use super::{Rng, pick_any};

/// How often a step is tried with other details before it is passed over.
const TRIES: usize = 6;

/// The most edits that grow a seed into a first manifest.
const MOST_GROWTH: usize = 6;

struct Subject {
    current: Version,
    earlier: Vec<Value>,
    insisted: Vec<Request>,
}

impl Subject {
    fn is_autoscaled(&self) -> bool {
        self.insisted.iter().any(|request| request.subresource == Some(Subresource::Scale))
    }
}

struct Story {
    /// A server with only the CRDs.
    empty: Server,
    /// A server on which everything so far has happened.
    live: Server,
    subjects: Vec<Subject>,
    events: Vec<Event>,
}

pub(super) fn tell(kubernetes: Kubernetes, plan: &Plan, starts: &[Value]) -> History {
    let rng = &mut Rng::with_seed(plan.cast);
    let mut story = Story::new(kubernetes, Cast::choose(plan.objects, starts, rng));
    if starts.is_empty() {
        story.grow(rng);
    }
    // One event is kept for the first deploy.
    let has_room = |story: &Story| story.events.len() + 1 < plan.events;
    if plan.adopts && has_room(&story) {
        story.leave_for_adoption(rng);
    }
    if rng.usize(..6) == 0 && has_room(&story) {
        story.add_webhook(0, rng);
    }
    story.deploy(0..story.subjects.len());

    for &(action, seed) in &plan.steps {
        let room = plan.events.saturating_sub(story.events.len());
        if room >= action.events() {
            let rng = &mut Rng::with_seed(seed);
            story.act(action, rng.usize(..story.subjects.len()), rng);
        }
    }
    story.events.resize(plan.events.max(story.events.len()), Event::Redeploy);
    History { kubernetes, events: story.events }
}

impl Action {
    /// What starts no reconcile is followed by a deploy, without which it would show nothing.
    fn events(self) -> usize {
        match self {
            Self::Write(_, Timing::Race) | Self::Fault(_) | Self::Webhook | Self::Undeploy => 2,
            Self::Write(..) | Self::Deploy(_) | Self::RollBack | Self::Redeploy => 1,
        }
    }
}

impl Story {
    fn new(kubernetes: Kubernetes, Cast { manifests, definitions }: Cast) -> Self {
        let (mut empty, mut events) = (Server::of(kubernetes), Vec::new());
        for definition in definitions {
            let request = Request::new(Verb::Create, Target::of(&definition), SETUP, definition);
            empty.write(&request);
            events.push(Event::Write(request, Timing::Once));
        }
        let subject = |manifest| Subject {
            current: Version::install(manifest, &empty),
            earlier: Vec::new(),
            insisted: Vec::new(),
        };
        Self { subjects: manifests.into_iter().map(subject).collect(), live: empty.clone(), empty, events }
    }

    fn manifest(&self, subject: usize) -> &Value {
        &self.subjects[subject].current.manifest
    }

    fn resource(&self, subject: usize) -> Option<Arc<Resource>> {
        let manifest = self.manifest(subject);
        self.empty.catalog().find(manifest["apiVersion"].str(), manifest["kind"].str()).cloned()
    }

    /// Before the first deploy, even an immutable field may change.
    fn grow(&mut self, rng: &mut Rng) {
        for subject in 0..self.subjects.len() {
            let Some(resource) = self.resource(subject) else { continue };
            let current = &mut self.subjects[subject].current;
            for _ in 0..rng.usize(..=MOST_GROWTH) {
                let edited = Change::Edit.make(&current.manifest, &resource, rng);
                if let Some(grown) = edited.and_then(|manifest| current.instead(manifest, &self.empty)) {
                    *current = grown;
                }
            }
        }
    }

    /// Someone else creates the first object, and the operator will want it a little different.
    fn leave_for_adoption(&mut self, rng: &mut Rng) -> Option<()> {
        let manifest = self.manifest(0).clone();
        let request = Request::new(Verb::Create, Target::of(&manifest), "installer", manifest);
        screen::send(&mut self.live, &request).result.ok()?;
        self.events.push(Event::Write(request, Timing::Once));
        self.change(0, if rng.bool() { Change::Edit } else { Change::Remove }, rng)
    }

    /// A step that does not fit gives `None`, and adds no event.
    fn act(&mut self, action: Action, subject: usize, rng: &mut Rng) -> Option<()> {
        match action {
            Action::Deploy(change) => self.change(subject, change, rng)?,
            Action::RollBack => self.advance(subject, pick_any(&self.subjects[subject].earlier, rng)?)?,
            Action::Redeploy => {
                return (self.events.last() != Some(&Event::Redeploy)).then(|| self.events.push(Event::Redeploy));
            }
            Action::Undeploy => self.undeploy(subject)?,
            Action::Write(meddling, timing) => {
                (0..TRIES).find_map(|_| self.meddle(subject, meddling, timing, rng))?;
                if timing != Timing::Race {
                    return Some(());
                }
            }
            Action::Webhook => self.add_webhook(subject, rng)?,
            Action::Fault(fault) => self.events.push(Event::Fault(fault, Target::of(self.manifest(subject)))),
        }
        if action.events() > 1 {
            self.change(subject, if rng.bool() { Change::Edit } else { Change::Remove }, rng);
        }
        self.deploy([subject]);
        Some(())
    }

    fn change(&mut self, subject: usize, change: Change, rng: &mut Rng) -> Option<()> {
        let resource = self.resource(subject)?;
        (0..TRIES).find_map(|_| self.advance(subject, change.make(self.manifest(subject), &resource, rng)?))
    }

    fn advance(&mut self, subject: usize, manifest: Value) -> Option<()> {
        if self.subjects[subject].is_autoscaled() && self.names_replicas(subject, &manifest) {
            return None;
        }
        let Subject { current, earlier, .. } = &mut self.subjects[subject];
        let next = current.then(manifest, &self.empty)?;
        earlier.push(std::mem::replace(current, next).manifest);
        Some(())
    }

    fn names_replicas(&self, subject: usize, manifest: &Value) -> bool {
        self.resource(subject).is_some_and(|it| it.replicas_path().is_some_and(|path| manifest.at(path).is_set()))
    }

    /// To insist against the manifest, or against an earlier insisting write, is a fight that no strategy can end.
    fn can_insist(&self, subject: usize, meddling: Meddling, request: &Request) -> bool {
        let contradicts_manifest = match meddling {
            Meddling::Drift => true,
            Meddling::Scale => self.names_replicas(subject, self.manifest(subject)),
            _ => false,
        };
        !contradicts_manifest && self.subjects[subject].insisted.iter().all(|other| other.manager != request.manager)
    }

    fn deploy(&mut self, subjects: impl IntoIterator<Item = usize>) {
        let manifests: Vec<_> = subjects.into_iter().map(|subject| self.manifest(subject).clone()).collect();
        for manifest in &manifests {
            screen::deploy(&mut self.live, manifest);
        }
        self.events.push(Event::Deploy(manifests));
    }

    /// An object that a finalizer would keep is left alone, since nobody here would ever let it go.
    fn undeploy(&mut self, subject: usize) -> Option<()> {
        let (target, mut live) = (Target::of(self.manifest(subject)), self.live.clone());
        live.write(&Request::new(Verb::Delete, target.clone(), OPERATOR, tree!({"propagationPolicy": "Background"})));
        live.get(&target).err()?;
        self.live = live;
        self.events.push(Event::Undeploy(vec![target]));
        Some(())
    }

    fn meddle(&mut self, subject: usize, meddling: Meddling, timing: Timing, rng: &mut Rng) -> Option<()> {
        let request = meddling.request(self.manifest(subject), &*self.resource(subject)?, rng)?;
        let mut live = self.live.clone();
        let answer = screen::send(&mut live, &request);
        if !answer.changed() || !answer.warnings.is_empty() || screen::pins_an_address(&request.body) {
            return None;
        }
        // Drift that cannot be undone, such as making a ConfigMap immutable, would defeat every strategy.
        if matches!(meddling, Meddling::Drift) && !screen::deploy(&mut live.clone(), self.manifest(subject)) {
            return None;
        }
        if timing == Timing::Insist {
            self.can_insist(subject, meddling, &request)
                .then(|| self.subjects[subject].insisted.push(request.clone()))?;
        }
        self.live = live;
        self.events.push(Event::Write(request, timing));
        Some(())
    }

    fn add_webhook(&mut self, subject: usize, rng: &mut Rng) -> Option<()> {
        let comes_first = self.live.get(&Target::of(self.manifest(subject))).is_err();
        let webhook = others::webhook(self.manifest(subject), &*self.resource(subject)?, comes_first, rng)?;
        let mut live = self.live.clone();
        live.add_webhook(webhook.clone());
        screen::deploy(&mut live, self.manifest(subject)).then(|| {
            self.live = live;
            self.events.push(Event::Webhook(webhook));
        })
    }
}
