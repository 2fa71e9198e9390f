//! Storing writes that were seen, and not played.

use std::collections::BTreeMap;
use std::path::Path;

use reconcile_sim_apiserver::Target;
use reconcile_sim_simulator::conduct::{Effect, Observed, Offence, Seen, is_fixed_point};
use reconcile_sim_simulator::{Finding, Run};
use reconcile_sim_tree::{Text, Value, json_patch_between};
use rusqlite::{Transaction, TransactionBehavior, params};

use crate::record::{Bodies, Record, Unsnapped, WriteRow};
use crate::{Error, Journal, Origin, insert};

/// Writes come object by object and are stored in the order of time, so many pages are in use at once.
const CACHE_KIB: i64 = 112 << 10;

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
        self.commit(|transaction| insert::run(transaction, &Record::of_findings(origin, false, &[])))
    }

    /// Stores the next writes of such a run.
    pub fn extend_observed(&mut self, run: i64, batch: &Batch) -> Result<(), Error> {
        self.commit(|transaction| batch.insert(transaction, run))
    }

    /// Stores all else that `verdict` says of such a run.
    pub fn conclude(&mut self, run: i64, origin: Origin, verdict: &Run) -> Result<(), Error> {
        self.commit(|transaction| {
            insert::rows(transaction, run, 0, &Record::new(origin, verdict))?;
            let sql = "UPDATE run SET fixed_point = ?, reads = ?, dry_runs = ? WHERE id = ?";
            transaction.execute(sql, params![verdict.fixed_point, verdict.reads, verdict.dry_runs, run]).map(drop)
        })
    }
}

/// A log on its way into the journal. Nothing is stored unless it is finished.
pub struct LogEntry<'a> {
    path: &'a Path,
    origin: Origin<'a>,
    transaction: Transaction<'a>,
    run: i64,
}

impl Journal {
    /// Starts the run that holds all of a log's writes.
    pub fn begin_log<'a>(&'a mut self, trace: &'a str, kubernetes: &'a str) -> Result<LogEntry<'a>, Error> {
        let (path, origin) = (&self.path, Origin { trace, kubernetes, ..Origin::default() });
        self.connection.pragma_update(None, "cache_size", -CACHE_KIB).map_err(Error::of_writing(path))?;
        let entry = self.connection.transaction_with_behavior(TransactionBehavior::Immediate).and_then(|transaction| {
            let run = insert::run(&transaction, &Record::of_findings(origin, false, &[]))?;
            Ok(LogEntry { path, origin, transaction, run })
        });
        entry.map_err(Error::of_writing(path))
    }
}

impl LogEntry<'_> {
    /// Adds writes, in any order.
    pub fn add(&mut self, batch: &Batch) -> Result<(), Error> {
        batch.insert(&self.transaction, self.run).map_err(Error::of_writing(self.path))
    }

    /// Adds a run for each writer at fault, with everyone's writes to the objects of its findings.
    pub fn finish(self, offences: &[Offence]) -> Result<(), Error> {
        let mut by_writer = BTreeMap::<_, Vec<_>>::new();
        offences.iter().for_each(|offence| by_writer.entry(&offence.writer).or_default().push(offence));
        let path = self.path;
        let finish = || {
            by_writer.iter().try_for_each(|(writer, offences)| self.accuse(writer, offences))?;
            let fixed_point = is_fixed_point(offences);
            self.transaction.execute("UPDATE run SET fixed_point = ? WHERE id = ?", params![fixed_point, self.run])?;
            self.transaction.commit()
        };
        finish().map_err(Error::of_writing(path))
    }

    fn accuse(&self, writer: &str, offences: &[&Offence]) -> rusqlite::Result<()> {
        let sql = "SELECT seq FROM write INDEXED BY write_by_object
                   WHERE kind = ? COLLATE NOCASE AND name = ? AND namespace = ? AND run = ?";
        let mut seqs = Vec::<usize>::new();
        for Target { kind, name, namespace, .. } in offences.iter().map(|offence| &offence.finding.object) {
            let mut query = self.transaction.prepare_cached(sql)?;
            let rows = query.query_map(params![&**kind, &**name, &**namespace, self.run], |row| row.get(0))?;
            seqs.extend(rows.collect::<rusqlite::Result<Vec<usize>>>()?);
        }
        seqs.sort_unstable();
        seqs.dedup();

        let renumbered = |Offence { finding, .. }: &&Offence| {
            let writes = finding.writes.iter().filter_map(|seq| seqs.binary_search(seq).ok()).collect();
            Finding { writes, ..finding.clone() }
        };
        let findings: Vec<_> = offences.iter().map(renumbered).collect();
        let origin = Origin { writer: Some(writer), ..self.origin };
        let record = Record::of_findings(origin, is_fixed_point(offences.iter().copied()), &findings);
        let run = insert::run(&self.transaction, &record)?;
        let mut copy = self.transaction.prepare_cached(
            "INSERT INTO write SELECT ?, ?, event, reconcile, writer = ?, manager, verb, subresource, api_version, kind,
                 namespace, name, status, refusal, changed, request, patch, snapshot, time, writer, audit_id
             FROM write WHERE run = ? AND seq = ?",
        )?;
        seqs.iter()
            .enumerate()
            .try_for_each(|(new, old)| copy.execute(params![run, new, writer, self.run, old]).map(drop))
    }
}
