//! Changes at random, many of them in the middle of a rollout.

use fastrand::Rng;

use crate::cluster::{Cluster, NEW_IMAGE, assert_has, node, parse, workload};

const WORKLOADS: [(&str, &str); 5] = [
    ("Deployment", "{revisionHistoryLimit: 1}"),
    ("Deployment", "{strategy: {type: Recreate}}"),
    ("StatefulSet", "{revisionHistoryLimit: 0}"),
    ("StatefulSet", "{podManagementPolicy: Parallel}"),
    ("DaemonSet", "{revisionHistoryLimit: 0}"),
];

fn change(cluster: &mut Cluster, kind: &str, spec: &str, random: &mut Rng) {
    let address = format!("{kind} web");
    match random.u8(..6) {
        0 | 1 => cluster.patch(&address, &NEW_IMAGE.replace("web:2", &format!("web:{}", random.u8(1..4)))),
        2 if kind != "DaemonSet" => cluster.patch(&address, &format!("spec: {{replicas: {}}}", random.u8(..8))),
        3 => {
            if let Some(pod) = random.choice(cluster.names("Pod")) {
                cluster.delete(&format!("Pod {pod}"), "Background");
            }
        }
        4 => {
            cluster.delete(&address, ["Background", "Foreground", "Orphan"][random.usize(..3)]);
            cluster.advance(0);
            cluster.create(workload(kind, spec));
        }
        _ => {
            let name = format!("node-{}", random.u8(..3));
            if cluster.get(&format!("Node {name}")).is_set() {
                cluster.delete(&format!("Node {name}"), "Background");
            } else {
                cluster.create(node(&name, "{}"));
            }
        }
    }
}

#[test]
fn every_history_ends_with_the_wanted_pods_and_no_write_is_wasted() {
    for seed in 0..25 {
        let random = &mut Rng::with_seed(seed);
        let (kind, spec) = WORKLOADS[seed as usize % WORKLOADS.len()];
        println!("seed {seed}: {kind} {spec}");
        let service =
            parse("{kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}");
        let mut cluster = Cluster::with([workload(kind, spec), service]);
        for _ in 0..12 {
            change(&mut cluster, kind, spec, random);
            if random.bool() {
                cluster.advance(random.i64(0..300));
            }
        }
        cluster.settle();

        let object = cluster.get(&format!("{kind} web"));
        let count = object.at("spec.replicas").as_int().map_or(cluster.list("Node").len(), |count| count as usize);
        let image = object.at("spec.template.spec.containers")[0]["image"].str();
        assert_eq!(cluster.images(), vec![image; count]);
        let status = match kind {
            "DaemonSet" => format!("{{updatedNumberScheduled: {count}, numberReady: {count}}}"),
            _ => format!("{{replicas: {count}, updatedReplicas: {count}, readyReplicas: {count}}}"),
        };
        assert_has(&object["status"], &status);
        assert_eq!(cluster.get("Endpoints web")["subsets"][0]["addresses"].items().len(), count);

        // Controllers that look at everything find nothing that the watches missed.
        cluster.sent.clear();
        cluster.controllers = Default::default();
        cluster.settle();
        assert_eq!(cluster.sent, []);
    }
}
