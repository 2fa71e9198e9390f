//! `sim replay`.

use std::path::PathBuf;

use reconcile_sim_apiserver::Kubernetes;
use reconcile_sim_replay::source::{self, Source};
use reconcile_sim_replay::{Trace, names};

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
    let (traces, files) = read(&arguments.paths, arguments.playing.recording.kubernetes()?)?;
    if !arguments.playing.choice.is_named() {
        traces.iter().for_each(warn_of_unplayed);
    }
    batch::judge(&traces, &files, None, &arguments.playing, &arguments.reporting)
}

fn warn_of_unplayed(trace: &Trace) {
    for own in trace.expect.keys().filter(|name| name.starts_with(names::OWN)) {
        terminal::warning(format!("{}: `expect` names {own}, which is played only with --strategy FILE", trace.name));
    }
}

fn read(paths: &[PathBuf], chosen: Option<Kubernetes>) -> Result<(Vec<Trace>, Vec<PathBuf>), Error> {
    let (mut traces, mut files) = (Vec::new(), Vec::new());
    for path in paths {
        for file in source::files_at(path)? {
            let source = Source::read(&file)?;
            source.warnings().for_each(terminal::warning);
            let trace = Trace::on_top_of(&[], chosen, &source)?;
            trace.overruled_version(&source).iter().for_each(terminal::warning);
            traces.push(trace);
            files.push(file);
        }
    }
    Ok((traces, files))
}
