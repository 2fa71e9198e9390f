//! In a live session, a fault is known by its cause. The session says when the operator is at rest and is only being woken,
//! and tries out what keeps a series of changes going.

mod attempts;
mod permissions;
mod repair;
mod series;
mod streak;
mod wakes;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use reconcile_sim_apiserver::{Catalog, Decision, ObjectId, Permission, Server, Target};
use reconcile_sim_tree::{FieldPath, Text, Value};

use self::attempts::Attempts;
pub use self::attempts::Refusal;
use self::permissions::Permissions;
pub use self::repair::Repair;
use self::series::AllSeries;
pub use self::streak::{Recurrence, Suspect};
use self::wakes::Wakes;
use super::change::{Change, is_garbage_collector};
use crate::judge::findings::Findings;
use crate::judge::kind::Kind;
use crate::judge::object::JudgedObject;
use crate::judge::rules::{churn, fight, stale_delete};
use crate::judge::{Install, Judge};
use crate::{Code, Finding, Role, WriteCounts, WriteRecord};

/// What a step of a live run does to the operator.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum StepKind {
    /// It starts the operator, or changes something that the operator may care about.
    #[default]
    Change,
    /// It only wakes the operator.
    Nudge,
    /// It only restarts the operator.
    Restart,
    /// It runs a command again that ends by itself.
    Rerun,
}

/// The judging of a live run, in which only the operator is judged.
#[derive(Default)]
pub struct InSession {
    step: usize,
    /// Whether this step only wakes the operator, and nobody has changed anything since it began.
    is_at_rest: bool,
    /// Whether a controller has changed something in this step, which the operator may rightly report in a status.
    has_controller_news: bool,
    is_stopping: bool,
    /// An operator may undo some of its work as it stops, such as a finalizer, and do it again as it starts.
    changed_while_stopping: BTreeSet<ObjectId>,
    /// While the operator's cache shows the past, the UIDs of what has been made since.
    unseen: BTreeSet<Text>,
    wakes: Wakes,
    has_been_woken: bool,
    counts: WriteCounts,
    attempts: BTreeMap<ObjectId, Attempts>,
    series: AllSeries,
    /// Each object's last change by someone else, since the operator began to write.
    foreign_changes: BTreeMap<ObjectId, Arc<WriteRecord>>,
    /// The objects that the operator has changed, each with whether it made them.
    written: BTreeMap<ObjectId, (Target, bool)>,
    /// The first time that it gave each of a Secret's keys a second value in one step.
    redrawn: BTreeMap<(ObjectId, FieldPath), Arc<WriteRecord>>,
    /// The resourceVersions that each input has had since it was first nudged.
    nudged_versions: BTreeMap<ObjectId, BTreeSet<Text>>,
    repairs: Vec<Repair>,
    refusals: Vec<Refusal>,
    permissions: Permissions,
}

/// What the judge has made of a live run so far.
#[derive(Debug, Clone, Default)]
pub struct SessionVerdict {
    /// The findings against the operator.
    pub findings: Vec<Finding>,
    /// What it put right only once it was woken. Each is a finding, unless it would have got there by itself.
    pub repairs: Vec<Repair>,
    /// The refusals that it never got past, and that are no findings.
    pub refusals: Vec<Refusal>,
    /// The objects that it changes on a timer.
    pub heartbeats: Vec<Target>,
    /// Its writes to objects that are judged.
    pub counts: WriteCounts,
}

impl Judge<InSession> {
    /// Starts a step. The operator must have come to rest in the last.
    pub fn begin_step(&mut self, step: usize, kind: StepKind, now: Timestamp) {
        self.repeats.series.review_loops(now, kind != StepKind::Nudge);
        if kind == StepKind::Change {
            self.close_period();
        } else {
            self.repeats.wakes.add(step, kind);
            self.repeats.has_been_woken = true;
        }
        let session = &mut self.repeats;
        session.series.interrupt();
        session.changed_while_stopping.clear();
        session.step = step;
        session.is_at_rest = kind != StepKind::Change;
        session.has_controller_news = false;
    }

    /// Whether the operator has been asked to stop, and has yet to do so.
    pub fn set_stopping(&mut self, is_stopping: bool) {
        self.repeats.is_stopping = is_stopping;
    }

    /// The operator's cache shows a moment before the objects with these UIDs were made. With none, it has caught up.
    pub fn set_unseen(&mut self, uids: BTreeSet<Text>) {
        self.repeats.unseen = uids;
    }

