//! Measures `sim serve`, with its journal on, beside the real server. Both get the same client and the same requests.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use reconcile_sim_tree::Value;

use super::process::median;
use super::served::Served;
use super::{watchers, writes};
use crate::real::{Client, RealServer};

const WRITERS: usize = 8;
const REAL_WRITES_EACH: usize = 250;
const FAKE_WRITES_EACH: usize = 2500;
const LEAST_START_SPEED_UP: f64 = 100.0;
const MOST_IDLE_MEGABYTES: f64 = 30.0;
const LEAST_WRITE_SPEED_UP: f64 = 10.0;
const DEPLOYMENTS: &str = "/apis/apps/v1/namespaces/default/deployments";

pub(super) fn run(sim: &Path, manifests: &Path) -> Result<()> {
    let deployment = writes::deployment(manifests)?;
    let (theirs, ours) = (start_time(3, RealServer::start)?, start_time(31, || Served::start(sim))?);
    let start_speed_up = theirs.div_duration_f64(ours);
    println!("{:34} {ours:.1?} against {theirs:.2?}, {start_speed_up:.0} times sooner", "serve, until ready");

    let served = Served::start(sim)?;
    std::thread::sleep(Duration::from_secs(1));
    let idle = served.resident_megabytes()?;
    println!("{:34} {idle:.1} MB resident", "serve, idle");
    let watched = watchers::run(&served.client, WRITERS)?;
    println!("{:34} {watched}", "serve, watchers");
    served.stop()?;

    let real = RealServer::start()?;
    println!("{:34} {}", "the real server, watchers", watchers::run(&real.client, WRITERS)?);
    let theirs = write_rate(&real.client, &deployment, REAL_WRITES_EACH, || Ok(()))?;
    drop(real);
    let served = Served::start(sim)?;
    let ours = write_rate(&served.client.clone(), &deployment, FAKE_WRITES_EACH, || served.stop())?;
    println!("{:34} {ours:.0} a second against {theirs:.0}, {:.1} times as many", "serve, writes", ours / theirs);

    ensure!(start_speed_up >= LEAST_START_SPEED_UP, "serve must be ready {LEAST_START_SPEED_UP} times sooner");
    ensure!(idle < MOST_IDLE_MEGABYTES, "serve must idle in under {MOST_IDLE_MEGABYTES} MB");
    ensure!(watched.is_complete(), "every watcher must see every event, in order");
    ensure!(ours / theirs >= LEAST_WRITE_SPEED_UP, "serve must take {LEAST_WRITE_SPEED_UP} times the writes");
    Ok(())
}

fn start_time<T>(samples: usize, start: impl Fn() -> Result<T>) -> Result<Duration> {
    median(samples, || {
        let started = Instant::now();
        let _server = start()?;
        Ok(started.elapsed())
    })
}

/// Each writer replaces a Deployment of its own, always with a new image, so the journal can share nothing. A tenth as
/// many writes go first to warm up. The time runs until `finish` has returned.
fn write_rate(client: &Client, deployment: &Value, each: usize, finish: impl FnOnce() -> Result<()>) -> Result<f64> {
    let mut template = deployment.clone();
    template.set("metadata.name", "<name>");
    template.each_mut("spec.template.spec.containers").first_mut().context("no container")?.set("image", "<image>");
    let template = template.to_string();
    let (head, rest) = template.split_once("<name>").context("no name")?;
    let (middle, tail) = rest.split_once("<image>").context("no image")?;
    let write = |writer: usize, number: usize| {
        let name = format!("writer-{writer}");
        let body = format!("{head}{name}{middle}registry.example/web:{number}{tail}");
        let (method, path) =
            if number == 0 { ("POST", DEPLOYMENTS.into()) } else { ("PUT", format!("{DEPLOYMENTS}/{name}")) };
        let (status, answer) = client.send(method, &path, "application/json", &body)?;
        ensure!(status < 300, "a write was refused: {answer}");
        Ok(())
    };
    let warm_up = each / 10;
    watchers::at_once(WRITERS, |writer| (0..warm_up).try_for_each(|number| write(writer, number)))?;
    let started = Instant::now();
    watchers::at_once(WRITERS, |writer| (warm_up..warm_up + each).try_for_each(|number| write(writer, number)))?;
    finish()?;
    Ok((WRITERS * each) as f64 / started.elapsed().as_secs_f64())
}
