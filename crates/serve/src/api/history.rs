//! The latest changes, which watches follow and by which a list goes back in time.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use reconcile_sim_apiserver::{Answer, Object, Resource, Server, Status, Target};
use reconcile_sim_tree::Text;
use tokio::sync::watch;

const MOST_CHANGES: usize = 10_000;
const MOST_BYTES: usize = 64 << 20;

/// A real server takes about this long over the second write of a Pod's delete. Controllers count on it to find the
/// marked Pod in their caches, and their tests on being answered only afterwards.
pub(super) const BETWEEN_MARK_AND_REMOVAL: Duration = Duration::from_millis(5);

pub(super) const DEFINITION: &str = "CustomResourceDefinition";

/// What one resourceVersion did.
pub(super) struct Change {
    pub(super) revision: u64,
    pub(super) target: Target,
    pub(super) before: Option<Object>,
    pub(super) after: Option<Object>,
    /// Whether it marks a Pod that the same request went on to remove.
    pub(super) precedes_removal: bool,
    /// An estimate of the memory that it holds.
    pub(super) bytes: usize,
    /// Its lines in a watch, by event type and API version.
    printed: Mutex<Vec<(&'static str, Text, Bytes)>>,
}

impl Change {
    /// Only the first watcher to ask for a line prints it.
    pub(super) fn line(&self, event_type: &'static str, api_version: &Text, print: impl FnOnce() -> Bytes) -> Bytes {
        let mut printed = self.printed.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((.., line)) = printed.iter().find(|held| held.0 == event_type && held.1 == *api_version) {
            return line.clone();
        }
        let line = print();
        printed.push((event_type, api_version.clone(), line.clone()));
        line
    }
}

/// It has a lock of its own, so a watcher does not wait for a write to be handled.
#[derive(Clone)]
pub(super) struct History(Arc<Mutex<Log>>);

impl History {
    /// It starts with the objects that `server` has.
    pub(super) fn of(server: &Server) -> Self {
        let mut first_objects: Vec<_> = server.objects().cloned().collect();
        first_objects.sort_by_key(|object| object.body.at("metadata.resourceVersion").str().parse::<u64>().ok());
        let mut log = Log::default();
        first_objects.iter().for_each(|object| log.record(None, Some(object), false));
        Self(Arc::new(Mutex::new(log)))
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Log> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
pub(super) struct Log {
    /// That of the last change.
    pub(super) revision: u64,
    changes: VecDeque<Arc<Change>>,
    bytes: usize,
    kinds: BTreeMap<Text, Kind>,
}

/// Kinds are kept apart, so that a busy one neither wakes nor expires the watchers of a quiet one.
#[derive(Default)]
struct Kind {
    last_change: u64,
    last_forgotten: u64,
    news: watch::Sender<()>,
}

impl Log {
    /// Must hear of every write, in order.
    pub(super) fn record_answer(&mut self, answer: &Answer) {
        const VERSION: &str = "metadata.resourceVersion";
        let (before, after) = (answer.before.as_ref(), answer.after.as_ref());
        // The delete of a Pod takes two revisions, and controllers wait for the first, which marks it.
        if let (Some(_), None, Ok(last)) = (before, after, &answer.result)
            && last.body.at(VERSION).str().parse() == Ok(self.revision + 2)
        {
            let mut marked = last.clone();
            marked.body.set(VERSION, (self.revision + 1).to_string());
            self.record(before, Some(&marked), true);
            return self.record(Some(&marked), None, false);
        }
        self.record(before, after, false);
    }

    fn record(&mut self, before: Option<&Object>, after: Option<&Object>, precedes_removal: bool) {
        let [old, new] = [before, after].map(|object| object.map(|object| object.body.at("metadata.resourceVersion")));
        let Some(object) = after.or(before).filter(|_| old != new) else {
            return;
        };
        let (target, before, after) = (Target::of(&object.body), before.cloned(), after.cloned());
        // Any watch of a custom kind may have to end with its CRD.
        let concerned = self.kinds.iter().filter(|(kind, _)| **kind == target.kind || target.kind == DEFINITION);
        concerned.for_each(|(_, kind)| kind.news.send_replace(()));

        let bytes = before.iter().chain(&after).map(|object| object.body.footprint()).sum();
        self.revision += 1;
        self.bytes += bytes;
        self.kinds.entry(target.kind.clone()).or_default().last_change = self.revision;
        let change = Change {
            revision: self.revision,
            target,
            before,
            after,
            precedes_removal,
            bytes,
            printed: Mutex::default(),
        };
        self.changes.push_back(Arc::new(change));
        while (self.changes.len() > MOST_CHANGES || self.bytes > MOST_BYTES)
            && let Some(oldest) = self.changes.pop_front()
        {
            self.bytes -= oldest.bytes;
            self.kinds.entry(oldest.target.kind.clone()).or_default().last_forgotten = oldest.revision;
        }
    }

    /// Is marked as changed when there may be news for a watcher of this kind.
    pub(super) fn news(&mut self, resource: &Resource) -> watch::Receiver<()> {
        self.kinds.entry(resource.kind.clone()).or_default().news.subscribe()
    }

    /// The revision of the last change to an object of this kind.
    pub(super) fn last_change(&self, kind: &str) -> u64 {
        self.kinds.get(kind).map_or(0, |kind| kind.last_change)
    }

    /// Whether every change to a kind after this revision is still here.
    pub(super) fn reaches(&self, kind: &str, revision: u64) -> Result<(), Status> {
        let oldest = self.kinds.get(kind).map_or(0, |kind| kind.last_forgotten);
        if revision < oldest {
            return Err(Status::new(410, "Expired", format!("too old resource version: {revision} ({oldest})")));
        }
        Ok(())
    }

    /// The changes after a revision, oldest first.
    pub(super) fn since(&self, revision: u64) -> impl Iterator<Item = &Arc<Change>> {
        self.changes.range(self.changes.partition_point(|change| change.revision <= revision)..)
    }
}
