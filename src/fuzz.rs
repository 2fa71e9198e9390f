//! Property tests of a user's strategy, on generated histories.

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, thread};

use reconcile_sim_apiserver::Kubernetes;
use reconcile_sim_fuzz::generate::Generator;
use reconcile_sim_fuzz::{Campaign, Failure, Shard, StrategyPlayer};
use reconcile_sim_replay::{Release, Rollout, names};
use reconcile_sim_simulator::strategy::Candidate;
use reconcile_sim_simulator::{Code, Options};
use reconcile_sim_tree::Value;

use crate::strategy::Restartable;
use crate::{Error, Finding, OWN_NAME, Strategy, Trace};

/// Generated histories. The same seed gives the same ones, within one release of this crate.
#[derive(Clone)]
pub struct Fuzz {
    seed: u64,
    cases: u64,
    kubernetes: Kubernetes,
    /// One or none.
    releases: Arc<[Release]>,
}

impl Fuzz {
    /// This many histories, of the common kinds and of custom resources.
    pub fn new(seed: u64, cases: u64) -> Self {
        Self { seed, cases, kubernetes: Kubernetes::default(), releases: Arc::default() }
    }

    /// Plays the histories on this version, such as `"1.33"`, in place of the newest that is modelled.
    ///
    /// # Errors
    ///
    /// If the version is not modelled.
    pub fn on_kubernetes(self, version: &str) -> Result<Self, Error> {
        Ok(Self { kubernetes: names::kubernetes(version).map_err(Error)?, ..self })
    }

    /// Starts the histories from the manifests in a file or folder.
    ///
    /// # Errors
    ///
    /// If they cannot be read.
    pub fn starting_from(mut self, manifests: impl AsRef<Path>) -> Result<Self, Error> {
        self.releases = [Release::read(manifests.as_ref()).map_err(Error::of)?].into();
        self.starts().map(|_| self)
    }

    fn starts(&self) -> Result<Vec<Value>, Error> {
        Rollout::on(self.kubernetes, &self.releases, None).map(Rollout::into_manifests).map_err(Error::of)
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
        let (&Self { seed, cases, kubernetes, .. }, starts) = (self, self.starts()?);
        let has_secrets = starts.iter().any(|manifest| manifest["kind"] == "Secret");
        let campaign = Campaign {
            generator: Generator { kubernetes, starts, ..Generator::default() },
            seed,
            cases,
            shard: Shard::WHOLE,
            jobs: thread::available_parallelism().map_or(1, NonZeroUsize::get),
            ignores: &|finding, _| !codes.contains(&finding.code),
        };
        let player = StrategyPlayer { candidate, options: Options::default() };
        let outcome = campaign.run(&[player], || {}).map_err(Error::of)?;
        let counterexample = |Failure { case, finding, trace, .. }| Counterexample {
            seed,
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
    seed: u64,
    case: u64,
    finding: Finding,
    trace: Trace,
    is_confidential: bool,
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
            let Trace(trace) = &self.trace;
            let (name, version, events) =
                (&trace.name, trace.history.kubernetes.name(), trace.events_as_json().join(",\n  "));
            writeln!(
                f,
                "this trace:\n{{\"name\": {name:?}, \"kubernetes\": {version:?}, \"events\": [\n  {events}\n]}}"
            )
        }
    }
}

impl fmt::Debug for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
