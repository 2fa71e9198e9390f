//! Reading a journal. Secret values are masked here, so that no output can forget to.

mod damage;
mod filter;
mod findings;
mod fold;
mod mask;
mod objects;
mod shared;
mod writes;

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub use filter::{Selector, WriteFilter};
pub use objects::Step;
use reconcile_sim_apiserver::Target;
use reconcile_sim_tree::Value;
use reconcile_sim_tree::json;
use rusqlite::types::Type;
use rusqlite::{Connection, Params, Row};

use self::mask::Mask;
use self::shared::SHARED_WRITES;
use crate::error::{Cause, Error};
use crate::{StoredRun, file};

const RUN: &str = "
    SELECT id, trace, strategy, writer, kubernetes, fixed_point, finished,
           coalesce((SELECT max(seq) FROM write WHERE run = ?1),
                    (SELECT nullif(sum(writes), 0) - 1 FROM shared_object WHERE run = ?1))
    FROM run WHERE id = ?1";

/// A journal that is open for reading.
#[derive(Debug)]
pub struct Reader {
    path: PathBuf,
    connection: Connection,
    mask: Mask,
    warn: fn(&str),
    warned: RefCell<HashSet<String>>,
}

impl Reader {
    /// Opens a journal that exists. `warn` is told of whatever a read has to leave out.
    pub fn open(path: &Path, show_secrets: bool, warn: fn(&str)) -> Result<Self, Error> {
        let connection = file::open_to_read(path).map_err(Error::at(path))?;
        Ok(Self { path: path.into(), connection, mask: Mask::new(show_secrets), warn, warned: RefCell::default() })
    }

    /// The numbers of the newest runs, oldest first.
    pub fn run_numbers(&self, limit: Option<usize>) -> Result<Vec<i64>, Error> {
        let limit = limit.and_then(|limit| i64::try_from(limit).ok()).unwrap_or(-1);
        let mut numbers = self.rows("SELECT id FROM run ORDER BY id DESC LIMIT ?", [limit], |row| row.get(0))?;
        numbers.reverse();
        Ok(numbers)
    }

    /// The run with this number.
    pub fn run(&self, number: i64) -> Result<Option<StoredRun>, Error> {
        Ok(self.rows(RUN, [number], run)?.pop())
    }

    /// How many writes a run has, and how many of them the server accepted without storing anything. This reads them all.
    pub fn count_writes_and_no_ops(&self, run: i64) -> Result<(usize, usize), Error> {
        let sql = format!(
            "SELECT count(*), count(*) FILTER (WHERE NOT changed AND refusal IS NULL)
             FROM (SELECT changed, refusal FROM write WHERE run = ?1
                   UNION ALL SELECT changed, refusal FROM {SHARED_WRITES})"
        );
        Ok(self.rows(&sql, [run], |row| row.try_into())?.pop().unwrap_or_default())
    }

    /// Each strategy that has played the same events on the same version as this run, and whether it was clean the last time.
    pub fn strategies_on_same_history(&self, run: i64) -> Result<Vec<(String, bool)>, Error> {
        let sql = "
            SELECT strategy, NOT EXISTS (SELECT * FROM remark WHERE run = newest AND finding IS NOT NULL)
            FROM (SELECT strategy, max(id) AS newest FROM run
                  WHERE (history, kubernetes) = (SELECT history, kubernetes FROM run WHERE id = ?)
                    AND strategy IS NOT NULL GROUP BY strategy)";
        self.rows(sql, [run], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// The [summary](crate::Verdict::summary) that the run was finished with, if any.
    pub fn summary(&self, run: i64) -> Result<Option<Value>, Error> {
        let sql = "SELECT json FROM summary LEFT JOIN body ON body.id = summary.body WHERE run = ?";
        Ok(self.rows(sql, [run], |row| document(row, 0))?.pop())
    }

    /// A run's events, as in a trace file.
    pub fn events(&self, run: i64) -> Result<Vec<Value>, Error> {
        let mut events = self.events_with_secrets(run)?;
        events.iter_mut().for_each(|event| self.mask.event(event));
        Ok(events)
    }

    /// The same, to be played again and never shown.
    pub fn events_with_secrets(&self, run: i64) -> Result<Vec<Value>, Error> {
        let sql = "SELECT json FROM event LEFT JOIN body ON body.id = event.body WHERE run = ? ORDER BY number";
        self.rows(sql, [run], |row| document(row, 0))
    }

    /// Each query ends before its rows are used, so a slow pipe never keeps the write-ahead log from being reused.
    fn rows<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>, Error> {
        let query = || self.connection.prepare_cached(sql)?.query_map(parameters, read)?.collect::<Result<_, _>>();
        query().map_err(|error| self.error(Cause::of_reading(error)))
    }

    fn warn_once(&self, warning: String) {
        if !self.warned.borrow().contains(&warning) {
            (self.warn)(&warning);
            self.warned.borrow_mut().insert(warning);
        }
    }

    fn error(&self, cause: Cause) -> Error {
        Error { path: self.path.clone(), cause }
    }
}

fn run(row: &Row) -> rusqlite::Result<StoredRun> {
    Ok(StoredRun {
        number: row.get(0)?,
        trace: row.get(1)?,
        strategy: row.get(2)?,
        writer: row.get(3)?,
        kubernetes: row.get(4)?,
        fixed_point: row.get(5)?,
        finished: row.get(6)?,
        last_seq: row.get(7)?,
    })
}

fn document(row: &Row, column: usize) -> rusqlite::Result<Value> {
    let parsed = json::parse_stored(row.get_ref(column)?.as_str()?);
    parsed.map_err(|error| rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.into()))
}

fn optional_document(row: &Row, column: usize) -> rusqlite::Result<Option<Value>> {
    (row.get_ref(column)?.data_type() != Type::Null).then(|| document(row, column)).transpose()
}

fn target(row: &Row) -> rusqlite::Result<Target> {
    let text = |column: &str| row.get::<_, String>(column).map(Into::into);
    Ok(Target {
        api_version: text("api_version")?,
        kind: text("kind")?,
        namespace: text("namespace")?,
        name: text("name")?,
    })
}
