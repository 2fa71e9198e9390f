//! Trace files.

mod files;
mod format;
mod read;
mod secrets;
#[cfg(test)]
mod tests;
mod write;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use reconcile_sim_apiserver::Kubernetes;
use reconcile_sim_simulator::{Code, History};
use reconcile_sim_tree::Value;

use crate::Diagnostic;
use crate::diagnostic::FieldError;
use crate::kinds::DEFAULT_NAMESPACE;
use crate::source::Source;

/// A named history, and what its author expects of some strategies.
#[derive(Debug, Clone, PartialEq)]
pub struct Trace {
    /// As the trace gives it, or else its file's name without the extension.
    pub name: String,
    /// What the history is about.
    pub description: Option<String>,
    /// The events, with every namespace settled.
    pub history: History,
    /// The codes that each of these strategies must show.
    pub expect: BTreeMap<String, BTreeSet<Code>>,
}

impl Trace {
    /// Reads the one trace that a file holds.
    pub fn from_source(source: &Source) -> Result<Self, Diagnostic> {
        Self::on_top_of(&[], None, source)
    }

    /// The same for a trace that may use the kinds of the CRDs among `installed`. A `chosen` version takes
    /// the place of the trace's own.
    pub fn on_top_of(installed: &[Value], chosen: Option<Kubernetes>, source: &Source) -> Result<Self, Diagnostic> {
        Self::in_namespace(DEFAULT_NAMESPACE, installed, chosen, source)
    }

    /// The same, where what names no namespace is in this one.
    pub fn in_namespace(
        namespace: &str,
        installed: &[Value],
        chosen: Option<Kubernetes>,
        source: &Source,
    ) -> Result<Self, Diagnostic> {
        match source.documents.as_slice() {
            [] => Err(Diagnostic::new(&source.name, None, "the file holds no trace")),
            [document, rest @ ..] => {
                let stem = Path::new(&source.name).file_stem().unwrap_or_default().to_string_lossy();
                let trace = files::inlined(&document.value, Path::new(&source.name))
                    .and_then(|whole| read::trace(&whole, &stem, namespace, installed, chosen))
                    .map_err(|error| source.locate(document, error))?;
                let Some(second) = rest.first() else { return Ok(trace) };
                let cause = "a second document starts here, and a file holds one trace";
                Err(Diagnostic::new(&source.name, Some(second.line_of(&[])), cause))
            }
        }
    }

    /// The `kubernetes` field of the trace in `source`, unchecked.
    pub fn stated_version(source: &Source) -> Option<&str> {
        source.documents.first()?.value["kubernetes"].as_str()
    }

    /// A warning, if it was read from `source` for another version than the one that is stated there.
    pub fn overruled_version(&self, source: &Source) -> Option<Diagnostic> {
        let (document, played) = (source.documents.first()?, self.history.kubernetes.name());
        let stated = Self::stated_version(source).filter(|stated| *stated != played)?;
        let cause = format!("the trace is for {stated:?}, and is played on {played} as the command line asks");
        Some(source.locate(document, FieldError::at("kubernetes", cause)))
    }

    /// The text of a trace file that reads back as this trace.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(&format::Trace::from(self)).expect("every key is a string") + "\n"
    }

    /// The JSON Schema of a trace file, for editors.
    pub fn json_schema() -> serde_json::Value {
        schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<format::Trace>().into()
    }

    /// Each event as a trace file would hold it, on one line.
    pub fn events_as_json(&self) -> Vec<String> {
        let events = self.history.events.iter().map(format::Event::from);
        events.map(|event| serde_json::to_string(&event).expect("every key is a string")).collect()
    }
}
