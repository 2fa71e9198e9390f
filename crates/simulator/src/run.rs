//! The result of playing one history through one strategy.

use std::collections::BTreeSet;

use reconcile_sim_apiserver::Target;

use crate::{Code, Finding, Note, WriteRecord};

/// Everything that happened, and the verdict on it.
#[derive(Debug, Clone, Default)]
pub struct Run {
    /// Whether every object settled after every event.
    pub fixed_point: bool,
    /// Every write of every manager in order, refused and no-op ones too, but no dry runs. Their trails are dropped.
    pub writes: Vec<WriteRecord>,
    /// How many reads the operator made.
    pub reads: usize,
    /// How many dry runs the operator made.
    pub dry_runs: usize,
    /// At most one for each event, object and code, in the order of events.
    pub findings: Vec<Finding>,
    /// What is worth telling, but does not count against the strategy.
    pub notes: Vec<Note>,
    /// Unknown fields, refused writes of others, and what the server could not model, each once for its object.
    pub warnings: BTreeSet<(Target, String)>,
}

impl Run {
    /// The writes that the operator sent.
    pub fn operator_writes(&self) -> impl Iterator<Item = &WriteRecord> {
        self.writes.iter().filter(|write| write.by_operator())
    }

    /// The distinct codes of the findings.
    pub fn codes(&self) -> BTreeSet<Code> {
        self.findings.iter().map(|finding| finding.code).collect()
    }
}
