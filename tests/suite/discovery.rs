//! What `sim serve` says of itself. The expected answers are those of kube-apiserver 1.34.3.

use serde_json::{Value, json};

use crate::client::Served;
use crate::sandbox::Sandbox;

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const SITES: &str = "/apis/shop.example.com/v1";
const ACCESS: &str = "/apis/authorization.k8s.io/v1";
const IDENTITY: &str = "/apis/authentication.k8s.io/v1";

fn sites(versions: &[&str], spec: &Value) -> Value {
    let scale = json!({"specReplicasPath": ".spec.size", "statusReplicasPath": ".status.size"});
    let version = |name: &&str| {
        json!({
            "name": name, "served": *name != "v3", "storage": *name == "v1",
            "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}},
            "subresources": {"status": {}, "scale": scale},
        })
    };
    let names = json!({"kind": "Site", "listKind": "Sites", "plural": "sites", "singular": "onesite", "shortNames": ["si"], "categories": ["all"]});
    let versions: Vec<_> = versions.iter().map(version).collect();
    json!({
        "metadata": {"name": "sites.shop.example.com"},
        "spec": {"group": "shop.example.com", "scope": "Namespaced", "names": names, "versions": versions},
    })
}

fn each<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap()).collect()
}

fn text(served: &Served, path: &str, accept: &str) -> (u16, String) {
    let request = served.request("GET", path).header("Accept", accept).body(()).unwrap();
    let mut response = served.agent.run(request).unwrap();
    (response.status().as_u16(), response.body_mut().read_to_string().unwrap())
}

fn references(value: &Value) -> Vec<&str> {
    match value {
        Value::Object(map) => map.values().flat_map(references).chain(value["$ref"].as_str()).collect(),
        Value::Array(items) => items.iter().flat_map(references).collect(),
        _ => Vec::new(),
    }
}

#[test]
fn it_tells_its_version_and_health() {
    let sandbox = Sandbox::with("");
    let served = Served::start(&sandbox);
    let (_, version) = served.get("/version/");
    assert_eq!([&version["major"], &version["minor"], &version["gitVersion"]], ["1", "34", "v1.34.3"]);
    for path in ["/healthz", "/livez", "/readyz", "/readyz/ping"] {
        assert_eq!(text(&served, path, "*/*"), (200, "ok".into()), "{path}");
    }
    assert_eq!(served.create("/version", "{}").0, 405);
}

#[test]
fn every_kind_that_discovery_offers_to_list_can_be_listed() {
    let sandbox = Sandbox::with("");
    let served = Served::start(&sandbox);
    assert_eq!(served.get("/api").1["versions"], json!(["v1"]));
    let groups = served.get("/apis").1["groups"].take();
    assert_eq!(each(&groups, "name")[..3], ["apiregistration.k8s.io", "apps", "events.k8s.io"]);
    assert_eq!(served.get("/apis/autoscaling").1["preferredVersion"]["version"], "v2");

    let versions = groups.as_array().unwrap().iter().flat_map(|group| each(&group["versions"], "groupVersion"));
    let mut listed = 0;
    for root in versions.map(|version| format!("/apis/{version}")).chain(["/api/v1".into()]) {
        for resource in served.get(&root).1["resources"].as_array().unwrap() {
            if resource["verbs"].as_array().unwrap().contains(&json!("list")) {
                let (status, list) = served.get(&format!("{root}/{}", resource["name"].as_str().unwrap()));
                assert_eq!(
                    (status, &list["kind"]),
                    (200, &json!(format!("{}List", resource["kind"].as_str().unwrap())))
                );
                listed += 1;
            }
        }
    }
    assert_eq!(listed, 59);
    for path in ["/api/v2", "/apis/nope", "/apis/apps/v9", "/openapi/v3/apis/apps/v9"] {
        assert_eq!(served.get(path).0, 404, "{path}");
    }
}

