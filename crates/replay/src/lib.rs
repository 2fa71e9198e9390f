//! Where histories come from: files, read as kubectl reads them, and the traces in them.

mod diagnostic;
pub mod generate;
mod kinds;
pub mod names;
pub mod source;
mod trace;

pub use diagnostic::Diagnostic;
pub use trace::Trace;
