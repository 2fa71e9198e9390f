//! Searching for the bugs of a real operator, given only its inputs. Cases are played in haste, and what they show is only a
//! suspect until it has been shrunk, and then seen twice with the full wait of `sim run`.

mod cases;
mod coverage;
mod describe;
mod faults;
mod investigate;
mod learn;
mod others;
mod play;
mod shrink;

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use reconcile_sim_apiserver::{Kubernetes, User};
use reconcile_sim_live::{Ending, Error, Operator, Outcome, Plan};
use reconcile_sim_replay::Trace;
use reconcile_sim_simulator::{Code, Reason, WriteRecord};
use tokio::time::Instant;

use self::cases::Cases;
pub use self::coverage::Coverage;
use self::coverage::Covered;
use self::investigate::{Bug, BugState, Suspect};
use self::play::{Pace, Played};
use crate::{Ignores, Shard};

/// What to search, and for how long.
pub struct Settings<'a> {
    /// The version of every server.
    pub kubernetes: Kubernetes,
    /// Whether those have fake controllers.
    pub has_controllers: bool,
    /// The ServiceAccount that the operator is, if its roles are enforced.
    pub account: Option<User>,
    /// The inputs, and the run that confirms a failure. Its events are not used, and its `interrupt` ends the search.
    pub plan: Plan,
    /// With a case's number, it decides the history.
    pub seed: u64,
    /// When each job stops.
    pub limit: Limit,
    /// The cases that are played here.
    pub shard: Shard,
    /// Whether the first failure ends the search.
    pub fail_fast: bool,
    /// The fields that do not count as failures.
    pub ignores: Ignores<'a>,
}

/// The end of a search, which is whichever of these comes first.
#[derive(Debug, Clone, Copy)]
pub struct Limit {
    /// After this long, apart from the time for shrinking and confirming.
    pub time: Option<Duration>,
    /// After this many cases in all shards together.
    pub cases: Option<u64>,
}

/// A search that has learned what the operator does. Any number of jobs may [work](Self::work) on it at once.
pub struct Search<'a> {
    settings: Settings<'a>,
    cases: Cases,
    /// The run on the inputs as they are.
    plain: Played,
    /// How long the learning took, which counts as searching.
    learning: Duration,
    state: Mutex<State>,
}

/// The operator that one job runs.
pub struct Job<'a> {
    /// It plays the cases.
    pub operator: &'a mut dyn Operator,
    /// Another that can run beside it, so that the two runs that confirm a failure take the time of one.
    pub spare: Option<&'a mut dyn Operator>,
}

struct State {
    pace: Pace,
    /// How many of this shard's cases have been handed out.
    begun: u64,
    bugs: BTreeMap<Bug, BugState>,
    /// Those that wait for a job.
    suspects: Vec<Suspect>,
    /// How many jobs are looking into one.
    investigations: usize,
    /// How many of each code have been looked into.
    turns: BTreeMap<Code, usize>,
    failures: Vec<Failure>,
    covered: Covered,
    /// Why the search cannot go on.
    error: Option<Error>,
    /// Whether it has set the plan's `interrupt` itself.
    has_stopped: bool,
}

/// A bug, and a short history that shows it under `sim run --fresh`.
pub struct Failure {
    /// The case that first showed it.
    pub case: u64,
    /// The code of the first of `outcome`'s findings.
    pub code: Code,
    /// That finding's mechanism.
    pub reason: Reason,
    /// Its name is `operator.CODE.REASON.seed-N.case-N`, and is safe as a file's name.
    pub trace: Trace,
    /// Each of its events in words, with no Secret's values.
    pub steps: Vec<String>,
    /// Its last run, with only the findings that no earlier failure has.
    pub outcome: Outcome,
    /// Everyone's writes in that run.
    pub writes: Vec<Arc<WriteRecord>>,
}

/// What a search found.
pub struct Found {
    /// As in the [`Settings`].
    pub seed: u64,
    /// As in the [`Settings`].
    pub limit: Limit,
    /// As in the [`Settings`].
    pub shard: Shard,
    /// In the order of their cases.
    pub failures: Vec<Failure>,
    /// How much it tried.
    pub coverage: Coverage,
    /// Why it ended early, if it did.
    pub cut_short: Option<String>,
}

/// How far a search has got.
#[derive(Debug, Clone, Copy)]
pub struct Progress {
    /// The cases that have been played.
    pub cases: u64,
    /// The suspects that are being shrunk or confirmed.
    pub suspects: usize,
    /// The failures so far.
    pub failures: usize,
}

