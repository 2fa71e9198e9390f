//! Writing runs: begin one, add its write records, and finish it with its findings.
//!
//! A [`RowBuilder`] makes rows of those three steps, and a bounded queue takes them to the one thread that stores them.
//! Commands differ only in which thread builds the rows.

mod bodies;
mod builder;
mod insert;
mod patches;
mod queue;
mod rows;
mod store;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use reconcile_sim_simulator::{Finding, Note, Run, Source, WriteRecord};

pub(crate) use self::bodies::Body;
use self::builder::RowBuilder;
pub(crate) use self::insert::body_id;
use self::queue::{Entry, Queue, Receiver};
use self::rows::Batch;
use self::store::Store;
use crate::error::{Cause, Error};
use crate::file;

/// What is known of a run when it begins.
#[derive(Debug, Clone, Copy)]
pub struct RunInfo<'a> {
    /// Where its writes are seen.
    pub source: Source,
    /// The trace's name.
    pub trace: &'a str,
    /// The strategy's name, unless the writes came from real clients.
    pub strategy: Option<&'a str>,
    /// The real client that is judged, if one is.
    pub writer: Option<&'a str>,
    /// The version that the server modelled.
    pub kubernetes: &'a str,
    /// Each event's JSON, as in a trace file.
    pub events: &'a [String],
}

impl<'a> RunInfo<'a> {
    /// One with no strategy, writer or events.
    pub fn new(source: Source, trace: &'a str, kubernetes: &'a str) -> Self {
        Self { source, trace, strategy: None, writer: None, kubernetes, events: &[] }
    }
}

/// What is known of a run when it has ended, as in a [`Run`].
#[derive(Debug, Clone, Copy, Default)]
#[allow(missing_docs)]
pub struct Verdict<'a> {
    pub fixed_point: bool,
    pub reads: usize,
    pub dry_runs: usize,
    pub findings: &'a [Finding],
    pub notes: &'a [Note],
    /// A JSON document for the page. It is shown as it is, so it must hold no Secret's value.
    pub summary: Option<&'a str>,
}

/// The rows of a run that has ended. Printing, diffing and hashing are done by the thread that played it.
pub struct PreparedRun(Batch);

impl PreparedRun {
    /// Begins the run, adds its writes and finishes it.
    pub fn new(info: RunInfo, run: &Run, summary: Option<&str>) -> Self {
        let mut rows = RowBuilder::begin(info);
        for write in &run.writes {
            rows.add(write);
        }
        let Run { fixed_point, reads, dry_runs, ref findings, ref notes, .. } = *run;
        rows.finish(Verdict { fixed_point, reads, dry_runs, findings, notes, summary });
        Self(rows.take())
    }
}

/// A journal that is open for writing. A run is marked as finished only once it is stored whole.
pub struct Journal {
    path: PathBuf,
    store: Store,
    queue: Arc<Queue>,
    receiver: Receiver,
}

impl Journal {
    /// Opens a journal, or makes one where there is no file or an empty one. Any other file is left as it was.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let connection = file::open(path).map_err(Error::at(path))?;
        let (queue, receiver) = queue::new();
        Ok(Self { path: path.into(), store: Store::new(connection), queue, receiver })
    }

    /// Stores runs that have ended, in their order and many to a commit. After an error, the earlier commits stay.
    pub fn append(self, runs: impl IntoIterator<Item = PreparedRun>) -> Result<(), Error> {
        let thread = self.spawn(RowBuilder::default());
        for PreparedRun(batch) in runs {
            thread.queue.push(Entry::Rows(batch));
            if thread.has_ended() {
                break;
            }
        }
        thread.join()
    }

    /// Begins a run that is stored as it goes. A live one is in the file when this returns.
    pub fn begin(mut self, info: RunInfo) -> Result<OpenRun, Error> {
        let mut rows = RowBuilder::begin(info);
        self.store.insert(vec![rows.take()]).map_err(Error::at(&self.path))?;
        Ok(OpenRun { thread: self.spawn(rows.clone()), rows })
    }

    /// For a server to add writes to the run that is begun on this journal.
    pub fn sender(&self) -> WriteSender {
        WriteSender(Arc::clone(&self.queue))
    }

    /// `sent` builds the rows of the writes that come from a [`WriteSender`].
    fn spawn(self, sent: RowBuilder) -> StoreThread {
        let Self { path, store, queue, receiver } = self;
        StoreThread { path, queue, handle: Some(thread::spawn(move || store_all(&receiver, sent, store))) }
    }
}

/// A run that has begun. Its writes come either from [`add`](Self::add) or from a [`WriteSender`].
pub struct OpenRun {
    rows: RowBuilder,
    thread: StoreThread,
}

impl OpenRun {
    /// Builds the write's row on this thread. It waits if the queue is full.
    pub fn add(&mut self, write: &WriteRecord) {
        self.rows.add(write);
        if self.rows.bytes() >= queue::CAPACITY {
            self.thread.queue.push(Entry::Rows(self.rows.take()));
        }
    }

    /// Whether nothing more can be stored. [`finish`](Self::finish) then says why.
    pub fn has_failed(&self) -> bool {
        self.thread.has_ended()
    }

    /// Returns once the whole run is stored. A log's findings go to a further run for each of their writers.
    pub fn finish(mut self, verdict: Verdict) -> Result<(), Error> {
        self.rows.finish(verdict);
        self.thread.queue.push(Entry::Rows(self.rows.take()));
        self.thread.join()
    }
}

/// Adds writes whose clients are waiting for an answer, and so leaves their rows to the journal's thread.
pub struct WriteSender(Arc<Queue>);

impl WriteSender {
    /// The write is committed within about 0.2 s. This waits if the queue is full.
    pub fn add(&self, write: Arc<WriteRecord>) {
        self.0.push(Entry::Write(write));
    }
}

struct StoreThread {
    path: PathBuf,
    queue: Arc<Queue>,
    handle: Option<JoinHandle<Result<(), Cause>>>,
}

impl StoreThread {
    fn has_ended(&self) -> bool {
        self.handle.as_ref().is_none_or(JoinHandle::is_finished)
    }

    fn join(mut self) -> Result<(), Error> {
        self.queue.close();
        let Some(handle) = self.handle.take() else { return Ok(()) };
        let result = handle.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        result.map_err(Error::at(&self.path))
    }
}

/// A command that gives up has an error of its own to tell, but the file must still be closed.
impl Drop for StoreThread {
    fn drop(&mut self) {
        self.queue.close();
        if let Some(handle) = self.handle.take() {
            let _ = handle.join();
        }
    }
}

fn store_all(receiver: &Receiver, mut sent: RowBuilder, mut store: Store) -> Result<(), Cause> {
    while let Some(entries) = receiver.take() {
        let mut batches = Vec::new();
        for entry in entries {
            match entry {
                Entry::Write(write) => sent.add(&write),
                Entry::Rows(batch) => {
                    batches.extend(sent.has_writes().then(|| sent.take()));
                    batches.push(batch);
                }
            }
        }
        batches.extend(sent.has_writes().then(|| sent.take()));
        store.insert(batches)?;
    }
    store.close()
}
