//! An operator's own admission webhooks, under `sim serve` and `sim run`.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::client::{CONFIG_MAPS, Client, DEPLOYMENTS, Served};
use crate::conversion::{DEFINITIONS, definition, widget, widgets};
use crate::operator::under_sim;
use crate::sandbox::Sandbox;
use crate::webhook_server::{WebhookServer, add, allow};

pub(crate) fn serve() -> (Served, Sandbox) {
    let sandbox = Sandbox::with("");
    (Served::start(&sandbox), sandbox)
}

pub(crate) fn rules(operation: &str, resource: &str) -> Value {
    json!([{"operations": [operation], "apiGroups": ["*"], "apiVersions": ["*"], "resources": [resource]}])
}

/// One webhook, at the path `name`, that sees every write to a ConfigMap unless `changes` says otherwise.
fn configuration(phase: &str, server: &WebhookServer, name: &str, changes: &Value) -> Value {
    let mut webhook = json!({"name": format!("{name}.example.com"), "clientConfig": server.client_config(name),
        "rules": rules("*", "configmaps"), "sideEffects": "None", "admissionReviewVersions": ["v1"]});
    json_patch::merge(&mut webhook, changes);
    json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": format!("{phase}WebhookConfiguration"),
        "metadata": {"name": name}, "webhooks": [webhook]})
}

/// Returns the configuration's URL.
pub(crate) fn register(client: &Client, phase: &str, server: &WebhookServer, name: &str, changes: &Value) -> String {
    let path = format!("/apis/admissionregistration.k8s.io/v1/{}webhookconfigurations", phase.to_lowercase());
    let (status, answer) = client.create(&path, configuration(phase, server, name, changes));
    assert_eq!(status, 201, "{answer}");
    format!("{path}/{name}")
}

fn named(name: &str) -> Value {
    json!({"metadata": {"name": name}, "data": {"log": ""}})
}

