//! Measures a cold `sim replay` beside the start of the real server, and the memory that all traces take.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

use crate::real::RealServer;

/// The largest trace, under a strategy that writes on every reconcile.
const COLD_REPLAY: [&str; 3] = ["traces/redeploy-keeps-server-defaults.json", "--strategy", "create-or-update"];
const LEAST_SPEED_UP: f64 = 100.0;
const MOST_MEGABYTES: f64 = 100.0;

pub(super) fn run(sim: &Path) -> Result<()> {
    let mut peak_bytes = 0;
    let all = median(5, || {
        let (elapsed, bytes) = replay(sim, &["traces"])?;
        peak_bytes = peak_bytes.max(bytes);
        Ok(elapsed)
    })?;
    let cold = median(31, || Ok(replay(sim, &COLD_REPLAY)?.0))?;
    let real = median(3, || {
        let started = Instant::now();
        let _server = RealServer::start()?;
        Ok(started.elapsed())
    })?;
    let (speed_up, megabytes) = (real.div_duration_f64(cold), peak_bytes as f64 / 1e6);

    println!("starting kube-apiserver and etcd   {real:.2?}");
    println!("one trace, one strategy, cold      {cold:.2?}, {speed_up:.0} times quicker");
    println!("all traces, all strategies         {all:.2?}, {megabytes:.1} MB at the peak");
    ensure!(speed_up >= LEAST_SPEED_UP, "a cold replay must be {LEAST_SPEED_UP} times quicker than the real start");
    ensure!(megabytes <= MOST_MEGABYTES, "all traces must fit in {MOST_MEGABYTES} MB");
    Ok(())
}

/// The time and the peak resident bytes of a new process with a new journal.
fn replay(sim: &Path, arguments: &[&str]) -> Result<(Duration, u64)> {
    // The system's temporary folder may be in memory.
    let folder = tempfile::tempdir_in(sim.with_file_name("."))?;
    let mut command = Command::new(sim);
    command.arg("replay").args(arguments).arg("--db").arg(folder.path().join("journal.db"));
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let started = Instant::now();
    let used = command.spawn().with_context(|| format!("cannot run {}", sim.display()))?.wait4()?;
    let elapsed = started.elapsed();
    ensure!(used.status.success(), "{command:?} ended with {}", used.status);
    Ok((elapsed, used.rusage.maxrss))
}

fn median(samples: usize, mut measure: impl FnMut() -> Result<Duration>) -> Result<Duration> {
    let mut times = (0..samples).map(|_| measure()).collect::<Result<Vec<_>>>()?;
    times.sort();
    Ok(times[samples / 2])
}
