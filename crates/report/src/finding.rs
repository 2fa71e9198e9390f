//! A finding or a note, as a report keeps it: without the objects and writes that prove it.

use reconcile_sim_apiserver::Target;
use reconcile_sim_simulator::{Code, Extent, FieldReport, Finding, Note, NoteCode, Severity};

const MASK: &str = "<secret>";

/// A finding in a report, whichever command made it.
pub type ReportedFinding = Reported<Code>;

/// Something in a report that is worth telling, and is no fault.
pub type ReportedNote = Reported<NoteCode>;

/// What findings and notes have in common, which is all but the type of their code.
#[derive(Debug, Clone)]
pub struct Reported<C> {
    /// What `sim explain` takes. It stays as it is when fields are left out. A note has none.
    pub id: Option<String>,
    /// What happened.
    pub code: C,
    /// The number of the event or step that it first showed in.
    pub event: usize,
    /// That event or step in words: `event 1 (deploy)`, `the upgrade to v2`, `nudge 2`. A log has neither.
    pub step: Option<String>,
    /// The object.
    pub object: Target,
    /// Where and why. Never empty.
    pub fields: Vec<FieldReport>,
    /// How often and when it showed, for a real writer.
    pub extent: Option<Extent>,
    /// The trace that shows it, under `sim fuzz`.
    pub shrunk: Option<ShrunkTrace>,
}

/// A small trace that `sim fuzz` has written.
#[derive(Debug, Clone)]
pub struct ShrunkTrace {
    /// Where it is.
    pub file: String,
    /// The number of the case that it was shrunk from.
    pub case: u64,
    /// How many events it has.
    pub events: usize,
}

/// The code of a finding or of a note.
pub trait AnyCode: Copy + Ord {
    /// Its name in reports.
    fn name(self) -> &'static str;

    /// None for a note.
    fn severity(self) -> Option<Severity>;
}

impl AnyCode for Code {
    fn name(self) -> &'static str {
        Code::name(self)
    }

    fn severity(self) -> Option<Severity> {
        Some(Code::severity(self))
    }
}

impl AnyCode for NoteCode {
    fn name(self) -> &'static str {
        NoteCode::name(self)
    }

    fn severity(self) -> Option<Severity> {
        None
    }
}

impl ReportedFinding {
    /// `input` and `run` are the names that its id depends on.
    pub(crate) fn new(finding: &Finding, input: &str, run: &str, step: Option<String>) -> Self {
        Self {
            id: Some(finding.id(input, run)),
            code: finding.code,
            event: finding.event,
            step,
            object: finding.object.clone(),
            fields: finding.fields.clone(),
            extent: finding.extent.clone(),
            shrunk: None,
        }
    }

    /// How many writes it took, where that is counted.
    pub fn writes(&self) -> usize {
        self.extent.as_ref().map_or(0, |extent| extent.count)
    }
}

impl ReportedNote {
    pub(crate) fn of_note(note: &Note, step: Option<String>) -> Self {
        let Note { code, event, object, fields } = note.clone();
        Self { id: None, code, event, step, object, fields, extent: None, shrunk: None }
    }
}

impl<C> Reported<C> {
    /// Not only `data` is masked: an annotation can hold a copy of it.
    pub(crate) fn mask_secrets(&mut self) {
        if !self.object.is_secret() {
            return;
        }
        for field in &mut self.fields {
            if field.value.is_some() {
                field.value = Some(MASK.into());
            }
        }
    }
}

#[cfg(test)]
impl ReportedFinding {
    /// A real writer's finding on one field of the only object of a kind.
    pub(crate) fn example(code: Code, kind: &str, path: &str) -> Self {
        let field = FieldReport {
            path: reconcile_sim_tree::FieldPath::of_fields(path),
            reason: reconcile_sim_simulator::Reason::Changed,
            cause: "a cause".into(),
            fix: "a fix".into(),
            value: None,
            culprit: None,
        };
        let object = Target { kind: kind.into(), name: "web".into(), ..Target::default() };
        let extent = Some(Extent::default());
        Self { id: None, code, event: 0, step: None, object, fields: vec![field], extent, shrunk: None }
    }
}
