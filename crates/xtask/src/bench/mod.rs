//! Measures `sim` beside the real server in one run, and fails if a target is missed.

mod fuzz;
mod replay;
mod writes;

use std::path::PathBuf;

use anyhow::Result;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A release build of `sim`
    sim: PathBuf,
    /// A folder of real projects' manifests
    #[arg(long, value_name = "DIR", default_value = "../shared/manifests")]
    manifests: PathBuf,
}

pub(crate) fn run(Arguments { sim, manifests }: &Arguments) -> Result<()> {
    // Every part runs, so that one missed target does not hide the other figures.
    [replay::run(sim), writes::run(manifests), fuzz::run(sim)].into_iter().collect()
}
