//! Findings and notes. They serialise with the keys of the JSON report, which only ever grow.

use std::fmt;

use reconcile_sim_apiserver::Target;
use reconcile_sim_simulator::{self as simulator, FieldReport};
use reconcile_sim_tree as tree;
use serde::Serialize;
use serde_json::Value;

use crate::ObjectRef;

/// A fault in how one object was handled in one event.
///
/// It serialises as in `sim replay --format json`, and sorts by event first. Two are equal only if their
/// [`id`](Self::id)s are, so compare the codes and fields of findings from different traces or strategies.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Finding {
    event: usize,
    object: ObjectRef,
    code: &'static str,
    severity: &'static str,
    id: String,
    fields: Vec<Field>,
}

impl Finding {
    pub(crate) fn new(finding: simulator::Finding, trace: &str, strategy: &str) -> Self {
        Self {
            id: finding.id(trace, strategy),
            event: finding.event,
            code: finding.code.name(),
            severity: finding.code.severity().name(),
            fields: Field::all(finding.fields, &finding.object),
            object: ObjectRef(finding.object),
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

    /// `warning` if it only wastes a request, and otherwise `error`.
    pub fn severity(&self) -> &str {
        self.severity
    }

    /// The event that it showed in, counted from 0.
    pub fn event(&self) -> usize {
        self.event
    }

    /// The object.
    pub fn object(&self) -> &ObjectRef {
        &self.object
    }

    /// The object's `apiVersion`.
    pub fn api_version(&self) -> &str {
        self.object.api_version()
    }

    /// The object's kind.
    pub fn kind(&self) -> &str {
        self.object.kind()
    }

    /// The object's namespace, which is empty if it is cluster-scoped.
    pub fn namespace(&self) -> &str {
        self.object.namespace()
    }

    /// The object's name.
    pub fn name(&self) -> &str {
        self.object.name()
    }

    /// Where and why. There is at least one.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} in {}, event {} [{}]", self.code, self.object, self.event, self.id)?;
        write_fields(&self.fields, f)
    }
}

/// Something worth telling that does not count against the strategy. It serialises as in `sim replay --format json`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Note {
    event: usize,
    object: ObjectRef,
    code: &'static str,
    fields: Vec<Field>,
}

impl Note {
    pub(crate) fn new(note: simulator::Note) -> Self {
        Self {
            event: note.event,
            code: note.code.name(),
            fields: Field::all(note.fields, &note.object),
            object: ObjectRef(note.object),
        }
    }

    /// The kind of note, such as `healed-late` or `outlived-default`.
    pub fn code(&self) -> &str {
        self.code
    }

    /// The event that it showed in, counted from 0.
    pub fn event(&self) -> usize {
        self.event
    }

    /// The object.
    pub fn object(&self) -> &ObjectRef {
        &self.object
    }

    /// Where and why.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} in {}, event {}", self.code, self.object, self.event)?;
        write_fields(&self.fields, f)
    }
}

fn write_fields(fields: &[Field], f: &mut fmt::Formatter) -> fmt::Result {
    for Field { path, cause, fix, .. } in fields {
        let colon = if path.is_empty() { "" } else { ": " };
        write!(f, "\n  {path}{colon}{cause}\n  fix: {fix}")?;
    }
    Ok(())
}

/// One field of a [`Finding`] or a [`Note`]. It holds no value of a Secret.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Field {
    path: String,
    cause: String,
    fix: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<tree::Value>,
}

impl Field {
    fn all(reports: Vec<FieldReport>, object: &Target) -> Vec<Self> {
        // Not only `data` is masked: an annotation can hold a copy of it.
        let masked = |value| if object.is_secret() { "<secret>".into() } else { value };
        let field = |report: FieldReport| Self {
            path: report.path.to_string(),
            cause: report.cause,
            fix: report.fix,
            value: report.value.map(masked),
        };
        reports.into_iter().map(field).collect()
    }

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

    /// What the stored object held here, if that is known and not null. In a Secret it is `"<secret>"`.
    pub fn value(&self) -> Option<Value> {
        self.value.as_ref().map(Value::from)
    }
}
