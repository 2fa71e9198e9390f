//! The search of `sim fuzz` on a task, which keeps the ConfigMap `settings` for the Queue `orders`.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use http_body_util::BodyExt;
use reconcile_sim_apiserver::{Kubernetes, Status, Target, Verb};
use reconcile_sim_fuzz::Shard;
use reconcile_sim_fuzz::operator::{Found, Job, Limit, Search, Settings};
use reconcile_sim_live::{Connection, Error, Operator, Plan, State, Task};
use reconcile_sim_serve::Api;
use reconcile_sim_simulator::Code;
use reconcile_sim_tree::{Value, tree};
use tokio::time::sleep;

use crate::client::Client;
use crate::operator::{address, config_map};

#[derive(Clone, Copy, PartialEq)]
enum Flaw {
    None,
    /// It is right, but takes a second over a change of `length`.
    Slow,
    KeepsKeys,
    WipesLabels,
    NeverRetries,
    DiesOnLength,
    /// It sets a label from `topic` and an annotation from `length`, both only at creation.
    ForgetsTwoFields,
    /// It is right, but says that it does not take a `length`, and then does nothing.
    Declines,
    /// The same, and it keeps keys too.
    DeclinesAndKeepsKeys,
    /// It is right, but copies `length` to a key that the server refuses.
    PassesOn,
    /// It makes a Deployment too, and says that it does nothing while that has more than one replica.
    DeclinesScaleDown,
    /// It is right, but calls its Pods once there is a `length`, and does nothing without their answer.
    AsksPodsForLength,
    /// It makes its ConfigMap, calls its Pods, and says that it waits for them.
    WaitsForPods,
}

/// A task whose calls to Pods can be seen, as those of a process in a Pod are.
struct InPod<T> {
    task: T,
    api: Option<Arc<Api>>,
    flaw: Flaw,
}

impl<T: Operator> Operator for InPod<T> {
    fn connect(&mut self, api: &Arc<Api>) -> Result<(), Error> {
        self.api = Some(Arc::clone(api));
        self.task.connect(api)
    }

    fn start(&mut self) -> Result<(), Error> {
        self.task.start()
    }

    fn stop(&mut self) {
        self.task.stop();
    }

    fn state(&mut self) -> State {
        self.task.state()
    }

    fn has_dialled_out(&self) -> bool {
        let queue = |api: &Arc<Api>| api.inspect(|server| server.get(&Target::of(&queue())).ok());
        let has_length = self.api.as_ref().and_then(queue).is_some_and(|it| it.body.at("spec.length").is_set());
        self.flaw == Flaw::WaitsForPods || (self.flaw == Flaw::AsksPodsForLength && has_length)
    }
}

fn queue() -> Value {
    tree!({"apiVersion": "example.com/v1", "kind": "Queue", "metadata": {"name": "orders", "namespace": "default"},
        "spec": {"topic": "a"}})
}

fn definition() -> Value {
    let fields = tree!({"topic": {"type": "string"}, "length": {"type": "integer"}, "unused": {"type": "integer"},
        "options": {"type": "object", "additionalProperties": {"type": "string"}}});
    let schema = tree!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields},
        "status": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}});
    tree!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "queues.example.com"},
        "spec": {"group": "example.com", "scope": "Namespaced", "names": {"kind": "Queue", "plural": "queues"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}]}})
}

async fn control(client: Client, flaw: Flaw) {
    let (mut queues, mut children) = (client.watch(&Target::of(&queue())), client.watch(&address("settings")));
    loop {
        tokio::select! {
            _ = queues.frame() => {}
            _ = children.frame() => {}
        }
        let Some(queue) = client.get(&Target::of(&queue())) else { continue };
        let has_length = queue.body.at("spec.length").is_set();
        assert!(!(flaw == Flaw::DiesOnLength && has_length), "the password is hunter22");
        sleep(Duration::from_millis(if flaw == Flaw::Slow && has_length { 1000 } else { 1 })).await;
        while reconcile(&client, flaw).is_err() && flaw != Flaw::NeverRetries {
            sleep(Duration::from_millis(5)).await;
        }
    }
}

