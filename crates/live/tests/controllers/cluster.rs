//! A server with its controllers. Any write of theirs that changes nothing fails the test, unless it expects refusals.

use jiff::{SignedDuration, Timestamp};
use reconcile_sim_apiserver::{Answer, Request, Server, Subresource, Target, Verb};
use reconcile_sim_live::controllers::{Controller, FakeControllers};
use reconcile_sim_tree::{Value, merge_patch, yaml};

pub(crate) struct Cluster {
    pub(crate) server: Server,
    pub(crate) controllers: FakeControllers,
    pub(crate) now: Timestamp,
    /// What the controllers have sent, with the object as each write left it.
    pub(crate) sent: Vec<(Controller, Request, Value)>,
    /// The controllers' writes to this kind do not reach the server, as if a webhook denied them.
    pub(crate) denied_kind: &'static str,
    pub(crate) expects_refusals: bool,
}

pub(crate) fn parse(text: &str) -> Value {
    yaml::parse(text).unwrap_or_else(|error| panic!("{error}: {text}")).value
}

/// `base` with a JSON merge patch.
pub(crate) fn edited(mut base: Value, patch: &str) -> Value {
    merge_patch::apply(&mut base, &parse(patch));
    base
}

/// A workload `web` with Pods labelled `app: web`, and `spec` merged into its own.
pub(crate) fn workload(kind: &str, spec: &str) -> Value {
    let template = "{metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: 'web:1'}]}}";
    let mut object = parse(&format!("{{kind: {kind}, metadata: {{name: web}}, spec: {{template: {template}}}}}"));
    match kind {
        "Job" => object.set("spec.template.spec.restartPolicy", "Never"),
        "ReplicationController" => {}
        _ => object.set("spec.selector.matchLabels.app", "web"),
    }
    edited(object, &format!("spec: {spec}"))
}

pub(crate) const NEW_IMAGE: &str = "spec: {template: {spec: {containers: [{name: web, image: 'web:2'}]}}}";

pub(crate) fn pod(name: &str, patch: &str) -> Value {
    let spec = "{containers: [{name: web, image: 'web:1'}]}";
    edited(parse(&format!("{{kind: Pod, metadata: {{name: {name}, labels: {{app: web}}}}, spec: {spec}}}")), patch)
}

pub(crate) fn node(name: &str, patch: &str) -> Value {
    edited(parse(&format!("{{kind: Node, metadata: {{name: {name}}}}}")), patch)
}

pub(crate) fn condition<'a>(object: &'a Value, name: &str) -> &'a Value {
    object.at("status.conditions").items().iter().find(|condition| condition["type"] == name).unwrap_or_default()
}

/// Checks the fields that `expected` has. An absent field is as good as a zero, and a list is checked item by item.
#[track_caller]
pub(crate) fn assert_has(actual: &Value, expected: &str) {
    fn has(actual: &Value, expected: &Value) -> bool {
        if expected.is_zero() {
            actual.is_zero()
        } else if expected.is_map() {
            expected.entries().iter().all(|(key, value)| has(&actual[key.as_str()], value))
        } else if expected.is_list() {
            let mut pairs = actual.items().iter().zip(expected.items());
            actual.items().len() == expected.items().len() && pairs.all(|(actual, expected)| has(actual, expected))
        } else {
            actual == expected
        }
    }
    assert!(has(actual, &parse(expected)), "expected {expected}\nin {actual}");
}

impl Cluster {
    /// A cluster that has settled with these objects.
    pub(crate) fn with(objects: impl IntoIterator<Item = Value>) -> Self {
        let mut cluster = Self {
            server: Server::new(),
            controllers: FakeControllers::default(),
            now: "2030-01-01T00:00:00Z".parse().unwrap(),
            sent: Vec::new(),
            denied_kind: "",
            expects_refusals: false,
        };
        for object in objects {
            cluster.create(object);
        }
        cluster.settle();
        cluster.sent.clear();
        cluster
    }

