//! One module for each subcommand.

pub(crate) mod audit;
pub(crate) mod check;
pub(crate) mod completions;
#[cfg(unix)]
pub(crate) mod envtest;
pub(crate) mod explain;
pub(crate) mod fuzz;
pub(crate) mod import;
#[cfg(target_os = "linux")]
pub(crate) mod inside_pod;
pub(crate) mod journal;
pub(crate) mod log;
pub(crate) mod man;
pub(crate) mod replay;
pub(crate) mod report;
#[cfg(unix)]
pub(crate) mod run;
pub(crate) mod schema;
pub(crate) mod serve;
pub(crate) mod show;
pub(crate) mod strategies;
