//! `sim run`.

mod inputs;

use std::ffi::OsString;
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::SignedDuration;
use reconcile_sim_journal::{RunInfo, Verdict};
use reconcile_sim_live::{self as live, LiveCluster, Plan, Process};
use reconcile_sim_report::Report;
use reconcile_sim_simulator::nudge::NUDGES;
use reconcile_sim_simulator::{OPERATOR, Source};

use self::inputs::Inputs;
use crate::error::Error;
use crate::interrupt::Interrupt;
use crate::options::{Recording, Reporting};
use crate::{Outcome, report, terminal};

/// Run a real operator or deploy tool against the fake API, and judge its writes
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Apply this manifest file, folder or kustomization as `user` before the command starts; repeatable
    #[arg(long, value_name = "PATH")]
    apply: Vec<PathBuf>,

    /// The operator's own Deployment among the inputs, whose variables and webhooks the command gets [default: found by rule]
    #[arg(long, value_name = "NAME[/CONTAINER]")]
    deployment: Option<String>,

    /// Play this trace's events one at a time, each after quiet
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,

    /// Then annotate each input this many times, to wake the operator
    #[arg(long, value_name = "N", default_value_t = NUDGES)]
    nudge: usize,

    /// Then stop the command and start it again this many times [default: 1, or 0 if it exits by itself]
    #[arg(long, value_name = "N")]
    restarts: Option<u16>,

    /// Then compare the result with what the command makes of the final inputs on an empty server
    #[arg(long)]
    fresh: bool,

    /// A step is over once the command has been idle for this long since its last write
    #[arg(long, value_name = "TIME", default_value = "3s", value_parser = duration)]
    quiet: Duration,

    /// Give up after this long, and report what is known
    #[arg(long, value_name = "TIME", default_value = "2m", value_parser = duration)]
    timeout: Duration,

    /// Whether fake controllers give workloads Pods, make them ready and collect garbage
    #[arg(long, value_enum, default_value_t = Readiness::Auto)]
    ready: Readiness,

    #[command(flatten)]
    recording: Recording,

    #[command(flatten)]
    reporting: Reporting,

    /// The program and its arguments, after `--`
    #[arg(value_name = "COMMAND", required = true, last = true)]
    command: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Readiness {
    /// They do
    Auto,
    /// Nothing does, as under envtest
    Never,
}

fn duration(text: &str) -> Result<Duration, String> {
    let millis = text.parse::<SignedDuration>().ok().and_then(|it| NonZeroU64::new(it.as_millis().try_into().ok()?));
    millis.map(|it| Duration::from_millis(it.get())).ok_or("expected a time above zero, such as 500ms, 3s or 2m".into())
}

pub(crate) fn run(arguments: &Arguments) -> Result<Outcome, Error> {
    // A wrong baseline must not show only at the end of a long run.
    arguments.reporting.settings(&arguments.recording, true)?;
    let inputs = Inputs::read(&arguments.apply, arguments.trace.as_deref(), arguments.recording.kubernetes()?)?;
    let setup = inputs.setup_for(&arguments.command, arguments.deployment.as_deref())?;
    let (late_kinds, own_deployment) = (setup.late_kinds.clone(), setup.deployment.clone());
    let mut process = Process::new(arguments.command.clone(), setup);
    if let Some(trace) = inputs.trace_name.as_ref().filter(|_| inputs.events.is_empty()) {
        terminal::warning(format!("{trace}: the trace has no events"));
    }
    let name = inputs.trace_name.unwrap_or_else(|| process.short_name());
    let info = RunInfo { writer: Some(OPERATOR), ..RunInfo::new(Source::Live, &name, inputs.kubernetes.label()) };
    let plan = Plan {
        inputs: inputs.manifests,
        late_kinds,
        own_deployment,
        events: inputs.events,
        nudges: arguments.nudge,
        restarts: arguments.restarts,
        fresh: arguments.fresh,
        interrupt: Interrupt::catch()?.flag(),
        ..Plan::new(arguments.quiet, arguments.timeout)
    };
    let cluster = LiveCluster::new(inputs.kubernetes, arguments.ready == Readiness::Auto);
    let mut run = None;
    if let Some(journal) = arguments.recording.open_journal()? {
        let sender = journal.sender();
        cluster.record_to(Some(Box::new(move |write| sender.add(Arc::clone(write)))));
        run = Some(journal.begin(info)?);
    }

    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().map_err(Error::Runtime)?;
    let outcome = runtime.block_on(live::run(&cluster, &mut process, &plan));
    drop(process);
    cluster.record_to(None);
    outcome.warnings.iter().chain(&outcome.unserved).for_each(terminal::warning);

    let (fixed_point, reads, dry_runs) = (outcome.is_fixed_point(), outcome.reads, outcome.dry_runs);
    if let Some(run) = run {
        run.finish(Verdict { fixed_point, reads, dry_runs, findings: &outcome.findings, notes: &[] })?;
    }
    let settings = arguments.reporting.settings(&arguments.recording, true)?;
    report::print(&Report::of_session(&name, outcome, arguments.timeout, &settings)?, arguments.reporting.format)
}
