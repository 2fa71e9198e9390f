//! `sim replay` and `sim strategies` on good input.

use serde_json::json;

use crate::sandbox::{KEY_REMOVED, Sandbox};

#[test]
fn every_trace_gives_what_it_expects() {
    let output = Sandbox::with_traces().sim("replay traces");
    assert_eq!(output.status, 0, "{}{}", output.stdout, output.stderr);
    insta::with_settings!({snapshot_path => "../../snapshots/reports", prepend_module_to_snapshot => false}, {
        insta::assert_snapshot!("all-traces", output.stdout);
    });
}

#[test]
fn one_trace_is_told_in_full() {
    let sandbox = Sandbox::with_traces();
    for name in ["node-selector-key-removed", "redeploy-keeps-server-defaults", "fallback-on-any-error-drops-sidecar"] {
        let report = sandbox.sim(&format!("replay traces/{name}.json")).stdout;
        insta::with_settings!({snapshot_path => "../../snapshots/reports", prepend_module_to_snapshot => false}, {
            insta::assert_snapshot!(name, report);
        });
    }
}

#[test]
fn the_exit_status_follows_expect_then_named_strategies() {
    let cases = [
        ("", "", 0),
        ("", "--strategy create-or-update", 0),
        ("", "--strategy create-or-update,deep-derivative", 1),
        ("", "--strategy create-or-update --strategy deep-derivative", 1),
        ("", "--strategy deep-derivative --ignore stale-field", 0),
        ("", "--strategy deep-derivative --ignore stale-field:configmap/app", 0),
        ("", "--strategy deep-derivative --ignore stale-field:ConfigMap/other", 1),
        ("", "--strategy deep-derivative --ignore stale-field:Secret --ignore clobbered", 1),
        ("deep-derivative: [stale-field]", "", 0),
        ("deep-derivative: [stale-field]", "--strategy deep-derivative", 0),
        ("deep-derivative: [stale-field]", "--ignore stale-field", 0),
        ("deep-derivative: [stale-field]", "--strategy replace", 1),
        ("deep-derivative: [stale-field, fight]", "", 1),
        ("deep-derivative: []", "", 1),
        ("deep-derivative: []", "--ignore stale-field", 0),
        ("deep-derivative: []", "--strategy create-or-update", 0),
    ];
    for (expect, flags, status) in cases {
        let output =
            Sandbox::with(&format!("{KEY_REMOVED}expect: {{{expect}}}")).sim(&format!("replay t.yaml {flags}"));
        assert_eq!(output.status, status, "{expect} {flags}: {output:?}");
    }
}

#[test]
fn it_fails_when_no_strategy_is_clean_unless_that_is_expected() {
    let invalid = KEY_REMOVED.replace("name: app", "name: Not_A_Name");
    let output = Sandbox::with(&invalid).sim("replay t.yaml");
    assert_eq!(output.status, 1);
    assert!(output.stdout.contains("FAILED t: no strategy is clean\n"), "{}", output.stdout);
    assert_eq!(Sandbox::with(&(invalid + "expect: {helm3: [rejected]}")).sim("replay t.yaml").status, 0);
}

#[test]
fn an_unmet_expectation_is_spelled_out_among_several_traces() {
    let sandbox = Sandbox::with(KEY_REMOVED);
    sandbox.write("u.yml", format!("{KEY_REMOVED}expect: {{deep-derivative: [fight]}}"));
    sandbox.write("README.md", "Not a trace.");
    let output = sandbox.sim("replay .");
    assert_eq!(output.status, 1);
    assert!(
        output.stdout.contains("FAILED u: deep-derivative shows stale-field, but `expect` says fight ["),
        "{output:?}"
    );
}

