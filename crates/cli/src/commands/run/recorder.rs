//! The thread that stores a run's writes while it goes on.

use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::JoinHandle;

use reconcile_sim_journal::{Batch, Batcher, Error, Journal, Origin};
use reconcile_sim_live::WriteSink;
use reconcile_sim_simulator::{Run, WriteRecord};

const BATCH_BYTES: usize = 1 << 20;

pub(super) struct Recorder {
    run: i64,
    thread: JoinHandle<Result<Journal, Error>>,
}

impl Recorder {
    /// Whoever sends batches faster than they are stored has to wait.
    pub(super) fn start(mut journal: Journal, origin: Origin) -> Result<(Self, WriteSink), Error> {
        let (run, (store, batches)) = (journal.start_observed(origin)?, sync_channel(2));
        let record =
            move || batches.iter().try_for_each(|batch| journal.extend_observed(run, &batch)).map(|()| journal);
        let mut batches = Batches(Batcher::default(), store);
        Ok((Self { run, thread: std::thread::spawn(record) }, Box::new(move |write| batches.add(write))))
    }

    /// The sink must have been dropped.
    pub(super) fn conclude(self, origin: Origin, verdict: &Run) -> Result<(), Error> {
        let mut journal = self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        journal.conclude(self.run, origin, verdict)
    }
}

struct Batches(Batcher, SyncSender<Batch>);

impl Batches {
    fn add(&mut self, write: &WriteRecord) {
        if self.0.add(write) > BATCH_BYTES {
            self.send();
        }
    }

    fn send(&mut self) {
        // If the journal has failed, its thread has the error to tell.
        let _ = self.1.send(self.0.take());
    }
}

impl Drop for Batches {
    fn drop(&mut self) {
        self.send();
    }
}
