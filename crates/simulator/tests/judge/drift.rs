//! What is missed, stale or left from an earlier version once an object has settled.

use reconcile_sim_apiserver::Verb;
use reconcile_sim_simulator::Timing;

use crate::scenario::*;

#[test]
fn stored_is_compared_with_stored() {
    let manifest = container(
        "resources: {limits: {cpu: 1000m}}, tty: false, args: [], env: [{name: E, value: ''}], ports: [{containerPort: 80}]",
    );
    assert_eq!(codes("hash-annotation", &[deploy(&manifest)]), NONE);
}

#[test]
fn what_the_server_fills_in_is_not_wanted() {
    let manifest = deployment("", "");
    assert_eq!(codes("hash-annotation", &[deploy(&manifest), patch(&manifest, "spec: {replicas: 7}")]), NONE);
    let service = object("v1", "Service", "spec: {type: NodePort, clusterIP: '', ports: [{port: 80, nodePort: 0}]}");
    assert_eq!(codes("hash-annotation", &[deploy(&service)]), NONE);
}

#[test]
fn a_dropped_zero_wants_the_field_absent() {
    let manifest = deployment("paused: false", "");
    let events = [deploy(&manifest), patch(&manifest, "spec: {paused: true}")];
    assert_eq!(paths("hash-annotation", "missed-update", &events), [".spec.paused"]);
}

#[test]
fn a_pruned_value_is_missed_unless_it_is_empty() {
    let missed = |pod| paths("hash-annotation", "missed-update", &[deploy(&deployment("", pod))]);
    assert_eq!(missed("typo: {a: 1}"), ["POD.typo"]);
    assert_eq!(missed("tolerations: [{operator: Exists, typo: 1}]"), ["POD.tolerations"]);
    assert_eq!(missed("typo: {}, other: [], third: 0"), NONE);
}

#[test]
fn a_wanted_empty_map_asks_only_for_a_map() {
    let manifest = deployment("", "volumes: [{name: v, emptyDir: {}}]");
    let events = [
        deploy(&manifest),
        patch(&manifest, "spec: {template: {spec: {volumes: [{name: v, emptyDir: {medium: Memory}}]}}}"),
    ];
    assert_eq!(codes("hash-annotation", &events), NONE);
}

#[test]
fn only_the_order_of_wanted_items_counts() {
    let manifest = container("env: [{name: A}, {name: B}]");
    let reorder = |env: &str| {
        let body = parse(&format!("[{{op: add, path: /spec/template/spec/containers/0/env, value: {env}}}]"));
        paths(
            "hash-annotation",
            "missed-update",
            &[deploy(&manifest), write(Verb::JsonPatch, &manifest, body, Timing::Once)],
        )
    };
    assert_eq!(reorder("[{name: B}, {name: A}]"), ["C.env"]);
    assert_eq!(reorder("[{name: A}, {name: X}, {name: B}]"), NONE);
}

#[test]
fn a_set_has_no_order() {
    let manifest = config("metadata: {finalizers: [a.b/c, d.e/f]}");
    let swap = write(Verb::MergePatch, &manifest, parse("metadata: {finalizers: [d.e/f, a.b/c]}"), Timing::Once);
    assert_eq!(codes("hash-annotation", &[deploy(&manifest), swap]), NONE);
}

