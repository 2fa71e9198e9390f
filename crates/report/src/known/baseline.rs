//! A file of known findings, so that CI fails only on new ones.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::Path;

use atomic_write_file::AtomicWriteFile;
use reconcile_sim_replay::source::Source;
use serde::{Deserialize, Serialize};

use crate::Error;

const VERSION: u32 = 1;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Baseline {
    version: u32,
    pub(super) findings: BTreeSet<Entry>,
}

/// One field of a finding. It has no line, event or cause, since those change when nothing that matters has.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Entry {
    /// Absent under `sim check` and `sim audit`, whose files are named anew with each release or day.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) trace: Option<String>,
    /// Or the writer.
    pub(super) strategy: String,
    pub(super) code: String,
    pub(super) kind: String,
    pub(super) namespace: String,
    pub(super) name: String,
    pub(super) path: String,
    /// Under a tool, a digest of the wanted value, so that another change to the field is a new finding.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) change: Option<String>,
}

impl Baseline {
    pub(super) fn read(path: &Path) -> Result<Self, Error> {
        Ok(Source::read(path)?.decode_versioned("baseline", VERSION)?)
    }

    /// One finding a line, so that a diff shows what came and went. The old file stays until the new one is whole.
    pub(super) fn write(&self, path: &Path) -> Result<(), Error> {
        let write = || {
            let lines = self.findings.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?;
            let mut file = AtomicWriteFile::open(path)?;
            writeln!(file, "{{\"version\": {VERSION}, \"findings\": [\n{}\n]}}", lines.join(",\n"))?;
            file.commit()
        };
        write().map_err(|error| Error::WriteBaseline(path.into(), error))
    }
}
