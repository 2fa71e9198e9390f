//! The stand-in for kube-apiserver: a fake server for one suite, whose writes are judged when it ends.

mod configuration;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use jiff::Timestamp;
use reconcile_sim_apiserver::{Answer, Catalog, Request, SERVER_MANAGER, Target, Verb};
use reconcile_sim_journal::{RunInfo, Verdict, WriteSender};
use reconcile_sim_report::{JudgedLog, Known, Report, Settings};
use reconcile_sim_serve::{Api, Listener, RequestObserver, Sender};
use reconcile_sim_simulator::judge::{InLog, Judge};
use reconcile_sim_simulator::{Finding, Reason, Role, Severity, Source, WriteRecord, is_fixed_point};
use reconcile_sim_tree::{Value, tree};

use self::configuration::Configuration;
use super::Lifetime;
use super::flags::Flags;
use super::summaries::Summary;
use crate::error::Error;
use crate::options::Recording;
use crate::{report, running, terminal};

/// They are judged object by object, and so are kept until the end.
const MOST_JUDGED: usize = 200_000;

pub(super) fn serve(flags: Flags, recording: &Recording, lifetime: &Lifetime) -> Result<(), Error> {
    let summary = Summary::open()?;
    let outcome = serve_and_judge(flags, recording, lifetime, &summary.suite);
    summary.finish(outcome)
}

/// Returns the report.
fn serve_and_judge(flags: Flags, recording: &Recording, lifetime: &Lifetime, suite: &str) -> Result<String, Error> {
    let kubernetes = recording.kubernetes()?.unwrap_or_default();
    let Configuration { options, serving, mut warnings } = Configuration::read(flags, kubernetes)?;
    warnings.iter().for_each(terminal::warning);
    let journal = recording.open_journal()?;
    let seen = Arc::new(Mutex::new(Seen::default()));
    let recorder =
        Recorder { journal: journal.as_ref().map(reconcile_sim_journal::Journal::sender), seen: Arc::clone(&seen) };
    let api = Arc::new(Api::live(options, Some(Box::new(recorder))));
    if let Some(authorities) = &serving.client_authorities {
        running::runtime()?.block_on(api.write("", &publish_authorities(authorities)));
    }
    let listener = Listener::serve(Arc::clone(&api), serving)?;
    let run =
        journal.map(|journal| journal.begin(RunInfo::new(Source::Live, suite, kubernetes.label()))).transpose()?;
    lifetime.wait();
    drop(listener);

    let Seen { mut writes, count } = std::mem::take(&mut *seen.lock().unwrap_or_else(PoisonError::into_inner));
    if writes.len() == MOST_JUDGED {
        warnings.push(format!("of {count} writes, only the first {MOST_JUDGED} were judged"));
    }
    warnings.extend(api.gaps().iter().map(ToString::to_string));
    let (catalog, mut judge) = (api.inspect(|server| server.catalog().clone()), Judge::<InLog>::default());
    let refused = writes.iter().filter(|write| write.refusal.is_some());
    let refused = refused.map(|write| (write.seq, write.request.clone())).collect();
    writes.sort_by_cached_key(|write| write.target.id());
    for write in writes {
        judge.observe(Arc::unwrap_or_clone(write), &catalog);
    }
    let (mut findings, counts) = judge.finish(&catalog);
    findings.retain(|finding| !is_like_a_test(finding, &refused));
    if let Some(run) = run {
        run.finish(Verdict { fixed_point: is_fixed_point(&findings), findings: &findings, ..Verdict::default() })?;
    }
    let settings = Settings {
        known: Known::new(Vec::new()),
        fail_on: Severity::Warning,
        show_secrets: false,
        each_must_pass: true,
        journal: recording.journal_path().map(Into::into),
    };
    let judged = Report::of_log(JudgedLog { name: suite.into(), findings, counts }, &[], &settings)?;
    Ok(report::of_suite(&judged, &warnings))
}

/// Tests make a fixture anew for each spec, and try one bad value after another. An operator sends the same again.
fn is_like_a_test(finding: &Finding, refused: &BTreeMap<usize, Value>) -> bool {
    let bodies: BTreeSet<_> = finding.writes.iter().filter_map(|seq| refused.get(seq)).collect();
    finding.fields[0].reason == Reason::Recreated || bodies.len() > 1
}

/// Extension servers, such as a manager's secure metrics, read the client CA from here.
fn publish_authorities(authorities: &str) -> Request {
    let object = tree!({
        "apiVersion": "v1", "kind": "ConfigMap",
        "metadata": {"name": "extension-apiserver-authentication", "namespace": "kube-system"},
        "data": {"client-ca-file": authorities},
    });
    Request::new(Verb::Create, Target::of(&object), SERVER_MANAGER, object)
}

#[derive(Default)]
struct Seen {
    /// The clients' writes to objects that are judged.
    writes: Vec<Arc<WriteRecord>>,
    /// All writes.
    count: usize,
}

struct Recorder {
    journal: Option<WriteSender>,
    seen: Arc<Mutex<Seen>>,
}

impl RequestObserver for Recorder {
    fn wrote(&mut self, sender: Sender, request: &Request, answer: &Answer, _: &Catalog) {
        if request.dry_run {
            return;
        }
        let seen = &mut *self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        let write = WriteRecord::new(Source::Live, Role::Other, request.clone(), answer.clone());
        let write = Arc::new(WriteRecord { seq: seen.count, time: Timestamp::now(), ..write });
        seen.count += 1;
        let is_clients = matches!(sender, Sender::Client(_));
        if is_clients && write.is_judged() && seen.writes.len() < MOST_JUDGED {
            seen.writes.push(Arc::clone(&write));
        }
        if let Some(journal) = &self.journal {
            journal.add(write);
        }
    }
}
