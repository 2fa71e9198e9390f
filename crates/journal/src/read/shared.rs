//! The run of an audit's writer. Its writes are stored once, in the run of the whole log.

use super::Reader;
use crate::{Error, StoredWrite};

/// What follows `FROM` to give the writes that run `?1` shares.
pub(super) const SHARED_WRITES: &str = "
    shared_object AS shared CROSS JOIN write INDEXED BY write_by_object
    ON write.kind = shared.kind COLLATE NOCASE AND write.name = shared.name AND write.namespace = shared.namespace
       AND write.run = shared.log
    WHERE shared.run = ?1";

pub(super) struct SharedWrites {
    run: i64,
    writer: String,
    /// The run that holds them.
    pub(super) log: i64,
    /// Their numbers there, in order.
    pub(super) seqs: Vec<usize>,
}

impl SharedWrites {
    /// Turns one of the log's writes into the writer's run's.
    pub(super) fn renumber(&self, write: &mut StoredWrite) {
        write.run = self.run;
        write.seq = self.seqs.partition_point(|seq| *seq < write.seq);
        write.by_operator = write.manager == self.writer;
    }
}

impl Reader {
    /// None if the run holds its own writes.
    pub(super) fn shared_writes(&self, run: i64) -> Result<Option<SharedWrites>, Error> {
        let sql = "SELECT log, writer FROM shared_object JOIN run ON id = run WHERE run = ? LIMIT 1";
        let Some((log, writer)) = self.rows(sql, [run], |row| row.try_into())?.pop() else { return Ok(None) };
        let seqs = self.rows(&format!("SELECT seq FROM {SHARED_WRITES} ORDER BY seq"), [run], |row| row.get(0))?;
        Ok(Some(SharedWrites { run, writer, log, seqs }))
    }
}
