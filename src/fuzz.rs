//! Property tests of a user's strategy, on generated histories.

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, thread};

use reconcile_sim_fuzz::{Campaign, Failure, Shard, StrategyPlayer};
use reconcile_sim_replay::names;
use reconcile_sim_simulator::{Candidate, Code, Options};

use crate::starting_point::StartingPoint;
use crate::strategy::Restartable;
use crate::{Error, Finding, OWN_NAME, Strategy, Trace, one_event_a_line};

/// Generated histories. The same seed gives the same ones, within one release of this crate.
#[derive(Clone)]
pub struct Fuzz {
    seed: u64,
    cases: u64,
    start: StartingPoint,
}

impl Fuzz {
    /// This many histories, of the common kinds and of custom resources.
    pub fn new(seed: u64, cases: u64) -> Self {
        Self { seed, cases, start: StartingPoint::default() }
    }

    /// Plays the histories on this version, such as `"1.37"` or `"latest"`, in place of the default one.
    ///
    /// # Errors
    ///
    /// If the version is not modelled.
    pub fn on_kubernetes(self, version: &str) -> Result<Self, Error> {
        Ok(Self { start: self.start.on_kubernetes(version)?, ..self })
    }

    /// Starts the histories from the manifests in a file or folder.
    ///
    /// # Errors
    ///
    /// If they cannot be read.
    pub fn starting_from(self, manifests: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(Self { start: self.start.with_manifests(manifests.as_ref())?, ..self })
    }

    /// Plays every history under a strategy, and shrinks each distinct failure.
    ///
    /// # Errors
    ///
    /// If the strategy behaves differently when a history is played again, or the version does not serve a manifest.
    pub fn run<S: Strategy + 'static>(
        &self,
        make: impl Fn() -> S + Send + Sync + 'static,
    ) -> Result<Vec<Counterexample>, Error> {
        self.search(Code::ALL, make)
    }

    fn search<S: Strategy + 'static>(
        &self,
        codes: &[Code],
        make: impl Fn() -> S + Send + Sync + 'static,
    ) -> Result<Vec<Counterexample>, Error> {
        let make = Arc::new(make);
        let candidate = Candidate::new(OWN_NAME, move || {
            let make = Arc::clone(&make);
            Box::new(Restartable::new(move || make()))
        });
        let generator = self.start.generator()?;
        let has_secrets = generator.starts.iter().any(|manifest| manifest["kind"] == "Secret");
        let campaign = Campaign {
            generator,
            seed: self.seed,
            cases: self.cases,
            shard: Shard::WHOLE,
            jobs: thread::available_parallelism().map_or(1, NonZeroUsize::get),
            ignores: &|finding, _| !codes.contains(&finding.code),
        };
        let player = StrategyPlayer { candidate, options: Options::default() };
        let outcome = campaign.run(&[player], || {}).map_err(Error::of)?;
        let counterexample = |Failure { case, finding, trace, .. }| Counterexample {
            seed: self.seed,
            case,
            finding: Finding::new(finding, &trace.name, OWN_NAME),
            is_confidential: has_secrets && trace.holds_secrets(),
            trace: Trace(trace),
        };
        Ok(outcome.failures.into_iter().map(counterexample).collect())
    }

    /// Asserts that no history gives a finding with one of these codes.
    ///
    /// # Panics
    ///
    /// With each such finding and its shrunk trace. Also if a code is unknown, or [`run`](Self::run) would fail.
    #[track_caller]
    pub fn assert_never<S: Strategy + 'static>(&self, codes: &[&str], make: impl Fn() -> S + Send + Sync + 'static) {
        let codes: Result<Vec<_>, _> = codes.iter().map(|code| names::code(code).map_err(Error)).collect();
        match codes.and_then(|codes| self.search(&codes, make)) {
            Ok(found) if found.is_empty() => {}
            Ok(found) => panic!("{}", found.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")),
            Err(error) => panic!("{error}"),
        }
    }

    /// Asserts that the strategy stops writing: no `hot-loop` and no `needless-write`.
    ///
    /// A history can keep any strategy writing, by a change that the server refuses or a writer that insists, so
    /// `rejected` and `fight` are let pass.
    ///
    /// # Panics
    ///
    /// As [`assert_never`](Self::assert_never) does.
    #[track_caller]
    pub fn assert_fixed_point<S: Strategy + 'static>(&self, make: impl Fn() -> S + Send + Sync + 'static) {
        self.assert_never(&["hot-loop", "needless-write"], make);
    }
}

impl fmt::Debug for Fuzz {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Fuzz").field("seed", &self.seed).field("cases", &self.cases).finish_non_exhaustive()
    }
}

/// A finding, and a small history that shows it. It prints as both, unless that would show one of your Secrets.
#[derive(Clone)]
pub struct Counterexample {
    pub(crate) seed: u64,
    pub(crate) case: u64,
    pub(crate) finding: Finding,
    pub(crate) trace: Trace,
    pub(crate) is_confidential: bool,
}

impl Counterexample {
    /// What went wrong.
    pub fn finding(&self) -> &Finding {
        &self.finding
    }

    /// The shrunk history.
    pub fn trace(&self) -> &Trace {
        &self.trace
    }
}

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}\nseed {}, case {}, shrunk to ", self.finding, self.seed, self.case)?;
        if self.is_confidential {
            writeln!(f, "a trace that holds a Secret; `Counterexample::trace` gives it")
        } else {
            writeln!(f, "this trace:\n{}", one_event_a_line(&self.trace.0))
        }
    }
}

impl fmt::Debug for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
