//! Reading several runs, so that a damaged one does not hide the others.

use super::Reader;
use crate::StoredRun;
use crate::error::{Cause, Error};

/// The damage that was met while several runs were read.
#[derive(Default)]
pub(super) struct Skipped(Vec<Error>);

impl Skipped {
    /// None if the run is damaged. Any other error is not the run's own.
    pub(super) fn unless_damaged<T>(&mut self, run: i64, result: Result<T, Error>) -> Result<Option<T>, Error> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(Error { path, cause: Cause::Damaged(damage) }) => {
                self.0.push(Error { path, cause: Cause::DamagedRun(run, damage) });
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// The damage is a warning if there is something else to show, and an error if there is not.
    pub(super) fn tell(mut self, reader: &Reader, has_result: bool) -> Result<(), Error> {
        let error = if has_result { None } else { self.0.pop() };
        for skipped in self.0 {
            reader.warn_once(format!("{skipped}, and is left out"));
        }
        error.map_or(Ok(()), Err)
    }
}

impl Reader {
    /// What `read` gives for the first of these runs that is not damaged.
    pub(super) fn read_first_run<T>(
        &self,
        runs: &[i64],
        mut read: impl FnMut(i64) -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        let (mut result, mut skipped) = (None, Skipped::default());
        for &run in runs {
            result = skipped.unless_damaged(run, read(run))?;
            if result.is_some() {
                break;
            }
        }
        skipped.tell(self, result.is_some())?;
        Ok(result)
    }

    /// What `read` gives for each of these runs, leaving out with a warning those that are damaged.
    pub fn read_runs<T>(
        &self,
        runs: &[i64],
        mut read: impl FnMut(StoredRun) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let (mut results, mut skipped) = (Vec::new(), Skipped::default());
        for &run in runs {
            // It may have been pruned by now.
            let Some(stored) = self.run(run).transpose() else { continue };
            results.extend(skipped.unless_damaged(run, stored.and_then(&mut read))?);
        }
        skipped.tell(self, !results.is_empty())?;
        Ok(results)
    }
}
