//! The SQLite store of runs. Its tables are private, and its views are the interface.

mod error;
mod file;
mod layout;
mod merge;
mod prune;
mod read;
mod stored;
mod verify;
mod write;

use std::time::Duration;

pub use error::Error;
pub use merge::Shards;
pub use prune::{Pruned, prune};
pub use read::{Reader, Selector, Step, WriteFilter};
pub use stored::{StoredField, StoredFinding, StoredRun, StoredWrite};
pub use write::{Journal, OpenRun, PreparedRun, RunInfo, Verdict, WriteSender};

/// Where the journal is kept unless the user says otherwise.
pub const DEFAULT_PATH: &str = ".sim/journal.db";

/// The format that this release writes.
const FORMAT: u32 = 2;
/// How long a process waits for another to finish writing.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);
