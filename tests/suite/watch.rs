//! Watches, and paged and streamed lists.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use crate::client::{CONFIG_MAPS, Client, Served};
use crate::sandbox::Sandbox;

const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const STREAMED: &str = "sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true";

fn events(client: &Client, path: &str) -> impl Iterator<Item = Value> + Send + use<> {
    let response = client.agent.run(client.request("GET", path).body(()).unwrap()).unwrap();
    assert_eq!(response.status(), 200, "{path}");
    let lines = BufReader::new(response.into_body().into_reader()).lines();
    lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap())
}

fn watch(client: &Client, query: &str) -> impl Iterator<Item = Value> + Send + use<> {
    events(client, &format!("{CONFIG_MAPS}?watch=true&{query}"))
}

fn version(object: &Value) -> u64 {
    object["metadata"]["resourceVersion"].as_str().unwrap().parse().unwrap()
}

fn name(object: &Value) -> String {
    format!("{}@{}", object["metadata"]["name"].as_str().unwrap_or_default(), version(object))
}

fn told(events: impl Iterator<Item = Value>) -> String {
    let tell = |event: Value| format!("{} {}", event["type"].as_str().unwrap(), name(&event["object"]));
    events.map(tell).collect::<Vec<_>>().join(", ")
}

fn names(list: &Value) -> Vec<String> {
    list["items"].as_array().unwrap().iter().map(name).collect()
}

/// A new server's first write gets the resourceVersion 140.
fn with_config_maps(sandbox: &Sandbox, names: &[&str]) -> Served {
    let served = Served::start(sandbox);
    for name in names {
        assert_eq!(served.create(CONFIG_MAPS, json!({"metadata": {"name": name}})).0, 201);
    }
    served
}

#[test]
fn an_object_enters_and_leaves_a_selection() {
    let sandbox = Sandbox::with("");
    let served = with_config_maps(&sandbox, &[]);
    let live = watch(&served, "labelSelector=x%3D1");
    let a = &format!("{CONFIG_MAPS}/a");
    let label = |value| json!({"metadata": {"labels": {"x": value}}});
    served.create(CONFIG_MAPS, json!({"metadata": {"name": "a", "finalizers": ["a/b"], "labels": {"x": "1"}}}));
    served.send("PATCH", a, label("1"));
    served.send("PATCH", &format!("{a}?dryRun=All"), label("3"));
    served.send("PATCH", a, label("2"));
    served.send("PATCH", a, label("1"));
    served.send("DELETE", a, "");
    served.send("PATCH", a, json!({"metadata": {"finalizers": null}}));

    let seen: Vec<_> = live.take(5).collect();
    assert_eq!(told(seen.iter().cloned()), "ADDED a@140, DELETED a@141, ADDED a@142, MODIFIED a@143, DELETED a@144");
    assert_eq!(seen[1]["object"]["metadata"]["labels"]["x"], "1");
    assert_eq!(seen[4]["object"]["metadata"]["finalizers"], json!(["a/b"]));
    assert_eq!(told(watch(&served, "resourceVersion=140").take(2)), "MODIFIED a@141, MODIFIED a@142");
}

#[test]
fn where_a_watch_starts() {
    let sandbox = Sandbox::with("");
    let served = with_config_maps(&sandbox, &["b", "a"]);
    let cases = [
        ("", "ADDED a@141, ADDED b@140, DELETED b@143"),
        ("resourceVersion=0", "ADDED a@141, ADDED b@140, DELETED b@143"),
        ("resourceVersion=140", "ADDED a@141, DELETED b@143"),
        ("resourceVersion=143", "DELETED a@144"),
        ("fieldSelector=metadata.name%3Da", "ADDED a@141, DELETED a@144"),
        ("sendInitialEvents=false&resourceVersionMatch=NotOlderThan", "DELETED b@143"),
        (STREAMED, "ADDED a@141, ADDED b@140, BOOKMARK @141, DELETED b@143"),
        ("allowWatchBookmarks=true", "ADDED a@141, ADDED b@140, BOOKMARK @141, DELETED b@143"),
    ];
    let watches = cases.map(|(query, expected)| (watch(&served, query), query, expected));
    let old = events(&served, "/api/v1/watch/namespaces/default/configmaps/a");
    let everywhere = events(&served, "/api/v1/watch/configmaps?resourceVersion=141");
    served.create("/api/v1/namespaces/kube-system/configmaps", json!({"metadata": {"name": "a"}}));
    for name in ["b", "a"] {
        served.send("DELETE", &format!("{CONFIG_MAPS}/{name}"), "");
    }
    for (events, query, expected) in watches {
        assert_eq!(told(events.take(expected.split(',').count())), expected, "{query}");
    }
    assert_eq!(told(old.take(2)), "ADDED a@141, DELETED a@144");
    assert_eq!(told(everywhere.take(2)), "ADDED a@142, DELETED b@143");
    let closing = watch(&served, STREAMED).next().unwrap();
    assert_eq!(closing["object"]["metadata"]["annotations"], json!({"k8s.io/initial-events-end": "true"}));
    let too_new: Vec<_> = watch(&served, &format!("{STREAMED}&resourceVersion=999")).collect();
    assert_eq!((too_new.len(), &too_new[0]["object"]["code"]), (1, &json!(504)));
}

