//! Measures how many histories `sim fuzz` plays on one core, and whether its memory grows with their number.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

const DEPLOYMENT: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {app: web}}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: web
          image: web:1
          ports: [{name: http, containerPort: 8080}]
          env: [{name: MODE, value: fast}]
          resources: {requests: {cpu: 500m, memory: 1Gi}}
";

/// It writes on every reconcile, so it is among the slowest to play.
const STRATEGY: &str = "create-or-update";
const CASES: [u32; 2] = [2_000, 20_000];
const LEAST_PER_SECOND: f64 = 600.0;
const MOST_GROWTH: f64 = 1.2;

pub(super) fn run(sim: &Path) -> Result<()> {
    let (few, many) = (fuzz(sim, CASES[0])?, fuzz(sim, CASES[1])?);
    ensure!(many.per_second >= LEAST_PER_SECOND, "one core must play {LEAST_PER_SECOND} histories a second");
    ensure!(many.megabytes <= few.megabytes * MOST_GROWTH, "memory must not grow with the number of cases");
    Ok(())
}

struct Figures {
    per_second: f64,
    megabytes: f64,
}

/// The time is that of the whole process: generating, playing, shrinking and writing.
fn fuzz(sim: &Path, cases: u32) -> Result<Figures> {
    let folder = tempfile::tempdir()?;
    let manifest = folder.path().join("deployment.yaml");
    fs::write(&manifest, DEPLOYMENT)?;
    let mut command = Command::new(sim);
    command.arg("fuzz").arg(manifest).arg("--out").arg(folder.path()).args(["--cases", &cases.to_string()]);
    command.args(["--seed", "1", "--events", "8", "--jobs", "1", "--strategy", STRATEGY, "--db", ":memory:"]);
    command.stdout(Stdio::null()).stderr(Stdio::null());

    let started = Instant::now();
    let used = command.spawn().with_context(|| format!("cannot run {}", sim.display()))?.wait4()?;
    let (per_second, megabytes) = (f64::from(cases) / started.elapsed().as_secs_f64(), used.rusage.maxrss as f64 / 1e6);
    ensure!(matches!(used.status.code(), Some(0 | 1)), "{command:?} ended with {}", used.status);
    println!("fuzzing {cases:>6} histories, one core   {per_second:.0} a second, {megabytes:.1} MB at the peak");
    Ok(Figures { per_second, megabytes })
}
