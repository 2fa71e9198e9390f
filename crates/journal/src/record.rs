//! A run made ready for storing. Printing, diffing and hashing happen here, on whichever thread played the run.

use std::collections::{BTreeMap, HashMap, VecDeque};

use reconcile_sim_apiserver::{ObjectId, Target};
use reconcile_sim_simulator::{Course, FieldReport, Finding, Note, Reason, Run, Stored, WriteRecord};
use reconcile_sim_tree::{List, Text, Value, json_patch_between};
use sha2::{Digest, Sha256};

use crate::stored::encode_course;

/// What was played.
#[derive(Debug, Clone, Copy, Default)]
pub struct Origin<'a> {
    /// The trace's name.
    pub trace: &'a str,
    /// The strategy's name, unless the writes came from real clients.
    pub strategy: Option<&'a str>,
    /// The real client that is judged, if one is.
    pub writer: Option<&'a str>,
    /// The version that the server modelled.
    pub kubernetes: &'a str,
    /// Each event's JSON, as in a trace file.
    pub events: &'a [String],
}

/// The rows of one run.
#[derive(Debug, Default)]
pub struct Record {
    pub(crate) trace: String,
    pub(crate) strategy: Option<String>,
    pub(crate) writer: Option<String>,
    pub(crate) kubernetes: String,
    pub(crate) fixed_point: bool,
    pub(crate) reads: usize,
    pub(crate) dry_runs: usize,
    pub(crate) history: Option<[u8; 32]>,
    pub(crate) bodies: Vec<Body>,
    pub(crate) events: Vec<BodyIndex>,
    pub(crate) writes: Vec<WriteRow>,
    pub(crate) remarks: Vec<RemarkRow>,
}

/// A position in [`Record::bodies`].
pub(crate) type BodyIndex = usize;

#[derive(Debug)]
pub(crate) struct Body {
    pub(crate) sha256: [u8; 32],
    pub(crate) json: String,
}

#[derive(Debug)]
pub(crate) struct WriteRow {
    pub(crate) seq: usize,
    pub(crate) event: usize,
    pub(crate) reconcile: Option<usize>,
    pub(crate) by_operator: bool,
    pub(crate) manager: Text,
    pub(crate) verb: &'static str,
    pub(crate) subresource: Option<Text>,
    pub(crate) object: Target,
    pub(crate) status: u16,
    pub(crate) refusal: Option<String>,
    pub(crate) changed: Option<bool>,
    pub(crate) request: BodyIndex,
    pub(crate) patch: BodyIndex,
    pub(crate) snapshot: Option<BodyIndex>,
    pub(crate) time: Option<Text>,
    pub(crate) writer: Option<Text>,
    pub(crate) audit_id: Option<Text>,
}

#[derive(Debug)]
pub(crate) struct RemarkRow {
    pub(crate) finding: Option<String>,
    pub(crate) code: &'static str,
    pub(crate) event: usize,
    pub(crate) object: Target,
    pub(crate) fields: Vec<FieldRow>,
    pub(crate) proofs: Vec<usize>,
}

#[derive(Debug)]
pub(crate) struct FieldRow {
    pub(crate) path: String,
    pub(crate) reason: Reason,
    pub(crate) cause: String,
    pub(crate) fix: String,
    pub(crate) course: Option<BodyIndex>,
}

impl Record {
    /// Prepares a run's rows.
    pub fn new(origin: Origin, run: &Run) -> Self {
        Self::continuing(origin, run, &mut Unsnapped::default())
    }

    pub(crate) fn continuing(origin: Origin, run: &Run, unsnapped: &mut Unsnapped) -> Self {
        let mut bodies = Bodies::default();
        let events = origin.events.iter().map(|json| bodies.add_text(json.clone())).collect();
        let history = bodies.texts.iter().fold(Sha256::new(), |hash, event| hash.chain_update(event.sha256));
        let writes =
            run.writes.iter().enumerate().map(|(seq, write)| write_row(seq, write, unsnapped, &mut bodies)).collect();
        let findings = run.findings.iter().map(|finding| finding_row(finding, origin, &mut bodies));
        let remarks = findings.chain(run.notes.iter().map(note_row));
        Self {
            trace: origin.trace.into(),
            strategy: origin.strategy.map(Into::into),
            writer: origin.writer.map(Into::into),
            kubernetes: origin.kubernetes.into(),
            fixed_point: run.fixed_point,
            reads: run.reads,
            dry_runs: run.dry_runs,
            history: (!origin.events.is_empty()).then(|| history.finalize().into()),
            events,
            writes,
            remarks: remarks.collect(),
            bodies: bodies.texts,
        }
    }

    pub(crate) fn of_findings(origin: Origin, fixed_point: bool, findings: &[Finding]) -> Self {
        Self::new(origin, &Run { fixed_point, findings: findings.to_vec(), ..Run::default() })
    }

    /// More rows for a run that is stored already.
    pub(crate) fn of_writes(writes: Vec<WriteRow>, bodies: Bodies) -> Self {
        Self { writes, bodies: bodies.texts, ..Self::default() }
    }

