//! Finds the update bugs of Kubernetes operators by replaying object histories against a fake API server.
//!
//! A [`Trace`] says what an operator wants over time, and what everyone else does. Replaying it under an update
//! strategy gives a [`Run`], with a [`Finding`] for each thing that the strategy got wrong.
//!
//! ```
//! use reconcile_sim::Trace;
//!
//! let trace: Trace = "
//! events:
//! - type: deploy
//!   objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {mode: fast, debug: all}}]
//! - type: deploy
//!   objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {mode: fast}}]
//! ".parse()?;
//!
//! assert!(trace.replay("create-or-update")?.findings().is_empty());
//!
//! let run = trace.replay("deep-derivative")?;
//! let finding = &run.findings()[0];
//! assert_eq!((finding.code(), finding.event(), finding.name()), ("stale-field", 1, "app"));
//! assert_eq!(finding.fields()[0].path(), ".data.debug");
//! # Ok::<(), reconcile_sim::Error>(())
//! ```
//!
//! To test your own update logic, write a [`Strategy`], and give it to [`Trace::replay_with`] or to [`Fuzz`].
//!
//! To test a property of your own on generated histories, turn on the feature `proptest` and use `Traces`.
//!
//! To test a whole kube-rs operator in process, turn on the feature `kube` and use `Cluster`.
//!
//! With `default-features = false`, no SQLite, HTTP or command-line code is compiled.
//!
//! The only other crates in this API are `serde` 1, `serde_json` 1, `proptest` 1 with its feature, and with the feature
//! `kube`, `http` 1, `http-body` 1, `bytes` 1 and `tower-service` 0.3.

#![warn(missing_debug_implementations)]

mod client;
#[cfg(feature = "kube")]
mod cluster;
mod finding;
mod fuzz;
mod object_ref;
mod run;
mod snapshot;
mod starting_point;
mod strategy;
#[cfg(feature = "proptest")]
mod traces;
mod write_record;

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use reconcile_sim_replay::source::Source;
use reconcile_sim_replay::{self as replay, Diagnostic, names};
use reconcile_sim_simulator::{self as simulator, Options};

pub use self::client::{ApiError, Client};
#[cfg(feature = "kube")]
pub use self::cluster::{Body, Cluster, Service, Steps, Verdict};
pub use self::finding::{Field, Finding, Note};
pub use self::fuzz::{Counterexample, Fuzz};
pub use self::object_ref::ObjectRef;
pub use self::run::{Run, Warning};
use self::strategy::Restartable;
pub use self::strategy::Strategy;
#[cfg(feature = "proptest")]
pub use self::traces::{TraceTree, Traces};
pub use self::write_record::WriteRecord;

/// What a strategy in Rust is called in a trace's `expect` and in the ids of its findings.
const OWN_NAME: &str = "own.strategy";

/// The names of the built-in strategies.
pub fn strategies() -> impl Iterator<Item = &'static str> {
    simulator::strategy::built_in().iter().map(|strategy| strategy.name)
}

/// The history of some Kubernetes objects. Read one from a file, or parse its JSON or YAML.
///
/// Its `Debug` form is a trace file with one event a line, and with `<secret>` for each value of a Secret.
#[derive(Clone)]
pub struct Trace(replay::Trace);

impl Trace {
    /// Reads a trace file.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or is not a trace.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::from_source(Source::read(path.as_ref()))
    }

    fn from_source(source: Result<Source, Diagnostic>) -> Result<Self, Error> {
        source.and_then(|source| replay::Trace::from_source(&source)).map(Self).map_err(Error::of)
    }

    /// Plays the trace on a new fake server, under one of the [`strategies`]. The result is the same every time.
    ///
    /// # Errors
    ///
    /// If no strategy has this name.
    pub fn replay(&self, strategy: &str) -> Result<Run, Error> {
        let strategy = names::strategy(strategy).map_err(Error)?;
        Ok(self.play(&mut *strategy.build(), strategy.name))
    }

    /// Plays the trace under your own strategy. `make` is called at the start, and whenever the operator restarts.
    pub fn replay_with<S: Strategy>(&self, make: impl Fn() -> S) -> Run {
        self.play(&mut Restartable::new(make), OWN_NAME)
    }

    fn play(&self, strategy: &mut dyn simulator::strategy::Strategy, name: &str) -> Run {
        Run::new(simulator::replay(&self.0.history, strategy, &Options::default()), &self.0.name, name)
    }

    /// The text of a trace file, with any Secret's values.
    pub fn to_json(&self) -> String {
        self.0.to_json()
    }
}

impl fmt::Debug for Trace {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&one_event_a_line(&self.0.redacted()))
    }
}

fn one_event_a_line(trace: &replay::Trace) -> String {
    let name = serde_json::Value::from(trace.name.as_str());
    let version = trace.history.kubernetes.name();
    let events = trace.events_as_json().join(",\n  ");
    format!("{{\"name\": {name}, \"kubernetes\": \"{version}\", \"events\": [\n  {events}\n]}}")
}

impl FromStr for Trace {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::from_source(Source::parse("trace", text.as_bytes()))
    }
}

/// Bad input, or a test that could give no verdict. Its message is worded for people, not for matching.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    /// A `From` would make the inner crates' errors part of the API.
    fn of(cause: impl fmt::Display) -> Self {
        Self(cause.to_string())
    }
}
