//! The public face of a run. It hides the simulator's types, which are free to change.

use std::fmt;

use reconcile_sim_simulator as simulator;

use crate::snapshot;

/// What came of one trace under one strategy.
#[derive(Debug, Clone)]
pub struct Run {
    fixed_point: bool,
    writes: usize,
    findings: Vec<Finding>,
    snapshot: String,
}

impl Run {
    pub(crate) fn new(run: simulator::Run, trace: &str, strategy: &str) -> Self {
        let (writes, snapshot) = (run.operator_writes().count(), snapshot::render(&run));
        Self {
            fixed_point: run.fixed_point,
            writes,
            snapshot,
            findings: run.findings.into_iter().map(|finding| Finding::new(finding, trace, strategy)).collect(),
        }
    }

    /// Whether every object settled after every event.
    pub fn fixed_point(&self) -> bool {
        self.fixed_point
    }

    /// How many writes the operator sent, refused and no-op ones too.
    pub fn writes(&self) -> usize {
        self.writes
    }

    /// What the strategy got wrong, in the order of events.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// Text for a snapshot test: the operator's writes with what each changed, then the findings.
    ///
    /// It is the same on every run, and holds no value of a Secret.
    pub fn snapshot(&self) -> String {
        self.snapshot.clone()
    }
}

/// A fault in how one object was handled in one event.
#[derive(Debug, Clone)]
pub struct Finding {
    id: String,
    code: &'static str,
    event: usize,
    api_version: String,
    kind: String,
    namespace: String,
    name: String,
    fields: Vec<Field>,
}

impl Finding {
    pub(crate) fn new(finding: simulator::Finding, trace: &str, strategy: &str) -> Self {
        let id = finding.id(trace, strategy);
        let simulator::Finding { code, event, object, fields, .. } = finding;
        let fields = fields.into_iter().map(|it| Field { path: it.path.to_string(), cause: it.cause, fix: it.fix });
        Self {
            id,
            code: code.name(),
            event,
            api_version: object.api_version.into(),
            kind: object.kind.into(),
            namespace: object.namespace.into(),
            name: object.name.into(),
            fields: fields.collect(),
        }
    }

    /// Eight hex digits, which `sim explain` takes once `sim replay` has played the same trace under the same strategy.
    ///
    /// A strategy in Rust counts as one named `own.strategy`.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The kind of fault, as spelled in a trace's `expect`: `stale-field`, `clobbered` and so on.
    pub fn code(&self) -> &str {
        self.code
    }

    /// The event that it showed in, counted from 0.
    pub fn event(&self) -> usize {
        self.event
    }

    /// The object's `apiVersion`.
    pub fn api_version(&self) -> &str {
        &self.api_version
    }

    /// The object's kind.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// The object's namespace, which is empty if it is cluster-scoped.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// The object's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where and why. There is at least one.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{} in {} {}{slash}{}, event {}", self.code, self.kind, self.namespace, self.name, self.event)?;
        write!(f, " [{}]", self.id)?;
        self.fields.iter().try_for_each(|Field { path, cause, fix }| {
            let colon = if path.is_empty() { "" } else { ": " };
            write!(f, "\n  {path}{colon}{cause}\n  fix: {fix}")
        })
    }
}

/// One field of a [`Finding`].
#[derive(Debug, Clone)]
pub struct Field {
    path: String,
    cause: String,
    fix: String,
}

impl Field {
    /// Such as `.spec.containers[name="web"].image`, or empty if the cause concerns the whole object.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// Why it went wrong, worded for people.
    pub fn cause(&self) -> &str {
        &self.cause
    }

    /// What to do about it, worded for people.
    pub fn fix(&self) -> &str {
        &self.fix
    }
}
