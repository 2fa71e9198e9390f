//! The formats of requests and answers, and the subresources that are only posted to.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde_json::{Value, json};

use crate::client::{CONFIG_MAPS, Client, Served};
use crate::sandbox::Sandbox;

const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";
const PODS: &str = "/api/v1/namespaces/default/pods";

fn send_protobuf(client: &Client, method: &str, path: &str, body: &[u8]) -> (u16, Value) {
    client.answer(client.request(method, path).header("Content-Type", PROTOBUF).body(body).unwrap())
}

fn accepting(form: &str) -> String {
    format!("{PROTOBUF};as={form};g=meta.k8s.io;v=v1,application/json;as={form};g=meta.k8s.io;v=v1,application/json")
}

fn get_as(client: &Client, path: &str, accept: &str) -> (u16, Value) {
    client.answer(client.request("GET", path).header("Accept", accept).body(()).unwrap())
}

fn create_pod(client: &Client) {
    let pod = json!({"metadata": {"name": "p"}, "spec": {"containers": [{"name": "c", "image": "i"}]}});
    assert_eq!(client.create(PODS, pod).0, 201);
}

fn without_stamps(mut object: Value) -> Value {
    let metadata = object["metadata"].as_object_mut().unwrap();
    metadata.retain(|key, _| !matches!(key.as_str(), "uid" | "resourceVersion" | "creationTimestamp"));
    for entry in metadata.get_mut("managedFields").and_then(Value::as_array_mut).into_iter().flatten() {
        entry["time"].take();
    }
    object
}

#[test]
fn kubectls_protobuf_is_stored_as_the_real_server_stored_it() {
    let sandbox = Sandbox::with("");
    let served = Served::start(&sandbox);
    for line in include_str!("../fixtures/kubectl-protobuf.jsonl").lines() {
        let sent: Value = serde_json::from_str(line).unwrap();
        let text = |key: &str| sent[key].as_str().unwrap();
        let (status, answer) =
            send_protobuf(&served, text("method"), text("path"), &STANDARD.decode(text("body")).unwrap());
        assert_eq!(
            (json!(status), without_stamps(answer)),
            (sent["status"].clone(), without_stamps(sent["answer"].clone()))
        );
    }
}

#[test]
fn a_custom_resource_takes_only_its_delete_options_in_protobuf() {
    let sandbox = Sandbox::with("");
    let served = Served::start(&sandbox);
    let version =
        json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
    let spec = json!({"group": "a.example", "scope": "Cluster", "names": {"plural": "shops", "kind": "Shop"}, "versions": [version]});
    let definition = json!({"metadata": {"name": "shops.a.example"}, "spec": spec});
    served.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition);
    let (shops, shop) = ("/apis/a.example/v1/shops", "/apis/a.example/v1/shops/s");
    assert_eq!(send_protobuf(&served, "POST", shops, b"k8s\0\x12\x05\n\x03\n\x01s").0, 415);
    served.create(shops, json!({"apiVersion": "a.example/v1", "kind": "Shop", "metadata": {"name": "s"}}));
    assert_eq!(send_protobuf(&served, "DELETE", shop, b"k8s\0\x12\x08\x22\x06Orphan").0, 200);
    assert_eq!(served.get(shop).1["metadata"]["finalizers"], json!(["orphan"]));
}

