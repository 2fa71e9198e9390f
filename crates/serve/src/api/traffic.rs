//! What is under way between the server and the program under test, and holding back its watch events.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use reconcile_sim_tree::Text;
use tokio::sync::watch;

use super::Api;

#[derive(Default)]
pub(super) struct Traffic {
    open_requests: AtomicUsize,
    /// Each watch's kind, and its cursor for as long as it is open.
    watches: Mutex<Vec<(Text, Weak<AtomicU64>)>>,
    held: watch::Sender<Held>,
}

/// Which of the operator's watch events are held back.
#[derive(Default)]
struct Held {
    all: bool,
    kinds: BTreeSet<Text>,
}

impl Held {
    fn covers(&self, kind: &Text) -> bool {
        self.all || self.kinds.contains(kind)
    }
}

/// It counts until it is dropped, which may be before the answer.
pub(super) struct OpenRequest<'a>(&'a Traffic);

impl Drop for OpenRequest<'_> {
    fn drop(&mut self) {
        self.0.open_requests.fetch_sub(1, Ordering::Relaxed);
    }
}

/// One watch's part in the traffic.
pub(super) struct Delivery {
    cursor: Arc<AtomicU64>,
    kind: Text,
    held: watch::Receiver<Held>,
}

impl Traffic {
    pub(super) fn open_request(&self) -> OpenRequest<'_> {
        self.open_requests.fetch_add(1, Ordering::Relaxed);
        OpenRequest(self)
    }

    pub(super) fn open_watch(&self, kind: &Text) -> Delivery {
        let cursor = Arc::default();
        let mut watches = self.watches.lock().unwrap_or_else(PoisonError::into_inner);
        watches.retain(|(_, cursor)| cursor.strong_count() > 0);
        watches.push((kind.clone(), Arc::downgrade(&cursor)));
        Delivery { cursor, kind: kind.clone(), held: self.held.subscribe() }
    }

    pub(super) fn hold_kind(&self, kind: &Text) {
        self.held.send_modify(|held| _ = held.kinds.insert(kind.clone()));
    }
}

impl Delivery {
    /// All changes up to this revision have been sent.
    pub(super) fn reach(&self, revision: u64) {
        self.cursor.store(revision, Ordering::Relaxed);
    }

    pub(super) async fn wait_until_released(&mut self) {
        // An error means that the server is gone, and with it whoever held the events.
        let _ = self.held.wait_for(|held| !held.covers(&self.kind)).await;
    }
}

impl Api {
    /// Holds back the operator's watch events, or lets them go again. None is lost.
    pub fn hold_watch_events(&self, is_held: bool) {
        self.traffic.held.send_modify(|held| held.all = is_held);
    }

    /// Lets the events go that an [`Interference`](crate::Interference) has held back.
    pub fn release_kinds(&self) {
        self.traffic.held.send_modify(|held| held.kinds.clear());
    }

    /// Whether the operator waits for an answer, or has yet to be sent an event while not all are being held back.
    pub fn has_traffic(&self) -> bool {
        if self.traffic.open_requests.load(Ordering::Relaxed) > 0 {
            return true;
        }
        if self.traffic.held.borrow().all {
            return false;
        }
        let history = self.lock().history.clone();
        let watches = self.traffic.watches.lock().unwrap_or_else(PoisonError::into_inner);
        watches.iter().any(|(kind, cursor)| {
            cursor.upgrade().is_some_and(|cursor| cursor.load(Ordering::Relaxed) < history.lock().last_change(kind))
        })
    }
}
