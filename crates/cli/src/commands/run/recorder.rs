//! The thread that stores a run's writes while it goes on.

use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::JoinHandle;

use reconcile_sim_journal::{Batch, Error, Journal, Origin};
use reconcile_sim_simulator::Run;

pub(super) struct Recorder {
    run: i64,
    thread: JoinHandle<Result<Journal, Error>>,
}

impl Recorder {
    /// Whoever sends batches faster than they are stored has to wait.
    pub(super) fn start(mut journal: Journal, origin: Origin) -> Result<(Self, SyncSender<Batch>), Error> {
        let (run, (store, batches)) = (journal.start_observed(origin)?, sync_channel(2));
        let record =
            move || batches.iter().try_for_each(|batch| journal.extend_observed(run, &batch)).map(|()| journal);
        Ok((Self { run, thread: std::thread::spawn(record) }, store))
    }

    /// The sender must have been dropped.
    pub(super) fn conclude(self, origin: Origin, verdict: &Run) -> Result<(), Error> {
        let mut journal = self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        journal.conclude(self.run, origin, verdict)
    }
}
