//! The transactions that batches are stored in.

use std::time::{Duration, Instant};

use rusqlite::Connection;

use super::insert;
use super::rows::Batch;
use crate::error::Cause;
use crate::file;

/// A log's writes come object by object and are stored in the order of time, so many pages are in use at once.
const LOG_CACHE_KIB: i64 = 112 << 10;
/// How long a log holds the write lock at a time. Each commit writes those pages again, so turns are long.
const LOG_TURN: Duration = Duration::from_secs(15);
/// SQLite has no queue: a process that waits for the lock tries again every 100 ms.
const PAUSE_AFTER_TURN: Duration = Duration::from_millis(150);

/// Dropping it rolls back what is not committed.
pub(super) struct Store {
    connection: Connection,
    /// The number of the run that has begun and not ended.
    open_run: Option<i64>,
    is_in_log: bool,
    locked_at: Instant,
}

impl Store {
    pub(super) fn new(connection: Connection) -> Self {
        Self { connection, open_run: None, is_in_log: false, locked_at: Instant::now() }
    }

    /// Commits the batches together. Those of a log wait for its end, or for the end of its turn.
    pub(super) fn insert(&mut self, batches: Vec<Batch>) -> Result<(), Cause> {
        self.lock()?;
        for batch in batches {
            self.insert_one(batch)?;
        }
        if !self.is_in_log {
            self.commit()?;
        } else if self.locked_at.elapsed() >= LOG_TURN {
            self.commit()?;
            std::thread::sleep(PAUSE_AFTER_TURN);
        }
        Ok(())
    }

    pub(super) fn close(self) -> Result<(), Cause> {
        if self.connection.is_autocommit() {
            file::checkpoint(&self.connection)?;
        }
        Ok(())
    }

    fn lock(&mut self) -> Result<(), Cause> {
        if !self.connection.is_autocommit() {
            return Ok(());
        }
        self.connection.execute_batch("BEGIN IMMEDIATE")?;
        self.locked_at = Instant::now();
        // Another process may have pruned it since the last commit.
        if let Some(run) = self.open_run
            && !self.connection.prepare_cached("SELECT 1 FROM run WHERE id = ?")?.exists([run])?
        {
            return Err(Cause::Pruned(run));
        }
        Ok(())
    }

    fn commit(&self) -> rusqlite::Result<()> {
        self.connection.execute_batch("COMMIT")
    }

    fn insert_one(&mut self, batch: Batch) -> rusqlite::Result<()> {
        if let Some(beginning) = &batch.beginning {
            self.open_run = Some(insert::run(&self.connection, beginning, batch.ending)?);
            self.is_in_log = beginning.is_log;
            if beginning.is_log {
                self.connection.pragma_update(None, "cache_size", -LOG_CACHE_KIB)?;
            }
        }
        let run = self.open_run.expect("a run's first batch has its beginning");
        insert::rows(&self.connection, run, &batch)?;
        if let Some(ending) = batch.ending {
            if batch.beginning.is_none() {
                insert::ending(&self.connection, run, ending)?;
            }
            insert::writer_runs(&self.connection, run, batch.writer_runs)?;
            self.open_run = None;
            self.is_in_log = false;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroU32;
    use std::path::Path;

    use reconcile_sim_simulator::{Run, Source};
    use tempfile::NamedTempFile;

    use super::super::builder::RowBuilder;
    use super::*;
    use crate::{Journal, PreparedRun, Reader, RunInfo, Verdict, prune};

    /// A log whose first turn is over and was followed by another process's run, and its last batch.
    fn log_between_turns(path: &Path) -> (Store, Batch) {
        let mut store = Store::new(file::open(path).unwrap());
        let mut rows = RowBuilder::begin(RunInfo::new(Source::AuditLog, "log", "1.34"));
        store.insert(vec![rows.take()]).unwrap();
        store.commit().unwrap();
        let other = PreparedRun::new(RunInfo::new(Source::Replay, "other", "1.34"), &Run::default(), None);
        Journal::open(path).unwrap().append([other]).unwrap();
        rows.finish(Verdict::default());
        (store, rows.take())
    }

    fn finished(path: &Path) -> Vec<bool> {
        let reader = Reader::open(path, false, |warning| panic!("{warning}")).unwrap();
        reader.run_numbers(None).unwrap().into_iter().map(|run| reader.run(run).unwrap().unwrap().finished).collect()
    }

    #[test]
    fn between_turns_others_write_and_see_an_unfinished_run() {
        let file = NamedTempFile::new().unwrap();
        let (mut store, last) = log_between_turns(file.path());
        assert_eq!(finished(file.path()), [false, true]);
        store.insert(vec![last]).unwrap();
        assert_eq!(finished(file.path()), [true, true]);
    }

    #[test]
    fn a_log_that_is_pruned_between_turns_says_so() {
        let file = NamedTempFile::new().unwrap();
        let (mut store, last) = log_between_turns(file.path());
        prune(file.path(), NonZeroU32::MIN).unwrap();
        assert!(matches!(store.insert(vec![last]), Err(Cause::Pruned(1))));
    }

    #[test]
    fn a_log_that_is_given_up_in_its_first_turn_leaves_no_run() {
        let file = NamedTempFile::new().unwrap();
        drop(Journal::open(file.path()).unwrap().begin(RunInfo::new(Source::AuditLog, "log", "1.34")).unwrap());
        assert!(finished(file.path()).is_empty());
    }
}
