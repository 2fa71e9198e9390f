//! Which history each case has. Changes of the custom resources alternate with other writers and faults, first in turn and
//! then mixed at random.

use std::sync::Arc;

use fastrand::Rng;
use reconcile_sim_apiserver::Target;
use reconcile_sim_simulator::{Event, WriteRecord};
use reconcile_sim_tree::Value;

use super::faults::{self, FaultPoint};
use super::others;
use crate::custom::ResourceChanges;

/// A custom resource among the inputs.
pub(super) struct Resource {
    pub(super) sample: Value,
    pub(super) changes: ResourceChanges,
}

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
    /// `plain` are the writes of a run on the inputs as they are, and `changed` those of a run with the one event `change`.
    pub(super) fn new(
        resources: Vec<Resource>,
        inputs: &[Value],
        plain: &[Arc<WriteRecord>],
        change: &Event,
        changed: &[Arc<WriteRecord>],
    ) -> Self {
        let mut fault_points = faults::points(plain, 0);
        fault_points.extend(faults::points(changed, 1));
        let children = others::children(plain);
        let mut by_others = others::histories(&children, change);
        by_others.extend(others::changes_of_inputs(inputs).into_iter().map(|event| vec![event]));
        by_others.push(vec![Event::Undeploy(resources.iter().map(|it| Target::of(&it.sample)).collect())]);
        by_others.push(vec![change.clone(), Event::Redeploy]);
        let in_turn = alternate(by_others, faults::histories(&fault_points, change));
        Self {
            resources,
            children: children.len(),
            fault_points,
            in_turn,
            foreign_writes: others::single_writes(&children),
        }
    }

    pub(super) fn events(&self, seed: u64, case: u64) -> Vec<Event> {
        // The inputs as they are come first, so that what they show is not blamed on a change.
        let Some(number) = case.checked_sub(1) else { return vec![Event::Redeploy] };
        let turn = number / 2;
        if number.is_multiple_of(2) {
            return self.changes(seed, turn);
        }
        match usize::try_from(turn).ok().and_then(|turn| self.in_turn.get(turn)) {
            Some(events) => events.clone(),
            None => self.mixed(seed, case),
        }
    }

    /// The resources take turns.
    fn changes(&self, seed: u64, turn: u64) -> Vec<Event> {
        let count = self.resources.len() as u64;
        let versions = self.resources[(turn % count) as usize].changes.history(seed, turn / count);
        versions.into_iter().map(|version| Event::Deploy(vec![version])).collect()
    }

    fn mixed(&self, seed: u64, case: u64) -> Vec<Event> {
        let mut random = Rng::with_seed(seed ^ case.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let mut events = self.changes(seed, random.u64(..case * 2));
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

fn alternate<T>(one: Vec<T>, other: Vec<T>) -> Vec<T> {
    let (mut one, mut other, mut all) = (one.into_iter().peekable(), other.into_iter().peekable(), Vec::new());
    while one.peek().is_some() || other.peek().is_some() {
        all.extend(one.next());
        all.extend(other.next());
    }
    all
}
