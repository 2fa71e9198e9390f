//! `sim log` and `sim show`, and what every reader of a journal must do.

use serde_json::{Value, json};

use crate::sandbox::{KEY_REMOVED, Sandbox};

/// Writes: 0 the operator creates, 1 `scaler` scales, 2 `scaler` repeats itself, 3 the operator changes the image.
const SCALED: &str = "
events:
- type: deploy
  objects:
  - &web {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {a: b}},
      template: {metadata: {labels: {a: b}}, spec: {containers: [{name: web, image: 'web:1'}]}}}}
- &scale {type: write, manager: scaler, verb: merge-patch, body: {spec: {replicas: 3}},
    target: {apiVersion: apps/v1, kind: Deployment, name: web}}
- *scale
- type: deploy
  objects:
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {a: b}},
      template: {metadata: {labels: {a: b}}, spec: {containers: [{name: web, image: 'web:2'}]}}}}
";

fn replayed(trace: &str, strategy: &str) -> Sandbox {
    let sandbox = Sandbox::with(trace);
    assert_ne!(sandbox.sim(&format!("replay t.yaml --strategy {strategy}")).status, 2);
    sandbox
}

fn config_map(name: &str, fields: &Value) -> Value {
    let mut manifest = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}});
    json_patch::merge(&mut manifest, fields);
    json!({"type": "deploy", "objects": [manifest]})
}

#[test]
fn each_filter_of_the_log_keeps_its_writes() {
    let sandbox = replayed(SCALED, "converge");
    let seqs = |flags: &str| -> Vec<_> {
        let log = sandbox.sim(&format!("log --format json {flags}")).json();
        log["writes"].as_array().unwrap().iter().map(|write| write["seq"].as_u64().unwrap()).collect()
    };
    assert_eq!(seqs("--run 1"), [0, 1, 2, 3]);
    assert_eq!(seqs("--object deployment.apps/default/web --limit 2"), [2, 3]);
    assert_eq!(seqs("--writer scaler"), [1, 2]);
    assert_eq!(seqs("--no-ops"), [2]);
    assert_eq!(seqs("--field spec.replicas"), [0, 1]);
    assert_eq!(seqs("--field .spec.template.spec.containers[*].image --writer operator"), [0, 3]);
    assert!(sandbox.sim("log --run 1").stdout.contains(".spec.replicas: 1 -> 3"));
    assert_eq!(sandbox.sim("log --format json").json()["runs"][0]["noOps"], 1);
    sandbox.sim("log --run 2").assert_refused("no run 2");
    sandbox.sim("log --object deploy/web").assert_refused("its newest run has Deployment/default/web");
}

#[test]
fn show_gives_an_object_a_diff_or_the_setters() {
    let sandbox = replayed(SCALED, "converge");
    let show = |flags: &str| sandbox.sim(&format!("show deployment/web --format json {flags}")).json();
    assert_eq!([&show("--at 0")["spec"]["replicas"], &show("")["spec"]["replicas"]], [1, 3]);
    assert_eq!(show("--diff 0 --at 2")["changes"], json!([{"path": ".spec.replicas", "old": 1, "new": 3}]));
    let fields = show("--fields");
    let setter = |path: &str| {
        let field = fields["fields"].as_array().unwrap().iter().find(|field| field["path"] == path).unwrap();
        json!([field["seq"], field["manager"], field["filledIn"]])
    };
    assert_eq!(setter(".spec.replicas"), json!([1, "scaler", false]));
    assert_eq!(setter(".spec.revisionHistoryLimit"), json!([0, "operator", true]));
    assert_eq!(setter(".spec.template.spec.containers[name=\"web\"].image"), json!([3, "operator", false]));
    sandbox.sim("show deployment/web --at 4").assert_refused("its last is 3");
}

#[test]
fn an_object_is_right_at_every_write_of_a_long_history() {
    let events: Vec<_> = (0..140).map(|n| config_map("app", &json!({"data": {"n": n.to_string()}}))).collect();
    let sandbox = replayed(&json!({"events": events}).to_string(), "deep-equal");
    assert_eq!(sandbox.rows(".sim/journal.db", "count(snapshot)", "write"), ["[2]"]);
    for seq in [0, 62, 63, 64, 65, 127, 128, 139] {
        assert_eq!(
            sandbox.sim(&format!("show configmap/app --at {seq} --format json")).json()["data"]["n"],
            seq.to_string()
        );
    }
}

