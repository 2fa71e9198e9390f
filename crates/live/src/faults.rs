//! The faults that wait for a live operator's writes.

use std::time::Duration;

use jiff::Timestamp;
use reconcile_sim_apiserver::{Request, Status, Target};
use reconcile_sim_serve::Interference;
use reconcile_sim_simulator::Fault;

use crate::clock::between;

/// One look at an idle operator says nothing of a longer time before it.
const LONGEST_LOOK: Duration = Duration::from_millis(100);
/// For an operator that is never idle, a cache stays stale this many times as long.
const LONGEST_IF_BUSY: u32 = 10;

#[derive(Default)]
pub(crate) struct Faults {
    pub(crate) pending: Vec<PendingFault>,
    /// Whether the operator is as good as dead, and is yet to be killed.
    pub(crate) has_crashed: bool,
    /// Whether it has been given an error since it was last at rest.
    pub(crate) has_refused: bool,
    /// Set while watch events are held back.
    pub(crate) stale: Option<StaleCache>,
    /// The events whose faults have happened.
    pub(crate) met: Vec<usize>,
}

/// For how long the operator's cache has been stale.
pub(crate) struct StaleCache {
    /// The fault's event, if the cache was stale from the operator's start.
    pub(crate) at_start: Option<usize>,
    since: Timestamp,
    last_look: Timestamp,
    idle: Duration,
}

impl StaleCache {
    pub(crate) fn new(now: Timestamp, at_start: Option<usize>) -> Self {
        Self { at_start, since: now, last_look: now, idle: Duration::ZERO }
    }

    /// Only the time in which the operator is idle counts, or a busy machine would end it before the next reconcile.
    pub(crate) fn has_lasted(&mut self, length: Duration, is_idle: bool, now: Timestamp) -> bool {
        if is_idle {
            self.idle += between(self.last_look, now).min(LONGEST_LOOK);
        }
        self.last_look = now;
        self.idle >= length || between(self.since, now) >= length * LONGEST_IF_BUSY
    }
}

pub(crate) struct PendingFault {
    pub(crate) fault: Fault,
    pub(crate) target: Target,
    pub(crate) skip: usize,
    pub(crate) event: usize,
}

impl Faults {
    /// What happens to this write of the operator's. The faults for one object take their turns in order.
    pub(crate) fn interfere(&mut self, request: &Request, now: Timestamp) -> Option<Interference> {
        if self.has_crashed {
            return Some(Interference::Discard(Status::new(503, "ServiceUnavailable", "the operator has crashed")));
        }
        if request.dry_run {
            return None;
        }
        let metadata = &request.body["metadata"];
        let names = [request.target.name.as_str(), metadata["name"].str(), metadata["generateName"].str()];
        let name = names.into_iter().find(|name| !name.is_empty()).unwrap_or_default();
        let written = Target { name: name.into(), ..request.target.clone() };
        let position = self.pending.iter().position(|pending| is_match(&pending.target, &written))?;
        if self.pending[position].skip > 0 {
            self.pending[position].skip -= 1;
            return None;
        }
        let PendingFault { fault, event, .. } = self.pending.remove(position);
        self.met.push(event);
        self.has_refused |= matches!(fault, Fault::Conflict | Fault::ServerError | Fault::LostAnswer);
        let no_answer = Interference::LoseAnswer(Status::new(504, "Timeout", "no answer came"));
        Some(match fault {
            Fault::Conflict => Interference::Refuse(Status::new(409, "Conflict", "a passing conflict")),
            Fault::ServerError => Interference::Refuse(Status::new(500, "InternalError", "a passing error")),
            Fault::LostAnswer => no_answer,
            Fault::Crash => {
                self.has_crashed = true;
                no_answer
            }
            Fault::StaleRead => {
                self.stale = Some(StaleCache::new(now, None));
                Interference::HoldEvents
            }
        })
    }
}

/// A name that ends in `*` stands for any that starts in the same way, as generated names do.
pub(crate) fn is_match(pattern: &Target, target: &Target) -> bool {
    let has_name = match pattern.name.strip_suffix('*') {
        Some(prefix) => target.name.starts_with(prefix),
        None => target.name == pattern.name,
    };
    has_name
        && (pattern.group(), &pattern.kind, &pattern.namespace) == (target.group(), &target.kind, &target.namespace)
}
