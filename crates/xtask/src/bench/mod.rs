//! Measures `sim` beside the real server in one run, and fails if a target is missed.

pub(crate) mod audit;
mod check;
mod fuzz;
pub(crate) mod journal;
mod process;
mod replay;
pub(crate) mod serve;
mod served;
mod watchers;
mod writes;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use reconcile_sim_tree::{Value, yaml};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A release build of `sim`
    pub(crate) sim: PathBuf,
    /// A folder of real projects' manifests
    #[arg(long, value_name = "DIR", default_value = "../shared/manifests")]
    pub(crate) manifests: PathBuf,
}

pub(crate) fn run(Arguments { sim, manifests }: &Arguments) -> Result<()> {
    // Every part runs, so that one missed target does not hide the other figures.
    [
        replay::run(sim),
        writes::run(manifests),
        serve::run(sim, manifests),
        check::run(sim, manifests),
        fuzz::run(sim),
        journal::run(sim),
        audit::run(sim),
    ]
    .into_iter()
    .collect()
}

fn bundle(file: &Path) -> Result<Vec<Value>> {
    let text = std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    Ok(text.split("\n---").filter_map(|piece| Some(yaml::parse(piece).ok()?.value)).filter(Value::is_map).collect())
}