fn reconcile(client: &Client, flaw: Flaw) -> Result<(), Status> {
    let Some(queue) = client.get(&Target::of(&queue())).map(|it| it.body) else { return Ok(()) };
    let live = client.get(&address("settings")).unwrap_or_default().body;
    let is_taken = match flaw {
        Flaw::Declines | Flaw::DeclinesAndKeepsKeys => {
            tell(client, &queue, queue.at("spec.length").is_null(), "NoLength")?
        }
        Flaw::DeclinesScaleDown => tell(client, &queue, ensure_workers(client)? == Some(1), "NoScaleDown")?,
        Flaw::AsksPodsForLength => queue.at("spec.length").is_null() || live.is_null(),
        Flaw::WaitsForPods => tell(client, &queue, false, "NoAnswer")? || live.is_null(),
        _ => true,
    };
    if !is_taken {
        return Ok(());
    }
    let mut data = if matches!(flaw, Flaw::KeepsKeys | Flaw::DeclinesAndKeepsKeys) && live.is_set() {
        live["data"].clone()
    } else {
        Value::EMPTY_MAP
    };
    for key in ["topic", "length"] {
        data.insert(key, queue["spec"][key].to_string());
    }
    for (key, value) in queue.at("spec.options").entries() {
        data.insert(&format!("option.{}", key.replace('/', "_")), value.clone());
    }
    if flaw == Flaw::PassesOn && queue.at("spec.length").is_set() {
        data.insert("no key", "a");
    }
    if live["data"] == data {
        return Ok(());
    }
    let mut next = if live.is_set() { live.clone() } else { config_map("settings", Value::Null) };
    next.insert("data", data);
    let owner =
        tree!({"apiVersion": "example.com/v1", "kind": "Queue", "name": "orders", "uid": queue.at("metadata.uid")});
    next.set("metadata.ownerReferences", tree!([owner]));
    if flaw == Flaw::ForgetsTwoFields && live.is_null() {
        next.set("metadata.labels.topic", queue.at("spec.topic"));
        next.set("metadata.annotations.length", queue.at("spec.length").to_string());
    }
    if flaw == Flaw::WipesLabels {
        next.make("metadata").remove("labels");
    }
    client.send(if live.is_set() { Verb::Update } else { Verb::Create }, &address("settings"), "", &next).map(drop)
}

/// Returns how many replicas they have.
fn ensure_workers(client: &Client) -> Result<Option<i64>, Status> {
    let workers = tree!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "workers", "namespace": "default"},
        "spec": {"replicas": 1, "selector": {"matchLabels": {"app": "a"}},
            "template": {"metadata": {"labels": {"app": "a"}}, "spec": {"containers": [{"name": "a", "image": "a:1"}]}}}});
    match client.get(&Target::of(&workers)) {
        Some(live) => Ok(live.body.at("spec.replicas").as_int()),
        None => client.send(Verb::Create, &Target::of(&workers), "", &workers).map(|_| Some(1)),
    }
}

/// Says in the status whether it `accepts` the queue, and returns that.
fn tell(client: &Client, queue: &Value, accepts: bool, why_not: &str) -> Result<bool, Status> {
    let (status, reason) = if accepts { ("True", "Done") } else { ("False", why_not) };
    let status = tree!({"conditions": [{"type": "Ready", "status": status, "reason": reason, "message": reason}]});
    if queue["status"] != status {
        client.send(Verb::MergePatch, &Target::of(queue), "", &tree!({"status": status}))?;
    }
    Ok(accepts)
}

fn settings() -> Settings<'static> {
    Settings {
        kubernetes: Kubernetes::default(),
        has_controllers: true,
        account: None,
        plan: Plan {
            inputs: vec![definition(), queue()],
            ..Plan::new(Duration::from_secs(3), Duration::from_secs(120))
        },
        seed: 1,
        limit: Limit { time: None, cases: Some(50) },
        shard: Shard::WHOLE,
        fail_fast: false,
        ignores: &|_, _| false,
    }
}

async fn search(flaw: Flaw, settings: Settings<'_>) -> Result<Found, Error> {
    let task = Task::new(|connection: Connection| control(Client::new(&connection), flaw));
    let mut task = InPod { task, api: None, flaw };
    let search = Search::learn(settings, &mut task).await?;
    search.work(Job { operator: &mut task, spare: None }, 1).await;
    search.finish()
}

#[tokio::test(start_paused = true)]
async fn a_correct_operator_has_no_failure_and_the_coverage_is_told() {
    let Found { failures, coverage, cut_short, .. } = search(Flaw::None, settings()).await.unwrap();
    assert_eq!((failures.len(), cut_short), (0, None));
    assert_eq!((coverage.cases, coverage.clean), (50, 50));
    assert_eq!((coverage.fields_changed, coverage.fields), (4, 4));
    assert_eq!(coverage.fields_without_effect, ["Queue .spec.unused"]);
    assert_eq!((coverage.writes_with_fault, coverage.writes), (2, 2));
}

#[tokio::test(start_paused = true)]
async fn an_operator_that_is_slower_than_it_seemed_costs_only_time() {
    let found = search(Flaw::Slow, settings()).await.unwrap();
    assert!(found.failures.is_empty());
    assert!(found.coverage.clean < found.coverage.cases, "haste must have made a suspect");
}

