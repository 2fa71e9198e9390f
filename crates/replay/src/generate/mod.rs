//! Objects and histories made up from the schema: a small valid seed for each kind, random edits to grow it, and what
//! the rest of a cluster does to it meanwhile.

mod author;
mod cast;
mod edit;
mod others;
mod plan;
mod sample;
mod screen;
mod story;

use std::ops::RangeInclusive;
use std::sync::LazyLock;

pub use edit::edit;
pub use fastrand::Rng;
use reconcile_sim_apiserver::Kubernetes;
use reconcile_sim_simulator::History;
use reconcile_sim_tree::{Value, yaml};
pub(crate) use screen::flaws_of;

/// How many events a history has, unless another number is asked for.
pub const EVENTS: RangeInclusive<usize> = 3..=8;

static SEEDS: LazyLock<Value> =
    LazyLock::new(|| yaml::parse(include_str!("seeds.yaml")).expect("the seeds are valid YAML").value);

/// The history with this number. `starts` are placed manifests and their CRDs; with none, it starts from the seeds of
/// the common namespaced kinds.
pub fn history(seed: u64, case: u64, starts: &[Value]) -> History {
    history_within(Kubernetes::default(), EVENTS, seed, case, starts)
}

/// The same on any version, with a number of events in a range that is not empty.
pub(crate) fn history_within(
    kubernetes: Kubernetes,
    events: RangeInclusive<usize>,
    seed: u64,
    case: u64,
    starts: &[Value],
) -> History {
    story::tell(kubernetes, &plan::Plan::draw(events, seed, case), starts)
}

/// A small valid object of every built-in kind but APIService, in each version, and a custom resource.
pub fn seeds() -> &'static [Value] {
    SEEDS["objects"].items()
}

/// The CRD of the custom resource among the seeds.
pub fn seed_definition() -> &'static Value {
    &SEEDS["definition"]
}

fn pick<T: Clone>(options: &[T], rng: &mut Rng) -> T {
    options[rng.usize(..options.len())].clone()
}

fn pick_any<T: Clone>(options: &[T], rng: &mut Rng) -> Option<T> {
    (!options.is_empty()).then(|| pick(options, rng))
}
