//! What a write of the operator's may not remove, reset or restart.

use reconcile_sim_apiserver::Verb;
use reconcile_sim_simulator::Timing;

use crate::scenario::*;

const SIDECAR: &str = "spec: {template: {spec: {containers: [{name: s, image: 's:1'}]}}}";

#[test]
fn another_writers_values_are_clobbered_even_if_it_puts_them_back() {
    let manifest = config("data: {a: '1'}");
    let events = [deploy(&manifest), insist(&manifest, "metadata: {labels: {l: v}, finalizers: [a.b/c]}")];
    assert_eq!(paths("replace", "clobbered", &events), [r#".metadata.finalizers[="a.b/c"]"#, ".metadata.labels.l"]);
}

#[test]
fn a_json_patch_names_what_it_points_at() {
    let manifest = container("");
    let body = parse("[{op: add, path: /spec/template/spec/containers/0/workingDir, value: /x}]");
    assert_eq!(
        paths("replace", "clobbered", &[deploy(&manifest), write(Verb::JsonPatch, &manifest, body, Timing::Once)]),
        ["C.workingDir"]
    );
}

#[test]
fn a_default_that_another_writer_caused_is_not_its_value() {
    let latest = deployment("", "containers: [{name: c, image: 'i:latest'}]");
    let events = [write(Verb::Create, &latest, latest.clone(), Timing::Once), deploy(&container(""))];
    assert_eq!(paths("replace", "clobbered", &events), NONE);
}

#[test]
fn a_webhooks_value_is_clobbered_unless_it_puts_it_back() {
    let history = |on_update| [webhook("Deployment", on_update, SIDECAR), deploy(&container(""))];
    assert_eq!(paths("replace", "clobbered", &history(false)), [r#"POD.containers[name="s"]"#]);
    assert_eq!(paths("replace", "clobbered", &history(true)), NONE);
}

#[test]
fn a_webhook_may_change_its_own_value() {
    let hook = |value: &str| webhook("ConfigMap", true, &format!("data: {{h: {value}}}"));
    assert_eq!(paths("replace", "clobbered", &[hook("a"), deploy(&config("")), hook("b"), deploy(&config(""))]), NONE);
}

#[test]
fn the_servers_additions_and_allocations_count() {
    let volume = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";
    let claim = [deploy(&object("v1", "PersistentVolumeClaim", volume))];
    assert_eq!(paths("replace", "clobbered", &claim), [r#".metadata.finalizers[="kubernetes.io/pvc-protection"]"#]);
    let service = |name: &str| {
        deploy(&object("v1", "Service", &format!("spec: {{type: NodePort, ports: [{{name: {name}, port: 80}}]}}")))
    };
    assert_eq!(
        paths("replace", "clobbered", &[service("a"), service("b")]),
        [r#".spec.ports[port=80,protocol="TCP"].nodePort"#]
    );
    assert_eq!(paths("replace", "clobbered", &[service("a"), service("a")]), NONE);
}

#[test]
fn an_allocation_that_a_fresh_install_would_lack_may_go() {
    let service =
        |kind: &str| deploy(&object("v1", "Service", &format!("spec: {{type: {kind}, ports: [{{port: 80}}]}}")));
    assert_eq!(paths("replace", "clobbered", &[service("NodePort"), service("ClusterIP")]), NONE);
}

#[test]
fn a_path_that_the_operator_wanted_then_or_since_is_excused() {
    let (with, without) = (config("data: {a: '1', k: v}"), config("data: {k: v}"));
    let edit = patch(&with, "data: {a: other}");
    assert_eq!(paths("hash-annotation", "clobbered", &[deploy(&with), edit.clone(), deploy(&without)]), NONE);
    assert_eq!(paths("hash-annotation", "clobbered", &[deploy(&without), edit.clone(), deploy(&with)]), NONE);
    assert_eq!(paths("replace", "clobbered", &[deploy(&with), deploy(&without), edit]), [".data.a"]);
}

#[test]
fn what_sat_in_a_dropped_item_is_excused() {
    let two = deployment("", "containers: [{name: c, image: 'i:1'}, {name: d, image: 'i:1'}]");
    let edit = |name: &str| {
        patch(&two, &format!("spec: {{template: {{spec: {{containers: [{{name: {name}, workingDir: /x}}]}}}}}}"))
    };
    assert_eq!(paths("hash-annotation", "clobbered", &[deploy(&two), edit("d"), deploy(&container(""))]), NONE);
    assert_eq!(
        paths("hash-annotation", "clobbered", &[deploy(&two), edit("c"), deploy(&container(""))]),
        ["C.workingDir"]
    );
}

#[test]
fn what_cannot_stay_beside_the_wanted_fields_is_excused() {
    let manifest = deployment("", "");
    let surge = patch(&manifest, "spec: {strategy: {rollingUpdate: {maxSurge: 3}}}");
    let then = |spec| {
        paths("hash-annotation", "clobbered", &[deploy(&manifest), surge.clone(), deploy(&deployment(spec, ""))])
    };
    assert_eq!(then("strategy: {type: Recreate}"), NONE);
    assert_eq!(then("replicas: 2"), [".spec.strategy.rollingUpdate.maxSurge"]);
}

#[test]
fn a_refused_write_loses_nothing() {
    let manifest = deployment("", "");
    let events =
        [deploy(&manifest), patch(&manifest, "spec: {minReadySeconds: 5}"), deploy(&deployment("replicas: -1", ""))];
    assert_eq!(codes("hash-annotation", &events), ["rejected"]);
}

#[test]
fn deleting_the_object_clears_the_record() {
    let manifest = deployment("", "");
    let delete = write(Verb::Delete, &manifest, parse("~"), Timing::Once);
    let events = [
        deploy(&manifest),
        patch(&manifest, "spec: {replicas: 1, minReadySeconds: 5}"),
        delete,
        deploy(&deployment("replicas: 2", "")),
    ];
    assert_eq!(codes("hash-annotation", &events), NONE);
}

#[test]
fn a_rollout_is_needless_only_if_nothing_in_the_template_was_wrong() {
    let manifest = container("");
    let restart = patch(&manifest, "spec: {template: {metadata: {annotations: {at: noon}}}}");
    assert_eq!(
        paths("replace", "needless-rollout", &[deploy(&manifest), restart.clone()]),
        [".spec.template.metadata.annotations"]
    );
    assert_eq!(
        paths("hash-annotation", "needless-rollout", &[deploy(&manifest), restart, deploy(&container("args: [a]"))]),
        NONE
    );
    let drift = patch(&manifest, "spec: {template: {spec: {containers: [{name: c, image: 'i:2'}]}}}");
    assert_eq!(codes("dry-run-apply", &[deploy(&manifest), drift]), NONE);
}

#[test]
fn a_wanted_change_of_order_is_a_note() {
    let events = [deploy(&container("env: [{name: A}, {name: B}]")), deploy(&container("env: [{name: B}, {name: A}]"))];
    assert_eq!(paths("dry-run-apply", "reorder-rollout", &events), ["C.env"]);
    assert_eq!(codes("dry-run-apply", &events), NONE);
}
