//! Storing writes that were seen, and not played.

use reconcile_sim_apiserver::Target;
use reconcile_sim_simulator::Run;
use reconcile_sim_simulator::conduct::{Effect, Observed, Seen};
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
    pub fn add(&mut self, Observed { seen, earlier }: &Observed, by_operator: bool) -> usize {
        let Seen { seq, sighting, before, after, effect, .. } = &**seen;
        let is_unseen = sighting.refusal.is_none() && sighting.response.is_null() && before == after;
        let mut body = |value: &Value| {
            let json = value.to_string();
            self.bytes += json.len() + size_of::<WriteRow>();
            self.bodies.add_text(json)
        };
        let text = |text: &Text| Some(text.clone()).filter(|text| !text.is_empty());
        let row = WriteRow {
            seq: *seq,
            event: sighting.event,
            reconcile: None,
            by_operator,
            manager: sighting.manager.clone(),
            writer: Some(sighting.writer.clone()),
            verb: sighting.action.name(),
            subresource: text(&sighting.subresource),
            object: sighting.target.clone(),
            status: sighting.status,
            refusal: sighting.refusal.as_ref().map(|status| status.message.clone()),
            changed: (*effect != Effect::Unknown).then_some(*effect == Effect::Changed),
            request: body(&sighting.request),
            patch: body(&if is_unseen { Value::Null } else { json_patch_between(before, after) }),
            snapshot: self.unsnapped.note(&sighting.target, after.is_set().then_some(after)).map(body),
            time: Some(format!("{:.6}", sighting.time).into()),
            audit_id: text(&sighting.reference),
        };
        self.writes.push(row);
        self.corrections.extend(*earlier);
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
