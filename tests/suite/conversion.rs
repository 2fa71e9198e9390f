//! An operator's own conversion webhook, under `sim serve`.

use std::io::{BufRead, BufReader};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::client::Client;
use crate::webhook_server::{WebhookServer, add};
use crate::webhooks::{assert_refused, register, rules, serve};

pub(crate) const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/// A Widget has `spec.v1` in v1, which is stored, and `spec.v2` in v2.
pub(crate) fn definition(client_config: &Value) -> Value {
    let version = |name: &str| {
        let spec = json!({"type": "object", "properties": {name: {"type": "integer"}}});
        let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
        json!({"name": name, "served": true, "storage": name == "v1", "schema": schema})
    };
    json!({"metadata": {"name": "widgets.example.com"}, "spec": {"group": "example.com", "scope": "Cluster",
        "names": {"kind": "Widget", "plural": "widgets"}, "versions": [version("v1"), version("v2")],
        "conversion": {"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": client_config}}}})
}

pub(crate) fn widgets(version: &str) -> String {
    format!("/apis/example.com/{version}/widgets")
}

pub(crate) fn widget(version: &str, name: &str) -> Value {
    json!({"apiVersion": format!("example.com/{version}"), "kind": "Widget", "metadata": {"name": name}, "spec": {version: 1}})
}

/// Defines Widgets. Their webhook converts while the flag is set, and as an admission webhook it sets `spec.v1`.
fn serve_widgets(client: &Client) -> (WebhookServer, Arc<AtomicBool>) {
    let is_up = Arc::new(AtomicBool::new(true));
    let flag = Arc::clone(&is_up);
    let hooks = WebhookServer::start(move |path, request| {
        if path != "convert" {
            return add("/spec/v1", 9);
        }
        let (mut object, desired) = (request["objects"][0].clone(), request["desiredAPIVersion"].as_str().unwrap());
        let size = object["spec"].as_object().and_then(|spec| spec.values().next().cloned());
        object["spec"] = json!({desired.trim_start_matches("example.com/"): size});
        object["apiVersion"] = desired.into();
        let status = if flag.load(Ordering::SeqCst) { "Success" } else { "Failure" };
        json!({"result": {"status": status, "message": "not yet"}, "convertedObjects": [object]})
    });
    assert_eq!(client.create(DEFINITIONS, definition(&hooks.client_config("convert"))).0, 201);
    (hooks, is_up)
}

fn watch(client: &Client, path: &str) -> impl Iterator<Item = Value> + use<> {
    let request = client.request("GET", &format!("{path}?watch=true&timeoutSeconds=60")).body(()).unwrap();
    let lines = BufReader::new(client.agent.run(request).unwrap().into_body().into_reader()).lines();
    lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap())
}

#[test]
fn writes_gets_lists_and_watches_are_converted() {
    let (served, _sandbox) = serve();
    let _hooks = serve_widgets(&served);
    let mut events = watch(&served, &widgets("v2"));
    assert_eq!(served.create(&widgets("v1"), widget("v1", "a")).0, 201);
    let [v1, v2] = ["v1", "v2"].map(|version| format!("{}/a", widgets(version)));
    assert_eq!(served.get(&v2).1, events.next().unwrap()["object"]);
    let patched = served.send("PATCH", &v2, json!({"spec": {"v2": 5}})).1;
    assert_eq!((&patched["spec"], &patched["metadata"]["generation"]), (&json!({"v2": 5}), &json!(2)));
    assert_eq!(served.get(&v1).1["spec"], json!({"v1": 5}));
    assert_eq!(served.get(&widgets("v2")).1["items"], json!([patched]));
    served.send("DELETE", &v1, "");
    for (event, expected) in events.zip(["MODIFIED", "DELETED"]).take(2) {
        assert_eq!((&event["type"], &event["object"]["spec"]), (&json!(expected), &patched["spec"]));
    }
}

#[test]
fn only_other_versions_need_the_conversion_webhook() {
    let (served, _sandbox) = serve();
    let (_hooks, is_up) = serve_widgets(&served);
    let mut events = watch(&served, &widgets("v2"));
    is_up.store(false, Ordering::SeqCst);
    for name in ["a", "b"] {
        assert_eq!(served.create(&widgets("v1"), widget("v1", name)).0, 201);
    }
    assert_eq!(events.next().unwrap()["object"]["code"], 410);
    assert_refused(served.create(&widgets("v2"), widget("v2", "c")), 500, "failed: not yet");
    assert_refused(served.get(&widgets("v2")), 500, "conversion webhook for example.com/v1, Kind=Widget failed");
    is_up.store(true, Ordering::SeqCst);
    assert_eq!(served.get(&widgets("v2")).1["items"][1]["spec"], json!({"v2": 1}));
}

#[test]
fn an_apply_conflicts_with_a_manager_of_another_version() {
    let (served, _sandbox) = serve();
    let _hooks = serve_widgets(&served);
    served.create(&widgets("v1"), widget("v1", "a"));
    let mut wanted = widget("v2", "a");
    wanted["spec"]["v2"] = json!(2);
    let request = served.request("PATCH", &format!("{}/a?fieldManager=me", widgets("v2")));
    let request = request.header("Content-Type", "application/apply-patch+yaml").body(wanted.to_string()).unwrap();
    assert_refused(served.answer(request), 409, "using example.com/v1: .spec.v1");
}

#[test]
fn an_equivalent_request_is_converted_for_the_webhook() {
    let (served, _sandbox) = serve();
    let (hooks, _) = serve_widgets(&served);
    let mut of_v1 = rules("CREATE", "widgets");
    of_v1[0]["apiVersions"] = json!(["v1"]);
    register(&served, "Mutating", &hooks, "exact", &json!({"rules": of_v1, "matchPolicy": "Exact"}));
    assert_eq!(served.create(&widgets("v2"), widget("v2", "a")).1["spec"], json!({"v2": 1}));
    register(&served, "Mutating", &hooks, "equivalent", &json!({"rules": of_v1}));
    assert_eq!(served.create(&widgets("v2"), widget("v2", "b")).1["spec"], json!({"v2": 9}));
    let review = hooks.requests().into_iter().find(|request| request["operation"] == "CREATE").unwrap();
    assert_eq!([&review["kind"]["version"], &review["requestKind"]["version"]], ["v1", "v2"]);
}

#[test]
fn an_object_that_outlasts_the_delete_of_its_crd_keeps_its_fields() {
    let (served, _sandbox) = serve();
    let _hooks = serve_widgets(&served);
    let mut held = widget("v2", "a");
    held["metadata"]["finalizers"] = json!(["example.com/hold"]);
    served.create(&widgets("v2"), held);
    served.send("DELETE", &format!("{DEFINITIONS}/widgets.example.com"), "");
    for version in ["v1", "v2"] {
        let left = served.get(&format!("{}/a", widgets(version))).1;
        assert_eq!((&left["spec"], left["metadata"]["deletionTimestamp"].is_string()), (&json!({version: 1}), true));
    }
}
