//! Reading a whole journal for damage, before its rows are copied or dropped.

use rusqlite::{Connection, OptionalExtension};
use sha2::{Digest, Sha256};

use crate::error::Cause;
use crate::layout::Table;

pub(crate) fn whole(journal: &Connection, tables: &[Table]) -> Result<(), Cause> {
    first_damage(journal, tables).map_err(Cause::of_reading)?.map_or(Ok(()), |damage| Err(Cause::Damaged(damage)))
}

fn first_damage(journal: &Connection, tables: &[Table]) -> rusqlite::Result<Option<String>> {
    for table in tables {
        journal.prepare(&table.select())?;
    }
    let verdict: String = journal.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
    if verdict != "ok" {
        return Ok(verdict.lines().last().map(Into::into));
    }
    if let Some(table) = journal.query_row("PRAGMA foreign_key_check", [], |row| row.get::<_, String>(0)).optional()? {
        return Ok(Some(format!("a row of `{table}` refers to one that is missing")));
    }
    // Bodies are shared by their hash, so a wrong one would spread to the runs of other shards.
    let mut bodies = journal.prepare("SELECT id, sha256, json FROM body")?;
    let mut rows = bodies.query([])?;
    while let Some(row) = rows.next()? {
        if row.get_ref(1)?.as_bytes()? != &Sha256::digest(row.get_ref(2)?.as_bytes()?)[..] {
            return Ok(Some(format!("document {} does not match its hash", row.get::<_, i64>(0)?)));
        }
    }
    Ok(None)
}
