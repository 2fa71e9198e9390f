//! The ways to make a history smaller.

use std::collections::BTreeSet;

use reconcile_sim_apiserver::{ObjectId, Target};
use reconcile_sim_simulator::{Event, Timing};
use reconcile_sim_tree::{Step, Value};

use crate::paths;

/// What is taken away. Events are given by their index.
#[derive(Clone, PartialEq)]
pub(super) enum Cut {
    Object(ObjectId),
    EventsAfter(usize),
    Event(usize),
    /// The earlier one, and the later.
    EventPair(usize, usize),
    /// A write that races or insists is sent once.
    Timing(usize),
    Field(Bodies, Vec<Step>),
}

impl Cut {
    pub(super) fn apply(&self, events: &mut Vec<Event>) {
        match self {
            Self::Object(object) => events.retain_mut(|event| remove_object(event, object)),
            Self::EventsAfter(last) => events.truncate(last + 1),
            Self::Event(index) => {
                events.remove(*index);
            }
            Self::EventPair(first, second) => {
                events.remove(*second);
                events.remove(*first);
            }
            Self::Timing(index) => {
                if let Event::Write(_, timing) = &mut events[*index] {
                    *timing = Timing::Once;
                }
            }
            Self::Field(bodies, path) => {
                for body in bodies.select(events) {
                    paths::remove(body, path);
                }
            }
        }
    }
}

/// Returns whether anything is left of the event.
fn remove_object(event: &mut Event, object: &ObjectId) -> bool {
    match event {
        Event::Deploy(manifests) => {
            manifests.retain(|manifest| Target::of(manifest).id() != *object);
            !manifests.is_empty()
        }
        Event::Undeploy(targets) => {
            targets.retain(|target| target.id() != *object);
            !targets.is_empty()
        }
        Event::Write(request, _) => request.target.id() != *object,
        Event::Fault(_, target, _) => target.id() != *object,
        Event::Redeploy | Event::Webhook(_) | Event::Switch(_) => true,
    }
}

/// The objects that are deployed or written to.
pub(super) fn objects(events: &[Event]) -> BTreeSet<ObjectId> {
    all_bodies(&mut events.to_vec()).into_iter().filter_map(|(object, _)| object).collect()
}

/// A choice among a history's manifests, request bodies and webhook patches.
#[derive(Clone, PartialEq)]
pub(super) enum Bodies {
    OfObject(ObjectId),
    /// Counted through all events.
    At(usize),
}

impl Bodies {
    /// First every version of an object at once, which keeps the differences between them, and then each alone.
    pub(super) fn choices(events: &[Event]) -> Vec<Self> {
        let count = all_bodies(&mut events.to_vec()).len();
        objects(events).into_iter().map(Self::OfObject).chain((0..count).map(Self::At)).collect()
    }

    /// The paths that any of the chosen bodies has.
    pub(super) fn paths(&self, events: &[Event]) -> BTreeSet<Vec<Step>> {
        self.select(&mut events.to_vec()).into_iter().flat_map(|body| paths::of(body)).collect()
    }

    fn select<'a>(&self, events: &'a mut [Event]) -> Vec<&'a mut Value> {
        let mut selected = Vec::new();
        for (position, (object, body)) in all_bodies(events).into_iter().enumerate() {
            let is_chosen = match self {
                Self::OfObject(chosen) => object.as_ref() == Some(chosen),
                Self::At(chosen) => position == *chosen,
            };
            if is_chosen {
                selected.push(body);
            }
        }
        selected
    }
}

/// Each comes with the object that it is for. Those who only read pass a copy of the events, which shares its trees.
fn all_bodies(events: &mut [Event]) -> Vec<(Option<ObjectId>, &mut Value)> {
    let mut bodies = Vec::new();
    for event in events {
        match event {
            Event::Deploy(manifests) => {
                for manifest in manifests {
                    bodies.push((Some(Target::of(manifest).id()), manifest));
                }
            }
            Event::Write(request, _) => bodies.push((Some(request.target.id()), &mut request.body)),
            Event::Webhook(webhook) => bodies.push((None, &mut webhook.patch)),
            Event::Redeploy | Event::Undeploy(_) | Event::Switch(_) | Event::Fault(..) => {}
        }
    }
    bodies
}
