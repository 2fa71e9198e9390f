//! What the operator's own Deployment among the inputs says about how the command is to run.

mod choice;
mod invocation;
mod services;
#[cfg(test)]
mod tests;
mod variables;

use std::collections::BTreeMap;
use std::ffi::OsString;

use reconcile_sim_apiserver::{ServiceRoute, Target};
use reconcile_sim_simulator::Event;
use reconcile_sim_tree::Value;

use self::choice::Container;
use self::invocation::Invocation;
use crate::Error;

/// How to set a command up. It is empty if no Deployment is the command's.
#[derive(Clone, Default)]
pub struct Setup {
    /// The operator's own Deployment.
    pub deployment: Option<Target>,
    /// The groups and kinds of the custom resources that its webhooks are to see created.
    pub late_kinds: Vec<(String, String)>,
    /// What was taken from it, for the user. No value is quoted here or in the warnings.
    pub notes: Vec<String>,
    /// What could not be taken.
    pub warnings: Vec<String>,
    /// The Pod that the command stands for, to add to the inputs if it runs as in one.
    pub own_pod: Option<Value>,
    /// Set to run the command as in a Pod of this namespace.
    pub pod_namespace: Option<String>,
    pub(super) variables: BTreeMap<String, String>,
    /// They have no certificate yet.
    pub(super) routes: Vec<ServiceRoute>,
}

/// The user's side of a run.
pub struct Given<'a> {
    /// The program and its arguments.
    pub command: &'a [OsString],
    /// The variables that the command inherits.
    pub environment: &'a BTreeMap<OsString, OsString>,
    /// `NAME` or `NAME/CONTAINER`, if the user has named the Deployment.
    pub deployment: Option<&'a str>,
    /// The manifests.
    pub inputs: &'a [Value],
    /// The trace's events.
    pub events: &'a [Event],
}

impl Setup {
    /// Finds the command's Deployment, and reads it.
    pub fn of(given: &Given) -> Result<Self, Error> {
        let mut setup = Self::default();
        let chosen = match given.deployment {
            Some(name) => Some(choice::named(name, given.inputs)?),
            None => choice::by_rule(&Invocation::of(given.command), given.inputs, &mut setup.warnings),
        };
        if let Some(container) = chosen {
            setup.deployment = Some(Target::of(container.deployment));
            setup.own_pod = Some(container.pod());
            setup.take_variables(container, given);
            setup.take_routes(container, given);
        }
        Ok(setup)
    }

    fn take_variables(&mut self, container: Container, given: &Given) {
        self.variables = variables::of(container, given, &mut self.warnings);
        let taken = match self.variables.len() {
            0 => "no variable".into(),
            1 => "1 variable".into(),
            count => format!("{count} variables"),
        };
        let arguments = if container.spec["args"].is_zero() { "" } else { ", and not its args" };
        self.notes.push(format!("the command stands for {container}; it gets {taken} from there{arguments}"));
    }

    fn take_routes(&mut self, container: Container, given: &Given) {
        // This is how kubebuilder's and Operator SDK's projects are run without their webhooks.
        let switch = "ENABLE_WEBHOOKS";
        if given.environment.get(&OsString::from(switch)).is_some_and(|value| value == "false")
            || self.variables.get(switch).is_some_and(|value| value == "false")
        {
            return;
        }
        self.routes = services::routes(container, given, &mut self.warnings);
        self.late_kinds = services::kinds_behind(&self.routes, given.inputs);
        for ServiceRoute { namespace, name, local_port, .. } in &self.routes {
            self.notes.push(format!(
                "the webhooks of Service {namespace}/{name} are called on 127.0.0.1:{local_port}, \
                 with a certificate in the command's $TMPDIR/{}",
                super::certificate::FOLDER
            ));
        }
    }
}

fn of_kind<'a>(inputs: &'a [Value], api_version: &'a str, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    inputs.iter().filter(move |input| input["apiVersion"] == api_version && input["kind"] == kind)
}
