//! `sim serve`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use reconcile_sim_apiserver::{Answer, Catalog, Request};
use reconcile_sim_journal::{OpenRun, RunInfo, Verdict, WriteSender};
use reconcile_sim_serve::{Api, Caller, Listener, Options, RequestObserver, Sender};
use reconcile_sim_simulator::{Role, Source, WriteRecord};

use crate::error::Error;
use crate::interrupt::Interrupt;
use crate::options::Recording;
use crate::{Outcome, terminal};

const POLL: Duration = Duration::from_millis(20);

/// Serve the fake Kubernetes API on loopback, until SIGINT, SIGTERM or SIGHUP
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Write a kubeconfig here once the server is ready
    #[arg(long, value_name = "FILE")]
    kubeconfig: PathBuf,

    /// Listen on this port of 127.0.0.1 [default: any free one]
    #[arg(long)]
    port: Option<u16>,

    #[command(flatten)]
    recording: Recording,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Outcome, Error> {
    let kubernetes = arguments.recording.kubernetes()?.unwrap_or_default();
    let interrupt = Interrupt::catch()?;
    let journal = arguments.recording.open_journal()?;
    let observer = journal.as_ref().map(|journal| Box::new(Recorder(journal.sender())) as Box<dyn RequestObserver>);
    let api = Arc::new(Api::live(Options { kubernetes, ..Options::default() }, observer));
    let listener = Listener::start(Arc::clone(&api), arguments.port.unwrap_or(0))?;
    listener.write_kubeconfig(&arguments.kubeconfig, Caller::Other)?;
    let info = RunInfo::new(Source::Live, "serve", kubernetes.label());
    let run = journal.map(|journal| journal.begin(info)).transpose()?;
    let (address, kubeconfig) = (listener.address(), arguments.kubeconfig.display());
    terminal::serving(format_args!("https://{address}, with KUBECONFIG={kubeconfig}"));

    while !interrupt.has_come() && !run.as_ref().is_some_and(OpenRun::has_failed) {
        std::thread::sleep(POLL);
    }
    drop(listener);
    if let Some(run) = run {
        run.finish(Verdict::default())?;
    }
    api.gaps().iter().for_each(terminal::warning);
    Ok(Outcome::Passed)
}

struct Recorder(WriteSender);

impl RequestObserver for Recorder {
    fn wrote(&mut self, _: Sender, request: &Request, answer: &Answer, _: &Catalog) {
        if !request.dry_run {
            let mut write = WriteRecord::new(Source::Live, Role::Other, request.clone(), answer.clone());
            // The journal needs it only to keep a Secret out of a refusal.
            if write.refusal.is_none() {
                write.trail.clear();
            }
            self.0.add(Arc::new(write));
        }
    }
}
