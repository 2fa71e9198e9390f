//! What a session is to do.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use reconcile_sim_apiserver::Target;
use reconcile_sim_simulator::judge::Volatile;
use reconcile_sim_simulator::nudge::NUDGES;
use reconcile_sim_simulator::{Event, Fault};
use reconcile_sim_tree::Value;

use crate::{Condition, Error, FreshInstalls};

/// The steps of a session, and how long it waits.
#[derive(Debug, Clone)]
pub struct Plan {
    /// The manifests that are applied before the operator starts, in their order.
    pub inputs: Vec<Value>,
    /// The groups and kinds of the inputs that wait until it has started, so that its webhooks see them created.
    pub late_kinds: Vec<(String, String)>,
    /// The input that would run the operator in a cluster. It is not nudged.
    pub own_deployment: Option<Target>,
    /// What happens then, one event at a time.
    pub events: Vec<Event>,
    /// How often the operator is then woken.
    pub nudges: usize,
    /// How often it is then restarted. For `None`, that is once, unless it has ended by itself.
    pub restarts: Option<u16>,
    /// Whether the result is compared with a fresh install.
    pub fresh: bool,
    /// A step is over once the operator has been idle for this long since its last write.
    pub quiet: Duration,
    /// The same between two nudges.
    pub quiet_between_nudges: Duration,
    /// After this long, the session ends with what it knows.
    pub timeout: Duration,
    /// If set, the session waits as little as it can, and its findings are only suspects.
    pub haste: Option<Haste>,
    /// Setting this ends it too.
    pub interrupt: Arc<AtomicBool>,
}

/// What a session that does not wait must know of the operator. Its Pods are ready at once, its repairs are not checked,
/// and a row of others' writes is one step.
#[derive(Debug, Clone)]
pub struct Haste {
    /// How long the operator gets to open its first watch, or to make its first write.
    pub startup: Duration,
    /// The quiet after a start, when it may be waiting for its caches.
    pub quiet_at_start: Duration,
    /// How many objects it is known to make in an install.
    pub objects: usize,
    /// The quiet in an install in which it has made fewer so far.
    pub quiet_if_unfinished: Duration,
    /// What is known to differ from one install to the next.
    pub volatile: Volatile,
    /// The conditions that it is known to stay unready in, so that they are not waited for.
    pub unready: Vec<Condition>,
    /// Whether a second fresh install looks for more of that.
    pub installs_twice: bool,
    /// What earlier sessions have installed afresh.
    pub installs: FreshInstalls,
}

impl Plan {
    /// One with no inputs or events, that nudges and restarts as `sim run` does.
    pub fn new(quiet: Duration, timeout: Duration) -> Self {
        Self {
            inputs: Vec::new(),
            late_kinds: Vec::new(),
            own_deployment: None,
            events: Vec::new(),
            nudges: NUDGES,
            restarts: None,
            fresh: false,
            quiet,
            quiet_between_nudges: quiet / 3,
            timeout,
            haste: None,
            interrupt: Arc::default(),
        }
    }

    pub(crate) fn is_late(&self, input: &Target) -> bool {
        self.late_kinds.iter().any(|(group, kind)| input.group() == group && input.kind == *kind)
    }

    /// The target of the `stale-read` that stands right before this event, if that is a `redeploy`.
    pub(crate) fn stale_at_restart(&self, index: usize) -> Option<&Target> {
        match self.events.get(index.checked_sub(1)?..=index)? {
            [Event::Fault(Fault::StaleRead, target, timing), Event::Redeploy] if !timing.at_start => Some(target),
            _ => None,
        }
    }

    /// The object that was last changed up to this step, of which the first is the start.
    pub fn last_changed(&self, step: usize) -> Target {
        let mut changed = self.events.iter().take(step).rev().filter_map(|event| match event {
            Event::Deploy(manifests) => manifests.last().map(Target::of),
            Event::Undeploy(targets) => targets.last().cloned(),
            Event::Write(request, _) => Some(request.target.clone()),
            Event::Fault(_, target, _) => Some(target.clone()),
            Event::Redeploy | Event::Webhook(_) | Event::Switch(_) => None,
        });
        changed.next().or_else(|| self.inputs.last().map(Target::of)).unwrap_or_default()
    }

    /// Refuses the events that only a modelled strategy can meet.
    pub fn check(events: &[Event]) -> Result<(), Error> {
        match events.iter().position(|event| matches!(event, Event::Switch(_))) {
            Some(index) => Err(Error::Input(format!(
                "events[{index}]: only `sim replay` can play a {} event",
                events[index].name()
            ))),
            None => Ok(()),
        }
    }
}
