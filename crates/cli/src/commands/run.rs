//! `sim run`.

mod director;
mod environment;
mod inputs;
mod process;
mod recorder;
mod stage;
mod witness;

use std::ffi::OsString;
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::time::Duration;

use jiff::SignedDuration;
use reconcile_sim_journal::Origin;
use reconcile_sim_simulator::conduct::{NUDGES, Tallies, is_fixed_point};
use reconcile_sim_simulator::{OPERATOR, Run};

use self::director::Director;
use self::inputs::Inputs;
use self::recorder::Recorder;
use self::stage::{Halt, Stage};
use crate::error::Error;
use crate::interrupt::Interrupt;
use crate::options::{Recording, Reporting};
use crate::report::Known;
use crate::report::conduct::{self, Conduct, Live};
use crate::{Outcome, terminal};

/// Run a real operator or deploy tool against the fake API, and judge its writes
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Apply this manifest file or folder as `user` before the command starts; repeatable
    #[arg(long, value_name = "PATH")]
    apply: Vec<PathBuf>,

    /// Play this trace's events one at a time, each after quiet
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,

    /// Then annotate each input this many times, to wake the operator
    #[arg(long, value_name = "N", default_value_t = NUDGES)]
    nudge: usize,

    /// Then stop the command and start it again this many times [default: 1, or 0 if it exits by itself]
    #[arg(long, value_name = "N")]
    restarts: Option<u16>,

    /// Then compare the result with what the command makes of the final inputs on an empty server
    #[arg(long)]
    fresh: bool,

    /// A step is over after this long without a write
    #[arg(long, value_name = "TIME", default_value = "3s", value_parser = duration)]
    quiet: Duration,

    /// Give up after this long, and report what is known
    #[arg(long, value_name = "TIME", default_value = "2m", value_parser = duration)]
    timeout: Duration,

    /// Whether a stand-in makes workloads ready and collects garbage
    #[arg(long, value_enum, default_value_t = Readiness::Auto)]
    ready: Readiness,

    #[command(flatten)]
    recording: Recording,

    #[command(flatten)]
    reporting: Reporting,

    /// The program and its arguments, after `--`
    #[arg(value_name = "COMMAND", required = true, last = true)]
    command: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Readiness {
    /// It does
    Auto,
    /// Nothing does, as under envtest
    Never,
}

fn duration(text: &str) -> Result<Duration, String> {
    let millis = text.parse::<SignedDuration>().ok().and_then(|it| NonZeroU64::new(it.as_millis().try_into().ok()?));
    millis.map(|it| Duration::from_millis(it.get())).ok_or("expected a time above zero, such as 500ms, 3s or 2m".into())
}

pub(crate) fn run(arguments: &Arguments) -> Result<Outcome, Error> {
    // A wrong baseline must not show only at the end of a long run.
    Known::read(&arguments.reporting)?;
    let inputs = Inputs::read(&arguments.apply, arguments.trace.as_deref(), arguments.recording.kubernetes()?)?;
    let name = inputs.trace_name.clone().unwrap_or_else(|| process::short_name(&arguments.command));
    let kubernetes = inputs.kubernetes.label();
    let origin = Origin { trace: &name, writer: Some(OPERATOR), kubernetes, ..Origin::default() };
    let interrupt = Interrupt::catch()?;
    let (recorder, store) =
        arguments.recording.open_journal()?.map(|it| Recorder::start(it, origin)).transpose()?.unzip();

    let mut director = Director::new(arguments, &inputs, Stage::open(arguments, inputs.kubernetes, &interrupt, store)?);
    let ending = director.direct();
    let (steps, drift, was_stopped) = (director.steps, director.drift, director.stage.has_stopped_command);
    let (mut observer, unserved) = director.stage.close();
    unserved.iter().for_each(terminal::warning);

    let (tally, was_compared_with_fresh) = (observer.docket.tally(), drift.is_some());
    let offences = [observer.docket.offences(), drift.unwrap_or_default()].concat();
    let (reads, dry_runs) = (observer.reads, observer.dry_runs);
    observer.stop_storing();
    if let Some(recorder) = recorder {
        let findings = offences.iter().map(|offence| offence.finding.clone()).collect();
        let fixed_point = ending.is_ok() && is_fixed_point(&offences);
        recorder.conclude(origin, &Run { fixed_point, reads, dry_runs, findings, ..Run::default() })?;
    }
    let step = steps.last().map_or("", String::as_str);
    let cut_short = match ending {
        Ok(()) => None,
        Err(Halt::Failed(error)) => return Err(error),
        Err(Halt::Interrupted) => Some(format!("A signal ended the run after {step}")),
        Err(Halt::TimedOut(why)) => {
            Some(format!("The --timeout of {:?} ran out after {step}: {why}", arguments.timeout))
        }
    };
    let live = Some(Live { reads, dry_runs, steps, cut_short, was_stopped, was_compared_with_fresh, unserved });
    let conduct = Conduct { name: name.clone(), offences, tallies: Tallies([(OPERATOR.into(), tally)].into()), live };
    conduct::judge(conduct, &[], &arguments.reporting, arguments.recording.journal_path())
}
