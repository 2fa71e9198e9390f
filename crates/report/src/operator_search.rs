//! The report on a search for the bugs of a real operator: an input for each distinct failure, with the run that confirmed it.

use reconcile_sim_fuzz::Shard;
use reconcile_sim_fuzz::operator::{Coverage, Failure, Found};
use reconcile_sim_simulator::{Code, OPERATOR, Reason};

use crate::writers::run_of_session;
use crate::{Error, Input, JudgedRun, Report, Settings, Source};

/// What `sim fuzz` did with a real operator.
pub struct OperatorSearch {
    /// It decides the histories.
    pub seed: u64,
    /// How many cases all shards have together, unless only the time was limited.
    pub cases: Option<u64>,
    /// The shard that was played.
    pub shard: Shard,
    /// How much was tried.
    pub coverage: Coverage,
    /// Why it ended early, if it did.
    pub cut_short: Option<String>,
    /// One for each of the report's inputs, unless there are none.
    pub failures: Vec<OperatorFailure>,
    /// How `sim run` plays a failure's trace.
    pub replay: Replay,
}

/// One bug, and how to see it again.
pub struct OperatorFailure {
    /// The case that first showed it.
    pub case: u64,
    /// That of its most serious finding.
    pub code: Code,
    /// That finding's mechanism.
    pub reason: Reason,
    /// Where its trace is.
    pub file: String,
    /// The trace's events in words.
    pub steps: Vec<String>,
}

/// The parts of a command line, quoted for a shell.
pub struct Replay {
    /// Those of `sim run` that give the inputs and the waits.
    pub flags: String,
    /// The operator's own words, which may hold a password.
    pub command: String,
}

impl Report {
    /// `files` has the trace of each failure.
    pub fn of_operator_search(
        found: Found,
        files: Vec<String>,
        replay: Replay,
        settings: &Settings,
    ) -> Result<Self, Error> {
        let Found { seed, limit, shard, failures: confirmed, coverage, cut_short } = found;
        let (mut inputs, mut failures) = (Vec::new(), Vec::new());
        for (Failure { case, code, reason, trace, steps, outcome, .. }, file) in confirmed.into_iter().zip(files) {
            let runs = vec![run_of_session(&trace.name, &outcome)];
            inputs.push(Input { name: trace.name, file: Some(file.clone()), description: None, runs });
            failures.push(OperatorFailure { case, code, reason, file, steps });
        }
        if inputs.is_empty() {
            let run = JudgedRun { name: OPERATOR.into(), fixed_point: true, ..JudgedRun::default() };
            inputs.push(Input { name: crate::fuzz::NAME.into(), runs: vec![run], ..Input::default() });
        }
        let search = OperatorSearch { seed, cases: limit.cases, shard, coverage, cut_short, failures, replay };
        Self::new(Source::OperatorFuzz(Box::new(search)), inputs, settings)
    }

    /// The search, if there was one.
    pub fn operator_search(&self) -> Option<&OperatorSearch> {
        if let Source::OperatorFuzz(search) = &self.source { Some(search) } else { None }
    }
}

impl OperatorSearch {
    /// The failure that this input shows.
    pub fn failure_of(&self, input: &Input) -> Option<&OperatorFailure> {
        self.failures.iter().find(|failure| Some(&failure.file) == input.file.as_ref())
    }
}
