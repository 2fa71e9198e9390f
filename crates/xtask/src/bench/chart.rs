//! Measures `sim check --tool helm` beside the same runs of Helm on the real server.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::process::{cost, measure, median};
use crate::real::RealServer;

const LEAST_SPEED_UP: f64 = 3.0;
const MOST_MEGABYTES: f64 = 500.0;

pub(super) fn run(sim: &Path, large_chart: Option<&Path>) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let [v1, v2] = ["v1", "v2"].map(|name| folder.path().join(name).join("shop"));
    for chart in [&v1, &v2] {
        std::fs::create_dir(chart.with_file_name(""))?;
        measure(Command::new("helm").arg("create").arg(chart), 0)?;
    }
    let values = v2.join("values.yaml");
    std::fs::write(&values, std::fs::read_to_string(&values)?.replace("port: 80", "port: 8080"))?;

    let theirs = median(3, || on_real_server(&[&v1, &v2, &v2]))?;
    let ours = cost(sim, &check(&v1, &v2), 0, 7)?.time;
    let speed_up = theirs.div_duration_f64(ours);
    println!("{:34} {ours:.0?} against {theirs:.2?}, {speed_up:.1} times quicker", "a chart's install and upgrade");
    ensure!(speed_up >= LEAST_SPEED_UP, "a chart's check must be {LEAST_SPEED_UP} times quicker");

    let Some(chart) = large_chart else {
        println!("The memory for a large chart was not measured: give one with --large-chart");
        return Ok(());
    };
    let large = cost(sim, &check(chart, chart), 0, 3)?;
    println!("{:34} {:.1?}, {:.0} MB", "the same for the large chart", large.time, large.megabytes);
    ensure!(large.megabytes <= MOST_MEGABYTES, "a large chart must take at most {MOST_MEGABYTES} MB");
    Ok(())
}

fn check<'a>(earlier: &'a Path, later: &'a Path) -> [&'a Path; 4] {
    [Path::new("check"), Path::new("--tool=helm"), earlier, later]
}

fn on_real_server(releases: &[&Path]) -> Result<Duration> {
    let started = Instant::now();
    let server = RealServer::start()?;
    for chart in releases {
        let mut helm = Command::new("helm");
        measure(helm.envs(server.client.helm_variables()).args(["upgrade", "--install", "shop"]).arg(chart), 0)?;
    }
    Ok(started.elapsed())
}
