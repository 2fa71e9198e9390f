//! Measures `sim replay`, with its judge and its journal, beside the same requests to the real server.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use reconcile_sim_apiserver::{Answer, Catalog, Object, Request, Status, Target, Webhook};
use reconcile_sim_replay::source::Source;
use reconcile_sim_replay::{Trace, names};
use reconcile_sim_simulator::{Cluster, Options, Run, replay, replay_on};
use reconcile_sim_tree::{Value, tree};

use super::process::{Cost, cost, median, middle};
use super::writes::deployment;
use crate::real::{Client, RealServer};
use crate::requests::{path, send};

/// The largest trace, under a strategy that writes on every reconcile.
const COLD_REPLAY: [&str; 4] =
    ["replay", "traces/redeploy-keeps-server-defaults.json", "--strategy", "create-or-update"];
const LEAST_COLD_SPEED_UP: f64 = 200.0;
const MOST_MEGABYTES: f64 = 100.0;

const LONG_EVENTS: usize = 500;
const LONG_ROUNDS: usize = 3;
/// With the exit status of each, and how many times less CPU it must take. The first two write on every reconcile, and the last
/// once for each event, so that reading, judging and storing weigh more.
const LONG_STRATEGIES: [(&str, i32, f64); 3] =
    [("create-or-update", 1, 50.0), ("server-side-apply", 1, 50.0), ("set-fields", 0, 30.0)];

pub(super) fn cold(sim: &Path) -> Result<()> {
    let Cost { time: all, megabytes, .. } = cost(sim, &["replay", "traces"], 0, 5)?;
    let cold = cost(sim, &COLD_REPLAY, 0, 31)?.time;
    let real = median(3, || {
        let started = Instant::now();
        let server = RealServer::start()?;
        play_for_real(&server.client, Path::new(COLD_REPLAY[1]), COLD_REPLAY[3])?;
        Ok(started.elapsed())
    })?;
    let speed_up = real.div_duration_f64(cold);

    println!("one trace, one strategy, cold      {cold:.2?} against {real:.2?}, {speed_up:.0} times quicker");
    println!("all traces, all strategies         {all:.2?}, {megabytes:.1} MB at the peak");
    ensure!(speed_up >= LEAST_COLD_SPEED_UP, "a cold replay must be {LEAST_COLD_SPEED_UP} times quicker");
    ensure!(megabytes <= MOST_MEGABYTES, "all traces must fit in {MOST_MEGABYTES} MB");
    Ok(())
}

pub(super) fn long(sim: &Path, manifests: &Path) -> Result<()> {
    let (folder, real, mut missed) = (tempfile::tempdir()?, RealServer::start()?, Vec::new());
    let (file, mut object) = (folder.path().join("long.json"), deployment(manifests)?);
    // The server is still busy with its own start.
    std::thread::sleep(Duration::from_secs(3));
    for (strategy, status, least) in LONG_STRATEGIES {
        let (mut ours, mut theirs, mut run) = (Vec::new(), Vec::new(), Run::default());
        // The two take turns, so that a machine whose speed drifts favours neither.
        for round in 0..LONG_ROUNDS {
            object.set("metadata.name", format!("{strategy}-{round}"));
            std::fs::write(&file, long_trace(&object).to_string())?;
            let arguments = [Path::new("replay"), &file, Path::new("--strategy"), Path::new(strategy)];
            ours.push(cost(sim, &arguments, status, 7)?.cpu);
            let before = real.cpu_time()?;
            run = play_for_real(&real.client, &file, strategy)?;
            theirs.push(real.cpu_time()? - before);
        }
        let (ours, theirs, Run { writes, reads, .. }) = (middle(ours), middle(theirs), run);
        let speed_up = theirs.div_duration_f64(ours);
        println!(
            "{:34} {ours:.1?} of CPU against {theirs:.2?}, {speed_up:.0} times less, for {} writes and {reads} reads",
            format!("long replay, {strategy}"),
            writes.len()
        );
        missed.extend((speed_up < least).then(|| format!("{least} times less CPU under {strategy}")));
    }
    ensure!(missed.is_empty(), "a long replay must take {}", missed.join(", and "));
    Ok(())
}

fn long_trace(deployment: &Value) -> Value {
    let deploy = |version| {
        let mut object = deployment.clone();
        object.each_mut("spec.template.spec.containers")[0].set("image", format!("registry.example/app:{version}"));
        tree!({"type": "deploy", "objects": [object]})
    };
    tree!({"events": Value::list((0..LONG_EVENTS).map(deploy))})
}

fn play_for_real(client: &Client, file: &Path, strategy: &str) -> Result<Run> {
    let history = Trace::from_source(&Source::read(file)?)?.history;
    let strategy = names::strategy(strategy).map_err(anyhow::Error::msg)?;
    let mut cluster = Hurried { client, catalog: Catalog::built_in(), stored: Default::default(), error: None };
    let run = replay_on(&mut cluster, &history, &mut *strategy.build(), &Options::default());
    cluster.error.map_or(Ok(()), Err)?;
    let faked = replay(&history, &mut *strategy.build(), &Options::default());
    ensure!(run.operator_writes().count() == faked.operator_writes().count(), "the two servers took other requests");
    // The judge looks at objects too, so reads were answered from memory. These stand for the strategy's own.
    let path = cluster.stored.keys().find_map(|target| path(&cluster.catalog, target));
    let path = path.context("nothing was written")?;
    (0..run.reads).try_for_each(|_| client.send("GET", &path, "", "").map(drop))?;
    Ok(run)
}

/// The real server with no wait for its clock or its controllers, which is enough for built-in kinds.
struct Hurried<'a> {
    client: &'a Client,
    catalog: Catalog,
    stored: BTreeMap<Target, Object>,
    error: Option<anyhow::Error>,
}

impl Cluster for Hurried<'_> {
    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn get(&mut self, target: &Target) -> Option<Object> {
        self.stored.get(target).cloned()
    }

    fn write(&mut self, request: &Request) -> Answer {
        let unanswered = Answer::refusal(Status::bad_request("no answer came"));
        let (status, result) = match send(self.client, &self.catalog, request) {
            Ok(answered) => answered,
            Err(error) => {
                self.error = Some(error);
                return unanswered;
            }
        };
        let before = self.get(&request.target);
        self.stored.extend(result.clone().ok().filter(|_| !request.dry_run).map(|it| (request.target.clone(), it)));
        Answer { status, result, before, after: self.get(&request.target), ..unanswered }
    }

    fn add_webhook(&mut self, _: &Webhook) {
        self.error = Some(anyhow::anyhow!("a benchmark's trace must have no webhook"));
    }
}
