//! One writer's changes to one name, with nobody else's between them, and what their pace says of their cause.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use reconcile_sim_apiserver::Verb;

use crate::counts::REPEATS;
use crate::judge::kind::Kind;
use crate::judge::repeats::change::{Change, is_garbage_collector, is_helms_own};
use crate::judge::repeats::count::{RepeatCount, between};
use crate::judge::rules::{churn, hot_loop};
use crate::{Code, Finding, WriteRecord};

/// How many changes in a row make a loop.
pub(super) const LOOP_LENGTH: usize = 10;
/// No heartbeat is this quick.
const QUICK: Duration = Duration::from_secs(1);
/// A change that cannot be a heartbeat may follow the last by this long, and still be its consequence.
pub(super) const SLOW: Duration = Duration::from_secs(6);
/// Work that makes progress, such as a rollout, does not go on at a quick pace for this long.
const LONGEST_PROGRESS: Duration = Duration::from_secs(60);
/// Nor does it take this many writes, outside a status.
const MOST_STEPS: usize = 100;

#[derive(Default)]
pub(super) struct Streaks {
    quick: Option<Quick>,
    pointless: Option<Pointless>,
    last_creation: Option<Arc<WriteRecord>>,
    /// The last write, if it was a delete.
    deletion: Option<Arc<WriteRecord>>,
    loops: Vec<Finding>,
    progressing: Vec<Finding>,
}

/// Changes of any sort, each within [`QUICK`] of the last.
struct Quick {
    changes: RepeatCount,
    /// Those that are not to a status or to endpoints, which report on other objects.
    plain: usize,
    /// The latest in a row that are not known to have made progress.
    without_progress: usize,
    /// The first change that showed a loop for sure.
    proof: Option<Arc<WriteRecord>>,
}

/// Changes that are never called for, at any pace: a transition time with no transition, or the same object made anew.
struct Pointless {
    changes: RepeatCount,
    /// The latest in a row that came within [`SLOW`] of the last, and the most that there have been.
    close: usize,
    most_close: usize,
    /// For an object that is made anew, the delete before that.
    deletion: Option<Arc<WriteRecord>>,
}

impl Streaks {
    pub(super) fn add_change(&mut self, kind: &Kind, write: &Arc<WriteRecord>) {
        if is_helms_own(write) {
            return;
        }
        if write.is(Verb::Delete) {
            self.end_quick(kind);
            self.deletion = Some(Arc::clone(write));
            return;
        }
        let deletion = self.deletion.take();
        if write.is_creation() {
            self.end_quick(kind);
            let earlier = self.last_creation.replace(Arc::clone(write));
            match earlier.zip(deletion) {
                Some((earlier, deletion)) if is_made_anew(&earlier, &deletion, write) => {
                    self.add_pointless(kind, write, Some(deletion));
                }
                _ => self.end_pointless(kind),
            }
            self.add_quick(kind, write, None);
            return;
        }
        let change = write.is_exact.then(|| Change::of(kind, write));
        if change.as_ref().is_some_and(Change::restamps_transition) {
            self.add_pointless(kind, write, None);
        } else if self.pointless.as_ref().is_some_and(|it| it.deletion.is_none()) {
            self.end_pointless(kind);
        }
        self.add_quick(kind, write, change.as_ref());
    }

    /// A write whose effect is not known may have been the cause of the next.
    pub(super) fn add_unclear(&mut self, kind: &Kind, write: &WriteRecord) {
        if self.quick.as_ref().is_some_and(|quick| quick.changes.last.writer != write.writer) {
            self.end_quick(kind);
        }
    }

    /// The findings for sure, and those that are loops only if they do not end.
    pub(super) fn finish(mut self, kind: &Kind) -> (Vec<Finding>, Vec<Finding>) {
        self.end_quick(kind);
        self.end_pointless(kind);
        (self.loops, self.progressing)
    }

