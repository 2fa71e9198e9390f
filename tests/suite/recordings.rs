//! The forms that a cluster's record comes in, all made from one audit log.

use std::io::{Read, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde_json::{Value, json};

use crate::sandbox::{Output, Sandbox};

fn events() -> Vec<Value> {
    let mut text = String::new();
    GzDecoder::new(&include_bytes!("../fixtures/faults.jsonl.gz")[..]).read_to_string(&mut text).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The writes to the two ConfigMaps, which show a loop and a loss.
fn few_events() -> Vec<Value> {
    let is_wanted = |it: &Value| ["routes", "settings"].iter().any(|name| it["objectRef"]["name"] == *name);
    events().into_iter().filter(|it| is_wanted(it) && it["responseObject"].is_object() && it["verb"] != "get").collect()
}

fn each(records: &[Value], form: impl Fn(&Value) -> Value) -> Vec<Value> {
    records.iter().map(form).collect()
}

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

fn indented(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record:#}\n")).collect()
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut archive = GzEncoder::new(Vec::new(), Compression::fast());
    archive.write_all(bytes.as_ref()).unwrap();
    archive.finish().unwrap()
}

fn audit(files: &[&[u8]]) -> Output {
    let (sandbox, names) = (Sandbox::with(""), ["a.log", "b.log"]);
    names.iter().zip(files).for_each(|(name, content)| sandbox.write(name, content));
    sandbox.sim(&format!("audit --format json --db :memory: {}", names[..files.len()].join(" ")))
}

/// Each as `code name count`.
fn findings(output: &Output) -> Vec<String> {
    let report = output.json();
    let all = report["runs"].as_array().unwrap().iter().flat_map(|run| run["findings"].as_array().unwrap());
    let line = |it: &Value| format!("{} {} {}", it["code"], it["object"]["name"], it["count"]).replace('"', "");
    let mut found: Vec<_> = all.map(line).collect();
    found.sort();
    found
}

const FOUND: [&str; 2] = ["clobbered settings 1", "hot-loop routes 16"];
/// A watch cannot tell a creation from an object that was there.
const WATCHED: [&str; 2] = ["clobbered settings 1", "hot-loop routes 15"];

fn aks_row(event: &Value, cell: fn(&Value) -> Value) -> Value {
    json!({
        "AuditId": event["auditID"], "Stage": event["stage"], "Verb": event["verb"], "RequestUri": event["requestURI"],
        "UserAgent": event["userAgent"], "TimeGenerated": "2030-01-01T00:00:00Z",
        "StageReceivedTime": event["stageTimestamp"], "User": cell(&event["user"]),
        "ObjectRef": cell(&event["objectRef"]), "ResponseStatus": cell(&event["responseStatus"]),
        "RequestObject": "skipped-too-big-size-object", "ResponseObject": cell(&event["responseObject"]),
    })
}

fn gke_entry(event: &Value) -> Value {
    let part = |key: &str| event["objectRef"][key].as_str();
    let (group, verb) = (part("apiGroup").unwrap_or("core"), event["verb"].as_str().unwrap());
    let namespace = part("namespace").map(|namespace| format!("namespaces/{namespace}"));
    let path =
        [Some(group), part("apiVersion"), namespace.as_deref(), part("resource"), part("name"), part("subresource")];
    let [request, response] = ["requestObject", "responseObject"].map(|key| {
        let mut body = event[key].as_object()?.clone();
        body.insert("@type".into(), "k8s.io/Patch".into());
        Some(body)
    });
    let code = match event["responseStatus"]["code"].as_u64().unwrap() {
        ..400 => 0,
        409 => 10,
        _ => 3,
    };
    json!({"insertId": event["auditID"], "timestamp": event["stageTimestamp"], "protoPayload": {
        "serviceName": "k8s.io", "methodName": format!("io.k8s.{group}.v1.{}.{verb}", part("resource").unwrap_or("")),
        "resourceName": path.into_iter().flatten().collect::<Vec<_>>().join("/"), "status": {"code": code},
        "authenticationInfo": {"principalEmail": event["user"]["username"]},
        "requestMetadata": {"callerSuppliedUserAgent": event["userAgent"]}, "request": request, "response": response,
    }})
}

#[test]
fn every_export_and_encoding_gives_the_same_report() {
    let events = few_events();
    let (plain, backwards) = (lines(&events), events.iter().rev().cloned().collect::<Vec<_>>());
    let messages = each(&events, |it| json!({"timestamp": 1, "message": it.to_string()}));
    let delivery = |part: &[Value]| gzip(json!({"messageType": "DATA_MESSAGE", "logEvents": part}).to_string());
    let row = |it: &Value| json!([{"field": "@ptr", "value": "a"}, {"field": "@message", "value": it.to_string()}]);
    let records = each(&events, |it| json!({"category": "kube-audit", "properties": {"log": it.to_string()}}));
    let with_commas = |records: &[Value]| lines(records).trim_end().replace('\n', ",\n");
    let texts = [
        ("backwards", lines(&backwards)),
        ("indented", indented(&events)),
        ("Windows", format!("\u{feff}{}", plain.replace('\n', "\r\n"))),
        ("a list with one a line", format!("[{}]", with_commas(&events))),
        ("a webhook's batch", lines(&[json!({"kind": "EventList", "items": events})])),
        ("EKS filter-log-events", indented(&[json!({"events": messages, "searchedLogStreams": []})])),
        ("EKS Insights", indented(&[json!({"results": each(&events, row), "status": "Complete"})])),
        ("EKS Insights console", indented(&[each(&events, |it| json!({"@message": it})).into()])),
        ("EKS to S3", events.iter().map(|it| format!("2026-01-31T09:00:00.000Z {it}\n")).collect()),
        ("AKS records", lines(&records)),
        ("AKS Event Hubs", format!("{{\"records\": [\n{}\n]}}", with_commas(&records))),
        ("AzureDiagnostics", indented(&[each(&events, |it| json!({"log_s": it.to_string()})).into()])),
        ("AKSAudit", lines(&each(&events, |it| aks_row(it, Value::clone)))),
        ("AKSAudit by query", indented(&[each(&events, |it| aks_row(it, |cell| cell.to_string().into())).into()])),
    ];
    let binaries = [
        ("gzip", gzip(&plain)),
        ("UTF-16", format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("EKS subscription", messages.chunks(5).flat_map(delivery).collect()),
    ];
    let expected = audit(&[plain.as_bytes()]);
    assert_eq!((findings(&expected), expected.stderr.as_str()), (FOUND.map(String::from).into(), ""));
    for (form, content) in texts.map(|(form, text)| (form, text.into_bytes())).into_iter().chain(binaries) {
        let output = audit(&[&content]);
        assert_eq!(output, expected, "{form}");
    }
}

#[test]
fn gke_gives_every_finding() {
    let events = events();
    let (expected, entries) = (findings(&audit(&[lines(&events).as_bytes()])), each(&events, gke_entry));
    for text in [lines(&entries), indented(&[entries.into()])] {
        let output = audit(&[text.as_bytes()]);
        assert_eq!(findings(&output), expected);
        assert!(!output.stderr.contains("skipped"), "{}", output.stderr);
    }
}

#[test]
fn an_entry_that_gke_labels_as_a_dry_run_is_no_write() {
    let entries = each(&few_events(), gke_entry);
    let with_copies = |labels: Value| {
        let copies = each(&entries, |entry| {
            let mut copy = entry.clone();
            copy["insertId"] = format!("copy-of-{}", entry["insertId"]).into();
            copy["labels"] = labels.clone();
            copy
        });
        audit(&[(lines(&entries) + &lines(&copies)).as_bytes()])
    };
    let plain = audit(&[lines(&entries).as_bytes()]);
    assert_eq!(with_copies(json!({"command.gke.io/dryRun": "All"})), plain);
    assert_ne!(with_copies(json!({"authorization.k8s.io/decision": "allow"})), plain);
}

fn watch() -> Vec<Value> {
    let kind = |it: &Value| if it["verb"] == "create" { "ADDED" } else { "MODIFIED" };
    each(&few_events(), |it| json!({"type": kind(it), "object": it["responseObject"]}))
}

#[test]
fn a_watch_is_read_with_or_without_its_events() {
    let (events, objects) = (watch(), each(&watch(), |it| it["object"].clone()));
    for text in [lines(&events), indented(&events), lines(&objects), indented(&objects)] {
        assert_eq!(findings(&audit(&[text.as_bytes()])), WATCHED);
    }
}

#[test]
fn files_may_overlap_and_come_in_any_order() {
    for (records, expected) in [(few_events(), FOUND), (watch(), WATCHED)] {
        let [early, late] = [&records[..records.len() - 3], &records[3..]].map(lines);
        assert_eq!(findings(&audit(&[late.as_bytes(), early.as_bytes()])), expected);
    }
    assert_eq!(findings(&audit(&[lines(&watch()).as_bytes(), lines(&few_events()).as_bytes()])), FOUND);
}

#[test]
fn what_is_cut_or_too_large_is_skipped_with_a_warning() {
    let (events, log) = (few_events(), lines(&few_events()));
    let (archive, document) = (gzip(log.repeat(2)), indented(&[[&events[..], &events[..1]].concat().into()]));
    let cases = [
        (format!("{log}{}", &log[..99]).into_bytes(), format!("the first is line {}", events.len() + 1)),
        (format!("{}\n{{\"kind\":[\n{log}", &log[40..99]).into(), "skipped 2 lines".into()),
        (format!("{log}{}\n", "x".repeat(17 << 20)).into(), "skipped 1 line".into()),
        (format!("{}\n{log}", "[".repeat(9999)).into(), "skipped 1 line".into()),
        (document[..document.len() - 99].into(), "skipped 1 line".into()),
        (archive[..archive.len() - 20].into(), "the archive is cut off".into()),
    ];
    for (content, warning) in cases {
        let output = audit(&[&content]);
        assert_eq!(findings(&output), FOUND, "{warning}");
        assert!(output.stderr.contains("a.log") && output.stderr.contains(&warning), "{} {warning}", output.stderr);
    }
}

#[test]
fn a_file_of_another_kind_is_refused_with_what_it_looks_like() {
    let reads: Vec<_> = events().into_iter().filter(|it| it["verb"] == "get").collect();
    let cases: [(&[u8], _); 11] = [
        (b"", "it is empty"),
        (b"apiVersion: v1\nkind: ConfigMap\n", "YAML"),
        (br#"{"apiVersion": "v1", "kind": "ConfigMap"}"#, "a manifest"),
        (br#"{"events": [{"type": "redeploy"}]}"#, "a trace"),
        (br#"{"events": [{"message": "{\"auditID\":"#, "an export that is cut"),
        (b"NAME READY\nweb 1/1\n", "a table of kubectl's"),
        (b"AuditId,Verb,Stage\n", "CSV"),
        (b"PK\x03\x04", "an archive other than gzip"),
        (&gzip(gzip("{}")), "gzipped twice"),
        (&vec![0; 17 << 20], "binary data"),
        (&lines(&reads).into_bytes(), "there is no write in it"),
    ];
    cases.iter().for_each(|(content, look)| audit(&[content]).assert_refused(look));
}

/// Six like writes, two seconds apart.
fn repeated(fields: &Value) -> Vec<Value> {
    let name = fields["objectRef"]["name"].as_str().unwrap();
    let event = |count| {
        let mut event = json!({"auditID": format!("{name}{count}"), "stage": "ResponseComplete",
            "stageTimestamp": format!("2026-01-31T09:00:{:02}Z", count * 2), "user": {"username": "system:operator"}});
        event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        event
    };
    (0..6).map(event).collect()
}

#[test]
fn refusals_in_a_namespace_that_is_being_deleted_are_no_finding() {
    for (reason, status) in [("NamespaceTerminating", 0), ("Other", 1)] {
        let log = repeated(&json!({"verb": "create", "objectRef": {"resource": "pods", "name": "db-0"},
            "responseStatus": {"code": 403, "details": {"causes": [{"reason": reason}]}}}));
        assert_eq!(audit(&[lines(&log).as_bytes()]).status, status);
    }
}

#[test]
fn endpoints_may_change_as_quickly_as_a_status() {
    let mut events = few_events();
    events.retain(|it| it["objectRef"]["name"] == "routes");
    for (moves_addresses, status) in [(true, 0), (false, 1)] {
        for (count, event) in events.iter_mut().enumerate() {
            event["objectRef"]["resource"] = "endpoints".into();
            let metadata = json!({"name": "routes", "annotations": {"at": event["stageTimestamp"]},
                "resourceVersion": event["responseObject"]["metadata"]["resourceVersion"]});
            let subsets = json!([{"addresses": [{"ip": format!("10.0.0.{}", count * usize::from(moves_addresses))}]}]);
            event["responseObject"] = json!({"kind": "Endpoints", "metadata": metadata, "subsets": subsets});
        }
        assert_eq!(audit(&[lines(&events).as_bytes()]).status, status);
    }
}

#[test]
fn a_secrets_value_reaches_no_journal_or_report() {
    let (plain, encoded) = ("hunter2-marker!", BASE64_STANDARD.encode("hunter2-marker!"));
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "data": {"password": encoded}, "metadata": {
        "name": "same", "resourceVersion": "7", "annotations": {"copy": format!("{{\"password\": \"{plain}\"}}")}}});
    let to = |name| json!({"apiVersion": "v1", "resource": "secrets", "namespace": "shop", "name": name});
    let refused = |name, code, message: &str, body| {
        json!({"verb": "patch", "objectRef": to(name), "requestObject": body,
            "responseStatus": {"code": code, "message": message}})
    };
    let writes = [
        json!({"verb": "update", "objectRef": to("same"), "requestObject": secret, "responseObject": secret}),
        refused("merged", 422, &format!("Invalid value: {plain}"), json!({"stringData": {"password": plain}})),
        refused("hooked", 409, &format!("admission webhook \"a\" denied {plain}"), Value::Null),
        refused("denied", 403, "secrets \"denied\" is forbidden: User \"a\" cannot patch", Value::Null),
        refused("added", 400, &encoded, json!([{"op": "add", "path": "/data/password", "value": encoded}])),
    ];
    let sandbox = Sandbox::with("");
    sandbox.write("a.log", writes.iter().map(|write| lines(&repeated(write))).collect::<String>());
    let mut told = String::new();
    for format in ["text", "json", "junit", "markdown"] {
        told += &sandbox.sim(&format!("audit a.log --show-secrets --format {format}")).stdout;
    }
    told += &sandbox.sim("log --run 1 --show-secrets --format json").stdout;
    sandbox.sim("report --show-secrets --out page.html");
    told.extend(["page.html", ".sim/journal.db"].map(|name| String::from_utf8_lossy(&sandbox.read(name)).into_owned()));
    assert!(["needless-write", "cannot patch", "secret0000000001"].iter().all(|text| told.contains(text)));
    assert!(!told.contains(plain) && !told.contains(&encoded));
}

/// As EKS logs them: ConfigMaps and custom resources without bodies.
fn at_mixed_levels() -> Sandbox {
    let mut events = events();
    for event in events.iter_mut().filter(|it| it["objectRef"]["resource"] != "deployments") {
        event.as_object_mut().unwrap().retain(|key, _| !key.ends_with("Object"));
    }
    let sandbox = Sandbox::with("");
    sandbox.write("mixed.log", lines(&events));
    sandbox
}

#[test]
fn a_write_of_unknown_effect_is_no_no_op() {
    let sandbox = at_mixed_levels();
    sandbox.sim("audit mixed.log");
    assert_eq!(sandbox.sim("log --object node/node-1").stdout.matches("does not show").count(), 8);
    assert_eq!(sandbox.sim("log --object node/node-1 --no-ops").stdout, "No write matches.\n");
    sandbox.sim("show node/node-1").assert_refused("the log does not show what write");

    let mut events = few_events();
    let last = events.iter_mut().rfind(|it| it["objectRef"]["name"] == "routes").unwrap();
    last["responseObject"] = Value::Null;
    sandbox.write("a.log", lines(&events));
    sandbox.sim("audit a.log");
    let output = sandbox.sim("show configmap/routes");
    assert!(output.stdout.contains("name: routes") && output.stderr.contains("goes by an earlier write"), "{output:?}");
}

/// The keys of all maps, with the items of each list laid over each other.
fn keys(value: &Value, path: &str) -> Vec<String> {
    match value {
        Value::Object(map) => map.iter().flat_map(|(key, inner)| keys(inner, &format!("{path}.{key}"))).collect(),
        Value::Array(items) => items.iter().flat_map(|item| keys(item, &format!("{path}[]"))).collect(),
        _ => vec![format!("{path}\n")],
    }
}

#[test]
fn the_reports_on_a_log_of_mixed_levels() {
    let sandbox = at_mixed_levels();
    for format in ["text", "json", "junit", "markdown"] {
        let output = sandbox.sim(&format!("audit mixed.log --format {format}"));
        let shape = || std::collections::BTreeSet::from_iter(keys(&output.json(), "")).into_iter().collect();
        let report = if format == "json" { shape() } else { output.stdout.clone() };
        insta::with_settings!({snapshot_path => "../../snapshots/reports", prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(format!("audit-{format}"), report);
        });
    }
}
