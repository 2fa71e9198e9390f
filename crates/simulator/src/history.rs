//! What an operator wants over time, and what everyone else does.

use reconcile_sim_apiserver::{Kubernetes, Request, Target, Webhook};
use reconcile_sim_tree::Value;

use crate::strategy::BuiltIn;

/// Events in order. Whoever builds one fills in the namespace of every namespaced object and target, and leaves it
/// out of every other.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct History {
    /// The version that they happen on.
    pub kubernetes: Kubernetes,
    /// Numbered from 0.
    pub events: Vec<Event>,
}

/// One thing that happens.
#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    /// The operator now wants each of these manifests as written.
    Deploy(Vec<Value>),
    /// The operator restarts, and wants the same as before.
    Redeploy,
    /// The operator deletes these, and no longer wants them.
    Undeploy(Vec<Target>),
    /// Someone else sends a request. An update gets the live resourceVersion, an apply is forced, and a delete is made
    /// in the background.
    Write(Request, Timing),
    /// A mutating webhook is registered.
    Webhook(Webhook),
    /// From now on the operator uses this tool, or for none the strategy under test. It reconciles nothing yet.
    Switch(Option<&'static BuiltIn>),
    /// The operator's next read or write of this object meets this fault. It starts no reconcile.
    Fault(Fault, Target, FaultTiming),
}

impl Event {
    /// Its `type` in a trace.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Deploy(_) => "deploy",
            Self::Redeploy => "redeploy",
            Self::Undeploy(_) => "undeploy",
            Self::Write(..) => "write",
            Self::Webhook(_) => "webhook",
            Self::Switch(_) => "switch",
            Self::Fault(..) => "fault",
        }
    }
}

/// A failure between the operator and the server, which happens once.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// A read gives the object as it was before its last change, as a cache may.
    StaleRead,
    /// A write is made, and the operator hears only of a timeout.
    LostAnswer,
    /// A write is made, and the operator dies before it can make another.
    Crash,
    /// A write is refused with 409.
    Conflict,
    /// A write is refused with 500.
    ServerError,
}

impl Fault {
    /// Every fault.
    pub const ALL: [Self; 5] = [Self::StaleRead, Self::LostAnswer, Self::Crash, Self::Conflict, Self::ServerError];
}

/// Which request meets a fault.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct FaultTiming {
    /// How many requests that could meet it go through first.
    pub skip: usize,
    /// Whether it waits from a real operator's first start, wherever it stands among the events. A replay has no such start.
    pub at_start: bool,
}

/// When another writer's request is sent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Timing {
    /// Now.
    #[default]
    Once,
    /// In the target's next reconcile, between the operator's read and its first write.
    Race,
    /// Now, and after every later reconcile of the target.
    Insist,
}
