//! What [`Cluster::run`](super::Cluster::run) puts an operator through.

use reconcile_sim_simulator::nudge::NUDGES;

/// The steps after an operator's start. By default they are those of `sim run`: five nudges, and one restart.
#[derive(Debug, Clone)]
pub struct Steps {
    pub(super) trace: Option<String>,
    pub(super) nudges: usize,
    pub(super) restarts: u16,
    pub(super) fresh: bool,
}

impl Default for Steps {
    fn default() -> Self {
        Self::new()
    }
}

impl Steps {
    /// Five nudges, and one restart.
    pub fn new() -> Self {
        Self { trace: None, nudges: NUDGES, restarts: 1, fresh: false }
    }

    /// First plays the events of this trace, in YAML or JSON. It may use the kinds of the cluster's CRDs.
    #[must_use]
    pub fn trace(self, text: impl Into<String>) -> Self {
        Self { trace: Some(text.into()), ..self }
    }

    /// Then wakes the operator this many times.
    #[must_use]
    pub fn nudges(self, nudges: usize) -> Self {
        Self { nudges, ..self }
    }

    /// Then drops it and starts it again this many times.
    #[must_use]
    pub fn restarts(self, restarts: u16) -> Self {
        Self { restarts, ..self }
    }

    /// Then compares the result with what it makes of the final inputs on an empty server.
    #[must_use]
    pub fn fresh(self) -> Self {
        Self { fresh: true, ..self }
    }
}
