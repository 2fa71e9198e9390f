//! What the user gives the operator: manifests to start with, and a trace of what happens next.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use reconcile_sim_apiserver::Kubernetes;
use reconcile_sim_live::{Given, Plan, Setup, is_webhook_configuration};
use reconcile_sim_replay::source::Source;
use reconcile_sim_replay::{Rollout, Trace};
use reconcile_sim_simulator::Event;
use reconcile_sim_tree::Value;

use crate::error::Error;
use crate::terminal;

#[derive(Default)]
pub(super) struct Inputs {
    pub(super) kubernetes: Kubernetes,
    /// In the order in which they are applied.
    pub(super) manifests: Vec<Value>,
    pub(super) events: Vec<Event>,
    pub(super) trace_name: Option<String>,
}

impl Inputs {
    pub(super) fn read(applied: &[PathBuf], trace: Option<&Path>, chosen: Option<Kubernetes>) -> Result<Self, Error> {
        let source = trace.map(Source::read).transpose()?;
        // The manifests are read before the trace, which may use their CRDs, and yet on its version.
        let stated = || Kubernetes::named(Trace::stated_version(source.as_ref()?)?);
        let mut inputs = Self { kubernetes: chosen.or_else(stated).unwrap_or_default(), ..Self::default() };
        if !applied.is_empty() {
            let rollout = Rollout::of_live_inputs(inputs.kubernetes, applied)?;
            rollout.warnings.iter().for_each(terminal::warning);
            inputs.manifests = rollout.into_manifests();
            // Nothing answers a webhook until the command has started.
            inputs.manifests.sort_by_key(|manifest| is_webhook_configuration(manifest["kind"].str()));
        }
        if let Some((path, source)) = trace.zip(source) {
            source.warnings().for_each(terminal::warning);
            let trace = Trace::on_top_of(&inputs.manifests, chosen, &source)?;
            trace.overruled_version(&source).iter().for_each(terminal::warning);
            let Trace { name, history, .. } = trace;
            Plan::check(&history.events).map_err(|error| Error::Run(format!("{}: {error}", path.display())))?;
            (inputs.events, inputs.trace_name) = (history.events, Some(name));
        }
        Ok(inputs)
    }

    /// Says what the command gets from its own Deployment.
    pub(super) fn setup_for(&self, command: &[OsString], deployment: Option<&str>) -> Result<Setup, Error> {
        let environment = &std::env::vars_os().collect();
        let setup =
            Setup::of(&Given { command, environment, deployment, inputs: &self.manifests, events: &self.events })?;
        setup.notes.iter().for_each(terminal::note);
        setup.warnings.iter().for_each(terminal::warning);
        Ok(setup)
    }
}
