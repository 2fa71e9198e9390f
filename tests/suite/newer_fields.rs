//! Fields and kinds that are newer than the model: the warning, and `--openapi`.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const NEWER: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, shelves: [{name: top}]}";
const HINT: &str = r#"unknown field "shelves"; if it is newer than Kubernetes 1.37, try --openapi DIR"#;

/// A cluster whose ConfigMaps have shelves, and which has a kind Shelf.
fn document() -> Value {
    let kind = json!({"group": "", "version": "v1", "kind": "Shelf"});
    let shelves = json!({
        "type": "array", "items": {"$ref": "#/components/schemas/io.k8s.api.core.v1.Shelf"},
        "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"],
    });
    let (text, metadata) = (json!({"type": "string"}), "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta");
    json!({
        "openapi": "3.0.0",
        "paths": {"/api/v1/namespaces/{namespace}/shelves/{name}": {"put": {"x-kubernetes-group-version-kind": kind}}},
        "components": {"schemas": {
            metadata: {"properties": {"name": text}},
            "io.k8s.api.core.v1.ConfigMap": {"properties": {"shelves": shelves}},
            "io.k8s.api.core.v1.Shelf": {
                "x-kubernetes-group-version-kind": [kind],
                "properties": {"apiVersion": text, "kind": text, "metadata": {"$ref": metadata}, "name": text},
            },
        }},
    })
}

fn with_types(content: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::with(NEWER);
    std::fs::create_dir(sandbox.path("types")).unwrap();
    sandbox.write("types/v1.json", content);
    sandbox
}

#[test]
fn an_unknown_field_is_reported_whoever_drops_or_refuses_it() {
    let sandbox = Sandbox::with(NEWER);
    for strategy in ["create-or-update", "server-side-apply", "helm3"] {
        let output = sandbox.sim(&format!("check t.yaml --db :memory: --strategy {strategy}"));
        assert_eq!(output.stderr, format!("warning: t.yaml: ConfigMap default/a: {HINT}\n"));
    }
}

#[test]
fn a_field_of_a_modelled_version_is_reported_with_that_version() {
    let sandbox = Sandbox::with("{apiVersion: v1, kind: Node, metadata: {name: a}, spec: {podPreemptionPolicy: {}}}");
    let warning = sandbox.sim("check t.yaml --db :memory: --strategy converge").stderr;
    assert!(warning.ends_with("Kubernetes 1.34 lacks it, so try --kubernetes 1.37\n"), "{warning}");
}

#[test]
fn a_clusters_own_types_add_fields_and_kinds() {
    let sandbox = with_types(document().to_string());
    sandbox.write("t.yaml", format!("{NEWER}\n---\n{{apiVersion: v1, kind: Shelf, metadata: {{name: b}}, name: top}}"));
    let output = sandbox.sim("check t.yaml --db j.db --strategy converge --openapi types");
    let warning =
        "types gives only types: defaults, validation and feature gates newer than Kubernetes 1.34 are unknown";
    assert_eq!((output.status, output.stderr), (0, format!("warning: {warning}\n")), "{}", output.stdout);
    assert_eq!(sandbox.rows("j.db", "kubernetes", "runs"), [r#"["1.34+openapi"]"#]);
    let stored = sandbox.rows("j.db", "kind, namespace", "writes WHERE changed AND patch LIKE '%top%'");
    assert_eq!(stored, [r#"["ConfigMap","default"]"#, r#"["Shelf","default"]"#]);
}

#[test]
fn wrong_types_are_refused() {
    let spoiled = |from: &str, to: &str| document().to_string().replace(from, to);
    for (content, message) in [
        (String::new(), "v1.json: the file is empty"),
        (NEWER.into(), "v1.json: this is not an OpenAPI v3 document; save each API version as in `kubectl get --raw"),
        (r#"{"swagger": "2.0"}"#.into(), "this is OpenAPI v2"),
        (r#"{"paths": {"api/v1": {}}}"#.into(), "this is only the index"),
        (r#"{"openapi": "3.0.0"}"#.into(), "types: no file describes a built-in kind"),
        (spoiled("schemas/io.k8s.api.core.v1.Shelf", "Gone"), r#"field "shelves": no file defines "Gone""#),
        (spoiled(r#""shelves":"#, r#""a b":"#), r#""a b" is not a name"#),
        (spoiled("array", "heap"), "it has no type that OpenAPI knows"),
    ] {
        with_types(content).sim("check t.yaml --openapi types").assert_refused(message);
    }
    Sandbox::with(NEWER).sim("check t.yaml --openapi nowhere").assert_refused("nowhere: cannot be read");
}

#[cfg(unix)]
#[test]
fn a_server_reports_what_it_dropped_or_refused() {
    use crate::client::{CONFIG_MAPS, Served};

    let sandbox = Sandbox::with("");
    let mut served = Served::start(&sandbox);
    for (validation, status) in [("Strict", 400), ("Ignore", 201)] {
        let body = json!({"metadata": {"name": "a"}, "shelves": []});
        assert_eq!(served.create(&format!("{CONFIG_MAPS}?fieldValidation={validation}"), body).0, status);
    }
    // A ConfigMap called b, whose field 9 is 1 and whose field 10 is empty.
    let body = b"k8s\0\x12\x09\x0a\x03\x0a\x01b\x48\x01\x52\x00".to_vec();
    let request = served.request("POST", CONFIG_MAPS).header("Content-Type", "application/vnd.kubernetes.protobuf");
    assert_eq!(served.answer(request.body(body).unwrap()).0, 201);
    served.stop();
    let told = String::from_utf8(sandbox.read("stderr")).unwrap();
    assert!(told.contains(&format!("ConfigMap: {HINT} (2 times)")), "{told}");
    assert!(told.contains(r##"ConfigMap: unknown field "#9" in protobuf"##) && !told.contains("#10"), "{told}");
}