#[test]
fn a_crd_shows_at_once_and_goes_with_its_deletion() {
    let sandbox = Sandbox::with("");
    let served = Served::start(&sandbox);
    let versions = ["foo10", "v1", "v3", "v11alpha2", "v2", "foo1", "v10beta3", "v3beta1", "v10", "v3beta2"];
    assert_eq!(served.create(CRDS, sites(&versions, &json!({"type": "object"}))).0, 201);

    let group = served.get("/apis").1["groups"].as_array_mut().unwrap().pop().unwrap();
    let in_order = ["v10", "v2", "v1", "v10beta3", "v3beta2", "v3beta1", "v11alpha2", "foo1", "foo10"];
    assert_eq!(each(&group["versions"], "version"), in_order);
    assert_eq!(group["preferredVersion"]["groupVersion"], "shop.example.com/v10");
    let verbs = ["delete", "deletecollection", "get", "list", "patch", "create", "update", "watch"];
    let edit = ["get", "patch", "update"];
    let resources = json!([
        {"name": "sites", "singularName": "onesite", "namespaced": true, "kind": "Site", "verbs": verbs, "shortNames": ["si"], "categories": ["all"]},
        {"name": "sites/status", "singularName": "", "namespaced": true, "kind": "Site", "verbs": edit},
        {"name": "sites/scale", "singularName": "", "namespaced": true, "group": "autoscaling", "version": "v1", "kind": "Scale", "verbs": edit},
    ]);
    assert_eq!(served.get(SITES).1["resources"], resources);

    served.send("DELETE", &format!("{CRDS}/sites.shop.example.com"), "");
    assert_eq!([SITES, "/apis/shop.example.com"].map(|path| served.get(path).0), [404; 2]);
}

#[test]
fn openapi_has_what_kubectl_and_helm_decide_by() {
    let sandbox = Sandbox::with("");
    let served = Served::start(&sandbox);
    let (_, apps) = served.get("/openapi/v3/apis/apps/v1");
    let kind = json!({"group": "apps", "version": "v1", "kind": "Deployment"});
    let patch = &apps["paths"]["/apis/apps/v1/namespaces/{namespace}/deployments/{name}"]["patch"];
    assert_eq!(patch["x-kubernetes-group-version-kind"], kind);
    assert!(each(&patch["parameters"], "name").contains(&"fieldValidation"));
    assert!(patch["requestBody"]["content"]["application/strategic-merge-patch+json"].is_object());

    let schemas = &apps["components"]["schemas"];
    assert_eq!(schemas["io.k8s.api.apps.v1.Deployment"]["x-kubernetes-group-version-kind"], json!([kind]));
    let volumes = json!({
        "type": "array", "items": {"$ref": "#/components/schemas/io.k8s.api.core.v1.Volume"},
        "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"],
        "x-kubernetes-patch-strategy": "merge,retainKeys", "x-kubernetes-patch-merge-key": "name",
    });
    assert_eq!(schemas["io.k8s.api.core.v1.PodSpec"]["properties"]["volumes"], volumes);

    let allowed = |root: &str, place: &str| {
        let (_, mut document) = served.get(&format!("/openapi/v3/{root}"));
        document.pointer_mut(&format!("/components/schemas/io.k8s.api.{place}/enum")).unwrap().take()
    };
    let signals = allowed("api/v1", "core.v1.Lifecycle/properties/stopSignal");
    assert!(signals.as_array().unwrap().contains(&json!("SIGRTMIN+1")));
    let usages = "certificates.v1.CertificateSigningRequestSpec/properties/usages/items";
    assert_eq!(allowed("apis/certificates.k8s.io/v1", usages)[1], "cert sign");
}

#[test]
fn every_openapi_document_holds_all_that_it_refers_to() {
    let sandbox = Sandbox::with("");
    let served = Served::start(&sandbox);
    served.create(CRDS, sites(&["v1"], &json!({"type": "object"})));
    let index = served.get("/openapi/v3").1["paths"].take();
    assert_eq!(index.as_object().unwrap().len(), 23);
    for (name, link) in index.as_object().unwrap() {
        let (_, document) = served.get(link["serverRelativeURL"].as_str().unwrap());
        let references = references(&document);
        assert!(!references.is_empty(), "{name}");
        for reference in references {
            assert!(document.pointer(&reference[1..]).is_some(), "{name}: {reference}");
        }
    }
}

