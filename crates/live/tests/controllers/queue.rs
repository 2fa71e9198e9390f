//! Going idle, and what becomes of a refused write.

use reconcile_sim_apiserver::Webhook;

use crate::cluster::{Cluster, assert_has, parse, workload};

#[test]
fn a_write_that_concerns_no_controller_makes_no_work() {
    let mut cluster = Cluster::with([workload("Deployment", "{}")]);
    cluster.create(parse("{kind: ConfigMap, metadata: {name: a}}"));
    assert_eq!(cluster.controllers.next_due(), None);
}

#[test]
fn new_controllers_find_nothing_to_do_on_a_settled_server() {
    let service = parse("{kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}");
    let workloads = ["Deployment", "StatefulSet", "DaemonSet", "Job"].map(|kind| workload(kind, "{}"));
    let mut cluster = Cluster::with(workloads.into_iter().chain([service]));
    cluster.controllers = Default::default();
    cluster.advance(60_000);
    assert_eq!(cluster.sent, []);
}

#[test]
fn a_refused_write_rests_until_a_change_removes_the_cause() {
    let mut cluster = Cluster::with([]);
    cluster.expects_refusals = true;
    cluster.create(workload("Deployment", "{replicas: 50, template: {spec: {priorityClassName: high}}}"));
    assert!(cluster.settle() <= 1000);
    assert!(cluster.sent.len() < 120, "{} writes", cluster.sent.len());
    assert_has(&cluster.get("Deployment web"), "status: {observedGeneration: 1, replicas: 0, unavailableReplicas: 50}");

    cluster.create(parse("{kind: PriorityClass, metadata: {name: high}, value: 1}"));
    cluster.settle();
    assert_has(&cluster.get("Deployment web"), "status: {availableReplicas: 50}");
}

#[test]
fn a_refused_write_is_sent_again_when_the_cause_passes_without_a_change() {
    for denied_kind in ["ReplicaSet", "Pod", "Node", "Deployment"] {
        let mut cluster = Cluster::with([]);
        cluster.denied_kind = denied_kind;
        cluster.create(workload("Deployment", "{}"));
        cluster.settle();
        cluster.denied_kind = "";
        cluster.advance(1000);
        assert_has(&cluster.get("Deployment web"), "status: {availableReplicas: 0}");
        cluster.advance(4000);
        cluster.settle();
        assert_has(&cluster.get("Deployment web"), "status: {availableReplicas: 1}");
    }
}

#[test]
fn a_write_that_loses_a_race_is_made_anew() {
    let mut cluster = Cluster::with([workload("Deployment", "{}")]);
    cluster.patch("Deployment web", "spec: {minReadySeconds: 1}");
    let stale = cluster.controllers.pending_writes(&cluster.server, cluster.now);
    cluster.patch("Deployment web", "metadata: {labels: {a: b}}");
    assert_eq!(cluster.server.write(&stale[0].1).status, 409);
    cluster.advance(0);
    assert_has(&cluster.get("Deployment web"), "status: {observedGeneration: 2}");
}

#[test]
fn work_that_never_ends_is_paced() {
    let mut cluster = Cluster::with([]);
    let patch = parse("metadata: {labels: {app: other}}");
    cluster.server.add_webhook(Webhook {
        name: "relabel".into(),
        kinds: vec!["Pod".into()],
        on_create: true,
        on_update: false,
        patch,
    });
    cluster.create(workload("ReplicaSet", "{}"));
    cluster.advance(0);
    assert!((2..50).contains(&cluster.list("Pod").len()));
    assert!(cluster.controllers.next_due() > Some(cluster.now));
}