    /// From `Kind name` or `Kind namespace/name`.
    fn target(&self, address: &str) -> Target {
        let (kind, name) = address.split_once(' ').unwrap();
        let (namespace, name) = name.split_once('/').unwrap_or(("default", name));
        let mut resources: Vec<_> = self.server.catalog().resources().filter(|it| it.kind == kind).collect();
        resources.sort_by_key(|resource| resource.api_version != "v1");
        let namespace = if resources[0].namespaced { namespace } else { "" };
        let api_version = resources[0].api_version.clone();
        Target { api_version, kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }

    fn send(&mut self, request: &Request) -> Answer {
        self.server.set_time(self.now.as_second());
        let answer = self.server.write(request);
        self.observe(&answer);
        answer
    }

    fn observe(&mut self, answer: &Answer) {
        if answer.changed() {
            self.controllers.observe(answer.before.as_ref(), answer.after.as_ref());
        }
        for (_, consequence) in &answer.consequences {
            self.observe(consequence);
        }
    }

    /// Fills in the API version, and the namespace `default`.
    pub(crate) fn create(&mut self, mut object: Value) -> Value {
        let target = self.target(&format!("{} {}", object["kind"].str(), object.at("metadata.name").str()));
        object.set_default("apiVersion", target.api_version);
        if !target.namespace.is_empty() {
            object.set_default("metadata.namespace", target.namespace);
        }
        self.send(&Request::new(Verb::Create, Target::of(&object), "user", object)).result.unwrap().body
    }

    pub(crate) fn patch(&mut self, address: &str, patch: &str) {
        self.send(&Request::new(Verb::MergePatch, self.target(address), "user", parse(patch))).result.unwrap();
    }

    pub(crate) fn patch_status(&mut self, address: &str, status: &str) {
        let body = Value::map([("status", parse(status))]);
        let request = Request::new(Verb::StrategicPatch, self.target(address), "user", body);
        self.send(&Request { subresource: Some(Subresource::Status), ..request }).result.unwrap();
    }

    pub(crate) fn delete(&mut self, address: &str, policy: &str) {
        let options = Value::map([("propagationPolicy", policy.into())]);
        self.send(&Request::new(Verb::Delete, self.target(address), "user", options)).result.unwrap();
    }

    /// The object, or null.
    pub(crate) fn get(&self, address: &str) -> Value {
        self.server.get(&self.target(address)).map(|object| object.body).unwrap_or_default()
    }

    pub(crate) fn list(&self, kind: &str) -> Vec<Value> {
        self.server.objects().filter(|object| object.body["kind"] == kind).map(|object| object.body.clone()).collect()
    }

    /// A text field of each object of a kind, in the order of their names.
    pub(crate) fn column(&self, kind: &str, path: &str) -> Vec<String> {
        self.list(kind).iter().map(|object| object.at(path).str().to_owned()).collect()
    }

    pub(crate) fn names(&self, kind: &str) -> Vec<String> {
        self.column(kind, "metadata.name")
    }

    pub(crate) fn images(&self) -> Vec<String> {
        self.list("Pod").iter().map(|pod| pod.at("spec.containers")[0]["image"].str().to_owned()).collect()
    }

    /// Moves the clock, and sends what is due by then.
    pub(crate) fn advance(&mut self, milliseconds: i64) {
        self.now += SignedDuration::from_millis(milliseconds);
        for _ in 0..10_000 {
            let writes = self.controllers.pending_writes(&self.server, self.now);
            if writes.is_empty() {
                return;
            }
            for (controller, request) in writes {
                let mut after = Value::Null;
                if request.target.kind != self.denied_kind {
                    let answer = self.send(&request);
                    assert!(answer.changed() || self.expects_refusals, "{request:?}\n{:?}", answer.result);
                    after = answer.after.map(|object| object.body).unwrap_or_default();
                }
                self.sent.push((controller, request, after));
            }
        }
        panic!("the controllers spin: {:?}", self.sent.last());
    }

    /// Goes on until the controllers are idle, and returns how many milliseconds that took.
    pub(crate) fn settle(&mut self) -> i64 {
        let mut elapsed = 0;
        while let Some(due) = self.controllers.next_due() {
            let wait = due.duration_since(self.now).as_millis().max(0) as i64;
            self.advance(wait);
            elapsed += wait;
            assert!(elapsed < 10_000, "the controllers never go idle: {:?}", self.sent.last());
        }
        elapsed
    }
}
