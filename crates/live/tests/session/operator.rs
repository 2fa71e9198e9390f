//! A controller of the ConfigMap `site`, whose reconcile each test gives, and short ways to judge it.

use std::sync::Arc;
use std::time::Duration;

use http_body_util::BodyExt;
use jiff::Timestamp;
use reconcile_sim_apiserver::{Kubernetes, Request, Target, User, Verb};
use reconcile_sim_live::{Connection, Ending, LiveCluster, Outcome, Plan, Task, run};
use reconcile_sim_simulator::{Event, Timing};
use reconcile_sim_tree::{Value, tree};
use tokio::time::{Instant, sleep, timeout};

use crate::client::{Client, parse};

pub(crate) const NONE: [&str; 0] = [];

pub(crate) fn config_map(name: &str, data: Value) -> Value {
    let mut object =
        tree!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "default"}});
    object.insert("data", data);
    object
}

pub(crate) fn address(name: &str) -> Target {
    Target::of(&config_map(name, Value::Null))
}

pub(crate) fn by_user(verb: Verb, name: &str, body: Value) -> Event {
    Event::Write(Request::new(verb, address(name), "admin", body), Timing::Once)
}

/// As `sim run` with its default flags, on the inputs `site` and `settings`.
pub(crate) fn plan() -> Plan {
    let inputs = vec![config_map("site", tree!({"host": "a"})), config_map("settings", tree!({"level": "info"}))];
    Plan { inputs, ..Plan::new(Duration::from_secs(3), Duration::from_secs(120)) }
}

/// What one reconcile can see and do.
pub(crate) struct Reconcile {
    pub(crate) client: Client,
    /// How many came before it in this process.
    pub(crate) number: usize,
    /// When the process started.
    pub(crate) started: Instant,
    epoch: Instant,
}

impl Reconcile {
    pub(crate) fn get(&self, name: &str) -> Value {
        self.client.get(&address(name)).unwrap_or_default().body
    }

    /// Creates or updates the ConfigMap, unless it has this data already.
    pub(crate) fn ensure(&self, name: &str, data: Value) {
        let live = self.get(name);
        if live["data"] != data {
            self.write(if live.is_null() { Verb::Create } else { Verb::MergePatch }, &config_map(name, data));
        }
    }

    pub(crate) fn write(&self, verb: Verb, object: &Value) {
        let query = if verb == Verb::Apply { "?fieldManager=operator&force=true" } else { "" };
        let _refusal = self.client.send(verb, &Target::of(object), query, object);
    }

    pub(crate) fn delete(&self, name: &str) {
        let _refusal = self.client.send(Verb::Delete, &address(name), "", &Value::Null);
    }

    pub(crate) fn now(&self) -> String {
        (Timestamp::from_second(1_800_000_000).unwrap() + self.epoch.elapsed()).to_string()
    }

    /// A value that no other reconcile or process has.
    pub(crate) fn random(&self) -> String {
        format!("r{}-{}", self.epoch.elapsed().as_micros(), self.number)
    }
}

#[derive(Clone)]
pub(crate) struct Controller {
    reconcile: Arc<dyn Fn(&Reconcile) + Send + Sync>,
    /// The beginnings of the names whose events wake it.
    watched: &'static [&'static str],
    pub(crate) warm_up: Duration,
    /// How long a reconcile takes before it reads.
    pub(crate) delay: Duration,
    pub(crate) requeue: Option<Duration>,
}

impl Controller {
    pub(crate) fn new(
        watched: &'static [&'static str],
        reconcile: impl Fn(&Reconcile) + Send + Sync + 'static,
    ) -> Self {
        Self {
            reconcile: Arc::new(reconcile),
            watched,
            warm_up: Duration::ZERO,
            delay: Duration::from_millis(40),
            requeue: None,
        }
    }

    pub(crate) fn with_delay(self, millis: u64) -> Self {
        Self { delay: Duration::from_millis(millis), ..self }
    }

    pub(crate) fn with_requeue(self, millis: u64) -> Self {
        Self { requeue: Some(Duration::from_millis(millis)), ..self }
    }

    pub(crate) async fn outcome(&self, plan: &Plan) -> Outcome {
        self.outcome_as(None, plan).await
    }

    pub(crate) async fn outcome_as(&self, account: Option<User>, plan: &Plan) -> Outcome {
        let epoch = Instant::now();
        let mut task = Task::new(|connection: Connection| self.clone().control(Client::new(&connection), epoch));
        run(&LiveCluster::with_account(Kubernetes::default(), true, account), &mut task, plan).await
    }

    /// Each field of each finding as `code name path`, of a session that must get to its end.
    pub(crate) async fn findings(&self, plan: &Plan) -> Vec<String> {
        lines(&self.outcome(plan).await)
    }

    async fn control(self, client: Client, epoch: Instant) {
        let started = Instant::now();
        client.get(&address("site"));
        sleep(self.warm_up).await;
        let mut events = client.watch(&address("site"));
        for number in 0.. {
            let woken = async {
                while let Some(Ok(frame)) = events.frame().await {
                    let lines = frame.into_data().unwrap();
                    let mut events = lines.split(|byte| *byte == b'\n').filter(|line| !line.is_empty()).map(parse);
                    if events.any(|it| {
                        self.watched.iter().any(|start| it.at("object.metadata.name").str().starts_with(start))
                    }) {
                        break;
                    }
                }
            };
            if number > 0 || !self.watched.is_empty() {
                let _is_due = timeout(self.requeue.unwrap_or(Duration::from_secs(86_400)), woken).await;
            }
            sleep(self.delay).await;
            (self.reconcile)(&Reconcile { client: client.clone(), number, started, epoch });
        }
    }
}

pub(crate) fn lines(outcome: &Outcome) -> Vec<String> {
    assert!(matches!(outcome.ending, Ending::Finished), "{:?} after {:?}", outcome.ending, outcome.steps);
    let mut lines = Vec::new();
    for finding in &outcome.findings {
        let (code, name) = (finding.code.name(), finding.object.name.trim_end_matches(char::is_alphanumeric));
        // The end of a generated name says nothing.
        let name = if name.is_empty() { &finding.object.name } else { name };
        lines.extend(finding.fields.iter().map(|field| format!("{code} {name} {}", field.path).trim_end().to_owned()));
    }
    lines
}

pub(crate) fn first_cause(outcome: &Outcome) -> &str {
    &outcome.findings[0].fields[0].cause
}
