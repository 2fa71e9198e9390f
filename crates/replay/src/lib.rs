//! Where histories come from: files, read as kubectl reads them, the traces in them, and a generator.

mod decode;
mod diagnostic;
pub mod fuzz;
pub mod generate;
pub mod import;
mod kinds;
pub mod names;
mod openapi;
mod parts;
pub mod recording;
mod release;
pub mod source;
mod trace;

pub use diagnostic::Diagnostic;
pub use openapi::with_openapi;
pub use release::{Location, Origins, Release, Rollout};
pub use trace::Trace;
