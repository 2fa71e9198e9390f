//! Writes that repeat.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use reconcile_sim_tree::{Value, zip_sorted};

use super::Seen;
use super::setters::content;

/// How often a no-op, a refusal or a putting back makes a finding.
pub(super) const REPEATS: usize = 5;

/// How many quick changes in a row make a loop.
pub(super) const LOOP_LENGTH: usize = 10;
const LOOP_PACE: SignedDuration = SignedDuration::from_secs(1);

/// A rollout reports its progress in quick status changes too, but not for this long.
const STATUS_PATIENCE: SignedDuration = SignedDuration::from_mins(1);

/// Some writes that are alike.
#[derive(Clone)]
pub(super) struct Spell {
    pub(super) count: usize,
    pub(super) first: Timestamp,
    pub(super) last: Arc<Seen>,
    /// The earliest few, by `seq`.
    pub(super) proofs: Vec<usize>,
}

impl Spell {
    /// It does not count `seen` yet.
    pub(super) fn starting_at(seen: &Arc<Seen>) -> Self {
        Self { count: 0, first: seen.sighting.time, last: Arc::clone(seen), proofs: Vec::new() }
    }

    pub(super) fn add(&mut self, seen: &Arc<Seen>) -> &Self {
        self.count += 1;
        self.last = Arc::clone(seen);
        if self.proofs.len() < LOOP_LENGTH {
            self.proofs.push(seen.seq);
        }
        self
    }
}

/// One writer's quick changes, with nobody else's between them.
pub(super) struct Streak {
    pub(super) spell: Spell,
    /// Those that are not to a status or to endpoints, which report on other objects.
    plain: usize,
    /// The latest reports in a row that moved nothing but times.
    idle: usize,
    /// How many of them an offence has counted.
    pub(super) charged: usize,
}

impl Streak {
    pub(super) fn extend<'a>(streak: &'a mut Option<Self>, change: &Arc<Seen>) -> &'a mut Self {
        streak.take_if(|Self { spell, .. }| {
            let (last, next) = (&spell.last.sighting, &change.sighting);
            // Within one program, a controller that reports its progress is another writer.
            let is_progress = next.subresource == "status" && last.agent != next.agent;
            (&last.writer, last.event) != (&next.writer, next.event)
                || is_progress
                || next.time.duration_since(last.time) > LOOP_PACE
        });
        let streak =
            streak.get_or_insert_with(|| Self { spell: Spell::starting_at(change), plain: 0, idle: 0, charged: 0 });
        streak.spell.add(change);
        let is_status = change.sighting.subresource == "status";
        let report = |object: &Value| if is_status { object["status"].clone() } else { content(object) };
        if !is_status && !change.sighting.lists_endpoints() {
            streak.plain += 1;
        } else if change.is_exact && differ_only_in_times(&report(&change.before), &report(&change.after)) {
            streak.idle += 1;
        } else {
            streak.idle = 0;
        }
        streak
    }

    pub(super) fn is_loop(&self) -> bool {
        let last = &self.spell.last.sighting;
        // These go on for as long as Pods come and go.
        let follows_pods = last.is_booking() || (last.lists_endpoints() && last.manager == "kube-controller-manager");
        let is_long = !follows_pods && last.time.duration_since(self.spell.first) >= STATUS_PATIENCE;
        self.charged > 0 || self.plain + self.idle >= LOOP_LENGTH || is_long
    }
}

fn differ_only_in_times(old: &Value, new: &Value) -> bool {
    match (old, new) {
        _ if old == new => true,
        (Value::Map(old), Value::Map(new)) => zip_sorted(old.entries(), new.entries())
            .all(|(_, old, new)| differ_only_in_times(old.unwrap_or_default(), new.unwrap_or_default())),
        (Value::List(old), Value::List(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| differ_only_in_times(old, new))
        }
        _ => [old, new].iter().all(|value| value.str().parse::<Timestamp>().is_ok()),
    }
}
