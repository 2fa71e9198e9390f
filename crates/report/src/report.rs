//! All that one command found.

use std::path::{Path, PathBuf};

use reconcile_sim_fuzz::Shard;
use reconcile_sim_live::Summary;
use reconcile_sim_replay::{Location, Origins, Trace};
use reconcile_sim_simulator::{FieldReport, Severity};

use crate::known::LeftOut;
use crate::{Error, JudgedRun, Known, OperatorSearch, Reported, Upgrade};

/// What the user has asked of a report.
pub struct Settings {
    /// The findings to leave out.
    pub known: Known,
    /// The least severity that fails the command.
    pub fail_on: Severity,
    /// Whether the values of Secrets stay in.
    pub show_secrets: bool,
    /// Whether each run must pass, as a named strategy or a real writer must. Otherwise one on each input is enough.
    pub each_must_pass: bool,
    /// Where the runs were kept, if they were.
    pub journal: Option<PathBuf>,
}

impl Default for Settings {
    /// Nothing is left out, and any finding fails.
    fn default() -> Self {
        let known = Known::new(Vec::new());
        Self { known, fail_on: Severity::Warning, show_secrets: false, each_must_pass: true, journal: None }
    }
}

/// Known findings are out of it and Secrets are masked, so a format may show all that it holds.
pub struct Report {
    /// What was judged.
    pub source: Source,
    /// `sim replay` has one for each trace, and a search on a real operator one for each failure.
    pub inputs: Vec<Input>,
    /// As in [`Settings`].
    pub each_must_pass: bool,
    /// As in [`Settings`].
    pub journal: Option<PathBuf>,
    pub(crate) fail_on: Severity,
    pub(crate) left_out: LeftOut,
}

/// What was judged, with all that is known only of that.
pub enum Source {
    /// Strategies, on traces.
    Traces,
    /// Strategies, on manifests that came from these places.
    Releases(Origins),
    /// A deploy tool, on releases.
    Tool(Box<Upgrade>),
    /// Strategies, on generated histories.
    Fuzz(Search),
    /// A real operator, on generated histories.
    OperatorFuzz(Box<OperatorSearch>),
    /// The writers in a log.
    Log,
    /// A program that ran against our own server.
    Live(Box<LiveSession>),
}

/// A trace, some releases, the generated histories, a log or a live session.
#[derive(Default)]
pub struct Input {
    /// The `trace` of JSON, and of each finding's id.
    pub name: String,
    /// The file of a trace.
    pub file: Option<String>,
    /// What a trace says of itself.
    pub description: Option<String>,
    /// Strategies are in the order in which they were played, and the most wasteful writers come first.
    pub runs: Vec<JudgedRun>,
}

/// What `sim fuzz` played.
pub struct Search {
    /// It decides the histories.
    pub seed: u64,
    /// How many cases all shards have together.
    pub cases: u64,
    /// The shard that was played.
    pub shard: Shard,
    /// How many cases that has.
    pub cases_played: u64,
    /// Each shrunk trace, under the strategy that fails on it.
    pub replays: Vec<Input>,
}

/// How a live session went.
pub struct LiveSession {
    /// What each step was, by its number.
    pub steps: Vec<String>,
    /// Why it ended before its last step did, if it did.
    pub cut_short: Option<String>,
    /// Whether the program was ever stopped, and did not end by itself.
    pub was_stopped: bool,
    /// Whether the result was compared with a fresh install.
    pub was_compared_with_fresh: bool,
    /// The requests that the server could not serve, and what it did not model.
    pub unserved: Vec<String>,
    /// What the program got done.
    pub summary: Summary,
}

impl Input {
    /// `file` is where the trace was read from, if anywhere.
    pub fn of_trace(trace: &Trace, file: Option<&Path>, runs: Vec<JudgedRun>) -> Self {
        let file = file.map(|file| file.display().to_string());
        Self { name: trace.name.clone(), file, description: trace.description.clone(), runs }
    }
}

impl Report {
    /// Masks Secrets and leaves out the known findings. It updates the baseline first, if the settings ask for that.
    pub fn new(source: Source, mut inputs: Vec<Input>, settings: &Settings) -> Result<Self, Error> {
        if !settings.show_secrets {
            for run in inputs.iter_mut().flat_map(|input| &mut input.runs) {
                run.findings.iter_mut().for_each(Reported::mask_secrets);
                run.notes.iter_mut().for_each(Reported::mask_secrets);
            }
        }
        let names_last = matches!(source, Source::Traces);
        let left_out = settings.known.leave_out(&mut inputs, names_last)?;
        let &Settings { fail_on, each_must_pass, ref journal, .. } = settings;
        Ok(Self { source, inputs, each_must_pass, journal: journal.clone(), fail_on, left_out })
    }

    /// The runs on every input.
    pub fn runs(&self) -> impl Iterator<Item = &JudgedRun> {
        self.inputs.iter().flat_map(|input| &input.runs)
    }

    /// Whether the runs are those of real writers, and not of strategies.
    pub fn is_of_writers(&self) -> bool {
        matches!(self.source, Source::Log | Source::Live(_) | Source::OperatorFuzz(_))
    }

    /// The session, if there was one.
    pub fn live(&self) -> Option<&LiveSession> {
        if let Source::Live(session) = &self.source { Some(session) } else { None }
    }

    /// Where the manifests spell out a field of a finding or a note, if there are manifests.
    pub fn locate<C>(&self, finding: &Reported<C>, field: &FieldReport) -> Option<Location> {
        self.source.origins()?.locate(&finding.object, finding.event, field.path_in_manifest())
    }
}

impl Source {
    /// Where each object is written, if there are manifests.
    pub fn origins(&self) -> Option<&Origins> {
        match self {
            Self::Releases(origins) => Some(origins),
            Self::Tool(upgrade) => Some(&upgrade.origins),
            _ => None,
        }
    }
}

impl LiveSession {
    /// A sentence for each thing that may mean that the run shows less than it seems to.
    pub fn cautions(&self) -> Vec<String> {
        let mut cautions = self.summary.cautions();
        // Nothing tells a settled operator from a deploy tool that pauses. A run that was cut short has said enough.
        if self.was_stopped && self.cut_short.is_none() {
            cautions.push(
                "The command was still running, and was stopped. If it is a tool that must run to its end, raise --quiet."
                    .into(),
            );
        }
        cautions
    }
}
