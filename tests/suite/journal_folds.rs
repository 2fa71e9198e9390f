//! What a journal tells of objects that a run did not make, of writes that runs share, and beside a damaged run.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::sandbox::{KEY_REMOVED, Sandbox};

fn with_existing_objects() -> Sandbox {
    let sandbox = Sandbox::with(include_str!("../fixtures/existing-objects.yaml"));
    assert_eq!(sandbox.sim("replay t.yaml --strategy helm3 --db j.db").status, 0);
    sandbox
}

#[track_caller]
fn read(sandbox: &Sandbox, command: &str) -> Value {
    sandbox.sim(&format!("{command} --db j.db --format json")).json()
}

#[test]
fn patches_fold_to_the_object_whether_or_not_groups_are_told_apart() {
    let sandbox = with_existing_objects();
    for key in ["kind || name", "api_version || kind || name"] {
        let mut objects = BTreeMap::<String, Value>::new();
        for row in sandbox.rows("j.db", &format!("{key}, kind, name, seq, json(patch)"), "writes ORDER BY seq") {
            let (key, kind, name, seq, patch): (_, String, String, usize, json_patch::Patch) =
                serde_json::from_str(&row).unwrap();
            let object = objects.entry(key).or_default();
            json_patch::patch(object, &patch).unwrap();
            assert_eq!(*object, read(&sandbox, &format!("show {kind}/{name} --at {seq} --show-managed-fields")));
            assert!(object["metadata"]["uid"].is_string(), "{object}");
        }
    }
    assert_eq!(read(&sandbox, "show event/e")["metadata"]["labels"], json!({"first": "a", "second": "b"}));
}

#[test]
fn a_first_write_is_credited_only_with_what_it_changed() {
    let sandbox = with_existing_objects();
    let writes = &read(&sandbox, "log --object namespace")["writes"];
    assert_eq!(writes[0]["changes"], json!([{"path": ".metadata.labels.team", "old": null, "new": "a"}]));
    assert_eq!(writes[1]["changes"], json!([]));
    let fields = &read(&sandbox, "show namespace/default --fields")["fields"];
    let setter =
        |path: &str| &fields.as_array().unwrap().iter().find(|field| field["path"] == path).unwrap()["manager"];
    assert_eq!([setter(".metadata.labels.team"), setter(".status.phase")], ["admin", "(before the run)"]);
}

#[test]
fn a_journal_of_format_1_that_lacks_an_objects_start_shows_what_was_written() {
    let sandbox = Sandbox::with("");
    let fixture = include_bytes!("../fixtures/journal-1-existing-objects.db");
    sandbox.write("j.db", fixture);
    for command in ["log --run 1", "report --out page.html", "show namespace/default"] {
        let output = sandbox.sim(&format!("{command} --db j.db"));
        assert!(output.status == 0 && output.stderr.contains("lacks the start of Namespace default"), "{output:?}");
    }
    assert_eq!(read(&sandbox, "show namespace/default")["metadata"]["labels"], json!({"team": "a"}));
    assert_eq!(read(&sandbox, "show event/e"), read(&with_existing_objects(), "show event/e"));
    assert!(sandbox.read("j.db") == fixture);
}

