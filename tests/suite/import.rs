//! `sim import` on a recorded log, on watch streams and on a git history.

use std::process::Command;

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

fn with_log() -> Sandbox {
    let sandbox = Sandbox::with("");
    sandbox.write("faults.jsonl.gz", include_bytes!("../fixtures/faults.jsonl.gz"));
    sandbox
}

/// Leaves the trace in `t.json`.
fn import(sandbox: &Sandbox, arguments: &str) -> Value {
    let output = sandbox.sim(&format!("import {arguments}"));
    assert_eq!(output.status, 0, "{output:?}");
    sandbox.write("t.json", &output.stdout);
    output.json()
}

fn codes(sandbox: &Sandbox, strategy: &str) -> String {
    let report = sandbox.sim(&format!("replay t.json --db :memory: --format json --strategy {strategy}")).json();
    let findings = report["runs"][0]["findings"].as_array().unwrap();
    let mut codes: Vec<_> = findings.iter().map(|finding| finding["code"].as_str().unwrap()).collect();
    codes.sort_unstable();
    codes.dedup();
    codes.join(" ")
}

fn git(sandbox: &Sandbox, arguments: &str) -> std::io::Result<std::process::Output> {
    let mut git = Command::new("git");
    git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).current_dir(sandbox.path(""));
    git.args(["-c", "user.name=a", "-c", "user.email=a@example.com"]).args(arguments.split(' ')).output()
}

fn commit(sandbox: &Sandbox, staging: &str) {
    assert!([staging, "commit -m next"].iter().all(|it| git(sandbox, it).unwrap().status.success()));
}

