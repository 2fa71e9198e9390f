//! What the commands that read a journal share: naming objects, and wording writes and values.

mod selector;

use reconcile_sim_journal::{Reader, StoredRun, StoredWrite};
use reconcile_sim_simulator::inspect::Change;
use reconcile_sim_tree::Value;
pub(crate) use selector::{OBJECT, find_object, spell_object, spell_selector};
use serde::Serialize;

use crate::error::Error;

const LONGEST_VALUE: usize = 100;

pub(crate) fn find_run(reader: &Reader, number: i64) -> Result<StoredRun, Error> {
    reader
        .run(number)?
        .ok_or_else(|| Error::NotFound(format!("the journal has no run {number}; `sim log` lists its runs")))
}

pub(crate) fn parse_path(text: &str) -> Result<String, std::convert::Infallible> {
    Ok(format!(".{}", text.trim_start_matches('.')))
}

/// `run 3: web under apply`.
pub(crate) fn describe_run(run: &StoredRun) -> String {
    let player = match (&run.strategy, &run.writer) {
        (Some(strategy), _) => format!(" under {strategy}"),
        (_, Some(writer)) => format!(", judging {writer}"),
        _ => String::new(),
    };
    let state = if run.finished { "" } else { " (unfinished)" };
    format!("run {}: {}{player}{state}", run.number, run.trace)
}

/// `write 3 (update by operator, event 2)`.
pub(crate) fn describe_write(write: &StoredWrite) -> String {
    format!("write {} ({} by {}, {})", write.seq, action(write), write.manager, moment(write))
}

pub(crate) fn action(write: &StoredWrite) -> String {
    let part = write.subresource.as_ref().map(|name| format!(" of {name}")).unwrap_or_default();
    format!("{}{part}", write.verb.name())
}

pub(crate) fn moment(write: &StoredWrite) -> String {
    write.time.clone().or(write.step.clone()).unwrap_or_else(|| format!("event {}", write.event))
}

/// Cut to fit a line.
pub(crate) fn describe_value(value: &Value) -> String {
    let text = if value.is_null() { "nothing".into() } else { value.to_string() };
    match text.char_indices().nth(LONGEST_VALUE) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

#[derive(Serialize)]
pub(crate) struct JsonChange {
    path: String,
    old: Value,
    new: Value,
}

impl From<Change> for JsonChange {
    fn from(Change { path, old, new }: Change) -> Self {
        Self { path: path.to_string(), old, new }
    }
}
