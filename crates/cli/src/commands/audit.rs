//! `sim audit`.

use std::path::PathBuf;
use std::thread;

use jiff::Timestamp;
use reconcile_sim_apiserver::{Catalog, Kubernetes};
use reconcile_sim_journal::{OpenRun, RunInfo, Verdict};
use reconcile_sim_replay::Diagnostic;
use reconcile_sim_replay::recording::{Filter, Recording};
use reconcile_sim_report::{JudgedLog, Report, Settings};
use reconcile_sim_simulator::judge::{InLog, Judge};
use reconcile_sim_simulator::{Source, is_fixed_point, parallel};

use crate::error::Error;
use crate::options::{self, Reporting};
use crate::summary::Summary;
use crate::{Outcome, report, terminal};

/// Find the writers that misbehave in a cluster's audit logs or watch streams
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// An audit log, an export from EKS, GKE or AKS, or a watch stream; plain or gzipped; `-` is standard input
    #[arg(value_name = "LOG", required = true)]
    paths: Vec<PathBuf>,

    /// Report only on this writer, as the report names it; repeatable
    #[arg(long, value_name = "NAME")]
    writer: Vec<String>,

    /// Read only the writes in this namespace; repeatable
    #[arg(long, short, value_name = "NAME")]
    namespace: Vec<String>,

    /// Read only the writes from this time on, such as 2026-01-31T09:00:00Z
    #[arg(long, value_name = "TIME", value_parser = options::time)]
    since: Option<Timestamp>,

    /// Read only the writes before this time
    #[arg(long, value_name = "TIME", value_parser = options::time)]
    until: Option<Timestamp>,

    #[command(flatten)]
    recording: options::Recording,

    #[command(flatten)]
    reporting: Reporting,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Outcome, Error> {
    let Arguments { paths, writer, namespace, since, until, recording, reporting } = arguments;
    let kubernetes = recording.kubernetes()?.unwrap_or_default();
    let log = &read(paths, &Filter { namespaces: namespace.clone(), since: *since, until: *until })?;
    let info = RunInfo::new(Source::AuditLog, log.name(), kubernetes.label());
    let mut run = recording.open_journal()?.map(|journal| journal.begin(info)).transpose()?;
    let judged = judge(kubernetes, log, run.as_mut())?;
    if let Some(run) = run {
        let findings = &judged.findings;
        // The journal has every writer, whichever the flags choose.
        let counted = JudgedLog { name: judged.name.clone(), findings: Vec::new(), counts: judged.counts.clone() };
        let summary = &Summary::default().with(&Report::of_log(counted, &[], &Settings::default())?).to_json();
        let fixed_point = is_fixed_point(findings);
        run.finish(Verdict { fixed_point, findings, summary: Some(summary), ..Verdict::default() })?;
    }
    report::print(&Report::of_log(judged, writer, &reporting.settings(recording, true)?)?, reporting.printing)
}

/// Reads logs with a progress bar, and prints their warnings.
pub(super) fn read(paths: &[PathBuf], filter: &Filter) -> Result<Recording, Diagnostic> {
    let size = |path: &PathBuf| path.metadata().ok().filter(std::fs::Metadata::is_file).map(|file| file.len());
    let bar = terminal::byte_progress("reading", paths.iter().map(size).sum());
    let log = Recording::read(paths, filter, &mut |bytes| bar.inc(bytes))?;
    drop(bar);
    log.warnings().iter().for_each(terminal::warning);
    Ok(log)
}

/// One object at a time, so that memory does not grow with their number. It stops early if the journal fails.
fn judge(kubernetes: Kubernetes, log: &Recording, mut run: Option<&mut OpenRun>) -> Result<JudgedLog, Diagnostic> {
    let bar = terminal::progress("judging", log.writes() as u64);
    let catalog = Catalog::of(kubernetes);
    let mut judge = Judge::<InLog>::default();
    thread::scope(|scope| {
        for write in parallel::ahead(scope, log.records()) {
            let write = judge.observe(write?, &catalog);
            bar.inc(1);
            if let Some(run) = &mut run {
                run.add(&write);
                if run.has_failed() {
                    break;
                }
            }
        }
        Ok::<_, Diagnostic>(())
    })?;
    let (findings, counts) = judge.finish(&catalog);
    Ok(JudgedLog { name: log.name().into(), findings, counts })
}
