//! The result of playing one history through one strategy.

use std::collections::BTreeSet;

use reconcile_sim_apiserver::{Answer, Request, Target};

use crate::{Code, Finding, Note};

/// Everything that happened, and the verdict on it.
#[derive(Debug, Clone, Default)]
pub struct Run {
    /// Whether every object settled after every event.
    pub fixed_point: bool,
    /// Every write of every manager in order, refused and no-op ones too, but no dry runs.
    pub writes: Vec<Write>,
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
    pub fn operator_writes(&self) -> impl Iterator<Item = &Write> {
        self.writes.iter().filter(|write| write.by_operator)
    }

    /// The distinct codes of the findings.
    pub fn codes(&self) -> BTreeSet<Code> {
        self.findings.iter().map(|finding| finding.code).collect()
    }
}

/// One request that was not a dry run, with its answer.
#[derive(Debug, Clone)]
pub struct Write {
    /// The event that it belongs to.
    pub event: usize,
    /// The reconcile that it was sent in or right after, if any.
    pub reconcile: Option<usize>,
    /// Whether the operator sent it.
    pub by_operator: bool,
    /// What was sent.
    pub request: Request,
    /// What came of it. The trail is dropped once it has been judged.
    pub answer: Answer,
}

impl Write {
    /// Whether the server made it by itself, as when it establishes a CRD.
    pub fn is_the_servers(&self) -> bool {
        !self.by_operator && self.request.manager == reconcile_sim_apiserver::SERVER_MANAGER
    }
}