#[test]
fn a_pod_is_seen_marked_before_it_goes() {
    const PODS: &str = "/api/v1/namespaces/default/pods";
    let sandbox = Sandbox::with("");
    let served = with_config_maps(&sandbox, &[]);
    served.create(PODS, json!({"metadata": {"name": "a"}, "spec": {"containers": [{"name": "a", "image": "a"}]}}));
    let seen = events(&served, &format!("{PODS}?watch=true"));
    served.send("DELETE", &format!("{PODS}/a"), "");
    assert_eq!(told(seen.take(3)), "ADDED a@140, MODIFIED a@141, DELETED a@142");
}

#[test]
fn a_bookmark_comes_before_the_timeout() {
    let sandbox = Sandbox::with("");
    let served = with_config_maps(&sandbox, &["a"]);
    served.create("/api/v1/namespaces/default/secrets", json!({"metadata": {"name": "a"}}));
    let [with, without] = [true, false]
        .map(|allowed| watch(&served, &format!("resourceVersion=140&timeoutSeconds=3&allowWatchBookmarks={allowed}")));
    assert_eq!([told(with), told(without)], ["BOOKMARK @141", ""]);
}

#[test]
fn a_custom_kind_is_watched_in_any_version_until_its_definition_goes() {
    let sandbox = Sandbox::with("");
    let served = Served::start(&sandbox);
    let served_version = |name, storage| {
        let schema = json!({"openAPIV3Schema": {"type": "object"}});
        json!({"name": name, "served": true, "storage": storage, "schema": schema})
    };
    let versions = [served_version("v1", true), served_version("v2", false)];
    let spec =
        json!({"group": "x.io", "scope": "Cluster", "names": {"kind": "W", "plural": "ws"}, "versions": versions});
    assert_eq!(served.create(DEFINITIONS, json!({"metadata": {"name": "ws.x.io"}, "spec": spec})).0, 201);
    let watched = events(&served, "/apis/x.io/v2/ws?watch=1&resourceVersion=1");
    served.create("/apis/x.io/v1/ws", json!({"apiVersion": "x.io/v1", "kind": "W", "metadata": {"name": "w"}}));
    served.send("DELETE", &format!("{DEFINITIONS}/ws.x.io"), "");
    let seen: Vec<_> = watched.map(|event| json!([event["type"], event["object"]["apiVersion"]])).collect();
    assert_eq!(seen, [json!(["ADDED", "x.io/v2"]), json!(["DELETED", "x.io/v2"])]);
}

#[test]
fn an_event_is_seen_in_both_groups() {
    let sandbox = Sandbox::with("");
    let served = Served::start(&sandbox);
    let mut watched = events(&served, "/apis/events.k8s.io/v1/events?watch=true");
    let event = json!({"metadata": {"name": "a"}, "involvedObject": {"namespace": "default"}, "message": "hello"});
    assert_eq!(served.create("/api/v1/namespaces/default/events", event).0, 201);
    assert_eq!(watched.next().unwrap()["object"]["note"], "hello");
}

