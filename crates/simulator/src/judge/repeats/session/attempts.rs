//! A live operator's writes to one object that got it nowhere: no-ops, refusals, and fields put back.

use std::collections::BTreeMap;
use std::sync::Arc;

use reconcile_sim_apiserver::Target;
use reconcile_sim_tree::{FieldPath, Text};

use crate::counts::REPEATS;
use crate::judge::findings::Findings;
use crate::judge::kind::Kind;
use crate::judge::repeats::change::{is_garbage_collector, is_helms_own};
use crate::judge::repeats::count::RepeatCount;
use crate::judge::repeats::put_backs::PutBacks;
use crate::judge::rules::{needless_write, rejected};
use crate::{Code, Effect, Finding, Role, WriteRecord, secrets};

/// A write that the server refused, and that the operator never got past.
#[derive(Debug, Clone)]
pub struct Refusal {
    /// The object.
    pub target: Target,
    /// The HTTP status.
    pub status: u16,
    /// The server's message, without any Secret's values.
    pub message: String,
    /// How often it was refused.
    pub count: usize,
}

pub(super) struct Attempts {
    kind: Kind,
    is_judged: bool,
    no_ops: Option<RepeatCount>,
    /// Those that were sent although nothing had changed since the operator came to rest.
    no_ops_at_rest: Option<RepeatCount>,
    /// Whether the operator's last write met a conflict, so that its next is a retry.
    is_retrying: bool,
    /// The last step in which anything but a nudge changed the object.
    changed_in: Option<usize>,
    /// By subresource, since a write to the status may go through while the one that matters keeps failing.
    refusals: BTreeMap<Text, Refusals>,
    /// The no-ops and refusals since the inputs last changed.
    fruitless: usize,
    pub(super) put_backs: PutBacks,
    /// The delete of an insisting writer, if the object is gone because of one.
    deleted_by: Option<Arc<WriteRecord>>,
}

#[derive(Default)]
struct Refusals {
    writes: Option<RepeatCount>,
    /// Whether waking the operator brought the same refusal again.
    recurs_at_rest: bool,
}

impl Attempts {
    pub(super) fn new(kind: Kind, is_judged: bool) -> Self {
        Self {
            kind,
            is_judged,
            no_ops: None,
            no_ops_at_rest: None,
            is_retrying: false,
            changed_in: None,
            refusals: BTreeMap::new(),
            fruitless: 0,
            put_backs: PutBacks::default(),
            deleted_by: None,
        }
    }

    /// Takes in the operator's write. Returns whether it is a change, or one of the first few tries that are none.
    pub(super) fn observe(&mut self, write: &Arc<WriteRecord>, is_at_rest: bool) -> bool {
        if write.refusal.is_none() {
            self.refusals.remove(&write.subresource);
        } else if write.is_futile() {
            let refusals = self.refusals.entry(write.subresource.clone()).or_default();
            refusals.recurs_at_rest |= is_at_rest && refusals.writes.is_some();
            RepeatCount::add_to(&mut refusals.writes, write);
        }
        if write.dry_run {
            return false;
        }
        let is_retry = std::mem::replace(&mut self.is_retrying, write.status == 409 && !write.is_futile());
        if write.changed() {
            self.changed_in = Some(write.event);
            if write.is_removal() {
                self.refusals.clear();
            } else if let Some(deletion) = self.deleted_by.take() {
                self.put_backs.add(write, FieldPath::default(), deletion);
            }
            return true;
        }
        // After a conflict, a writer reads again and repeats its write, even if its own earlier one was in the way.
        let follows_a_lagging_cache = is_retry && !is_at_rest;
        if write.effect == Effect::NoOp && self.is_judged && !is_helms_own(write) && !follows_a_lagging_cache {
            RepeatCount::add_to(&mut self.no_ops, write);
            // A write from a cache that has not caught up with a change is no fault.
            if is_at_rest && self.changed_in != Some(write.event) {
                RepeatCount::add_to(&mut self.no_ops_at_rest, write);
            }
        }
        self.fruitless += 1;
        self.fruitless < REPEATS
    }

    pub(super) fn observe_other(&mut self, change: &Arc<WriteRecord>, findings: &mut Findings) {
        self.changed_in = Some(change.event);
        if change.is_removal() || change.is_creation() {
            self.close_refusals(findings, &mut Vec::new());
        }
        let insists = change.role == Role::Controller && !is_garbage_collector(change);
        self.deleted_by = (change.is_removal() && insists).then(|| Arc::clone(change));
    }

    /// The object, if the last write to it was refused.
    pub(super) fn refused(&self) -> Option<&Target> {
        Some(&self.refusals.get("")?.writes.as_ref()?.last.target)
    }

    /// Whether the operator keeps trying.
    pub(super) fn goes_on(&self) -> bool {
        self.fruitless >= 10 * REPEATS || self.put_backs.has_fight()
    }

    pub(super) fn close_period(&mut self, findings: &mut Findings, unresolved: &mut Vec<Refusal>) {
        self.close_refusals(findings, unresolved);
        std::mem::take(&mut self.put_backs).findings(&self.kind).into_iter().for_each(|finding| findings.add(finding));
        self.fruitless = 0;
    }

    fn close_refusals(&mut self, findings: &mut Findings, unresolved: &mut Vec<Refusal>) {
        for Refusals { writes, recurs_at_rest } in std::mem::take(&mut self.refusals).into_values() {
            let Some(writes) = writes else { continue };
            let last = &writes.last;
            if self.is_judged && (recurs_at_rest || writes.count >= REPEATS) {
                findings.add(writes.finding(
                    Code::Rejected,
                    &self.kind,
                    last,
                    rejected::explain(&self.kind, last, None),
                ));
            } else if let Some(refusal) = &last.refusal {
                let message = secrets::scrub_refusal(&refusal.message, last);
                unresolved.push(Refusal {
                    target: last.target.clone(),
                    status: last.status,
                    message,
                    count: writes.count,
                });
            }
        }
    }

    /// An operator at rest must be silent, so one no-op is enough. If it was never woken, only their number can tell.
    pub(super) fn no_op_finding(&self, has_been_woken: bool) -> Option<Finding> {
        let all = self.no_ops.as_ref()?;
        let telling = match &self.no_ops_at_rest {
            Some(at_rest) => at_rest,
            None if !has_been_woken && all.count >= REPEATS => all,
            None => return None,
        };
        let fields = needless_write::explain(&self.kind, &telling.last);
        let mut finding = telling.finding(Code::NeedlessWrite, &self.kind, &telling.last, fields);
        if let Some(extent) = &mut finding.extent {
            extent.count = all.count;
            extent.first = all.first;
        }
        Some(finding)
    }
}
