//! A session with a real operator: a server, the controllers that a cluster would run beside it, and the steps that show
//! what the operator gets wrong. The operator is a [`Process`] or a [`Task`], and time is tokio's, so a test can pause it.

mod clock;
mod cluster;
pub mod controllers;
mod environment;
mod faults;
mod installs;
mod observer;
mod operator;
mod outcome;
mod plan;
#[cfg(all(unix, feature = "process"))]
mod process;
mod session;
mod task;

pub use cluster::LiveCluster;
pub use environment::{KUBECONFIG, isolate};
pub use installs::FreshInstalls;
pub use observer::WriteSink;
pub use operator::{Operator, Panic, State, Unmanaged};
pub use outcome::{Condition, Ending, Outcome, Pauses, Summary};
pub use plan::{Haste, Plan};
#[cfg(all(target_os = "linux", feature = "process"))]
pub use process::run_inside_pod;
#[cfg(all(unix, feature = "process"))]
pub use process::{Given, INSIDE_POD, Process, Setup, check_pods};
pub use session::{is_webhook_configuration, run};
pub use task::{Connection, Task};

/// Why a session can give no verdict.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The operator could not be started, or did nothing.
    #[error("{0}")]
    Operator(String),
    /// The operator ended by itself, and badly.
    #[error("{0}")]
    Crashed(String),
    /// An input was refused, or cannot be played.
    #[error("{0}")]
    Input(String),
    /// The server could not be reached over loopback.
    #[error(transparent)]
    Serve(#[from] reconcile_sim_serve::Error),
    /// There is no place for the command's kubeconfig.
    #[error("{}: cannot be written: {}", .0.display(), .1)]
    Folder(std::path::PathBuf, #[source] std::io::Error),
}