#[test]
fn answers_take_the_form_that_is_accepted() {
    let sandbox = Sandbox::with("");
    let served = Served::start(&sandbox);
    // It has no Content-Type, as Python sends none.
    let create = served.request("POST", CONFIG_MAPS).header("Accept", accepting("PartialObjectMetadata"));
    let (status, created) = served.answer(create.body(r#"{"metadata": {"name": "a"}, "data": {"k": "v"}}"#).unwrap());
    let whole = served.get(&format!("{CONFIG_MAPS}/a")).1;
    let partial =
        json!({"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadata", "metadata": whole["metadata"]});
    assert_eq!((status, &created), (201, &partial));
    assert_eq!(get_as(&served, CONFIG_MAPS, &accepting("PartialObjectMetadataList")).1["items"], json!([partial]));

    for (rest, included) in [("", partial), ("?includeObject=Object", whole), ("/a?includeObject=None", Value::Null)] {
        let table = get_as(&served, &format!("{CONFIG_MAPS}{rest}"), &accepting("Table")).1;
        assert_eq!(
            (&table["columnDefinitions"][1]["name"], &table["rows"][0]["cells"][1]),
            (&json!("Data"), &json!(1))
        );
        assert_eq!(table["rows"][0]["object"], included);
    }
    let watch = served.request("GET", &format!("{CONFIG_MAPS}?watch=true")).header("Accept", accepting("Table"));
    let events = served.agent.run(watch.body(()).unwrap()).unwrap().into_body().into_reader();
    let event: Value = serde_json::Deserializer::from_reader(events).into_iter().next().unwrap().unwrap();
    assert_eq!(event["object"]["rows"][0]["cells"][0], "a");

    let weighted = "application/json;q=0.5, application/json;as=Table;g=meta.k8s.io;v=v1beta1";
    assert_eq!(get_as(&served, CONFIG_MAPS, weighted).1["apiVersion"], "meta.k8s.io/v1beta1");
    assert_eq!(get_as(&served, CONFIG_MAPS, &accepting("PartialObjectMetadata")).0, 406);
    let (status, refusal) = get_as(&served, CONFIG_MAPS, PROTOBUF);
    assert_eq!(status, 406);
    assert_eq!(refusal["message"], format!("not modelled: answers in {PROTOBUF}; accept application/json too"));
}

#[test]
fn a_pod_is_bound_once_and_then_evicted() {
    let sandbox = Sandbox::with("");
    let mut served = Served::start(&sandbox);
    create_pod(&served);
    let post = |part: &str, body: Value| served.create(&format!("{PODS}/p/{part}"), body).0;
    let binding = |name| json!({"metadata": {"name": name}, "target": {"name": "node"}});
    assert_eq!(["other", "p", "p"].map(|name| post("binding", binding(name))), [400, 201, 409]);

    served.send("PATCH", &format!("{PODS}/p/status"), json!({"status": {"phase": "Running"}}));
    let budget = json!({"metadata": {"name": "b"}, "spec": {"selector": {}, "minAvailable": 1}});
    served.create("/apis/policy/v1/namespaces/default/poddisruptionbudgets", budget);
    let options =
        [json!({"preconditions": {"uid": "x"}}), json!({"dryRun": ["All"]}), json!({"gracePeriodSeconds": 45})];
    let evict = |options| post("eviction", json!({"metadata": {"name": "p"}, "deleteOptions": options}));
    assert_eq!(options.map(evict), [409, 201, 201]);

    let pod = served.get(&format!("{PODS}/p")).1;
    assert_eq!(
        (&pod["spec"]["nodeName"], &pod["metadata"]["deletionGracePeriodSeconds"]),
        (&json!("node"), &json!(45))
    );
    assert_eq!([0, 1].map(|index| &pod["status"]["conditions"][index]["type"]), ["PodScheduled", "DisruptionTarget"]);
    assert_eq!(served.stop(), Some(0));
    assert!(std::fs::read_to_string(sandbox.path("stderr")).unwrap().contains("not modelled: a PodDisruptionBudget"));
}

#[test]
fn a_token_names_its_account_and_opens_only_this_server() {
    let sandbox = Sandbox::with("");
    let served = Served::start(&sandbox);
    let path = "/api/v1/namespaces/default/serviceaccounts/robot/token";
    assert_eq!(served.create(path, "{}").0, 404);
    served.create("/api/v1/namespaces/default/serviceaccounts", json!({"metadata": {"name": "robot"}}));
    assert_eq!(served.create(path, json!({"spec": {"expirationSeconds": 599}})).0, 422);

    let token = served.create(path, "{}").1["status"]["token"].as_str().unwrap().to_owned();
    let claims: Value =
        serde_json::from_slice(&URL_SAFE_NO_PAD.decode(token.split('.').nth(1).unwrap()).unwrap()).unwrap();
    assert_eq!(claims["sub"], "system:serviceaccount:default:robot");
    assert_eq!(claims["exp"].as_i64().unwrap() - claims["iat"].as_i64().unwrap(), 3600);
    let robot = Client { token: token.clone(), ..served.clone() };
    assert_eq!(["/api", PODS].map(|path| robot.get(path).0), [200, 403]);
    let elsewhere = Sandbox::with("");
    let other = Served::start(&elsewhere);
    assert_eq!(Client { token, ..other.clone() }.get("/api").0, 401);
}

#[test]
fn other_subresources_say_that_they_are_not_modelled() {
    let sandbox = Sandbox::with("");
    let served = Served::start(&sandbox);
    create_pod(&served);
    for (rest, name) in [("log", "log"), ("resize", "resize"), ("proxy/a/b", "proxy")] {
        let (status, refusal) = served.get(&format!("{PODS}/p/{rest}"));
        assert_eq!((status, &refusal["message"]), (501, &json!(format!("not modelled: the subresource pods/{name}"))));
    }
    assert_eq!(
        ["p/token", "absent/log", "p/eviction"].map(|rest| served.get(&format!("{PODS}/{rest}")).0),
        [404, 404, 405]
    );
}

#[test]
fn deleting_a_collection_heeds_selectors_and_options() {
    let sandbox = Sandbox::with("");
    let served = Served::start(&sandbox);
    for name in ["a", "b", "c", "d"] {
        served.create(CONFIG_MAPS, json!({"metadata": {"name": name, "labels": {"name": name}}}));
    }
    assert_eq!(served.send("DELETE", "/api/v1/configmaps", "").0, 405);
    for (query, options, status, left) in [
        ("dryRun=All", "", 200, 4),
        ("", r#"{"dryRun": ["Yes"]}"#, 422, 4),
        ("", r#"{"dryRun": "All"}"#, 500, 4),
        ("labelSelector=none&propagationPolicy=No", "", 422, 4),
        ("labelSelector=name%3Dd", "", 200, 3),
        ("fieldSelector=metadata.name%3Dc", r#"{"propagationPolicy": "Foreground"}"#, 200, 3),
        ("limit=1", "", 200, 2),
        ("", "", 200, 1),
    ] {
        let answer = served.send("DELETE", &format!("{CONFIG_MAPS}?{query}"), options);
        assert_eq!(
            (answer.0, served.get(CONFIG_MAPS).1["items"].as_array().unwrap().len()),
            (status, left),
            "{query}{options}"
        );
    }
}

#[test]
fn a_field_selector_reads_an_absent_field_as_its_zero() {
    let sandbox = Sandbox::with("");
    let served = Served::start(&sandbox);
    create_pod(&served);
    let count = |value| {
        served.get(&format!("{PODS}?fieldSelector=spec.hostNetwork={value}")).1["items"].as_array().map(Vec::len)
    };
    assert_eq!(["false", "true"].map(count), [Some(1), Some(0)]);
}
