//! The SQLite store of runs. Its tables are private, and its views are the interface.

mod append;
mod file;
mod insert;
mod layout;
mod log_entry;
mod merge;
mod observed;
mod prune;
mod read;
mod record;
mod stored;
mod verify;

use std::path::{Path, PathBuf};

pub use log_entry::LogEntry;
pub use merge::Shards;
pub use observed::{Batch, Batcher};
pub use prune::{Pruned, prune};
pub use read::{Reader, Selector, Step, WriteFilter};
use reconcile_sim_simulator::{Run, WriteRecord};
pub use record::{Origin, Record};
use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior};
pub use stored::{StoredField, StoredRemark, StoredRun, StoredWrite};

/// Where the journal is kept unless the user says otherwise.
pub const DEFAULT_PATH: &str = ".sim/journal.db";

/// A journal that is open for appending. A run is marked as finished only once it is stored whole.
#[derive(Debug)]
pub struct Journal {
    path: PathBuf,
    connection: Connection,
}

impl Journal {
    /// Opens a journal, or makes one where there is no file or an empty one. Any other file is left as it was.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let connection = file::open(path).map_err(|cause| Error { path: path.into(), cause })?;
        Ok(Self { path: path.into(), connection })
    }

    /// Stores a run that has no writes yet.
    pub fn start(&mut self, trace: &str, kubernetes: &str) -> Result<OpenRun, Error> {
        let record = Record::new(Origin { trace, kubernetes, ..Origin::default() }, &Run::default());
        Ok(OpenRun {
            number: self.commit(|transaction| insert::unfinished_run(transaction, &record))?,
            writes: 0,
            unsnapped: Default::default(),
        })
    }

    /// Stores the next writes of such a run.
    pub fn extend(&mut self, run: &mut OpenRun, writes: Vec<WriteRecord>) -> Result<(), Error> {
        let record = Record::continuing(Origin::default(), &Run { writes, ..Run::default() }, &mut run.unsnapped);
        self.add_to(run.number, |transaction| insert::rows(transaction, run.number, run.writes, &record))?;
        run.writes += record.writes.len();
        Ok(())
    }

    /// Marks such a run as whole.
    pub fn finish(self, run: &OpenRun) -> Result<(), Error> {
        self.add_to(run.number, |transaction| insert::finish(transaction, run.number))
    }

    fn commit<T>(&mut self, change: impl FnOnce(&Transaction) -> rusqlite::Result<T>) -> Result<T, Error> {
        let stored =
            self.connection.transaction_with_behavior(TransactionBehavior::Immediate).and_then(|transaction| {
                let outcome = change(&transaction)?;
                transaction.commit().map(|()| outcome)
            });
        stored.map_err(Error::of_writing(&self.path))
    }

    fn add_to(&self, run: i64, change: impl FnOnce(&Transaction) -> rusqlite::Result<()>) -> Result<(), Error> {
        let transaction = self.resume(run)?;
        change(&transaction).and_then(|()| transaction.commit()).map_err(Error::of_writing(&self.path))
    }

    /// Takes the write lock for an unfinished run, which another process may have pruned since the last time.
    fn resume(&self, run: i64) -> Result<Transaction<'_>, Error> {
        let resume = || {
            let transaction = Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?;
            let is_there = transaction.prepare_cached("SELECT 1 FROM run WHERE id = ?")?.exists([run])?;
            is_there.then_some(transaction).ok_or(Cause::Pruned(run))
        };
        resume().map_err(|cause| Error { path: self.path.clone(), cause })
    }
}

/// A run that is stored as it goes, since it has no end that is known ahead.
#[derive(Debug)]
pub struct OpenRun {
    number: i64,
    writes: usize,
    unsnapped: record::Unsnapped,
}

/// A journal that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct Error {
    path: PathBuf,
    cause: Cause,
}

impl Error {
    fn of_writing(path: &Path) -> impl FnOnce(rusqlite::Error) -> Self {
        |error| Self { path: path.into(), cause: error.into() }
    }
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error("this is not a sim journal, so it was left as it is")]
    Foreign,
    #[error("the journal has format {0} and this release knows format {current}; use a newer sim", current = file::FORMAT)]
    Newer(u32),
    #[error("the journal is damaged ({0}); move it away to start a new one")]
    Damaged(String),
    #[error("another process has kept the journal locked for {} s", file::BUSY_TIMEOUT.as_secs())]
    Busy,
    #[error("the journal cannot be written: {0}")]
    Unwritable(String),
    #[error("there is no journal here; a command such as `sim replay` makes one, and --db names another")]
    Missing,
    #[error("run {0} was pruned while it was still being stored; give a long-lived command its own --db")]
    Pruned(i64),
    #[error("a write to the journal was cut off, and undoing it needs permission to write to the file and its folder")]
    CutOff,
    #[error("the journal cannot be read: {0}")]
    Unreadable(String),
    #[error("a journal cannot be merged into itself; name another with --db")]
    MergedIntoItself,
    #[error("this journal is named twice, which would store its runs twice")]
    NamedTwice,
    #[error("the old runs were dropped, but the file could not be shrunk ({0}); prune again to retry")]
    NotShrunk(rusqlite::Error),
}

impl Cause {
    fn of_reading(error: rusqlite::Error) -> Self {
        if error.sqlite_error().is_some_and(|it| it.extended_code.get() == rusqlite::ffi::SQLITE_READONLY_ROLLBACK) {
            return Self::CutOff;
        }
        // An error that is not SQLite's own is a row that does not hold what we put there.
        let is_bad_row = error.sqlite_error_code().is_none();
        match error.into() {
            Self::Unwritable(cause) if is_bad_row => Self::Damaged(cause),
            Self::Unwritable(cause) => Self::Unreadable(cause),
            other => other,
        }
    }
}

impl From<std::io::Error> for Cause {
    fn from(error: std::io::Error) -> Self {
        Self::Unwritable(error.to_string())
    }
}

impl From<rusqlite::Error> for Cause {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            // Our statements are fixed, so a plain SQL error means that a table is not as we made it.
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown) => {
                Self::Damaged(error.to_string())
            }
            Some(ErrorCode::DatabaseBusy) => Self::Busy,
            _ => Self::Unwritable(error.to_string()),
        }
    }
}
