//! Which history each case has. Changes of the custom resources alternate with other writers and faults, first in turn and
//! then mixed at random.

use std::collections::BTreeSet;
use std::sync::Arc;

use fastrand::Rng;
use reconcile_sim_apiserver::Target;
use reconcile_sim_simulator::{Event, WriteRecord};
use reconcile_sim_tree::Value;

use super::faults::{self, FaultPoint};
use super::others;
use super::shrink::Keys;
use crate::custom::{FEW_FIELDS, ResourceChanges};

/// By the places of a resource and of its field.
pub(super) type Field = (usize, usize);

/// A custom resource among the inputs.
pub(super) struct Resource {
    pub(super) sample: Value,
    pub(super) changes: ResourceChanges,
}

#[derive(Default)]
pub(super) struct Cases {
    pub(super) resources: Vec<Resource>,
    /// How many objects the operator makes that other writers can reach.
    pub(super) children: usize,
    /// The writes that faults are aimed at.
    pub(super) fault_points: Vec<FaultPoint>,
    /// The histories of other writers and faults, each of which is played once.
    in_turn: Vec<Vec<Event>>,
    /// The single writes of others, to mix in afterwards.
    foreign_writes: Vec<Event>,
}

impl Cases {
    /// Until it has [learned](Self::learn), it has only changes of the resources.
    pub(super) fn new(resources: Vec<Resource>) -> Self {
        Self { resources, ..Self::default() }
    }

    /// Another value in each field that the samples set, but for those that are `avoided`.
    pub(super) fn change(&self, seed: u64, avoided: &BTreeSet<Field>) -> Event {
        let changed = |(place, it): (usize, &Resource)| it.changes.changed(seed, &fields_of(place, avoided));
        Event::Deploy(self.resources.iter().enumerate().map(changed).collect())
    }

    /// `plain` are the writes of a run on the inputs as they are, and `changed` those of a run with the one event `change`.
    pub(super) fn learn(
        &mut self,
        inputs: &[Value],
        plain: &[Arc<WriteRecord>],
        change: &Event,
        changed: &[Arc<WriteRecord>],
    ) {
        let mut fault_points = faults::points(plain, 0);
        fault_points.extend(faults::points(changed, 1));
        let children = others::children(plain);
        let mut by_others = others::histories(&children, change);
        by_others.extend(others::changes_of_inputs(inputs).into_iter().map(|event| vec![event]));
        by_others.splice(0..0, self.resources.iter().filter_map(|it| faults::stale_deletion(&it.sample, plain)));
        by_others.push(vec![Event::Undeploy(self.resources.iter().map(|it| Target::of(&it.sample)).collect())]);
        by_others.push(vec![change.clone(), Event::Redeploy]);
        self.in_turn = alternate(by_others, faults::histories(&fault_points, change));
        self.children = children.len();
        self.fault_points = fault_points;
        self.foreign_writes = others::single_writes(&children);
    }

    /// Where it changes many fields at once, those that are `avoided` stay as they are.
    pub(super) fn events(&self, seed: u64, case: u64, avoided: &BTreeSet<Field>) -> Vec<Event> {
        // The inputs as they are come first, so that what they show is not blamed on a change.
        let Some(number) = case.checked_sub(1) else { return vec![Event::Redeploy] };
        let turn = number / 2;
        if number.is_multiple_of(2) {
            return self.changes(seed, turn, avoided);
        }
        match usize::try_from(turn).ok().and_then(|turn| self.in_turn.get(turn)) {
            Some(events) => events.clone(),
            None => self.mixed(seed, case, avoided),
        }
    }

    /// Those in which some version among `events` differs from its sample.
    pub(super) fn changed_fields(&self, events: &[Event]) -> BTreeSet<Field> {
        let versions = events.iter().flat_map(|event| if let Event::Deploy(all) = event { &all[..] } else { &[] });
        let mut fields = BTreeSet::new();
        for version in versions {
            for (place, Resource { sample, changes }) in self.resources.iter().enumerate() {
                if Target::of(sample) == Target::of(version) {
                    fields.extend(changes.differences(sample, version).into_iter().map(|field| (place, field)));
                }
            }
        }
        fields
    }

    pub(super) fn changes_many_fields(&self, events: &[Event]) -> bool {
        self.changed_fields(events).len() > FEW_FIELDS
    }

    pub(super) fn keys_of(&self, (place, field): Field) -> Keys {
        let Resource { sample, changes } = &self.resources[place];
        (Target::of(sample), changes.keys_to_avoid(field).iter().map(|key| key.as_str().into()).collect())
    }

    /// The resources take turns.
    fn changes(&self, seed: u64, turn: u64, avoided: &BTreeSet<Field>) -> Vec<Event> {
        let count = self.resources.len() as u64;
        let place = (turn % count) as usize;
        let versions = self.resources[place].changes.history(seed, turn / count, &fields_of(place, avoided));
        versions.into_iter().map(|version| Event::Deploy(vec![version])).collect()
    }

    fn mixed(&self, seed: u64, case: u64, avoided: &BTreeSet<Field>) -> Vec<Event> {
        let mut random = Rng::with_seed(seed ^ case.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let mut events = self.changes(seed, random.u64(..case * 2), avoided);
        for _ in 0..random.usize(1..=3) {
            let event = if random.bool() {
                random.choice(&self.foreign_writes).cloned()
            } else {
                random.choice(&self.fault_points).map(|point| point.random_fault(&mut random))
            };
            if let Some(event) = event {
                // A fault after the last change would meet no write.
                events.insert(random.usize(..events.len().max(1)), event);
            }
        }
        events
    }
}

/// Those of the resource in this place.
fn fields_of(place: usize, fields: &BTreeSet<Field>) -> Vec<usize> {
    fields.iter().filter(|(of, _)| *of == place).map(|(_, field)| *field).collect()
}

fn alternate<T>(one: Vec<T>, other: Vec<T>) -> Vec<T> {
    let (mut one, mut other, mut all) = (one.into_iter().peekable(), other.into_iter().peekable(), Vec::new());
    while one.peek().is_some() || other.peek().is_some() {
        all.extend(one.next());
        all.extend(other.next());
    }
    all
}
