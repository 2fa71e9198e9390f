//! Making rows of a run's beginning, its writes and its verdict.

use std::collections::BTreeMap;

use reconcile_sim_simulator::{Effect, FieldReport, Finding, Note, WriteRecord, is_fixed_point, secrets};
use reconcile_sim_tree::Text;
use sha2::{Digest, Sha256};

use super::bodies::BodyIndex;
use super::patches::Patches;
use super::rows::{Batch, Ending, FieldRow, FindingRow, RunRow, WriteRow};
use super::{RunInfo, Verdict};

#[derive(Clone, Default)]
pub(super) struct RowBuilder {
    run: RunRow,
    writes: usize,
    patches: Patches,
    batch: Batch,
}

impl RowBuilder {
    pub(super) fn begin(info: RunInfo) -> Self {
        let mut batch = Batch::default();
        for json in info.events {
            batch.events.push(batch.bodies.add_text(json.clone()));
        }
        let history = batch.bodies.all().iter().fold(Sha256::new(), |hash, event| hash.chain_update(event.sha256));
        let run = RunRow {
            is_log: info.source.is_log(),
            trace: info.trace.into(),
            strategy: info.strategy.map(Into::into),
            writer: info.writer.map(Into::into),
            kubernetes: info.kubernetes.into(),
            history: (!info.events.is_empty()).then(|| history.finalize().into()),
        };
        batch.beginning = Some(run.clone());
        Self { run, batch, ..Self::default() }
    }

    pub(super) fn add(&mut self, write: &WriteRecord) {
        let (patch, snapshot) = self.patches.next(write);
        let judges_real_clients = self.run.is_log || self.run.writer.is_some();
        let unless_empty = |text: &Text| (!text.is_empty()).then(|| text.clone());
        let bodies = &mut self.batch.bodies;
        self.batch.writes.push(WriteRow {
            // A log's writes come object by object, and are numbered by time.
            seq: if self.run.is_log { write.seq } else { self.writes },
            event: write.event,
            reconcile: write.reconcile,
            by_operator: write.by_operator(),
            manager: write.manager.clone(),
            verb: write.action.name(),
            subresource: unless_empty(&write.subresource),
            object: write.target.clone(),
            status: write.status,
            refusal: write.refusal.as_ref().map(|status| secrets::scrub_admitted(&status.message, write)),
            changed: (write.effect != Effect::Unknown).then_some(write.changed()),
            request: bodies.add(&write.request),
            patch: bodies.add(&patch),
            snapshot: snapshot.map(|object| bodies.add(&object)),
            time: judges_real_clients.then(|| format!("{:.6}", write.time).into()),
            writer: judges_real_clients.then(|| write.writer.clone()),
            audit_id: unless_empty(&write.audit_id),
        });
        self.batch.revealed_effects.extend(write.reveals);
        self.writes += 1;
    }

    pub(super) fn finish(&mut self, verdict: Verdict) {
        let Verdict { fixed_point, reads, dry_runs, findings, notes, summary } = verdict;
        self.batch.summary = summary.map(|json| self.batch.bodies.add_text(json.into()));
        self.batch.ending = Some(Ending { fixed_point, reads, dry_runs });
        if self.run.is_log {
            let mut by_writer = BTreeMap::<_, Vec<_>>::new();
            for finding in findings {
                by_writer.entry(&finding.writer).or_default().push(finding);
            }
            for (writer, findings) in by_writer {
                self.batch.writer_runs.push(self.run_of_writer(writer, &findings));
            }
        } else {
            for finding in findings {
                self.add_finding(finding);
            }
        }
        self.batch.findings.extend(notes.iter().map(note_row));
    }

    /// Roughly what [`take`](Self::take) would give.
    pub(super) fn bytes(&self) -> usize {
        self.batch.bytes()
    }

    pub(super) fn has_writes(&self) -> bool {
        !self.batch.writes.is_empty()
    }

    /// The rows since the last time.
    pub(super) fn take(&mut self) -> Batch {
        self.batch.bodies.forget_values();
        std::mem::take(&mut self.batch)
    }

    fn run_of_writer(&self, writer: &str, findings: &[&Finding]) -> Batch {
        let run = RunRow { writer: Some(writer.into()), ..self.run.clone() };
        let ending = Ending { fixed_point: is_fixed_point(findings.iter().copied()), ..Ending::default() };
        let batch = Batch { beginning: Some(run.clone()), ending: Some(ending), ..Batch::default() };
        let mut rows = Self { run, batch, ..Self::default() };
        for finding in findings {
            rows.add_finding(finding);
        }
        rows.take()
    }

    fn add_finding(&mut self, finding: &Finding) {
        let mut fields = Vec::new();
        for field in &finding.fields {
            let course = (!field.path.is_empty()).then(|| finding.evidence.course(&field.path));
            fields.push(field_row(field, course.map(|course| self.batch.bodies.add_course(course))));
        }
        let judged = self.run.strategy.as_deref().or(self.run.writer.as_deref()).unwrap_or_default();
        self.batch.findings.push(FindingRow {
            id: Some(finding.id(&self.run.trace, judged)),
            code: finding.code.name(),
            event: finding.event,
            object: finding.object.clone(),
            fields,
            proofs: finding.writes.clone(),
        });
    }
}

fn note_row(Note { code, event, object, fields }: &Note) -> FindingRow {
    let fields = fields.iter().map(|field| field_row(field, None)).collect();
    FindingRow { id: None, code: code.name(), event: *event, object: object.clone(), fields, proofs: Vec::new() }
}

fn field_row(FieldReport { path, reason, cause, fix, .. }: &FieldReport, course: Option<BodyIndex>) -> FieldRow {
    FieldRow { path: path.to_string(), reason: *reason, cause: cause.clone(), fix: fix.clone(), course }
}
