//! `sim serve`, through its port.

use std::io::Write;
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use ureq::SendBody;
use ureq::http::Request;

use crate::client::{CONFIG_MAPS, Served};
use crate::sandbox::Sandbox;

#[test]
fn only_the_holder_of_the_kubeconfig_gets_in() {
    let sandbox = Sandbox::with("");
    let served = Served::start(&sandbox);
    assert!(served.url.starts_with("https://127.0.0.1:"));
    assert_eq!(sandbox.path("config").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let body = r#"{"metadata": {"name": "a"}}"#;
    for authorization in [None, Some("Bearer "), Some("Bearer wrong"), Some(served.token.as_str())] {
        let request = Request::post(format!("{}{CONFIG_MAPS}", served.url));
        let request = authorization.into_iter().fold(request, |request, value| request.header("Authorization", value));
        let (status, answer) = served.answer(request.body(body).unwrap());
        assert_eq!((status, &answer["reason"]), (401, &json!("Unauthorized")));
    }
    assert_eq!(served.create(CONFIG_MAPS, body).0, 201);
}

#[test]
fn the_servers_own_objects_are_no_newer_than_a_clients() {
    let sandbox = Sandbox::with("");
    let served = Served::start(&sandbox);
    let (_, ours) = served.create(CONFIG_MAPS, r#"{"metadata": {"name": "a"}}"#);
    let (_, its) = served.get("/api/v1/namespaces/default");
    let created = |object: &serde_json::Value| object["metadata"]["creationTimestamp"].as_str().unwrap().to_owned();
    assert!(created(&its) <= created(&ours));
}

#[test]
fn every_write_is_in_the_journal_once_it_has_stopped() {
    let sandbox = Sandbox::with("");
    let mut served = Served::start(&sandbox);
    for path in [&format!("{CONFIG_MAPS}?dryRun=All"), CONFIG_MAPS, CONFIG_MAPS] {
        served.create(path, r#"{"metadata": {"name": "a"}}"#);
    }
    assert_eq!(served.stop(), Some(0));
    let writes = sandbox.rows("j.db", "seq, manager, verb, name, status, changed", "writes");
    assert_eq!(writes, [r#"[0,"tester","create","a",201,1]"#, r#"[1,"tester","create","a",409,0]"#]);
}

#[test]
fn requests_past_a_limit_are_refused() {
    let sandbox = Sandbox::with("");
    let served = Served::start(&sandbox);
    assert_eq!(served.create(CONFIG_MAPS, " ".repeat(4 << 20)).0, 413);
    assert_eq!(served.create(CONFIG_MAPS, "[".repeat(100_000)).0, 400);
    let revision =
        |size| json!({"metadata": {"generateName": "r"}, "revision": 1, "data": {"a": "x".repeat(size)}}).to_string();
    let revisions = "/apis/apps/v1/namespaces/default/controllerrevisions";
    assert_eq!(served.create(revisions, revision(1_570_000)).0, 201);
    assert_eq!(served.create(revisions, revision(1_573_000)).0, 500);
}

#[test]
fn stalled_clients_hold_up_nobody() {
    let sandbox = Sandbox::with("");
    let mut served = Served::start(&sandbox);
    let _silent: Vec<_> = (0..20).map(|_| TcpStream::connect(&served.url["https://".len()..]).unwrap()).collect();
    let (unfinished, mut sender) = std::io::pipe().unwrap();
    let (agent, request) = (served.agent.clone(), served.request("POST", CONFIG_MAPS));
    std::thread::spawn(move || agent.run(request.body(SendBody::from_owned_reader(unfinished)).unwrap()).map(drop));
    sender.write_all(&vec![b' '; 1 << 20]).unwrap();
    assert_eq!(served.create(CONFIG_MAPS, r#"{"metadata": {"name": "a"}}"#).0, 201);
    assert_eq!(served.stop(), Some(0));
}

#[test]
fn metrics_count_the_writes() {
    let sandbox = Sandbox::with("");
    let served = Served::start(&sandbox);
    for query in ["dryRun=All", "", "", "", "fieldManager=a%22b%5C%0A"] {
        served.create(&format!("{CONFIG_MAPS}?{query}"), r#"{"metadata": {"name": "a"}}"#);
    }
    let metrics = || {
        let response = served.agent.run(served.request("GET", "/metrics").body(()).unwrap());
        response.unwrap().body_mut().read_to_string().unwrap()
    };
    assert_eq!(
        metrics().lines().skip(1).collect::<Vec<_>>(),
        [
            "# TYPE sim_writes_total counter",
            r#"sim_writes_total{writer="a\"b\\\n",verb="create",kind="ConfigMap",changed="false"} 1"#,
            r#"sim_writes_total{writer="tester",verb="create",kind="ConfigMap",changed="false"} 2"#,
            r#"sim_writes_total{writer="tester",verb="create",kind="ConfigMap",changed="true"} 1"#,
        ]
    );
}

#[test]
fn a_users_own_kubeconfig_is_not_replaced() {
    let sandbox = Sandbox::with("");
    sandbox.write("config", "clusters: [{name: production}]");
    sandbox.sim("serve --kubeconfig config --db :memory:").assert_refused("sim did not write it");
    assert_eq!(sandbox.read("config"), b"clusters: [{name: production}]");
}
