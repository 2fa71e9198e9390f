//! Measures envtest's `Start` with one CRD, on the stand-ins and on the real programs.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::process::median;
use crate::real::find_program;

const PACKAGE: &str = "examples/go-operator/internal/controller";
const LEAST_SPEED_UP: f64 = 5.0;

pub(super) fn run(sim: &Path) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (suite, assets) = (folder.path().join("suite"), folder.path().join("assets"));
    ensure!(Command::new("go").args(["test", "-C", PACKAGE, "-c", "-o"]).arg(&suite).status()?.success(), "no suite");
    ensure!(Command::new(sim).args(["envtest", "--assets"]).arg(&assets).status()?.success(), "no stand-ins");
    let command = || {
        let mut command = Command::new(&suite);
        command.arg("-test.v").current_dir(PACKAGE).env("KUBEBUILDER_ASSETS", &assets);
        command
    };
    let real =
        [("TEST_ASSET_ETCD", find_program("etcd")?), ("TEST_ASSET_KUBE_APISERVER", find_program("kube-apiserver")?)];
    let theirs = median(5, || start_time(command().envs(real.clone())))?;
    let ours = median(15, || start_time(&mut command()))?;
    let speed_up = theirs.div_duration_f64(ours);
    println!("{:34} {ours:.0?} against {theirs:.2?}, {speed_up:.1} times sooner", "envtest, Start with one CRD");
    ensure!(speed_up >= LEAST_SPEED_UP, "envtest must start {LEAST_SPEED_UP} times sooner");
    Ok(())
}

fn start_time(suite: &mut Command) -> Result<Duration> {
    let output = suite.output()?;
    let text = String::from_utf8_lossy(&output.stdout);
    ensure!(output.status.success(), "the suite failed: {text}");
    let seconds = text.split_once("started in ").and_then(|(_, rest)| rest.split(' ').next()?.parse().ok());
    Ok(Duration::from_secs_f64(seconds.context("the suite did not say how long its start took")?))
}
