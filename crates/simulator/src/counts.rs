//! How much each writer wrote, and to what effect.

use std::collections::BTreeMap;

use jiff::Timestamp;
use reconcile_sim_apiserver::{Target, Verb};
use reconcile_sim_tree::Text;

use crate::finding::per_minute;
use crate::{Action, Code, Effect, Finding, Source, WriteRecord};

/// How often a no-op, a refusal or a putting back must occur to be a finding, where nothing else shows its cause.
pub(crate) const REPEATS: usize = 5;

/// The empty name stands for the writers that are not known.
pub type CountsByWriter = BTreeMap<Text, WriteCounts>;

/// One writer's writes to objects that are judged.
#[derive(Debug, Clone, Default)]
pub struct WriteCounts {
    /// All of them.
    pub writes: usize,
    /// Those that stored something.
    pub changed: usize,
    /// Those that were accepted and stored nothing.
    pub no_ops: usize,
    /// Those that were refused for a reason that trying again will not cure.
    pub refused: usize,
    /// Those whose effect is not known.
    pub unknown: usize,
    /// The changes that it made in loops, fights and churn.
    pub looped: usize,
    /// The accepted writes that a log has without the object, by kind.
    pub bodiless: BTreeMap<Text, usize>,
    /// The patches among them, by object. Nothing tells what they did.
    pub bodiless_patches: BTreeMap<Target, PatchCount>,
    /// How many come from a watch.
    pub watched: usize,
    /// The times of the first and the last.
    pub span: Option<(Timestamp, Timestamp)>,
}

/// Some patches, and when they were sent.
#[derive(Debug, Clone, Copy)]
pub struct PatchCount {
    /// How many.
    pub count: usize,
    first: Timestamp,
    last: Timestamp,
}

impl PatchCount {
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
        per_minute(self.count, self.first, self.last)
    }
}

impl WriteCounts {
    /// The writes that did no good.
    pub fn wasted(&self) -> usize {
        self.no_ops + self.refused + self.looped
    }

    /// How many of `count` writes it sent a minute, if it wrote for any time.
    pub fn rate(&self, count: usize) -> Option<f64> {
        self.span.and_then(|(first, last)| per_minute(count, first, last))
    }

    pub(crate) fn add(&mut self, write: &WriteRecord) {
        let (first, last) = self.span.unwrap_or((write.time, write.time));
        self.span = Some((first.min(write.time), last.max(write.time)));
        self.writes += 1;
        self.watched += usize::from(write.source == Source::Watch);
        match write.effect {
            Effect::Changed => self.changed += 1,
            Effect::NoOp => self.no_ops += 1,
            Effect::Refused => self.refused += usize::from(write.is_futile()),
            Effect::Unknown => self.unknown += 1,
        }
        if !lacks_body(write) {
            return;
        }
        *self.bodiless.entry(write.target.kind.clone()).or_default() += 1;
        if write.action == Action::Patch || write.is(Verb::Apply) {
            let patch = PatchCount { count: 1, first: write.time, last: write.time };
            self.bodiless_patches.entry(write.target.clone()).and_modify(|it| *it = it.join(patch)).or_insert(patch);
        }
    }

    /// A write whose effect was not known has turned out to have this one.
    pub(crate) fn correct(&mut self, effect: Effect) {
        self.unknown -= 1;
        if effect == Effect::NoOp {
            self.no_ops += 1;
        } else {
            self.changed += 1;
        }
    }

    /// Counts the changes behind a finding as wasted, if they were.
    pub(crate) fn add_finding(&mut self, finding: &Finding) {
        if matches!(finding.code, Code::HotLoop | Code::Fight | Code::Churn) {
            self.looped += finding.extent.as_ref().map_or(0, |extent| extent.count);
        }
    }
}

/// Whether a log at a higher level would have shown the object.
fn lacks_body(write: &WriteRecord) -> bool {
    let is_deleted = write.is(Verb::Delete) && !write.after.exists();
    let is_answered_without_object = matches!(&*write.subresource, "binding" | "eviction");
    write.source.is_log()
        && write.refusal.is_none()
        && write.response.is_null()
        && !is_deleted
        && !is_answered_without_object
}
