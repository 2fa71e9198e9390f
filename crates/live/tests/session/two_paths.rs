//! Each built-in strategy on each trace, in a replay and as a live operator. The two must come to the same findings, apart from
//! the differences that are listed here.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use reconcile_sim_apiserver::{Object, ObjectId, Request, Resource, Status, Target, Verb};
use reconcile_sim_live::{Connection, Ending, LiveCluster, Plan, Task, run};
use reconcile_sim_replay::Trace;
use reconcile_sim_replay::source::Source;
use reconcile_sim_simulator::strategy::{self, BuiltIn, SendOptions, Strategy};
use reconcile_sim_simulator::{Code, Event, Finding, History, Options, Reason, Timing, replay};
use reconcile_sim_tree::{Value, tree};

use crate::client::Client;
use crate::operator::{address, config_map};

/// A finding that only one path has.
struct Difference<'a> {
    trace: &'a str,
    finding: &'a Finding,
    is_in_replay: bool,
    /// Whether the replay has it in the last event too, a redeploy.
    lasts: bool,
}

impl Difference<'_> {
    fn only_replay_has(&self, codes: &[Code]) -> bool {
        self.is_in_replay && codes.contains(&self.finding.code)
    }

    fn has_only(&self, reason: Reason) -> bool {
        self.finding.fields.iter().all(|field| field.reason == reason)
    }
}

/// Why the paths may differ, and where. A `clobbered` of the replay's is never allowed to be missing.
type Allowance = (&'static str, fn(&Difference) -> bool);
const ALLOWED: &[Allowance] = &[
    (
        "A later event ends the fault. A live run has no manifests, so it sees these only in the end, by waking the operator \
         and by a fresh install.",
        |it| it.only_replay_has(&[Code::MissedUpdate, Code::StaleField, Code::NeedlessWrite]) && !it.lasts,
    ),
    ("The server drops the field on a fresh install too. A live run tells of that, but not as a finding.", |it| {
        it.only_replay_has(&[Code::MissedUpdate]) && it.has_only(Reason::Pruned)
    }),
    (
        "The request asks for the wrong one of two variables with one name, and does so on a fresh install too. Only the \
         manifest shows that.",
        |it| {
            it.only_replay_has(&[Code::MissedUpdate, Code::NeedlessRollout])
                && it.trace.starts_with("duplicate-env-name")
        },
    ),
    (
        "The operator adopts a key that has the wanted value already, so no request shows that it wanted the key. Leaving it \
         looks right, and removing it looks like a loss.",
        |it| {
            let is_loss = !it.is_in_replay && it.finding.code == Code::Clobbered;
            (is_loss || it.only_replay_has(&[Code::StaleField])) && it.trace == "adopted-from-client-side-apply"
        },
    ),
];

/// The ConfigMap that tells the operator up to which event it wants the trace's manifests.
const INPUT: &str = "two-paths";

fn input(event: usize) -> Value {
    config_map(INPUT, tree!({"event": event.to_string()}))
}

/// What the operator wants after this event, oldest first, and what it has stopped wanting.
fn wanted_after(history: &History, event: usize) -> (Vec<&Value>, Vec<&Target>) {
    let (mut wanted, mut dropped) = (Vec::<&Value>::new(), Vec::<&Target>::new());
    for event in &history.events[..=event] {
        match event {
            Event::Deploy(manifests) => {
                for manifest in manifests {
                    let id = Target::of(manifest).id();
                    dropped.retain(|target| target.id() != id);
                    match wanted.iter_mut().find(|held| Target::of(held).id() == id) {
                        Some(held) => *held = manifest,
                        None => wanted.push(manifest),
                    }
                }
            }
            Event::Undeploy(targets) => {
                wanted.retain(|manifest| targets.iter().all(|target| target.id() != Target::of(manifest).id()));
                dropped.extend(targets);
            }
            _ => {}
        }
    }
    (wanted, dropped)
}

struct ObjectClient<'a>(&'a Client, &'a Target);

impl strategy::Client for ObjectClient<'_> {
    fn resource(&self) -> Option<Arc<Resource>> {
        self.0.resource(self.1)
    }

    fn get(&mut self) -> Result<Option<Object>, Status> {
        Ok(self.0.get(self.1))
    }

    fn send(&mut self, verb: Verb, body: Value, SendOptions { force, dry_run }: SendOptions) -> Result<Object, Status> {
        let (force, dry_run) = (if force { "&force=true" } else { "" }, if dry_run { "&dryRun=All" } else { "" });
        self.0.send(verb, self.1, &format!("?fieldManager=operator{force}{dry_run}"), &body)
    }
}

