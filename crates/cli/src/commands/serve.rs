//! `sim serve`.

use std::path::PathBuf;
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::{Duration, Instant};

use reconcile_sim_apiserver::{Answer, Request};
use reconcile_sim_journal::{self as journal, Journal};
use reconcile_sim_serve::{Api, Listener};
use reconcile_sim_simulator::Write;

use crate::error::Error;
use crate::options::Recording;
use crate::{Outcome, terminal};

/// Once this many writes wait for the journal, clients wait too.
const BACKLOG: usize = 1024;
/// A commit costs as much as hundreds of rows, so writes are gathered for this long.
const GATHER: Duration = Duration::from_millis(200);

/// Serve the fake Kubernetes API on loopback, until SIGINT or SIGTERM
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
    let listener = Listener::bind(arguments.port.unwrap_or(0))?;
    let journal = arguments.recording.open_journal()?;
    listener.write_kubeconfig(&arguments.kubeconfig)?;
    terminal::serving(format_args!(
        "https://{}, with KUBECONFIG={}",
        listener.address(),
        arguments.kubeconfig.display()
    ));
    let Some(journal) = journal else {
        listener.serve(Api::live(None));
        return Ok(Outcome::Passed);
    };
    let (writes, to_record) = sync_channel(BACKLOG);
    std::thread::scope(|scope| {
        scope.spawn(|| listener.serve(Api::live(Some(writes))));
        record(journal, to_record, arguments.recording.kubernetes)
    })?;
    Ok(Outcome::Passed)
}

/// Ends when the server does. If it fails, `writes` closes, and that stops the server.
#[expect(clippy::needless_pass_by_value, reason = "dropping the receiver is the signal")]
fn record(mut journal: Journal, writes: Receiver<(Request, Answer)>, kubernetes: &str) -> Result<(), journal::Error> {
    let mut run = journal.start("serve", kubernetes)?;
    while let Ok(first) = writes.recv() {
        let deadline = Instant::now() + GATHER;
        let more = std::iter::from_fn(|| writes.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok());
        let mut batch = Vec::new();
        std::iter::once(first).chain(more.take(BACKLOG)).for_each(|write| flatten(write, &mut batch));
        journal.extend(&mut run, batch)?;
    }
    journal.close()
}

fn flatten((request, mut answer): (Request, Answer), writes: &mut Vec<Write>) {
    let consequences = std::mem::take(&mut answer.consequences);
    writes.push(Write { event: 0, reconcile: None, by_operator: false, request, answer });
    consequences.into_iter().for_each(|write| flatten(write, writes));
}
