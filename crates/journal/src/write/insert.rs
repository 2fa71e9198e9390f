//! Putting rows into the tables, inside the caller's transaction.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};

use reconcile_sim_simulator::Effect;
use rusqlite::{Connection, OptionalExtension, Result, params};

use super::bodies::Body;
use super::rows::{Batch, Ending, FindingRow, RunRow};

/// Returns the run's number. Without an ending it is unfinished.
pub(super) fn run(connection: &Connection, run: &RunRow, ending: Option<Ending>) -> Result<i64> {
    let RunRow { trace, strategy, writer, kubernetes, history, .. } = run;
    let Ending { fixed_point, reads, dry_runs } = ending.unwrap_or_default();
    let row = params![trace, strategy, writer, kubernetes, fixed_point, reads, dry_runs, history, ending.is_some()];
    connection.prepare_cached("INSERT INTO run VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?.insert(row)
}

pub(super) fn ending(connection: &Connection, run: i64, ending: Ending) -> Result<()> {
    let sql = "UPDATE run SET fixed_point = ?, reads = ?, dry_runs = ?, finished = true WHERE id = ?";
    connection.execute(sql, params![ending.fixed_point, ending.reads, ending.dry_runs, run]).map(drop)
}

/// Each of these runs shares with the log's everyone's writes to the objects of its findings, numbered again from 0.
pub(super) fn writer_runs(connection: &Connection, log: i64, batches: Vec<Batch>) -> Result<()> {
    let mut seqs_by_object = HashMap::new();
    for mut batch in batches {
        let beginning = batch.beginning.as_ref().expect("a writer's run is one batch");
        let number = run(connection, beginning, batch.ending)?;
        let objects = batch.findings.iter().map(|finding| &finding.object);
        let objects: BTreeSet<_> =
            objects.map(|it| [it.kind.to_ascii_lowercase(), it.namespace.to_string(), it.name.to_string()]).collect();

        let mut shared_seqs = Vec::new();
        for object in objects {
            let seqs = match seqs_by_object.entry(object.clone()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => unknown.insert(seqs_of(connection, log, &object)?),
            };
            let [kind, namespace, name] = object;
            let mut share = connection.prepare_cached("INSERT INTO shared_object VALUES (?, ?, ?, ?, ?, ?)")?;
            share.execute(params![number, log, kind, namespace, name, seqs.len()])?;
            shared_seqs.extend_from_slice(seqs);
        }
        shared_seqs.sort();

        for finding in &mut batch.findings {
            finding.proofs = finding.proofs.iter().filter_map(|seq| shared_seqs.binary_search(seq).ok()).collect();
        }
        rows(connection, number, &batch)?;
    }
    Ok(())
}

fn seqs_of(connection: &Connection, run: i64, [kind, namespace, name]: &[String; 3]) -> Result<Vec<usize>> {
    let sql = "SELECT seq FROM write INDEXED BY write_by_object
               WHERE kind = ? COLLATE NOCASE AND name = ? AND namespace = ? AND run = ?";
    connection.prepare_cached(sql)?.query_map(params![kind, name, namespace, run], |row| row.get(0))?.collect()
}

/// All that a batch holds of its own run, but for the beginning and the ending.
pub(super) fn rows(connection: &Connection, run: i64, batch: &Batch) -> Result<()> {
    let body_ids = batch.bodies.all().iter().map(|body| body_id(connection, body)).collect::<Result<Vec<_>>>()?;

    let mut insert_event = connection.prepare_cached("INSERT INTO event VALUES (?, ?, ?)")?;
    for (number, body) in batch.events.iter().enumerate() {
        insert_event.execute(params![run, number, body_ids[*body]])?;
    }

    let mut insert_write = connection
        .prepare_cached("INSERT INTO write VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
    for write in &batch.writes {
        insert_write.execute(params![
            run,
            write.seq,
            write.event,
            write.reconcile,
            write.by_operator,
            write.manager.as_str(),
            write.verb,
            write.subresource.as_deref(),
            write.object.api_version.as_str(),
            write.object.kind.as_str(),
            write.object.namespace.as_str(),
            write.object.name.as_str(),
            write.status,
            write.refusal,
            write.changed,
            body_ids[write.request],
            body_ids[write.patch],
            write.snapshot.map(|snapshot| body_ids[snapshot]),
            write.time.as_deref(),
            write.writer.as_deref(),
            write.audit_id.as_deref(),
        ])?;
    }
    for (seq, effect) in &batch.revealed_effects {
        let mut correct = connection.prepare_cached("UPDATE write SET changed = ? WHERE run = ? AND seq = ?")?;
        correct.execute(params![*effect == Effect::Changed, run, seq])?;
    }
    if let Some(body) = batch.summary {
        connection.prepare_cached("INSERT INTO summary VALUES (?, ?)")?.execute(params![run, body_ids[body]])?;
    }
    batch.findings.iter().try_for_each(|row| finding(connection, run, row, &body_ids))
}

fn finding(connection: &Connection, run: i64, row: &FindingRow, body_ids: &[i64]) -> Result<()> {
    let FindingRow { id, code, event, object, .. } = row;
    let (api_version, kind, namespace, name) = (&*object.api_version, &*object.kind, &*object.namespace, &*object.name);
    let remark = connection
        .prepare_cached("INSERT INTO remark VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)")?
        .insert(params![run, id, code, event, api_version, kind, namespace, name])?;

    let mut insert_field = connection.prepare_cached("INSERT INTO field VALUES (?, ?, ?, ?, ?, ?, ?)")?;
    for (position, field) in row.fields.iter().enumerate() {
        let (reason, course) = (field.reason.name(), field.course.map(|course| body_ids[course]));
        insert_field.execute(params![remark, position, field.path, reason, field.cause, field.fix, course])?;
    }

    let mut insert_proof = connection.prepare_cached("INSERT OR IGNORE INTO proof VALUES (?, ?)")?;
    row.proofs.iter().try_for_each(|seq| insert_proof.execute(params![remark, seq]).map(drop))
}

pub(crate) fn body_id(connection: &Connection, body: &Body) -> Result<i64> {
    let mut find = connection.prepare_cached("SELECT id FROM body WHERE sha256 = ?")?;
    match find.query_row([body.sha256], |row| row.get(0)).optional()? {
        Some(id) => Ok(id),
        None => {
            connection.prepare_cached("INSERT INTO body VALUES (NULL, ?, ?)")?.insert(params![body.sha256, body.json])
        }
    }
}
