//! Measures what a second core gains a replay of many traces.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use super::process::{cost, middle};

const REPLAY: [&str; 5] = ["replay", "traces", "traces", "traces", "traces"];
const SAMPLES: usize = 7;
const LEAST_SPEED_UP: f64 = 1.7;

pub(super) fn run(sim: &Path) -> Result<()> {
    // They take turns, so that a machine whose speed drifts favours neither.
    let pairs = (0..SAMPLES).map(|_| Ok((time_on(1, sim)?, time_on(2, sim)?)));
    let (one, two) = pairs.collect::<Result<(Vec<_>, Vec<_>)>>()?;
    let (one, two) = (middle(one), middle(two));
    let speed_up = one.div_duration_f64(two);
    println!("{:34} {two:.2?} against {one:.2?}, {speed_up:.2} times as fast", "two cores against one");
    ensure!(speed_up >= LEAST_SPEED_UP, "two cores must be {LEAST_SPEED_UP} times as fast as one");
    Ok(())
}

/// `--jobs 1` would still leave the journal a core of its own, so the process is confined.
fn time_on(count: usize, sim: &Path) -> Result<Duration> {
    let (all, mut some) = (sched_getaffinity(None)?, CpuSet::new());
    (0..CpuSet::MAX_CPU).filter(|core| all.is_set(*core)).take(count).for_each(|core| some.set(core));
    ensure!(some.count() as usize == count, "this machine has fewer than {count} cores");
    sched_setaffinity(None, &some)?;
    let measured = cost(sim, &REPLAY, 0, 1);
    sched_setaffinity(None, &all)?;
    Ok(measured?.time)
}
