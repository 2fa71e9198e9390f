//! Sends the same steps to the real server and to a new fake, and compares the answers.

use std::cell::Cell;
use std::thread::sleep;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use conformance::{Endpoint, Masker, Session, differences};
use reconcile_sim_apiserver::Kubernetes;
use reconcile_sim_serve::Api;
use reconcile_sim_tree::{Value, tree};

use super::script::{DEFINITIONS, finalised};
use crate::real::Client;

/// One request, as both servers answered it.
pub(super) struct Exchange {
    /// With the real server's `status` and `response`.
    pub(super) step: Value,
    pub(super) fake_status: u16,
    pub(super) fake_answer: Value,
    pub(super) differences: Vec<String>,
}

impl Exchange {
    pub(super) fn is_accepted(&self) -> bool {
        self.step["status"].int() < 300
    }

    /// Whether the two servers may hold different objects from here on.
    pub(super) fn diverges(&self) -> bool {
        !self.differences.is_empty() && (self.is_accepted() || self.fake_status < 300)
    }
}

impl Endpoint for Client {
    fn send(&self, method: &str, path: &str, content_type: &str, body: &str) -> (u16, String) {
        // It hangs up when a request makes it panic.
        Client::send(self, method, path, content_type, body).unwrap_or((599, String::new()))
    }
}

pub(super) struct Player<'a> {
    pub(super) kubernetes: Kubernetes,
    pub(super) real: &'a Client,
    pub(super) cases: Cell<usize>,
}

impl Player<'_> {
    /// Stops where the servers diverge. `pause` comes before each step.
    pub(super) fn play(&self, steps: &[Value], pause: Duration) -> Vec<Exchange> {
        let steps = finalised(steps);
        let namespace = format!("case-{:08}", self.cases.replace(self.cases.get() + 1));
        let api = Api::simulated(self.kubernetes);
        api.set_time(now());
        let (mut real, mut fake) = (Session::start(self.real, &namespace), Session::start(&api, &namespace));
        let (mut real_masker, mut fake_masker) = (Masker::new(&steps), Masker::new(&steps));
        let (mut exchanges, mut created) = (Vec::new(), Vec::new());
        for mut step in steps {
            sleep(pause);
            let started = now();
            let (status, answer) = real.play(&step);
            // The fake must see the same second, since an entry's time decides its place and whether a write is a no-op.
            api.set_time(latest_time(&answer).max(started));
            let (fake_status, fake_answer) = fake.play(&step);

            let path = step["path"].str().split('?').next().unwrap_or_default();
            let path = if step["method"] == "POST" {
                format!("{path}/{}", answer.at("metadata.name").str())
            } else {
                path.to_owned()
            };
            if status < 300 && path.starts_with(DEFINITIONS) {
                await_controllers(&real, &path);
            }
            created.extend((status == 201).then_some(path));
            let (want, got) = (real_masker.mask(&answer), fake_masker.mask(&fake_answer));
            let differences = if status == fake_status {
                differences(&want, &got)
            } else {
                vec![format!("status: want {status}, got {fake_status}")]
            };
            step.set("status", i64::from(status));
            step.set("response", answer);
            let exchange = Exchange { step, fake_status, fake_answer, differences };
            let diverges = exchange.diverges();
            exchanges.push(exchange);
            if diverges {
                break;
            }
        }
        created.iter().rev().for_each(|path| remove(&real, path));
        exchanges
    }
}

fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs().cast_signed()
}

fn latest_time(answer: &Value) -> i64 {
    let times = answer.at("metadata.managedFields").items().iter().map(|entry| &entry["time"]);
    times.filter_map(|time| time.str().parse().ok()).map(jiff::Timestamp::as_second).max().unwrap_or(0)
}

/// Waits until a CRD is established with its present names, and its kind is served.
fn await_controllers(real: &Session, path: &str) {
    for _ in 0..100 {
        sleep(Duration::from_millis(30));
        let (status, definition) = real.send(&tree!({"method": "GET", "path": path.trim_end_matches("/status")}));
        let is_established = |condition: &Value| condition["type"] == "Established" && condition["status"] == "True";
        let is_ready = definition.at("status.conditions").items().iter().any(is_established)
            && definition.at("status.acceptedNames") == definition.at("spec.names");
        if status != 200 || is_ready {
            return sleep(Duration::from_millis(30));
        }
    }
}

/// What is cluster-wide, such as a node port or a default class, must not outlive its case.
fn remove(real: &Session, path: &str) {
    real.send(
        &tree!({"method": "DELETE", "path": format!("{path}?gracePeriodSeconds=0&propagationPolicy=Background")}),
    );
    real.send(&tree!({"method": "PATCH", "path": path, "contentType": "application/merge-patch+json", "body": {"metadata": {"finalizers": null}}}));
}
