//! Finding writes.

use std::ops::ControlFlow;

use reconcile_sim_apiserver::Target;
use reconcile_sim_simulator::inspect::Change;
use reconcile_sim_simulator::{Action, Effect};
use rusqlite::types::{FromSqlError, Value as Sql};
use rusqlite::{Row, params, params_from_iter};

use super::damage::Skipped;
use super::filter::{Condition, Selector, WriteFilter};
use super::objects::{Folded, Step};
use super::shared::{SHARED_WRITES, SharedWrites};
use super::{Reader, document, target};
use crate::{Error, StoredWrite};

const WRITES: &str = "SELECT (SELECT json FROM body WHERE id = request), (SELECT json FROM body WHERE id = patch), *
                      FROM write";

/// How many writes are in memory at once.
const PAGE: usize = 256;

impl Reader {
    /// Visits a run's writes in order, with the fields that each changed.
    pub fn each_write(&self, run: i64, mut visit: impl FnMut(StoredWrite, Vec<Change>)) -> Result<(), Error> {
        let shared = self.shared_writes(run)?;
        let mut folded = if shared.is_some() { Folded::without_definitions() } else { Folded::default() };
        let mut visit_page = |page: Vec<StoredWrite>| {
            for write in page {
                let mut step = self.step(write, true, &mut folded)?;
                if let Some(shared) = &shared {
                    shared.renumber(&mut step.write);
                }
                let changes = step.changes();
                visit(step.write, changes);
            }
            Ok(())
        };
        if let Some(SharedWrites { log, seqs, .. }) = &shared {
            let all = WriteFilter::default().condition();
            return seqs.chunks(PAGE).try_for_each(|seqs| visit_page(self.writes_among(*log, seqs, &all)?));
        }
        let sql = format!("{WRITES} WHERE run = ? AND seq >= ? ORDER BY seq LIMIT {PAGE}");
        let mut next = 0;
        loop {
            let page = self.rows(&sql, params![run, next], write)?;
            let Some(last) = page.last() else { return Ok(()) };
            next = last.seq + 1;
            visit_page(page)?;
        }
    }

    /// Visits the matching writes, newest first. `expected` is how many the caller is likely to want.
    ///
    /// Unless the filter names a run, a damaged one is left out with a warning.
    pub fn walk_back(
        &self,
        filter: &WriteFilter,
        expected: usize,
        mut visit: impl FnMut(Step) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let mut filter = filter.clone();
        if let Some(Selector { kind, name: Some(name), namespace: namespace @ None, .. }) = &mut filter.object
            && let [only] = self.namespaces(kind, name, filter.run)?.as_slice()
        {
            *namespace = Some(only.clone());
        }
        if let Some(run) = filter.run {
            return self.walk_run_back(run, &filter, expected, &mut visit).map(drop);
        }

        let (mut skipped, mut has_visited) = (Skipped::default(), false);
        let mut visit = |step| {
            has_visited = true;
            visit(step)
        };
        let mut runs = self.runs_before(i64::MAX, filter.object.as_ref())?;
        while let Some(run) = runs.pop() {
            let walked = self.walk_run_back(run, &filter, expected, &mut visit);
            if skipped.unless_damaged(run, walked)? == Some(ControlFlow::Break(())) {
                break;
            }
            if runs.is_empty() {
                runs = self.runs_before(run, filter.object.as_ref())?;
            }
        }
        skipped.tell(self, has_visited)
    }

    /// At least the newest of the runs before `end` that wrote to such an object, oldest first.
    fn runs_before(&self, end: i64, object: Option<&Selector>) -> Result<Vec<i64>, Error> {
        let Some(object) = object else {
            return self.rows("SELECT id FROM run WHERE id < ? ORDER BY id DESC LIMIT 1", [end], |row| row.get(0));
        };
        let (condition, mut values) =
            WriteFilter { object: Some(object.clone()), ..WriteFilter::default() }.condition();
        values.push(end.into());
        // Finding the newest run of several objects costs as much as finding all.
        let order = if object.is_one_object() { "run DESC LIMIT 1" } else { "run" };
        let sql = format!(
            "SELECT run FROM write INDEXED BY write_by_object WHERE {condition} AND run < ?
             UNION SELECT run FROM shared_object WHERE {condition} AND run < ? ORDER BY {order}"
        );
        self.rows(&sql, params_from_iter(values.iter().chain(&values)), |row| row.get(0))
    }

