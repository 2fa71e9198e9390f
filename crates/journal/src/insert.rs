//! Putting one run's rows into the tables.

use rusqlite::{OptionalExtension, Result, Transaction, params};

use crate::record::{Body, Record, RemarkRow};

/// Stores a whole run, and returns its number.
pub(crate) fn run(transaction: &Transaction, record: &Record) -> Result<i64> {
    new_run(transaction, record, true)
}

/// The same for a run that later transactions add to, until [`finish`].
pub(crate) fn unfinished_run(transaction: &Transaction, record: &Record) -> Result<i64> {
    new_run(transaction, record, false)
}

pub(crate) fn finish(transaction: &Transaction, run: i64) -> Result<()> {
    transaction.execute("UPDATE run SET finished = true WHERE id = ?", [run]).map(drop)
}

fn new_run(transaction: &Transaction, record: &Record, finished: bool) -> Result<i64> {
    let Record { trace, strategy, writer, kubernetes, fixed_point, reads, dry_runs, history, .. } = record;
    let row = params![trace, strategy, writer, kubernetes, fixed_point, reads, dry_runs, history, finished];
    let run = transaction.prepare_cached("INSERT INTO run VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?.insert(row)?;
    rows(transaction, run, 0, record).map(|()| run)
}

/// Adds to a run that has `earlier_writes` already.
pub(crate) fn rows(transaction: &Transaction, run: i64, earlier_writes: usize, record: &Record) -> Result<()> {
    let body_ids = record.bodies.iter().map(|body| body_id(transaction, body)).collect::<Result<Vec<_>>>()?;

    let mut insert_event = transaction.prepare_cached("INSERT INTO event VALUES (?, ?, ?)")?;
    for (number, body) in record.events.iter().enumerate() {
        insert_event.execute(params![run, number, body_ids[*body]])?;
    }

    let mut insert_write = transaction
        .prepare_cached("INSERT INTO write VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
    for write in &record.writes {
        insert_write.execute(params![
            run,
            earlier_writes + write.seq,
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
    record.remarks.iter().try_for_each(|row| remark(transaction, run, row, &body_ids))
}

fn remark(transaction: &Transaction, run: i64, row: &RemarkRow, body_ids: &[i64]) -> Result<()> {
    let RemarkRow { finding, code, event, object, .. } = row;
    let (api_version, kind, namespace, name) = (&*object.api_version, &*object.kind, &*object.namespace, &*object.name);
    let remark = transaction
        .prepare_cached("INSERT INTO remark VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)")?
        .insert(params![run, finding, code, event, api_version, kind, namespace, name])?;

    let mut insert_field = transaction.prepare_cached("INSERT INTO field VALUES (?, ?, ?, ?, ?, ?, ?)")?;
    for (position, field) in row.fields.iter().enumerate() {
        let (reason, course) = (field.reason.name(), field.course.map(|course| body_ids[course]));
        insert_field.execute(params![remark, position, field.path, reason, field.cause, field.fix, course])?;
    }

    let mut insert_proof = transaction.prepare_cached("INSERT OR IGNORE INTO proof VALUES (?, ?)")?;
    row.proofs.iter().try_for_each(|seq| insert_proof.execute(params![remark, seq]).map(drop))
}

pub(crate) fn body_id(transaction: &Transaction, body: &Body) -> Result<i64> {
    let mut find = transaction.prepare_cached("SELECT id FROM body WHERE sha256 = ?")?;
    match find.query_row([body.sha256], |row| row.get(0)).optional()? {
        Some(id) => Ok(id),
        None => {
            transaction.prepare_cached("INSERT INTO body VALUES (NULL, ?, ?)")?.insert(params![body.sha256, body.json])
        }
    }
}
