//! `sim check`.

mod tool;

use std::path::PathBuf;

use clap::builder::ArgPredicate;
use reconcile_sim_replay::{Release, Rollout, names};
use reconcile_sim_report::Source;
use reconcile_sim_simulator::strategy::BuiltIn;

use crate::error::Error;
use crate::options::{Playing, Reporting};
use crate::{Outcome, batch, terminal};

/// Deploy releases in order and then redeploy, and report what your tool, or each strategy, gets wrong
#[derive(clap::Args)]
#[command(mut_arg("fail_on", |flag| flag.default_value_if("tool", ArgPredicate::IsPresent, "error")))]
pub(crate) struct Arguments {
    /// Each manifest file, folder, kustomization or chart is one release; `-` is standard input
    #[arg(value_name = "FILE", required = true)]
    paths: Vec<PathBuf>,

    /// Change tools: this one deploys every release but the last, or the only one, before the strategy takes over
    #[arg(long, value_name = "STRATEGY", value_parser = names::strategy)]
    switch_from: Option<&'static BuiltIn>,

    #[command(flatten)]
    playing: Playing,

    #[command(flatten)]
    reporting: Reporting,

    #[command(flatten)]
    flags: tool::Flags,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Outcome, Error> {
    if let Some(tool) = arguments.flags.tool {
        return tool::run(tool, arguments);
    }
    let kubernetes = arguments.playing.recording.kubernetes()?.unwrap_or_default();
    let releases = arguments.paths.iter().map(|path| Release::read(path)).collect::<Result<Vec<_>, _>>()?;
    let Rollout { trace, releases, origins, warnings } = Rollout::on(kubernetes, &releases, arguments.switch_from)?;
    warnings.into_iter().for_each(terminal::warning);
    batch::judge(&[trace], &[], &releases, Source::Releases(origins), &arguments.playing, &arguments.reporting)
}
