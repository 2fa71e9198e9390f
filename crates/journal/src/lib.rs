//! The SQLite store of runs. Its tables are private, and its views are the interface.

mod file;
mod insert;
mod record;

use std::path::{Path, PathBuf};

pub use record::{Origin, Record};
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

/// Where the journal is kept unless the user says otherwise.
pub const DEFAULT_PATH: &str = ".sim/journal.db";

/// How much waits in memory for one transaction. A commit costs as much as hundreds of rows.
const BATCH_BYTES: usize = 8 << 20;

/// A journal that is open for appending. Each run is stored whole or not at all.
#[derive(Debug)]
pub struct Journal {
    path: PathBuf,
    connection: Connection,
    pending: Vec<Record>,
    pending_bytes: usize,
}

impl Journal {
    /// Opens a journal, or makes one where there is no file or an empty one. Any other file is left as it was.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let connection = file::open(path).map_err(|cause| Error { path: path.into(), cause })?;
        Ok(Self { path: path.into(), connection, pending: Vec::new(), pending_bytes: 0 })
    }

    /// Adds a run after the others. It is not sure to be stored until [`Journal::close`].
    pub fn append(&mut self, record: Record) -> Result<(), Error> {
        self.pending_bytes += record.size();
        self.pending.push(record);
        if self.pending_bytes >= BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    /// Stores the runs that are still waiting.
    pub fn close(mut self) -> Result<(), Error> {
        self.flush()
    }

    fn flush(&mut self) -> Result<(), Error> {
        let records = std::mem::take(&mut self.pending);
        self.pending_bytes = 0;
        let stored =
            self.connection.transaction_with_behavior(TransactionBehavior::Immediate).and_then(|transaction| {
                records.iter().try_for_each(|record| insert::run(&transaction, record))?;
                transaction.commit()
            });
        stored.map_err(|error| Error { path: self.path.clone(), cause: error.into() })
    }
}

/// A journal that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct Error {
    path: PathBuf,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error("this is not a sim journal, so it was left as it is")]
    Foreign,
    #[error("the journal has format {0} and this release writes format {current}; use a newer sim", current = file::FORMAT)]
    Newer(u32),
    #[error("the journal is damaged ({0}); move it away to start a new one")]
    Damaged(String),
    #[error("another process has kept the journal locked for {} s", file::BUSY_TIMEOUT.as_secs())]
    Busy,
    #[error("the journal cannot be written: {0}")]
    Unwritable(String),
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
