//! Measures whole runs of `sim`.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

pub(super) struct Cost {
    pub(super) time: Duration,
    pub(super) cpu: Duration,
    pub(super) megabytes: f64,
}

/// The median times and the largest resident set of `samples` new processes, each with a new journal.
pub(super) fn cost(sim: &Path, arguments: &[impl AsRef<OsStr>], status: i32, samples: usize) -> Result<Cost> {
    let once = |_| {
        // The system's temporary folder may be in memory.
        let folder = tempfile::tempdir_in(sim.with_file_name("."))?;
        measure(Command::new(sim).args(arguments).arg("--db").arg(folder.path().join("journal.db")), status)
    };
    let costs = (0..samples).map(once).collect::<Result<Vec<_>>>()?;
    let (time, cpu) =
        (middle(costs.iter().map(|it| it.time).collect()), middle(costs.iter().map(|it| it.cpu).collect()));
    Ok(Cost { time, cpu, megabytes: costs.iter().map(|it| it.megabytes).fold(0.0, f64::max) })
}

/// Runs a command once, which must end with `status`.
pub(super) fn measure(command: &mut Command, status: i32) -> Result<Cost> {
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let started = Instant::now();
    let used = command.spawn().with_context(|| format!("cannot run {command:?}"))?.wait4()?;
    let time = started.elapsed();
    ensure!(used.status.code() == Some(status), "{command:?} ended with {}", used.status);
    Ok(Cost { time, cpu: used.rusage.utime + used.rusage.stime, megabytes: used.rusage.maxrss as f64 / 1e6 })
}

pub(super) fn median(samples: usize, mut measure: impl FnMut() -> Result<Duration>) -> Result<Duration> {
    (0..samples).map(|_| measure()).collect::<Result<_>>().map(middle)
}

pub(super) fn middle(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}
