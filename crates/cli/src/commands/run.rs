//! `sim run`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use reconcile_sim_journal::{RunInfo, Verdict};
use reconcile_sim_live::{self as live, LiveCluster, Plan};
use reconcile_sim_report::Report;
use reconcile_sim_simulator::nudge::NUDGES;
use reconcile_sim_simulator::{OPERATOR, Source};

use crate::error::Error;
use crate::options::{Recording, Reporting};
use crate::running::{self, Running};
use crate::summary::Summary;
use crate::{Outcome, report, terminal};

/// Run a real operator or deploy tool against the fake API, and judge its writes
#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    running: Running,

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

    #[command(flatten)]
    recording: Recording,

    #[command(flatten)]
    reporting: Reporting,

    /// The program and its arguments, after `--`
    #[arg(value_name = "COMMAND", required = true, last = true)]
    command: Vec<OsString>,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Outcome, Error> {
    // A wrong baseline must not show only at the end of a long run.
    let settings = arguments.reporting.settings(&arguments.recording, true)?;
    let Arguments { running, command, trace, .. } = arguments;
    let prepared = running.prepare(command, trace.as_deref(), arguments.recording.kubernetes()?)?;
    let mut process = prepared.process();
    if let Some(trace) = prepared.trace_name.as_ref().filter(|_| prepared.plan.events.is_empty()) {
        terminal::warning(format!("{trace}: the trace has no events"));
    }
    let name = prepared.trace_name.unwrap_or_else(|| process.short_name());
    let info = RunInfo { writer: Some(OPERATOR), ..RunInfo::new(Source::Live, &name, prepared.kubernetes.label()) };
    let plan = Plan { nudges: arguments.nudge, restarts: arguments.restarts, fresh: arguments.fresh, ..prepared.plan };
    let cluster = LiveCluster::with_account(prepared.kubernetes, running.has_controllers(), prepared.account);
    let mut run = None;
    if let Some(journal) = arguments.recording.open_journal()? {
        let sender = journal.sender();
        cluster.record_to(Some(Box::new(move |write| sender.add(Arc::clone(write)))));
        run = Some(journal.begin(info)?);
    }

    let outcome = running::runtime()?.block_on(live::run(&cluster, &mut process, &plan));
    drop(process);
    cluster.record_to(None);
    outcome.warnings.iter().for_each(terminal::warning);
    outcome.unserved.iter().for_each(terminal::warning);

    let (fixed_point, reads, dry_runs) = (outcome.is_fixed_point(), outcome.reads, outcome.dry_runs);
    let findings = &outcome.findings.clone();
    let report = Report::of_session(&name, outcome, plan.timeout, &settings);
    if let Some(run) = run {
        let summary = report.as_ref().map_or_else(|_| Summary::of_failure(), |it| Summary::default().with(it));
        run.finish(Verdict { fixed_point, reads, dry_runs, findings, notes: &[], summary: Some(&summary.to_json()) })?;
    }
    report::print(&report?, arguments.reporting.printing)
}