#[test]
fn the_pages_of_a_list_show_one_moment() {
    let sandbox = Sandbox::with("");
    let served = with_config_maps(&sandbox, &["a", "b", "d"]);
    let list = |query: &str| served.get(&format!("{CONFIG_MAPS}?{query}"));
    let (_, first) = list("limit=1");
    assert_eq!((names(&first), &first["metadata"]["remainingItemCount"]), (vec!["a@140".into()], &json!(2)));
    served.send("PATCH", &format!("{CONFIG_MAPS}/b"), json!({"data": {"k": "v"}}));
    served.create(CONFIG_MAPS, json!({"metadata": {"name": "c"}}));
    served.send("DELETE", &format!("{CONFIG_MAPS}/d"), "");

    let next = format!("continue={}", first["metadata"]["continue"].as_str().unwrap());
    let (_, rest) = list(&format!("limit=2&{next}"));
    assert_eq!(names(&rest), ["b@141", "d@142"]);
    assert_eq!(rest["metadata"], json!({"resourceVersion": "142"}));
    assert_eq!(names(&list("resourceVersion=141&resourceVersionMatch=Exact").1), ["a@140", "b@141"]);
    for query in ["resourceVersion=141", "resourceVersion=0&limit=1"] {
        assert_eq!(names(&list(query).1), ["a@140", "b@143", "c@144"], "{query}");
    }
    for (query, status) in [
        ("limit=x", 400),
        ("continue=x", 400),
        ("resourceVersion=x", 400),
        (&format!("{next}&resourceVersion=141"), 400),
        ("resourceVersion=999", 504),
        ("resourceVersionMatch=Exact", 422),
        ("sendInitialEvents=true", 422),
        ("watch=true&sendInitialEvents=true", 422),
        ("watch=true&fieldSelector=a%3Db", 400),
    ] {
        assert_eq!(list(query).0, status, "{query}");
    }
    assert_eq!(served.get(&format!("{CONFIG_MAPS}/a?resourceVersion=999")).0, 504);
}

#[test]
fn a_watcher_that_does_not_read_expires_alone() {
    let sandbox = Sandbox::with("");
    let served = with_config_maps(&sandbox, &["a", "b"]);
    let token = served.get(&format!("{CONFIG_MAPS}?limit=1")).1["metadata"]["continue"].take();
    let stalled = watch(&served, "");
    served.create("/api/v1/namespaces/default/secrets", json!({"metadata": {"name": "quiet"}}));
    served.send("PATCH", &format!("{CONFIG_MAPS}/a"), json!({"data": {"big": "x".repeat(1_000_000)}}));
    for round in 0..70 {
        let patch = json!({"data": {"round": round.to_string()}});
        let request = served.request("PATCH", &format!("{CONFIG_MAPS}/a"));
        let request = request.header("Content-Type", "application/merge-patch+json").body(patch.to_string());
        assert_eq!(served.agent.run(request.unwrap()).unwrap().status(), 200);
    }
    for events in [stalled, watch(&served, "resourceVersion=141")] {
        let last = events.last().unwrap();
        assert_eq!(json!([last["type"], last["object"]["code"]]), json!(["ERROR", 410]));
    }
    assert_eq!(served.get(&format!("{CONFIG_MAPS}?continue={}", token.as_str().unwrap())).0, 410);
    served.send("DELETE", "/api/v1/namespaces/default/secrets/quiet", "");
    assert_eq!(told(events(&served, "/api/v1/secrets?watch=true&resourceVersion=142").take(1)), "DELETED quiet@214");
}

#[test]
fn fifty_watchers_see_all_that_eight_writers_do_in_order() {
    const WRITES_EACH: usize = 10;
    let sandbox = Sandbox::with("");
    let mut served = Served::start(&sandbox);
    let watches: Vec<_> = (0..50).map(|_| watch(&served, "")).collect();
    let _open_at_the_end = watch(&served, "");
    let client: &Client = &served;
    std::thread::scope(|scope| {
        for events in watches {
            scope.spawn(|| {
                let versions: Vec<_> = events.take(8 * WRITES_EACH).map(|event| version(&event["object"])).collect();
                assert_eq!(versions, (140..).take(8 * WRITES_EACH).collect::<Vec<_>>());
            });
        }
        for writer in 0..8 {
            let create = move |n| client.create(CONFIG_MAPS, json!({"metadata": {"name": format!("w{writer}-{n}")}}));
            scope.spawn(move || (0..WRITES_EACH).for_each(|n| assert_eq!(create(n).0, 201)));
        }
    });
    assert_eq!(served.stop(), Some(0));
    assert_eq!(sandbox.rows("j.db", "seq", "writes").len(), 8 * WRITES_EACH);
}
