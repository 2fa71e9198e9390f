//! Opening the file: making a new journal, and refusing what is not one of ours.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read};
use std::path::Path;
use std::time::{Duration, Instant};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, ErrorCode, MAIN_DB, OpenFlags, OptionalExtension, TransactionBehavior};

use crate::error::Cause;
use crate::{BUSY_TIMEOUT, DEFAULT_PATH, FORMAT};

const FORMAT_1: &str = include_str!("format_1.sql");
const FORMAT_2: &str = include_str!("format_2.sql");
/// Lets the queries for format 2 read an older file, which stays as it is.
const FORMAT_1_AS_2: &str = "
    PRAGMA temp_store = MEMORY;
    CREATE TEMP TABLE shared_object (run, log, kind, namespace, name, writes);
    CREATE TEMP TABLE summary (run, body)";
const RETRY: Duration = Duration::from_millis(10);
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

    // An empty journal holds nothing to lose, and the first checkpoint brings all of it to the disk.
    if fs::metadata(path)?.len() == 0 {
        connection.pragma_update(None, "synchronous", "OFF")?;
    }
    make_current(&mut connection)?;
    use_write_ahead_log(&connection)?;
    // With a write-ahead log, this is enough to keep the file whole. Each checkpoint still waits for the disk.
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    Ok(connection)
}

/// Makes the tables, or brings them to this release's format.
fn make_current(connection: &mut Connection) -> Result<(), Cause> {
    // The lock comes first, since another process may be making the same journal.
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let format = known_format(&transaction)?;
    if format == 0 {
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.execute_batch(FORMAT_1)?;
    } else {
        check_table_ends(&transaction)?;
    }
    transaction.pragma_update(None, "user_version", FORMAT)?;
    if format == FORMAT {
        // That only proved that writing works.
        return Ok(transaction.rollback()?);
    }
    transaction.execute_batch(FORMAT_2)?;
    Ok(transaction.commit()?)
}

/// Readers then never hold up a writer. The mode stays with the file, and its side files get the file's permissions.
fn use_write_ahead_log(connection: &Connection) -> rusqlite::Result<()> {
    let started = Instant::now();
    loop {
        // The change turns a read lock into a write lock, and for that SQLite does not wait.
        match connection.pragma_update(None, "journal_mode", "WAL") {
            Err(error) if is_busy(&error) && started.elapsed() < BUSY_TIMEOUT => std::thread::sleep(RETRY),
            result => return result,
        }
    }
}

fn is_busy(error: &rusqlite::Error) -> bool {
    error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
}

/// Moves what is committed from the write-ahead log into the file, as far as no reader is in the way. Closing does that
/// only for the last connection, and hides its errors.
pub(crate) fn checkpoint(connection: &Connection) -> rusqlite::Result<()> {
    connection.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()))
}

pub(crate) fn open_to_read(path: &Path) -> Result<Connection, Cause> {
    if !path.is_file() {
        return Err(if path.exists() { Cause::Unreadable("it is not a regular file".into()) } else { Cause::Missing });
    }
    let unreadable = |error: io::Error| Cause::Unreadable(error.to_string());
    let header = File::open(path).and_then(|file| header(&file)).map_err(unreadable)?;
    if header.is_empty() {
        return Ok(without_runs()?);
    }
    check_header(&header)?;
    let path = fs::canonicalize(path).map_err(unreadable)?;
    let is_at_rest = has_write_ahead_log(&header) && size_of_write_ahead_log(&path) == 0;
    let connection = connect_to_read(&path, is_at_rest).map_err(Cause::of_reading)?;
    match known_format(&connection)? {
        0 => return Ok(without_runs()?),
        1 => connection.execute_batch(FORMAT_1_AS_2).map_err(Cause::of_reading)?,
        _ => {}
    }
    connection.pragma_update(None, "query_only", true).map_err(Cause::of_reading)?;
    check_table_ends(&connection).map_err(Cause::of_reading)?;
    Ok(connection)
}

/// Even a reader of a write-ahead log makes side files. `is_at_rest` says that there is nothing in those to miss.
fn connect_to_read(path: &Path, is_at_rest: bool) -> rusqlite::Result<Connection> {
    // Only a connection that may write can clean up after a killed writer. SQLite falls back to reading if the file is
    // write-protected.
    let connect = || {
        let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        connection.busy_timeout(BUSY_TIMEOUT).map(|()| connection)
    };
    let connection = connect()?;
    // It would leave write-protected side files behind, which the next writer could not use.
    if is_at_rest && connection.is_readonly(MAIN_DB)? {
        return connect_without_side_files(path);
    }
    let Err(error) = connection.pragma_query_value(None, "page_count", |_| Ok(())) else { return Ok(connection) };
    drop(connection);
    match error.sqlite_error_code() {
        // The folder is write-protected.
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen) if is_at_rest => connect_without_side_files(path),
        // The disk has no room for the log's index. A connection that locks others out keeps that in memory.
        Some(ErrorCode::SystemIoFailure | ErrorCode::DiskFull) => {
            let connection = connect()?;
            connection.pragma_update(None, "locking_mode", "EXCLUSIVE").map(|()| connection)
        }
        _ => Err(error),
    }
}

fn connect_without_side_files(path: &Path) -> rusqlite::Result<Connection> {
    let uri = format!("file:{}?immutable=1", percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC));
    Connection::open_with_flags(uri, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI)
}

fn size_of_write_ahead_log(journal: &Path) -> u64 {
    let mut name = journal.as_os_str().to_owned();
    name.push("-wal");
    fs::metadata(name).map_or(0, |file| file.len())
}

/// 0 if there are no tables yet. The file's header may be behind the write-ahead log, so SQLite is asked too.
fn known_format(connection: &Connection) -> Result<u32, Cause> {
    let format = connection.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(Cause::of_reading)?;
    if format > FORMAT { Err(Cause::Newer(format)) } else { Ok(format) }
}

/// Stands in for an empty file, which is what a writer leaves if it is stopped while it makes the journal.
pub(crate) fn without_runs() -> rusqlite::Result<Connection> {
    let connection = Connection::open_in_memory()?;
    connection.execute_batch(FORMAT_1)?;
    connection.execute_batch(FORMAT_2)?;
    Ok(connection)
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

fn has_write_ahead_log(header: &[u8]) -> bool {
    const READ_VERSION_AT: usize = 19;
    header.get(READ_VERSION_AT) == Some(&2)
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
