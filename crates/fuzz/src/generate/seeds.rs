//! The small valid objects that generated ones are grown from.

use std::sync::LazyLock;

use reconcile_sim_tree::{Value, yaml};

static SEEDS: LazyLock<Value> =
    LazyLock::new(|| yaml::parse(include_str!("seeds.yaml")).expect("the seeds are valid YAML").value);

/// A small valid object of every built-in kind but APIService, in each version, and a custom resource.
pub fn seeds() -> &'static [Value] {
    SEEDS["objects"].items()
}

/// The CRD of the custom resource among the seeds.
pub fn seed_definition() -> &'static Value {
    &SEEDS["definition"]
}
