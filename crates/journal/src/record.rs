//! A run made ready for storing. Printing, diffing and hashing happen here, on whichever thread played the run.

use std::collections::HashMap;

use reconcile_sim_apiserver::{Answer, Object, Subresource, Target};
use reconcile_sim_simulator::{FieldReport, Reason, Run, Write};
use reconcile_sim_tree::{List, Text, Value, json_patch_between};
use sha2::{Digest, Sha256};

/// What was played.
#[derive(Debug, Clone, Copy, Default)]
pub struct Origin<'a> {
    /// The trace's name.
    pub trace: &'a str,
    /// The strategy's name, unless the writes came from real clients.
    pub strategy: Option<&'a str>,
    /// The version that the server modelled.
    pub kubernetes: &'a str,
    /// Each event's JSON, as in a trace file.
    pub events: &'a [String],
}

/// The rows of one run.
#[derive(Debug)]
pub struct Record {
    pub(crate) trace: String,
    pub(crate) strategy: Option<String>,
    pub(crate) kubernetes: String,
    pub(crate) fixed_point: bool,
    pub(crate) reads: usize,
    pub(crate) dry_runs: usize,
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
    pub(crate) event: usize,
    pub(crate) reconcile: Option<usize>,
    pub(crate) by_operator: bool,
    pub(crate) manager: Text,
    pub(crate) verb: &'static str,
    pub(crate) subresource: Option<&'static str>,
    pub(crate) object: Target,
    pub(crate) status: u16,
    pub(crate) refusal: Option<String>,
    pub(crate) changed: bool,
    pub(crate) request: BodyIndex,
    pub(crate) patch: BodyIndex,
}

#[derive(Debug)]
pub(crate) struct RemarkRow {
    pub(crate) is_finding: bool,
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
    pub(crate) value: Option<BodyIndex>,
}

impl Record {
    /// Prepares a run's rows.
    pub fn new(origin: Origin, run: &Run) -> Self {
        let mut bodies = Bodies::default();
        let events = origin.events.iter().map(|json| bodies.add_text(json.clone())).collect();
        let writes = run.writes.iter().map(|write| write_row(write, &mut bodies)).collect();
        let findings =
            run.findings.iter().map(|it| (true, it.code.name(), it.event, &it.object, &it.fields, it.writes.clone()));
        let notes = run.notes.iter().map(|it| (false, it.code.name(), it.event, &it.object, &it.fields, Vec::new()));
        let remarks = findings.chain(notes).map(|(is_finding, code, event, object, fields, proofs)| {
            let fields = fields.iter().map(|field| field_row(field, &mut bodies)).collect();
            RemarkRow { is_finding, code, event, object: object.clone(), fields, proofs }
        });
        Self {
            trace: origin.trace.into(),
            strategy: origin.strategy.map(Into::into),
            kubernetes: origin.kubernetes.into(),
            fixed_point: run.fixed_point,
            reads: run.reads,
            dry_runs: run.dry_runs,
            events,
            writes,
            remarks: remarks.collect(),
            bodies: bodies.texts,
        }
    }

    /// Roughly the bytes that it holds.
    pub(crate) fn size(&self) -> usize {
        let bodies = self.bodies.iter().map(|body| size_of::<Body>() + body.json.len());
        let fields = self.remarks.iter().flat_map(|remark| &remark.fields);
        let fields = fields.map(|field| size_of::<FieldRow>() + field.path.len() + field.cause.len() + field.fix.len());
        size_of::<Self>() + size_of_val(self.writes.as_slice()) + bodies.chain(fields).sum::<usize>()
    }
}

fn write_row(write: &Write, bodies: &mut Bodies) -> WriteRow {
    let Write { request, answer, .. } = write;
    let changed = answer.changed();
    // A create may leave the name to the server.
    let stored_name = answer.after.as_ref().map(|object| object.body.at("metadata.name").str().into());
    WriteRow {
        event: write.event,
        reconcile: write.reconcile,
        by_operator: write.by_operator,
        manager: request.manager.clone(),
        verb: request.verb.name(),
        subresource: request.subresource.map(Subresource::name),
        object: Target { name: stored_name.unwrap_or_else(|| request.target.name.clone()), ..request.target.clone() },
        status: answer.status,
        refusal: answer.result.as_ref().err().map(|status| status.message.clone()),
        changed,
        request: bodies.add(&request.body),
        patch: bodies.add(&if changed { patch(answer) } else { List::new().into() }),
    }
}

fn patch(answer: &Answer) -> Value {
    let [before, after] = [&answer.before, &answer.after].map(|stored| stored.as_ref().map(Object::to_value).into());
    json_patch_between(&before, &after)
}

fn field_row(field: &FieldReport, bodies: &mut Bodies) -> FieldRow {
    FieldRow {
        path: field.path.to_string(),
        reason: field.reason,
        cause: field.cause.clone(),
        fix: field.fix.clone(),
        value: field.value.as_ref().map(|value| bodies.add(value)),
    }
}

/// A run repeats most of its requests, and each is printed and hashed once.
#[derive(Default)]
struct Bodies {
    texts: Vec<Body>,
    known: HashMap<Value, BodyIndex>,
}

impl Bodies {
    fn add(&mut self, value: &Value) -> BodyIndex {
        if let Some(index) = self.known.get(value) {
            return *index;
        }
        let index = self.add_text(value.to_string());
        self.known.insert(value.clone(), index);
        index
    }

    fn add_text(&mut self, json: String) -> BodyIndex {
        self.texts.push(Body { sha256: Sha256::digest(&json).into(), json });
        self.texts.len() - 1
    }
}
