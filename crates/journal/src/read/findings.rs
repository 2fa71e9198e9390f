//! Findings and notes.

use std::ops::ControlFlow;

use reconcile_sim_simulator::{Code, secrets};
use rusqlite::{Params, params};

use super::{Reader, WriteFilter, optional_document, target};
use crate::stored::decode_course;
use crate::{Error, StoredField, StoredFinding};

impl Reader {
    /// A run's findings, and then its notes.
    pub fn findings_and_notes(&self, run: i64) -> Result<Vec<StoredFinding>, Error> {
        self.findings_where("run = ? ORDER BY id", [run])
    }

    /// The finding with this id, in the given run or else the newest that has it and is not damaged.
    pub fn finding(&self, id: &str, run: Option<i64>) -> Result<Option<StoredFinding>, Error> {
        let read =
            |run| Ok(self.findings_where("finding = ? AND run = ? ORDER BY id DESC LIMIT 1", params![id, run])?.pop());
        if let Some(run) = run {
            return read(run);
        }
        let runs =
            self.rows("SELECT DISTINCT run FROM remark WHERE finding = ? ORDER BY run DESC", [id], |row| row.get(0))?;
        if let [only] = runs[..] {
            return read(only);
        }
        let finding = self.read_first_run(&runs, |run| {
            let Some(finding) = read(run)? else { return Ok(None) };
            // Its story takes the run's events and the writes to its object.
            self.events_with_secrets(run)?;
            let filter =
                WriteFilter { run: Some(run), object: Some((&finding.object).into()), ..WriteFilter::default() };
            self.walk_back(&filter, usize::MAX, |_| ControlFlow::Continue(()))?;
            Ok(Some(finding))
        })?;
        Ok(finding.flatten())
    }

    fn findings_where(&self, condition: &str, parameters: impl Params) -> Result<Vec<StoredFinding>, Error> {
        let findings = self.rows(&format!("SELECT * FROM remark WHERE {condition}"), parameters, |row| {
            let finding = StoredFinding {
                run: row.get("run")?,
                id: row.get("finding")?,
                code: row.get("code")?,
                event: row.get("event")?,
                object: target(row)?,
                fields: Vec::new(),
                proofs: Vec::new(),
            };
            Ok((row.get("id")?, finding))
        })?;
        findings.into_iter().map(|(row, finding)| self.complete(row, finding)).collect()
    }

    fn complete(&self, row: i64, finding: StoredFinding) -> Result<StoredFinding, Error> {
        let sql = "SELECT path, reason, cause, fix, (SELECT json FROM body WHERE id = course)
                   FROM field WHERE remark = ? ORDER BY position";
        let mut fields = self.rows(sql, [row], |row| {
            let (path, mut course): (String, _) = (row.get(0)?, optional_document(row, 4)?.as_ref().map(decode_course));
            course.iter_mut().for_each(|course| self.mask.course(&finding.object, &path, course));
            Ok(StoredField { path, reason: row.get(1)?, cause: row.get(2)?, fix: row.get(3)?, course })
        })?;
        let proofs = self.rows("SELECT seq FROM proof WHERE remark = ? ORDER BY seq", [row], |row| row.get(0))?;
        if self.mask.hides(&finding.object) && finding.code == Code::Rejected.name() {
            self.scrub_causes(finding.run, &proofs, &mut fields)?;
        }
        Ok(StoredFinding { fields, proofs, ..finding })
    }

    /// Format 1 may hold a cause in which a webhook's denial quotes the Secret.
    fn scrub_causes(&self, run: i64, proofs: &[usize], fields: &mut [StoredField]) -> Result<(), Error> {
        for &seq in proofs {
            let Some(write) = self.unmasked_write(run, seq)? else { continue };
            let stored = self.unmasked_object(run, &write.object, seq)?;
            for field in &mut *fields {
                field.cause = secrets::scrub(&field.cause, write.verb.nearest_verb(), &write.request, [&stored]);
            }
        }
        Ok(())
    }
}
