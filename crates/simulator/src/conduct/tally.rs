//! How much each writer wrote, and to what effect.

use std::collections::BTreeMap;

use jiff::Timestamp;
use reconcile_sim_apiserver::Target;
use reconcile_sim_tree::Text;

use super::streak::REPEATS;
use super::{Action, Effect, Offence, Seen};
use crate::Code;

/// By writer. The empty name stands for those that are not known.
#[derive(Debug, Clone, Default)]
pub struct Tallies(pub BTreeMap<Text, Tally>);

/// One writer's writes to objects that are judged.
#[derive(Debug, Clone, Default)]
pub struct Tally {
    /// All of them.
    pub writes: usize,
    /// Those that stored something.
    pub changed: usize,
    /// Those that were accepted and stored nothing.
    pub no_ops: usize,
    /// Those that were refused, other than for a conflict or a rate limit.
    pub refused: usize,
    /// Those whose effect is not known.
    pub unknown: usize,
    /// The changes that it made in loops and fights.
    pub looped: usize,
    /// The accepted writes that come without the object, by kind.
    pub bodiless: BTreeMap<Text, usize>,
    /// The patches among them, by object. Nothing tells what they did.
    pub blind_patches: BTreeMap<Target, Stream>,
    /// How many come from a watch.
    pub watched: usize,
    /// The times of the first and the last.
    pub span: Option<(Timestamp, Timestamp)>,
}

/// Some writes, and when.
#[derive(Debug, Clone, Copy)]
pub struct Stream {
    /// How many.
    pub count: usize,
    first: Timestamp,
    last: Timestamp,
}

impl Stream {
    /// Both as one.
    #[must_use]
    pub fn join(self, other: Self) -> Self {
        Self { count: self.count + other.count, first: self.first.min(other.first), last: self.last.max(other.last) }
    }

    /// Whether there are enough for a finding, if they all were faulty.
    pub fn is_repetitive(&self) -> bool {
        self.count >= REPEATS
    }

    /// Writes a minute, if it went on for any time.
    pub fn rate(&self) -> Option<f64> {
        rate(self.count, self.first, self.last)
    }
}

impl Tally {
    /// The writes that did no good.
    pub fn wasted(&self) -> usize {
        self.no_ops + self.refused + self.looped
    }

    /// How many of `count` writes it sent a minute, if it wrote for any time.
    pub fn rate(&self, count: usize) -> Option<f64> {
        self.span.and_then(|(first, last)| rate(count, first, last))
    }
}

impl Tallies {
    /// Counts the changes of a loop or a fight as wasted.
    pub fn add_offence(&mut self, offence: &Offence) {
        if matches!(offence.finding.code, Code::HotLoop | Code::Fight) {
            self.0.entry(offence.writer.clone()).or_default().looped += offence.count;
        }
    }

    pub(super) fn add(&mut self, Seen { sighting, effect, after, .. }: &Seen) {
        let tally = self.0.entry(sighting.writer.clone()).or_default();
        let (first, last) = tally.span.unwrap_or((sighting.time, sighting.time));
        tally.span = Some((first.min(sighting.time), last.max(sighting.time)));
        tally.writes += 1;
        tally.watched += usize::from(sighting.is_watched);
        match effect {
            Effect::Changed => tally.changed += 1,
            Effect::NoOp => tally.no_ops += 1,
            Effect::Refused => tally.refused += usize::from(sighting.is_futile()),
            Effect::Unknown => tally.unknown += 1,
        }
        let is_deleted = after.is_null() && sighting.is(reconcile_sim_apiserver::Verb::Delete);
        // No level logs the object for these, since the server does not answer with it.
        let is_unanswered = matches!(&*sighting.subresource, "binding" | "eviction");
        if sighting.refusal.is_none() && sighting.response.is_null() && !is_deleted && !is_unanswered {
            *tally.bodiless.entry(sighting.target.kind.clone()).or_default() += 1;
            if sighting.action == Action::Patch || sighting.is(reconcile_sim_apiserver::Verb::Apply) {
                let patch = Stream { count: 1, first: sighting.time, last: sighting.time };
                tally
                    .blind_patches
                    .entry(sighting.target.clone())
                    .and_modify(|it| *it = it.join(patch))
                    .or_insert(patch);
            }
        }
    }

    /// A write whose effect was not known has turned out to have this one.
    pub(super) fn correct(&mut self, seen: &Seen, effect: Effect) {
        let tally = self.0.entry(seen.sighting.writer.clone()).or_default();
        tally.unknown -= 1;
        *(if effect == Effect::NoOp { &mut tally.no_ops } else { &mut tally.changed }) += 1;
    }
}

pub(super) fn rate(count: usize, first: Timestamp, last: Timestamp) -> Option<f64> {
    let minutes = last.duration_since(first).as_secs_f64() / 60.0;
    (count > 1 && minutes > 0.0).then(|| (count - 1) as f64 / minutes)
}
