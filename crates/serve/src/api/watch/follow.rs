//! One watch, from its first events to its end.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use reconcile_sim_apiserver::{Object, Status, group_of};
use tokio::sync::watch::Receiver;
use tokio::time::{Instant, sleep, timeout_at};

use super::events::Events;
use crate::api::call::Call;
use crate::api::history::{BETWEEN_MARK_AND_REMOVAL, Change, DEFINITION, History};
use crate::api::list_options::{ListOptions, check_reached};
use crate::api::route::Route;
use crate::api::selection::Selection;
use crate::api::state::State;
use crate::api::traffic::Delivery;
use crate::api::view::View;

/// A frame takes no further event once it is this large.
const FRAME_BYTES: usize = 64 << 10;
const BOOKMARK_PERIOD: Duration = Duration::from_secs(60);
/// A last bookmark comes this long before the timeout, so that the client resumes from a recent version.
const LAST_BOOKMARK_LEAD: Duration = Duration::from_secs(2);

pub(super) struct Watch {
    events: Events,
    history: History,
    news: Receiver<()>,
    /// The objects that are yet to be sent as ADDED, and the line that follows them.
    initial: std::vec::IntoIter<Object>,
    after_initial: Option<Bytes>,
    has_sent_a_mark: bool,
    /// The revision that the client has already, which no bookmark repeats.
    start: u64,
    /// The revision up to which the history has been read.
    cursor: u64,
    /// The server's revision when the watch was opened.
    opened: u64,
    /// The name of the kind's CRD, if it has one.
    definition: Option<String>,
    deadline: Option<Instant>,
    next_bookmark: Option<Instant>,
    is_over: bool,
    /// For a watch of the operator's.
    delivery: Option<Delivery>,
}

impl Watch {
    pub(super) fn open(state: &State, route: &Route, call: &Call, delivery: Option<Delivery>) -> Result<Self, Status> {
        let events = Events { selection: Selection::new(&state.server, route, call)?, view: View::of(call)? };
        let (options, resource) = (ListOptions::of(call, true)?, &route.resource);
        let (opened, version) = (state.server.revision(), options.version.filter(|version| *version != 0));
        let wants_bookmarks = call.flag("allowWatchBookmarks") == Some(true);
        let mut watch = Self {
            events,
            history: state.history.clone(),
            news: state.history.lock().news(resource),
            initial: Default::default(),
            after_initial: None,
            has_sent_a_mark: false,
            start: version.unwrap_or(0),
            cursor: version.unwrap_or(opened),
            opened,
            definition: resource
                .is_custom()
                .then(|| format!("{}.{}", resource.plural, group_of(&resource.api_version))),
            deadline: options.timeout.map(|timeout| Instant::now() + timeout),
            next_bookmark: None,
            is_over: false,
            delivery,
        };
        if wants_bookmarks {
            watch.plan_bookmark();
        }
        if options.send_initial_events.unwrap_or(version.is_none()) {
            if let Err(status) = check_reached(watch.cursor, opened) {
                (watch.after_initial, watch.is_over) = (Some(watch.events.error(&status)), true);
                return Ok(watch);
            }
            (watch.initial, watch.cursor) = (watch.events.selection.objects(&state.server).into_iter(), opened);
            watch.after_initial = wants_bookmarks.then(|| watch.events.bookmark(opened, true));
        }
        Ok(watch)
    }

    /// Waits for one or more whole lines, or for the end.
    pub(super) async fn next(&mut self) -> Option<Bytes> {
        if let Some(lines) = self.next_initial() {
            return Some(lines);
        }
        let has_come = |time: Option<Instant>| time.is_some_and(|time| time <= Instant::now());
        while !self.is_over && !has_come(self.deadline) {
            if let Some(delivery) = &mut self.delivery {
                delivery.wait_until_released().await;
            }
            if std::mem::take(&mut self.has_sent_a_mark) {
                sleep(BETWEEN_MARK_AND_REMOVAL).await;
            }
            self.news.mark_unchanged();
            let changes = match self.read() {
                Ok(changes) => changes,
                Err(status) => {
                    self.is_over = true;
                    return Some(self.events.error(&status));
                }
            };
            if let Some(delivery) = &self.delivery {
                delivery.reach(self.cursor);
            }
            let lines: Vec<_> = changes.iter().filter_map(|change| self.events.of(change)).collect();
            if !lines.is_empty() {
                return Some(lines.concat().into());
            }
            if has_come(self.next_bookmark) {
                self.plan_bookmark();
                if self.cursor > self.start {
                    return Some(self.events.bookmark(self.cursor, false));
                }
            }
            if changes.is_empty() && !self.is_over {
                match self.next_bookmark.into_iter().chain(self.deadline).min() {
                    Some(time) => drop(timeout_at(time, self.news.changed()).await),
                    None => drop(self.news.changed().await),
                }
            }
        }
        None
    }

    fn next_initial(&mut self) -> Option<Bytes> {
        let mut lines = Vec::new();
        while lines.len() < FRAME_BYTES
            && let Some(object) = self.initial.next()
        {
            lines.extend_from_slice(&self.events.added(&object));
        }
        if lines.is_empty() {
            self.initial = Default::default();
            return self.after_initial.take();
        }
        Some(lines.into())
    }

    /// Moves the cursor past about a frame's worth of changes that may concern this watch.
    fn read(&mut self) -> Result<Vec<Arc<Change>>, Status> {
        let log = self.history.lock();
        log.reaches(&self.events.selection.resource.kind, self.cursor)?;
        if self.definition.is_some() {
            log.reaches(DEFINITION, self.cursor.max(self.opened))?;
        }
        let (mut changes, mut bytes) = (Vec::new(), 0);
        for change in log.since(self.cursor) {
            self.is_over = self.is_ended_by(change);
            if self.is_over || bytes >= FRAME_BYTES {
                return Ok(changes);
            }
            self.cursor = change.revision;
            if self.events.selection.covers(&change.target) {
                self.events.selection.check_converted(change)?;
                bytes += change.bytes;
                changes.push(Arc::clone(change));
                if change.precedes_removal {
                    self.has_sent_a_mark = true;
                    return Ok(changes);
                }
            }
        }
        self.cursor = self.cursor.max(log.revision);
        Ok(changes)
    }

    /// A kind is served afresh when the spec of its CRD changes, and no longer when that goes.
    fn is_ended_by(&self, change: &Change) -> bool {
        let [before, after] = [&change.before, &change.after].map(|it| it.as_ref().map(|object| &object.body));
        change.revision > self.opened
            && change.target.kind == DEFINITION
            && self.definition.as_deref() == Some(change.target.name.as_str())
            && before.map(|body| &body["spec"]) != after.map(|body| &body["spec"])
    }

    fn plan_bookmark(&mut self) {
        let now = Instant::now();
        let last = self.deadline.and_then(|deadline| deadline.checked_sub(LAST_BOOKMARK_LEAD));
        self.next_bookmark = last.filter(|last| *last > now).into_iter().chain([now + BOOKMARK_PERIOD]).min();
    }
}
