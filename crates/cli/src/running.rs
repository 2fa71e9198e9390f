//! What `sim run` and `sim fuzz` share: the flags and the inputs of a real operator.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::SignedDuration;
use reconcile_sim_apiserver::{Kubernetes, Target, User};
use reconcile_sim_live::{Given, Plan, Process, Setup, check_pods, is_webhook_configuration};
use reconcile_sim_replay::source::Source;
use reconcile_sim_replay::{Rollout, Trace};
use reconcile_sim_report::wording::some_of;
use reconcile_sim_simulator::Event;
use reconcile_sim_tree::{Value, merge_patch};
use tokio::runtime::Runtime;

use crate::error::Error;
use crate::interrupt::Interrupt;
use crate::terminal;

const QUIET: &str = "3s";
const TIMEOUT: &str = "2m";
const MOST_OFFERED: usize = 10;

#[derive(clap::Args)]
#[group(id = "running")]
pub(crate) struct Running {
    /// Apply this manifest file, folder or kustomization as `user` before the command starts; repeatable
    #[arg(long, value_name = "PATH", requires = "command")]
    pub(crate) apply: Vec<PathBuf>,

    /// The operator's own Deployment among the inputs, whose variables and webhooks the command gets [default: found by rule]
    #[arg(long, value_name = "NAME[/CONTAINER]")]
    deployment: Option<String>,

    /// The command is this ServiceAccount, and the roles among the inputs are enforced [default: it may do anything]
    #[arg(long = "as", value_name = "NAMESPACE/NAME", value_parser = account, requires = "command")]
    account: Option<Target>,

    /// Give the command what a Pod has: a ServiceAccount's files, a Pod object, and a network of its own (Linux only)
    #[arg(long, requires = "command")]
    in_pod: bool,

    /// A step is over once the command has been idle for this long since its last write
    #[arg(long, value_name = "TIME", default_value = QUIET, value_parser = duration)]
    quiet: Duration,

    /// Give up on a run after this long, and report what is known
    #[arg(long, value_name = "TIME", default_value = TIMEOUT, value_parser = duration)]
    timeout: Duration,

    /// Whether fake controllers give workloads Pods, make them ready and collect garbage
    #[arg(long, value_enum, default_value_t = Readiness::Auto)]
    ready: Readiness,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Readiness {
    /// They do
    Auto,
    /// Nothing does, as under envtest
    Never,
}

/// All that a session needs.
pub(crate) struct Prepared {
    pub(crate) kubernetes: Kubernetes,
    /// It nudges and restarts as `sim run` does by default, and ends on a signal.
    pub(crate) plan: Plan,
    pub(crate) trace_name: Option<String>,
    pub(crate) account: Option<User>,
    command: Vec<OsString>,
    setup: Setup,
}

impl Running {
    /// Reads the inputs, and says what the command gets from its own Deployment.
    pub(crate) fn prepare(
        &self,
        command: &[OsString],
        trace: Option<&Path>,
        chosen: Option<Kubernetes>,
    ) -> Result<Prepared, Error> {
        let mut inputs = Inputs::read(&self.apply, trace, chosen)?;
        let account = self.account.as_ref().map(|account| inputs.user_of(account)).transpose()?;
        let mut setup = inputs.setup_for(command, self.deployment.as_deref())?;
        if self.in_pod {
            check_pods()?;
            let owner = setup.deployment.as_ref().or(self.account.as_ref());
            setup.pod_namespace = Some(owner.map_or("default", |owner| &owner.namespace).into());
            let webhooks = inputs.manifests.partition_point(|it| !is_webhook_configuration(it["kind"].str()));
            inputs.manifests.splice(webhooks..webhooks, setup.own_pod.take());
        }
        let plan = Plan {
            inputs: inputs.manifests,
            late_kinds: setup.late_kinds.clone(),
            own_deployment: setup.deployment.clone(),
            events: inputs.events,
            interrupt: Interrupt::catch()?.flag(),
            ..Plan::new(self.quiet, self.timeout)
        };
        Ok(Prepared {
            kubernetes: inputs.kubernetes,
            plan,
            trace_name: inputs.trace_name,
            account,
            command: command.into(),
            setup,
        })
    }

    pub(crate) fn has_controllers(&self) -> bool {
        self.ready == Readiness::Auto
    }

