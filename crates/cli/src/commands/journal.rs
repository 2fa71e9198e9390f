//! `sim journal`.

use std::num::NonZeroU32;
use std::ops::Range;
use std::path::{Path, PathBuf};

use indicatif::DecimalBytes;
use reconcile_sim_journal::{self as journal, Pruned, Shards};

use crate::error::Error;
use crate::{Outcome, terminal};

/// Merge journals, or drop old runs
#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Append the runs of other journals, all of them or none
    Merge {
        /// The journals to copy from, in this order; they are only read
        #[arg(value_name = "SHARD", required = true)]
        shards: Vec<PathBuf>,

        /// The journal to append to, made if it is missing; `:memory:` only checks the shards
        #[arg(long, value_name = "FILE", default_value = journal::DEFAULT_PATH)]
        db: PathBuf,
    },
    /// Drop all but the newest runs, and shrink the file
    Prune {
        /// How many runs to keep; a run is one trace under one strategy
        #[arg(long, value_name = "N", value_parser = run_count)]
        keep: NonZeroU32,

        /// The journal to prune
        #[arg(long, value_name = "FILE", default_value = journal::DEFAULT_PATH)]
        db: PathBuf,
    },
}

fn run_count(text: &str) -> Result<NonZeroU32, String> {
    let count = text.parse::<u32>().map_err(|error| error.to_string())?;
    NonZeroU32::new(count).ok_or_else(|| "the newest run always stays; to keep nothing, delete the file".into())
}

pub(crate) fn run(arguments: &Arguments) -> Result<Outcome, Error> {
    let summary = match &arguments.command {
        Command::Merge { shards, db } => merge(shards, db)?,
        Command::Prune { keep, db } => prune(*keep, db)?,
    };
    terminal::print(&summary).map(|()| Outcome::Passed)
}

fn merge(paths: &[PathBuf], db: &Path) -> Result<String, journal::Error> {
    let shards = Shards::check(paths)?;
    if db.as_os_str() == ":memory:" {
        return Ok(paths.iter().map(|shard| line(shard, "no damage found")).collect());
    }
    let copied = |(shard, Range { start, end }): (&PathBuf, Range<i64>)| match end - start {
        0 => line(shard, "no runs"),
        1 => line(shard, &format!("copied as run {start} of {}", db.display())),
        _ => line(shard, &format!("copied as runs {start} to {} of {}", end - 1, db.display())),
    };
    Ok(paths.iter().zip(shards.merge_into(db)?).map(copied).collect())
}

fn prune(keep: NonZeroU32, db: &Path) -> Result<String, journal::Error> {
    let Pruned { dropped, kept, bytes_before, bytes_after } = journal::prune(db, keep)?;
    let (before, after) = (DecimalBytes(bytes_before), DecimalBytes(bytes_after));
    let runs = if kept == 1 { "run" } else { "runs" };
    Ok(line(db, &format!("kept {kept} {runs} and dropped {dropped}; {before} before, {after} now")))
}

fn line(file: &Path, news: &str) -> String {
    terminal::printable(&format!("{}: {news}", file.display())) + "\n"
}
