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
    /// The revision at which it is shown the kinds that it lists meanwhile.
    lag: Option<u64>,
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

    /// The past revision for a list of this kind, if the server lags. The kind's events are then held back.
    pub(super) fn lagging_revision(&self, kind: &Text) -> Option<u64> {
        let lag = self.held.borrow().lag;
        lag.inspect(|_| self.hold_kind(kind))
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

    /// Until the events are let go, the operator's lists that accept any resourceVersion, as an informer's first does, show this
    /// revision. Returns the UIDs of all that has been made since.
    pub fn lag_at(&self, revision: u64) -> BTreeSet<Text> {
        self.traffic.held.send_modify(|held| held.lag = Some(revision));
        let history = self.lock().history.clone();
        let log = history.lock();
        let made = log.since(revision).filter(|change| change.before.is_none()).filter_map(|it| it.after.as_ref());
        made.map(|object| object.body.at("metadata.uid").str().into()).collect()
    }

    /// Lets the events go that an [`Interference`](crate::Interference) or a lag has held back. Returns whether any kind was held.
    pub fn release_kinds(&self) -> bool {
        let mut was_held = false;
        self.traffic.held.send_modify(|held| {
            was_held = !std::mem::take(&mut held.kinds).is_empty();
            held.lag = None;
        });
        was_held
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
