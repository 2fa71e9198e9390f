//! Why a journal cannot be used.

use std::path::{Path, PathBuf};

use rusqlite::ErrorCode;

use crate::{BUSY_TIMEOUT, FORMAT};

/// A journal that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct Error {
    pub(crate) path: PathBuf,
    pub(crate) cause: Cause,
}

impl Error {
    pub(crate) fn at(path: &Path) -> impl FnOnce(Cause) -> Self {
        |cause| Self { path: path.into(), cause }
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error("this is not a sim journal, so it was left as it is")]
    Foreign,
    #[error("the journal has format {0} and this release knows format {current}; use a newer sim", current = FORMAT)]
    Newer(u32),
    #[error("the journal is damaged ({0}); move it away to start a new one")]
    Damaged(String),
    #[error("run {0} is damaged ({1})")]
    DamagedRun(i64, String),
    #[error("another process has kept the journal locked for {} s", BUSY_TIMEOUT.as_secs())]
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
    #[error("the old runs were dropped, but stay in the file while another program reads it; prune again after that")]
    StillRead,
}

impl Cause {
    pub(crate) fn of_reading(error: rusqlite::Error) -> Self {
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
