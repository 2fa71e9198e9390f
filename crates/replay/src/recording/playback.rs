//! The second pass: records from the spool.

use std::collections::VecDeque;
use std::io;

use jiff::SignedDuration;
use reconcile_sim_apiserver::Target;
use reconcile_sim_simulator::WriteRecord;
use reconcile_sim_tree::Value;
use reconcile_sim_tree::json::parse_stored;

use super::objects::Objects;
use super::spool::{Entry, Form, Sorted};
use super::stand_ins::StandIns;
use super::{audit, watch};

/// Two requests may end in another order than they were stored in, and the clocks of two servers may differ a little.
const DISORDER: SignedDuration = SignedDuration::from_secs(1);
const MOST_AHEAD: usize = 16;

pub(super) struct Playback<'a> {
    objects: &'a Objects,
    spool: &'a Sorted,
    /// The entries that have not been given out, of which the first few are in `ahead`.
    entries: &'a [Entry],
    /// Each with its place in the store, where that is known.
    ahead: VecDeque<(Option<(u64, bool)>, WriteRecord)>,
    /// The object as the watch last showed it.
    watched: Value,
    stand_ins: StandIns,
}

impl<'a> Playback<'a> {
    pub(super) fn new(objects: &'a Objects, spool: &'a Sorted) -> Self {
        let (ahead, watched, stand_ins) = Default::default();
        Self { objects, spool, entries: &spool.entries, ahead, watched, stand_ins }
    }

    fn look_ahead(&mut self, first: &Entry) -> io::Result<()> {
        let is_near =
            |entry: &&Entry| entry.object == first.object && entry.time().duration_since(first.time()) <= DISORDER;
        for entry in self.entries.iter().take(MOST_AHEAD).skip(self.ahead.len()).take_while(is_near) {
            let record = self.record(entry)?;
            let version = record.response.at("metadata.resourceVersion").str();
            // A no-op comes after the write that made the version.
            let place = version.parse().ok().map(|number| (number, record.sent_version == version));
            self.ahead.push_back((place, record));
        }
        Ok(())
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
        self.stand_ins.put_in(&mut record);
        Ok(record)
    }
}

impl Iterator for Playback<'_> {
    type Item = io::Result<WriteRecord>;

    fn next(&mut self) -> Option<Self::Item> {
        let (first, rest) = self.entries.split_first()?;
        if let Err(error) = self.look_ahead(first) {
            self.entries = &[];
            return Some(Err(error));
        }
        self.entries = rest;
        let places = self.ahead.iter().enumerate().filter_map(|(index, (place, _))| Some((place.as_ref()?, index)));
        let earliest = self.ahead[0].0.and(places.min()).map_or(0, |(_, index)| index);
        self.ahead.remove(earliest).map(|(_, record)| Ok(WriteRecord { seq: first.seq as usize, ..record }))
    }
}
