//! The program that the tests of `sim run` put under it: this very binary, with its behaviour named by a variable.

use std::process::Command;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::client::{CONFIG_MAPS, Client, DEPLOYMENTS};
use crate::sandbox::Sandbox;

const BEHAVIOUR: &str = "SIM_TEST_BEHAVIOUR";

/// `sim run` with these flags, on an operator that makes a Deployment `web` from the ConfigMap `site`.
pub(crate) fn under_sim(sandbox: &Sandbox, behaviour: &str, flags: &str) -> Command {
    under_sim_in("json", sandbox, behaviour, flags)
}

/// The same, with the report in any format.
pub(crate) fn under_sim_in(format: &str, sandbox: &Sandbox, behaviour: &str, flags: &str) -> Command {
    under(sandbox, &format!("run --db j.db --format {format} {flags}"), behaviour)
}

/// The same operator, under any subcommand.
pub(crate) fn under(sandbox: &Sandbox, arguments: &str, behaviour: &str) -> Command {
    let mut command = sandbox.command(&format!("{arguments} --"));
    command.arg(std::env::current_exe().unwrap()).args(["--ignored", "--exact", "--nocapture", "operator::main"]);
    command.env(BEHAVIOUR, behaviour);
    command
}

#[test]
#[ignore = "it is the command of other tests"]
fn main() {
    let Ok(behaviour) = std::env::var(BEHAVIOUR) else { return };
    let client = Client::new(std::env::var("KUBECONFIG").unwrap());
    let (started, mut seen) = (format!("{:?}", SystemTime::now()), None);
    loop {
        let [site, live] =
            [format!("{CONFIG_MAPS}/site"), format!("{DEPLOYMENTS}/web")].map(|path| client.get(&path).1);
        let wakers = Some([site["metadata"]["resourceVersion"].clone(), live["metadata"]["generation"].clone()]);
        if std::mem::replace(&mut seen, wakers.clone()) != wakers && site["kind"] == "ConfigMap" {
            reconcile(&client, &behaviour, &site, &live, &started);
        }
        if behaviour == "recovers" {
            eprintln!("Observed a panic\n\t/go/src/runtime/panic.go:860\n\t/src/shop/site/build.go:42 +0x2");
        }
        if behaviour == "exits" {
            return;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn reconcile(client: &Client, behaviour: &str, site: &Value, live: &Value, started: &str) {
    let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "site", "uid": site["metadata"]["uid"]});
    let mut wanted = json!({
        "metadata": {"name": "web", "ownerReferences": [owner], "annotations": {"made": started}},
        "spec": {"replicas": 1, "selector": {"matchLabels": {"app": "web"}}, "template": {
            "metadata": {"labels": {"app": "web"}},
            "spec": {"nodeSelector": site["data"], "containers": [{"name": "web", "image": "web:1"}]}}},
    });
    if behaviour == "stamps-pods" {
        wanted["spec"]["template"]["metadata"]["annotations"] = json!({"started": started});
    }
    if live["kind"] != "Deployment" && behaviour == "gives-up" {
        if client.send("POST", DEPLOYMENTS, &wanted).0 != 201 {
            std::process::exit(1);
        }
        return;
    }
    if live["kind"] != "Deployment" {
        return drop(client.create(DEPLOYMENTS, wanted));
    }
    let (path, mut next) = (format!("{DEPLOYMENTS}/web"), live.clone());
    let selector = "/spec/template/spec/nodeSelector";
    match behaviour {
        "only-creates" => {}
        "only-merges" => json_patch::merge(next.pointer_mut(selector).unwrap(), &site["data"]),
        "stamps-pods" => next["spec"]["template"]["metadata"] = wanted["spec"]["template"]["metadata"].take(),
        "pins" => next["spec"]["replicas"] = json!(1),
        "counts" => next["spec"]["revisionHistoryLimit"] = live["metadata"]["generation"].clone(),
        _ => *next.pointer_mut(selector).unwrap() = site["data"].clone(),
    }
    if behaviour == "unlocked" {
        next["metadata"]["resourceVersion"].take();
    }
    if behaviour == "always-writes" || next["spec"] != live["spec"] {
        while client.send("PUT", &path, &next).0 == 409 {
            let spec = next["spec"].take();
            next = client.get(&path).1;
            next["spec"] = spec;
        }
    }
}
