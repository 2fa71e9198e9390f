//! Numbered pieces of work on several threads, without a thread pool in the build of whoever uses the library.

use std::sync::Mutex;
use std::thread;

struct Progress<T, E> {
    next: u64,
    total: T,
    error: Option<(u64, E)>,
}

/// Does the work for each number below `count`, and adds the results in no particular order. The first error stops it.
/// Numbers are handed out in order, so the error returned, that of the lowest, does not depend on `jobs`.
pub(super) fn fold<T: Default + Send, R, E: Send>(
    count: u64,
    jobs: usize,
    work: impl Fn(u64) -> Result<R, E> + Sync,
    add: impl Fn(&mut T, R) + Sync,
) -> Result<T, E> {
    const UNPOISONED: &str = "adding a result does not panic";
    let shared = Mutex::new(Progress { next: 0, total: T::default(), error: None });
    let take = || {
        let mut progress = shared.lock().expect(UNPOISONED);
        let number = progress.next;
        (number < count && progress.error.is_none()).then(|| progress.next += 1).map(|()| number)
    };
    let worker = || {
        while let Some(number) = take() {
            let result = work(number);
            let mut progress = shared.lock().expect(UNPOISONED);
            match result {
                Ok(result) => add(&mut progress.total, result),
                Err(_) if progress.error.as_ref().is_some_and(|(lowest, _)| *lowest < number) => {}
                Err(error) => progress.error = Some((number, error)),
            }
        }
    };
    thread::scope(|scope| {
        // This thread works too, so one that cannot be started only costs time.
        let helpers =
            (1..count.min(jobs as u64)).map_while(|_| thread::Builder::new().spawn_scoped(scope, worker).ok());
        let helpers: Vec<_> = helpers.collect();
        worker();
        // A strategy that panics keeps its own message.
        if let Some(panic) = helpers.into_iter().find_map(|helper| helper.join().err()) {
            std::panic::resume_unwind(panic);
        }
    });
    let Progress { total, error, .. } = shared.into_inner().expect(UNPOISONED);
    error.map_or(Ok(total), |(_, error)| Err(error))
}
