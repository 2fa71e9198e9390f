//! The fake API server inside a test's own process.

mod fuzz;
mod service;
mod steps;
mod verdict;

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use reconcile_sim_apiserver::{Kubernetes, Object, Server, Target};
use reconcile_sim_live::{self as live, Connection, LiveCluster, Operator, Plan, Task, Unmanaged};
use reconcile_sim_replay::source::Source;
use reconcile_sim_replay::{Release, Rollout, Trace, names};
use reconcile_sim_serve::Caller;
use reconcile_sim_simulator::Event;
use reconcile_sim_tree::Value;

pub use self::service::{Body, Service};
pub use self::steps::Steps;
pub use self::verdict::Verdict;
use crate::Error;

/// How many times the quiet a session may take for each of its steps.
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
    live: LiveCluster,
    /// The last of each object that was given to [`apply`](Self::apply).
    manifests: Mutex<Vec<Value>>,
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

    /// The same on this version, such as `"1.37"` or `"latest"`.
    ///
    /// # Errors
    ///
    /// If the version is not modelled.
    pub fn on_kubernetes(version: &str) -> Result<Self, Error> {
        names::kubernetes(version).map(Self::of).map_err(Error)
    }

    fn of(kubernetes: Kubernetes) -> Self {
        let live = LiveCluster::new(kubernetes, true);
        live.adopt_objects();
        Self { live, manifests: Mutex::default(), quiet: Duration::from_millis(250) }
    }

    /// Sets how long without a write counts as settled, in place of 250 ms. Under tokio's paused clock it costs nothing.
    #[must_use]
    pub fn with_quiet(self, quiet: Duration) -> Self {
        Self { quiet, ..self }
    }

    /// The operator's way in. Every write through it is judged.
    pub fn service(&self) -> Service {
        Service { connection: Connection::new(Arc::clone(self.live.api())), caller: Caller::Operator }
    }

    /// The way in for the test, to look at objects and to play everyone else.
    pub fn other_service(&self) -> Service {
        Service { connection: Connection::new(Arc::clone(self.live.api())), caller: Caller::Other }
    }

    /// Applies manifests in YAML or JSON as the manager `user`, CRDs first. Namespaces are made on first use.
    ///
    /// # Errors
    ///
    /// If the text cannot be read, or the server refuses an object.
    pub async fn apply(&self, manifests: &str) -> Result<(), Error> {
        let catalog = self.live.api().inspect(|server| server.catalog().clone());
        let source = Source::parse("manifests", manifests.as_bytes());
        let rollout = source.and_then(|source| Rollout::on(catalog.kubernetes(), &[Release::from(source)], None));
        for manifest in rollout.map_err(Error::of)?.into_inputs(&catalog) {
            self.live.apply(&manifest).await.map_err(Error::of)?;
            let mut manifests = self.manifests.lock().unwrap_or_else(PoisonError::into_inner);
            match manifests.iter_mut().find(|earlier| Target::of(earlier) == Target::of(&manifest)) {
                Some(earlier) => *earlier = manifest,
                None => manifests.push(manifest),
            }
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
        Verdict::new(live::run(&self.live, &mut Unmanaged, &self.plan(&Steps::new().restarts(0), Vec::new())).await)
    }

    /// Spawns the operator, puts it through `steps`, drops it, and judges all that it has written. `operator` is called for each
    /// start, with a new way in that closes when that start is dropped.
    ///
    /// ```ignore
    /// cluster.apply(include_str!("site.yaml")).await?;
    /// let steps = Steps::new().trace(include_str!("day-two.yaml")).fresh();
    /// cluster.run(&steps, |service| operator::run(kube::Client::new(service, "default"))).await?.assert_clean();
    /// ```
    ///
    /// # Errors
    ///
    /// If the trace cannot be read or played, or the operator panics or never writes.
    pub async fn run<F>(&self, steps: &Steps, operator: impl FnMut(Service) -> F + Send) -> Result<Verdict, Error>
    where
        F: Future + Send + 'static,
    {
        let events = steps.trace.as_deref().map(|text| self.events_of(text)).transpose()?.unwrap_or_default();
        Verdict::new(live::run(&self.live, &mut task(operator), &self.plan(steps, events)).await)
    }

    fn plan(&self, steps: &Steps, events: Vec<Event>) -> Plan {
        let count = events.len().saturating_add(steps.nudges).saturating_add(usize::from(steps.restarts) + 1);
        let timeout = self.quiet.saturating_mul(TIMEOUT_IN_QUIETS).saturating_mul(count.try_into().unwrap_or(u32::MAX));
        Plan {
            events,
            nudges: steps.nudges,
            restarts: Some(steps.restarts),
            fresh: steps.fresh,
            quiet_between_nudges: self.quiet,
            ..Plan::new(self.quiet, timeout)
        }
    }

    fn events_of(&self, trace: &str) -> Result<Vec<Event>, Error> {
        let (kubernetes, definitions) = self.live.api().inspect(|server: &Server| {
            let is_definition = |object: &&Object| object.body["kind"] == "CustomResourceDefinition";
            let definitions: Vec<_> =
                server.objects().filter(is_definition).map(|object| object.body.clone()).collect();
            (server.catalog().kubernetes(), definitions)
        });
        let source = Source::parse("trace", trace.as_bytes()).map_err(Error::of)?;
        Ok(Trace::on_top_of(&definitions, Some(kubernetes), &source).map_err(Error::of)?.history.events)
    }
}

fn task<F: Future + Send + 'static>(mut operator: impl FnMut(Service) -> F + Send) -> impl Operator {
    Task::new(move |connection| {
        let running = operator(Service { connection, caller: Caller::Operator });
        async move { drop(running.await) }
    })
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Cluster").field("quiet", &self.quiet).finish_non_exhaustive()
    }
}
