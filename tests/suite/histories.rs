//! Random manifests and traces. Few names and values, so that writers meet on the same fields.

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Value, json};

/// Always sets `required`, and some of `optional`.
fn some_of(required: Value, optional: &Value) -> impl Strategy<Value = Value> + use<> {
    let fields: Vec<_> = optional.as_object().unwrap().clone().into_iter().collect();
    subsequence(fields.clone(), 0..=fields.len()).prop_map(move |chosen| {
        let mut object = required.clone();
        object.as_object_mut().unwrap().extend(chosen);
        object
    })
}

fn strings() -> impl Strategy<Value = Value> {
    btree_map("[a-c]", "[xy]?", 0..3).prop_map(|map| json!(map))
}

fn pod_template() -> impl Strategy<Value = Value> {
    let container = select(vec!["app:1", "app:2", "app"]).prop_flat_map(|image| {
        let optional = json!({
            "ports": [{"containerPort": 80}],
            "env": [{"name": "A", "value": ""}, {"name": "B", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}],
            "resources": {"limits": {"cpu": "1000m", "memory": "0.5Gi"}},
            "readinessProbe": {"httpGet": {"port": 80}},
            "stdin": false,
        });
        some_of(json!({"name": "app", "image": image}), &optional)
    });
    let spec = (container, strings()).prop_flat_map(|(container, selector)| {
        let optional = json!({
            "nodeSelector": selector,
            "hostNetwork": false,
            "serviceAccountName": "app",
            "tolerations": [],
            "volumes": [{"name": "a", "configMap": {"name": "app"}}, {"name": "b"}],
        });
        some_of(json!({"containers": [container]}), &optional)
    });
    spec.prop_map(|spec| json!({"metadata": {"labels": {"app": "app"}}, "spec": spec}))
}

/// A valid object of a built-in kind, named `app`.
pub(crate) fn manifest() -> impl Strategy<Value = Value> {
    let workload = (select(vec!["Deployment", "DaemonSet", "StatefulSet"]), pod_template()).prop_map(|(kind, template)| {
        json!({"apiVersion": "apps/v1", "kind": kind, "spec": {"selector": {"matchLabels": {"app": "app"}}, "template": template}})
    });
    let service =
        some_of(json!({"ports": [{"port": 80}]}), &json!({"type": "NodePort", "sessionAffinity": "ClientIP"}))
            .prop_map(|spec| json!({"apiVersion": "v1", "kind": "Service", "spec": spec}));
    let config_map = strings().prop_map(|data| json!({"apiVersion": "v1", "kind": "ConfigMap", "data": data}));
    let secret = strings().prop_map(|data| json!({"apiVersion": "v1", "kind": "Secret", "stringData": data}));
    (prop_oneof![3 => workload, 1 => service, 1 => config_map, 1 => secret], strings()).prop_map(
        |(mut object, labels)| {
            object["metadata"] = json!({"name": "app", "namespace": "default", "labels": labels});
            object
        },
    )
}

fn event() -> impl Strategy<Value = Value> {
    let target =
        || manifest().prop_map(|it| json!({"apiVersion": it["apiVersion"], "kind": it["kind"], "name": "app"}));
    let patch = || strings().prop_map(|labels| json!({"metadata": {"labels": labels}}));
    let request = prop_oneof![
        (select(vec!["merge-patch", "strategic-patch"]), target(), patch())
            .prop_map(|(verb, target, body)| json!({"verb": verb, "target": target, "body": body})),
        (select(vec!["create", "update", "apply"]), manifest())
            .prop_map(|(verb, body)| json!({"verb": verb, "body": body})),
        target().prop_map(|target| json!({"verb": "delete", "target": target})),
    ];
    let write = (request, select(vec!["once", "race", "insist"])).prop_map(|(mut event, timing)| {
        json_patch::merge(&mut event, &json!({"type": "write", "manager": "other", "timing": timing}));
        event
    });
    let webhook = patch().prop_map(|patch| {
        json!({"type": "webhook", "name": "hook", "kinds": ["Deployment", "Service"], "operations": ["CREATE", "UPDATE"], "patch": patch})
    });
    prop_oneof![
        5 => vec(manifest(), 1..4).prop_map(|objects| json!({"type": "deploy", "objects": objects})),
        3 => write,
        1 => Just(json!({"type": "redeploy"})),
        1 => target().prop_map(|target| json!({"type": "undeploy", "targets": [target]})),
        1 => webhook,
    ]
}

/// The text of a trace file.
pub(crate) fn trace() -> impl Strategy<Value = String> {
    vec(event(), 1..8).prop_map(|events| json!({"events": events}).to_string())
}
