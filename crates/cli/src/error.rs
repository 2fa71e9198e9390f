//! What stops a command.

/// Each of these is exit status 2.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(transparent)]
    Input(#[from] reconcile_sim_replay::Diagnostic),
    #[error(transparent)]
    Journal(#[from] reconcile_sim_journal::Error),
    #[error(transparent)]
    Strategy(#[from] reconcile_sim_simulator::Broken),
    #[error(transparent)]
    Report(#[from] reconcile_sim_report::Error),
    #[error(transparent)]
    Release(#[from] reconcile_sim_release::Error),
    #[error(transparent)]
    Serve(#[from] reconcile_sim_serve::Error),
    #[error("{}: cannot be written: {}", .0.display(), .1)]
    Unwritable(std::path::PathBuf, #[source] std::io::Error),
    #[error("{0}")]
    NotFound(String),
    #[error("cannot draw a seed: {0}; give one with --seed")]
    Seed(#[from] getrandom::Error),
    #[cfg(unix)]
    #[error("{0}")]
    Run(String),
    #[cfg(unix)]
    #[error(transparent)]
    Live(#[from] reconcile_sim_live::Error),
    #[cfg(unix)]
    #[error("cannot start a thread: {0}")]
    Runtime(#[source] std::io::Error),
    #[error("cannot catch signals: {0}")]
    Signals(#[source] std::io::Error),
    #[error("cannot write to standard output: {0}")]
    Output(#[source] std::io::Error),
}
