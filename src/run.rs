//! The public face of a run. It hides the simulator's types, which are free to change.

use std::collections::BTreeMap;
use std::fmt;

use reconcile_sim_simulator as simulator;
use serde::Serialize;
use serde_json::Value;

use crate::{Finding, Note, ObjectRef, WriteRecord, snapshot};

/// What came of one trace under one strategy. Its `Debug` form holds no value of a Secret.
///
/// ```
/// let trace: reconcile_sim::Trace = "
/// events:
/// - type: deploy
///   objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {mode: fast}, dta: {debug: all}}]
/// ".parse()?;
/// let run = trace.replay("hash-annotation")?;
///
/// assert!(run.warnings()[0].message().contains("unknown field"));
/// assert_eq!(run.write_records()[0].verb(), "create");
/// assert_eq!(run.objects()[0]["data"]["mode"], "fast");
/// # Ok::<(), reconcile_sim::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Run {
    fixed_point: bool,
    findings: Vec<Finding>,
    notes: Vec<Note>,
    warnings: Vec<Warning>,
    write_records: Vec<WriteRecord>,
}

impl Run {
    pub(crate) fn new(run: simulator::Run, trace: &str, strategy: &str) -> Self {
        let warning = |(object, message)| Warning { object: ObjectRef(object), message };
        Self {
            fixed_point: run.fixed_point,
            findings: run.findings.into_iter().map(|finding| Finding::new(finding, trace, strategy)).collect(),
            notes: run.notes.into_iter().map(Note::new).collect(),
            warnings: run.warnings.into_iter().map(warning).collect(),
            write_records: run.writes.into_iter().map(WriteRecord::new).collect(),
        }
    }

    /// Whether every object settled after every event.
    pub fn fixed_point(&self) -> bool {
        self.fixed_point
    }

    /// How many writes the operator sent, refused and no-op ones too.
    pub fn writes(&self) -> usize {
        self.write_records.iter().filter(|write| write.by_operator()).count()
    }

    /// What the strategy got wrong, in the order of events.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// What is worth telling, but does not count against the strategy.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// Reasons to doubt the verdict: what the server does not model, unknown fields, and events of the trace that were
    /// refused or never happened. Each is given once for its object.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Every write of every manager in order, refused and no-op ones too, but no dry runs.
    pub fn write_records(&self) -> &[WriteRecord] {
        &self.write_records
    }

    /// The objects that the run wrote and that still exist at its end, by group, kind, namespace and name.
    ///
    /// They are whole, with their `managedFields` and with the values of Secrets.
    pub fn objects(&self) -> Vec<Value> {
        let mut last_changes = BTreeMap::new();
        for write in &self.write_records {
            if write.changed() {
                last_changes.insert(write.inner.target.id(), write);
            }
        }
        last_changes.into_values().filter_map(WriteRecord::after).collect()
    }

    /// Text for a snapshot test: the operator's writes with what each changed, then the findings.
    ///
    /// It is the same on every run, and holds no value of a Secret.
    pub fn snapshot(&self) -> String {
        snapshot::render(self)
    }
}

/// A reason to doubt the verdict on one object. It prints as the object and the message.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Warning {
    object: ObjectRef,
    message: String,
}

impl Warning {
    /// The object.
    pub fn object(&self) -> &ObjectRef {
        &self.object
    }

    /// Worded for people. It starts with `not modelled` if a real server may do something that the fake does not.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.object, self.message)
    }
}
