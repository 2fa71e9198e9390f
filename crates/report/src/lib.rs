//! What a command found, and whether that fails it. Every command that judges makes one [`Report`], which holds a
//! [`JudgedRun`] for each strategy or writer, which holds [`ReportedFinding`]s. A format only lays that out.

mod causes;
mod finding;
mod fuzz;
mod gaps;
mod known;
mod operator_search;
mod report;
mod run;
mod upgrade;
mod verdict;
pub mod wording;
mod writers;

use std::path::PathBuf;

pub use causes::{Cause, grouped};
pub use finding::{AnyCode, Reported, ReportedFinding, ReportedNote, ShrunkTrace};
pub use gaps::{Gap, Suspicion};
pub use known::{Ignore, Known};
pub use operator_search::{OperatorFailure, OperatorSearch, Replay};
pub use report::{Input, LiveSession, Report, Search, Settings, Source};
pub use run::{JudgedRun, describe_event};
pub use upgrade::Upgrade;
pub use verdict::Failure;
pub use writers::JudgedLog;

/// Why there is no report.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The baseline cannot be read.
    #[error(transparent)]
    ReadBaseline(#[from] reconcile_sim_replay::Diagnostic),
    /// The baseline cannot be updated.
    #[error("{}: cannot be written: {}", .0.display(), .1)]
    WriteBaseline(PathBuf, #[source] std::io::Error),
    /// A writer that was asked for is not in the log.
    #[error("{log} has no writes by `{writer}`; its writers are {present}")]
    UnknownWriter {
        /// The log's name.
        log: String,
        /// As it was asked for.
        writer: String,
        /// The writers to choose from.
        present: String,
    },
    /// The live session ended with no verdict.
    #[error(transparent)]
    Session(#[from] reconcile_sim_live::Error),
}
