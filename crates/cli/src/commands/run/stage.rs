//! One server, the command that runs against it, and the wait for quiet.

use std::sync::Arc;
use std::sync::mpsc::SyncSender;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use reconcile_sim_apiserver::{Answer, Kubernetes, Request, Server, Verb};
use reconcile_sim_journal::Batch;
use reconcile_sim_serve::{Api, Caller, Listener};
use reconcile_sim_simulator::conduct::Outcome;
use reconcile_sim_simulator::stand_in::StandIn;
use reconcile_sim_simulator::{SETUP, as_foreign, missing_namespace};
use reconcile_sim_tree::tree;
use tempfile::TempDir;

use super::environment::{KUBECONFIG, OTHER_KUBECONFIG};
use super::process::{self, Process};
use super::witness::{Observer, Shared};
use super::{Arguments, Readiness};
use crate::error::Error;
use crate::interrupt::Interrupt;

const POLL: Duration = Duration::from_millis(10);

/// Why a run ends early.
pub(super) enum Halt {
    Failed(Error),
    Interrupted,
    /// With what it was waiting for.
    TimedOut(String),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub(super) struct Stage<'a> {
    arguments: &'a Arguments,
    interrupt: &'a Interrupt,
    started: Instant,
    // The fields are dropped in this order, so the command still has its server while it stops.
    process: Option<Process>,
    last_output: String,
    /// Whether the command was ever stopped, and did not end by itself.
    pub(super) has_stopped_command: bool,
    listener: Listener,
    folder: TempDir,
    pub(super) api: Arc<Api>,
    pub(super) observer: Shared,
    stand_in: Option<StandIn>,
}

impl<'a> Stage<'a> {
    pub(super) fn open(
        arguments: &'a Arguments,
        kubernetes: Kubernetes,
        interrupt: &'a Interrupt,
        store: Option<SyncSender<Batch>>,
    ) -> Result<Self, Error> {
        let observer = Shared::new(store);
        let api = Arc::new(Api::live(kubernetes, Some(Box::new(observer.clone()))));
        let listener = Listener::start(Arc::clone(&api), 0)?;
        let folder = tempfile::tempdir().map_err(|error| Error::Unwritable(std::env::temp_dir(), error))?;
        listener.write_kubeconfig(&folder.path().join(KUBECONFIG), Caller::Operator)?;
        listener.write_kubeconfig(&folder.path().join(OTHER_KUBECONFIG), Caller::Other)?;
        let stand_in = (arguments.ready == Readiness::Auto).then(StandIn::default);
        let (started, process, last_output) = (Instant::now(), None, String::new());
        Ok(Self {
            arguments,
            interrupt,
            started,
            process,
            last_output,
            has_stopped_command: false,
            listener,
            folder,
            api,
            observer,
            stand_in,
        })
    }

    /// An empty server, within the same timeout.
    pub(super) fn another(&self) -> Result<Self, Error> {
        let kubernetes = self.api.inspect(|server| server.catalog().kubernetes());
        Ok(Self { started: self.started, ..Self::open(self.arguments, kubernetes, self.interrupt, None)? })
    }

    /// Returns what was observed, and what could not be served.
    pub(super) fn close(mut self) -> (Observer, Vec<String>) {
        self.stop();
        drop(self.listener);
        let gaps = self.api.gaps().iter().map(ToString::to_string).collect();
        (std::mem::take(&mut self.observer.lock()), gaps)
    }

    pub(super) fn outcome(&self) -> Outcome {
        let server = self.api.inspect(Server::clone);
        Outcome { server, footprint: self.observer.lock().footprint.clone() }
    }

    pub(super) fn is_running(&self) -> bool {
        self.process.is_some()
    }

    /// Stops the command if it runs, and lets go of its Leases so that it need not wait for them to expire.
    pub(super) fn start(&mut self) -> Result<(), Error> {
        self.stop();
        let leases = std::mem::take(&mut self.observer.lock().leases);
        for lease in leases {
            self.send(&Request::new(
                Verb::MergePatch,
                lease,
                SETUP,
                tree!({"spec": {"holderIdentity": "", "leaseDurationSeconds": 1}}),
            ));
        }
        self.observer.lock().quiet_since = None;
        let words = &self.arguments.command;
        let process = Process::start(words, self.folder.path());
        self.process =
            Some(process.map_err(|error| Error::Run(format!("cannot start {}: {error}", words[0].display())))?);
        Ok(())
    }

    pub(super) fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            self.has_stopped_command |= process.exit_status().is_none();
            self.last_output = process.stop();
        }
    }

    /// An error about the command, which has been stopped.
    pub(super) fn failure(&self, what: &str) -> Error {
        let mut lines: Vec<_> = self.last_output.lines().rev().take(3).map(str::trim).collect();
        lines.reverse();
        let output = if lines.is_empty() {
            "it printed nothing".into()
        } else {
            format!("its last output: {}", lines.join(" | "))
        };
        Error::Run(format!("{} {what}; {output}", process::short_name(&self.arguments.command)))
    }

    /// Sends a request as a trace's writer does, after making its namespace if there is none.
    pub(super) fn send(&self, request: &Request) -> Answer {
        if let Some(namespace) = self.api.inspect(|server| missing_namespace(request, server)) {
            self.write(&namespace);
        }
        self.write(&as_foreign(request, |target| self.api.inspect(|server| server.get(target).ok())))
    }

    fn write(&self, request: &Request) -> Answer {
        self.listener.wait_for(self.api.write(request))
    }

    /// Waits until nothing has been written for `quiet`, or the command has exited.
    pub(super) fn settle(&mut self, quiet: Duration) -> Result<(), Halt> {
        let began = Instant::now();
        loop {
            let exit = self.process.as_mut().map(Process::exit_status);
            let is_tending = self.tend();
            let since = self.observer.lock().quiet_since;
            match exit {
                _ if self.interrupt.has_come() => return Err(Halt::Interrupted),
                Some(Some(status)) => {
                    self.stop();
                    if !status.success() {
                        return Err(self.failure(&format!("failed ({status})")).into());
                    }
                }
                None if !is_tending => return Ok(()),
                Some(None) if since.is_some_and(|since| since.max(began).elapsed() >= quiet) => return Ok(()),
                _ if self.started.elapsed() >= self.arguments.timeout => {
                    return Err(Halt::TimedOut(match (since, &self.observer.lock().busy_with) {
                        (None, _) => "the command had sent no request".into(),
                        (_, Some(target)) => format!("the last write was to {target}"),
                        (_, None) => "nothing had been written".into(),
                    }));
                }
                _ => std::thread::sleep(POLL),
            }
        }
    }

    /// Plays the insisting writers and the stand-in. Returns whether the stand-in had anything new to look at.
    fn tend(&mut self) -> bool {
        let due: Vec<_> = {
            let observer = &mut *self.observer.lock();
            std::mem::take(&mut observer.provoked)
                .iter()
                .filter_map(|id| observer.insisting.get(id))
                .flatten()
                .cloned()
                .collect()
        };
        due.iter().for_each(|request| drop(self.send(request)));
        let chores = self.api.inspect(|server| self.stand_in.as_mut()?.look(server, Timestamp::now()));
        chores.iter().flatten().for_each(|chore| drop(self.write(chore)));
        chores.is_some()
    }
}
