//! Dropping a journal's oldest runs.

use std::fs;
use std::num::NonZeroU32;
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, Transaction, TransactionBehavior};

use crate::error::{Cause, Error};
use crate::layout::{self, BODY, Table};
use crate::{file, verify};

/// Writers wait while the write-ahead log is being emptied, so it does not wait long for a reader.
const WAIT_FOR_READERS: Duration = Duration::from_secs(2);

/// What [`prune`] did.
#[derive(Debug)]
pub struct Pruned {
    /// How many runs are gone.
    pub dropped: usize,
    /// How many are left.
    pub kept: usize,
    /// The size of the file before.
    pub bytes_before: u64,
    /// Its size now.
    pub bytes_after: u64,
}

/// Drops all but the newest runs, with every document that only they held, and shrinks the file. An audit's first
/// run stays as long as a run of one of its writers does.
///
/// A new run is numbered after the newest one. Since that always stays, no number is used twice.
pub fn prune(path: &Path, keep: NonZeroU32) -> Result<Pruned, Error> {
    prune_file(path, keep).map_err(|cause| Error { path: path.into(), cause })
}

fn prune_file(path: &Path, keep: NonZeroU32) -> Result<Pruned, Cause> {
    let tables = layout::tables()?;
    // Opening it to write would make a journal where there is none.
    verify::whole(&file::open_to_read(path)?, &tables)?;
    let bytes_before = fs::metadata(path)?.len();
    let mut journal = file::open(path)?;
    // SQLite would scan every table that refers to bodies once for each body that goes.
    journal.pragma_update(None, "foreign_keys", false)?;
    // Dropped Secrets must be gone even if there is no room to shrink the file.
    journal.pragma_update(None, "secure_delete", true)?;

    let transaction = journal.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let drop_runs = "
        WITH kept AS (SELECT id FROM run ORDER BY id DESC LIMIT ?)
        DELETE FROM run WHERE id NOT IN kept AND id NOT IN (SELECT log FROM shared_object WHERE run IN kept)";
    let dropped = transaction.execute(drop_runs, [keep.get()])?;
    if dropped > 0 {
        drop_orphans(&transaction, &tables)?;
    }
    let kept = transaction.query_row("SELECT count(*) FROM run", [], |row| row.get(0))?;
    transaction.commit()?;
    file::checkpoint(&journal).map_err(Cause::NotShrunk)?;

    // Free pages may also be left from a time that shrinking failed.
    if dropped > 0 || journal.pragma_query_value(None, "freelist_count", |row| row.get::<_, u64>(0))? > 0 {
        journal.execute_batch("VACUUM").map_err(Cause::NotShrunk)?;
    }
    empty_write_ahead_log(&journal)?;
    Ok(Pruned { dropped, kept, bytes_before, bytes_after: fs::metadata(path)?.len() })
}

/// Until then the file has its old size, and both it and the log may hold what was dropped.
fn empty_write_ahead_log(journal: &Connection) -> Result<(), Cause> {
    journal.busy_timeout(WAIT_FOR_READERS)?;
    let is_blocked = journal.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
    if is_blocked.map_err(Cause::NotShrunk)? { Err(Cause::StillRead) } else { Ok(()) }
}

fn drop_orphans(transaction: &Transaction, tables: &[Table]) -> rusqlite::Result<()> {
    let mut bodies_in_use = Vec::new();
    for table @ Table { name, columns } in tables {
        if let Some((column, owner)) = table.owner() {
            transaction.execute(&format!("DELETE FROM {name} WHERE {column} NOT IN (SELECT id FROM {owner})"), [])?;
        }
        let references = columns.iter().filter(|column| column.ids_of.as_deref() == Some(BODY));
        // `NOT IN` holds for no id once the list has a null.
        bodies_in_use.extend(references.map(|it| format!("SELECT {0} FROM {name} WHERE {0} NOT NULL", it.name)));
    }
    transaction.execute(&format!("DELETE FROM body WHERE id NOT IN ({})", bodies_in_use.join(" UNION ALL ")), [])?;
    Ok(())
}
