//! What a command found, as plain data that every format is rendered from.

mod fuzz;
mod json;
mod known;
mod page;
mod text;
mod verdict;

use std::collections::BTreeSet;

pub(crate) use fuzz::FuzzReport;
pub(crate) use json::JSON_VERSION;
pub(crate) use page::{Column, Page};
use reconcile_sim_apiserver::Target;
use reconcile_sim_replay::{Location, Origins, Trace};
use reconcile_sim_simulator::strategy::Candidate;
use reconcile_sim_simulator::{Code, Event, FieldReport, Finding, Note, Run};

use crate::error::Error;
use crate::options::{Format, Reporting};
use crate::terminal;

const MASK: &str = "<secret>";

/// Ignored findings are out of it and Secrets are masked, so a format may show all that it holds.
pub(crate) struct Report {
    traces: Vec<TraceReport>,
    /// Only a report on manifests has them.
    origins: Option<Origins>,
    strategies_were_named: bool,
    /// How many fields the baseline lists for these runs that are no longer found.
    mended: usize,
}

pub(crate) struct TraceReport {
    name: String,
    description: Option<String>,
    event_types: Vec<&'static str>,
    runs: Vec<RunReport>,
}

pub(crate) struct RunReport {
    strategy: String,
    /// Whether it sends without comparing, so that no change to a manifest can quiet it.
    always_writes: bool,
    fixed_point: bool,
    writes: usize,
    writes_on_redeploy: usize,
    changed: usize,
    reads: usize,
    dry_runs: usize,
    findings: Vec<Finding>,
    notes: Vec<Note>,
    ignored: Vec<Code>,
    expected: Option<BTreeSet<Code>>,
}

impl Report {
    pub(crate) fn new(traces: Vec<TraceReport>, origins: Option<Origins>, strategies_were_named: bool) -> Self {
        Self { traces, origins, strategies_were_named, mended: 0 }
    }

    fn locate(&self, object: &Target, event: usize, field: &FieldReport) -> Option<Location> {
        self.origins.as_ref()?.locate(object, event, &field.path)
    }

    pub(crate) fn print(&self, format: Format) -> Result<(), Error> {
        match format {
            Format::Text => terminal::print(&text::render(self)),
            Format::Json => terminal::print_json(&json::Document::from(self)),
        }
    }
}

impl TraceReport {
    pub(crate) fn new(trace: &Trace, runs: Vec<RunReport>) -> Self {
        let event_types = trace.history.events.iter().map(Event::name).collect();
        Self { name: trace.name.clone(), description: trace.description.clone(), event_types, runs }
    }
}

impl RunReport {
    pub(crate) fn new(run: &Run, trace: &Trace, strategy: &Candidate, reporting: &Reporting) -> Self {
        let mut findings = run.findings.clone();
        let mut notes = run.notes.clone();
        if !reporting.show_secrets {
            findings.iter_mut().for_each(|finding| mask(&finding.object, &mut finding.fields));
            notes.iter_mut().for_each(|note| mask(&note.object, &mut note.fields));
        }
        let is_redeploy = |event: usize| matches!(trace.history.events.get(event), Some(Event::Redeploy));
        Self {
            strategy: strategy.name.clone(),
            always_writes: strategy.always_writes,
            fixed_point: run.fixed_point,
            writes: run.operator_writes().count(),
            writes_on_redeploy: run.operator_writes().filter(|write| is_redeploy(write.event)).count(),
            changed: run.operator_writes().filter(|write| write.answer.changed()).count(),
            reads: run.reads,
            dry_runs: run.dry_runs,
            findings,
            notes,
            ignored: Vec::new(),
            expected: trace.expect.get(&strategy.name).cloned(),
        }
    }

    fn codes(&self) -> BTreeSet<Code> {
        self.findings.iter().map(|finding| finding.code).collect()
    }

    fn is_clean(&self) -> bool {
        self.findings.is_empty()
    }
}

/// Not only `data` is masked: an annotation can hold a copy of it.
fn mask(object: &Target, fields: &mut [FieldReport]) {
    if object.is_secret() {
        fields.iter_mut().filter_map(|field| field.value.as_mut()).for_each(|value| *value = MASK.into());
    }
}
