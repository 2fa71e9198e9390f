//! Measures how many steps a second `sim fuzz` plays on the example operator.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::run::{build_example, example_inputs};

const LEAST_STEPS_A_SECOND: f64 = 10.0;

pub(super) fn run(sim: &Path) -> Result<()> {
    let folder = tempfile::tempdir_in(sim.with_file_name("."))?;
    let operator = build_example(folder.path())?;
    let mut command = Command::new(sim);
    command.args(["fuzz", "--seed=1", "--time=1m", "--db=:memory:", "--format=json", "--out"]).arg(folder.path());
    command.args(example_inputs()).arg("--").arg(operator);

    let started = Instant::now();
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    let time = started.elapsed();
    ensure!(output.status.success(), "{command:?} ended with {}", output.status);
    let report: serde_json::Value = serde_json::from_slice(&output.stdout)?;
    let steps = report["coverage"]["steps"].as_f64().context("the report counts no steps")?;
    let rate = steps / time.as_secs_f64();
    println!("A search on the example operator: {steps} steps in {time:.1?}, {rate:.1} a second");
    ensure!(rate >= LEAST_STEPS_A_SECOND, "a search must play {LEAST_STEPS_A_SECOND} steps a second");
    Ok(())
}
