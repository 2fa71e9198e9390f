//! Findings and notes.

use rusqlite::{Params, params};

use super::{Reader, optional_document, target};
use crate::stored::decode_course;
use crate::{Error, StoredField, StoredRemark};

impl Reader {
    /// A run's findings, and then its notes.
    pub fn remarks(&self, run: i64) -> Result<Vec<StoredRemark>, Error> {
        self.remarks_where("run = ? ORDER BY id", [run])
    }

    /// The finding with this id, in the given run or else the newest that has it.
    pub fn finding(&self, id: &str, run: Option<i64>) -> Result<Option<StoredRemark>, Error> {
        let condition = "finding = ?1 AND (?2 IS NULL OR run = ?2) ORDER BY id DESC LIMIT 1";
        Ok(self.remarks_where(condition, params![id, run])?.pop())
    }

    fn remarks_where(&self, condition: &str, parameters: impl Params) -> Result<Vec<StoredRemark>, Error> {
        let remarks = self.rows(&format!("SELECT * FROM remark WHERE {condition}"), parameters, |row| {
            let remark = StoredRemark {
                run: row.get("run")?,
                id: row.get("finding")?,
                code: row.get("code")?,
                event: row.get("event")?,
                object: target(row)?,
                fields: Vec::new(),
                proofs: Vec::new(),
            };
            Ok((row.get("id")?, remark))
        })?;
        remarks.into_iter().map(|(row, remark)| self.complete(row, remark)).collect()
    }

    fn complete(&self, row: i64, remark: StoredRemark) -> Result<StoredRemark, Error> {
        let sql = "SELECT path, reason, cause, fix, (SELECT json FROM body WHERE id = course)
                   FROM field WHERE remark = ? ORDER BY position";
        let fields = self.rows(sql, [row], |row| {
            let (path, mut course): (String, _) = (row.get(0)?, optional_document(row, 4)?.as_ref().map(decode_course));
            course.iter_mut().for_each(|course| self.mask.course(&remark.object, &path, course));
            Ok(StoredField { path, reason: row.get(1)?, cause: row.get(2)?, fix: row.get(3)?, course })
        })?;
        let proofs = self.rows("SELECT seq FROM proof WHERE remark = ? ORDER BY seq", [row], |row| row.get(0))?;
        Ok(StoredRemark { fields, proofs, ..remark })
    }
}
