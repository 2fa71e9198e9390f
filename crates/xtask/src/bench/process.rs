//! Measures whole runs of `sim`.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

pub(super) struct Cost {
    pub(super) time: Duration,
    pub(super) megabytes: f64,
}

/// The median time and the largest resident set of `samples` new processes, each with a new journal.
pub(super) fn cost(sim: &Path, arguments: &[impl AsRef<OsStr>], status: i32, samples: usize) -> Result<Cost> {
    let mut megabytes = 0.0;
    let time = median(samples, || {
        // The system's temporary folder may be in memory.
        let folder = tempfile::tempdir_in(sim.with_file_name("."))?;
        let mut command = Command::new(sim);
        command.args(arguments).arg("--db").arg(folder.path().join("journal.db"));
        let cost = measure(&mut command, status)?;
        megabytes = cost.megabytes.max(megabytes);
        Ok(cost.time)
    })?;
    Ok(Cost { time, megabytes })
}

/// Runs a command once, which must end with `status`.
pub(super) fn measure(command: &mut Command, status: i32) -> Result<Cost> {
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let started = Instant::now();
    let used = command.spawn().with_context(|| format!("cannot run {command:?}"))?.wait4()?;
    let time = started.elapsed();
    ensure!(used.status.code() == Some(status), "{command:?} ended with {}", used.status);
    Ok(Cost { time, megabytes: used.rusage.maxrss as f64 / 1e6 })
}

pub(super) fn median(samples: usize, mut measure: impl FnMut() -> Result<Duration>) -> Result<Duration> {
    let mut times = (0..samples).map(|_| measure()).collect::<Result<Vec<_>>>()?;
    times.sort();
    Ok(times[samples / 2])
}
