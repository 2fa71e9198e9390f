//! Deploys releases as a real tool would, on a healthy cluster, and judges the last. Helm is the user's own, and the
//! other tools are models.

mod base;
mod changes;
mod cluster;
mod other_writers;
mod plan;
mod release;
mod scene;
mod session;
mod tools;
mod unchecked;

use std::path::PathBuf;

pub use changes::Changes;
pub use plan::{Plan, ToolChoice};
pub use session::{Outcome, check};

/// Why there is no verdict.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file cannot be read.
    #[error(transparent)]
    Input(#[from] reconcile_sim_replay::Diagnostic),
    /// A chart does not render, as Helm says.
    #[error("{0}")]
    Unrendered(String),
    /// The flags do not fit the inputs, or Helm or git cannot do its part.
    #[error("{0}")]
    Setup(String),
    /// The server could not be reached over loopback.
    #[error(transparent)]
    Serve(#[from] reconcile_sim_serve::Error),
    /// A file could not be read, or a temporary one written.
    #[error("{}: {}", .0.display(), .1)]
    File(PathBuf, #[source] std::io::Error),
}

impl Error {
    fn at(path: impl Into<PathBuf>) -> impl FnOnce(std::io::Error) -> Self {
        |error| Self::File(path.into(), error)
    }
}

/// A folder that only its owner can read, and that goes when this is dropped.
fn private_folder() -> Result<tempfile::TempDir, Error> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("sim-").tempdir().map_err(Error::at(std::env::temp_dir()))
}
