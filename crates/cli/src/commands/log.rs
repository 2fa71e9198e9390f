//! `sim log`.

mod runs;
mod writes;

use std::num::NonZeroUsize;

use reconcile_sim_journal::{Selector, WriteFilter};

use crate::Outcome;
use crate::error::Error;
use crate::options::{Format, Reading};
use crate::reading::{OBJECT, find_object, find_run, parse_path};

/// List a journal's runs, or with any filter its writes
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The writes of this run
    #[arg(long, value_name = "N")]
    run: Option<i64>,

    /// The writes to this object, or to every object of a KIND
    #[arg(long, value_name = OBJECT)]
    object: Option<Selector>,

    /// The writes of this field manager, or of this writer in an audit log
    #[arg(long, value_name = "NAME")]
    writer: Option<String>,

    /// The writes that changed something at or under this path, such as '.spec.containers[*].image'
    #[arg(long, value_name = "PATH", value_parser = parse_path, conflicts_with = "no_ops")]
    field: Option<String>,

    /// The writes that were accepted and stored nothing
    #[arg(long)]
    no_ops: bool,

    /// List only the newest N
    #[arg(long, value_name = "N", default_value = "100")]
    limit: NonZeroUsize,

    /// How to print the list; JSON adds each write's request and patch
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,

    #[command(flatten)]
    reading: Reading,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Outcome, Error> {
    let Arguments { run, ref object, ref writer, ref field, no_ops, limit, format, ref reading } = *arguments;
    let reader = reading.open()?;
    if run.is_none() && object.is_none() && writer.is_none() && field.is_none() && !no_ops {
        return runs::print(&reader, limit.get(), format).map(|()| Outcome::Passed);
    }
    run.map(|run| find_run(&reader, run)).transpose()?;
    object.as_ref().map(|object| find_object(&reader, object, run)).transpose()?;
    let (object, manager, changed) = (object.clone(), writer.clone(), field.is_some());
    let filter = WriteFilter { run, object, manager, no_ops, changed, until: None };
    writes::print(&reader, &filter, field.as_deref(), limit.get(), format).map(|()| Outcome::Passed)
}

/// Cuts a list that is oldest first to its newest `limit`, and says whether there were more.
fn keep_newest<T>(items: &mut Vec<T>, limit: usize) -> bool {
    items.drain(..items.len().saturating_sub(limit)).count() > 0
}