#[tokio::test(start_paused = true)]
async fn each_sort_of_bug_is_told_once_in_a_few_steps() {
    let bugs = [
        (Flaw::KeepsKeys, Code::StaleField, &["set .spec.options to", "remove .spec.options"][..]),
        (Flaw::WipesLabels, Code::Clobbered, &["`backup` patches ConfigMap default/settings", "set .spec.topic"]),
        (Flaw::NeverRetries, Code::MissedUpdate, &["gets 409 for its next write to ConfigMap", "set .spec.topic"]),
        (Flaw::DiesOnLength, Code::Crashed, &["set .spec.length"]),
    ];
    for (flaw, code, phrases) in bugs {
        let failures = search(flaw, settings()).await.unwrap().failures;
        let told: Vec<_> = failures.iter().map(|failure| (failure.code, &failure.steps)).collect();
        let [(found, steps)] = told[..] else { panic!("{code:?}: {told:?}") };
        assert_eq!((found, steps.len()), (code, phrases.len()), "{steps:?}");
        assert!(steps.iter().zip(phrases).all(|(step, phrase)| step.contains(phrase)), "{steps:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_change_that_is_not_taken_is_a_caution_and_hides_no_bug() {
    for (flaw, codes, why) in [
        (Flaw::Declines, &[][..], "the operator says Ready=False (NoLength)"),
        (Flaw::DeclinesAndKeepsKeys, &[Code::StaleField], "the operator says Ready=False (NoLength)"),
        (Flaw::AsksPodsForLength, &[], "the operator calls its Pods"),
        (Flaw::PassesOn, &[], "ConfigMap default/settings is refused, in a fresh install too"),
    ] {
        let Found { failures, coverage, .. } = search(flaw, settings()).await.unwrap();
        assert_eq!(failures.iter().map(|failure| failure.code).collect::<Vec<_>>(), codes);
        let [told] = &coverage.not_taken[..] else { panic!("{:?}", coverage.not_taken) };
        assert!(told.contains("set .spec.length") && told.contains(why), "{told}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_declined_scale_down_after_an_autoscaler_is_a_caution() {
    let Found { failures, coverage, .. } = search(Flaw::DeclinesScaleDown, settings()).await.unwrap();
    let steps: Vec<_> = failures.iter().flat_map(|failure| &failure.steps).collect();
    assert!(!steps.iter().any(|step| step.contains("autoscaler")), "{steps:?}");
    let [told] = &coverage.not_taken[..] else { panic!("{:?}", coverage.not_taken) };
    assert!(told.contains("`autoscaler` scales") && told.contains("NoScaleDown"), "{told}");
}

#[tokio::test(start_paused = true)]
async fn nothing_is_expected_of_an_operator_that_never_gets_past_its_install() {
    let Found { failures, coverage, .. } = search(Flaw::WaitsForPods, settings()).await.unwrap();
    assert!(failures.is_empty(), "{:?}", failures[0].steps);
    assert!(coverage.cautions.iter().any(|it| it.contains("so nothing was compared")), "{:?}", coverage.cautions);
}

#[tokio::test(start_paused = true)]
async fn each_forgotten_field_is_a_failure_with_a_trace_of_its_own() {
    let failures = search(Flaw::ForgetsTwoFields, settings()).await.unwrap().failures;
    let findings = failures.iter().flat_map(|it| &it.outcome.findings).filter(|it| it.code == Code::MissedUpdate);
    let paths: BTreeSet<_> = findings.flat_map(|it| &it.fields).map(|field| field.path.to_string()).collect();
    assert_eq!(Vec::from_iter(paths), [".metadata.annotations.length", ".metadata.labels.topic"]);
    let names: BTreeSet<_> = failures.iter().map(|failure| &failure.trace.name).collect();
    assert_eq!(names.len(), failures.len());
}

#[tokio::test(start_paused = true)]
async fn what_is_ignored_is_no_failure() {
    let settings = Settings { ignores: &|finding, _| finding.code == Code::StaleField, ..settings() };
    assert!(search(Flaw::KeepsKeys, settings).await.unwrap().failures.is_empty());
}

#[tokio::test(start_paused = true)]
async fn shards_share_the_cases_and_fail_fast_skips_the_rest() {
    let shard = Settings { shard: Shard { index: 2, of: 4 }, ..settings() };
    assert_eq!(search(Flaw::None, shard).await.unwrap().coverage.cases, 12);

    let found = search(Flaw::WipesLabels, Settings { fail_fast: true, ..settings() }).await.unwrap();
    assert_eq!((found.coverage.cases, found.cut_short), (found.failures[0].case + 1, None));
}

#[tokio::test(start_paused = true)]
async fn the_last_words_of_an_operator_give_no_secret_away() {
    let mut settings = Settings { fail_fast: true, ..settings() };
    let secret = tree!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "auth", "namespace": "default"},
        "stringData": {"password": "hunter22"}});
    settings.plan.inputs.push(secret);
    let found = search(Flaw::DiesOnLength, settings).await.unwrap();
    let cause = &found.failures[0].outcome.findings[0].fields[0].cause;
    assert!(cause.contains("the password is") && !cause.contains("hunter22"), "{cause}");
}

#[tokio::test(start_paused = true)]
async fn a_signal_keeps_what_was_found() {
    let settings = Settings { limit: Limit { time: None, cases: None }, ..settings() };
    let interrupt = settings.plan.interrupt.clone();
    tokio::spawn(async move {
        sleep(Duration::from_secs(70)).await;
        interrupt.store(true, Ordering::Relaxed);
    });
    let found = search(Flaw::WipesLabels, settings).await.unwrap();
    assert_eq!((found.failures.len(), found.cut_short.as_deref()), (1, Some("A signal ended the search")));
}
