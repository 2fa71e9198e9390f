//! `sim check --tool`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use reconcile_sim_journal::{PreparedRun, RunInfo};
use reconcile_sim_release::{self as release, Plan, ToolChoice};
use reconcile_sim_report::Report;
use reconcile_sim_simulator::Source;

use super::Arguments;
use crate::error::Error;
use crate::interrupt::Interrupt;
use crate::summary::Summary;
use crate::{Outcome, report, terminal};

#[derive(clap::Args)]
#[command(next_help_heading = "Under a tool")]
pub(super) struct Flags {
    /// Judge what this tool does from end to end; `helm` is the Helm on PATH. --fail-on then defaults to error
    #[arg(long, value_parser = tools(), conflicts_with_all = ["named", "switch_from"])]
    pub(super) tool: Option<ToolChoice>,

    /// Precede the one release by the same path at this git revision, and count only what the change brings
    #[arg(long, value_name = "REF", requires = "tool")]
    base: Option<String>,

    /// The namespace that the tool is given [default: default]
    #[arg(long, short, value_name = "NAME", requires = "tool")]
    namespace: Option<String>,

    /// The name of Helm's release or Argo CD's Application [default: the chart's]
    #[arg(long, value_name = "NAME", requires = "tool")]
    release: Option<String>,

    /// A values file for Helm, in every release; repeatable
    #[arg(long, short = 'f', value_name = "FILE", requires = "tool")]
    values: Vec<PathBuf>,

    /// A value for Helm, in every release; repeatable
    #[arg(long, value_name = "KEY=VALUE", requires = "tool")]
    set: Vec<String>,

    /// Argo CD's Application, for its sync options and ignoreDifferences
    #[arg(long, value_name = "FILE", requires = "tool")]
    application: Option<PathBuf>,

    /// CRDs that the cluster has already, in a file or a folder; repeatable
    #[arg(long, value_name = "PATH", requires = "tool")]
    crd: Vec<PathBuf>,

    /// Start from these objects: the output of `kubectl get -o yaml --show-managed-fields`
    #[arg(long, value_name = "FILE", requires = "tool")]
    from: Option<PathBuf>,

    /// Have other writers do what this trace says, before the last release
    #[arg(long, value_name = "FILE", requires = "tool")]
    trace: Option<PathBuf>,
}

fn tools() -> impl TypedValueParser<Value = ToolChoice> {
    let named = |name: String| ToolChoice::ALL.into_iter().find(|tool| tool.name() == name).ok_or("no such tool");
    PossibleValuesParser::new(ToolChoice::ALL.map(ToolChoice::name)).try_map(named)
}

pub(super) fn run(tool: ToolChoice, arguments: &Arguments) -> Result<Outcome, Error> {
    let (flags, recording) = (&arguments.flags, &arguments.playing.recording);
    let settings = arguments.reporting.settings(recording, true)?;
    let plan = Plan {
        kubernetes: recording.kubernetes()?.unwrap_or_default(),
        tool,
        releases: arguments.paths.clone(),
        base: flags.base.clone(),
        namespace: flags.namespace.clone(),
        release_name: flags.release.clone(),
        values: flags.values.clone(),
        set: flags.set.clone(),
        application: flags.application.clone(),
        crds: flags.crd.clone(),
        dump: flags.from.clone(),
        trace: flags.trace.clone(),
        interrupt: Interrupt::catch()?.flag(),
    };
    let outcome = release::check(&plan)?;
    outcome.warnings.iter().for_each(terminal::warning);

    let report = Report::of_upgrade(&outcome, tool, &settings)?;
    if let Some(journal) = recording.open_journal()? {
        let release::Outcome { name, steps, origins, run, .. } = &outcome;
        let summary = Summary::of_releases(steps.clone(), origins, &run.findings, name, tool.name()).with(&report);
        let info =
            RunInfo { strategy: Some(tool.name()), ..RunInfo::new(Source::Replay, name, plan.kubernetes.label()) };
        journal.append([PreparedRun::new(info, run, Some(&summary.to_json()))])?;
    }
    report::print(&report, arguments.reporting.printing)
}
