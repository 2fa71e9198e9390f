//! Objects and histories made up from the schema: a small valid seed for each kind, random edits to grow it, and what
//! the rest of a cluster does to it meanwhile.

mod edit;
mod foreign_write;
mod history_builder;
mod initial_objects;
mod manifest_change;
mod plan;
mod random;
mod sample;
mod seeds;
mod validity;

use std::ops::RangeInclusive;

use reconcile_sim_apiserver::Kubernetes;
use reconcile_sim_simulator::History;
use reconcile_sim_tree::Value;

pub use self::edit::edit;
use self::plan::Plan;
pub use self::random::Rng;
pub use self::seeds::{seed_definition, seeds};
pub(crate) use self::validity::flaws_of;

/// How many events a history has, unless another number is asked for.
pub const EVENTS: RangeInclusive<usize> = 3..=8;

/// What histories are made from.
#[derive(Clone)]
pub struct Generator {
    /// The version that they are made for.
    pub kubernetes: Kubernetes,
    /// How many events each has. It must not be empty.
    pub events: RangeInclusive<usize>,
    /// Manifests with their namespaces settled, and their CRDs. With none, the seeds of the common namespaced kinds.
    pub starts: Vec<Value>,
}

impl Default for Generator {
    fn default() -> Self {
        Self { kubernetes: Kubernetes::default(), events: EVENTS, starts: Vec::new() }
    }
}

impl Generator {
    /// The history with this number. It does not depend on which others are asked for.
    pub fn history(&self, seed: u64, case: u64) -> History {
        history_builder::build(self.kubernetes, &Plan::draw(self.events.clone(), seed, case), &self.starts)
    }
}

/// A history of the default [`Generator`], from these `starts`.
pub fn history(seed: u64, case: u64, starts: &[Value]) -> History {
    Generator { starts: starts.to_vec(), ..Generator::default() }.history(seed, case)
}