    fn add_quick(&mut self, kind: &Kind, write: &Arc<WriteRecord>, change: Option<&Change>) {
        let follows = |last: &WriteRecord| last.writer == write.writer && between(last.time, write.time) <= QUICK;
        match &mut self.quick {
            Some(quick) if follows(&quick.changes.last) => quick.changes.add(write),
            _ => {
                self.end_quick(kind);
                self.quick =
                    Some(Quick { changes: RepeatCount::of(write), plain: 0, without_progress: 0, proof: None });
            }
        }
        let Some(quick) = &mut self.quick else { return };
        let is_report = write.subresource == "status" || lists_endpoints(write);
        quick.plain += usize::from(!is_report);
        // Without bodies, a report is given the benefit of the doubt, and any other write is not.
        let has_progress = change.map_or(is_report, |change| !change.has_no_new_value());
        quick.without_progress = if has_progress { 0 } else { quick.without_progress + 1 };

        // These go on for as long as Pods come and go.
        let follows_pods =
            write.is_quota_usage() || (lists_endpoints(write) && write.manager == "kube-controller-manager");
        let is_too_long = quick.changes.duration() >= LONGEST_PROGRESS && !follows_pods;
        if quick.without_progress >= LOOP_LENGTH || quick.plain >= MOST_STEPS || is_too_long {
            quick.proof.get_or_insert_with(|| Arc::clone(write));
        }
    }

    fn end_quick(&mut self, kind: &Kind) {
        let Some(Quick { changes, plain, proof, .. }) = self.quick.take() else { return };
        let finding = |example: &WriteRecord| {
            changes.finding(Code::HotLoop, kind, example, hot_loop::explain(kind, example, None))
        };
        if let Some(proof) = proof {
            self.loops.push(finding(&proof));
            // The same writes are not counted twice.
            self.pointless.take_if(|it| it.deletion.is_none());
        } else if plain >= LOOP_LENGTH {
            self.progressing.push(finding(&changes.last));
        }
    }

    fn add_pointless(&mut self, kind: &Kind, write: &Arc<WriteRecord>, deletion: Option<Arc<WriteRecord>>) {
        match &mut self.pointless {
            Some(held) if held.changes.last.writer == write.writer && held.deletion.is_some() == deletion.is_some() => {
                held.close = if between(held.changes.last.time, write.time) <= SLOW { held.close + 1 } else { 1 };
                held.most_close = held.most_close.max(held.close);
                held.changes.add(write);
                held.deletion = deletion;
            }
            _ => {
                self.end_pointless(kind);
                self.pointless = Some(Pointless { changes: RepeatCount::of(write), close: 1, most_close: 1, deletion });
            }
        }
    }

    fn end_pointless(&mut self, kind: &Kind) {
        let Some(Pointless { changes, most_close, deletion, .. }) = self.pointless.take() else { return };
        let (last, deletion) = (&changes.last, deletion.as_deref());
        if most_close >= LOOP_LENGTH {
            self.loops.push(changes.finding(Code::HotLoop, kind, last, hot_loop::explain(kind, last, deletion)));
        } else if changes.count >= REPEATS && !matches!(&*last.target.kind, "Job" | "Pod") {
            // Making a Job or a Pod anew is how it is run again.
            let paths: Vec<_> = Change::of(kind, last).fields.into_iter().map(|(path, _)| path).collect();
            self.loops.push(changes.finding(Code::Churn, kind, last, churn::explain(kind, last, deletion, &paths)));
        }
    }
}

/// Whether a streak's finding lasts until the log's last write, at `end`.
pub(super) fn goes_on_until(finding: &Finding, end: Timestamp) -> bool {
    finding.extent.as_ref().is_some_and(|extent| between(extent.last, end) <= QUICK)
}

/// Whether one writer makes the same object again, right after it or the garbage collector has deleted that.
fn is_made_anew(earlier: &WriteRecord, deletion: &WriteRecord, creation: &WriteRecord) -> bool {
    earlier.writer == creation.writer
        && (deletion.writer == creation.writer || is_garbage_collector(deletion))
        && between(deletion.time, creation.time) <= SLOW
        && earlier.request == creation.request
}

fn lists_endpoints(write: &WriteRecord) -> bool {
    matches!((write.target.group(), &*write.target.kind), ("", "Endpoints") | ("discovery.k8s.io", "EndpointSlice"))
}
