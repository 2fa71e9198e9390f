//! Storing the runs of an audited log.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use reconcile_sim_apiserver::Target;
use reconcile_sim_simulator::{Finding, is_fixed_point};
use rusqlite::{Transaction, TransactionBehavior, params};

use crate::{Batch, Error, Journal, Origin, Record, insert};

/// Writes come object by object and are stored in the order of time, so many pages are in use at once.
const CACHE_KIB: i64 = 112 << 10;
/// How long the write lock is held at a time. Each commit writes those pages again, so turns are long.
const TURN: Duration = Duration::from_secs(15);
/// SQLite has no queue: a process that waits for the lock tries again every 100 ms.
const PAUSE: Duration = Duration::from_millis(150);

/// A log on its way into the journal. A short one is stored whole or not at all, and a long one in turns.
pub struct LogEntry<'a> {
    journal: &'a Journal,
    origin: Origin<'a>,
    run: i64,
    transaction: Transaction<'a>,
    locked_at: Instant,
}

impl Journal {
    /// Starts the run that holds all of a log's writes.
    pub fn begin_log<'a>(&'a mut self, trace: &'a str, kubernetes: &'a str) -> Result<LogEntry<'a>, Error> {
        let (journal, origin) = (&*self, Origin { trace, kubernetes, ..Origin::default() });
        let begin = || {
            journal.connection.pragma_update(None, "cache_size", -CACHE_KIB)?;
            let transaction = Transaction::new_unchecked(&journal.connection, TransactionBehavior::Immediate)?;
            let run = insert::unfinished_run(&transaction, &Record::of_findings(origin, false, &[]))?;
            Ok(LogEntry { journal, origin, run, transaction, locked_at: Instant::now() })
        };
        begin().map_err(Error::of_writing(&journal.path))
    }
}

impl LogEntry<'_> {
    /// Adds writes, in any order.
    pub fn store(self, batch: &Batch) -> Result<Self, Error> {
        batch.insert(&self.transaction, self.run).map_err(Error::of_writing(&self.journal.path))?;
        if self.locked_at.elapsed() < TURN { Ok(self) } else { self.give_way(|| std::thread::sleep(PAUSE)) }
    }

    /// Lets other processes have the journal during `pause`.
    fn give_way(self, pause: impl FnOnce()) -> Result<Self, Error> {
        self.transaction.commit().map_err(Error::of_writing(&self.journal.path))?;
        pause();
        Ok(Self { transaction: self.journal.resume(self.run)?, locked_at: Instant::now(), ..self })
    }

    /// Adds a run for each writer at fault, with everyone's writes to the objects of its findings.
    pub fn finish(self, offences: &[Finding]) -> Result<(), Error> {
        let mut by_writer = BTreeMap::<_, Vec<_>>::new();
        offences.iter().for_each(|offence| by_writer.entry(&offence.writer).or_default().push(offence));
        let path = &self.journal.path;
        let finish = || {
            by_writer.iter().try_for_each(|(writer, offences)| self.accuse(writer, offences))?;
            let fixed_point = is_fixed_point(offences);
            self.transaction.execute("UPDATE run SET fixed_point = ? WHERE id = ?", params![fixed_point, self.run])?;
            insert::finish(&self.transaction, self.run)?;
            self.transaction.commit()
        };
        finish().map_err(Error::of_writing(path))
    }

    fn accuse(&self, writer: &str, offences: &[&Finding]) -> rusqlite::Result<()> {
        let sql = "SELECT seq FROM write INDEXED BY write_by_object
                   WHERE kind = ? COLLATE NOCASE AND name = ? AND namespace = ? AND run = ?";
        let mut seqs = Vec::<usize>::new();
        for Target { kind, name, namespace, .. } in offences.iter().map(|offence| &offence.object) {
            let mut query = self.transaction.prepare_cached(sql)?;
            let rows = query.query_map(params![&**kind, &**name, &**namespace, self.run], |row| row.get(0))?;
            seqs.extend(rows.collect::<rusqlite::Result<Vec<usize>>>()?);
        }
        seqs.sort_unstable();
        seqs.dedup();

        let renumbered = |&finding: &&Finding| {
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

#[cfg(test)]
mod tests {
    use std::num::NonZeroU32;
    use std::path::Path;

    use super::*;
    use crate::{Reader, prune};

    fn append_another(path: &Path) {
        let mut other = Journal::open(path).unwrap();
        other.append([Record::default()]).unwrap();
    }

    fn finished(path: &Path) -> Vec<bool> {
        Reader::open(path, false).unwrap().runs(None).unwrap().iter().map(|run| run.finished).collect()
    }

    #[test]
    fn between_turns_others_write_and_see_an_unfinished_run() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut journal = Journal::open(file.path()).unwrap();
        let entry = journal.begin_log("log", "1.34").unwrap().give_way(|| append_another(file.path())).unwrap();
        assert_eq!(finished(file.path()), [false, true]);
        entry.finish(&[]).unwrap();
        assert_eq!(finished(file.path()), [true, true]);
    }

    #[test]
    fn a_log_that_is_pruned_between_turns_says_so() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut journal = Journal::open(file.path()).unwrap();
        let entry = journal.begin_log("log", "1.34").unwrap().give_way(|| {
            append_another(file.path());
            prune(file.path(), NonZeroU32::MIN).unwrap();
        });
        assert!(entry.err().unwrap().to_string().contains("run 1 was pruned"));
    }
}
