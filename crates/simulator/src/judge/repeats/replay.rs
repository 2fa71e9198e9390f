//! In a replay, an object that has not settled shows in its last reconcile what would go on for ever.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use reconcile_sim_apiserver::{Catalog, ObjectId, Target, Verb};
use reconcile_sim_tree::{FieldPath, Value};

use crate::judge::Judge;
use crate::judge::drift::{Comparison, Settled};
use crate::judge::findings::Findings;
use crate::judge::object::JudgedObject;
use crate::judge::rules::{fight, hot_loop, missed_update, needless_write, rejected, stale_field};
use crate::{Code, Evidence, FieldReport, Finding, Note, NoteCode, Stored, WriteRecord};

#[derive(Default)]
pub(crate) struct InReplay {
    event: usize,
    is_redeploy: bool,
    objects: BTreeMap<ObjectId, Settling>,
}

#[derive(Default)]
struct Settling {
    /// The object as it last settled.
    stored: Value,
    /// Whether it has settled, and nobody has changed it since.
    is_at_rest: bool,
    round: Round,
}

/// What has happened since an object last settled.
#[derive(Default)]
struct Round {
    /// The operator's writes and dry runs in the last reconcile.
    requests: Vec<Arc<WriteRecord>>,
    /// The last write of another's that changed the object in that reconcile, or right after it.
    rival: Option<Arc<WriteRecord>>,
    last_accepted: Option<Arc<WriteRecord>>,
    /// The first accepted write of a redeploy, if the object was at rest.
    write_at_rest: Option<Arc<WriteRecord>>,
    tried_apply: bool,
    /// The wanted fields that one of the operator's writes left wrong.
    left_wrong: BTreeSet<FieldPath>,
}

impl Judge<InReplay> {
    pub(crate) fn begin_event(&mut self, index: usize, is_redeploy: bool) {
        self.repeats.event = index;
        self.repeats.is_redeploy = is_redeploy;
    }

    /// The operator starts a reconcile, and wants this manifest.
    pub(crate) fn begin_reconcile(&mut self, target: &Target, manifest: &Value, catalog: &Catalog) {
        let settling = self.repeats.objects.entry(target.id()).or_default();
        settling.round.requests.clear();
        settling.round.rival = None;
        let (stored, event) = (settling.stored.clone(), self.repeats.event);
        if self.wanted_object(target, catalog).want(manifest, &stored, event, catalog) {
            self.repeats.objects.entry(target.id()).or_default().is_at_rest = false;
        }
    }

    pub(crate) fn stop_wanting(&mut self, target: &Target) {
        if let Some(object) = self.objects.get_mut(&target.id()) {
            object.stop_wanting();
        }
    }

    /// After a fault, a write to make sure is not a needless one.
    pub(crate) fn note_fault(&mut self, target: &Target) {
        self.repeats.objects.entry(target.id()).or_default().is_at_rest = false;
    }

    /// A new tool may have to write once to take an object over.
    pub(crate) fn note_switch(&mut self) {
        for settling in self.repeats.objects.values_mut() {
            settling.is_at_rest = false;
        }
    }

    /// Takes in anyone's write or dry run.
    pub(crate) fn observe(&mut self, write: &Arc<WriteRecord>, catalog: &Catalog) {
        self.judge_write(write, catalog);
        let id = write.target.id();
        let object = &self.objects[&id];
        let Settling { is_at_rest, round, .. } = self.repeats.objects.entry(id).or_default();
        if write.by_operator() {
            round.requests.push(Arc::clone(write));
            round.tried_apply |= write.is(Verb::Apply);
        } else if write.changed() {
            round.rival = Some(Arc::clone(write));
        }
        if write.by_operator() && write.refusal.is_none() && !write.dry_run {
            round.last_accepted = Some(Arc::clone(write));
            if self.repeats.is_redeploy && *is_at_rest && round.write_at_rest.is_none() {
                round.write_at_rest = Some(Arc::clone(write));
            }
        }
        if !write.changed() {
            return;
        }
        *is_at_rest = false;
        if write.by_operator()
            && write.after.exists()
            && let Some(comparison) = object.comparison()
        {
            let missed = comparison.drift(&object.kind.content(&write.after), false).missed;
            round.left_wrong.extend(missed.into_iter().map(|(path, _)| path));
        }
    }

    /// The object has reached its fixed point, or is given up on.
    pub(crate) fn end_reconciles(&mut self, target: &Target, stored: &Stored, fixed_point: bool) {
        let settling = self.repeats.objects.entry(target.id()).or_default();
        let round = std::mem::take(&mut settling.round);
        settling.is_at_rest = fixed_point;
        settling.stored = stored.body().clone();
        let object = &self.objects[&target.id()];
        let mut end = EndOfRound {
            event: self.repeats.event,
            target,
            stored,
            object,
            round: &round,
            findings: &mut self.findings,
        };
        end.judge(fixed_point);
    }

