//! `sim show`.

mod setters;

use std::ops::ControlFlow;

use reconcile_sim_apiserver::Verb;
use reconcile_sim_journal::{Reader, Selector, Step, WriteFilter};
use reconcile_sim_simulator::inspect::{self, Change};
use reconcile_sim_simulator::{Action, Effect};
use reconcile_sim_tree::Value;
use serde_json::json;

use crate::Outcome;
use crate::error::Error;
use crate::options::Reading;
use crate::reading::{JsonChange, OBJECT, find_object, find_run};
use crate::report::{JSON_VERSION, Page};
use crate::terminal::{self, BAD, GOOD, STRONG};

/// Print an object as of a write, its changes between two writes, or who set each field
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The object, such as deployment/web
    #[arg(value_name = OBJECT)]
    object: Selector,

    /// In this run [default: the newest that wrote to the object]
    #[arg(long, value_name = "N")]
    run: Option<i64>,

    /// As it was after this write, numbered as in `sim log` [default: the last]
    #[arg(long, value_name = "SEQ")]
    at: Option<usize>,

    /// Print what has changed since this write
    #[arg(long, value_name = "SEQ")]
    diff: Option<usize>,

    /// Print each field with the write that last set it
    #[arg(long, conflicts_with = "diff")]
    fields: bool,

    /// Keep metadata.managedFields in the object
    #[arg(long, conflicts_with_all = ["diff", "fields"])]
    show_managed_fields: bool,

    /// How to print it
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,

    #[command(flatten)]
    reading: Reading,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// For people; an object is YAML
    #[value(alias = "yaml")]
    Text,
    /// For scripts
    Json,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Outcome, Error> {
    let reader = arguments.reading.open()?;
    arguments.run.map(|run| find_run(&reader, run)).transpose()?;
    let last = find_one(&reader, &arguments.object, arguments.run)?;
    let (run, target) = (last.write.run, &last.write.object);
    let stored = find_run(&reader, run)?;
    let last_seq = stored.last_seq.unwrap_or_default();
    if let Some(seq) = arguments.at.max(arguments.diff).filter(|seq| *seq > last_seq) {
        return Err(Error::NotFound(format!("run {run} has no write {seq}; its last is {last_seq}")));
    }
    if !stored.finished {
        terminal::warning(format!("run {run} is unfinished, so the journal may lack later writes to {target}"));
    }
    let until = |seq| WriteFilter { run: Some(run), until: seq, object: Some(target.into()), ..WriteFilter::default() };
    let object_at = |seq| object_at(&reader, &until(seq));
    let mut object = object_at(arguments.at)?;

    let ends = [arguments.diff.map(Some), Some(arguments.at)].into_iter().flatten();
    let unseen: Vec<_> = ends.map(|seq| unseen_write(&reader, &until(seq))).collect::<Result<_, _>>()?;
    if let Some(seq) = unseen.into_iter().flatten().max() {
        let gap = format!("the log does not show what write {seq} of run {run} did to {target}");
        if object.is_null() {
            return Err(Error::NotFound(format!("{gap}, and no earlier write has its body")));
        }
        terminal::warning(format!("{gap}, so this goes by an earlier write"));
    }

    if let Some(from) = arguments.diff {
        print_changes(inspect::changes(&last.ty, &object_at(Some(from))?, &object), arguments.format)?;
    } else if object.is_null() {
        let seq = arguments.at.unwrap_or(last.write.seq);
        let hint = "`sim log --object` lists its writes, and --at picks one";
        return Err(Error::NotFound(format!("the journal has no {target} after write {seq} of run {run}; {hint}")));
    } else if arguments.fields {
        setters::print(&reader, &until(arguments.at), inspect::leaves(&last.ty, &object), arguments.format)?;
    } else {
        if !arguments.show_managed_fields {
            object.unset("metadata.managedFields");
        }
        match arguments.format {
            Format::Text => terminal::print_yaml(&object)?,
            Format::Json => terminal::print_json(&object)?,
        }
    }
    Ok(Outcome::Passed)
}

fn find_one(reader: &Reader, selector: &Selector, run: Option<i64>) -> Result<Step, Error> {
    let last = find_object(reader, selector, run)?;
    let Some(name) = &selector.name else {
        let example = &last.write.object;
        return Err(Error::NotFound(format!("name one object, such as {}/{}", example.kind, example.name)));
    };
    match reader.namespaces(&selector.kind, name, Some(last.write.run))?.as_slice() {
        several @ [first, _, ..] if selector.namespace.is_none() => {
            let (kind, several) = (&last.write.object.kind, several.join(", "));
            Err(Error::NotFound(format!(
                "{kind} {name} is in the namespaces {several}; name one, as in {kind}/{first}/{name}"
            )))
        }
        _ => Ok(last),
    }
}

fn object_at(reader: &Reader, filter: &WriteFilter) -> Result<Value, Error> {
    let mut object = Value::Null;
    reader.walk_back(filter, 1, |step| {
        object = step.after;
        ControlFlow::Break(())
    })?;
    Ok(object)
}

/// The last write that may have changed the object since an audit log last showed it.
fn unseen_write(reader: &Reader, filter: &WriteFilter) -> Result<Option<usize>, Error> {
    let mut unseen = None;
    reader.walk_back(filter, 1, |Step { write, .. }| {
        let is_bodiless = write.patch.is_null();
        if write.effect == Effect::Refused || (is_bodiless && write.effect == Effect::NoOp) {
            return ControlFlow::Continue(());
        }
        unseen = (is_bodiless && write.verb != Action::Known(Verb::Delete)).then_some(write.seq);
        ControlFlow::Break(())
    })?;
    Ok(unseen)
}

fn print_changes(changes: Vec<Change>, format: Format) -> Result<(), Error> {
    if format == Format::Json {
        let changes: Vec<_> = changes.into_iter().map(JsonChange::from).collect();
        return terminal::print_json(&json!({"version": JSON_VERSION, "changes": changes}));
    }
    let mut page = Page::wide();
    if changes.is_empty() {
        page.paragraph("No field differs.");
    }
    for Change { path, old, new } in changes {
        page.heading(STRONG, &if path.is_empty() { "the object".into() } else { path.to_string() });
        for (style, sign, value) in [(BAD, '-', old), (GOOD, '+', new)].into_iter().filter(|(.., it)| it.is_set()) {
            page.item(style, &format!("  {sign} "), &value.to_string());
        }
    }
    terminal::print(&page.finish())
}