    /// Takes in anyone's write, or the operator's dry run. Returns whether it shows that the operator is still at work.
    pub fn observe(&mut self, write: &Arc<WriteRecord>, catalog: &Catalog) -> bool {
        let id = write.target.id();
        if write.role == Role::Nudge || self.repeats.nudged_versions.contains_key(&id) {
            let version = write.after.body().at("metadata.resourceVersion").as_str();
            self.repeats.nudged_versions.entry(id.clone()).or_default().extend(version.map(Text::from));
        }
        if !write.by_operator() {
            self.repeats.observe_other(write, &mut self.findings);
        }
        let is_judged = write.is_judged();
        let mut is_at_work = false;
        if write.by_operator() {
            let object = self.objects.entry(id.clone()).or_insert_with(|| JudgedObject::new(write, catalog));
            is_at_work = self.repeats.observe_operator(write, object, is_judged);
            if let Some(loss) = stale_delete::find(write, &self.repeats.unseen) {
                self.findings.add(Finding::of_write(Code::Clobbered, &object.kind, &Value::Null, write, vec![loss]));
            }
        }
        if is_judged {
            self.judge_write(write, catalog);
        }
        if !write.after.exists() {
            self.objects.remove(&id);
        }
        is_at_work
    }

    /// Takes in whether the operator had a permission that it needed. A write that it lacked one for is not
    /// [observed](Self::observe) as well.
    pub fn observe_decision(&mut self, decision: &Decision, write: Option<&WriteRecord>, catalog: &Catalog) {
        let session = &mut self.repeats;
        session.permissions.add(decision, write, session.step, catalog);
    }

    /// Counts such a write.
    pub fn count_forbidden(&mut self, write: &WriteRecord) {
        if !write.dry_run && write.is_judged() {
            self.repeats.counts.add(write);
        }
    }

    /// Those of the operator's `grants` that it has never needed.
    pub fn unused(&self, grants: Vec<Permission>) -> BTreeSet<Permission> {
        self.repeats.permissions.unused(grants)
    }

    /// The series of changes that have gone on for too long to wait for their end. `quiet` is the run's measure of time.
    pub fn suspects(&self, quiet: Duration) -> Vec<Suspect> {
        self.repeats.series.suspects(quiet)
    }

    /// The series that changed while the operator was being nudged. They may be slow loops or heartbeats, and owe nothing to the nudges.
    pub fn changed_at_rest(&self) -> Vec<Suspect> {
        self.repeats.series.changed_at_rest(&self.repeats.wakes)
    }

    /// The same suspect, as it is now.
    pub fn follow(&self, suspect: &Suspect) -> Suspect {
        self.repeats.series.follow(suspect)
    }

    /// The session has found out what keeps these changes coming.
    pub fn conclude(&mut self, suspect: &Suspect, recurrence: Recurrence) {
        self.repeats.series.conclude(suspect, recurrence);
    }

    /// Whether the operator changed something on the only step of this kind, so that a second would tell churn from a repair.
    pub fn needs_second(&self, kind: StepKind) -> bool {
        self.repeats.series.needs_second(kind, &self.repeats.wakes)
    }

    /// Whether the operator is known to write for ever, so that its being busy says nothing.
    pub fn never_rests(&self) -> bool {
        let InSession { series, attempts, permissions, .. } = &self.repeats;
        series.has_loop() || attempts.values().any(Attempts::goes_on) || permissions.goes_on()
    }

    /// The operator's writes so far to objects that are judged.
    pub fn counts(&self) -> &WriteCounts {
        &self.repeats.counts
    }

    /// Judges all that has happened until `now`. More steps may follow.
    pub fn verdict(&mut self, now: Timestamp) -> SessionVerdict {
        self.repeats.series.review_loops(now, true);
        self.close_period();
        let session = &self.repeats;
        let mut findings = self.findings.clone();
        for attempts in session.attempts.values() {
            attempts.no_op_finding(session.has_been_woken).into_iter().for_each(|finding| findings.add(finding));
        }
        session.series.loop_findings().into_iter().for_each(|finding| findings.add(finding));
        let (mut findings, _) = findings.into_parts();
        findings.retain(|finding| finding.writer == crate::OPERATOR);
        findings.extend(session.permissions.findings());

        // What goes on changing was not repaired. An annotation that churns says nothing of the rest.
        let is_restless = |finding: &&Finding| match finding.code {
            Code::Churn => !finding.fields.iter().all(|field| field.path.is_under("metadata.annotations")),
            code => matches!(code, Code::Fight | Code::HotLoop),
        };
        let restless: BTreeSet<_> = findings.iter().filter(is_restless).map(|finding| finding.object.id()).collect();
        let repairs = session.repairs.iter().filter(|repair| !restless.contains(&repair.finding.object.id()));
        let mut counts = session.counts.clone();
        findings.iter().for_each(|finding| counts.add_finding(finding));
        SessionVerdict {
            repairs: repairs.cloned().collect(),
            refusals: session.refusals.clone(),
            heartbeats: session.series.heartbeats(),
            findings,
            counts,
        }
    }

    /// The objects that the operator has changed, each with whether it made them.
    pub fn written(&self) -> impl Iterator<Item = &(Target, bool)> {
        self.repeats.written.values()
    }

