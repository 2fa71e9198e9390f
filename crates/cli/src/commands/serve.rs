//! `sim serve`.

use std::iter::{once, repeat_with};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::ScopedJoinHandle;
use std::time::{Duration, Instant};

use reconcile_sim_apiserver::{Answer, Catalog, Request};
use reconcile_sim_journal::{self as journal, Journal};
use reconcile_sim_serve::{Api, Caller, Listener, RequestObserver, Sender};
use reconcile_sim_simulator::{Role, Source, WriteRecord};

use crate::error::Error;
use crate::interrupt::Interrupt;
use crate::options::Recording;
use crate::{Outcome, terminal};

/// Once this many slots wait for the journal, clients wait too.
const BACKLOG: usize = 1024;
/// A larger write takes further, empty slots, so the backlog is bounded in bytes as well.
const SLOT_BYTES: usize = 64 << 10;
/// A commit costs as much as hundreds of rows, so writes are gathered for this long.
const GATHER: Duration = Duration::from_millis(200);
const POLL: Duration = Duration::from_millis(20);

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
    let kubernetes = arguments.recording.kubernetes()?.unwrap_or_default();
    let interrupt = Interrupt::catch()?;
    let (writes, to_record) = sync_channel(BACKLOG);
    let observer =
        arguments.recording.journal_path().map(|_| Box::new(Recorder(writes.clone())) as Box<dyn RequestObserver>);
    let api = Arc::new(Api::live(kubernetes, observer));
    let listener = Listener::start(Arc::clone(&api), arguments.port.unwrap_or(0))?;
    let journal = arguments.recording.open_journal()?;
    listener.write_kubeconfig(&arguments.kubeconfig, Caller::Other)?;
    let (address, kubeconfig) = (listener.address(), arguments.kubeconfig.display());
    terminal::serving(format_args!("https://{address}, with KUBECONFIG={kubeconfig}"));

    let is_stopped = &AtomicBool::new(false);
    std::thread::scope(|scope| {
        let recorder = journal.map(|it| scope.spawn(move || record(it, to_record, is_stopped, kubernetes.label())));
        while !interrupt.has_come() && !recorder.as_ref().is_some_and(ScopedJoinHandle::is_finished) {
            std::thread::sleep(POLL);
        }
        drop(listener);
        is_stopped.store(true, Ordering::Release);
        recorder.map_or(Ok(()), |it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })?;
    api.gaps().iter().for_each(terminal::warning);
    Ok(Outcome::Passed)
}

struct Recorder(SyncSender<Option<WriteRecord>>);

impl RequestObserver for Recorder {
    fn wrote(&mut self, _: Sender, request: &Request, answer: &Answer, _: &Catalog) {
        if !request.dry_run {
            let write = WriteRecord::new(Source::Live, Role::Other, request.clone(), answer.clone());
            let bytes = write.request.footprint() + write.after.body().footprint().max(write.before.body().footprint());
            let write = WriteRecord { trail: Vec::new(), ..write };
            for slot in once(Some(write)).chain(repeat_with(|| None).take(bytes / SLOT_BYTES)) {
                // If the journal has failed, the server is about to stop.
                let _ = self.0.send(slot);
            }
        }
    }
}

/// Ends once the server has stopped, and all its writes are stored.
#[expect(clippy::needless_pass_by_value, reason = "dropping the receiver frees a client that waits for room")]
fn record(
    mut journal: Journal,
    writes: Receiver<Option<WriteRecord>>,
    is_stopped: &AtomicBool,
    kubernetes: &str,
) -> Result<(), journal::Error> {
    let mut run = journal.start("serve", kubernetes)?;
    let (mut slots, mut committed) = (Vec::new(), Instant::now());
    loop {
        let is_last = is_stopped.load(Ordering::Acquire);
        // Waiting on the channel would cost every write a system call to wake this thread.
        slots.extend(writes.try_iter().take(BACKLOG));
        if is_last || slots.len() >= BACKLOG || committed.elapsed() >= GATHER {
            let batch: Vec<_> = slots.drain(..).flatten().collect();
            if !batch.is_empty() {
                journal.extend(&mut run, batch)?;
            }
            committed = Instant::now();
        } else {
            std::thread::sleep(POLL);
        }
        if is_last {
            return journal.finish(&run);
        }
    }
}
