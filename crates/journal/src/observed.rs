//! Storing writes that were seen, and not played.

use reconcile_sim_apiserver::Target;
use reconcile_sim_simulator::{Effect, Run, WriteRecord};
use reconcile_sim_tree::{Text, Value, json_patch_between};
use rusqlite::{Transaction, params};

use crate::record::{Bodies, Record, Unsnapped, WriteRow};
use crate::{Error, Journal, Origin, insert};

/// Makes rows of writes, on whichever thread judges them.
#[derive(Default)]
pub struct Batcher {
    bodies: Bodies,
    writes: Vec<WriteRow>,
    corrections: Vec<(usize, Effect)>,
    bytes: usize,
    unsnapped: Unsnapped,
}

/// Some writes, and what they showed of earlier ones.
pub struct Batch {
    record: Record,
    corrections: Vec<(usize, Effect)>,
}

impl Batcher {
    /// Returns roughly the bytes that it now holds.
    pub fn add(&mut self, write: &WriteRecord) -> usize {
        let (before, after) = (&write.before.to_value(), &write.after.to_value());
        let is_unseen = write.source.is_log() && write.refusal.is_none() && write.response.is_null() && before == after;
        let mut body = |value: &Value| {
            let json = value.to_string();
            self.bytes += json.len() + size_of::<WriteRow>();
            self.bodies.add_text(json)
        };
        let text = |text: &Text| Some(text.clone()).filter(|text| !text.is_empty());
        let row = WriteRow {
            seq: write.seq,
            event: write.event,
            reconcile: None,
            by_operator: write.by_operator(),
            manager: write.manager.clone(),
            writer: Some(write.writer.clone()),
            verb: write.action.name(),
            subresource: text(&write.subresource),
            object: write.target.clone(),
            status: write.status,
            refusal: write.refusal.as_ref().map(|status| status.message.clone()),
            changed: (write.effect != Effect::Unknown).then_some(write.changed()),
            request: body(&write.request),
            patch: body(&if is_unseen { Value::Null } else { json_patch_between(before, after) }),
            snapshot: self.unsnapped.note(&write.target, after.is_set().then_some(after)).map(body),
            time: Some(format!("{:.6}", write.time).into()),
            audit_id: text(&write.audit_id),
        };
        self.writes.push(row);
        self.corrections.extend(write.reveals);
        self.bytes
    }

    /// No more writes to this object will come.
    pub fn forget(&mut self, target: &Target) {
        self.unsnapped.note::<Value>(target, None);
    }

    /// What it has gathered since the last time.
    pub fn take(&mut self) -> Batch {
        self.bytes = 0;
        let record = Record::of_writes(std::mem::take(&mut self.writes), std::mem::take(&mut self.bodies));
        Batch { record, corrections: std::mem::take(&mut self.corrections) }
    }
}

impl Batch {
    pub(crate) fn insert(&self, transaction: &Transaction, run: i64) -> rusqlite::Result<()> {
        insert::rows(transaction, run, 0, &self.record)?;
        let mut correct = transaction.prepare_cached("UPDATE write SET changed = ? WHERE run = ? AND seq = ?")?;
        self.corrections
            .iter()
            .try_for_each(|(seq, effect)| correct.execute(params![*effect == Effect::Changed, run, seq]).map(drop))
    }
}

impl Journal {
    /// Stores the run of a real operator, which has no writes yet and is no fixed point until it is concluded.
    pub fn start_observed(&mut self, origin: Origin) -> Result<i64, Error> {
        self.commit(|transaction| insert::unfinished_run(transaction, &Record::of_findings(origin, false, &[])))
    }

    /// Stores the next writes of such a run.
    pub fn extend_observed(&mut self, run: i64, batch: &Batch) -> Result<(), Error> {
        self.add_to(run, |transaction| batch.insert(transaction, run))
    }

    /// Stores all else that `verdict` says of such a run, which finishes it.
    pub fn conclude(&mut self, run: i64, origin: Origin, verdict: &Run) -> Result<(), Error> {
        self.add_to(run, |transaction| {
            insert::rows(transaction, run, 0, &Record::new(origin, verdict))?;
            let sql = "UPDATE run SET fixed_point = ?, reads = ?, dry_runs = ? WHERE id = ?";
            transaction.execute(sql, params![verdict.fixed_point, verdict.reads, verdict.dry_runs, run])?;
            insert::finish(transaction, run)
        })
    }
}
