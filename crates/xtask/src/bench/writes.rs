//! Measures the CPU time of one write, in this process and in kube-apiserver with etcd.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reconcile_sim_apiserver::{Request, Server, Target, Verb};
use reconcile_sim_tree::Value;

use super::bundle;
use crate::real::{RealServer, cpu_time};

const BUNDLE: &str = "ingress-nginx-1.13.0.yaml";
const REAL_WRITES: u32 = 600;
const FAKE_WRITES: u32 = 20_000;
const LEAST_SPEED_UP: f64 = 50.0;

pub(super) fn deployment(manifests: &Path) -> Result<Value> {
    let objects = bundle(&manifests.join(BUNDLE))?;
    let mut deployment =
        objects.into_iter().find(|object| object["kind"] == "Deployment").context("the bundle has no Deployment")?;
    deployment.set("metadata.namespace", "default");
    Ok(deployment)
}

pub(super) fn run(manifests: &Path) -> Result<()> {
    let mut deployment = deployment(manifests)?;
    let real = RealServer::start()?;
    let mut slowest = f64::MAX;
    for (verb, changes) in [(Verb::Update, true), (Verb::Update, false), (Verb::Apply, true), (Verb::Apply, false)] {
        deployment.set("metadata.name", format!("{}-{changes}", verb.name()));
        let mut upgraded = deployment.clone();
        if changes {
            upgraded.each_mut("spec.template.spec.containers")[0].set("image", "registry.example/other:2");
        }
        let versions = [upgraded, deployment.clone()];
        let (theirs, ours) = (real_cost(&real, verb, &versions)?, fake_cost(verb, &versions)?);
        let speed_up = theirs.div_duration_f64(ours);
        let what = format!("{}, {}", verb.name(), if changes { "new image" } else { "no change" });
        println!("{what:34} {ours:.1?} of CPU against {theirs:.2?}, {speed_up:.0} times less");
        slowest = slowest.min(speed_up);
    }
    ensure!(slowest >= LEAST_SPEED_UP, "a write must take {LEAST_SPEED_UP} times less CPU than on the real server");
    Ok(())
}

/// The first version is created, and then each write sends the other one.
fn real_cost(real: &RealServer, verb: Verb, versions: &[Value; 2]) -> Result<Duration> {
    const COLLECTION: &str = "/apis/apps/v1/namespaces/default/deployments";
    let path = format!("{COLLECTION}/{}?fieldManager=bench", versions[0].at("metadata.name").str());
    let bodies = versions.each_ref().map(Value::to_string);
    let send = |number: u32| {
        let body = &bodies[number as usize % 2];
        let (status, answer) = match verb {
            Verb::Apply => {
                real.client.send("PATCH", &format!("{path}&force=true"), "application/apply-patch+yaml", body)
            }
            _ if number == 0 => {
                real.client.send("POST", &format!("{COLLECTION}?fieldManager=bench"), "application/json", body)
            }
            _ => real.client.send("PUT", &path, "application/json", body),
        }?;
        ensure!(status < 300, "the real server refused a write: {answer}");
        Ok(())
    };
    per_write(REAL_WRITES, || real.cpu_time(), send)
}

fn fake_cost(verb: Verb, versions: &[Value; 2]) -> Result<Duration> {
    let mut server = Server::new();
    let send = |number: u32| {
        let body = &versions[number as usize % 2];
        let verb = if number == 0 && verb == Verb::Update { Verb::Create } else { verb };
        let request =
            Request { force: verb == Verb::Apply, ..Request::new(verb, Target::of(body), "bench", body.clone()) };
        Ok(server.write(&request).result.map(drop)?)
    };
    per_write(FAKE_WRITES, || cpu_time(std::process::id()), send)
}

/// A tenth as many writes go first to warm up.
fn per_write(
    count: u32,
    spent: impl Fn() -> Result<Duration>,
    mut send: impl FnMut(u32) -> Result<()>,
) -> Result<Duration> {
    let warm_up = count / 10;
    (0..warm_up).try_for_each(&mut send)?;
    let before = spent()?;
    (warm_up..warm_up + count).try_for_each(send)?;
    Ok((spent()? - before) / count)
}
