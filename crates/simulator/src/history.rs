//! What an operator wants over time, and what everyone else does.

use reconcile_sim_apiserver::{Request, Target, Webhook};
use reconcile_sim_tree::Value;

use crate::strategy::BuiltIn;

/// Events in order. Whoever builds one fills in the namespace of every namespaced object and target, and leaves it
/// out of every other.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct History {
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
        }
    }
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
