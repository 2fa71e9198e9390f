//! Copying the runs of other journals after a journal's own.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rusqlite::types::ValueRef;
use rusqlite::{Connection, Transaction, TransactionBehavior, params_from_iter};

use crate::error::{Cause, Error};
use crate::layout::{self, BODY, RUN, Table};
use crate::write::{Body, body_id};
use crate::{file, verify};

/// Journals that were read from end to end, and found whole.
pub struct Shards<'a> {
    paths: &'a [PathBuf],
    tables: Vec<Table>,
}

impl<'a> Shards<'a> {
    /// Checks each journal, and that none is named twice. They are only ever read.
    pub fn check(paths: &'a [PathBuf]) -> Result<Self, Error> {
        let tables = layout::tables().expect("the schema is valid");
        let mut seen = HashSet::new();
        for path in paths {
            let checked = open(path).and_then(|shard| match seen.insert(identity(path)?) {
                true => verify::whole(&shard, &tables),
                false => Err(Cause::NamedTwice),
            });
            checked.map_err(|cause| Error { path: path.clone(), cause })?;
        }
        Ok(Self { paths, tables })
    }

    /// Appends all their runs to a journal, or none. Returns the numbers that each shard's runs got.
    pub fn merge_into(&self, path: &Path) -> Result<Vec<Range<i64>>, Error> {
        let own = identity(path).ok();
        if let Some(shard) = self.paths.iter().find(|shard| own.is_some() && identity(shard).ok() == own) {
            return Err(Error { path: shard.clone(), cause: Cause::MergedIntoItself });
        }
        let unwritable = |error: rusqlite::Error| Error { path: path.into(), cause: error.into() };
        let mut journal = file::open(path).map_err(|cause| Error { path: path.into(), cause })?;
        let transaction = journal.transaction_with_behavior(TransactionBehavior::Immediate).map_err(unwritable)?;
        let append = |shard: &PathBuf| {
            append(shard, &transaction, &self.tables).map_err(|failure| match failure {
                Failure::Reading(cause) => Error { path: shard.clone(), cause },
                Failure::Writing(error) => unwritable(error),
            })
        };
        let numbers = self.paths.iter().map(append).collect::<Result<_, _>>()?;
        transaction.commit().map_err(unwritable)?;
        file::checkpoint(&journal).map_err(unwritable)?;
        Ok(numbers)
    }
}

fn open(shard: &Path) -> Result<Connection, Cause> {
    file::open_to_read(shard).map_err(|cause| match cause {
        // Its advice is about `--db`.
        Cause::Missing => Cause::Unreadable("there is no such file".into()),
        other => other,
    })
}

/// The same for all names of a file, links included.
#[cfg(unix)]
fn identity(path: &Path) -> io::Result<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    fs::metadata(path).map(|file| (file.dev(), file.ino()))
}

#[cfg(not(unix))]
fn identity(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path)
}

/// Which of the two files is to blame.
enum Failure {
    Reading(Cause),
    Writing(rusqlite::Error),
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        Self::Reading(Cause::of_reading(error))
    }
}

/// What a shard's ids have become, for each table that has ids.
type NewIds<'a> = HashMap<&'a str, HashMap<i64, i64>>;

/// Rows are copied one by one, since SQLite attaches few files at once and detaches none inside a transaction.
fn append(shard: &Path, journal: &Transaction, tables: &[Table]) -> Result<Range<i64>, Failure> {
    let mut shard = open(shard).map_err(Failure::Reading)?;
    // Another process may still be appending to it.
    let shard = shard.transaction()?;
    let first = next_id(journal, RUN)?;
    let mut ids = NewIds::from([(BODY, copy_bodies(&shard, journal)?)]);
    for table in tables {
        if table.has_ids() {
            let mut old = shard.prepare(&format!("SELECT id FROM {} ORDER BY id", table.name))?;
            let pairs = old.query_map([], |row| row.get(0))?.zip(next_id(journal, &table.name)?..);
            ids.insert(&table.name, pairs.map(|(old, new)| Ok((old?, new))).collect::<Result<_, Failure>>()?);
        }
        copy_rows(&shard, journal, table, &ids)?;
    }
    Ok(first..next_id(journal, RUN)?)
}

fn next_id(journal: &Transaction, table: &str) -> Result<i64, Failure> {
    let query = format!("SELECT coalesce(max(id), 0) + 1 FROM {table}");
    journal.query_row(&query, [], |row| row.get(0)).map_err(Failure::Writing)
}

fn copy_bodies(shard: &Connection, journal: &Transaction) -> Result<HashMap<i64, i64>, Failure> {
    let mut select = shard.prepare("SELECT id, sha256, json FROM body ORDER BY id")?;
    let bodies = select.query_and_then([], |row| {
        let body = Body { sha256: row.get(1)?, json: row.get(2)? };
        Ok((row.get(0)?, body_id(journal, &body).map_err(Failure::Writing)?))
    })?;
    bodies.collect()
}

fn copy_rows(shard: &Connection, journal: &Transaction, table: &Table, ids: &NewIds) -> Result<(), Failure> {
    let places = vec!["?"; table.columns.len()].join(", ");
    let mut insert =
        journal.prepare(&format!("INSERT INTO {} VALUES ({places})", table.name)).map_err(Failure::Writing)?;
    let renumberings: Vec<_> = table.columns.iter().map(|column| ids.get(column.ids_of.as_deref()?)).collect();
    let dangling = || Failure::Reading(Cause::Damaged(format!("it changed while `{}` was copied", table.name)));

    let mut select = shard.prepare(&table.select())?;
    let mut rows = select.query([])?;
    while let Some(row) = rows.next()? {
        let values =
            renumberings.iter().enumerate().map(|(index, renumbering)| match (row.get_ref(index)?, renumbering) {
                (ValueRef::Integer(old), Some(new)) => Ok(ValueRef::Integer(*new.get(&old).ok_or_else(dangling)?)),
                (value, _) => Ok(value),
            });
        insert.execute(params_from_iter(values.collect::<Result<Vec<_>, Failure>>()?)).map_err(Failure::Writing)?;
    }
    Ok(())
}
