//! Where histories come from: files, read as kubectl reads them, and the traces in them.

mod decode;
mod diagnostic;
pub mod generate;
mod kinds;
pub mod names;
mod release;
pub mod source;
mod trace;

pub use diagnostic::Diagnostic;
pub use release::{Location, Origins, Release, Rollout};
pub use trace::Trace;
