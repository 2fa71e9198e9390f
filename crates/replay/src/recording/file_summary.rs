//! What one file has held, and so whether it is refused or warned of.

use std::io;

use super::{sniff_format, spool};
use crate::Diagnostic;

/// A file that starts with this many lines of something else is not read to its end.
const MOST_UNREADABLE_LINES: usize = 10_000;
const SAMPLE_BYTES: usize = 4096;

#[derive(Default)]
pub(super) struct FileSummary {
    pub(super) line: usize,
    pub(super) records: usize,
    pub(super) writes: usize,
    /// Of the spool.
    pub(super) failure: Option<io::Error>,
    skipped: usize,
    first_skipped: usize,
    sample: Vec<u8>,
}

impl FileSummary {
    pub(super) fn skip(&mut self, bytes: &[u8]) {
        if self.skipped == 0 {
            self.first_skipped = self.line;
        }
        self.skipped += 1;
        let room = SAMPLE_BYTES.saturating_sub(self.sample.len());
        self.sample.extend(bytes.iter().chain(b"\n").take(room));
    }

    pub(super) fn should_stop(&self) -> bool {
        self.failure.is_some() || (self.records == 0 && self.skipped >= MOST_UNREADABLE_LINES)
    }

    /// The warnings about a file whose reading came to this `end`.
    pub(super) fn close(self, name: &str, end: io::Result<()>) -> Result<Vec<Diagnostic>, Diagnostic> {
        let about = |line, cause: String| Diagnostic::new(name, line, cause);
        if let Some(error) = self.failure {
            return Err(spool::failure(name, &error));
        }
        let mut warnings = Vec::new();
        match end {
            Err(error) if self.writes > 0 && error.kind() == io::ErrorKind::UnexpectedEof => {
                warnings.push(about(Some(self.line), "the archive is cut off after this line".into()));
            }
            Err(error) => return Err(about(None, format!("cannot be read: {error}"))),
            Ok(()) if self.records == 0 => return Err(about(None, sniff_format::describe(&self.sample))),
            Ok(()) if self.writes == 0 => {
                let cause = "there is no write in it: no audit event of a create, update, patch or delete at the stage \
                             ResponseComplete, and no change that a watch saw";
                return Err(about(None, cause.into()));
            }
            Ok(()) => {}
        }
        if self.skipped > 0 {
            let (count, first) = (self.skipped, self.first_skipped);
            let lines = if count == 1 { "line that is" } else { "lines that are" };
            let cause = format!("skipped {count} {lines} cut, unreadable or no audit event; the first is line {first}");
            warnings.push(about(Some(first), cause));
        }
        Ok(warnings)
    }
}