type SharedStrategy = Rc<RefCell<Box<dyn Strategy>>>;

/// Some strategies keep a record outside the process, as Helm does, which lasts as long as the server.
fn restarted(client: &Client, built_in: &BuiltIn) -> SharedStrategy {
    thread_local!(static LAST: RefCell<Option<(Client, SharedStrategy)>> = const { RefCell::new(None) });
    LAST.with_borrow_mut(|last| {
        last.take_if(|(earlier, _)| !Arc::ptr_eq(&earlier.0, &client.0));
        let (_, strategy) = last.get_or_insert_with(|| (client.clone(), Rc::new(RefCell::new(built_in.build()))));
        strategy.borrow_mut().restart();
        Rc::clone(strategy)
    })
}

/// The strategy as a controller: it reconciles an object when that or the input changes, and again after an error.
async fn operate(client: Client, history: Arc<History>, built_in: &'static BuiltIn) {
    let mut seen = BTreeMap::<ObjectId, Option<[Value; 2]>>::new();
    let strategy = restarted(&client, built_in);
    // This shows that it has started. It then polls, which is simpler for objects of any kind.
    drop(client.watch(&address(INPUT)));
    loop {
        tokio::time::sleep(Duration::from_millis(10)).await;
        let version = |target: &Target| {
            client
                .0
                .inspect(|server| server.get(target))
                .unwrap_or_default()
                .body
                .at("metadata.resourceVersion")
                .clone()
        };
        let Some(input) = client.get(&address(INPUT)) else { continue };
        let (wanted, dropped) = wanted_after(&history, input.body.at("data.event").str().parse().unwrap());
        for target in dropped {
            if seen.remove(&target.id()).is_some() {
                strategy.borrow_mut().forget(target);
                let _refusal = client.send(Verb::Delete, target, "", &tree!({"propagationPolicy": "Background"}));
            }
        }
        for manifest in wanted {
            let target = Target::of(manifest);
            let versions = Some([version(&address(INPUT)), version(&target)]);
            if seen.get(&target.id()) != Some(&versions) {
                let is_done = strategy.borrow_mut().reconcile(&mut ObjectClient(&client, &target), manifest).is_ok();
                seen.insert(target.id(), versions.filter(|_| is_done));
            }
        }
    }
}

async fn live_findings(history: &Arc<History>, built_in: &'static BuiltIn) -> Vec<Finding> {
    let mut plan = Plan {
        nudges: 2,
        restarts: Some(0),
        fresh: true,
        ..Plan::new(Duration::from_millis(90), Duration::from_secs(10))
    };
    let mut namespaces = BTreeSet::new();
    for (index, event) in history.events.iter().enumerate() {
        if let Event::Deploy(manifests) = event {
            namespaces.extend(manifests.iter().map(|manifest| Target::of(manifest).namespace));
        }
        plan.events.push(match event {
            Event::Deploy(_) | Event::Undeploy(_) => Event::Deploy(vec![input(index)]),
            other => other.clone(),
        });
    }
    for name in namespaces.iter().filter(|name| !matches!(name.as_str(), "" | "default")) {
        let namespace = tree!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name.as_str()}});
        plan.events
            .insert(0, Event::Write(Request::new(Verb::Apply, Target::of(&namespace), "sim", namespace), Timing::Once));
    }
    let local = tokio::task::LocalSet::new();
    let mut task = Task::new(|connection: Connection| {
        // A strategy stays on one thread, and so is run beside the task that stands for it.
        let operator =
            AbortOnDrop(tokio::task::spawn_local(operate(Client::new(&connection), Arc::clone(history), built_in)));
        async move {
            let _operator = operator;
            std::future::pending().await
        }
    });
    let outcome = local.run_until(run(&LiveCluster::new(history.kubernetes, false), &mut task, &plan)).await;
    // A strategy may find that others have made all that it wants.
    assert!(
        matches!(outcome.ending, Ending::Finished) || outcome.counts.writes == 0,
        "{}: {:?} after {:?}",
        built_in.name,
        outcome.ending,
        outcome.steps
    );
    outcome.findings
}