fn deployment() -> Value {
    json!({"metadata": {"name": "web"}, "spec": {"selector": {"matchLabels": {"a": "b"}}, "template": {
        "metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "web", "image": "web:1"}]}}}})
}

/// The status and the Warning headers of the answer to a create.
fn warned(client: &Client, path: &str, body: &Value) -> (u16, Vec<String>) {
    let response = client.agent.run(client.request("POST", path).body(body.to_string()).unwrap()).unwrap();
    let warnings = response.headers().get_all("warning").iter().map(|text| text.to_str().unwrap().to_owned());
    (response.status().as_u16(), warnings.collect())
}

#[track_caller]
pub(crate) fn assert_refused((status, answer): (u16, Value), code: u16, words: &str) {
    assert!(status == code && answer["message"].as_str().unwrap().contains(words), "{status} {answer}");
}

#[test]
fn a_review_holds_the_objects_and_the_options() {
    let ((served, _sandbox), hooks) = (serve(), WebhookServer::start(|_, _| allow()));
    register(&served, "Validating", &hooks, "see", &json!({}));
    let path = format!("{CONFIG_MAPS}/a");
    assert_eq!(served.create(&format!("{CONFIG_MAPS}?dryRun=All&fieldManager=me"), named("a")).0, 201);
    let created = served.create(CONFIG_MAPS, named("a")).1;
    served.send("PATCH", &path, json!({"data": {"log": "x"}}));
    let patched = served.get(&path).1;
    served.send("DELETE", &path, json!({"propagationPolicy": "Background"}));

    let [dry, create, update, delete] = &hooks.requests()[..] else { panic!("one call for each write") };
    let options =
        json!({"apiVersion": "meta.k8s.io/v1", "kind": "CreateOptions", "dryRun": ["All"], "fieldManager": "me"});
    assert_eq!((&dry["dryRun"], &dry["options"]), (&json!(true), &options));
    assert_eq!(create["resource"], json!({"group": "", "version": "v1", "resource": "configmaps"}));
    assert_eq!([&create["operation"], &create["namespace"], &create["name"]], ["CREATE", "default", "a"]);
    assert_eq!([&update["operation"], &update["options"]["kind"]], ["UPDATE", "UpdateOptions"]);
    assert_eq!((&update["oldObject"], &update["object"]["data"]), (&created, &patched["data"]));
    assert_eq!((&delete["oldObject"], &delete["object"]), (&patched, &Value::Null));
    assert_eq!([&delete["operation"], &delete["options"]["propagationPolicy"]], ["DELETE", "Background"]);
}

#[test]
fn what_a_validating_webhook_saw_is_what_is_stored() {
    let (served, _sandbox) = serve();
    let (client, services) = (served.clone(), "/api/v1/namespaces/default/services");
    let service =
        |prefix| json!({"metadata": {"generateName": prefix}, "spec": {"type": "NodePort", "ports": [{"port": 1}]}});
    let hooks = WebhookServer::start(
        move |_, request| json!({"allowed": request["object"]["metadata"]["generateName"] == "inner-" || client.create(services, service("inner-")).0 == 201}),
    );
    register(&served, "Validating", &hooks, "see", &json!({"rules": rules("CREATE", "services")}));
    let (status, mut stored) = served.create(services, service("outer-"));
    stored["metadata"].as_object_mut().unwrap().remove("resourceVersion");
    let [outer, inner] = &hooks.requests()[..] else { panic!("one call for each write") };
    assert_eq!((status, &outer["object"], &outer["name"]), (201, &stored, &stored["metadata"]["name"]));
    for pointer in ["/metadata/uid", "/spec/clusterIP", "/spec/ports/0/nodePort"] {
        assert_ne!(inner["object"].pointer(pointer), stored.pointer(pointer));
    }
}

#[test]
fn a_patched_object_is_decoded_and_defaulted() {
    let (served, _sandbox) = serve();
    let hooks = WebhookServer::start(|path, _| match path {
        "inject" => add("/spec/template/spec/containers/-", json!({"name": "side", "image": "side:1", "unknown": 1})),
        "rename" => add("/metadata/name", "renamed"),
        _ => add("/spec/replicas", 7),
    });
    for (name, operation, resource) in
        [("inject", "CREATE", "deployments"), ("rename", "CREATE", "*"), ("scale", "UPDATE", "*/scale")]
    {
        register(&served, "Mutating", &hooks, name, &json!({"rules": rules(operation, resource)}));
    }
    let stored = served.create(DEPLOYMENTS, deployment()).1;
    let sidecar = &stored["spec"]["template"]["spec"]["containers"][1];
    assert_eq!((&sidecar["imagePullPolicy"], sidecar.get("unknown")), (&json!("IfNotPresent"), None));
    served.send("PATCH", &format!("{DEPLOYMENTS}/renamed/scale"), json!({"spec": {"replicas": 2}}));
    assert_eq!(served.get(&format!("{DEPLOYMENTS}/renamed")).1["spec"]["replicas"], 7);
    assert_eq!(hooks.requests()[2]["object"]["kind"], "Scale");
}

#[test]
fn webhooks_run_by_name_and_again_if_they_ask() {
    let (served, _sandbox) = serve();
    let hooks = WebhookServer::start(|path, request| match path {
        "0" => allow(),
        _ => add("/data/log", format!("{}{path}", request["object"]["data"]["log"].as_str().unwrap())),
    });
    register(&served, "Validating", &hooks, "0", &json!({}));
    for (name, policy) in [("b", "Never"), ("a", "IfNeeded"), ("c", "IfNeeded")] {
        register(&served, "Mutating", &hooks, name, &json!({"reinvocationPolicy": policy}));
    }
    assert_eq!(served.create(CONFIG_MAPS, named("x")).1["data"]["log"], "abcac");
    assert_eq!(hooks.paths(), "a b c a c 0");
}

#[test]
fn rules_selectors_and_conditions_choose_the_webhooks() {
    let ((served, _sandbox), hooks) = (serve(), WebhookServer::start(|_, _| allow()));
    let mut of_cluster = rules("*", "*");
    of_cluster[0]["scope"] = json!("Cluster");
    let labelled = json!({"matchLabels": {"on": "yes"}});
    let is_b = json!([{"name": "b", "expression": "request.name == 'b' && oldObject == null"}]);
    for (name, changes) in [
        ("cluster", json!({"rules": of_cluster})),
        ("condition", json!({"matchConditions": is_b})),
        ("namespace", json!({"rules": rules("CREATE", "*"), "namespaceSelector": labelled})),
        ("object", json!({"objectSelector": labelled})),
        ("status", json!({"rules": rules("UPDATE", "*/status")})),
    ] {
        register(&served, "Validating", &hooks, name, &changes);
    }
    let on = json!({"metadata": {"name": "on", "labels": {"on": "yes"}}});
    for (method, path, body, called) in [
        ("POST", CONFIG_MAPS, named("a"), ""),
        ("POST", CONFIG_MAPS, named("b"), "condition"),
        ("POST", CONFIG_MAPS, on.clone(), "object"),
        ("PUT", &format!("{CONFIG_MAPS}/on"), named("on"), "object"),
        ("POST", "/api/v1/namespaces", on, "cluster namespace"),
        ("POST", "/api/v1/namespaces/on/configmaps", named("a"), "namespace"),
        ("PATCH", "/api/v1/namespaces/on/status", json!({}), "status"),
    ] {
        assert!(served.send(method, path, body).0 < 300);
        assert_eq!(hooks.paths(), called, "{method} {path}");
    }
    let broken = json!([{"name": "c", "expression": "object.data.absent == ''"}]);
    register(&served, "Validating", &hooks, "broken", &json!({"matchConditions": broken}));
    assert_refused(served.create(CONFIG_MAPS, named("c")), 403, "no such key: absent");
}

#[test]
fn a_denial_keeps_its_code_message_and_warnings() {
    let (served, _sandbox) = serve();
    let hooks = WebhookServer::start(|_, request| match request["name"].as_str().unwrap() {
        "silent" => json!({"allowed": false}),
        "warned" => json!({"allowed": true, "warnings": ["mind it"]}),
        _ => json!({"allowed": false, "warnings": ["mind it"], "status": {"code": 422, "message": "too big"}}),
    });
    register(&served, "Validating", &hooks, "deny", &json!({"failurePolicy": "Ignore"}));
    assert_refused(
        served.create(CONFIG_MAPS, named("a")),
        422,
        r#"webhook "deny.example.com" denied the request: too big"#,
    );
    assert_refused(served.create(CONFIG_MAPS, named("silent")), 400, "without explanation");
    for (name, status) in [("a", 422), ("warned", 201)] {
        assert_eq!(warned(&served, CONFIG_MAPS, &named(name)), (status, vec![r#"299 - "mind it""#.into()]));
    }
    assert_eq!(served.get(&format!("{CONFIG_MAPS}/a")).0, 404);
}

#[test]
fn the_failure_policy_decides_on_a_call_that_fails() {
    let (served, _sandbox) = serve();
    let hooks = WebhookServer::start(|path, _| match path {
        "hangs" => loop {
            std::thread::park();
        },
        "redirects" => json!("HTTP/1.1 307 Temporary Redirect\r\nlocation: /fine\r\ncontent-length: 0\r\n\r\n"),
        "babbles" => json!("HTTP/1.1 200 OK\r\ncontent-length: 1\r\n\r\n{"),
        "floods" => json!({"allowed": true, "warnings": ["x".repeat(9 << 20)]}),
        "strays" => json!({"allowed": true, "uid": "another"}),
        "untyped" => json!({"allowed": true, "patch": "W10="}),
        _ => allow(),
    });
    let misnamed = WebhookServer::with_certificate(&["example.com"], true, |_, _| allow());
    for (name, mut changes, why) in [
        ("hangs", json!({"timeoutSeconds": 1}), "no answer within 1 s"),
        ("redirects", json!({}), "307"),
        ("babbles", json!({}), "not JSON"),
        ("floods", json!({}), "limit"),
        ("strays", json!({}), "response.uid"),
        ("untyped", json!({}), "patchType"),
        ("untrusted", json!({"clientConfig": {"caBundle": misnamed.ca_bundle}}), "certificate"),
        ("misnamed", json!({"clientConfig": misnamed.client_config("")}), "not valid for name"),
        ("unvouched", json!({"clientConfig": {"caBundle": null}}), "caBundle"),
    ] {
        let path = register(&served, "Mutating", &hooks, name, &changes);
        assert_refused(served.create(CONFIG_MAPS, named(name)), 500, why);
        served.send("DELETE", &path, "");
        changes["failurePolicy"] = json!("Ignore");
        register(&served, "Mutating", &hooks, name, &changes);
        assert_eq!(served.create(CONFIG_MAPS, named(name)).0, 201);
        served.send("DELETE", &path, "");
    }
    assert!(!hooks.paths().contains("fine") && misnamed.paths().is_empty());
}

#[test]
fn localhost_may_serve_a_self_signed_certificate() {
    let (served, _sandbox) = serve();
    let hooks = WebhookServer::with_certificate(&["localhost"], true, |_, _| add("/data/log", "called"));
    let url = format!("https://localhost:{}/a", hooks.port);
    register(&served, "Mutating", &hooks, "a", &json!({"clientConfig": {"url": url}}));
    assert_eq!(served.create(CONFIG_MAPS, named("a")).1["data"]["log"], "called");
}

#[test]
fn a_webhook_that_is_not_on_loopback_is_skipped_and_listed() {
    let ((mut served, sandbox), hooks) = (serve(), WebhookServer::start(|_, _| allow()));
    register(&served, "Mutating", &hooks, "far", &json!({"clientConfig": {"url": "https://hooks.example.invalid/a"}}));
    let service = json!({"url": null, "service": {"namespace": "default", "name": "hooks"}});
    register(&served, "Validating", &hooks, "inner", &json!({"clientConfig": service}));
    served.create(DEFINITIONS, definition(&json!({"url": "https://hooks.example.invalid/a"})));
    assert_eq!(served.create(&widgets("v1"), widget("v1", "a")).0, 201);
    assert_eq!(served.get(&widgets("v2")).0, 200);
    let (status, warnings) = warned(&served, CONFIG_MAPS, &named("a"));
    assert_eq!((status, warnings.len()), (201, 2));
    served.stop();
    let listed = String::from_utf8(sandbox.read("stderr")).unwrap();
    for gap in [
        r#"not modelled: the webhook "far.example.com" is not called, as its URL is not on loopback"#,
        r#"not modelled: the webhook "inner.example.com" is not called, as it names a Service"#,
        "not modelled: the conversion webhook of Widget is not called, as its URL is not on loopback",
    ] {
        assert!(listed.contains(gap), "{listed}");
    }
}

#[test]
fn an_object_that_changes_during_a_call_is_reviewed_again() {
    let (served, _sandbox) = serve();
    let (client, path) = (served.clone(), format!("{CONFIG_MAPS}/a"));
    let (own_path, calls) = (path.clone(), AtomicUsize::new(0));
    let hooks = WebhookServer::start(move |_, request| {
        let call = calls.fetch_add(1, Ordering::SeqCst);
        if call == 0 || request["object"]["data"]["log"] == "always" {
            client.send("PATCH", &format!("{own_path}?fieldManager=hook"), json!({"data": {"call": call.to_string()}}));
        }
        allow()
    });
    served.create(CONFIG_MAPS, named("a"));
    let not_own = json!([{"name": "a", "expression": "!has(request.options.fieldManager)"}]);
    register(&served, "Validating", &hooks, "meddle", &json!({"matchConditions": not_own}));
    assert_eq!(
        served.send("PATCH", &path, json!({"data": {"log": "once"}})).1["data"],
        json!({"log": "once", "call": "0"})
    );
    assert_eq!(hooks.paths(), "meddle meddle");
    assert_refused(served.send("PATCH", &path, json!({"data": {"log": "always"}})), 409, "128 webhook calls");
}

#[test]
fn each_object_of_a_collection_is_reviewed_and_deleted_once() {
    let ((mut served, sandbox), hooks) = (serve(), WebhookServer::start(|_, _| allow()));
    for name in ["a", "b", "c"] {
        served.create(CONFIG_MAPS, json!({"metadata": {"name": name, "finalizers": ["example.com/hold"]}}));
    }
    register(&served, "Validating", &hooks, "see", &json!({}));
    assert_eq!(served.send("DELETE", CONFIG_MAPS, "").1["items"].as_array().unwrap().len(), 3);
    let names = |request: &Value| json!([request["name"], request["oldObject"]["metadata"]["name"]]);
    assert_eq!(Value::from_iter(hooks.requests().iter().map(names)), json!([[null, "a"], [null, "b"], [null, "c"]]));
    served.stop();
    assert_eq!(sandbox.rows("j.db", "name", "writes WHERE verb = 'delete'"), [r#"["a"]"#, r#"["b"]"#, r#"["c"]"#]);
}

#[test]
fn a_finding_names_the_webhook_that_an_operator_fights() {
    let (sandbox, hooks) = (Sandbox::with(""), WebhookServer::start(|_, _| add("/spec/replicas", 3)));
    let site = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "site"}});
    let webhook = configuration("Mutating", &hooks, "floor", &json!({"rules": rules("*", "deployments")}));
    sandbox.write("site.yaml", format!("{site}\n---\n{webhook}"));
    let output = under_sim(&sandbox, "pins", "--apply site.yaml --quiet 1500ms --restarts 0").output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("the webhook `floor.example.com` turns 1 into 3"), "{output:?}");
}

#[test]
fn an_input_gets_its_defaults_before_it_is_nudged() {
    let (sandbox, hooks) = (Sandbox::with(""), WebhookServer::start(|_, _| add("/data/zone", "a")));
    let site = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "site"}, "data": {"disk": "ssd"}});
    sandbox.write("site.yaml", format!("{site}\n---\n{}", configuration("Mutating", &hooks, "zone", &json!({}))));
    let flags = "--apply site.yaml --quiet 1500ms --nudge 1 --restarts 0 --fresh";
    let output = under_sim(&sandbox, "tidy", flags).output().unwrap();
    assert_eq!(output.status.code(), Some(0), "{output:?}");
    let shown = sandbox.sim("show deployment/web --db j.db --format json").json();
    assert_eq!(shown["spec"]["template"]["spec"]["nodeSelector"], json!({"disk": "ssd", "zone": "a"}));
}

#[test]
fn a_denial_reveals_no_secret() {
    // `old-password` and `new-password`.
    const VALUES: [&str; 3] = ["-password", "b2xkLXBhc3N3b3Jk", "bmV3LXBhc3N3b3Jk"];
    let hooks = WebhookServer::start(|_, request| {
        let [old, new] = ["oldObject", "object"].map(|object| &request[object]["data"]["key"]);
        let message = format!("had {old}, which is old-password, and got {new}, which is new-password");
        if old.is_null() { allow() } else { json!({"allowed": false, "status": {"message": message}}) }
    });
    let webhook = configuration("Validating", &hooks, "quote", &json!({"rules": rules("*", "secrets")}));
    let secret =
        |value| json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "stringData": {"key": value}});
    let create = |body| json!({"type": "write", "manager": "m", "verb": "create", "body": body});
    let start = [create(webhook), create(secret("old-password"))];
    let write = json!({"type": "write", "manager": "m", "verb": "update", "body": secret("new-password")});
    let deploy = json!({"type": "deploy", "objects": [secret("old-password"), secret("new-password")]});

    let sandbox = Sandbox::with(&json!({"events": [start[0], start[1], write]}).to_string());
    sandbox.write("input.json", json!({"events": [start[0], deploy]}).to_string());
    let run = |trace| under_sim(&sandbox, "tidy", &format!("--trace {trace} --quiet 300ms --nudge 0 --restarts 0"));
    let read = |command| sandbox.command(&format!("{command} --db j.db"));
    for mut command in [run("t.yaml"), run("input.json"), read("log --object secret/s --format json")] {
        let output = command.output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(text.contains("which is <secret>") && !VALUES.iter().any(|value| text.contains(value)), "{text}");
    }
    assert!(sandbox.sim("log --run 1 --db j.db --show-secrets").stdout.contains(VALUES[1]));
}