    /// Roughly the bytes that it holds.
    pub(crate) fn size(&self) -> usize {
        let bodies = self.bodies.iter().map(|body| size_of::<Body>() + body.json.len());
        let fields = self.remarks.iter().flat_map(|remark| &remark.fields);
        let fields = fields.map(|field| size_of::<FieldRow>() + field.path.len() + field.cause.len() + field.fix.len());
        size_of::<Self>() + size_of_val(self.writes.as_slice()) + bodies.chain(fields).sum::<usize>()
    }
}

fn write_row(seq: usize, write: &WriteRecord, unsnapped: &mut Unsnapped, bodies: &mut Bodies) -> WriteRow {
    let after = write.after.exists().then_some(&write.after);
    let snapshot = unsnapped.note(&write.target, after).map(|stored| bodies.add(&stored.to_value()));
    WriteRow {
        seq,
        event: write.event,
        reconcile: write.reconcile,
        by_operator: write.by_operator(),
        manager: write.manager.clone(),
        verb: write.action.name(),
        subresource: Some(write.subresource.clone()).filter(|name| !name.is_empty()),
        object: write.target.clone(),
        status: write.status,
        refusal: write.refusal.as_ref().map(|status| status.message.clone()),
        changed: Some(write.changed()),
        request: bodies.add(&write.request),
        patch: bodies.add(&if write.changed() { patch(write) } else { List::new().into() }),
        snapshot,
        time: None,
        writer: None,
        audit_id: None,
    }
}

fn patch(write: &WriteRecord) -> Value {
    match (&write.before, &write.after) {
        (Stored::Held(before), Stored::Held(after)) if before.has_same_managers(after) => {
            json_patch_between(&before.body, &after.body)
        }
        (before, after) => json_patch_between(&before.to_value(), &after.to_value()),
    }
}

fn finding_row(finding: &Finding, origin: Origin, bodies: &mut Bodies) -> RemarkRow {
    let field = |field: &FieldReport| {
        let course = (!field.path.is_empty()).then(|| finding.evidence.course(&field.path));
        field_row(field, course.map(|course| bodies.add_course(course)))
    };
    RemarkRow {
        finding: Some(finding.id(origin.trace, origin.strategy.or(origin.writer).unwrap_or_default())),
        code: finding.code.name(),
        event: finding.event,
        object: finding.object.clone(),
        fields: finding.fields.iter().map(field).collect(),
        proofs: finding.writes.clone(),
    }
}

fn note_row(Note { code, event, object, fields }: &Note) -> RemarkRow {
    let fields = fields.iter().map(|field| field_row(field, None)).collect();
    RemarkRow { finding: None, code: code.name(), event: *event, object: object.clone(), fields, proofs: Vec::new() }
}

fn field_row(FieldReport { path, reason, cause, fix, .. }: &FieldReport, course: Option<BodyIndex>) -> FieldRow {
    FieldRow { path: path.to_string(), reason: *reason, cause: cause.clone(), fix: fix.clone(), course }
}

/// How many writes each object has had since its last snapshot.
#[derive(Debug, Default)]
pub(crate) struct Unsnapped(HashMap<ObjectId, usize>);

impl Unsnapped {
    const MOST: usize = 64;

    /// Gives the object back if a snapshot of it is due.
    pub(crate) fn note<'a, T>(&mut self, target: &Target, stored: Option<&'a T>) -> Option<&'a T> {
        let count = self.0.remove(&target.id()).unwrap_or(0) + 1;
        if stored.is_some() && count < Self::MOST {
            self.0.insert(target.id(), count);
        }
        stored.filter(|_| count == Self::MOST)
    }
}

/// A loop repeats its request, which is then printed and hashed only once. The tables find all other repeats.
#[derive(Default)]
pub(crate) struct Bodies {
    texts: Vec<Body>,
    recent: VecDeque<(Value, BodyIndex)>,
    /// They are small, and a loop repeats too many of them for `recent`.
    courses: BTreeMap<Course, BodyIndex>,
}

impl Bodies {
    const REMEMBERED: usize = 4;

    fn add(&mut self, value: &Value) -> BodyIndex {
        let known = self.recent.iter().position(|(recent, _)| recent == value).and_then(|at| self.recent.remove(at));
        let index = known.map_or_else(|| self.add_text(value.to_string()), |(_, index)| index);
        self.recent.truncate(Self::REMEMBERED);
        self.recent.push_front((value.clone(), index));
        index
    }

    fn add_course(&mut self, course: Course) -> BodyIndex {
        self.courses.get(&course).copied().unwrap_or_else(|| {
            let index = self.add_text(encode_course(course.clone()).to_string());
            self.courses.insert(course, index);
            index
        })
    }

    pub(crate) fn add_text(&mut self, json: String) -> BodyIndex {
        self.texts.push(Body { sha256: Sha256::digest(&json).into(), json });
        self.texts.len() - 1
    }
}
