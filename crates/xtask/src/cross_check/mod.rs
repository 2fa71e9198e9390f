//! Plays histories under every strategy on the real server and on the fake, and compares the runs.

mod cluster;
mod compare;
mod isolate;
mod webhooks;

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use reconcile_sim_apiserver::{Kubernetes, Server};
use reconcile_sim_fuzz::generate;
use reconcile_sim_replay::Trace;
use reconcile_sim_replay::source::{Source, files_at};
use reconcile_sim_simulator::strategy::{BuiltIn, built_in};
use reconcile_sim_simulator::{Event, Options, replay_on};

use self::cluster::RealCluster;
use self::compare::Outcome;
use self::webhooks::Webhooks;
use crate::real::{Client, RealServer};

const DEFINITION: &str = "CustomResourceDefinition";
const RUNS_PER_PROGRESS_LINE: usize = 260;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Play these trace files or folders, and generate nothing
    traces: Vec<PathBuf>,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many histories to generate
    #[arg(long, default_value_t = 300)]
    cases: u64,
    /// Take only these strategies
    #[arg(long, value_delimiter = ',')]
    strategy: Vec<String>,
    /// How many runs to have in flight. Each spends most of its time waiting for the clock
    #[arg(long, default_value_t = 128, value_parser = clap::value_parser!(u16).range(1..=512))]
    jobs: u16,
    /// Where to write each history that differs
    #[arg(long, value_name = "DIR", default_value = "target/cross-check")]
    out: PathBuf,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let (traces, strategies) = (traces(arguments)?, strategies(&arguments.strategy)?);
    for trace in &traces {
        ensure!(!isolate::may_dial_out(&trace.history), "{} could make the real server dial out", trace.name);
    }
    fs::create_dir_all(&arguments.out).with_context(|| format!("cannot create {}", arguments.out.display()))?;
    let server = RealServer::start_with_mutating_webhooks()?;
    let check = Check {
        kubernetes: server.kubernetes()?,
        real: &server.client,
        webhooks: Webhooks::register(&server.client)?,
        runs: traces.iter().flat_map(|trace| strategies.iter().map(move |strategy| (trace, *strategy))).collect(),
        arguments,
        tally: Tally::default(),
    };
    thread::scope(|scope| {
        let workers: Vec<_> = (0..arguments.jobs).map(|_| scope.spawn(|| check.work())).collect();
        workers.into_iter().try_for_each(|worker| worker.join().expect("a run does not panic"))
    })?;
    let Tally { different, writes, findings, .. } = check.tally;
    let different = different.into_inner();
    println!(
        "{} histories under {} strategies: {} runs, {} writes by the operator, {} findings; {different} runs differ",
        traces.len(),
        strategies.len(),
        check.runs.len(),
        writes.into_inner(),
        findings.into_inner(),
    );
    ensure!(different == 0, "the histories that differ are in {}", arguments.out.display());
    Ok(())
}

fn traces(&Arguments { ref traces, seed, cases, .. }: &Arguments) -> Result<Vec<Trace>> {
    if traces.is_empty() {
        let generated = |case| Trace {
            name: format!("seed-{seed}-case-{case}"),
            description: None,
            history: generate::history(seed, case, &[]),
            expect: Default::default(),
        };
        return Ok((0..cases).map(generated).collect());
    }
    let files = traces.iter().map(|path| files_at(path)).collect::<Result<Vec<_>, _>>()?;
    files.iter().flatten().map(|file| Ok(Trace::from_source(&Source::read(file)?)?)).collect()
}

fn strategies(names: &[String]) -> Result<Vec<&'static BuiltIn>> {
    if names.is_empty() {
        return Ok(built_in().iter().collect());
    }
    let find = |name: &String| built_in().iter().find(|strategy| strategy.name == name);
    names.iter().map(|name| find(name).with_context(|| format!("no built-in strategy is called {name:?}"))).collect()
}

#[derive(Default)]
struct Tally {
    started: AtomicUsize,
    finished: AtomicUsize,
    different: AtomicUsize,
    writes: AtomicUsize,
    findings: AtomicUsize,
}

struct Check<'a> {
    kubernetes: Kubernetes,
    real: &'a Client,
    webhooks: Webhooks,
    runs: Vec<(&'a Trace, &'static BuiltIn)>,
    arguments: &'a Arguments,
    tally: Tally,
}

impl Check<'_> {
    /// Takes runs until none is left.
    fn work(&self) -> Result<()> {
        loop {
            let number = self.tally.started.fetch_add(1, Ordering::Relaxed);
            let Some(&(trace, strategy)) = self.runs.get(number) else { return Ok(()) };
            let differences =
                self.play(number, trace, strategy).unwrap_or_else(|error| vec![format!("not played: {error:#}")]);
            if !differences.is_empty() {
                self.tally.different.fetch_add(1, Ordering::Relaxed);
                println!("DIFFERENT {} under {}\n    {}", trace.name, strategy.name, differences.join("\n    "));
                let name = trace.name.replace(|symbol: char| !symbol.is_alphanumeric(), "-");
                fs::write(self.arguments.out.join(name).with_extension("json"), trace.to_json())?;
            }
            let finished = self.tally.finished.fetch_add(1, Ordering::Relaxed) + 1;
            if finished.is_multiple_of(RUNS_PER_PROGRESS_LINE) {
                let different = self.tally.different.load(Ordering::Relaxed);
                eprintln!("{finished} of {} runs played, {different} differ", self.runs.len());
            }
        }
    }

    fn play(&self, number: usize, trace: &Trace, strategy: &BuiltIn) -> Result<Vec<String>> {
        let has_webhook = trace.history.events.iter().any(|event| matches!(event, Event::Webhook(_)));
        let tag = format!("{}{number}", if has_webhook { webhooks::TAG_PREFIX } else { "run" });
        let history = isolate::isolate(&trace.history, &tag);

        let mut fake = Server::of(self.kubernetes);
        let run = replay_on(&mut fake, &history, strategy.build().as_mut(), &Options::default());
        let on_fake = Outcome::of(&history, &run, &mut fake);

        let mut real = RealCluster::new(self.kubernetes, self.real, &self.webhooks, tag);
        let run = replay_on(&mut real, &history, strategy.build().as_mut(), &Options::default());
        real.forget_answers();
        let on_real = Outcome::of(&history, &run, &mut real);
        real.finish()?;

        self.tally.writes.fetch_add(run.operator_writes().count(), Ordering::Relaxed);
        self.tally.findings.fetch_add(run.findings.len(), Ordering::Relaxed);
        Ok(on_real.differences(&on_fake))
    }
}