#[test]
fn repeated_keys_are_numbered() {
    let events = [deploy(&container("env: [{name: A}, {name: A, value: z}]")), deploy(&container("env: [{name: A}]"))];
    assert_eq!(paths("deep-derivative", "stale-field", &events), [r#"C.env[name="A"]#2"#]);
}

#[test]
fn a_webhook_excuses_the_value_that_it_set() {
    let events = [
        webhook("ConfigMap", true, "data: {a: hooked}"),
        deploy(&config("data: {a: '1'}")),
        deploy(&config("data: {a: '2'}")),
    ];
    assert_eq!(codes("dry-run-apply", &events), NONE);
}

#[test]
fn a_list_without_keys_is_stale_only_if_its_surplus_was_wanted() {
    let (long, short) = (container("args: [a, b]"), container("args: [a]"));
    assert_eq!(codes("deep-derivative", &[deploy(&long), deploy(&short)]), ["stale-field"]);
    let append = patch(&short, "spec: {template: {spec: {containers: [{name: c, args: [a, z]}]}}}");
    assert_eq!(codes("deep-derivative", &[deploy(&short), append.clone()]), ["missed-update"]);
    // Putting it back clobbers nothing.
    assert_eq!(codes("dry-run-apply", &[deploy(&short), append]), NONE);
}

#[test]
fn stale_goes_back_through_every_version() {
    let versions = ["data: {a: '1', k: '1'}", "data: {k: '2'}", "data: {k: '3'}"].map(|data| deploy(&config(data)));
    let run = play("set-fields", &versions);
    assert_eq!(
        run.findings.iter().map(|finding| (finding.code.name(), finding.event)).collect::<Vec<_>>(),
        [("stale-field", 1), ("stale-field", 2)]
    );
}

#[test]
fn a_default_that_was_spelled_out_is_not_stale() {
    let history =
        |limit: &str| [deploy(&deployment(&format!("revisionHistoryLimit: {limit}"), "")), deploy(&deployment("", ""))];
    assert_eq!(paths("set-fields", "stale-field", &history("3")), [".spec.revisionHistoryLimit"]);
    assert_eq!(paths("set-fields", "stale-field", &history("10")), NONE);
}

#[test]
fn naming_a_field_excuses_it_only_after_the_operator_first_wanted_it() {
    let (with, without) = (config("data: {a: '1', k: v}"), config("data: {k: v}"));
    let named_since = [deploy(&with), patch(&with, "data: {a: '1'}"), deploy(&without)];
    assert_eq!(paths("set-fields", "stale-field", &named_since), NONE);
    let adopted = [write(Verb::Create, &with, with.clone(), Timing::Once), deploy(&with), deploy(&without)];
    assert_eq!(paths("server-side-apply", "stale-field", &adopted), [".data.a"]);
    assert!(first_cause("server-side-apply", "stale-field", &adopted).contains("`other` set it too and still owns it"));
}

#[test]
fn stale_follows_the_servers_aliases() {
    let secrets = ["stringData: {a: x, b: z}", "stringData: {a: x}"].map(|data| deploy(&object("v1", "Secret", data)));
    assert_eq!(paths("server-side-apply", "stale-field", &secrets), [".data.b"]);
    let accounts = [deploy(&deployment("", "serviceAccountName: s")), deploy(&deployment("", ""))];
    assert_eq!(paths("server-side-apply", "stale-field", &accounts), ["POD.serviceAccount", "POD.serviceAccountName"]);
}

#[test]
fn the_topmost_path_is_reported() {
    let events = [deploy(&container("livenessProbe: {httpGet: {port: 80, path: /x}}")), deploy(&container(""))];
    assert_eq!(paths("set-fields", "stale-field", &events), ["C.livenessProbe"]);
}

#[test]
fn an_outlived_default_is_a_note() {
    let events = [deploy(&container("")), deploy(&deployment("", "containers: [{name: c, image: 'i:latest'}]"))];
    assert_eq!(paths("set-fields", "outlived-default", &events), ["C.imagePullPolicy"]);
    assert_eq!(codes("set-fields", &events), NONE);
    assert_eq!(paths("set-defaults", "outlived-default", &events), NONE);
}

#[test]
fn a_field_that_a_second_reconcile_heals_is_a_note() {
    let events = [
        deploy(&container("env: [{name: A, value: '1'}, {name: A, value: '2'}]")),
        deploy(&container("env: [{name: A, value: '1'}]")),
    ];
    assert_eq!(paths("client-side-apply", "healed-late", &events), [r#"C.env[name="A"]"#]);
    assert_eq!(codes("client-side-apply", &events), NONE);
}