    fn walk_run_back(
        &self,
        run: i64,
        filter: &WriteFilter,
        expected: usize,
        visit: &mut dyn FnMut(Step) -> ControlFlow<()>,
    ) -> Result<ControlFlow<()>, Error> {
        let shared = self.shared_writes(run)?;
        let mut folded = if shared.is_some() { Folded::without_definitions() } else { Folded::default() };
        let condition = filter.condition();
        let mut end = filter.until.map_or(usize::MAX, |seq| seq.saturating_add(1));
        let mut size = expected.clamp(1, PAGE);
        while end > 0 {
            let page;
            if let Some(SharedWrites { log, seqs, .. }) = &shared {
                let earlier = &seqs[..end.min(seqs.len())];
                end = earlier.len().saturating_sub(size);
                page = self.writes_among(*log, &earlier[end..], &condition)?;
            } else {
                page = self.writes_before(run, end, size, filter, &condition)?;
                end = if page.len() < size { 0 } else { page[0].seq };
            }
            size = PAGE;

            let mut steps = Vec::new();
            for write in page {
                if filter.object.as_ref().is_none_or(|object| object.has_group_of(&write.object)) {
                    steps.push(self.step(write, false, &mut folded)?);
                }
            }
            for mut step in steps.into_iter().rev() {
                if let Some(shared) = &shared {
                    shared.renumber(&mut step.write);
                }
                if visit(step).is_break() {
                    return Ok(ControlFlow::Break(()));
                }
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// The last `count` matching writes before write `end`, oldest first.
    fn writes_before(
        &self,
        run: i64,
        end: usize,
        count: usize,
        filter: &WriteFilter,
        (condition, values): &Condition,
    ) -> Result<Vec<StoredWrite>, Error> {
        // For several objects, the index would have to be read through all runs.
        let is_one_object = filter.object.as_ref().is_some_and(Selector::is_one_object);
        let index = if is_one_object { "INDEXED BY write_by_object" } else { "NOT INDEXED" };
        let sql = format!("{WRITES} {index} WHERE {condition} AND run = ? AND seq < ? ORDER BY seq DESC LIMIT {count}");
        let bounds = [run, i64::try_from(end).unwrap_or(i64::MAX)].map(Sql::from);
        let mut writes = self.rows(&sql, params_from_iter(values.iter().chain(&bounds)), write)?;
        writes.reverse();
        Ok(writes)
    }

    /// The matching writes with these numbers, oldest first.
    fn writes_among(
        &self,
        run: i64,
        seqs: &[usize],
        (condition, values): &Condition,
    ) -> Result<Vec<StoredWrite>, Error> {
        let sql = format!(
            "{WRITES} NOT INDEXED WHERE {condition} AND run = ? AND seq IN (SELECT value FROM json_each(?)) ORDER BY seq"
        );
        let places = [Sql::from(run), Sql::from(serde_json::Value::from(seqs).to_string())];
        self.rows(&sql, params_from_iter(values.iter().chain(&places)), write)
    }

    /// The write as it was stored, with its secrets.
    pub(super) fn unmasked_write(&self, run: i64, seq: usize) -> Result<Option<StoredWrite>, Error> {
        Ok(self.rows(&format!("{WRITES} WHERE run = ? AND seq = ?"), params![run, seq], write)?.pop())
    }

    /// The namespaces in which a run, or any, wrote to an object of this kind and name.
    pub fn namespaces(&self, kind: &str, name: &str, run: Option<i64>) -> Result<Vec<String>, Error> {
        // It hops through the index from one namespace to the next, and so reads none of their writes.
        let sql = "
            WITH RECURSIVE hop(found) AS (
                SELECT min(namespace) FROM write WHERE kind = ?1 COLLATE NOCASE AND name = ?2
                UNION ALL
                SELECT (SELECT min(namespace) FROM write WHERE kind = ?1 COLLATE NOCASE AND name = ?2 AND namespace > found)
                FROM hop WHERE found IS NOT NULL)
            SELECT found FROM hop WHERE found IS NOT NULL AND (?3 IS NULL OR EXISTS (
                SELECT run FROM write WHERE kind = ?1 COLLATE NOCASE AND name = ?2 AND namespace = found AND run = ?3
                UNION ALL
                SELECT run FROM shared_object
                WHERE kind = ?1 COLLATE NOCASE AND name = ?2 AND namespace = found AND run = ?3))";
        self.rows(sql, params![kind, name, run], |row| row.get(0))
    }

    /// Some of the objects that were written to, from the given run or the newest.
    pub fn objects(&self, run: Option<i64>, limit: usize) -> Result<Vec<Target>, Error> {
        let sql = format!(
            "SELECT DISTINCT * FROM (
                 SELECT api_version, kind, namespace, name FROM write WHERE run = coalesce(?1, (SELECT max(run) FROM write))
                 UNION ALL SELECT api_version, write.kind, write.namespace, write.name FROM {SHARED_WRITES})
             LIMIT ?2"
        );
        self.rows(&sql, params![run, limit], target)
    }
}

fn write(row: &Row) -> rusqlite::Result<StoredWrite> {
    let refusal: Option<String> = row.get("refusal")?;
    let effect = match row.get("changed")? {
        Some(true) => Effect::Changed,
        _ if refusal.is_some() => Effect::Refused,
        Some(false) => Effect::NoOp,
        None => Effect::Unknown,
    };
    let manager = match row.get::<_, Option<String>>("writer")? {
        Some(writer) if writer.is_empty() => "(unknown)".into(),
        Some(writer) => writer,
        None => row.get("manager")?,
    };
    Ok(StoredWrite {
        run: row.get("run")?,
        seq: row.get("seq")?,
        event: row.get("event")?,
        step: None,
        reconcile: row.get("reconcile")?,
        time: row.get("time")?,
        by_operator: row.get("by_operator")?,
        manager,
        audit_id: row.get("audit_id")?,
        verb: Action::named(row.get_ref("verb")?.as_str()?).ok_or(FromSqlError::InvalidType)?,
        subresource: row.get("subresource")?,
        object: target(row)?,
        status: row.get("status")?,
        refusal,
        changed: effect == Effect::Changed,
        effect,
        request: document(row, 0)?,
        patch: document(row, 1)?,
    })
}