#[test]
fn a_damaged_run_hides_no_other() {
    for damage in [
        "UPDATE write SET patch = 1000 WHERE run = 2",
        "UPDATE write SET patch = 1001 WHERE run = 2 AND seq = 0",
        "UPDATE write SET verb = 'x' WHERE run = 2",
    ] {
        let sandbox = Sandbox::with(KEY_REMOVED);
        for _ in 0..2 {
            sandbox.sim("replay t.yaml --strategy deep-derivative --db j.db");
        }
        let id = read(&sandbox, "log")["runs"][0]["findings"][0]["id"].take();
        let bodies = r#"INSERT INTO body VALUES (1000, x'00', '{'),
            (1001, x'01', '[{"op":"replace","path":"","value":{}},{"op":"remove","path":"/a"}]')"#;
        sandbox.database("j.db").execute_batch(&format!("{bodies}; {damage}")).unwrap();

        let explain = format!("explain {}", id.as_str().unwrap());
        for (command, shown) in [
            ("log --object configmap/app", "run 1: "),
            ("log --writer operator", "run 1: "),
            ("show configmap/app", "mode: a"),
            (&explain, "run 1: "),
            ("report --out page.html", ""),
        ] {
            let output = sandbox.sim(&format!("{command} --db j.db"));
            assert!(output.status == 0 && output.stdout.contains(shown), "{damage}, {command}: {output:?}");
            assert!(output.stderr.contains("run 2 is damaged"), "{damage}, {command}: {output:?}");
        }
        assert!(String::from_utf8(sandbox.read("page.html")).unwrap().contains(r#""damagedRuns":[2]"#));
        sandbox.sim("log --run 2 --db j.db").assert_refused("damaged");

        sandbox.database("j.db").execute_batch("UPDATE field SET course = 1000 WHERE remark = 1").unwrap();
        assert_eq!(read(&sandbox, "log")["runs"][0]["run"], 2);
    }
}

/// Each writer updates one ConfigMap 8 times to no effect, and before each someone creates another object.
fn audited(writers: usize) -> Sandbox {
    let mut lines = Vec::new();
    for number in 0..16 * writers {
        let (verb, name, writer) = match number % 2 {
            0 => ("create", format!("other-{number}"), "bystander".into()),
            _ => ("update", "shared".into(), format!("writer-{}", number / 2 % writers)),
        };
        let body = json!({"apiVersion": "v1", "kind": "ConfigMap",
            "metadata": {"name": name, "namespace": "default", "uid": name, "resourceVersion": "1"}});
        let time = format!("2026-01-01T00:00:{:02}.{:02}0000Z", number / 100, number % 100);
        let event = json!({"kind": "Event", "apiVersion": "audit.k8s.io/v1", "level": "RequestResponse",
            "auditID": format!("id-{number}"), "stage": "ResponseComplete", "verb": verb,
            "requestURI": format!("/api/v1/namespaces/default/configmaps/{name}"), "user": {"username": writer},
            "objectRef": {"resource": "configmaps", "namespace": "default", "name": name, "apiVersion": "v1"},
            "responseStatus": {"code": 200}, "requestObject": body, "responseObject": body,
            "requestReceivedTimestamp": time, "stageTimestamp": time});
        lines.push(event.to_string());
    }
    let sandbox = Sandbox::with("");
    sandbox.write("log.jsonl", lines.join("\n"));
    assert_eq!(sandbox.sim("audit log.jsonl --db j.db").status, 1);
    sandbox
}

#[test]
fn a_write_is_stored_once_however_many_writers_runs_have_it() {
    let sandbox = audited(40);
    assert_eq!(sandbox.rows("j.db", "count(*)", "write"), ["[640]"]);
    assert_eq!(sandbox.rows("j.db", "count(*), max(seq)", "writes WHERE run > 1 GROUP BY run"), ["[320,319]"; 40]);

    let listed = read(&sandbox, "log --run 2 --limit 1000")["writes"].take();
    let listed = listed.as_array().unwrap().iter().map(|it| json!([it["run"], it["seq"], it["auditId"]]).to_string());
    let rows = sandbox.rows("j.db", "run, seq, audit_id", "writes WHERE run = 2 ORDER BY seq");
    assert_eq!(listed.collect::<Vec<_>>(), rows);
    assert_eq!(rows[3], r#"[2,3,"id-7"]"#);

    let run = &read(&sandbox, "log")["runs"][40];
    let story = read(&sandbox, &format!("explain {}", run["findings"][0]["id"].as_str().unwrap()));
    assert_eq!((&story["finding"]["write"]["manager"], &run["writes"]), (&run["writer"], &json!(320)));
}

#[test]
fn shared_writes_outlast_a_merge_and_a_prune() {
    let sandbox = audited(3);
    let writes = |db, run| sandbox.rows(db, "seq, audit_id, patch", &format!("writes WHERE run = {run} ORDER BY seq"));
    sandbox.write("t.yaml", KEY_REMOVED);
    sandbox.sim("replay t.yaml --strategy helm3 --db all.db");
    sandbox.sim("journal merge j.db --db all.db");
    assert_eq!(sandbox.sim("journal prune --keep 1 --db all.db").status, 0);
    assert_eq!(sandbox.rows("all.db", "run", "runs"), ["[2]", "[5]"]);
    assert_eq!((writes("all.db", 5).len(), writes("all.db", 5)), (24, writes("j.db", 4)));

    sandbox.sim("replay t.yaml --strategy helm3 --db all.db");
    sandbox.sim("journal prune --keep 1 --db all.db");
    assert_eq!(sandbox.rows("all.db", "run", "writes GROUP BY run"), ["[6]"]);
}

#[test]
fn show_fields_tells_what_was_sent_among_many_keys() {
    let data: BTreeMap<_, _> = (0..3000).map(|number| (format!("k{number}"), "v")).collect();
    let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": data});
    let sandbox = Sandbox::with(&json!({"events": [{"type": "deploy", "objects": [object]}]}).to_string());
    sandbox.sim("replay t.yaml --strategy helm3 --db j.db");
    let fields = read(&sandbox, "show configmap/a --fields")["fields"].take();
    let filled_in = fields.as_array().unwrap().iter().filter(|field| field["filledIn"] == true);
    let paths: Vec<_> = filled_in.map(|field| &field["path"]).collect();
    assert_eq!(paths, [".metadata.creationTimestamp", ".metadata.uid"]);
}

#[test]
fn a_trace_without_events_is_warned_of() {
    let output = Sandbox::with("events: []").sim("replay t.yaml --strategy helm3 --db :memory:");
    assert!(output.stderr.contains("t: the trace has no events"), "{output:?}");
}
