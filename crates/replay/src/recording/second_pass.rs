//! The second pass: records from the spool.

use std::collections::VecDeque;
use std::io;

use jiff::SignedDuration;
use reconcile_sim_apiserver::Target;
use reconcile_sim_simulator::WriteRecord;
use reconcile_sim_tree::Value;
use reconcile_sim_tree::json::parse_stored;

use super::objects::Objects;
use super::redactor::Redactor;
use super::spool::{Entry, Form, Sorted};
use super::{audit, watch};

/// Two requests may end in another order than they were stored in, and the clocks of two servers may differ a little.
const MOST_TIME_OUT_OF_ORDER: SignedDuration = SignedDuration::from_secs(1);
const MOST_AHEAD: usize = 16;

/// The order in which the writes to one object were stored.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct StoreOrder {
    resource_version: u64,
    /// A no-op comes after the write that made the version.
    is_no_op: bool,
}

impl StoreOrder {
    fn of(record: &WriteRecord) -> Option<Self> {
        let version = record.response.at("metadata.resourceVersion").str();
        Some(Self { resource_version: version.parse().ok()?, is_no_op: record.sent_version == version })
    }
}

pub(super) struct SecondPass<'a> {
    objects: &'a Objects,
    spool: &'a Sorted,
    /// The entries that have not been given out, of which the first few are in `ahead`.
    entries: &'a [Entry],
    /// Each with its place in the store, where that is known.
    ahead: VecDeque<(Option<StoreOrder>, WriteRecord)>,
    /// The object as the watch last showed it.
    watched: Value,
    redactor: Redactor,
}

impl<'a> SecondPass<'a> {
    pub(super) fn new(objects: &'a Objects, spool: &'a Sorted) -> Self {
        Self {
            objects,
            spool,
            entries: &spool.entries,
            ahead: VecDeque::new(),
            watched: Value::Null,
            redactor: Redactor::default(),
        }
    }

    fn look_ahead(&mut self, first: &Entry) -> io::Result<()> {
        let is_near = |entry: &&Entry| {
            entry.object == first.object && entry.time().duration_since(first.time()) <= MOST_TIME_OUT_OF_ORDER
        };
        for entry in self.entries.iter().take(MOST_AHEAD).skip(self.ahead.len()).take_while(is_near) {
            let record = self.record(entry)?;
            self.ahead.push_back((StoreOrder::of(&record), record));
        }
        Ok(())
    }

    /// The index in `ahead` of the write that was stored first. One whose order is not known keeps its turn.
    fn earliest_ahead(&self) -> usize {
        let Some(mut earliest_order) = self.ahead[0].0 else { return 0 };
        let mut earliest = 0;
        for (index, (order, _)) in self.ahead.iter().enumerate() {
            if let Some(order) = *order
                && order < earliest_order
            {
                earliest_order = order;
                earliest = index;
            }
        }
        earliest
    }

    fn record(&mut self, entry: &Entry) -> io::Result<WriteRecord> {
        let text = self.spool.text(entry)?;
        let mut record = if entry.form == Form::AuditEvent {
            audit::Event::unpack(&text, |version| self.objects.target(entry.object, version))?
        } else {
            let object = parse_stored(&text).map_err(io::Error::other)?;
            let target = Target::of(&object);
            let before = std::mem::replace(&mut self.watched, object.clone());
            let before = if Target::of(&before) == target { before } else { Value::Null };
            watch::record(entry.form == Form::WatchedDeletion, object, &before, target)
        };
        record.time = entry.time();
        self.redactor.redact(&mut record);
        Ok(record)
    }
}

impl Iterator for SecondPass<'_> {
    type Item = io::Result<WriteRecord>;

    fn next(&mut self) -> Option<Self::Item> {
        let (first, rest) = self.entries.split_first()?;
        if let Err(error) = self.look_ahead(first) {
            self.entries = &[];
            return Some(Err(error));
        }
        self.entries = rest;
        let (_, record) = self.ahead.remove(self.earliest_ahead())?;
        Some(Ok(WriteRecord { seq: first.seq as usize, ..record }))
    }
}
