//! `sim fuzz`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, slice};

use reconcile_sim_apiserver::Kubernetes;
use reconcile_sim_fuzz::generate::{EVENTS, Generator};
use reconcile_sim_fuzz::{self as fuzz, Campaign, Shard, StrategyPlayer};
use reconcile_sim_replay::{Release, Rollout, Trace};
use reconcile_sim_report::{Ignore, Input, Known, Report, Settings};
use reconcile_sim_simulator::strategy::Candidate;
use reconcile_sim_simulator::{FieldReport, Finding};
use reconcile_sim_tree::Value;

use crate::batch::Job;
use crate::error::Error;
use crate::options::{FailOn, Playing, ReportFormat};
use crate::{Outcome, batch, output_file, report, terminal};

/// Generate histories, and shrink each distinct failure to a small trace
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Start from the manifests in these files or folders; `-` is standard input [default: the common kinds]
    #[arg(value_name = "FILE")]
    paths: Vec<PathBuf>,

    /// The same seed gives the same histories [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    /// How many histories to generate, in all shards together
    #[arg(long, value_name = "N", default_value_t = 500, value_parser = clap::value_parser!(u64).range(1..))]
    cases: u64,

    /// Write the shrunk traces to this folder
    #[arg(long, value_name = "DIR", default_value = "fuzz-failures")]
    out: PathBuf,

    /// Play only the Ith of N shares of the cases, counted from 0 or from 1
    #[arg(long, value_name = "I/N", requires = "seed", value_parser = shard)]
    shard: Option<Shard>,

    /// Give every history this many events [default: 3 to 8]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(3..=100))]
    events: Option<u8>,

    #[command(flatten)]
    playing: Playing,

    /// How to print the report
    #[arg(long, value_enum, default_value_t = ReportFormat::Text)]
    format: ReportFormat,

    /// The least severity that gives status 1; every failure is shrunk and reported either way
    #[arg(long, value_enum, value_name = "SEVERITY", default_value_t = FailOn::Warning)]
    fail_on: FailOn,

    /// Do not count these findings as failures; repeatable
    #[arg(long, value_name = "CODE[:KIND[/NAME]][@PATH]")]
    ignore: Vec<Ignore>,

    /// Show the values of Secrets
    #[arg(long)]
    show_secrets: bool,
}

/// Shard N is shard 0, since an indexed Job counts from 0 and most CI matrices from 1.
fn shard(text: &str) -> Result<Shard, &'static str> {
    const EXPECTED: &str = "expected I/N with I at most N, such as 0/4";
    let (index, of) = text.split_once('/').ok_or(EXPECTED)?;
    match (index.parse::<u64>(), of.parse()) {
        (Ok(index), Ok(of)) if of > 0 && index <= of => Ok(Shard { index: index % of, of }),
        _ => Err(EXPECTED),
    }
}

pub(crate) fn run(arguments: &Arguments) -> Result<Outcome, Error> {
    let Arguments { playing, out, .. } = arguments;
    let kubernetes = playing.recording.kubernetes()?.unwrap_or_default();
    let events = arguments.events.map_or(EVENTS, |events| events.into()..=events.into());
    let ignores = |finding: &Finding, field: &FieldReport| {
        arguments.ignore.iter().any(|rule| rule.covers(finding.code, &finding.object, &field.path))
    };
    let campaign = Campaign {
        generator: Generator { kubernetes, events, starts: starts(kubernetes, &arguments.paths)? },
        // 32 bits are short to type, and survive a JSON reader that has only floats.
        seed: arguments.seed.map_or_else(|| getrandom::u32().map(u64::from), Ok)?,
        cases: arguments.cases,
        shard: arguments.shard.unwrap_or(Shard::WHOLE),
        jobs: playing.jobs(),
        ignores: &ignores,
    };
    terminal::seed(campaign.seed);
    fs::create_dir_all(out).map_err(|error| Error::Unwritable(out.clone(), error))?;

    let candidates = playing.choice.candidates();
    let outcome = search(&campaign, &candidates, playing)?;
    let files = outcome.failures.iter().map(|failure| write(&failure.trace, out)).collect::<Result<Vec<_>, _>>()?;
    let replays = replay(&outcome, &files, &candidates, playing)?;
    let settings = Settings {
        known: Known::new(arguments.ignore.clone()),
        fail_on: arguments.fail_on.into(),
        show_secrets: arguments.show_secrets,
        each_must_pass: playing.choice.is_named(),
        journal: playing.recording.journal_path().map(Into::into),
    };
    report::print(&Report::of_fuzz(&campaign, &candidates, &outcome, replays, &settings)?, arguments.format)
}

fn starts(kubernetes: Kubernetes, paths: &[PathBuf]) -> Result<Vec<Value>, Error> {
    let releases = paths.iter().map(|path| Release::read(path)).collect::<Result<Vec<_>, _>>()?;
    let rollout = Rollout::on(kubernetes, &releases, None)?;
    rollout.warnings.iter().for_each(terminal::warning);
    Ok(rollout.into_manifests())
}

fn search(campaign: &Campaign, candidates: &[Candidate], playing: &Playing) -> Result<fuzz::Outcome, Error> {
    let player = |candidate: &Candidate| StrategyPlayer { candidate: candidate.clone(), options: playing.options() };
    let players: Vec<_> = candidates.iter().map(player).collect();
    let bar = terminal::progress("playing", campaign.share());
    let progress = || {
        bar.inc(1);
        if bar.position() == campaign.share() {
            bar.set_message("shrinking");
            bar.enable_steady_tick(Duration::from_secs(1));
        }
    };
    Ok(campaign.run(&players, progress)?)
}

/// A trace is not masked, since it must replay, so it can hold the Secrets among the user's manifests.
fn write(trace: &Trace, folder: &Path) -> Result<PathBuf, Error> {
    let path = folder.join(format!("{}.json", trace.name));
    let written = output_file::create(&path, trace.holds_secrets()).and_then(|mut file| {
        file.write_all(trace.to_json().as_bytes())?;
        file.commit()
    });
    written.map_err(|error| Error::Unwritable(path.clone(), error))?;
    Ok(path)
}

/// Plays each shrunk trace under its own strategy, as `sim replay` would, for the journal and the report.
fn replay(
    outcome: &fuzz::Outcome,
    files: &[PathBuf],
    candidates: &[Candidate],
    playing: &Playing,
) -> Result<Vec<Input>, Error> {
    let mut jobs = Vec::new();
    for (failure, file) in outcome.failures.iter().zip(files) {
        let strategy = candidates.iter().find(|candidate| candidate.name == failure.strategy);
        jobs.push(Job { trace: &failure.trace, file: Some(file), strategies: strategy.map_or(&[], slice::from_ref) });
    }
    batch::play(&jobs, playing)
}
