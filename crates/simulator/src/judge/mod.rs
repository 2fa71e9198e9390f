//! The judge: a fold over the records of a run. It never learns which strategy it is judging.

mod assess;
mod causes;
mod damage;
mod ledger;
mod settle;
mod verdict;
mod wanted;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use reconcile_sim_apiserver::{Catalog, Object, ObjectId, Resource, Target, Verb};
use reconcile_sim_tree::{FieldPath, Value};

pub(crate) use self::causes::refusal;
use self::damage::Rollout;
use self::ledger::Ledger;
use self::verdict::Verdict;
use self::wanted::{Past, Version};
use crate::fields::judged;
use crate::{Code, Evidence, FieldReport, Finding, Note, NoteCode, Write};

/// One step of a run.
#[derive(Clone, Copy)]
pub(crate) enum Record<'a> {
    Event {
        index: usize,
        is_redeploy: bool,
    },
    /// The operator starts a reconcile, and wants this manifest.
    Reconcile(&'a Value),
    /// Anyone's write, with its place among the run's writes.
    Write(usize, &'a Write),
    DryRun(&'a Write),
    /// The object has reached its fixed point, or is given up on.
    Settled {
        target: &'a Target,
        stored: Option<&'a Object>,
        fixed_point: bool,
    },
    Unwanted(&'a Target),
    /// The operator changes tools, and the new one may have to write once to take an object over.
    Switch,
    /// A fault strikes, after which a write to make sure is not a needless one.
    Disturbed(&'a Target),
}

#[derive(Default)]
pub(crate) struct Judge {
    cases: BTreeMap<ObjectId, Case>,
    verdict: Verdict,
    is_redeploy: bool,
}

/// All that is known about one object.
#[derive(Default)]
struct Case {
    /// The last wanted version that the server could decode.
    version: Option<Version>,
    /// Whether that is the one that is wanted now.
    is_current: bool,
    /// The object as it last settled.
    stored: Value,
    past: Past,
    ledger: Ledger,
    /// Whether it has settled, and nobody has changed it since.
    is_at_rest: bool,
    round: Round,
}

/// What has happened since the object last settled.
#[derive(Default)]
struct Round {
    /// The operator's requests in the last reconcile. A dry run has no place among the run's writes.
    requests: Vec<(Option<usize>, Write)>,
    /// The last write of another's that changed the object in that reconcile, or right after it.
    rival: Option<(usize, Write)>,
    last_accepted: Option<(usize, Write)>,
    /// An accepted write to an object at rest, on a redeploy.
    broke_silence: Option<(usize, Write)>,
    tried_apply: bool,
    left_wrong: BTreeSet<FieldPath>,
}

impl Round {
    fn note_request(&mut self, index: Option<usize>, write: &Write) {
        self.tried_apply |= write.request.verb == Verb::Apply;
        self.requests.push((index, write.clone()));
    }

    /// The write with this index, or for none a dry run that was refused.
    fn write(&self, index: Option<usize>) -> Option<&Write> {
        let requests = self.requests.iter().rev().map(|(at, write)| (*at, write));
        let earlier = [&self.last_accepted, &self.broke_silence].into_iter().flatten();
        let mut writes = requests.chain(earlier.map(|(at, write)| (Some(*at), write)));
        writes.find(|(at, write)| *at == index && (at.is_some() || write.answer.result.is_err())).map(|(_, it)| it)
    }
}

/// An object that the operator wants, ready to be judged.
struct Subject<'a> {
    version: &'a Version,
    past: &'a Past,
    ledger: &'a Ledger,
}

impl Subject<'_> {
    /// An object in the wanted API version, as the judge sees it.
    fn seen(&self, object: Option<&Object>) -> Value {
        object.map_or(Value::EMPTY_MAP, |object| judged(&self.version.resource.convert(&object.body)))
    }
}

/// Why a write that stored nothing was sent, where nobody has said what is wanted.
pub(crate) fn needless_write(write: &Write, resource: &Arc<Resource>, catalog: &Catalog) -> Option<Vec<FieldReport>> {
    let version = Version::new(&write.answer.after.as_ref()?.body, &Value::Null, resource, catalog)?;
    Some(Subject { version: &version, past: &Past::default(), ledger: &Ledger::default() }.needless_write(write))
}

impl Judge {
    pub(crate) fn observe(&mut self, record: Record, catalog: &Catalog) {
        match record {
            Record::Event { index, is_redeploy } => (self.verdict.event, self.is_redeploy) = (index, is_redeploy),
            Record::Reconcile(manifest) => {
                self.cases.entry(Target::of(manifest).id()).or_default().begin_reconcile(
                    manifest,
                    catalog,
                    self.verdict.event,
                );
            }
            Record::DryRun(write) => {
                self.cases.entry(write.request.target.id()).or_default().round.note_request(None, write)
            }
            Record::Write(index, write) => {
                let case = self.cases.entry(write.request.target.id()).or_default();
                case.note_write(index, write, self.is_redeploy);
                if write.answer.result.is_ok() {
                    case.judge_write(index, write, catalog, &mut self.verdict);
                    self.verdict.back_up(|_| case.evidence(Some(write), None));
                }
            }
            Record::Settled { target, stored, fixed_point } => {
                let case = self.cases.entry(target.id()).or_default();
                let round = std::mem::take(&mut case.round);
                (case.is_at_rest, case.stored) = (fixed_point, stored.map(|it| it.body.clone()).unwrap_or_default());
                case.judge_settled(&round, target, stored, &mut self.verdict);
                self.verdict.back_up(|proof| case.evidence(round.write(proof), stored));
            }
            Record::Switch => self.cases.values_mut().for_each(|case| case.is_at_rest = false),
            Record::Disturbed(target) => self.cases.entry(target.id()).or_default().is_at_rest = false,
            Record::Unwanted(target) => self.cases.entry(target.id()).or_default().is_current = false,
        }
    }

    /// Drops what has been found so far.
    pub(crate) fn pardon(&mut self) {
        self.verdict = Verdict::default();
    }

    pub(crate) fn verdict(self) -> (Vec<Finding>, Vec<Note>) {
        self.verdict.close()
    }
}

impl Case {
    fn subject(&self) -> Option<Subject<'_>> {
        let version = self.version.as_ref().filter(|_| self.is_current)?;
        Some(Subject { version, past: &self.past, ledger: &self.ledger })
    }

    fn evidence(&self, proof: Option<&Write>, stored: Option<&Object>) -> Evidence {
        let resource = self.version.as_ref().map(|version| &version.resource);
        let wanted = self.subject().map(|subject| &subject.version.manifest).unwrap_or_default();
        match proof {
            Some(write) => Evidence::of_write(resource, wanted, write),
            None => Evidence::of_object(resource, wanted, stored),
        }
    }

    fn begin_reconcile(&mut self, manifest: &Value, catalog: &Catalog, event: usize) {
        (self.round.requests, self.round.rival) = (Vec::new(), None);
        self.ledger.note_reconcile();
        let resource = catalog.find(manifest["apiVersion"].str(), manifest["kind"].str());
        // A CRD that has changed makes another version of the same manifest.
        let is_known = |version: &Version| {
            version.manifest == *manifest && resource.is_some_and(|now| Arc::ptr_eq(now, &version.resource))
        };
        if self.is_current && self.version.as_ref().is_some_and(is_known) {
            return;
        }
        let new = resource.and_then(|resource| Version::new(manifest, &self.stored, resource, catalog));
        (self.is_current, self.is_at_rest) = (new.is_some(), false);
        let Some(new) = new else { return };
        if let Some(old) = &self.version {
            self.past.retire(old, &new, event);
        }
        self.ledger.note_wanted(&new);
        self.version = Some(new);
    }

    fn note_write(&mut self, index: usize, write: &Write, is_redeploy: bool) {
        let (round, changed) = (&mut self.round, write.answer.changed());
        if write.by_operator {
            round.note_request(Some(index), write);
            if write.answer.result.is_ok() {
                round.last_accepted = Some((index, write.clone()));
                if is_redeploy && self.is_at_rest {
                    round.broke_silence.get_or_insert_with(|| (index, write.clone()));
                }
            }
        } else if changed {
            round.rival = Some((index, write.clone()));
        }
        self.is_at_rest &= !changed;
    }

    fn judge_write(&mut self, index: usize, write: &Write, catalog: &Catalog, verdict: &mut Verdict) {
        let (target, answer) = (&write.request.target, &write.answer);
        let wanted_as = self.version.as_ref().map(|version| &version.resource);
        let (Some(after), Some(resource)) =
            (&answer.after, wanted_as.or(catalog.find(&target.api_version, &target.kind)))
        else {
            self.ledger = Ledger::default();
            return;
        };
        let whole_before = answer.before.as_ref().map(|object| resource.convert(&object.body)).unwrap_or_default();
        let whole_after = resource.convert(&after.body);
        let (before, after) = (judged(&whole_before), judged(&whole_after));

        if let Some(subject) =
            self.subject().filter(|_| write.by_operator && answer.before.is_some() && answer.changed())
        {
            verdict.find(Code::Clobbered, target, subject.clobbered(write, [&whole_before, &whole_after]), [index]);
            match subject.rollout(&before, &after) {
                Some(Rollout::Needless(fields)) => verdict.find(Code::NeedlessRollout, target, fields, [index]),
                Some(Rollout::Reordered(fields)) => verdict.note(NoteCode::ReorderRollout, target, fields),
                None => {}
            }
        }
        let version = self.version.as_ref().filter(|_| self.is_current);
        self.ledger.record(write, [&before, &after], resource, (version, &self.past));
        if let Some(subject) = self.subject().filter(|_| write.by_operator && answer.changed()) {
            let missed = subject.assess(&after, false).missed;
            self.round.left_wrong.extend(missed.into_iter().map(|(path, _)| path));
        }
    }
}
