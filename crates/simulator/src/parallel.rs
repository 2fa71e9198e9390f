//! Work on several threads, with the results in the order of the input.
//!
//! A thread pool would give the results only once all were done, or in no order.

use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Mutex, PoisonError};
use std::thread;

/// How many results each thread may be ahead by. It bounds the memory that they hold.
const AHEAD_PER_THREAD: usize = 64;

/// Neighbouring items share data, and threads that count references to the same data slow each other down.
const MOST_IN_A_CHUNK: usize = AHEAD_PER_THREAD / 2;

/// With fewer, the last chunk would keep the other threads idle for long.
const LEAST_CHUNKS_PER_THREAD: usize = 32;

/// The results of one chunk. They come one by one, so that an error is seen before the rest of its chunk is done.
type ChunkResults<R> = Receiver<thread::Result<R>>;

/// Gives `take` the result of `work` for each item, using up to `jobs` threads. `items` should know its length.
///
/// What `take` sees does not depend on `jobs`: if `work` panics, that same panic goes on when its result is asked for.
/// Once `take` has returned, each thread stops at its next result.
pub fn map<T, R: Send, U>(
    items: impl IntoIterator<Item = T, IntoIter: Send>,
    jobs: usize,
    work: impl Fn(T) -> R + Sync,
    take: impl FnOnce(&mut dyn Iterator<Item = R>) -> U,
) -> U {
    let items = items.into_iter();
    let (count, _) = items.size_hint();
    let threads = jobs.min(count);
    if threads <= 1 {
        return take(&mut items.map(work));
    }
    let chunk_length = (count / threads / LEAST_CHUNKS_PER_THREAD).clamp(1, MOST_IN_A_CHUNK);
    let unclaimed = Mutex::new(items);
    thread::scope(|scope| {
        let (queue, chunks) = sync_channel(threads.saturating_mul(AHEAD_PER_THREAD).min(count) / chunk_length);
        let mut started = 0;
        while started < threads {
            let worker = Worker { unclaimed: &unclaimed, chunk_length, queue: queue.clone() };
            let work = &work;
            // A thread that the system refuses only costs time.
            if thread::Builder::new().spawn_scoped(scope, move || worker.run(work)).is_err() {
                break;
            }
            started += 1;
        }
        if started == 0 {
            let mut items = unclaimed.lock().unwrap_or_else(PoisonError::into_inner);
            return take(&mut items.by_ref().map(&work));
        }
        // The results end when the last worker drops its end of the queue.
        drop(queue);
        take(&mut chunks.into_iter().flatten().map(|result| result.unwrap_or_else(|panic| panic::resume_unwind(panic))))
    })
}

/// `items`, made on a thread of their own while the earlier ones are being used. That thread stops once they are dropped.
pub fn ahead<'scope, T: Send + 'scope>(
    scope: &'scope thread::Scope<'scope, '_>,
    mut items: impl Iterator<Item = T> + Send + 'scope,
) -> impl Iterator<Item = T> {
    let (sender, chunks) = sync_channel(AHEAD_PER_THREAD / MOST_IN_A_CHUNK);
    scope.spawn(move || {
        loop {
            let chunk: Vec<_> = items.by_ref().take(MOST_IN_A_CHUNK).collect();
            if chunk.is_empty() || sender.send(chunk).is_err() {
                break;
            }
        }
    });
    chunks.into_iter().flatten()
}

struct Worker<'a, I, R> {
    unclaimed: &'a Mutex<I>,
    chunk_length: usize,
    queue: SyncSender<ChunkResults<R>>,
}

impl<I: Iterator, R> Worker<'_, I, R> {
    fn run(&self, work: impl Fn(I::Item) -> R) {
        loop {
            let (results, receiver) = sync_channel(self.chunk_length);
            let Some(chunk) = self.claim(receiver) else { return };
            for item in chunk {
                let result = panic::catch_unwind(AssertUnwindSafe(|| work(item)));
                let has_panicked = result.is_err();
                if results.send(result).is_err() || has_panicked {
                    return;
                }
            }
        }
    }

    /// The next chunk, unless none is left or no more results are wanted. It waits while the queue is full.
    fn claim(&self, results: ChunkResults<R>) -> Option<Vec<I::Item>> {
        // The lock is held until the chunk is queued, which keeps the queue in the order of the input.
        let mut unclaimed = self.unclaimed.lock().unwrap_or_else(PoisonError::into_inner);
        let chunk: Vec<_> = unclaimed.by_ref().take(self.chunk_length).collect();
        if chunk.is_empty() || self.queue.send(results).is_err() {
            return None;
        }
        Some(chunk)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn results_keep_their_order() {
        for (count, jobs) in [(1000, 1), (1000, 2), (1000, 7), (3, 7), (0, 2)] {
            let doubled: Vec<usize> = map(0..count, jobs, |item| item * 2, |results| results.collect());
            assert_eq!(doubled, (0..count).map(|item| item * 2).collect::<Vec<_>>());
        }
    }

    #[test]
    fn a_result_does_not_wait_for_the_rest_of_its_chunk() {
        let first_is_taken = Barrier::new(2);
        let work = |item| {
            if item == 1 {
                first_is_taken.wait();
            }
            item
        };
        let first = map(0..1000, 2, work, |results| {
            let first = results.next();
            first_is_taken.wait();
            first
        });
        assert_eq!(first, Some(0));
    }

    #[test]
    fn work_stops_when_no_more_is_taken() {
        let begun = AtomicUsize::new(0);
        let first = map(0..u64::MAX, 2, |_| begun.fetch_add(1, Ordering::Relaxed), |results| results.next());
        assert!(first.is_some());
        assert!(begun.into_inner() <= 2 * AHEAD_PER_THREAD + MOST_IN_A_CHUNK);
    }

    #[test]
    fn the_first_panic_keeps_its_message_and_its_place() {
        for jobs in [1, 2, 7] {
            let mut taken = 0;
            let work = |item| assert!(item < 500, "item {item}");
            let run = AssertUnwindSafe(|| map(0..1000, jobs, work, |results| results.for_each(|()| taken += 1)));
            let panic = panic::catch_unwind(run).unwrap_err();
            assert_eq!((panic.downcast_ref::<String>().unwrap().as_str(), taken), ("item 500", 500));
        }
    }
}
