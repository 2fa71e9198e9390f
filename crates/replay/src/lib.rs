//! Where histories come from: files, read as kubectl reads them, and the traces, manifests and logs in them.

mod decode;
mod diagnostic;
pub mod import;
mod kinds;
pub mod names;
mod openapi;
pub mod recording;
mod release;
pub mod source;
mod strategy_file;
mod trace;

pub use diagnostic::Diagnostic;
pub use openapi::with_openapi;
pub use release::{
    Contents, Location, Manifest, Origins, Release, Rollout, Subfolders, Template, stand_in_definitions,
};
pub use strategy_file::StrategyFile;
pub use trace::Trace;
