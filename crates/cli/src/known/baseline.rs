//! A file of known findings, so that CI fails only on new ones.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::Path;

use reconcile_sim_replay::source::Source;
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::output_file;

const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Baseline {
    version: u32,
    pub(crate) findings: BTreeSet<Entry>,
}

/// One field of a finding. It has no line, event or cause, since those change when nothing that matters has.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Entry {
    /// Absent under `sim check` and `sim audit`, whose files are named anew with each release or day.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) trace: Option<String>,
    /// Or the writer.
    pub(crate) strategy: String,
    pub(crate) code: String,
    pub(crate) kind: String,
    pub(crate) namespace: String,
    pub(crate) name: String,
    pub(crate) path: String,
}

impl Baseline {
    pub(crate) fn read(path: &Path) -> Result<Self, Error> {
        Ok(Source::read(path)?.decode_versioned("baseline", VERSION)?)
    }

    /// The same, for a file that is about to be replaced: it may be absent, but it must not be something else.
    pub(crate) fn read_if_present(path: &Path) -> Result<Self, Error> {
        if path.exists() { Self::read(path) } else { Ok(Self::default()) }
    }

    /// One finding a line, so that a diff shows what came and went. The old file stays until the new one is whole.
    pub(crate) fn write(&self, path: &Path) -> Result<(), Error> {
        let write = || {
            let lines = self.findings.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?;
            let mut file = output_file::create(path, false)?;
            writeln!(file, "{{\"version\": {VERSION}, \"findings\": [\n{}\n]}}", lines.join(",\n"))?;
            file.commit()
        };
        write().map_err(|error| Error::Unwritable(path.into(), error))
    }
}