impl Search<'_> {
    /// Plays cases and looks into suspects until the search is over. `jobs` do so at once.
    pub async fn work(&self, mut job: Job<'_>, jobs: usize) {
        let mut searched = self.learning;
        let mut is_searching = true;
        while !self.is_interrupted() {
            // Half of the jobs keep searching, since an investigation takes as long as many cases.
            let has_room = self.state().investigations < jobs.div_ceil(2);
            if (has_room || !is_searching)
                && let Some(suspect) = self.next_suspect()
            {
                self.state().investigations += 1;
                self.investigate(&mut job, &suspect).await;
                self.state().investigations -= 1;
            } else if !is_searching {
                return;
            } else if let Some(case) = self.next_case(searched) {
                searched += self.play_case(job.operator, case).await;
            } else {
                is_searching = false;
            }
        }
    }

    /// Returns the time that counts as searching.
    async fn play_case(&self, operator: &mut dyn Operator, case: u64) -> Duration {
        let began = Instant::now();
        let events = self.cases.events(self.settings.seed, case);
        let plan = self.state().pace.plan(&self.settings.plan, &events);
        let played = self.settings.play(operator, &plan).await;
        let time = began.elapsed();
        match played.outcome.ending {
            _ if self.is_interrupted() => {}
            Ending::Failed(error @ (Error::Serve(_) | Error::Folder(..))) => self.stop(Some(error)),
            _ => {
                self.state().covered.add(&self.cases, &events, &played);
                self.look_again(operator, case, &events, &played).await;
            }
        }
        time
    }

    /// How many jobs a core has room for, since a case is partly spent waiting.
    pub fn jobs_per_core(&self) -> usize {
        self.state().pace.cases_per_core(self.plain.outcome.busy)
    }

    /// How far it has got.
    pub fn progress(&self) -> Progress {
        let state = self.state();
        let suspects = state.bugs.values().filter(|bug| **bug == BugState::Investigated).count();
        Progress { cases: state.covered.cases(), suspects, failures: state.failures.len() }
    }

    /// What the plain run has shown, in words.
    pub fn learned(&self) -> String {
        let fields: usize = self.cases.resources.iter().map(|resource| resource.changes.fields().len()).sum();
        let (children, writes) = (self.cases.children, self.cases.fault_points.len());
        format!("fields to change: {fields}, children to disturb: {children}, writes to fail: {writes}")
    }

    /// What it has found.
    ///
    /// # Errors
    ///
    /// If it has found nothing, and either could not go on or has judged no case.
    pub fn finish(self) -> Result<Found, Error> {
        let State { mut failures, covered, error, has_stopped, bugs, .. } =
            self.state.into_inner().unwrap_or_else(PoisonError::into_inner);
        failures.sort_by_key(|failure| failure.case);
        let coverage = covered.finish(&self.cases, investigate::unconfirmed(&bugs));
        let was_interrupted = !has_stopped && self.settings.plan.interrupt.load(Ordering::Relaxed);
        let cut_short = match error {
            Some(error) if failures.is_empty() => return Err(error),
            Some(error) => Some(format!("The search could not go on: {error}")),
            None => was_interrupted.then(|| "A signal ended the search".to_owned()),
        };
        if let Some(why) = coverage.first_inconclusive.as_ref().filter(|_| coverage.inconclusive == coverage.cases) {
            return Err(Error::Operator(format!("no case gave a verdict; in the first, {why}")));
        }
        let Settings { seed, limit, shard, .. } = self.settings;
        Ok(Found { seed, limit, shard, failures, coverage, cut_short })
    }

    fn next_case(&self, searched: Duration) -> Option<u64> {
        let (shard, mut state) = (self.settings.shard, self.state());
        let case = shard.index + state.begun * shard.of;
        let Limit { time, cases } = self.settings.limit;
        // The first case must be judged however short the time is.
        let is_over =
            (time.is_some_and(|time| searched >= time) && state.begun > 0) || cases.is_some_and(|cases| case >= cases);
        if is_over {
            return None;
        }
        state.begun += 1;
        Some(case)
    }

    /// Ends every job's run too.
    fn stop(&self, error: Option<Error>) {
        let mut state = self.state();
        state.has_stopped = true;
        state.error = state.error.take().or(error);
        self.settings.plan.interrupt.store(true, Ordering::Relaxed);
    }

    fn is_interrupted(&self) -> bool {
        self.settings.plan.interrupt.load(Ordering::Relaxed)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
