//! `sim explain`.

use crate::sandbox::{KEY_REMOVED, Sandbox};

/// The id of the first finding with this code in the default journal.
fn first(sandbox: &Sandbox, code: &str) -> String {
    let ids = sandbox.rows(".sim/journal.db", "id", &format!("findings WHERE code = '{code}' ORDER BY event LIMIT 1"));
    ids[0].trim_matches(['[', '"', ']']).into()
}

#[test]
fn the_five_core_bugs_are_told_from_the_journal_alone() {
    let bugs = [
        ("redeploy-keeps-server-defaults", "create-or-update", "needless-write"),
        ("strategic-patch-on-custom-resource", "strategic-merge", "rejected"),
        ("merge-fallback-replaces-lists", "strategic-merge-fallback", "clobbered"),
        ("foreign-metadata-survives-update", "replace", "clobbered"),
        ("max-surge-meets-default", "set-fields", "rejected"),
        ("update-strategy-spelled-out", "set-fields", "stale-field"),
        ("node-selector-key-removed", "deep-derivative", "stale-field"),
    ];
    for (trace, strategy, code) in bugs {
        let sandbox = Sandbox::with_traces();
        sandbox.sim(&format!("replay traces/{trace}.json --strategy {strategy}"));
        std::fs::remove_dir_all(sandbox.path("traces")).unwrap();
        let output = sandbox.sim(&format!("explain {}", first(&sandbox, code)));
        assert_eq!((output.status, output.stderr.as_str()), (0, ""));
        insta::with_settings!({snapshot_path => "../../snapshots/explain", prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(trace, output.stdout);
        });
    }
}

#[test]
fn a_webhook_is_named_as_the_stage_that_changed_a_field() {
    let sandbox = Sandbox::with(
        "events:
        - {type: webhook, name: mirror, kinds: [ConfigMap], operations: [CREATE, UPDATE], patch: {data: {mode: b}}}
        - {type: deploy, objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {mode: a}}]}",
    );
    sandbox.sim("replay t.yaml --strategy deep-equal");
    let story = sandbox.sim(&format!("explain {} --format json", first(&sandbox, "needless-write"))).json();
    let field = &story["finding"]["fields"][0];
    let stages = serde_json::json!([{"stage": "request", "value": "a"}, {"stage": "webhook mirror", "value": "b"}]);
    assert_eq!((&field["wanted"], &field["stages"], &field["stored"]), (&"a".into(), &stages, &"b".into()));
}

#[test]
fn the_clean_strategies_are_the_same_whether_the_journal_has_them_or_not() {
    let clean = |flags: &str| {
        let sandbox = Sandbox::with(KEY_REMOVED);
        sandbox.sim(&format!("replay t.yaml {flags}"));
        let story = sandbox.sim(&format!("explain {} --format json", first(&sandbox, "stale-field"))).json();
        story["finding"]["cleanStrategies"].as_array().unwrap().clone()
    };
    let stored = clean("");
    assert!(stored.contains(&"create-or-update".into()) && !stored.contains(&"deep-derivative".into()));
    assert_eq!(stored, clean("--strategy deep-derivative"));
}

#[test]
fn a_code_is_described_without_a_journal() {
    let sandbox = Sandbox::with(KEY_REMOVED);
    assert!(sandbox.sim("explain fight").stdout.contains("Leave the field to one of them"));
    assert_eq!(sandbox.sim("explain healed-late --format json").json()["description"]["code"], "healed-late");
    sandbox.sim("explain stale-feild").assert_refused("did you mean \"stale-field\"");
    sandbox.sim("replay t.yaml");
    sandbox.sim("explain 00000000").assert_refused("has no finding 00000000");
}
