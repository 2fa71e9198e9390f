//! A fault at each write that the operator was seen to make.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use reconcile_sim_apiserver::Target;
use reconcile_sim_simulator::{Event, Fault, FaultTiming, WriteRecord};
use reconcile_sim_tree::Value;

use super::others::address;

/// A loop would give any number.
const MOST_WRITES_TO_ONE_OBJECT: usize = 4;
/// Each fault, and whether it meets an update or the install. Those that find most bugs come first: a conflict is the everyday
/// answer to an update, and an install has the most steps to be cut off between.
const FAULTS: [(Fault, bool); 10] = [
    (Fault::Conflict, true),
    (Fault::Crash, false),
    (Fault::StaleRead, false),
    (Fault::ServerError, true),
    (Fault::ServerError, false),
    (Fault::Crash, true),
    (Fault::LostAnswer, false),
    (Fault::StaleRead, true),
    (Fault::LostAnswer, true),
    (Fault::Conflict, false),
];

/// One write of the operator's, as a trace can aim at it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct FaultPoint {
    /// Whether it follows a change of the inputs, and not the start.
    is_update: bool,
    /// How many writes to the same object come before it in that step.
    skip: usize,
    target: Target,
}

impl FaultPoint {
    /// The write that this event is aimed at, if it is a fault.
    pub(super) fn of(event: &Event) -> Option<Self> {
        let Event::Fault(_, target, timing) = event else { return None };
        Some(Self { is_update: !timing.at_start, skip: timing.skip, target: target.clone() })
    }

    pub(super) fn random_fault(&self, random: &mut Rng) -> Event {
        self.fault(FAULTS[random.usize(..FAULTS.len())].0)
    }

    fn fault(&self, fault: Fault) -> Event {
        Event::Fault(fault, self.target.clone(), FaultTiming { skip: self.skip, at_start: !self.is_update })
    }
}

/// The operator's changes in one step of a run.
pub(super) fn points(writes: &[Arc<WriteRecord>], step: usize) -> Vec<FaultPoint> {
    let (mut points, mut counts) = (Vec::new(), BTreeMap::<Target, usize>::new());
    for write in writes.iter().filter(|write| write.by_operator() && write.event == step) {
        let target = address(write);
        let count = counts.entry(target.clone()).or_default();
        if write.changed() && *count < MOST_WRITES_TO_ONE_OBJECT && write.is_judged() {
            points.push(FaultPoint { is_update: step > 0, skip: *count, target });
        }
        *count += 1;
    }
    // The order of writes to different objects may vary, and shards must agree.
    points.sort();
    points
}

/// Each fault at the first write to every object at once, and at each write alone, since the retry after one fault may repair
/// what another has left.
pub(super) fn histories(points: &[FaultPoint], change: &Event) -> Vec<Vec<Event>> {
    let history = |fault, points: Vec<&FaultPoint>| {
        let mut events: Vec<_> = points.iter().map(|point| point.fault(fault)).collect();
        if points.iter().any(|point| point.is_update) {
            events.push(change.clone());
        }
        events
    };
    let (mut together, mut alone) = (Vec::new(), Vec::new());
    for (fault, is_update) in FAULTS {
        let points = points.iter().filter(|point| point.is_update == is_update);
        together.push(history(fault, points.clone().filter(|point| point.skip == 0).collect()));
        alone.extend(points.map(|point| history(fault, vec![point])));
    }
    let mut histories = [together, alone].concat();
    histories.retain(|events| !events.is_empty());
    histories
}

/// The resource is deleted and made again, and the operator restarts with a cache in which it is still being deleted. Only one that
/// has a finalizer after the `plain` writes is ever seen like that.
pub(super) fn stale_deletion(sample: &Value, plain: &[Arc<WriteRecord>]) -> Option<Vec<Event>> {
    let target = Target::of(sample);
    let last = plain.iter().rfind(|write| write.target.id() == target.id())?;
    last.after.body().at("metadata.finalizers").items().first()?;
    Some(vec![
        Event::Undeploy(vec![target.clone()]),
        Event::Deploy(vec![sample.clone()]),
        Event::Fault(Fault::StaleRead, target, FaultTiming::default()),
        Event::Redeploy,
    ])
}
