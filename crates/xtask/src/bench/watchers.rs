//! Many watchers of a few busy writers.

use std::fmt;
use std::io::BufRead;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use reconcile_sim_tree::json::{self, Repeats};
use reconcile_sim_tree::tree;

use crate::real::Client;

const WATCHERS: usize = 50;
const WRITES_EACH: usize = 250;
const CONFIG_MAPS: &str = "/api/v1/namespaces/default/configmaps";

pub(super) struct Watched {
    /// How many watchers saw just what was written, in the order of its resourceVersions.
    complete: usize,
    events: usize,
    time: Duration,
}

impl Watched {
    pub(super) fn is_complete(&self) -> bool {
        self.complete == WATCHERS
    }
}

impl fmt::Display for Watched {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} of {WATCHERS} saw all {} events in order, in {:.2?}", self.complete, self.events, self.time)
    }
}

pub(super) fn run(client: &Client, writers: usize) -> Result<Watched> {
    let since = client.get(CONFIG_MAPS)?.at("metadata.resourceVersion").str().to_owned();
    let path = format!("{CONFIG_MAPS}?watch=true&timeoutSeconds=50&resourceVersion={since}");
    let streams = Mutex::new((0..WATCHERS).map(|_| client.stream(&path)).collect::<Result<Vec<_>>>()?);
    let events = writers * WRITES_EACH;
    let started = Instant::now();
    let mut seen = at_once(writers + WATCHERS, |index| {
        if index < writers {
            return (0..WRITES_EACH).map(|number| write(client, index, number)).collect();
        }
        let stream = streams.lock().ok().and_then(|mut streams| streams.pop()).context("a watch is missing")?;
        // A watch that breaks off is one that saw too little.
        let lines = stream.lines().map_while(Result::ok).take(events);
        Ok(lines.map_while(|line| version(&line, "object.metadata.resourceVersion").ok()).collect::<Vec<_>>())
    })?;
    let time = started.elapsed();
    let mut written: Vec<_> = seen.drain(..writers).flatten().collect();
    written.sort_unstable();
    Ok(Watched { complete: seen.iter().filter(|versions| **versions == written).count(), events, time })
}

fn write(client: &Client, writer: usize, number: usize) -> Result<u64> {
    let name = format!("writer-{writer}");
    let body = tree!({"metadata": {"name": name.as_str()}, "data": {"number": number.to_string()}});
    let (method, path) =
        if number == 0 { ("POST", CONFIG_MAPS.into()) } else { ("PUT", format!("{CONFIG_MAPS}/{name}")) };
    let (status, answer) = client.send(method, &path, "application/json", &body.to_string())?;
    ensure!(status < 300, "a write was refused: {answer}");
    version(&answer, "metadata.resourceVersion")
}

fn version(text: &str, path: &str) -> Result<u64> {
    Ok(json::parse(text, Repeats::Replace)?.value.at(path).str().parse()?)
}

/// Does `work` for each index, on a thread each.
pub(super) fn at_once<T: Send>(count: usize, work: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<T>> {
    let work = &work;
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..count).map(|index| scope.spawn(move || work(index))).collect();
        threads.into_iter().map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    })
}
