//! Gathers findings and notes, at most one for each event, object and code.

use reconcile_sim_apiserver::Target;

use crate::finding::add_new_paths;
use crate::{Code, Evidence, FieldReport, Finding, Note, NoteCode};

#[derive(Default)]
pub(super) struct Verdict {
    /// The event that is under way.
    pub(super) event: usize,
    findings: Vec<Finding>,
    /// How many of the findings have their evidence.
    backed: usize,
    notes: Vec<Note>,
}

impl Verdict {
    /// With no fields, there is nothing to report.
    pub(super) fn find(
        &mut self,
        code: Code,
        object: &Target,
        fields: Vec<FieldReport>,
        writes: impl IntoIterator<Item = usize>,
    ) {
        if fields.is_empty() {
            return;
        }
        // Objects settle one at a time, so an earlier finding on this one is among the last.
        let mut recent =
            self.findings.iter_mut().rev().take_while(|held| held.event == self.event && held.object == *object);
        match recent.find(|held| held.code == code) {
            Some(held) => {
                held.add_fields(fields);
                held.writes.extend(writes);
            }
            None => self.findings.push(Finding {
                code,
                event: self.event,
                object: object.clone(),
                fields,
                writes: writes.into_iter().collect(),
                evidence: Evidence::default(),
            }),
        }
    }

    /// Backs each finding that is new since the last call, given the first write that proves it.
    pub(super) fn back_up(&mut self, evidence: impl Fn(Option<usize>) -> Evidence) {
        for finding in &mut self.findings[self.backed..] {
            finding.evidence = evidence(finding.writes.first().copied());
        }
        self.backed = self.findings.len();
    }

    pub(super) fn note(&mut self, code: NoteCode, object: &Target, fields: Vec<FieldReport>) {
        let mut recent =
            self.notes.iter_mut().rev().take_while(|held| held.event == self.event && held.object == *object);
        match recent.find(|held| held.code == code) {
            Some(held) => add_new_paths(&mut held.fields, fields),
            None if fields.is_empty() => {}
            None => self.notes.push(Note { code, event: self.event, object: object.clone(), fields }),
        }
    }

    pub(super) fn close(self) -> (Vec<Finding>, Vec<Note>) {
        (self.findings, self.notes)
    }
}
