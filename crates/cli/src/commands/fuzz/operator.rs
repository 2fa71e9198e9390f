//! `sim fuzz --apply PATH -- COMMAND`: the search for the bugs of a real operator.

use std::ffi::OsStr;
use std::io::IsTerminal;
use std::thread;
use std::time::{Duration, Instant};

use reconcile_sim_fuzz::operator::{Failure, Found, Job, Limit, Progress, Search, Settings};
use reconcile_sim_journal::{RunInfo, Verdict};
use reconcile_sim_report::wording::counted;
use reconcile_sim_report::{Replay, Report};
use reconcile_sim_simulator::{OPERATOR, Source};

use super::{Arguments, CASES, write};
use crate::error::Error;
use crate::options::{Playing, Recording};
use crate::running::{self, Prepared};
use crate::summary::Summary;
use crate::{Outcome, report, terminal};

const POLL: Duration = Duration::from_millis(100);
/// Where there is no terminal for a bar, as in CI, a line tells the progress this often.
const BETWEEN_LINES: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
#[group(id = "searching", requires = "apply")]
pub(super) struct Flags {
    /// With --apply, search for this long, in place of the default of --cases; shrinking comes on top
    #[arg(long, value_name = "TIME", value_parser = running::duration)]
    time: Option<Duration>,

    /// With --apply, stop at the first confirmed failure
    #[arg(long)]
    fail_fast: bool,
}

pub(super) fn run(arguments: &Arguments) -> Result<Outcome, Error> {
    let Arguments { playing, running, searching, command, out, .. } = arguments;
    let prepared = running.prepare(command, None, playing.recording.kubernetes()?)?;
    // A journal that cannot be written must not show only at the end of a long search.
    drop(playing.recording.open_journal()?);
    let ignores = arguments.ignores();
    let settings = Settings {
        kubernetes: prepared.kubernetes,
        has_controllers: running.has_controllers(),
        account: prepared.account.clone(),
        plan: prepared.plan.clone(),
        seed: arguments.begin()?,
        limit: Limit { time: searching.time, cases: arguments.cases.or(searching.time.is_none().then_some(CASES)) },
        shard: arguments.shard(),
        fail_fast: searching.fail_fast,
        ignores: &ignores,
    };
    let found = search(settings, &prepared, playing)?;

    let mut files = Vec::new();
    for failure in &found.failures {
        files.push(write(&failure.trace, out)?.display().to_string());
        record(failure, &playing.recording)?;
    }
    found.coverage.unserved.iter().for_each(terminal::warning);
    let replay = Replay { flags: replay_flags(arguments), command: quoted(command) };
    report::print(&Report::of_operator_search(found, files, replay, &arguments.settings(true))?, arguments.printing)
}

fn search(settings: Settings, prepared: &Prepared, playing: &Playing) -> Result<Found, Error> {
    let (runtime, process) = (running::runtime()?, || prepared.process().muted());
    let search = runtime.block_on(Search::learn(settings, &mut process()))?;
    let mut jobs = playing.jobs_or_per_core(search.jobs_per_core());
    if jobs > 1 && !runtime.block_on(search.can_run_side_by_side(&mut process(), &mut process())) {
        terminal::note(
            "two of this command cannot run at once, as when it opens a fixed port, so there is one job; \
             to have more, pass --in-pod, or turn off its metrics, probes and webhooks",
        );
        jobs = 1;
    }
    terminal::note(format_args!("{}; searching with {}", search.learned(), counted(jobs, "job")));
    // A second of the command must not run beside one that has a fixed port.
    let confirmers = if jobs > 1 { jobs } else { 0 };
    search.divide_work(jobs, confirmers);
    let work = |number: usize| {
        let (mut operator, mut spare) = (process(), process());
        let job = Job { operator: &mut operator, spare: if jobs > 1 { Some(&mut spare) } else { None } };
        if number < jobs { runtime.block_on(search.work(job, jobs)) } else { runtime.block_on(search.confirm_all(job)) }
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..jobs + confirmers).map(|number| scope.spawn(move || work(number))).collect();
        show_progress(&search, || threads.iter().all(thread::ScopedJoinHandle::is_finished));
    });
    Ok(search.finish()?)
}

fn show_progress(search: &Search, is_over: impl Fn() -> bool) {
    let bar = terminal::spinner();
    let mut last_line = Instant::now();
    while !is_over() {
        let Progress { cases, suspects, failures } = search.progress();
        let [cases, suspects, failures] =
            [(cases as usize, "case"), (suspects, "suspect"), (failures, "failure")].map(|(n, noun)| counted(n, noun));
        let message = format!("{cases} played, {suspects} being shrunk or confirmed, {failures}");
        if !std::io::stderr().is_terminal() && last_line.elapsed() >= BETWEEN_LINES {
            terminal::note(&message);
            last_line = Instant::now();
        }
        bar.set_message(message);
        thread::sleep(POLL);
    }
}

/// Keeps the run that confirmed the failure, for `sim explain`.
fn record(Failure { trace, outcome, writes, steps, .. }: &Failure, recording: &Recording) -> Result<(), Error> {
    let Some(journal) = recording.open_journal()? else { return Ok(()) };
    let info = RunInfo::new(Source::Live, &trace.name, trace.history.kubernetes.label());
    let mut run = journal.begin(RunInfo { writer: Some(OPERATOR), ..info })?;
    writes.iter().for_each(|write| run.add(write));
    let (fixed_point, reads, dry_runs) = (outcome.is_fixed_point(), outcome.reads, outcome.dry_runs);
    let summary = &Summary::of_search(outcome, steps).to_json();
    Ok(run.finish(Verdict {
        fixed_point,
        reads,
        dry_runs,
        findings: &outcome.findings,
        notes: &[],
        summary: Some(summary),
    })?)
}

/// The flags of `sim run` that play a trace as this search has confirmed it.
fn replay_flags(Arguments { running, playing, ignore, .. }: &Arguments) -> String {
    let mut words = running.words();
    if let Some(folder) = playing.recording.openapi() {
        words.extend(["--openapi".into(), folder.into()]);
    }
    for rule in ignore {
        words.extend(["--ignore".into(), rule.to_string().into()]);
    }
    quoted(&words)
}

fn quoted(words: &[impl AsRef<OsStr>]) -> String {
    let words: Vec<_> = words.iter().map(|word| word.as_ref().to_string_lossy()).collect();
    // Only a NUL cannot be quoted, and no argument holds one.
    shlex::try_join(words.iter().map(AsRef::as_ref)).unwrap_or_default()
}
