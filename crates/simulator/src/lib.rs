//! Plays a [`History`] through a [`Strategy`] against the fake API server, and judges any stream of [`WriteRecord`]s.

mod candidate;
mod cluster;
mod counts;
mod evidence;
mod fields;
mod finding;
mod history;
pub mod inspect;
pub mod judge;
pub mod log;
pub mod nudge;
pub mod parallel;
mod play;
mod record;
mod run;
pub mod secrets;
pub mod strategy;
mod terms;
mod wording;
mod writers;

pub use candidate::{Broken, Candidate};
pub use cluster::Cluster;
pub use counts::{CountsByWriter, PatchCount, WriteCounts};
pub use evidence::{Course, Evidence};
pub use finding::{Code, Extent, FieldReport, Finding, Note, NoteCode, Reason, Severity, is_fixed_point};
pub use history::{Event, Fault, FaultTiming, History, Timing};
pub use play::{Options, replay, replay_on};
pub use record::{Action, Effect, LEADER_ANNOTATION, Role, Source, Stored, WriteRecord, is_judged};
pub use run::Run;
pub use strategy::Strategy;
pub use terms::{Terms, Tool};
pub use writers::{OPERATOR, SETUP, USER, as_foreign, missing_namespace};
