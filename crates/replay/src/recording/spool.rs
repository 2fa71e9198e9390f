//! The temporary file that holds the writes between the two passes, and its index.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};

use jiff::Timestamp;

use crate::Diagnostic;

/// What an entry's text is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Form {
    AuditEvent,
    Watched,
    WatchedDeletion,
}

/// One write. A gigabyte of log holds up to two million.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) object: u32,
    microseconds: i64,
    /// Orders the writes of one moment, and is the same for two copies of one write.
    identity: u64,
    pub(super) form: Form,
    offset: u64,
    length: u32,
    /// Its place in time among all.
    pub(super) seq: u32,
}

impl Entry {
    pub(super) fn time(&self) -> Timestamp {
        Timestamp::from_microsecond(self.microseconds).expect("it was made from a timestamp")
    }
}

pub(super) struct Spool {
    file: BufWriter<File>,
    size: u64,
    entries: Vec<Entry>,
}

/// A spool whose entries are in order of object, then time.
pub(super) struct Sorted {
    file: File,
    pub(super) entries: Vec<Entry>,
}

pub(super) fn failure(log: &str, error: &io::Error) -> Diagnostic {
    let cause =
        format!("cannot be sorted in a temporary file: {error}; set TMPDIR to a folder with room for its writes");
    Diagnostic::new(log, None, cause)
}

impl Spool {
    /// The file has no name, so the Secrets in it go with the process.
    pub(super) fn new() -> io::Result<Self> {
        Ok(Self { file: BufWriter::with_capacity(1 << 20, tempfile::tempfile()?), size: 0, entries: Vec::new() })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(super) fn push(
        &mut self,
        object: u32,
        time: Timestamp,
        identity: u64,
        form: Form,
        text: &str,
    ) -> io::Result<()> {
        let microseconds = time.as_microsecond();
        let length = u32::try_from(text.len()).map_err(io::Error::other)?;
        self.entries.push(Entry { object, microseconds, identity, form, offset: self.size, length, seq: 0 });
        self.size += u64::from(length);
        self.file.write_all(text.as_bytes())
    }

    /// Gives each object the number in `ranks`, so that nothing depends on the order of the lines, and drops copies
    /// and the objects that have none.
    pub(super) fn sort(self, ranks: &[Option<u32>]) -> io::Result<Sorted> {
        let Self { file, mut entries, .. } = self;
        entries.retain_mut(|entry| {
            let Some(rank) = ranks[entry.object as usize] else { return false };
            entry.object = rank;
            true
        });
        keep_watches_in_order(&mut entries);
        let moment = |entry: &Entry| (entry.microseconds, entry.identity, entry.object, entry.form);
        // Of two copies, the one that was logged at the higher level stays.
        entries.sort_unstable_by_key(|entry| (moment(entry), std::cmp::Reverse(entry.length)));
        entries.dedup_by_key(|entry| moment(entry));
        for (seq, entry) in (0..).zip(&mut entries) {
            entry.seq = seq;
        }
        entries.sort_unstable_by_key(|entry| (entry.object, entry.seq));
        Ok(Sorted { file: file.into_inner()?, entries })
    }
}

/// A watched object's latest time goes when its manager loses its last field, so only the versions give the order.
fn keep_watches_in_order(entries: &mut [Entry]) {
    let mut watched: Vec<_> = entries.iter_mut().filter(|entry| entry.form != Form::AuditEvent).collect();
    watched.sort_unstable_by_key(|entry| (entry.object, entry.identity, entry.microseconds));
    for history in watched.chunk_by_mut(|one, next| one.object == next.object) {
        let mut latest = i64::MIN;
        for entry in history {
            latest = latest.max(entry.microseconds);
            entry.microseconds = latest;
        }
    }
}

impl Sorted {
    pub(super) fn text(&self, entry: &Entry) -> io::Result<String> {
        let mut file = &self.file;
        let mut bytes = vec![0; entry.length as usize];
        file.seek(SeekFrom::Start(entry.offset))?;
        file.read_exact(&mut bytes)?;
        String::from_utf8(bytes).map_err(io::Error::other)
    }
}