    /// These flags as they could be typed, without those that have their defaults.
    pub(crate) fn words(&self) -> Vec<OsString> {
        let mut words = Vec::new();
        for path in &self.apply {
            words.extend(["--apply".into(), path.into()]);
        }
        if let Some(deployment) = &self.deployment {
            words.extend(["--deployment".into(), deployment.into()]);
        }
        if let Some(Target { namespace, name, .. }) = &self.account {
            words.extend(["--as".into(), format!("{namespace}/{name}").into()]);
        }
        if self.in_pod {
            words.push("--in-pod".into());
        }
        for (flag, time, default) in [("--quiet", self.quiet, QUIET), ("--timeout", self.timeout, TIMEOUT)] {
            if duration(default) != Ok(time) {
                words.extend([flag.into(), format!("{time:?}").into()]);
            }
        }
        if !self.has_controllers() {
            words.extend(["--ready".into(), "never".into()]);
        }
        words
    }
}

impl Prepared {
    pub(crate) fn process(&self) -> Process {
        Process::new(self.command.clone(), self.setup.clone())
    }
}

/// One for a session with a [`Process`], which blocks its thread at times.
pub(crate) fn runtime() -> Result<Runtime, Error> {
    tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().map_err(Error::Runtime)
}

pub(crate) fn duration(text: &str) -> Result<Duration, String> {
    let millis = text.parse::<SignedDuration>().ok().and_then(|it| NonZeroU64::new(it.as_millis().try_into().ok()?));
    millis.map(|it| Duration::from_millis(it.get())).ok_or("expected a time above zero, such as 500ms, 3s or 2m".into())
}

fn account(text: &str) -> Result<Target, &'static str> {
    let parts = User::account_in(text).or(text.split_once('/'));
    let parts = parts.filter(|(namespace, name)| !namespace.is_empty() && !name.is_empty() && !name.contains('/'));
    let (namespace, name) =
        parts.ok_or("expected a ServiceAccount's namespace and name, such as shop-system/manager")?;
    Ok(Target {
        api_version: "v1".into(),
        kind: "ServiceAccount".into(),
        namespace: namespace.into(),
        name: name.into(),
    })
}

#[derive(Default)]
struct Inputs {
    kubernetes: Kubernetes,
    /// In the order in which they are applied.
    manifests: Vec<Value>,
    events: Vec<Event>,
    trace_name: Option<String>,
}

impl Inputs {
    fn read(applied: &[PathBuf], trace: Option<&Path>, chosen: Option<Kubernetes>) -> Result<Self, Error> {
        let source = trace.map(Source::read).transpose()?;
        // The manifests are read before the trace, which may use their CRDs, and yet on its version.
        let stated = || Kubernetes::named(Trace::stated_version(source.as_ref()?)?);
        let mut inputs = Self { kubernetes: chosen.or_else(stated).unwrap_or_default(), ..Self::default() };
        if !applied.is_empty() {
            let rollout = Rollout::of_live_inputs(inputs.kubernetes, applied)?;
            rollout.warnings.iter().for_each(terminal::warning);
            // Samples are written for `kubectl apply`, which takes a key with no value, where a server-side apply may not.
            inputs.manifests = rollout.into_manifests().iter().map(merge_patch::without_nulls).collect();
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

    /// A misspelt name would have every request refused. An account need not be an input if a binding names it.
    fn user_of(&self, account: &Target) -> Result<User, Error> {
        let deployed = self.events.iter().flat_map(|event| if let Event::Deploy(all) = event { &all[..] } else { &[] });
        let mut named = BTreeSet::new();
        for manifest in self.manifests.iter().chain(deployed) {
            let own = manifest.at("metadata.namespace").str();
            if manifest["kind"] == "ServiceAccount" {
                named.insert(format!("{own}/{}", manifest.at("metadata.name").str()));
            }
            for subject in manifest["subjects"].items().iter().filter(|subject| subject["kind"] == "ServiceAccount") {
                named.insert(format!("{}/{}", subject["namespace"].as_str().unwrap_or(own), subject["name"].str()));
            }
        }
        let wanted = format!("{}/{}", account.namespace, account.name);
        if named.contains(&wanted) {
            return Ok(User::service_account(&account.namespace, &account.name));
        }
        let others = match Vec::from_iter(named).as_slice() {
            [] => "give it, its roles and their bindings with --apply".to_owned(),
            named => format!("they have {}", some_of(named, MOST_OFFERED)),
        };
        Err(Error::Run(format!("--as {wanted}: the inputs have no such ServiceAccount; {others}")))
    }

    fn setup_for(&self, command: &[OsString], deployment: Option<&str>) -> Result<Setup, Error> {
        let environment = &std::env::vars_os().collect();
        let setup =
            Setup::of(&Given { command, environment, deployment, inputs: &self.manifests, events: &self.events })?;
        setup.notes.iter().for_each(terminal::note);
        setup.warnings.iter().for_each(terminal::warning);
        Ok(setup)
    }
}