struct AbortOnDrop(tokio::task::JoinHandle<()>);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// A loss is compared field by field, and anything else by its code and object.
fn keys(finding: &Finding) -> Vec<String> {
    let key = format!("{} in {}", finding.code.name(), finding.object);
    match finding.code {
        Code::Clobbered => finding.fields.iter().map(|field| format!("{key} {}", field.path)).collect(),
        _ => vec![key],
    }
}

fn histories() -> Vec<(String, History)> {
    let mut paths: Vec<_> = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../traces")
        .read_dir()
        .unwrap()
        .map(|it| it.unwrap().path())
        .collect();
    paths.sort();
    let traces = paths.iter().map(|path| Trace::from_source(&Source::read(path).unwrap()).unwrap());
    // A live run plays no change of tool and no fault.
    traces.filter(|trace| Plan::check(&trace.history.events).is_ok()).map(|trace| (trace.name, trace.history)).collect()
}

#[tokio::test(start_paused = true)]
async fn a_live_run_finds_what_a_replay_finds() {
    let (mut agreed, mut losses, mut unexplained) = (0, 0, Vec::new());
    let mut uses = vec![0; ALLOWED.len()];
    for (name, mut history) in histories() {
        history.events.push(Event::Redeploy);
        let history = Arc::new(history);
        for built_in in strategy::built_in() {
            let replay = replay(&history, &mut *built_in.build(), &Options::default());
            let live = live_findings(&history, built_in).await;
            let [in_replay, in_live] = [&replay.findings, &live].map(|findings| {
                findings
                    .iter()
                    .flat_map(|it| keys(it).into_iter().map(move |key| (key, it)))
                    .collect::<BTreeMap<_, _>>()
            });
            for (key, finding) in in_replay.iter().chain(&in_live).collect::<BTreeMap<_, _>>() {
                let is_in_replay = in_replay.contains_key(key);
                if is_in_replay && in_live.contains_key(key) {
                    agreed += 1;
                    losses += usize::from(finding.code == Code::Clobbered);
                    continue;
                }
                let lasts = is_in_replay && finding.event == history.events.len() - 1;
                let difference = Difference { trace: &name, finding, is_in_replay, lasts };
                let is_missed_loss = difference.only_replay_has(&[Code::Clobbered]);
                match ALLOWED.iter().position(|(_, applies)| applies(&difference)) {
                    Some(index) if !is_missed_loss => uses[index] += 1,
                    _ => {
                        let path = if is_in_replay { "replay" } else { "live" };
                        unexplained.push(format!(
                            "{name}, {}: only {path}: {key}: {}",
                            built_in.name, finding.fields[0].cause
                        ));
                    }
                }
            }
        }
    }
    println!("{agreed} findings agree, {losses} of them losses; the allowances are used {uses:?} times");
    assert!(unexplained.is_empty(), "{} differences:\n{}", unexplained.len(), unexplained.join("\n"));
    assert!(losses > 0 && uses.iter().all(|count| *count > 0), "an allowance is not needed: {uses:?}");
}