#[test]
fn a_crds_schema_is_published_and_follows_its_changes() {
    let sandbox = Sandbox::with("");
    let served = Served::start(&sandbox);
    let link = || served.get("/openapi/v3").1["paths"][&SITES[1..]]["serverRelativeURL"].as_str().unwrap().to_owned();
    served.create(CRDS, sites(&["v1"], &json!({"type": "object"})));
    let first = link();
    let size = json!({"type": "integer", "description": "How many", "default": 2});
    let inner =
        json!({"type": "object", "x-kubernetes-embedded-resource": true, "x-kubernetes-preserve-unknown-fields": true});
    let properties = json!({"size": size, "port": {"x-kubernetes-int-or-string": true}, "inner": inner});
    let changed = sites(&["v1"], &json!({"type": "object", "properties": properties}));
    assert_eq!(served.send("PATCH", &format!("{CRDS}/sites.shop.example.com"), changed).0, 200);
    assert_ne!(link(), first);

    let (_, document) = served.get(&link());
    let site = &document["components"]["schemas"]["com.example.shop.v1.Site"]["properties"];
    assert_eq!(references(&site["metadata"]), ["#/components/schemas/io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"]);
    let spec = &site["spec"]["properties"];
    assert_eq!(spec["size"], size);
    assert_eq!(spec["port"]["anyOf"], json!([{"type": "integer"}, {"type": "string"}]));
    assert_eq!(spec["inner"]["required"], json!(["kind", "apiVersion"]));
    let patch = &document["paths"][format!("{SITES}/namespaces/{{namespace}}/sites/{{name}}")]["patch"];
    let formats: Vec<_> = patch["requestBody"]["content"].as_object().unwrap().keys().collect();
    assert_eq!(
        formats,
        ["application/apply-patch+yaml", "application/json-patch+json", "application/merge-patch+json"]
    );
}

#[test]
fn openapi_v2_is_empty_and_said_to_be() {
    let sandbox = Sandbox::with("");
    let mut served = Served::start(&sandbox);
    let protobuf = "application/com.github.proto-openapi.spec.v2@v1.0+protobuf";
    assert_eq!(text(&served, "/openapi/v2", protobuf), (200, String::new()));
    assert_eq!(served.get("/openapi/v2").0, 406);
    served.stop();
    assert!(String::from_utf8(sandbox.read("stderr")).unwrap().contains("not modelled: OpenAPI v2"));
}

#[test]
fn reviews_are_answered_and_are_no_writes() {
    let sandbox = Sandbox::with("");
    let mut served = Served::start(&sandbox);
    let pods = json!({"verb": "get", "resource": "pods", "namespace": "default"});
    let (own, anns) = (json!({"resourceAttributes": pods}), json!({"resourceAttributes": pods, "user": "ann"}));
    for (root, path, spec, pointer, expected) in [
        (ACCESS, "selfsubjectaccessreviews", &own, "/status/allowed", json!(true)),
        (ACCESS, "subjectaccessreviews", &anns, "/status/allowed", json!(false)),
        (ACCESS, "namespaces/default/localsubjectaccessreviews", &anns, "/status/allowed", json!(false)),
        (ACCESS, "selfsubjectrulesreviews", &json!({"namespace": "a"}), "/status/resourceRules/0/verbs", json!(["*"])),
        (IDENTITY, "selfsubjectreviews", &Value::Null, "/status/userInfo/username", json!("admin")),
        (IDENTITY, "tokenreviews", &json!({"token": "hush"}), "/status/error", json!("invalid bearer token")),
    ] {
        let (status, answer) = served.create(&format!("{root}/{path}"), json!({"spec": spec}));
        assert_eq!((status, answer.pointer(pointer)), (201, Some(&expected)), "{path}");
    }
    for (root, path, body, expected) in [
        (ACCESS, "selfsubjectaccessreviews", json!({}), 422),
        (ACCESS, "selfsubjectaccessreviews", json!({"spec": 3}), 400),
        (ACCESS, "selfsubjectaccessreviews", json!([]), 400),
        (ACCESS, "selfsubjectaccessreviews", json!({"kind": "Pod", "spec": own}), 400),
        (ACCESS, "subjectaccessreviews", json!({"spec": own}), 422),
        (ACCESS, "namespaces/other/localsubjectaccessreviews", json!({"spec": anns}), 422),
        (ACCESS, "selfsubjectrulesreviews", json!({}), 400),
        (IDENTITY, "tokenreviews", json!({}), 400),
    ] {
        assert_eq!(served.create(&format!("{root}/{path}"), &body).0, expected, "{path} {body}");
    }
    assert_eq!(served.get(&format!("{IDENTITY}/tokenreviews")).0, 405);

    served.stop();
    assert_eq!(sandbox.rows("j.db", "verb", "writes"), [""; 0]);
    let stderr = String::from_utf8(sandbox.read("stderr")).unwrap();
    assert!(!stderr.contains("hush"));
}
