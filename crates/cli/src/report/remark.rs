//! A finding or a note, as a report keeps it: masked, and without the writes that prove it.

use reconcile_sim_apiserver::Target;
use reconcile_sim_simulator::{Code, FieldReport, Finding, Note, NoteCode};

const MASK: &str = "<secret>";

pub(super) struct Remark<C, E = ()> {
    /// What `sim explain` takes. It stays as it is when fields are left out. A note has none.
    pub(super) id: Option<String>,
    pub(super) code: C,
    pub(super) event: usize,
    pub(super) object: Target,
    pub(super) fields: Vec<FieldReport>,
    /// How far it went, where that is counted.
    pub(super) extent: E,
}

impl Remark<Code> {
    pub(super) fn of_finding(finding: &Finding, trace: &str, player: &str) -> Self {
        let Finding { code, event, object, fields, .. } = finding;
        let id = Some(finding.id(trace, player));
        Self { id, code: *code, event: *event, object: object.clone(), fields: fields.clone(), extent: () }
    }

    pub(super) fn with<E>(self, extent: E) -> Remark<Code, E> {
        let Self { id, code, event, object, fields, .. } = self;
        Remark { id, code, event, object, fields, extent }
    }
}

impl Remark<NoteCode> {
    pub(super) fn of_note(note: &Note) -> Self {
        let Note { code, event, object, fields } = note.clone();
        Self { id: None, code, event, object, fields, extent: () }
    }
}

impl<C, E> Remark<C, E> {
    /// Not only `data` is masked: an annotation can hold a copy of it.
    pub(super) fn mask(&mut self) {
        if self.object.is_secret() {
            self.fields.iter_mut().filter_map(|field| field.value.as_mut()).for_each(|value| *value = MASK.into());
        }
    }
}

/// A name, and the id of the finding under it: `helm3 [1a2b3c4d]`.
pub(super) fn tagged(name: &str, id: Option<&str>) -> String {
    id.map_or_else(|| name.into(), |id| format!("{name} [{id}]"))
}