/// The type of each event.
fn types(trace: &Value) -> String {
    let events = trace["events"].as_array().unwrap();
    events.iter().map(|event| event["type"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_ticker_writes_for_nothing_until_it_sets_only_its_fields() {
    let sandbox = with_log();
    import(&sandbox, "faults.jsonl.gz --operator ticker --object deployment/blog");
    assert_eq!([codes(&sandbox, "create-or-update"), codes(&sandbox, "set-fields")], ["needless-write", ""]);
    let run = reconcile_sim::Trace::read(sandbox.path("t.json")).unwrap().replay("set-fields").unwrap();
    insta::with_settings!({snapshot_path => "../../snapshots/import", prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!("ticker", run.snapshot());
    });
}

#[test]
fn the_pinner_fights_until_it_stops_wanting_replicas() {
    let sandbox = with_log();
    let mut trace = import(&sandbox, "faults.jsonl.gz --operator pinner --object deployment/worker");
    assert_eq!(trace["events"][2]["timing"], "insist");
    assert!(trace["description"].as_str().unwrap().contains("a patch does not show all that its sender wants"));
    assert_eq!(codes(&sandbox, "set-fields"), "fight");
    let all = sandbox.sim("replay t.json --db :memory: --format json").json();
    assert!(all["runs"].as_array().unwrap().iter().all(|run| run["findings"] != json!([])));

    trace["events"][0]["objects"][0]["spec"].as_object_mut().unwrap().remove("replicas").unwrap();
    sandbox.write("t.json", trace.to_string());
    assert_eq!(codes(&sandbox, "set-fields"), "");
}

#[test]
fn the_wiper_clobbers_until_it_starts_from_the_live_object() {
    let sandbox = with_log();
    import(&sandbox, "faults.jsonl.gz --operator wiper --object configmap/settings");
    sandbox.write("wiper.yaml", "{version: 1, parts: {build: desired, when: not-derivative, method: put}}");
    let found = ["wiper.yaml", "replace", "create-or-update"].map(|strategy| codes(&sandbox, strategy));
    assert_eq!(found, ["clobbered", "clobbered needless-write", ""]);
}

#[test]
fn what_a_replay_cannot_show_is_said() {
    let trace = import(&with_log(), "faults.jsonl.gz --operator stamper --object configmap");
    assert!(trace["description"].as_str().unwrap().contains("cannot show a hot-loop"));
}

#[test]
fn since_and_until_cut_the_history() {
    let sandbox = with_log();
    let cut =
        |flags| import(&sandbox, &format!("faults.jsonl.gz --operator wiper --object configmap/settings {flags}"));
    // The wiper creates it at 12:25:38.226516, and the backup writes at 12:25:40.959479.
    assert_eq!(types(&cut("--until 2026-12-25T12:25:40.959479Z")), "deploy");
    assert_eq!(types(&cut("--until 2026-12-25T12:25:41Z")), "deploy write");
    let predates = |trace: Value| trace["description"].as_str().unwrap().contains("no request that creates it");
    assert!(!predates(cut("--since 2026-12-25T12:25:38.226516Z")));
    assert!(predates(cut("--since 2026-12-25T12:25:39Z")));
    sandbox.sim("import faults.jsonl.gz --since yesterday").assert_refused("such as 2026-01-31T09:00:00Z");
    sandbox.sim("import faults.jsonl.gz --since 2027-01-01T00:00:00Z").assert_refused("the time that were asked for");
}

#[test]
fn a_given_crd_takes_the_place_of_the_stand_in() {
    let sandbox = with_log();
    let site = "faults.jsonl.gz --operator ticker --object site/blog";
    let lacks_crd = |trace: &Value| trace["description"].as_str().unwrap().contains("The log has no CRD for Site");
    let guessed = import(&sandbox, site);
    assert!(lacks_crd(&guessed));

    let mut crd = guessed["events"][0]["body"].clone();
    crd["spec"]["names"]["shortNames"] = json!(["st"]);
    sandbox.write("crd.json", crd.to_string());
    let trace = import(&sandbox, &format!("{site} --crd crd.json"));
    assert!(!lacks_crd(&trace));
    assert_eq!(trace["events"][0]["body"], crd);

    sandbox.write("map.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}");
    sandbox.sim(&format!("import {site} --crd map.yaml")).assert_refused("there is no CustomResourceDefinition in it");
}

#[test]
fn a_trace_is_for_the_chosen_version() {
    let sandbox = with_log();
    let blog = "faults.jsonl.gz --operator ticker --object deployment/blog";
    assert_eq!(import(&sandbox, blog)["kubernetes"], "1.34");
    assert_eq!(import(&sandbox, &format!("{blog} --kubernetes 1.33"))["kubernetes"], "1.33");
    assert_eq!([codes(&sandbox, "create-or-update"), codes(&sandbox, "set-fields")], ["needless-write", ""]);
}

#[test]
fn candidates_are_listed() {
    let sandbox = with_log();
    for (flags, message) in [
        ("", "system:serviceaccount:operators:ticker (16)"),
        ("--operator admin", "could be several writers"),
        ("--operator ticker", "Deployment/mall/blog (15), Site/mall/blog (1)"),
        ("--operator wiper --object configmap/nope", "ConfigMap/mall/settings (2)"),
        ("--operator admin/kubectl-patch --object site/blog", "8 writes that the server refused"),
    ] {
        sandbox.sim(&format!("import faults.jsonl.gz {flags}")).assert_refused(message);
    }
}

#[test]
fn a_default_that_a_watch_shows_put_back_is_wanted() {
    let sandbox = Sandbox::with("");
    let change = |version: u32| {
        let (manager, replicas) = if version % 2 == 1 { ("pinner", 1) } else { ("scaler", 3) };
        let entry = |manager, fields| {
            json!({"manager": manager, "operation": "Update", "apiVersion": "apps/v1",
            "time": "2026-01-01T00:00:00Z", "fieldsType": "FieldsV1", "fieldsV1": {"f:spec": fields}})
        };
        let owners =
            [entry("pinner", json!({"f:selector": {}, "f:template": {}})), entry(manager, json!({"f:replicas": {}}))];
        let pod = json!({"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "c", "image": "c:1"}]}});
        let object = json!({"apiVersion": "apps/v1", "kind": "Deployment",
            "metadata": {"name": "w", "namespace": "n", "uid": "u", "resourceVersion": version.to_string(), "managedFields": owners},
            "spec": {"replicas": replicas, "selector": {"matchLabels": {"a": "b"}}, "template": pod}});
        format!("{}\n", json!({"type": "MODIFIED", "object": object}))
    };
    sandbox.write("watch.json", (1..10).map(change).collect::<String>());
    import(&sandbox, "watch.json --operator pinner --object deployment/w");
    assert_eq!(codes(&sandbox, "set-fields"), "fight");
}

#[test]
fn a_logged_secret_is_replaced_and_stays_valid() {
    let sandbox = Sandbox::with("");
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "pull", "namespace": "n"},
        "type": "kubernetes.io/dockerconfigjson", "stringData": {".dockerconfigjson": "{\"auths\":\"hunter2\"}"}});
    let line = json!({"kind": "Event", "apiVersion": "audit.k8s.io/v1", "auditID": "1", "stage": "ResponseComplete",
        "level": "Request", "verb": "create", "user": {"username": "system:op"}, "stageTimestamp": "2026-01-01T00:00:00Z",
        "objectRef": {"apiVersion": "v1", "resource": "secrets", "namespace": "n", "name": "pull"},
        "responseStatus": {"code": 201}, "requestObject": secret});
    sandbox.write("log.jsonl", format!("{line}\n"));
    let trace = import(&sandbox, "log.jsonl --operator op --object secret");
    assert_eq!(trace["events"][0]["objects"][0]["stringData"], json!({".dockerconfigjson": "{\"secret\":1}"}));
    assert_eq!(codes(&sandbox, "merge-patch"), "needless-write");
}

#[test]
fn each_commit_is_a_deploy_without_secret_values() {
    let sandbox = Sandbox::with("");
    if git(&sandbox, "init").is_err() {
        return sandbox.sim("import t.yaml").assert_refused("git cannot be run");
    }
    let secret = |data: &str| format!("{{apiVersion: v1, kind: Secret, metadata: {{name: db}}, data: {{{data}}}}}");
    for revision in [secret("a: aHVudGVyMg==, old: b2xk"), "data: [hunter2".into(), secret("a: aHVudGVyMg==")] {
        sandbox.write("t.yaml", revision);
        commit(&sandbox, "add t.yaml");
    }
    let trace = import(&sandbox, "t.yaml").to_string();
    assert!(!trace.contains("aHVudGVyMg") && !trace.contains("hunter2") && trace.contains("is skipped"), "{trace}");
    assert_eq!([codes(&sandbox, "deep-derivative"), codes(&sandbox, "dry-run-apply")], ["stale-field", ""]);
}

#[test]
fn a_file_is_followed_through_a_rename() {
    let sandbox = Sandbox::with("");
    if git(&sandbox, "init").is_err() {
        return;
    }
    let map =
        |mode: &str| format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: app}}, data: {{mode: {mode}}}}}");
    std::fs::create_dir(sandbox.path("app")).unwrap();
    sandbox.write("app/old.yaml", map("a"));
    commit(&sandbox, "add app");
    commit(&sandbox, "mv app/old.yaml app/new.yaml");
    sandbox.write("app/new.yaml", map("b"));
    commit(&sandbox, "add app");
    for path in ["app/new.yaml", "app"] {
        let trace = import(&sandbox, &format!("{path} --kubernetes 1.33"));
        assert_eq!((types(&trace).as_str(), &trace["kubernetes"]), ("deploy deploy redeploy", &json!("1.33")));
        assert_eq!([0, 1].map(|event| &trace["events"][event]["objects"][0]["data"]["mode"]), ["a", "b"]);
    }
}
