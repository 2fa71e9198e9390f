//! A cluster's audit logs and watch streams, as the writes to each object in order.
//!
//! Lines may come in any order and a log may be larger than memory, so reading takes two passes. The first checks each
//! line and copies the writes to a temporary file, with a small index in memory. The second follows the sorted index.

mod audit;
mod export;
mod file_summary;
mod first_pass;
mod gke;
mod json_records;
mod objects;
mod redactor;
mod second_pass;
mod sniff_format;
mod spool;
mod watch;

use std::path::PathBuf;

use jiff::Timestamp;
use reconcile_sim_simulator::WriteRecord;

use self::first_pass::FirstPass;
use self::objects::Objects;
use self::second_pass::SecondPass;
use self::spool::Sorted;
use crate::Diagnostic;

/// Which writes matter.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    /// All if there are none.
    pub namespaces: Vec<String>,
    /// The first moment that counts.
    pub since: Option<Timestamp>,
    /// The first moment that no longer does.
    pub until: Option<Timestamp>,
}

impl Filter {
    fn admits(&self, namespace: &str, time: Timestamp) -> bool {
        (self.namespaces.is_empty() || self.namespaces.iter().any(|wanted| wanted == namespace))
            && self.since.is_none_or(|since| since <= time)
            && self.until.is_none_or(|until| time < until)
    }
}

/// The writes in some files, without dry runs, Leases and Events.
pub struct Recording {
    name: String,
    objects: Objects,
    spool: Sorted,
    warnings: Vec<Diagnostic>,
}

impl Recording {
    /// Reads the files, of which `-` is standard input, and tells `progress` each time how many more bytes it has read.
    pub fn read(files: &[PathBuf], filter: &Filter, progress: &mut dyn FnMut(u64)) -> Result<Self, Diagnostic> {
        let name = files.iter().map(|file| json_records::name_of(file)).collect::<Vec<_>>().join(", ");
        let unspooled = |error| spool::failure(&name, &error);
        let mut first_pass = FirstPass::new(filter).map_err(unspooled)?;
        let mut warnings = Vec::new();
        for file in files {
            warnings.extend(first_pass.read(file, progress)?);
        }
        if let Some(cause) = first_pass.why_empty() {
            return Err(Diagnostic::new(name, None, cause));
        }
        let (objects, spool) = first_pass.finish().map_err(unspooled)?;
        Ok(Self { name, objects, spool, warnings })
    }

    /// The names of its files.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What was skipped, and what a format cannot tell.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// How many records there are.
    pub fn writes(&self) -> usize {
        self.spool.entries.len()
    }

    /// The writes to one object, then to the next. Each comes with its place in time among all, and with placeholders for
    /// the values of Secrets.
    pub fn records(&self) -> impl Iterator<Item = Result<WriteRecord, Diagnostic>> {
        SecondPass::new(&self.objects, &self.spool).map(|result| result.map_err(|it| spool::failure(&self.name, &it)))
    }
}
