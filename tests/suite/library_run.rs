//! What the library tells of a run.

use std::collections::{BTreeSet, HashSet};
use std::fs;

use reconcile_sim::{Run, Trace, WriteRecord};
use serde_json::{Value, json};

use crate::sandbox::{KEY_REMOVED, Sandbox};

fn replay(trace: &str, strategy: &str) -> Run {
    trace.parse::<Trace>().unwrap().replay(strategy).unwrap()
}

#[test]
fn findings_and_notes_serialise_as_in_the_json_report() {
    let sandbox = Sandbox::with_traces();
    sandbox.write("traces/secret.yaml", KEY_REMOVED.replace("ConfigMap", "Secret").replace(" data:", " stringData:"));
    let (mut findings, mut notes) = (0, 0);
    for entry in fs::read_dir(sandbox.path("traces")).unwrap() {
        let path = entry.unwrap().path();
        let trace = Trace::read(&path).unwrap();
        let file = path.file_name().unwrap().display();
        let command = format!("replay traces/{file} --strategy replace,set-fields,helm3 --db :memory: --format json");
        for reported in sandbox.sim(&command).json()["runs"].as_array().unwrap() {
            let run = trace.replay(reported["strategy"].as_str().unwrap()).unwrap();
            assert_eq!(json!(run.findings()), reported["findings"], "{file}");
            assert_eq!(json!(run.notes()), reported["notes"], "{file}");
            findings += run.findings().len();
            notes += run.notes().len();
        }
    }
    assert!(findings > 0 && notes > 0);
}

#[test]
fn findings_can_be_compared() {
    let [once, again, other] = ["replace", "replace", "merge-patch"].map(|strategy| replay(KEY_REMOVED, strategy));
    assert_eq!(once.findings(), again.findings());
    assert_ne!(once.findings(), other.findings());
    let both = || once.findings().iter().chain(again.findings());
    assert_eq!(both().collect::<HashSet<_>>().len(), once.findings().len());
    let sorted: BTreeSet<_> = both().chain(other.findings()).collect();
    assert!(sorted.iter().map(|finding| finding.event()).is_sorted());

    let stale = replay(KEY_REMOVED, "deep-derivative");
    assert_eq!(stale.findings()[0].fields()[0].value(), Some(json!("b")));
    assert_eq!((stale.findings()[0].severity(), once.findings()[0].severity()), ("error", "warning"));
}

#[test]
fn what_is_not_modelled_is_a_warning() {
    assert_eq!(replay(KEY_REMOVED, "converge").warnings(), []);
    let run = replay(
        "
events:
- type: deploy
  objects:
  - {apiVersion: v1, kind: ResourceQuota, metadata: {name: none}, spec: {hard: {configmaps: '0'}}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: app}}",
        "converge",
    );
    let warning = run.warnings()[0].to_string();
    assert!(warning.starts_with("ConfigMap default/app: not modelled: ResourceQuotas"), "{warning}");
}

#[test]
fn the_writes_of_everyone_lead_to_the_final_objects() {
    let run = replay(
        "
events:
- type: deploy
  objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: kept}, data: {a: b}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: gone}}
- {type: write, manager: m, verb: merge-patch, target: &kept {apiVersion: v1, kind: ConfigMap, name: kept}, body: {data: {c: d}}}
- {type: write, manager: m, verb: merge-patch, target: *kept, body: {data: {not a key: e}}}
- {type: undeploy, targets: [{apiVersion: v1, kind: ConfigMap, name: gone}]}",
        "dry-run-apply",
    );
    let writes = run.write_records();
    let told: Vec<_> =
        writes.iter().map(|it| (it.event(), it.manager(), it.verb(), it.object().name(), it.status())).collect();
    let expected = [
        (0, "operator", "apply", "kept", 201),
        (0, "operator", "apply", "gone", 201),
        (1, "m", "merge-patch", "kept", 200),
        (2, "m", "merge-patch", "kept", 422),
        (3, "operator", "delete", "gone", 200),
    ];
    assert_eq!(told, expected);
    assert_eq!(run.writes(), 3);

    let (patch, refused) = (&writes[2], &writes[3]);
    assert!(patch.changed() && !patch.by_operator() && patch.refusal().is_none() && patch.subresource().is_none());
    assert_eq!(patch.request(), json!({"data": {"c": "d"}}));
    assert_eq!(patch.before().unwrap()["data"], json!({"a": "b"}));
    assert_eq!(refused.refusal().unwrap().reason(), "Invalid");
    assert_eq!(refused.after(), patch.after());
    assert_eq!((writes[0].before(), writes[4].after()), (None, None));

    let objects = run.objects();
    assert_eq!(objects, [patch.after().unwrap()]);
    assert_eq!(objects[0]["data"], json!({"a": "b", "c": "d"}));
    assert_eq!(objects[0]["metadata"]["managedFields"].as_array().map(Vec::len), Some(2));
}

#[test]
fn no_debug_form_shows_a_secrets_value() {
    let secret = "apiVersion: v1, kind: Secret, metadata: {name: s}";
    let trace: Trace = format!(
        "
events:
- {{type: deploy, objects: [{{{secret}, stringData: {{k: hunter2, old: hunter2}}}}]}}
- {{type: deploy, objects: [{{{secret}, stringData: {{k: hunter3}}}}]}}
- {{type: write, manager: m, verb: update, body: {{{secret}, stringData: {{k: [hunter4]}}}}}}
- {{type: write, manager: m, verb: json-patch, target: {{apiVersion: v1, kind: Secret, name: s}},
    body: [{{op: ad, path: /data/k, value: hunter5}}]}}
- {{type: webhook, name: w, kinds: [Secret], operations: [UPDATE], patch: {{data: {{w: aHVudGVyMw==}}}}}}
- {{type: redeploy}}"
    )
    .parse()
    .unwrap();
    let run = trace.replay("merge-patch").unwrap();
    let refusals: Vec<_> = run.write_records().iter().filter_map(WriteRecord::refusal).collect();
    assert!(refusals.len() == 2 && !run.findings().is_empty() && !run.warnings().is_empty());

    let printed = format!("{trace:?} {run:#?} {refusals:?} {}", json!(run.findings()));
    assert!(!printed.contains("hunter") && !printed.contains("aHVudGVy"), "{printed}");
    assert_eq!(run.objects()[0]["data"]["k"], Value::from("aHVudGVyMw=="));
}
