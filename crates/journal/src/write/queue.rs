//! The queue in front of the thread that stores. Unlike a channel it is bounded in bytes, and wakes that thread once for
//! a commit and not once for each write.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use reconcile_sim_simulator::WriteRecord;

use super::rows::Batch;

/// How many bytes fill the queue, and so go into one commit. A commit costs as much as hundreds of rows.
pub(super) const CAPACITY: usize = 2 << 20;
/// Live writes go on beyond that, so that a server's clients do not wait for each commit and checkpoint.
const LIVE_CAPACITY: usize = 32 << 20;
/// How long a live write waits for others to share its commit.
const GATHER: Duration = Duration::from_millis(200);

#[expect(clippy::large_enum_variant, reason = "either holds far more on the heap")]
pub(super) enum Entry {
    Rows(Batch),
    Write(Arc<WriteRecord>),
}

impl Entry {
    fn bytes(&self) -> usize {
        match self {
            Self::Rows(batch) => batch.bytes(),
            Self::Write(write) => {
                // The object before is the one after an earlier write, and was counted there.
                let object = if write.after.exists() { &write.after } else { &write.before };
                size_of::<WriteRecord>() + write.request.footprint() + object.body().footprint()
            }
        }
    }
}

#[derive(Default)]
pub(super) struct Queue {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    entries: Vec<Entry>,
    bytes: usize,
    has_live_write: bool,
    is_closed: bool,
}

/// Dropping it closes the queue, so that nobody waits for a thread that has failed.
pub(super) struct Receiver(Arc<Queue>);

pub(super) fn new() -> (Arc<Queue>, Receiver) {
    let queue = Arc::<Queue>::default();
    (Arc::clone(&queue), Receiver(queue))
}

impl Queue {
    /// Waits for room. A closed queue drops the entry.
    pub(super) fn push(&self, entry: Entry) {
        let bytes = entry.bytes();
        let room = if matches!(entry, Entry::Write(_)) { LIVE_CAPACITY } else { CAPACITY };
        let is_full = |state: &mut State| state.bytes >= room && !state.is_closed;
        let mut state = self.changed.wait_while(self.lock(), is_full).unwrap_or_else(PoisonError::into_inner);
        if state.is_closed {
            return;
        }
        state.has_live_write |= matches!(entry, Entry::Write(_));
        state.entries.push(entry);
        state.bytes += bytes;
        if state.bytes >= CAPACITY {
            self.changed.notify_all();
        }
    }

    pub(super) fn close(&self) {
        self.lock().is_closed = true;
        self.changed.notify_all();
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Receiver {
    /// All entries, once they are due. None when the queue is closed and empty.
    ///
    /// The clock counts only for live writes, so a replay makes the same commits, and the same file, every time.
    pub(super) fn take(&self) -> Option<Vec<Entry>> {
        let Self(queue) = self;
        let mut state = queue.lock();
        while state.bytes < CAPACITY && !state.is_closed {
            let (woken, wait) = queue.changed.wait_timeout(state, GATHER).unwrap_or_else(PoisonError::into_inner);
            state = woken;
            if wait.timed_out() && state.has_live_write {
                break;
            }
        }
        if state.entries.is_empty() {
            return None;
        }
        state.bytes = 0;
        state.has_live_write = false;
        queue.changed.notify_all();
        Some(std::mem::take(&mut state.entries))
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        self.0.close();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write_of(bytes: usize) -> Entry {
        Entry::Write(Arc::new(WriteRecord { request: "x".repeat(bytes).into(), ..WriteRecord::default() }))
    }

    #[test]
    fn a_full_queue_takes_no_more_until_it_is_emptied() {
        let (queue, receiver) = new();
        let sender = std::thread::spawn(move || {
            (0..3).for_each(|_| queue.push(write_of(LIVE_CAPACITY)));
            queue.close();
        });
        let lengths: Vec<_> = std::iter::from_fn(|| receiver.take()).map(|entries| entries.len()).collect();
        assert_eq!(lengths, [1, 1, 1]);
        sender.join().unwrap();
    }

    #[test]
    fn nobody_waits_for_a_receiver_that_is_gone() {
        let (queue, receiver) = new();
        queue.push(write_of(LIVE_CAPACITY));
        drop(receiver);
        queue.push(write_of(1));
        assert_eq!(queue.lock().entries.len(), 1);
    }
}
