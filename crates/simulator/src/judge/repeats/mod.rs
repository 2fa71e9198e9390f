//! Seeing that a write repeats. This alone differs by source: a replay knows where each reconcile ends, a live session
//! knows when the operator is at rest and can try things on it, a deploy tool is run again, and a log has only counts and times.

pub(super) mod change;
mod count;
mod log;
mod put_backs;
mod release;
mod replay;
mod session;

pub use self::log::InLog;
pub use self::release::{Deploy, DeployKind, InRelease, OutOfSync, ToolRefusal, refused_writes};
pub(crate) use self::replay::InReplay;
pub use self::session::{InSession, Recurrence, Refusal, Repair, SessionVerdict, StepKind, Suspect};
