//! What a command found, as plain data that every format is rendered from.

pub(crate) mod conduct;
mod explain;
mod fuzz;
mod json;
mod junit;
mod known;
mod markdown;
mod outline;
mod page;
mod remark;
mod text;
mod verdict;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

pub(crate) use fuzz::FuzzReport;
pub(crate) use json::{JSON_VERSION, JsonObject};
pub(crate) use known::Known;
pub(crate) use page::{Column, Page};
use reconcile_sim_apiserver::Target;
use reconcile_sim_replay::{Location, Origins, Trace};
use reconcile_sim_simulator::strategy::Candidate;
use reconcile_sim_simulator::{Code, Event, FieldReport, NoteCode, Run, Severity};

use self::known::LeftOut;
use self::remark::Remark;
use crate::error::Error;
use crate::options::{ReportFormat, Reporting};
use crate::terminal;

/// Ignored findings are out of it and Secrets are masked, so a format may show all that it holds.
pub(crate) struct Report {
    traces: Vec<TraceReport>,
    /// Only a report on manifests has them.
    origins: Option<Origins>,
    strategies_were_named: bool,
    left_out: LeftOut,
    /// Where the runs were kept, if they were.
    journal: Option<PathBuf>,
}

pub(crate) struct TraceReport {
    name: String,
    /// The file that it was read from, if it is one.
    file: Option<String>,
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
    findings: Vec<Remark<Code>>,
    notes: Vec<Remark<NoteCode>>,
    ignored: Vec<Code>,
    expected: Option<BTreeSet<Code>>,
    fail_on: Severity,
}

impl Report {
    pub(crate) fn new(
        traces: Vec<TraceReport>,
        origins: Option<Origins>,
        strategies_were_named: bool,
        journal: Option<&Path>,
    ) -> Self {
        Self { traces, origins, strategies_were_named, left_out: LeftOut::default(), journal: journal.map(Into::into) }
    }

    /// Gives each trace its file.
    pub(crate) fn read_from(&mut self, files: &[PathBuf]) {
        self.traces.iter_mut().zip(files).for_each(|(trace, file)| trace.file = Some(file.display().to_string()));
    }

    fn runs(&self) -> impl Iterator<Item = &RunReport> {
        self.traces.iter().flat_map(|trace| &trace.runs)
    }

    fn locate(&self, object: &Target, event: usize, field: &FieldReport) -> Option<Location> {
        self.origins.as_ref()?.locate(object, event, &field.path)
    }

    /// What a reader must know to weigh the verdict.
    fn asides(&self) -> Vec<String> {
        let unnamed = (self.origins.is_some() && !self.strategies_were_named).then(|| {
            "No strategy was named, so status 0 means only that some strategy is clean. Name your tool's with --strategy.".into()
        });
        self.left_out.asides().chain(unnamed).collect()
    }

    /// The command for the worst finding of the first failure. A lone trace has its findings told even if it passes.
    fn explain(&self) -> Option<String> {
        let of_lone_trace = || worst(self.runs().filter(|_| self.traces.len() == 1));
        let finding = self.failures().find_map(|failure| worst(failure.runs())).or_else(of_lone_trace);
        explain::command(finding?.id.as_deref(), self.journal.as_deref())
    }

    pub(crate) fn print(&self, format: ReportFormat) -> Result<(), Error> {
        match format {
            ReportFormat::Text => terminal::print(&text::render(self)),
            ReportFormat::Json => terminal::print_json(&json::Document::from(self)),
            ReportFormat::Junit => terminal::print(&junit::render(&self.outline())),
            ReportFormat::Markdown => terminal::print(&markdown::render(&self.outline())),
        }
    }
}

impl TraceReport {
    pub(crate) fn new(trace: &Trace, runs: Vec<RunReport>) -> Self {
        let event_types = trace.history.events.iter().map(Event::name).collect();
        Self { name: trace.name.clone(), file: None, description: trace.description.clone(), event_types, runs }
    }

    fn place(&self, object: &Target, event: usize) -> String {
        format!("in {object}, {}", self.moment(event))
    }

    fn moment(&self, event: usize) -> String {
        format!("event {event} ({})", self.event_types[event])
    }
}

impl RunReport {
    pub(crate) fn new(run: &Run, trace: &Trace, strategy: &Candidate, reporting: &Reporting) -> Self {
        let findings = run.findings.iter().map(|finding| Remark::of_finding(finding, &trace.name, &strategy.name));
        let mut findings: Vec<_> = findings.collect();
        let mut notes: Vec<_> = run.notes.iter().map(Remark::of_note).collect();
        if !reporting.show_secrets {
            findings.iter_mut().for_each(Remark::mask);
            notes.iter_mut().for_each(Remark::mask);
        }
        let is_redeploy = |event: usize| matches!(trace.history.events.get(event), Some(Event::Redeploy));
        Self {
            strategy: strategy.name.clone(),
            always_writes: strategy.always_writes,
            fixed_point: run.fixed_point,
            writes: run.operator_writes().count(),
            writes_on_redeploy: run.operator_writes().filter(|write| is_redeploy(write.event)).count(),
            changed: run.operator_writes().filter(|write| write.changed()).count(),
            reads: run.reads,
            dry_runs: run.dry_runs,
            findings,
            notes,
            ignored: Vec::new(),
            expected: trace.expect.get(&strategy.name).cloned(),
            fail_on: reporting.fail_on.into(),
        }
    }

    fn codes(&self) -> BTreeSet<Code> {
        self.findings.iter().map(|finding| finding.code).collect()
    }

    fn is_clean(&self) -> bool {
        self.findings.is_empty()
    }
}

/// The first finding with the most serious code.
fn worst<'a>(runs: impl IntoIterator<Item = &'a RunReport>) -> Option<&'a Remark<Code>> {
    runs.into_iter().flat_map(|run| &run.findings).min_by_key(|finding| finding.code)
}

/// In the order in which each key first shows.
fn grouped<T, K: Ord>(members: impl Iterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let (mut groups, mut places) = (Vec::new(), BTreeMap::new());
    for member in members {
        let place = *places.entry(key(&member)).or_insert_with(|| {
            groups.push(Vec::new());
            groups.len() - 1
        });
        groups[place].push(member);
    }
    groups
}
