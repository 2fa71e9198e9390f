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

/// Gives `take` the result of `work` for each item. Once `take` has returned, each thread stops at its next result.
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
    let (slots, queue) = sync_channel::<Receiver<R>>(threads * AHEAD_PER_THREAD / length);
    let unclaimed = Mutex::new(items.chunks(length));
    let claim = || -> Option<(&[T], SyncSender<R>)> {
        let mut unclaimed = unclaimed.lock().unwrap_or_else(PoisonError::into_inner);
        let (chunk, (results, slot)) = (unclaimed.next()?, sync_channel(length));
        slots.send(slot).ok().map(|()| (chunk, results))
    };
    // Results go one by one, so that an error is seen before the rest of its chunk is done.
    let fill =
        |(chunk, results): (&[T], SyncSender<R>)| chunk.iter().try_for_each(|item| results.send(work(item)).ok());
    let worker = || from_fn(claim).try_for_each(fill);
    thread::scope(|scope| {
        let queue = queue;
        for _ in 0..threads {
            thread::Builder::new().spawn_scoped(scope, worker).map_err(Error::Threads)?;
        }
        let results = items.chunks(length).zip(queue).flat_map(|(chunk, slot)| chunk.iter().map(move |_| slot.recv()));
        // A result stays away only if its thread has panicked, which the scope then passes on.
        take(&mut results.map_while(Result::ok))
    })
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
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
    fn a_result_does_not_wait_for_the_rest_of_its_chunk() {
        let (items, taken): (Vec<usize>, _) = ((0..1000).collect(), Barrier::new(2));
        let work = |item: &usize| *item == 1 && taken.wait().is_leader();
        let first = map(&items, 2, work, |results| Ok(results.next().inspect(|_| _ = taken.wait())));
        assert_eq!(first.ok(), Some(Some(false)));
    }

    #[test]
    fn work_stops_when_no_more_is_taken() {
        let begun = AtomicUsize::new(0);
        let first = map(&[(); 1000], 2, |()| _ = begun.fetch_add(1, Ordering::Relaxed), |results| Ok(results.next()));
        assert_eq!(first.ok(), Some(Some(())));
        assert!(begun.into_inner() <= 2 * AHEAD_PER_THREAD + MOST_IN_A_CHUNK);
    }
}