    /// What the operator has left on `server`, to compare with another install.
    pub fn install(&self, server: Server) -> Install {
        let refused = self.repeats.attempts.values().filter_map(Attempts::refused);
        // No operator stops for an Event that it could not record.
        let refused = refused.filter(|target| target.kind != "Event");
        let mut install = Install::new(server, refused.map(|target| (target.id(), target.clone())).collect());
        for (id, (target, is_made)) in &self.repeats.written {
            let origins = self.objects.get(id).map(|object| object.origins.clone());
            let was_deleted_by_other = self.repeats.foreign_changes.get(id).is_some_and(|write| write.is_removal());
            install.add(target, *is_made, origins.unwrap_or_default(), was_deleted_by_other);
        }
        for ((_, path), write) in &self.repeats.redrawn {
            install.add_redrawn(path, write);
        }
        install
    }

    /// Judges what has happened since the inputs last changed. A finding stands even if the next change repairs it.
    fn close_period(&mut self) {
        let session = &mut self.repeats;
        for attempts in session.attempts.values_mut() {
            attempts.close_period(&mut self.findings, &mut session.refusals);
        }
        let wakes = std::mem::take(&mut session.wakes);
        session.series.close_period(&wakes, &mut self.findings, &mut session.repairs);
        session.is_at_rest = false;
    }
}

impl InSession {
    fn observe_other(&mut self, write: &Arc<WriteRecord>, findings: &mut Findings) {
        if !write.changed() || write.role == Role::Nudge || !write.is_judged() {
            return;
        }
        let id = write.target.id();
        if let Some(attempts) = self.attempts.get_mut(&id) {
            attempts.observe_other(write, findings);
        }
        if write.role == Role::Controller {
            self.has_controller_news = true;
        } else {
            self.is_at_rest = false;
            self.series.interrupt();
        }
        if write.is_removal() && is_garbage_collector(write) {
            self.series.observe_collection(write);
        }
        // A controller's news of an object must not hide who edited it.
        let hides_edit = write.role == Role::Controller
            && self.foreign_changes.get(&id).is_some_and(|held| held.role == Role::Other && held.event == write.event);
        let may_matter = if write.role == Role::Controller {
            self.written.contains_key(&id)
        } else {
            self.counts.writes > 0 || self.step > 0
        };
        if may_matter && !hides_edit {
            self.foreign_changes.insert(id, Arc::clone(write));
        }
    }

    /// Whether it only copies an input's resourceVersion, which a nudge has raised, to a label or an annotation of a child.
    fn only_stamps_version(&self, kind: &Kind, write: &WriteRecord) -> bool {
        if write.is_creation() || write.is_removal() || self.nudged_versions.contains_key(&write.target.id()) {
            return false;
        }
        let (fields, after) = (Change::of(kind, write).fields, kind.node(write.after.body()));
        let is_version = |text: &str| self.nudged_versions.values().any(|versions| versions.contains(text));
        !fields.is_empty()
            && fields.iter().all(|(path, _)| path.is_under("metadata") && is_version(after.at(path).value.str()))
    }

    fn observe_operator(&mut self, write: &Arc<WriteRecord>, object: &JudgedObject, is_judged: bool) -> bool {
        let id = write.target.id();
        // A process that is stopping may report its own cancelled work.
        if self.is_stopping && write.refusal.is_some() {
            return false;
        }
        if !is_judged && write.refusal.is_none() && !self.attempts.contains_key(&id) {
            return false;
        }
        let attempts = self.attempts.entry(id.clone()).or_insert_with(|| Attempts::new(object.kind.clone(), is_judged));
        if self.is_stopping && write.changed() {
            self.changed_while_stopping.insert(id.clone());
        }
        let is_at_rest = self.is_at_rest && !self.is_stopping && !self.changed_while_stopping.contains(&id);
        let is_new_attempt = attempts.observe(write, is_at_rest);
        if !is_judged || write.dry_run {
            return false;
        }
        self.counts.add(write);
        if !write.changed() {
            return is_new_attempt;
        }
        self.written.entry(id).or_insert_with(|| (write.target.clone(), false)).1 |= write.is_creation();
        for path in churn::redrawn_keys(object, write) {
            self.redrawn.entry((write.target.id(), path)).or_insert_with(|| Arc::clone(write));
        }
        for (path, rival) in fight::put_back(object, write) {
            attempts.put_backs.add(write, path, rival);
        }
        if attempts.put_backs.has_fight() {
            return false;
        }
        if is_at_rest && self.only_stamps_version(&object.kind, write) {
            return true;
        }
        let is_report = write.subresource == "status" && self.has_controller_news;
        let foreign_changes = (is_at_rest && !is_report).then_some(&self.foreign_changes);
        self.series.observe(&object.kind, write, foreign_changes)
    }
}
