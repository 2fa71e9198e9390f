//! Work on several threads, with the results in the order of the input.

use std::iter::from_fn;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Mutex, PoisonError};
use std::thread;

use crate::error::Error;

/// How many results each thread may be ahead by. It bounds the memory that they hold.
const AHEAD_PER_THREAD: usize = 64;

/// Neighbouring items share data, and threads that count references to the same data slow each other down.
const MOST_IN_A_CHUNK: usize = AHEAD_PER_THREAD / 2;

/// With fewer, the last chunk would keep the other threads idle for long.
const LEAST_CHUNKS_PER_THREAD: usize = 32;

/// Gives `take` the result of `work` for each item. No more work is begun once `take` has returned.
pub(crate) fn map<T: Sync, R: Send, U>(
    items: &[T],
    jobs: usize,
    work: impl Fn(&T) -> R + Sync,
    take: impl FnOnce(&mut dyn Iterator<Item = R>) -> Result<U, Error>,
) -> Result<U, Error> {
    let threads = jobs.min(items.len());
    if threads <= 1 {
        return take(&mut items.iter().map(work));
    }
    let length = (items.len() / (threads * LEAST_CHUNKS_PER_THREAD)).clamp(1, MOST_IN_A_CHUNK);
    // Each chunk gets a slot for its results, and the slots queue in the order of the chunks.
    let (slots, queue) = sync_channel::<Receiver<Vec<R>>>(threads * AHEAD_PER_THREAD / length);
    let unclaimed = Mutex::new(items.chunks(length));
    let claim = || -> Option<(&[T], SyncSender<Vec<R>>)> {
        let mut unclaimed = unclaimed.lock().unwrap_or_else(PoisonError::into_inner);
        let (chunk, (results, slot)) = (unclaimed.next()?, sync_channel(1));
        slots.send(slot).ok().map(|()| (chunk, results))
    };
    let worker =
        || from_fn(claim).try_for_each(|(chunk, results)| results.send(chunk.iter().map(&work).collect()).ok());
    thread::scope(|scope| {
        let queue = queue;
        for _ in 0..threads {
            thread::Builder::new().spawn_scoped(scope, worker).map_err(Error::Threads)?;
        }
        // A slot stays empty only if its thread has panicked, which the scope then passes on.
        take(&mut queue.iter().take(items.chunks(length).len()).map_while(|slot| slot.recv().ok()).flatten())
    })
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn results_keep_their_order() {
        let items: Vec<usize> = (0..1000).collect();
        for jobs in [1, 2, 7] {
            let doubled = map(&items, jobs, |item| item * 2, |results| Ok(results.collect::<Vec<_>>())).ok();
            assert_eq!(doubled, Some(items.iter().map(|item| item * 2).collect()));
        }
    }

    #[test]
    fn work_stops_when_no_more_is_taken() {
        let begun = AtomicUsize::new(0);
        let first = map(&[(); 1000], 2, |()| _ = begun.fetch_add(1, Ordering::Relaxed), |results| Ok(results.next()));
        assert_eq!(first.ok(), Some(Some(())));
        assert!(begun.into_inner() <= 2 * AHEAD_PER_THREAD + MOST_IN_A_CHUNK);
    }
}
