//! What is under test: anything that can play a history and give findings.

use reconcile_sim_simulator::{Broken, Candidate, Finding, History, Options};

/// Plays histories, each on a new cluster, and from several threads at once.
pub trait Player: Sync {
    /// Why there is no verdict, as when a process dies.
    type Error: Send;

    /// Its name in reports, and in a trace's `expect`.
    fn name(&self) -> &str;

    /// The same history must give the same verdict.
    fn play(&self, history: &History) -> Result<Verdict, Self::Error>;

    /// The error that blames this player for `cause`.
    fn error(&self, cause: String) -> Self::Error;
}

/// What came of one history.
#[derive(Debug, Clone, Default)]
pub struct Verdict {
    /// In the order of events.
    pub findings: Vec<Finding>,
    /// How many distinct warnings there were, such as of an unknown field or of another writer that was refused.
    pub warnings: usize,
}

/// Replays histories under an update strategy, in this process.
#[derive(Debug, Clone)]
pub struct StrategyPlayer {
    /// The strategy.
    pub candidate: Candidate,
    /// How each history is played.
    pub options: Options,
}

impl Player for StrategyPlayer {
    type Error = Broken;

    fn name(&self) -> &str {
        &self.candidate.name
    }

    fn play(&self, history: &History) -> Result<Verdict, Broken> {
        let run = self.candidate.play(history, &self.options)?;
        Ok(Verdict { warnings: run.warnings.len(), findings: run.findings })
    }

    fn error(&self, cause: String) -> Broken {
        self.candidate.broken(cause)
    }
}
