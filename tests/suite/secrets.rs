//! No output of a command that judges shows a Secret's value, wherever in the Secret it is and whatever is wrong there.

use crate::sandbox::Sandbox;

/// `hunter2`, `hunter3`, their base64 as far as it is the same, and a number.
const VALUES: [&str; 3] = ["hunter", "aHVudGVy", "8675309"];
const FORMATS: [&str; 4] = ["text", "json", "junit", "markdown"];

fn secret(metadata: &str, rest: &str) -> String {
    format!("{{apiVersion: v1, kind: Secret, metadata: {{name: s, {metadata}}}, {rest}}}")
}

fn last_applied(value: &str) -> String {
    format!(r#"annotations: {{kubectl.kubernetes.io/last-applied-configuration: '{{"data":{{"k":"{value}"}}}}'}}"#)
}

/// Gives the exit status.
#[track_caller]
fn assert_discreet(sandbox: &Sandbox, command: &str, formats: &[&str]) -> i32 {
    let outputs = formats.iter().map(|format| sandbox.sim(&format!("{command} --db :memory: --format {format}")));
    let statuses = outputs.map(|output| {
        let text = output.stdout + &output.stderr;
        let leak = text.lines().find(|line| VALUES.iter().any(|value| line.contains(value)));
        assert_eq!(leak, None, "{command}");
        output.status
    });
    statuses.max().unwrap()
}

/// The operator deploys one and then the other, and someone else keeps applying the first.
#[track_caller]
fn assert_history_is_discreet(old: &str, new: &str) {
    let sandbox = Sandbox::with(&format!(
        "events:
- {{type: deploy, objects: [{old}]}}
- {{type: deploy, objects: [{new}]}}
- {{type: write, manager: m, verb: apply, body: {old}}}
- {{type: redeploy}}
- {{type: write, manager: m, verb: update, body: {old}, timing: insist}}"
    ));
    sandbox.write("old.yaml", old);
    sandbox.write("new.yaml", new);
    assert_ne!(assert_discreet(&sandbox, "replay t.yaml", &FORMATS), 2, "{new}");
    // This one refuses some of the manifests as it reads them.
    assert_discreet(&sandbox, "check old.yaml new.yaml", &FORMATS);
}

#[test]
fn values_that_change_or_go() {
    for (old, new) in [
        ("data: {k: aHVudGVyMg==, old: aHVudGVyMg==}", "data: {k: aHVudGVyMw==}"),
        ("stringData: {k: hunter2, old: hunter2}", "stringData: {k: hunter3}"),
        ("immutable: true, stringData: {k: hunter2}", "immutable: true, stringData: {k: hunter3}"),
    ] {
        assert_history_is_discreet(&secret("", old), &secret("", new));
    }
}

#[test]
fn a_copy_in_the_last_applied_annotation() {
    let [old, new] =
        ["aHVudGVyMg==", "aHVudGVyMw=="].map(|it| secret(&last_applied(it), &format!("data: {{k: {it}}}")));
    assert_history_is_discreet(&old, &new);
    assert_history_is_discreet(&old, &secret("", "data: {k: aHVudGVyMw==}"));
}

#[test]
fn a_copy_in_another_tools_annotation() {
    let copy =
        |value| secret(&format!("annotations: {{kapp.k14s.io/original: {value}}}"), &format!("data: {{k: {value}}}"));
    assert_history_is_discreet(&copy("aHVudGVyMg=="), &copy("aHVudGVyMw=="));
}

#[test]
fn values_that_the_server_refuses_or_drops() {
    for wrong in [
        "data: {k: hunter2!}",
        "data: {k: 8675309}",
        "stringData: {k: 8675309}",
        "stringData: {k: [hunter2]}",
        "stringData: {k: {user: hunter2}}",
        "stringData: hunter2",
        "data: [hunter2]",
        "stringData: {'not a key': hunter2}",
        "type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: hunter2}",
        "type: kubernetes.io/dockercfg, stringData: {.dockercfg: '8675309'}",
        "dta: {k: aHVudGVyMg==}",
        "stringdata: {k: hunter2}",
    ] {
        assert_history_is_discreet(&secret("", "stringData: {k: hunter3}"), &secret("", wrong));
        assert_history_is_discreet(&secret("", wrong), &secret("", "stringData: {k: hunter3}"));
    }
}

#[test]
fn a_refused_patch_and_a_webhook() {
    let (object, target) = (secret("", "stringData: {k: hunter2}"), "target: {apiVersion: v1, kind: Secret, name: s}");
    let sandbox = Sandbox::with(&format!(
        "events:
- {{type: deploy, objects: [{object}]}}
- {{type: write, manager: m, verb: json-patch, {target}, body: [{{op: test, path: /data/k, value: hunter3}}]}}
- {{type: write, manager: m, verb: json-patch, {target}, body: [{{op: add, path: /no/k, value: hunter3}}]}}
- {{type: write, manager: m, verb: json-patch, {target}, body: [{{op: ad, path: /data/k, value: hunter3}}]}}
- {{type: write, manager: m, verb: json-patch, {target}, body: [{{op: add, path: /data/k, value: 8675309}}]}}
- {{type: write, manager: m, verb: merge-patch, {target}, body: {{stringData: {{pin: 8675309}}}}}}
- {{type: write, manager: m, verb: strategic-patch, {target}, body: {{stringData: {{$patch: wipe, k: hunter3}}}}}}
- {{type: webhook, name: w, kinds: [Secret], operations: [UPDATE], patch: {{data: {{k: aHVudGVyMw==, w: aHVudGVyMw==}}}}}}
- {{type: redeploy}}"
    ));
    assert_ne!(assert_discreet(&sandbox, "replay t.yaml", &FORMATS), 2);
}

#[test]
fn generated_histories() {
    let sandbox =
        Sandbox::with(&secret(&last_applied("aHVudGVyMg=="), "data: {k: aHVudGVyMg==}, stringData: {j: hunter3}"));
    let command = "fuzz t.yaml --seed 1 --cases 30 --strategy replace,deep-derivative,client-side-apply,set-fields";
    assert_eq!(assert_discreet(&sandbox, command, &FORMATS), 1);
}

#[cfg(unix)]
#[test]
fn every_file_that_holds_a_value_is_for_its_owner_only() {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::PermissionsExt;

    let sandbox = Sandbox::with(&secret("", "data: {k: aHVudGVyMg==}, stringData: {j: hunter3}"));
    let write_all = || {
        for command in [
            "fuzz t.yaml --seed 1 --cases 15 --strategy replace,deep-derivative --out out --db out/fuzz.db",
            "check t.yaml --strategy replace --db out/check.db --baseline out/baseline --update-baseline",
            "journal merge out/fuzz.db out/check.db --db out/merged.db",
            "journal prune --keep 1 --db out/merged.db",
            "report --db out/merged.db --out out/masked.html",
            "report --db out/merged.db --out out/shown.html --show-secrets",
        ] {
            let output = sandbox.sim(command);
            assert_ne!(output.status, 2, "{command}: {output:?}");
        }
        let mut files_with_values = Vec::new();
        for entry in fs::read_dir(sandbox.path("out")).unwrap() {
            let path = entry.unwrap().path();
            let text = String::from_utf8_lossy(&fs::read(&path).unwrap()).into_owned();
            if text.contains("hunter") || text.contains("aHVudGVy") {
                assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
                files_with_values.push(path);
            }
        }
        files_with_values
    };

    let mut traces = write_all();
    traces.retain(|path| path.extension().unwrap() == "json");
    assert!(!traces.is_empty());
    // A file that is replaced must not pass on its mode.
    for trace in &traces {
        fs::set_permissions(trace, Permissions::from_mode(0o644)).unwrap();
    }
    write_all();
}

#[test]
fn files_that_cannot_be_read() {
    let yaml = [
        "\"hunter2",
        "*hunter2",
        "@hunter2",
        "%hunter2",
        "!hunter!2 x",
        "hunter2: x",
        "[hunter2",
        "|hunter2",
        "\"\\hunter2\"",
        "{{ hunter2 }}",
        "'a' hunter2",
    ]
    .map(|value| format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: s}}\nstringData:\n  k: {value}\n"));
    let others = [
        r#"{"kind": "Secret", "stringData": {"k": "hunter2" "j": "hunter3"}}"#,
        "{kind: Secret, stringData: {k: hunter2}}",
        "{apiVersion: v1, kind: Secrets, stringData: {k: hunter2}}",
        "hunter2",
        "events: [{type: deploy, objects: [hunter2]}]",
    ];
    for text in yaml.iter().map(String::as_str).chain(others) {
        let sandbox = Sandbox::with(text);
        for command in ["replay t.yaml", "check t.yaml", "fuzz t.yaml --seed 1 --cases 1"] {
            assert_eq!(assert_discreet(&sandbox, command, &["text"]), 2, "{command}: {text}");
        }
    }
}

#[test]
fn a_stored_cause_that_quotes_a_secret_is_masked_when_it_is_read() {
    let deploy = |value| {
        let object = secret("", &format!("immutable: true, stringData: {{k: {value}}}"));
        format!("- {{type: deploy, objects: [{object}]}}\n")
    };
    let sandbox = Sandbox::with(&format!("events:\n{}{}", deploy("hunter2"), deploy("hunter3")));
    sandbox.sim("replay t.yaml --strategy merge-patch --db j.db");
    sandbox.database("j.db").execute("UPDATE field SET cause = 'had hunter2, got aHVudGVyMw=='", []).unwrap();
    let id = sandbox.rows("j.db", "id", "findings WHERE code = 'rejected'")[0].replace(['[', '"', ']'], "");
    let story = sandbox.sim(&format!("explain {id} --db j.db")).stdout;
    assert!(story.contains("had <secret>, got <secret>"), "{story}");
}