    /// Drops what has been found so far.
    pub(crate) fn clear_findings(&mut self) {
        self.findings = Findings::default();
    }

    pub(crate) fn finish(self) -> (Vec<Finding>, Vec<Note>) {
        self.findings.into_parts()
    }
}

struct EndOfRound<'a> {
    event: usize,
    target: &'a Target,
    stored: &'a Stored,
    object: &'a JudgedObject,
    round: &'a Round,
    findings: &'a mut Findings,
}

impl EndOfRound<'_> {
    fn judge(&mut self, fixed_point: bool) {
        let object = self.object;
        if !fixed_point
            && let Some(write) = self.round.requests.last()
            && write.refusal.is_some()
        {
            // The refusal explains the whole object.
            return self.add(Code::Rejected, Some(write), rejected::explain(&object.kind, write, object.desired()));
        }
        let Some(comparison) = object.comparison() else {
            // Only a strategy that sent nothing, or left out the bad field, gets here with such a manifest.
            return self.add(Code::MissedUpdate, None, vec![missed_update::undecodable()]);
        };
        let in_fight = self.judge_last_reconcile(&comparison);
        if self.stored.exists() {
            self.judge_fields(&comparison, in_fight);
        } else if !in_fight {
            self.add(Code::MissedUpdate, None, vec![missed_update::absent(&object.kind)]);
        }
    }

    /// Returns whether it shows a fight.
    fn judge_last_reconcile(&mut self, comparison: &Comparison) -> bool {
        let (kind, round) = (comparison.kind, self.round);
        let accepted = || round.requests.iter().filter(|write| write.refusal.is_none() && !write.dry_run);
        let Some(change) = accepted().rfind(|write| write.changed()) else {
            if let Some(write) = accepted().next_back().or(round.write_at_rest.as_ref()) {
                self.add(Code::NeedlessWrite, Some(write), needless_write::explain(kind, write));
            }
            return false;
        };
        // An insisting writer comes after the operator. One that raced came before it.
        let Some(rival) = round.rival.as_ref().filter(|rival| rival.seq > change.seq && !rival.by_server()) else {
            self.add(Code::HotLoop, Some(change), hot_loop::explain(kind, change, None));
            return false;
        };
        let fields = fight::explain(kind, change, rival, |path| Some(comparison.desired.wants(path)));
        let mut finding = self.object.finding(Code::Fight, change, fields);
        finding.writes.push(rival.seq);
        self.findings.add(finding);
        true
    }

    fn judge_fields(&mut self, comparison: &Comparison, in_fight: bool) {
        let content = comparison.kind.content(self.stored);
        let drift = comparison.drift(&content, in_fight);
        let write = self.round.last_accepted.as_deref();
        let settled = Settled { stored: self.stored, content: &content, write, tried_apply: self.round.tried_apply };

        if !in_fight {
            let is_missed = |path: &FieldPath| {
                drift.missed.iter().any(|(missed, _)| missed.starts_with(path) || path.starts_with(missed))
            };
            let healed = self.round.left_wrong.iter().filter(|path| !is_missed(path)).map(missed_update::healed_late);
            self.findings.add_note(NoteCode::HealedLate, self.event, self.target, healed.collect());
        }

        let mut missed: Vec<_> =
            comparison.desired.pruned.iter().map(|it| missed_update::pruned(comparison, it)).collect();
        for (path, miss) in drift.missed {
            missed.push(missed_update::explain(comparison, path, miss, &settled));
        }
        let stale =
            drift.stale.into_iter().map(|(path, event)| stale_field::explain(comparison, path, event, &settled));
        let stale: Vec<_> = stale.collect();
        if missed.is_empty() && stale.is_empty() {
            let outlived =
                drift.outlived.into_iter().map(|path| stale_field::outlived_default(comparison, path, &settled));
            self.findings.add_note(NoteCode::OutlivedDefault, self.event, self.target, outlived.collect());
        }
        self.add(Code::MissedUpdate, write, missed);
        self.add(Code::StaleField, write, stale);
    }

    fn add(&mut self, code: Code, proof: Option<&WriteRecord>, fields: Vec<FieldReport>) {
        if fields.is_empty() {
            return;
        }
        let object = self.object;
        self.findings.add(match proof {
            Some(write) => Finding { event: self.event, ..object.finding(code, write, fields) },
            None => {
                let evidence =
                    Evidence::of_object(object.kind.resource.as_ref(), object.manifest(), self.stored.body());
                Finding::of_object(code, self.event, self.target, evidence, fields)
            }
        });
    }
}
