//! Finding writes.

use std::ops::ControlFlow;

use reconcile_sim_apiserver::Target;
use reconcile_sim_simulator::inspect::Change;
use reconcile_sim_simulator::{Action, Effect};
use rusqlite::types::{FromSqlError, Value as Sql};
use rusqlite::{Row, params, params_from_iter};

use super::objects::{Folded, Step};
use super::{Reader, document, target};
use crate::{Error, StoredWrite};

const WRITES: &str = "SELECT (SELECT json FROM body WHERE id = request), (SELECT json FROM body WHERE id = patch), *
                      FROM write";

/// How many writes are in memory at once.
const PAGE: usize = 256;

/// The objects of a kind, in any case of letters, and perhaps of one name or namespace.
#[derive(Debug, Clone, Default)]
#[allow(missing_docs)]
pub struct Selector {
    pub kind: String,
    pub group: Option<String>,
    pub namespace: Option<String>,
    pub name: Option<String>,
}

impl From<&Target> for Selector {
    fn from(target: &Target) -> Self {
        let [group, namespace, name] = [target.group(), &target.namespace, &target.name].map(|it| Some(it.into()));
        Self { kind: target.kind.to_string(), group, namespace, name }
    }
}

/// Which writes to give. Each part that is set must match.
#[derive(Debug, Clone, Default)]
#[allow(missing_docs)]
pub struct WriteFilter {
    pub run: Option<i64>,
    /// The highest `seq`.
    pub until: Option<usize>,
    pub object: Option<Selector>,
    pub manager: Option<String>,
    /// Accepted, with nothing stored.
    pub no_ops: bool,
    /// Not known to have stored nothing.
    pub changed: bool,
}

impl Reader {
    /// Visits a run's writes in order, with the fields that each changed.
    pub fn each_write(&self, run: i64, mut visit: impl FnMut(StoredWrite, Vec<Change>)) -> Result<(), Error> {
        let (sql, mut folded) =
            (format!("{WRITES} WHERE run = ? AND seq >= ? ORDER BY seq LIMIT {PAGE}"), Folded::default());
        let mut next = 0;
        loop {
            let page = self.rows(&sql, params![run, next], write)?;
            let Some(last) = page.last() else { return Ok(()) };
            next = last.seq + 1;
            for write in page {
                let step = self.step(write, true, &mut folded)?;
                let changes = step.changes();
                visit(step.write, changes);
            }
        }
    }

    /// Visits the matching writes, newest first. `expected` is how many the caller is likely to want.
    pub fn walk_back(
        &self,
        filter: &WriteFilter,
        expected: usize,
        mut visit: impl FnMut(Step) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let (conditions, values) = self.conditions(filter)?;
        let (mut size, mut folded, mut oldest) = (expected.clamp(1, PAGE), Folded::default(), None);
        loop {
            let older = match oldest {
                None => String::new(),
                Some((_, seq)) if filter.run.is_some() => format!("AND seq < {seq}"),
                Some((run, seq)) => format!("AND (run, seq) < ({run}, {seq})"),
            };
            let sql = format!("{WRITES} WHERE {conditions} {older} ORDER BY run DESC, seq DESC LIMIT {size}");
            let page = self.rows(&sql, params_from_iter(&values), write)?;
            let Some(last) = page.last() else { return Ok(()) };
            (oldest, size) = (Some((last.run, last.seq)), PAGE);
            let group = filter.object.as_ref().and_then(|object| object.group.as_deref());
            let page = page.into_iter().rev().filter(|write| group.is_none_or(|group| group == write.object.group()));
            let steps: Vec<_> = page.map(|write| self.step(write, false, &mut folded)).collect::<Result<_, _>>()?;
            if steps.into_iter().rev().try_for_each(&mut visit).is_break() {
                return Ok(());
            }
        }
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
                SELECT * FROM write WHERE kind = ?1 COLLATE NOCASE AND name = ?2 AND namespace = found AND run = ?3))";
        self.rows(sql, params![kind, name, run], |row| row.get(0))
    }

    /// Some of the objects that were written to, from the given run or the newest.
    pub fn objects(&self, run: Option<i64>, limit: usize) -> Result<Vec<Target>, Error> {
        let sql = "SELECT DISTINCT api_version, kind, namespace, name FROM write
                   WHERE run = coalesce(?, (SELECT max(run) FROM write)) LIMIT ?";
        self.rows(sql, params![run, limit], target)
    }

    fn conditions(&self, filter: &WriteFilter) -> Result<(String, Vec<Sql>), Error> {
        let mut object = filter.object.clone().unwrap_or_default();
        // With the namespace known, the index holds the writes in their order.
        if let (Some(name), None) = (&object.name, &object.namespace)
            && let [only] = self.namespaces(&object.kind, name, filter.run)?.as_slice()
        {
            object.namespace = Some(only.clone());
        }
        let parts = [
            ("run = ?", filter.run.map(Sql::from)),
            ("seq <= ?", filter.until.map(|seq| i64::try_from(seq).unwrap_or(i64::MAX).into())),
            ("kind = ? COLLATE NOCASE", filter.object.is_some().then(|| object.kind.into())),
            ("name = ?", object.name.map(Sql::from)),
            ("namespace = ?", object.namespace.map(Sql::from)),
            ("? IN (manager, writer)", filter.manager.clone().map(Sql::from)),
            ("changed = ? AND refusal IS NULL", filter.no_ops.then_some(false.into())),
            ("changed IS NOT ?", filter.changed.then_some(false.into())),
        ];
        let (conditions, values): (Vec<_>, _) =
            parts.into_iter().filter_map(|(sql, value)| Some((sql, value?))).unzip();
        Ok((if conditions.is_empty() { "true".into() } else { conditions.join(" AND ") }, values))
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
