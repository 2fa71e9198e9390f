//! Measures whether reading one object gets slower as a journal grows.

use std::collections::HashSet;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use reconcile_sim_apiserver::{Kubernetes, Request, Server, Target, Verb};
use reconcile_sim_journal::{Journal, PreparedRun, RunInfo, Verdict};
use reconcile_sim_simulator::{Role, Run, Source, WriteRecord};
use reconcile_sim_tree::{Value, yaml};

use super::process::median;

const SIZES: [usize; 2] = [10_000, 1_000_000];
const MOST_SLOWDOWN: f64 = 3.0;
const SAMPLES: usize = 31;
const WRITES_PER_RUN: usize = 100;
const OTHER_OBJECTS: usize = 10;
const OBJECT: &str = "ConfigMap/busy";

type Fill = fn(Journal, usize) -> Result<()>;

pub(super) fn run(sim: &Path) -> Result<()> {
    let mut worst: f64 = 0.0;
    for (shape, fill) in [("many runs", many_runs as Fill), ("one long run", one_long_run)] {
        // The system's temporary folder may be in memory.
        let folder = tempfile::tempdir_in(sim.with_file_name("."))?;
        let files = SIZES.map(|writes| folder.path().join(format!("{writes}.db")));
        for (file, writes) in files.iter().zip(SIZES) {
            fill(Journal::open(file)?, writes)?;
            println!("{shape}, {writes} writes: {:.0} MB", file.metadata()?.len() as f64 / 1e6);
        }
        for (question, must_show) in [
            (format!("log --object {OBJECT}"), ["busy".to_owned(), "busy".to_owned()]),
            (format!("show {OBJECT}"), SIZES.map(|writes| step(writes - 1))),
        ] {
            let [small, large] =
                [0, 1].map(|size| median(SAMPLES, || ask(sim, &question, &files[size], &must_show[size])));
            let (small, large) = (small?, large?);
            let slowdown = large.div_duration_f64(small);
            println!("  {question:32} {small:.1?}, then {large:.1?}: {slowdown:.2} times as long");
            worst = worst.max(slowdown);
        }
    }
    ensure!(worst <= MOST_SLOWDOWN, "reading one object must take at most {MOST_SLOWDOWN} times as long");
    Ok(())
}

fn ask(sim: &Path, question: &str, journal: &Path, must_show: &str) -> Result<Duration> {
    let mut command = Command::new(sim);
    command.args(question.split(' ')).arg("--db").arg(journal);
    let started = Instant::now();
    let output = command.output().with_context(|| format!("cannot run {}", sim.display()))?;
    let elapsed = started.elapsed();
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    ensure!(String::from_utf8_lossy(&output.stdout).contains(must_show), "{command:?} did not print {must_show}");
    Ok(elapsed)
}

/// As a long-lived CI journal is: every run holds the object.
fn many_runs(journal: Journal, count: usize) -> Result<()> {
    let info =
        RunInfo { strategy: Some("replace"), ..RunInfo::new(Source::Replay, "bench", Kubernetes::default().name()) };
    let record = |first| -> Result<_> {
        let writes = Writer::new()?.writes(first, WRITES_PER_RUN)?;
        Ok(PreparedRun::new(info, &Run { writes, ..Run::default() }, None))
    };
    let mut failure = Ok(());
    let records = (0..count).step_by(WRITES_PER_RUN).map(record);
    journal.append(records.map_while(|record| record.map_err(|error| failure = Err(error)).ok()))?;
    failure
}

/// As `sim serve` leaves it after a long fight over the object.
fn one_long_run(journal: Journal, count: usize) -> Result<()> {
    let mut run = journal.begin(RunInfo::new(Source::Live, "bench", Kubernetes::default().name()))?;
    let mut writer = Writer::new()?;
    for number in 0..count {
        run.add(&writer.write(number)?);
    }
    Ok(run.finish(Verdict::default())?)
}

/// Each write stores a value of its own, so that the journal cannot share requests or patches.
fn step(number: usize) -> String {
    format!("step-{number}")
}

struct Writer {
    server: Server,
    template: Value,
    created: HashSet<String>,
}

impl Writer {
    fn new() -> Result<Self> {
        let template = yaml::parse("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default}}")?.value;
        Ok(Self { server: Server::new(), template, created: HashSet::new() })
    }

    fn writes(&mut self, first: usize, count: usize) -> Result<Vec<WriteRecord>> {
        (first..first + count).map(|number| self.write(number)).collect()
    }

    /// Every second write is to the object that is asked for, and so is the last.
    fn write(&mut self, number: usize) -> Result<WriteRecord> {
        let name = if number % 2 == 1 { "busy".into() } else { format!("other-{}", number / 2 % OTHER_OBJECTS) };
        let mut body = self.template.clone();
        body.set("metadata.name", name.as_str());
        body.set("data.step", step(number));
        let verb = if self.created.insert(name) { Verb::Create } else { Verb::Update };
        let request = Request::new(verb, Target::of(&body), "bench", body);
        let answer = self.server.write(&request);
        ensure!(answer.changed(), "write {number} stored nothing");
        Ok(WriteRecord::new(Source::Replay, Role::Other, request, answer))
    }
}
