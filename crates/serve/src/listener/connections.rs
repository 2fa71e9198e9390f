//! The open connections. There is always room for one more, since another is closed for it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::oneshot;

/// Fewer than the 1,024 files that a process may commonly have open.
const MOST_CONNECTIONS: usize = 1000;

#[derive(Clone, Default)]
pub(super) struct Connections(Arc<Mutex<Table>>);

#[derive(Default)]
struct Table {
    /// Counts connections and requests, to order them.
    clock: u64,
    open: BTreeMap<u64, Entry>,
}

struct Entry {
    last_heard: u64,
    is_watching: bool,
    /// Dropping it closes the connection.
    _lease: oneshot::Sender<()>,
}

impl Connections {
    /// The future ends when the connection must give way.
    pub(super) fn admit(&self) -> (Seat, impl Future + use<>) {
        if self.lock().open.len() >= MOST_CONNECTIONS {
            self.close_one();
        }
        let (lease, revoked) = oneshot::channel();
        let mut table = self.lock();
        table.clock += 1;
        let number = table.clock;
        table.open.insert(number, Entry { last_heard: number, is_watching: false, _lease: lease });
        (Seat { connections: self.clone(), number }, revoked)
    }

    /// Closes the one that has been silent longest. Watches are spared while they are at most three in four.
    pub(super) fn close_one(&self) {
        let open = &mut self.lock().open;
        let watches_crowd = open.values().filter(|entry| entry.is_watching).count() * 4 > open.len() * 3;
        let candidates = open.iter().filter(|(_, entry)| entry.is_watching == watches_crowd);
        if let Some((&number, _)) = candidates.min_by_key(|(_, entry)| entry.last_heard) {
            open.remove(&number);
        }
    }

    fn lock(&self) -> MutexGuard<'_, Table> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One connection's place, which is free again when this is dropped.
pub(super) struct Seat {
    connections: Connections,
    number: u64,
}

impl Seat {
    pub(super) fn note_request(&self, is_watching: bool) {
        let table = &mut *self.connections.lock();
        table.clock += 1;
        if let Some(entry) = table.open.get_mut(&self.number) {
            (entry.last_heard, entry.is_watching) = (table.clock, is_watching);
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.connections.lock().open.remove(&self.number);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn closed_for_one_more(is_watching: impl Fn(usize) -> bool) -> Vec<usize> {
        let connections = Connections::default();
        let (seats, revoked): (Vec<_>, Vec<_>) = (0..MOST_CONNECTIONS).map(|_| connections.admit()).unzip();
        seats.iter().enumerate().for_each(|(index, seat)| seat.note_request(is_watching(index)));
        seats[0].note_request(is_watching(0));
        let _newcomer = connections.admit();
        revoked.into_iter().enumerate().filter_map(|(index, revoked)| revoked.now_or_never().map(|_| index)).collect()
    }

    #[test]
    fn the_longest_silent_gives_way() {
        assert_eq!(closed_for_one_more(|_| false), [1]);
        assert_eq!(closed_for_one_more(|index| index < 750), [750]);
        assert_eq!(closed_for_one_more(|index| index >= 100), [100]);
    }
}
