//! `sim fuzz`.

#[cfg(unix)]
mod operator;
mod strategies;

use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use reconcile_sim_fuzz::Shard;
use reconcile_sim_replay::Trace;
use reconcile_sim_report::{Ignore, Known, Settings};
use reconcile_sim_simulator::{FieldReport, Finding};

use crate::error::Error;
use crate::options::{FailOn, Playing, Printing};
use crate::{Outcome, output_file, terminal};

const CASES: u64 = 500;

/// Generate histories for strategies or for a real operator, and shrink each distinct failure to a small trace
#[derive(clap::Args)]
#[cfg_attr(unix, command(mut_group("running", |group| {
    group.requires("apply").conflicts_with_all(["paths", "named", "events", "max_reconciles"])
})))]
pub(crate) struct Arguments {
    /// Start from the manifests in these files or folders; `-` is standard input [default: the common kinds]
    #[arg(value_name = "FILE")]
    paths: Vec<PathBuf>,

    /// The same seed gives the same histories [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    /// How many histories to generate, in all shards together [default: 500]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    cases: Option<u64>,

    /// Write the shrunk traces to this folder
    #[arg(long, value_name = "DIR", default_value = "fuzz-failures")]
    out: PathBuf,

    /// Play only the Ith of N shares of the cases, counted from 0 or from 1
    #[arg(long, value_name = "I/N", requires = "seed", value_parser = shard)]
    shard: Option<Shard>,

    /// Give every history this many events [default: 3 to 8]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(3..=100))]
    events: Option<u8>,

    #[cfg(unix)]
    #[command(flatten)]
    running: crate::running::Running,

    #[cfg(unix)]
    #[command(flatten)]
    searching: operator::Flags,

    #[command(flatten)]
    playing: Playing,

    #[command(flatten)]
    printing: Printing,

    /// The least severity that gives status 1; every failure is shrunk and reported either way
    #[arg(long, value_enum, value_name = "SEVERITY", default_value_t = FailOn::Warning)]
    fail_on: FailOn,

    /// Do not count these findings as failures; repeatable
    #[arg(long, value_name = "CODE[:KIND[/NAME]][@PATH]")]
    ignore: Vec<Ignore>,

    /// Show the values of Secrets
    #[arg(long)]
    show_secrets: bool,

    /// With --apply, the operator and its arguments, after `--`
    #[arg(value_name = "COMMAND", last = true)]
    command: Vec<OsString>,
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
    #[cfg(unix)]
    if !arguments.running.apply.is_empty() {
        return operator::run(arguments);
    }
    strategies::run(arguments)
}

impl Arguments {
    /// Makes the folder for the traces, and tells and returns the seed.
    fn begin(&self) -> Result<u64, Error> {
        // 32 bits are short to type, and survive a JSON reader that has only floats.
        let seed = self.seed.map_or_else(|| getrandom::u32().map(u64::from), Ok)?;
        terminal::seed(seed);
        fs::create_dir_all(&self.out).map_err(|error| Error::Unwritable(self.out.clone(), error))?;
        Ok(seed)
    }

    fn shard(&self) -> Shard {
        self.shard.unwrap_or(Shard::WHOLE)
    }

    fn ignores(&self) -> impl Fn(&Finding, &FieldReport) -> bool + Sync {
        |finding, field| self.ignore.iter().any(|rule| rule.covers(finding.code, &finding.object, &field.path))
    }

    fn settings(&self, each_must_pass: bool) -> Settings {
        Settings {
            known: Known::new(self.ignore.clone()),
            fail_on: self.fail_on.into(),
            show_secrets: self.show_secrets,
            each_must_pass,
            journal: self.playing.recording.journal_path().map(Into::into),
        }
    }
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