#[test]
fn a_name_in_two_namespaces_must_be_told_apart() {
    let events = ["a", "b"].map(|namespace| config_map("app", &json!({"metadata": {"namespace": namespace}})));
    let sandbox = replayed(&json!({"events": events}).to_string(), "converge");
    sandbox.sim("show configmap/app").assert_refused("in the namespaces a, b");
    assert!(sandbox.sim("show configmap/a/app").stdout.contains("namespace: a\n"));
    assert_eq!(sandbox.sim("log --object configmap/app --format json").json()["writes"].as_array().unwrap().len(), 2);
}

#[test]
fn text_stays_text_and_yaml_reads_back() {
    let texts =
        ["yes", "on", "0777", "1e3", "1_000", "0x1f", "~", "", " a", "a: b", "a\n b\n", "2001-01-01", "<<", "a\u{85}b"];
    let mut data: serde_json::Map<_, _> =
        texts.iter().zip(0..).map(|(text, n)| (format!("k{n}"), json!(text))).collect();
    data.extend([("y".into(), json!("\u{1b}[2J|<b>\"\n")), ("010".into(), json!("\r\n"))]);
    let events = [config_map("app", &json!({})), config_map("app", &json!({"data": data}))];
    let sandbox = replayed(&json!({"events": events}).to_string(), "converge");
    for command in ["log --run 1", "show configmap/app", "show configmap/app --fields", "show configmap/app --diff 0"] {
        let output = sandbox.command(command).env("CLICOLOR_FORCE", "1").output().unwrap();
        assert!(
            output.status.success() && !String::from_utf8(output.stdout).unwrap().contains("\u{1b}[2J"),
            "{command}"
        );
    }
    let read_back = reconcile_sim_tree::yaml::parse(&sandbox.sim("show configmap/app").stdout).unwrap().value;
    assert_eq!(Value::from(&read_back["data"]), Value::Object(data));
}

#[test]
fn no_reader_shows_a_secret_unasked() {
    let sandbox = Sandbox::with(
        "events:
        - {type: deploy, objects: [{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: hunter2, b: hunter2}}]}
        - {type: write, manager: m, verb: json-patch, target: {apiVersion: v1, kind: Secret, name: s},
           body: [{op: add, path: /data/c, value: aHVudGVyMg==}, {op: add, path: /metadata/annotations, value: {copy: hunter2}}]}
        - {type: write, manager: m, verb: apply, target: {apiVersion: v1, kind: Secret, name: s},
           body: {apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: hunter2, dta: {a: hunter2}}}
        - {type: deploy, objects: [{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: other}}]}",
    );
    sandbox.sim("replay t.yaml");
    let ids = sandbox.rows(".sim/journal.db", "id", "findings GROUP BY code, path");
    let mut commands: Vec<_> = ids.iter().map(|id| format!("explain {}", id.trim_matches(['[', '"', ']']))).collect();
    let reads =
        ["log --object secret --limit 999", "show secret/s --at 1", "show secret/s --fields", "show secret/s --diff 0"];
    commands.extend(reads.map(Into::into));
    let leaks = |flags: &str| {
        let outputs = commands.iter().map(|command| sandbox.sim(&format!("{command} {flags}")));
        let outputs = outputs.inspect(|output| assert_eq!(output.status, 0, "{output:?}"));
        outputs.filter(|output| output.stdout.contains("hunter2") || output.stdout.contains("aHVudGVyMg")).count()
    };
    assert_eq!([leaks(""), leaks("--format json")], [0, 0]);
    assert!(leaks("--show-secrets") > reads.len());
}

#[test]
fn an_unusable_journal_is_refused_and_left_as_it_is() {
    let sandbox = replayed(KEY_REMOVED, "deep-derivative");
    let good = sandbox.read(".sim/journal.db");
    let mut newer = good.clone();
    newer[63] = 99;
    sandbox.write("garbled.db", &good);
    sandbox.database("garbled.db").execute("UPDATE body SET json = '{'", []).unwrap();
    let id = sandbox.rows("garbled.db", "id", "findings")[0].replace(['[', '"', ']'], "");
    let cases = [
        (b"notes".to_vec(), "not a sim journal"),
        (newer, "use a newer sim"),
        (good[..good.len() / 2].to_vec(), "damaged"),
        (sandbox.read("garbled.db"), "damaged"),
    ];
    for command in ["log --run 1", "show configmap/app", &format!("explain {id}")] {
        for (bytes, cause) in &cases {
            sandbox.write("bad.db", bytes);
            sandbox.sim(&format!("{command} --db bad.db")).assert_refused(cause);
            assert_eq!(&sandbox.read("bad.db"), bytes);
        }
        sandbox.sim(&format!("{command} --db none.db")).assert_refused("no journal here");
        assert!(!sandbox.path("none.db").exists());
    }
}
