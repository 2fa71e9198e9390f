//! An operator that is a program of its own, and reaches the server over loopback.

mod activity;
mod certificate;
mod deployment;
mod group;
mod output;
mod pod;
mod reserved;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex, PoisonError};

use reconcile_sim_apiserver::ServiceRoute;
use reconcile_sim_serve::{Api, Caller, Listener};
use tempfile::TempDir;
use tokio::task::block_in_place;

use self::activity::Members;
pub use self::deployment::{Given, Setup};
use self::group::ProcessGroup;
use self::output::Output;
use self::pod::Pod;
#[cfg(target_os = "linux")]
pub use self::pod::run_inside_pod;
pub use self::pod::{INSIDE_POD, check_pods};
use crate::{Error, KUBECONFIG, Operator, Panic, State, isolate};

/// These are beside the command's own kubeconfig.
const OTHER_KUBECONFIG: &str = "other-kubeconfig";
const TEMPORARY: &str = "tmp";

/// A command. Its session must run on tokio's multi-threaded runtime.
pub struct Process {
    words: Vec<OsString>,
    variables: BTreeMap<String, String>,
    routes: Vec<ServiceRoute>,
    /// Set if it runs as in a Pod of this namespace.
    pod_namespace: Option<String>,
    pod: Option<Pod>,
    // The fields are dropped in this order, so the command still has its server while it stops.
    running: Option<(ProcessGroup, Members)>,
    server: Option<(Listener, TempDir)>,
    /// That of its latest start.
    output: Arc<Mutex<Output>>,
    is_muted: bool,
}

impl Process {
    /// `words` are the program and its arguments.
    pub fn new(words: Vec<OsString>, setup: Setup) -> Self {
        let Setup { variables, routes, pod_namespace, .. } = setup;
        Self {
            words,
            variables,
            routes,
            pod_namespace,
            pod: None,
            running: None,
            server: None,
            output: Arc::default(),
            is_muted: false,
        }
    }

    /// The same, but its output is not passed on.
    #[must_use]
    pub fn muted(mut self) -> Self {
        self.is_muted = true;
        self
    }

    /// The command without the arguments that follow, since they may hold a password.
    pub fn short_name(&self) -> String {
        let file_name = |word: &OsString| Path::new(word).file_name().unwrap_or(word).to_string_lossy().into_owned();
        let script = self.words.get(1).filter(|word| Path::new(word).is_file());
        self.words.iter().take(1).chain(script).map(file_name).collect::<Vec<_>>().join(" ")
    }
}

impl Operator for Process {
    fn has_own_ports(&self) -> bool {
        self.pod_namespace.is_some()
    }

    fn connect(&mut self, api: &Arc<Api>) -> Result<(), Error> {
        self.stop();
        block_in_place(|| {
            let listener = Listener::start(Arc::clone(api), 0)?;
            let folder = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir();
            let folder = folder.map_err(|error| Error::Folder(std::env::temp_dir(), error))?;
            listener.write_kubeconfig(&folder.path().join(KUBECONFIG), Caller::Operator)?;
            listener.write_kubeconfig(&folder.path().join(OTHER_KUBECONFIG), Caller::Other)?;
            let mut routes = self.routes.clone();
            if let Some(namespace) = &self.pod_namespace {
                let pod = Pod::connect(&listener, folder.path(), namespace, &mut routes);
                self.pod = Some(pod.map_err(|error| Error::Folder(folder.path().into(), error))?);
            }
            if !routes.is_empty() {
                certificate::install(&routes, &folder.path().join(TEMPORARY), api)?;
            }
            self.server = Some((listener, folder));
            Ok(())
        })
    }

    fn start(&mut self) -> Result<(), Error> {
        let (Some((program, arguments)), Some((_, folder))) = (self.words.split_first(), &self.server) else {
            return Err(Error::Operator("there is no command to start, or no server for it".into()));
        };
        let cannot_start = |error| Error::Operator(format!("cannot start {}: {error}", program.display()));
        let mut command = Command::new(program);
        command.args(arguments);
        if let Some(pod) = &self.pod {
            command = pod.command(folder.path(), &self.words).map_err(cannot_start)?;
        }
        command.envs(&self.variables);
        if !self.routes.is_empty() {
            command.env("TMPDIR", folder.path().join(TEMPORARY));
        }
        isolate(&mut command, folder.path());
        command.env("SIM_OTHER_KUBECONFIG", folder.path().join(OTHER_KUBECONFIG));
        self.output = Arc::default();
        let group = ProcessGroup::start(command, self.is_muted, Arc::clone(&self.output)).map_err(cannot_start)?;
        let members = Members::of(group.id());
        self.running = Some((group, members));
        Ok(())
    }

    fn stop(&mut self) {
        if let Some((group, _)) = self.running.take() {
            block_in_place(|| group.stop());
        }
    }

    fn kill(&mut self) {
        if let Some((group, _)) = &self.running {
            group.kill();
        }
        self.stop();
    }

    fn state(&mut self) -> State {
        let Some((group, _)) = &mut self.running else { return State::Stopped };
        match group.exit_status() {
            None => State::Running,
            Some(status) if status.success() => State::Exited,
            Some(status) => State::Failed(format!("failed ({status})")),
        }
    }

    fn is_computing(&mut self) -> bool {
        let (Some((_, members)), Some((listener, _))) = (&mut self.running, &self.server) else { return false };
        if members.is_any_running() {
            return true;
        }
        // On a busy machine it may be waiting for the server's thread, which has yet to see its request.
        listener.catch_up();
        members.is_any_running()
    }

    fn has_dialled_out(&self) -> bool {
        self.pod.is_some() && self.running.as_ref().is_some_and(|(group, _)| activity::has_missed_a_route(group.id()))
    }

    fn last_panic(&self) -> Option<Panic> {
        self.output.lock().unwrap_or_else(PoisonError::into_inner).last_panic()
    }

    fn failure(&self, what: &str) -> String {
        let output = self.output.lock().unwrap_or_else(PoisonError::into_inner).summary();
        format!("{} {what}; {output}", self.short_name())
    }
}
