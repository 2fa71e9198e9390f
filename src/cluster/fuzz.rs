//! The search of `sim fuzz`, on an operator in the test's own process.

use std::sync::PoisonError;

use reconcile_sim_fuzz::Shard;
use reconcile_sim_fuzz::operator::{Job, Limit, Search, Settings};
use reconcile_sim_live::Plan;
use reconcile_sim_simulator::OPERATOR;

use super::{Cluster, Service, Steps, task};
use crate::{Counterexample, Error, Finding, Trace};

impl Cluster {
    /// Searches for the operator's bugs as `sim fuzz` does, in this many generated histories. Each starts on a new server that
    /// holds what was given to [`apply`](Self::apply), which must include a CRD and a sample of its kind. `operator` is called
    /// for each start.
    ///
    /// Each distinct finding comes with a short trace, which [`run`](Self::run) shows again under [`Steps::fresh`].
    ///
    /// ```ignore
    /// cluster.apply(include_str!("crd.yaml")).await?;
    /// cluster.apply(include_str!("site.yaml")).await?;
    /// let found = cluster.fuzz(1, 100, |service| operator::run(kube::Client::new(service, "default"))).await?;
    /// assert!(found.is_empty(), "{found:#?}");
    /// ```
    ///
    /// # Errors
    ///
    /// If there is no custom resource to change, or the operator gives no verdict on it as it is.
    pub async fn fuzz<F>(
        &self,
        seed: u64,
        cases: u64,
        operator: impl FnMut(Service) -> F + Send,
    ) -> Result<Vec<Counterexample>, Error>
    where
        F: Future + Send + 'static,
    {
        let inputs = self.manifests.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let settings = Settings {
            account: None,
            kubernetes: self.live.api().inspect(|server| server.catalog().kubernetes()),
            has_controllers: true,
            plan: Plan { inputs, ..self.plan(&Steps::new(), Vec::new()) },
            seed,
            limit: Limit { time: None, cases: Some(cases) },
            shard: Shard::WHOLE,
            fail_fast: false,
            ignores: &|_, _| false,
        };
        let mut task = task(operator);
        let search = Search::learn(settings, &mut task).await.map_err(Error::of)?;
        search.work(Job { operator: &mut task, spare: None }, 1).await;
        let mut counterexamples = Vec::new();
        for failure in search.finish().map_err(Error::of)?.failures {
            for finding in failure.outcome.findings {
                counterexamples.push(Counterexample {
                    seed,
                    case: failure.case,
                    finding: Finding::new(finding, &failure.trace.name, OPERATOR),
                    is_confidential: failure.trace.holds_secrets(),
                    trace: Trace(failure.trace.clone()),
                });
            }
        }
        Ok(counterexamples)
    }
}
