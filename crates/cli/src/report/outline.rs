//! A report as suites, cases and items, which is all that the formats for CI know of it.

use std::collections::BTreeSet;

use reconcile_sim_simulator::{Code, FieldReport};

use super::remark::Remark;
use super::text::counted;
use super::{Report, RunReport, TraceReport};

pub(super) struct Outline {
    pub(super) suites: Vec<Suite>,
    /// Sentences about the whole.
    pub(super) asides: Vec<String>,
    /// A command that explains one of the findings.
    pub(super) explain: Option<String>,
}

/// One input.
pub(super) struct Suite {
    pub(super) name: String,
    /// Why the cases fail together, although none has to pass by itself.
    pub(super) failure: Option<String>,
    pub(super) cases: Vec<Case>,
    /// Whether the cases are writers, in an order that a format must keep.
    pub(super) is_ranked: bool,
    /// Sentences about what could not be judged.
    pub(super) caveats: Vec<String>,
}

/// Whatever was judged on that input.
pub(super) struct Case {
    pub(super) name: String,
    /// Why it makes the exit status 1. A case may have findings and pass.
    pub(super) failure: Option<String>,
    /// How it did, in a few words.
    pub(super) summary: String,
    /// The findings, most serious first, and then the notes.
    pub(super) items: Vec<Item>,
}

pub(super) struct Item {
    pub(super) id: Option<String>,
    /// None for a note.
    pub(super) code: Option<Code>,
    /// The code's name, in our own words.
    pub(super) label: String,
    pub(super) object: String,
    /// When it showed: `event 1 (deploy)`.
    pub(super) moment: String,
    pub(super) details: Vec<Detail>,
}

/// One field of an item.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Detail {
    pub(super) file: Option<String>,
    pub(super) line: Option<usize>,
    pub(super) path: String,
    pub(super) cause: String,
    pub(super) fix: String,
}

impl Suite {
    pub(super) fn failures(&self) -> impl Iterator<Item = &str> {
        self.cases.iter().map(|case| &case.failure).chain([&self.failure]).flatten().map(String::as_str)
    }
}

impl Case {
    pub(super) fn codes(&self) -> BTreeSet<Code> {
        self.items.iter().filter_map(|item| item.code).collect()
    }
}

impl Detail {
    pub(super) fn new(field: &FieldReport, file: Option<String>, line: Option<usize>) -> Self {
        Self { file, line, path: field.path.to_string(), cause: field.cause.clone(), fix: field.fix.clone() }
    }

    /// The file, line and path, as far as they are known, and the cause.
    pub(super) fn told(&self) -> String {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        let location = self.file.as_ref().map(|file| format!("{file}{line}")).unwrap_or_default();
        let parts = [location.as_str(), &self.path, &self.cause];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
    }
}

impl Report {
    pub(super) fn outline(&self) -> Outline {
        let suites = self.traces.iter().map(|trace| self.suite(trace));
        Outline { suites: suites.collect(), asides: self.asides(), explain: self.explain() }
    }

    fn suite(&self, trace: &TraceReport) -> Suite {
        Suite {
            name: trace.name.clone(),
            failure: self.failure_of_all(trace).map(|failure| failure.to_string()),
            cases: trace.runs.iter().map(|run| self.case(trace, run)).collect(),
            is_ranked: false,
            caveats: Vec::new(),
        }
    }

    fn case(&self, trace: &TraceReport, run: &RunReport) -> Case {
        let findings = run.findings.iter().map(|it| self.item(trace, it, Some(it.code), it.code.name()));
        let mut items: Vec<_> = findings.collect();
        items.sort_by_key(|item| item.code);
        items.extend(run.notes.iter().map(|it| self.item(trace, it, None, &format!("note: {}", it.code.name()))));
        let settles = if run.fixed_point { "settles" } else { "does not settle" };
        Case {
            name: run.strategy.clone(),
            failure: self.failure_of(trace, run).map(|failure| failure.to_string()),
            summary: format!("{settles}, {}", counted(run.writes, "write")),
            items,
        }
    }

    fn item<C>(&self, trace: &TraceReport, remark: &Remark<C>, code: Option<Code>, label: &str) -> Item {
        let Remark { id, event, object, fields, .. } = remark;
        let detail = |field| match self.locate(object, *event, field) {
            Some(location) => Detail::new(field, Some(location.file.into()), Some(location.line)),
            None => Detail::new(field, trace.file.clone(), None),
        };
        let details = fields.iter().map(detail).collect();
        Item {
            id: id.clone(),
            code,
            label: label.into(),
            object: object.to_string(),
            moment: trace.moment(*event),
            details,
        }
    }
}
