//! Searching for the bugs of a real operator, given only its inputs. Cases are played in haste, and what they show is only a
//! suspect until it has been shrunk, and then seen twice with the full wait of `sim run`.

mod bug;
mod cases;
mod coverage;
mod describe;
mod faults;
mod investigate;
mod learn;
mod obstacles;
mod others;
mod play;
mod shrink;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use reconcile_sim_apiserver::{Kubernetes, User};
use reconcile_sim_live::{Ending, Error, Operator, Outcome, Plan};
use reconcile_sim_replay::Trace;
use reconcile_sim_simulator::{Code, Finding, Reason, WriteRecord};
use tokio::time::Instant;

use self::bug::Bug;
use self::cases::Cases;
pub use self::coverage::Coverage;
use self::coverage::Covered;
use self::investigate::{BugState, Shrunk, Suspect};
use self::obstacles::{HeldUp, Obstacles};
use self::play::{Pace, Played};
use crate::{Ignores, Shard};

const POLL: Duration = Duration::from_millis(50);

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
    held_up: HeldUp,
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
    /// How many jobs are shrinking one.
    investigations: usize,
    /// The histories that wait for their full runs.
    shrunk: VecDeque<Shrunk>,
    /// The bugs that have ever got that far.
    shrunk_bugs: BTreeSet<Bug>,
    /// How many jobs are in [`Search::work`], and how many in [`Search::confirm_all`].
    searchers: usize,
    confirmers: usize,
    /// How many of each code and reason have been looked into.
    turns: BTreeMap<(Code, Reason), usize>,
    failures: Vec<Failure>,
    obstacles: Obstacles,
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
    /// Its name is `operator.CODE.REASON.seed-N.case-N`, with a number after it if another has that, and is safe as a file's name.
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
    /// Says that `searchers` jobs will [work](Self::work), and `confirmers` more will [confirm](Self::confirm_all) for them.
    pub fn divide_work(&self, searchers: usize, confirmers: usize) {
        let mut state = self.state();
        (state.searchers, state.confirmers) = (searchers, confirmers);
    }

    /// Plays cases and looks into suspects until the search is over. `jobs` do so at once.
    pub async fn work(&self, mut job: Job<'_>, jobs: usize) {
        let mut searched = self.learning;
        let mut is_searching = true;
        while !self.is_interrupted() {
            // Half of the jobs keep searching, since shrinking takes as long as many cases.
            let has_room = self.state().investigations < jobs.div_ceil(2);
            if self.state().confirmers == 0
                && let Some(shrunk) = self.next_shrunk()
            {
                self.confirm(&mut job, shrunk).await;
            } else if (has_room || !is_searching)
                && let Some(suspect) = self.next_suspect()
            {
                self.state().investigations += 1;
                self.investigate(job.operator, suspect).await;
                self.state().investigations -= 1;
            } else if !is_searching {
                break;
            } else if let Some(case) = self.next_case(searched) {
                searched += self.play_case(job.operator, case).await;
            } else {
                is_searching = false;
            }
        }
        let mut state = self.state();
        state.searchers = state.searchers.saturating_sub(1);
    }

    /// Gives shrunk histories their full runs until the search is over. Those mostly wait, so they need no core of their own.
    pub async fn confirm_all(&self, mut job: Job<'_>) {
        while !self.is_interrupted() {
            let is_last_look = self.state().searchers == 0;
            match self.next_shrunk() {
                Some(shrunk) => self.confirm(&mut job, shrunk).await,
                None if is_last_look => break,
                None => tokio::time::sleep(POLL).await,
            }
        }
    }

    /// Returns the time that counts as searching.
    async fn play_case(&self, operator: &mut dyn Operator, case: u64) -> Duration {
        let began = Instant::now();
        let avoided = self.state().obstacles.fields.clone();
        let mut events = self.cases.events(self.settings.seed, case, &avoided);
        let plan = self.state().pace.plan(&self.settings.plan, &events);
        let mut played = self.settings.play(operator, &plan).await;
        match played.outcome.ending {
            _ if self.is_interrupted() => return began.elapsed(),
            Ending::Failed(error @ (Error::Serve(_) | Error::Folder(..))) => {
                self.stop(Some(error));
                return began.elapsed();
            }
            _ => self.state().covered.add(&self.cases, &events, &played),
        }
        self.state().pace.speed_up();
        let first_hindrance = self.first_hindrance(&played);
        // Whether a refusal is the input's fault shows only in a fresh install of that very input.
        if let Some(step) = first_hindrance.filter(|step| (1..events.len()).contains(step)) {
            events.truncate(step);
            let plan = self.state().pace.plan(&self.settings.plan, &events);
            played = self.settings.play(operator, &plan).await;
        }
        let time = began.elapsed();
        let why_not_taken = self.excuse(&events, &mut played);
        if (first_hindrance.is_some() || why_not_taken.is_some()) && self.cases.changes_many_fields(&events) {
            self.state().obstacles.play_again(case, avoided.len());
        }
        self.look_again(operator, case, &events, &played).await;
        if let Some(why) =
            why_not_taken.filter(|_| self.cases.changes_many_fields(&events) || !self.has_obstacle(&events))
        {
            self.find_obstacle(operator, &events, why, avoided.len()).await;
        }
        time
    }

    /// The first step in which the operator crashed or was refused, as it is not on its inputs as they are.
    fn first_hindrance(&self, played: &Played) -> Option<usize> {
        let is_new = |finding: &&Finding| {
            matches!(finding.code, Code::Crashed | Code::Rejected)
                && Bug::all_of(finding, played).iter().all(|bug| bug.finding_in(&self.plain).is_none())
        };
        played.outcome.findings.iter().filter(is_new).map(|finding| finding.event).min()
    }

    /// Plays a plan, with no finding that only follows from an input that was not taken.
    async fn play(&self, operator: &mut dyn Operator, plan: &Plan) -> Played {
        let mut played = self.settings.play(operator, plan).await;
        self.excuse(&plan.events, &mut played);
        played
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
        let wait = self.state().pace.quiet().min(self.settings.plan.quiet).as_millis();
        format!(
            "fields to change: {fields}, children to disturb: {children}, writes to fail: {writes}, wait: {wait} ms"
        )
    }

    /// What it has found.
    ///
    /// # Errors
    ///
    /// If it has found nothing, and either could not go on or has judged no case.
    pub fn finish(self) -> Result<Found, Error> {
        let State { mut failures, covered, error, has_stopped, bugs, obstacles, .. } =
            self.state.into_inner().unwrap_or_else(PoisonError::into_inner);
        failures.sort_by_key(|failure| failure.case);
        let mut coverage =
            Coverage { not_taken: obstacles.told, ..covered.finish(&self.cases, investigate::unconfirmed(&bugs)) };
        coverage.cautions.extend(self.held_up.caution());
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
        if let Some(again) = state.obstacles.next_case() {
            return Some(again);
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
