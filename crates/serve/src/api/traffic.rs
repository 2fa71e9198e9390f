//! What is under way between the server and the program under test, and holding back its watch events.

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
    is_held: watch::Sender<bool>,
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
    is_held: watch::Receiver<bool>,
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
        Delivery { cursor, is_held: self.is_held.subscribe() }
    }
}

impl Delivery {
    /// All changes up to this revision have been sent.
    pub(super) fn reach(&self, revision: u64) {
        self.cursor.store(revision, Ordering::Relaxed);
    }

    pub(super) async fn wait_until_released(&mut self) {
        // An error means that the server is gone, and with it whoever held the events.
        let _ = self.is_held.wait_for(|is_held| !is_held).await;
    }
}

impl Api {
    /// Holds back the operator's watch events, or lets them go again. None is lost.
    pub fn hold_watch_events(&self, is_held: bool) {
        self.traffic.is_held.send_replace(is_held);
    }

    /// Whether the operator waits for an answer, or has yet to be sent an event that is not being held back.
    pub fn has_traffic(&self) -> bool {
        if self.traffic.open_requests.load(Ordering::Relaxed) > 0 {
            return true;
        }
        if *self.traffic.is_held.borrow() {
            return false;
        }
        let history = self.lock().history.clone();
        let watches = self.traffic.watches.lock().unwrap_or_else(PoisonError::into_inner);
        watches.iter().any(|(kind, cursor)| {
            cursor.upgrade().is_some_and(|cursor| cursor.load(Ordering::Relaxed) < history.lock().last_change(kind))
        })
    }
}
