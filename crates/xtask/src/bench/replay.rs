//! Measures a cold `sim replay` beside the start of the real server, and the memory that all traces take.

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};

use super::process::{Cost, cost, median};
use crate::real::RealServer;

/// The largest trace, under a strategy that writes on every reconcile.
const COLD_REPLAY: [&str; 4] =
    ["replay", "traces/redeploy-keeps-server-defaults.json", "--strategy", "create-or-update"];
const LEAST_SPEED_UP: f64 = 100.0;
const MOST_MEGABYTES: f64 = 100.0;

pub(super) fn run(sim: &Path) -> Result<()> {
    let Cost { time: all, megabytes } = cost(sim, &["replay", "traces"], 0, 5)?;
    let cold = cost(sim, &COLD_REPLAY, 0, 31)?.time;
    let real = median(3, || {
        let started = Instant::now();
        let _server = RealServer::start()?;
        Ok(started.elapsed())
    })?;
    let speed_up = real.div_duration_f64(cold);

    println!("starting kube-apiserver and etcd   {real:.2?}");
    println!("one trace, one strategy, cold      {cold:.2?}, {speed_up:.0} times quicker");
    println!("all traces, all strategies         {all:.2?}, {megabytes:.1} MB at the peak");
    ensure!(speed_up >= LEAST_SPEED_UP, "a cold replay must be {LEAST_SPEED_UP} times quicker than the real start");
    ensure!(megabytes <= MOST_MEGABYTES, "all traces must fit in {MOST_MEGABYTES} MB");
    Ok(())
}
