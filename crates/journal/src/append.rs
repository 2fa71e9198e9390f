//! Storing whole runs on a thread of its own, while the next ones are played.

use std::sync::mpsc::sync_channel;
use std::thread;

use crate::{Error, Journal, Record, insert};

/// How much goes into one transaction. A commit costs as much as hundreds of rows.
const BATCH_BYTES: usize = 2 << 20;

impl Journal {
    /// Stores the runs in their order. After an error, those of the batches before it are stored.
    pub fn append(&mut self, records: impl IntoIterator<Item = Record>) -> Result<(), Error> {
        let (batches, to_store) = sync_channel::<Vec<Record>>(1);
        thread::scope(|scope| {
            let storing = scope.spawn(|| to_store.into_iter().try_for_each(|batch| self.store(&batch)));
            let (mut batch, mut bytes) = (Vec::new(), 0);
            for record in records {
                bytes += record.size();
                batch.push(record);
                if bytes >= BATCH_BYTES {
                    bytes = 0;
                    if batches.send(std::mem::take(&mut batch)).is_err() {
                        break;
                    }
                }
            }
            if !batch.is_empty() {
                // If nobody takes it, storing has failed and says why.
                let _ = batches.send(batch);
            }
            drop(batches);
            storing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn store(&mut self, batch: &[Record]) -> Result<(), Error> {
        self.commit(|transaction| batch.iter().try_for_each(|record| insert::run(transaction, record).map(drop)))
    }
}
