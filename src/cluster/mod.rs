//! The fake API server inside a test's own process.

mod service;
mod witness;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use reconcile_sim_apiserver::{Kubernetes, Request, Target, Verb};
use reconcile_sim_replay::source::Source;
use reconcile_sim_replay::{Release, Rollout, names};
use reconcile_sim_serve::{Api, Caller};
use reconcile_sim_simulator::conduct::{NUDGES, USER, is_fixed_point, nudge};
use reconcile_sim_simulator::stand_in::StandIn;
use reconcile_sim_simulator::{OPERATOR, missing_namespace};
use tokio::time::Instant;

pub use self::service::{Body, Service};
use self::witness::Shared;
use crate::{Error, Finding};

const TIMEOUT_IN_QUIETS: u32 = 100;

/// An empty cluster for one test of a kube-rs operator. It has no socket, and judges the operator as `sim run` does.
///
/// ```ignore
/// let cluster = Cluster::new();
/// cluster.apply(include_str!("site.yaml")).await?;
/// tokio::spawn(operator::run(kube::Client::new(cluster.service(), "default")));
/// cluster.settle().await?.assert_clean();
/// ```
pub struct Cluster {
    api: Arc<Api>,
    observer: Shared,
    quiet: Duration,
}

impl Default for Cluster {
    fn default() -> Self {
        Self::new()
    }
}

impl Cluster {
    /// One that holds only the system's namespaces, on the newest version of Kubernetes that is modelled.
    pub fn new() -> Self {
        Self::of(Kubernetes::default())
    }

    /// The same on this version, such as `"1.33"`.
    ///
    /// # Errors
    ///
    /// If the version is not modelled.
    pub fn on_kubernetes(version: &str) -> Result<Self, Error> {
        names::kubernetes(version).map(Self::of).map_err(Error)
    }

    fn of(kubernetes: Kubernetes) -> Self {
        let observer = Shared::default();
        Self {
            api: Arc::new(Api::live(kubernetes, Some(Box::new(observer.clone())))),
            observer,
            quiet: Duration::from_millis(250),
        }
    }

    /// Sets how long without a write counts as settled, in place of 250 ms. Under tokio's paused clock it costs nothing.
    #[must_use]
    pub fn with_quiet(self, quiet: Duration) -> Self {
        Self { quiet, ..self }
    }

    /// The operator's way in. Every write through it is judged.
    pub fn service(&self) -> Service {
        Service { api: Arc::clone(&self.api), caller: Caller::Operator }
    }

    /// The way in for the test, to look at objects and to play everyone else.
    pub fn other_service(&self) -> Service {
        Service { api: Arc::clone(&self.api), caller: Caller::Other }
    }

    /// Applies manifests in YAML or JSON as the manager `user`, CRDs first. Namespaces are made on first use.
    ///
    /// # Errors
    ///
    /// If the text cannot be read, or the server refuses an object.
    pub async fn apply(&self, manifests: &str) -> Result<(), Error> {
        let catalog = self.api.inspect(|server| server.catalog().clone());
        let source = Source::parse("manifests", manifests.as_bytes());
        let rollout = source.and_then(|source| Rollout::on(catalog.kubernetes(), &[Release::from(source)], None));
        for manifest in rollout.map_err(Error::of)?.into_inputs(&catalog) {
            let request = Request { force: true, ..Request::new(Verb::Apply, Target::of(&manifest), USER, manifest) };
            if let Some(namespace) = self.api.inspect(|server| missing_namespace(&request, server)) {
                self.api.write(&namespace).await;
            }
            let answer = self.api.write(&request).await;
            answer.result.map_err(|refusal| Error(format!("{} was refused: {refusal}", request.target)))?;
        }
        Ok(())
    }

    /// Waits until the operator is quiet, wakes it five times by annotating each object that the test has made, and judges
    /// all that it has written so far. Meanwhile workloads become ready, and garbage is collected.
    ///
    /// # Errors
    ///
    /// If the operator has never written, since that would pass any test.
    pub async fn settle(&self) -> Result<Verdict, Error> {
        let mut is_quiet = self.step(false).await;
        for _ in 0..NUDGES {
            let (number, inputs) = self.observer.lock().next_nudge();
            if is_quiet && !inputs.is_empty() {
                for target in inputs {
                    self.api.write(&nudge(target, number)).await;
                }
                is_quiet = self.step(true).await;
            }
        }
        let unserved: Vec<_> = self.api.gaps().iter().map(ToString::to_string).collect();
        let docket = &mut self.observer.lock().docket;
        docket.disturb();
        let (offences, writes) = (docket.offences(), docket.tally().writes);
        if writes == 0 {
            return Err(Error([vec!["the operator has written nothing".into()], unserved].concat().join("; ")));
        }
        let fixed_point = is_quiet && is_fixed_point(&offences);
        let findings = offences.into_iter().map(|offence| Finding::new(offence.finding, "cluster", OPERATOR)).collect();
        Ok(Verdict { fixed_point, writes, findings, unserved })
    }

    /// Returns whether it came to rest.
    async fn step(&self, is_at_rest: bool) -> bool {
        let (began, mut stand_in) = (Instant::now(), StandIn::default());
        self.observer.lock().begin_step(is_at_rest);
        while began.elapsed() < self.quiet.saturating_mul(TIMEOUT_IN_QUIETS) && !self.observer.lock().is_spinning() {
            let chores = self.api.inspect(|server| stand_in.look(server, Timestamp::now()));
            for chore in chores.iter().flatten() {
                self.api.write(chore).await;
            }
            let left = self.quiet.saturating_sub(self.observer.lock().last_write.max(began).elapsed());
            match chores {
                Some(_) => tokio::task::yield_now().await,
                None if left.is_zero() => return true,
                None => drop(tokio::time::timeout(left, self.observer.next_write()).await),
            }
        }
        false
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Cluster").field("quiet", &self.quiet).finish_non_exhaustive()
    }
}

/// What [`Cluster::settle`] made of the operator.
#[derive(Debug, Clone)]
pub struct Verdict {
    fixed_point: bool,
    writes: usize,
    findings: Vec<Finding>,
    unserved: Vec<String>,
}

impl Verdict {
    /// Whether it stopped writing within a hundred times the quiet, and no write keeps coming back.
    pub fn fixed_point(&self) -> bool {
        self.fixed_point
    }

    /// How many writes it has sent, refused and no-op ones too, but not those to Leases and Events.
    pub fn writes(&self) -> usize {
        self.writes
    }

    /// What it got wrong. A finding's event is the number of the wait in which it showed.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// The requests that the fake could not serve, and what it did not model, worded for people.
    pub fn unserved(&self) -> &[String] {
        &self.unserved
    }

    /// Asserts a fixed point with no findings.
    ///
    /// # Panics
    ///
    /// With each finding, its cause and its fix.
    #[track_caller]
    pub fn assert_clean(&self) {
        let told: Vec<_> = self.findings.iter().map(ToString::to_string).collect();
        assert!(told.is_empty(), "{}", told.join("\n"));
        assert!(self.fixed_point, "the operator never stopped writing");
    }
}
