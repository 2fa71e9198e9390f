//! `sim replay`.

use std::path::{Path, PathBuf};

use reconcile_sim_apiserver::Kubernetes;
use reconcile_sim_replay::source::{self, Source};
use reconcile_sim_replay::{Diagnostic, Trace, names};
use reconcile_sim_report as report;
use reconcile_sim_simulator::parallel;

use crate::error::Error;
use crate::options::{Playing, Reporting};
use crate::{Outcome, batch, terminal};

/// Replay traces through update strategies, and report what each gets wrong
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Trace files in JSON or YAML, or folders of them
    #[arg(value_name = "TRACE", required = true)]
    paths: Vec<PathBuf>,

    #[command(flatten)]
    playing: Playing,

    #[command(flatten)]
    reporting: Reporting,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Outcome, Error> {
    // All are read before the journal is opened, so that bad input leaves it as it was.
    let (traces, files) = read(&arguments.paths, &arguments.playing)?;
    for trace in traces.iter().filter(|trace| trace.history.events.is_empty()) {
        terminal::warning(format!("{}: the trace has no events, so nothing was played or judged", trace.name));
    }
    if !arguments.playing.choice.is_named() {
        traces.iter().for_each(warn_of_unplayed);
    }
    batch::judge(&traces, &files, &[], report::Source::Traces, &arguments.playing, &arguments.reporting)
}

fn warn_of_unplayed(trace: &Trace) {
    for own in trace.expect.keys().filter(|name| name.starts_with(names::OWN)) {
        terminal::warning(format!("{}: `expect` names {own}, which is played only with --strategy FILE", trace.name));
    }
}

fn read(paths: &[PathBuf], playing: &Playing) -> Result<(Vec<Trace>, Vec<PathBuf>), Error> {
    let chosen = playing.recording.kubernetes()?;
    let files = paths.iter().map(|path| source::files_at(path)).collect::<Result<Vec<_>, _>>()?.concat();
    let traces = parallel::map(
        &files,
        playing.jobs(),
        |file| read_one(file, chosen),
        |results| {
            let traces = results.map(|(warnings, trace)| {
                warnings.into_iter().for_each(terminal::warning);
                trace
            });
            traces.collect::<Result<_, _>>()
        },
    )?;
    Ok((traces, files))
}

/// The warnings come with an error too, since they may explain it.
fn read_one(file: &Path, chosen: Option<Kubernetes>) -> (Vec<Diagnostic>, Result<Trace, Diagnostic>) {
    let mut warnings = Vec::new();
    let trace = Source::read(file).and_then(|source| {
        warnings.extend(source.warnings());
        Trace::on_top_of(&[], chosen, &source).inspect(|trace| warnings.extend(trace.overruled_version(&source)))
    });
    (warnings, trace)
}