#[test]
fn json_has_the_promised_keys() {
    let mut report = Sandbox::with(KEY_REMOVED).sim("replay t.yaml --strategy deep-derivative --format json").json();
    for wording in ["cause", "fix"] {
        let field = report["runs"][0]["findings"][0]["fields"][0].as_object_mut().unwrap();
        assert_ne!(field.remove(wording).unwrap().as_str().unwrap(), "");
    }
    let finding =
        |event| json!([event, {"apiVersion": "v1", "kind": "ConfigMap", "namespace": "default", "name": "app"}]);
    let findings = report["runs"][0].as_object_mut().unwrap().remove("findings").unwrap();
    assert_eq!(json!([findings[0]["event"], findings[0]["object"]]), finding(1));
    assert_eq!(
        json!([findings[0]["code"], findings[0]["fields"]]),
        json!(["stale-field", [{"path": ".data.old", "value": "b"}]])
    );
    let run = json!({
        "trace": "t", "strategy": "deep-derivative", "fixedPoint": true,
        "writes": 1, "writesOnRedeploy": 0, "changed": 1, "reads": 4, "dryRuns": 0, "notes": [],
    });
    assert_eq!(report, json!({"version": 1, "runs": [run]}));
}

#[test]
fn max_reconciles_lets_a_loop_run_longer() {
    let sandbox = Sandbox::with(KEY_REMOVED);
    let writes = |flag| {
        sandbox.sim(&format!("replay t.yaml --strategy replace --format json {flag}")).json()["runs"][0]["writes"]
            .clone()
    };
    assert_eq!([writes(""), writes("--max-reconciles 10")], [12, 30]);
}

#[test]
fn secret_values_show_only_when_asked_for() {
    const VALUE: &str = "aHVudGVyMg==";
    let sandbox = Sandbox::with(
        &KEY_REMOVED
            .replace("ConfigMap", "Secret")
            .replace("mode: a", "mode: YQ==")
            .replace("old: b", &format!("old: {VALUE}")),
    );
    for format in ["text", "json"] {
        let output = sandbox.sim(&format!("replay t.yaml --format {format}"));
        assert!(output.stdout.contains(".data.old") && !format!("{output:?}").contains(VALUE), "{output:?}");
    }
    assert!(sandbox.sim("replay t.yaml --format json --show-secrets").stdout.contains(VALUE));
}

#[test]
fn a_refusal_does_not_give_away_a_secret() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {pin: 8675309}}";
    let events = format!(
        "events: [{{type: write, manager: m, verb: apply, body: {secret}}}, {{type: deploy, objects: [{secret}]}}]"
    );
    for format in ["text", "json"] {
        let output = Sandbox::with(&events).sim(&format!("replay t.yaml --format {format}"));
        assert!(output.stdout.contains("rejected") && !format!("{output:?}").contains("8675309"), "{output:?}");
    }
}

#[test]
fn control_characters_are_spelled_out() {
    let output =
        Sandbox::with(&format!("name: \"a\\e[2Jb\"\ndescription: \"c\\rd\"{KEY_REMOVED}")).sim("replay t.yaml");
    assert!(output.stdout.lines().any(|line| line == r"a\u{1b}[2Jb: c\rd"), "{output:?}");
}

#[test]
fn each_warning_is_told_once() {
    let stray = "- {type: write, manager: m, verb: delete, target: {apiVersion: v1, kind: ConfigMap, name: ap}}\n";
    let trace = KEY_REMOVED.replace("data: {mode: a}", "data: {mode: c, mode: a}, dat: 1") + stray;
    let output = Sandbox::with(&trace).sim("replay t.yaml");
    let warnings: Vec<_> = output.stderr.lines().collect();
    assert_eq!(warnings.len(), 3, "{warnings:?}");
    assert_eq!(warnings[0], "warning: t.yaml:4: the key \"mode\" is repeated, and the last one wins");
    assert!(warnings[1].starts_with("warning: t: ConfigMap default/app: unknown field \"dat\"; "));
    assert!(warnings[2].starts_with("warning: t: ConfigMap default/ap: ") && warnings[2].contains("404"));
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_verdict() {
    let sandbox = Sandbox::with(KEY_REMOVED);
    for format in ["text", "json", "junit", "markdown"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = sandbox.command(&format!("replay t.yaml --strategy replace --format {format}"));
        let output = command.stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(1), Vec::new()));
    }
}

#[test]
fn both_formats_list_every_strategy() {
    let sandbox = Sandbox::with("");
    let (text, json) = (sandbox.sim("strategies").stdout, sandbox.sim("strategies --format json").json());
    assert_eq!(json["strategies"].as_array().unwrap().len(), 26);
    for (index, name) in reconcile_sim::strategies().enumerate() {
        assert_eq!(json["strategies"][index]["name"], name);
        assert!(text.lines().any(|line| line.starts_with(&format!("{name}: "))), "{name}");
    }
}
