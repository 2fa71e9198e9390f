//! The versions that are made of a custom resource.

use std::collections::BTreeSet;

use reconcile_sim_apiserver::{Kubernetes, Request, Server, Target, Verb};
use reconcile_sim_fuzz::custom::ResourceChanges;
use reconcile_sim_tree::{Value, tree, yaml};

fn library(part: &str) -> Value {
    yaml::parse(include_str!("library.yaml")).unwrap().value[part].clone()
}

fn changes_of(sample: &Value) -> Result<ResourceChanges, String> {
    ResourceChanges::new(Kubernetes::default(), &library("definition"), sample)
}

fn changes() -> ResourceChanges {
    changes_of(&library("sample")).unwrap()
}

fn histories(count: u64) -> Vec<Vec<Value>> {
    let changes = changes();
    (0..count).map(|number| changes.history(7, number, &[])).collect()
}

#[track_caller]
fn apply(server: &mut Server, manifest: &Value) {
    let answer = server.write(&Request::new(Verb::Apply, Target::of(manifest), "user", manifest.clone()));
    assert_eq!(answer.result.err(), None, "{manifest}");
    assert!(answer.warnings.is_empty(), "{manifest}");
}

/// Whether a history has two versions in a row whose specs pass `test`.
fn has_step(histories: &[Vec<Value>], test: impl Fn(&Value, &Value) -> bool) -> bool {
    histories.iter().flat_map(|history| history.windows(2)).any(|pair| test(&pair[0]["spec"], &pair[1]["spec"]))
}

#[test]
fn fields_are_leaves_and_an_embedded_type_is_one() {
    let changes = changes();
    let has = |path: &str| changes.fields().iter().any(|field| field == path);
    assert!([".spec.catalog.host", ".spec.rooms[*].name", ".spec.resources", ".spec.tolerations"].into_iter().all(has));
    assert!(![".spec.catalog", ".spec.resources.limits", ".status.ready"].into_iter().any(has));
}

#[test]
fn the_server_accepts_every_history_and_every_field_that_may_change_does() {
    let changes = changes();
    let mut installed = Server::new();
    apply(&mut installed, &library("definition"));
    apply(&mut installed, &library("sample"));
    let mut unchanged: BTreeSet<&str> = changes.fields().iter().map(String::as_str).collect();
    for history in histories(200) {
        assert!((1..=3).contains(&history.len()));
        assert!(history.last().unwrap().at("spec.paused").is_zero());
        let mut server = installed.clone();
        for version in &history {
            apply(&mut server, version);
            for field in changes.differences(&library("sample"), version) {
                unchanged.remove(changes.fields()[field].as_str());
            }
        }
    }
    assert!(unchanged.is_empty(), "{unchanged:?}");
}

#[test]
fn embedded_types_are_valid_in_a_pod() {
    for version in histories(120).concat() {
        let spec = &version["spec"];
        let mut container = tree!({"name": "main"});
        container.copy_from(spec, "image");
        container.copy_from(spec, "resources");
        let mut pod = tree!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a", "namespace": "default"}});
        pod.set("spec.containers", Value::list([container]));
        pod.copy_from(&version, "spec.tolerations");
        pod.copy_from(&version, "spec.nodeSelector");
        apply(&mut Server::new(), &pod);
    }
}

#[test]
fn the_first_histories_have_each_shape_and_switches_and_references_come_after_the_rest() {
    let early = histories(34);
    let keys = |spec: &Value| spec["nodeSelector"].entries().len();
    assert!(has_step(&early[..5], |before, after| keys(before) == 3 && keys(after) == 2));
    assert!(has_step(&early, |before, after| before["catalog"]["enabled"].is_true() && after["catalog"].is_null()));
    assert!(has_step(&early, |_, after| after.at("resources.limits.memory").str().ends_with("Mi")));
    assert!(has_step(&early, |_, after| after["replicas"] == Value::Int(0)));
    assert!(has_step(&early, |_, after| after["rooms"][1]["name"] == "reading"));
    assert!(has_step(&early, |_, after| after["rooms"][0]["name"] == "reading-b"));
    assert!(early.concat().iter().any(|version| version.at("spec.public").is_true()));
    for version in early[..10].concat() {
        assert!(
            ["paused", "public", "tokenSecretName", "backup"].iter().all(|key| version["spec"][*key].is_null()),
            "{version}"
        );
    }
}

#[test]
fn changed_alters_all_that_the_sample_sets_or_gets_by_default_but_names_and_immutable_fields() {
    let changes = changes();
    let different = changes.differences(&library("sample"), &changes.changed(1, &[]));
    let paths: Vec<&str> = different.iter().map(|&field| changes.fields()[field].as_str()).collect();
    assert_eq!(
        paths,
        [".spec.image", ".spec.nodeSelector", ".spec.refreshInterval", ".spec.replicas", ".spec.rooms[*].port"]
    );
}

#[test]
fn a_history_depends_only_on_its_seed_and_number() {
    assert_eq!(changes().history(3, u64::MAX, &[]), changes().history(3, u64::MAX, &[]));
    assert_ne!(changes().history(3, u64::MAX, &[]), changes().history(4, u64::MAX, &[]));
}

#[test]
fn an_error_names_its_cause() {
    let error_with = |path: &str, value: Value| {
        let mut sample = library("sample");
        sample.set(path, value);
        changes_of(&sample).err().unwrap()
    };
    assert_eq!(
        error_with("apiVersion", "example.com/v2".into()),
        "the CRD has no schema for Library in example.com/v2"
    );
    let refusal = error_with("spec.floors", 1.into());
    assert!(refusal.contains("refuses the sample") && refusal.contains("spec.floors"), "{refusal}");
}
