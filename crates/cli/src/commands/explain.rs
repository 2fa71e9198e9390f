//! `sim explain`.

mod aftermath;
mod clean_strategies;
mod codes;
mod explanation;
mod text;

use reconcile_sim_replay::names;
use reconcile_sim_simulator::{Code, NoteCode};
use serde_json::json;

use self::explanation::Explanation;
use crate::error::Error;
use crate::options::{Format, Reading};
use crate::reading::parse_path;
use crate::report::JSON_VERSION;
use crate::{Outcome, terminal};

/// Show from the journal how a finding came about, or describe a code
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A finding's id, as in any report, or a code such as stale-field
    #[arg(value_name = "ID|CODE", value_parser = Topic::parse)]
    topic: Topic,

    /// In this run [default: the newest that has the finding]
    #[arg(long, value_name = "N")]
    run: Option<i64>,

    /// Follow only the finding's fields that start with this path
    #[arg(long, value_name = "PATH", value_parser = parse_path)]
    field: Option<String>,

    /// How to print it
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,

    #[command(flatten)]
    reading: Reading,
}

#[derive(Clone)]
enum Topic {
    Finding(String),
    Code(Code),
    Note(NoteCode),
}

impl Topic {
    fn parse(text: &str) -> Result<Self, String> {
        if text.bytes().all(|symbol| symbol.is_ascii_hexdigit()) {
            return (text.len() == 8).then(|| Self::Finding(text.to_lowercase())).ok_or("an id has 8 digits".into());
        }
        let note = NoteCode::ALL.iter().find(|note| note.name() == text);
        note.map_or_else(|| names::code(text).map(Self::Code), |note| Ok(Self::Note(*note)))
    }
}

pub(crate) fn run(arguments: &Arguments) -> Result<Outcome, Error> {
    let description = match &arguments.topic {
        Topic::Code(code) => codes::finding(*code),
        Topic::Note(code) => codes::note(*code),
        Topic::Finding(id) => return finding(id, arguments).map(|()| Outcome::Passed),
    };
    match arguments.format {
        Format::Text => terminal::print(&text::description(&description))?,
        Format::Json => terminal::print_json(&json!({"version": JSON_VERSION, "description": description}))?,
    }
    Ok(Outcome::Passed)
}

fn finding(id: &str, arguments: &Arguments) -> Result<(), Error> {
    let reader = arguments.reading.open()?;
    let Some(mut finding) = reader.finding(id, arguments.run)? else {
        let place = arguments.run.map(|run| format!("run {run} of ")).unwrap_or_default();
        let journal = arguments.reading.db.display();
        return Err(Error::NotFound(format!("{place}{journal} has no finding {id}; is it in another --db?")));
    };
    if let Some(prefix) = &arguments.field {
        finding.fields.retain(|field| field.path.starts_with(prefix));
        if finding.fields.is_empty() {
            return Err(Error::NotFound(format!("the finding {id} has no field that starts with {prefix}")));
        }
    }
    let explanation = Explanation::read(&reader, &finding)?;
    match arguments.format {
        Format::Text => terminal::print(&text::explanation(&explanation)),
        Format::Json => terminal::print_json(&json!({"version": JSON_VERSION, "finding": explanation})),
    }
}
