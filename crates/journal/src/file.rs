//! Opening the file: making a new journal, and refusing what is not one of ours.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, OptionalExtension, TransactionBehavior};

use crate::{Cause, DEFAULT_PATH};

pub(crate) const FORMAT: u32 = 1;
pub(crate) const BUSY_TIMEOUT: Duration = Duration::from_secs(60);
const APPLICATION_ID: u32 = u32::from_be_bytes(*b"rsim");

/// Each table, and the order that puts its newest row first.
const TABLE_ENDS: [(&str, &str); 7] = [
    ("body", "id DESC"),
    ("run", "id DESC"),
    ("event", "run DESC"),
    ("write", "run DESC"),
    ("remark", "id DESC"),
    ("field", "remark DESC"),
    ("proof", "remark DESC"),
];

pub(crate) fn open(path: &Path) -> Result<Connection, Cause> {
    if path == Path::new(DEFAULT_PATH) {
        make_ignored_folder(path)?;
    }
    check_or_create(path)?;
    // An absolute path cannot be mistaken for a `file:` URI.
    let mut connection = Connection::open(std::path::absolute(path)?)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;

    // An empty journal holds nothing to lose, and the first run's commit brings all of it to the disk.
    let is_empty = fs::metadata(path)?.len() == 0;
    connection.pragma_update(None, "synchronous", if is_empty { "OFF" } else { "FULL" })?;

    // The lock comes first, since another process may be making the same journal.
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let is_new = transaction.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? == 0;
    // In an old journal this is rolled back, and only proves that writing works.
    transaction.pragma_update(None, "user_version", FORMAT)?;
    if is_new {
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.execute_batch(include_str!("schema.sql"))?;
        transaction.commit()?;
    } else {
        check_table_ends(&transaction)?;
        transaction.rollback()?;
    }
    connection.pragma_update(None, "synchronous", "FULL")?;
    Ok(connection)
}

pub(crate) fn open_to_read(path: &Path) -> Result<Connection, Cause> {
    if !path.is_file() {
        return Err(if path.exists() { Cause::Unreadable("it is not a regular file".into()) } else { Cause::Missing });
    }
    let unreadable = |error: io::Error| Cause::Unreadable(error.to_string());
    match File::open(path).and_then(|file| header(&file)).map_err(unreadable)?.as_slice() {
        [] => return Ok(without_runs()?),
        header => check_header(header)?,
    }
    let path = std::path::absolute(path).map_err(unreadable)?;
    let open = || {
        // Only a connection that may write can roll back what a killed writer left half done. SQLite falls back to
        // reading if the file is write-protected.
        let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.pragma_update(None, "query_only", true)?;
        if connection.pragma_query_value(None, "page_count", |row| row.get::<_, u64>(0))? == 0 {
            return without_runs();
        }
        check_table_ends(&connection).map(|()| connection)
    };
    open().map_err(Cause::of_reading)
}

/// Stands in for an empty file, which is what a writer leaves if it is stopped while it makes the journal.
pub(crate) fn without_runs() -> rusqlite::Result<Connection> {
    let connection = Connection::open_in_memory()?;
    connection.execute_batch(include_str!("schema.sql")).map(|()| connection)
}

/// A full integrity check would grow with the journal, so this reads only the pages that are appended to.
fn check_table_ends(connection: &Connection) -> rusqlite::Result<()> {
    TABLE_ENDS.into_iter().try_for_each(|(table, order)| {
        connection
            .query_row(&format!("SELECT * FROM {table} ORDER BY {order} LIMIT 1"), [], |_| Ok(()))
            .optional()
            .map(drop)
    })
}

fn make_ignored_folder(journal: &Path) -> io::Result<()> {
    let ignore = journal.with_file_name(".gitignore");
    // A kill or a full disk may have left it empty.
    if !fs::metadata(&ignore).is_ok_and(|file| file.len() > 0) {
        fs::create_dir_all(journal.with_file_name(""))?;
        fs::write(ignore, "*\n")?;
    }
    Ok(())
}

fn check_or_create(path: &Path) -> Result<(), Cause> {
    if path.exists() && !path.is_file() {
        return Err(Cause::Unwritable("it is not a regular file".into()));
    }
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, OWNER_ONLY);
    let file = options.read(true).write(true).create(true).truncate(false).open(path)?;
    match header(&file)?.as_slice() {
        [] => Ok(keep_to_owner(&file)?),
        header => check_header(header),
    }
}

/// Reads without SQLite, which may recover or checkpoint someone else's database just by opening it.
fn header(file: &File) -> io::Result<Vec<u8>> {
    const HEADER_BYTES: u64 = 100;
    let mut header = Vec::new();
    file.take(HEADER_BYTES).read_to_end(&mut header).map(|_| header)
}

fn check_header(header: &[u8]) -> Result<(), Cause> {
    const MAGIC: &[u8] = b"SQLite format 3\0";
    const USER_VERSION_AT: usize = 60;
    const APPLICATION_ID_AT: usize = 68;

    let number_at = |offset: usize| Some(u32::from_be_bytes(*header.get(offset..)?.first_chunk()?));
    if !header.starts_with(MAGIC) || number_at(APPLICATION_ID_AT) != Some(APPLICATION_ID) {
        return Err(Cause::Foreign);
    }
    match number_at(USER_VERSION_AT) {
        Some(format) if format > FORMAT => Err(Cause::Newer(format)),
        _ => Ok(()),
    }
}

#[cfg(unix)]
const OWNER_ONLY: u32 = 0o600;

/// A journal holds the Secrets of its traces, and an empty file may have been made with wider permissions.
#[cfg(unix)]
fn keep_to_owner(file: &File) -> io::Result<()> {
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(OWNER_ONLY))
}

#[cfg(not(unix))]
fn keep_to_owner(_: &File) -> io::Result<()> {
    Ok(())
}
