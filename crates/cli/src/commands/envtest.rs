//! `sim envtest`. envtest starts `etcd` and `kube-apiserver` for each suite, and both are scripts that come back here.

mod apiserver;
mod assets;
mod etcd;
mod flags;
mod summaries;

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use rustix::process::{Pid, Signal, getppid, kill_process};

use self::flags::Flags;
use crate::error::Error;
use crate::interrupt::Interrupt;
use crate::options::Recording;
use crate::{Outcome, terminal};

const POLL: Duration = Duration::from_millis(10);

/// Run an envtest suite on the fake API, with stand-ins for kube-apiserver and etcd
#[derive(clap::Args)]
#[command(after_help = "Exit status: the command's own, or 2 for bad usage.")]
pub(crate) struct Arguments {
    /// Only put the stand-ins in this folder, for KUBEBUILDER_ASSETS; they keep no journal unless --db names one
    #[arg(long, value_name = "DIR", conflicts_with = "command")]
    assets: Option<PathBuf>,

    /// Be this program, whose flags follow `--`
    #[arg(long, value_enum, hide = true)]
    stand_in: Option<Program>,

    #[command(flatten)]
    recording: Recording,

    /// The test command and its arguments, after `--`
    #[arg(value_name = "COMMAND", required_unless_present_any = ["assets", "stand_in"], last = true)]
    command: Vec<OsString>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Program {
    KubeApiserver,
    Etcd,
}

pub(crate) fn run(Arguments { assets, stand_in, recording, command }: &Arguments) -> Result<Outcome, Error> {
    if let Some(program) = stand_in {
        return stand_in_for(*program, Flags::parse(command), recording);
    }
    // Once a suite has started, its server's complaints are easily lost.
    recording.kubernetes()?;
    match assets {
        Some(folder) => assets::write(folder, recording, false).map(|()| Outcome::Passed),
        None => run_suites(command, recording),
    }
}

fn stand_in_for(program: Program, flags: Flags, recording: &Recording) -> Result<Outcome, Error> {
    if flags.has("help") {
        // envtest looks for flags in this text, and would take a server that names its old insecure port for an old one.
        terminal::print("This is a stand-in that `sim envtest` wrote. See `sim envtest --help`.\n")?;
    } else if let Program::Etcd = program {
        etcd::serve(flags, &Lifetime::begin()?)?;
    } else {
        apiserver::serve(flags, recording, &Lifetime::begin()?)?;
    }
    Ok(Outcome::Passed)
}

fn run_suites(command: &[OsString], recording: &Recording) -> Result<Outcome, Error> {
    drop(recording.open_journal()?);
    let folder = tempfile::tempdir().map_err(|error| Error::Unwritable(std::env::temp_dir(), error))?;
    let folder = folder.path();
    assets::write(folder, recording, true)?;
    let interrupt = Interrupt::catch()?;
    let failed = |error| Error::Run(format!("cannot run {}: {error}", command[0].display()));
    let mut child = Command::new(&command[0])
        .args(&command[1..])
        .env("KUBEBUILDER_ASSETS", folder)
        // These win over KUBEBUILDER_ASSETS, which a Makefile may well set again.
        .env("TEST_ASSET_KUBE_APISERVER", folder.join("kube-apiserver"))
        .env("TEST_ASSET_ETCD", folder.join("etcd"))
        .env_remove("USE_EXISTING_CLUSTER")
        .env(summaries::FOLDER, folder)
        .spawn()
        .map_err(failed)?;
    let mut was_told = false;
    let status = loop {
        if let Some(status) = child.try_wait().map_err(failed)? {
            break status;
        }
        if interrupt.has_come() && !std::mem::replace(&mut was_told, true) {
            let _may_have_ended = kill_process(Pid::from_child(&child), Signal::TERM);
        }
        std::thread::sleep(POLL);
    };
    summaries::print(folder);
    Ok(Outcome::Exited(as_shell_does(status)))
}

fn as_shell_does(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).and_then(|code| code.try_into().ok()).unwrap_or(1)
}

/// A stand-in lives until a signal comes, or until the suite that started it is gone.
struct Lifetime {
    interrupt: Interrupt,
    parent: Option<Pid>,
}

impl Lifetime {
    fn begin() -> Result<Self, Error> {
        Ok(Self { parent: getppid(), interrupt: Interrupt::catch()? })
    }

    fn wait(&self) {
        while !self.interrupt.has_come() && getppid() == self.parent {
            std::thread::sleep(POLL);
        }
    }
}
