//! Nodes, the scheduler and the kubelet.

use reconcile_sim_live::controllers::OUR_NODE;

use crate::cluster::{Cluster, assert_has, condition, node, parse, pod, workload};

#[test]
fn there_is_no_node_until_a_pod_needs_one() {
    let cluster =
        Cluster::with([parse("{kind: ConfigMap, metadata: {name: a}}"), workload("Deployment", "{replicas: 0}")]);
    assert!(cluster.list("Node").is_empty());
}

#[test]
fn where_a_pod_runs() {
    let labelled = Some("metadata: {labels: {pool: x}}");
    for (given, spec, node_name, phase) in [
        (None, "{}", OUR_NODE, "Running"),
        (None, "{nodeSelector: {pool: x}}", OUR_NODE, "Running"),
        (None, "{nodeName: elsewhere}", "elsewhere", "Running"),
        (None, "{restartPolicy: OnFailure}", OUR_NODE, "Succeeded"),
        (None, "{schedulingGates: [{name: wait}]}", "", "Pending"),
        (None, "{schedulerName: other}", "", "Pending"),
        (labelled, "{nodeSelector: {pool: x}}", "given", "Running"),
        (labelled, "{nodeSelector: {pool: z}}", "", "Pending"),
        (labelled, "{nodeName: elsewhere}", "elsewhere", "Pending"),
        (Some("spec: {unschedulable: true}"), "{}", "", "Pending"),
        (Some("status: {conditions: [{type: Ready, status: 'False'}]}"), "{}", "", "Pending"),
        (Some("status: {conditions: [{type: Ready, status: Unknown}]}"), "{nodeName: given}", "given", "Pending"),
    ] {
        let nodes = given.map(|patch| node("given", patch));
        let cluster = Cluster::with(nodes.into_iter().chain([pod("a", &format!("spec: {spec}"))]));
        assert_has(
            &cluster.get("Pod a"),
            &format!("{{spec: {{nodeName: '{node_name}'}}, status: {{phase: {phase}}}}}"),
        );
        assert_eq!(cluster.get(&format!("Node {OUR_NODE}")).is_set(), node_name == OUR_NODE, "{spec}");
    }
}

#[test]
fn an_unschedulable_pod_says_so_until_a_node_fits() {
    let mut cluster = Cluster::with([node("given", "{}"), pod("a", "spec: {nodeSelector: {pool: x}}")]);
    assert_has(condition(&cluster.get("Pod a"), "PodScheduled"), "{status: 'False', reason: Unschedulable}");
    cluster.patch("Node given", "metadata: {labels: {pool: x}}");
    cluster.settle();
    assert_has(condition(&cluster.get("Pod a"), "PodScheduled"), "{status: 'True', reason: ''}");
    assert_eq!(cluster.column("Pod", "status.phase"), ["Running"]);
}

#[test]
fn a_node_without_a_status_becomes_ready_and_a_given_status_stays() {
    let status =
        "status: {conditions: [{type: Ready, status: 'True'}], addresses: [{type: InternalIP, address: 10.1.1.1}]}";
    let cluster = Cluster::with([node("a", "{}"), node("b", status)]);
    assert_has(&cluster.get("Node a"), "{spec: {taints: []}, status: {conditions: [{type: Ready, status: 'True'}]}}");
    assert_has(&cluster.get("Node b"), status);
    assert_has(&cluster.get("Node b"), "spec: {taints: []}");
}

#[test]
fn a_running_pod_has_addresses_and_container_statuses() {
    let init = "spec: {initContainers: [{name: init, image: i}, {name: sidecar, image: s, restartPolicy: Always}]}";
    let given = node("given", "status: {addresses: [{type: InternalIP, address: 10.1.1.1}]}");
    let cluster = Cluster::with([given, pod("a", init), pod("b", "{}"), pod("c", "spec: {hostNetwork: true}")]);
    assert_eq!(cluster.column("Pod", "status.podIP"), ["10.244.0.2", "10.244.0.3", "10.1.1.1"]);
    assert_eq!(cluster.column("Pod", "status.hostIP"), ["10.1.1.1"; 3]);
    let status = &cluster.get("Pod a")["status"];
    assert_has(status, "containerStatuses: [{name: web, image: 'web:1', ready: true, started: true}]");
    assert_has(status, "initContainerStatuses: [{state: {terminated: {reason: Completed}}}, {started: true}]");
}

#[test]
fn a_readiness_gate_holds_a_pod_back() {
    let mut cluster = Cluster::with([pod("a", "spec: {readinessGates: [{conditionType: example.com/joined}]}")]);
    assert_eq!(condition(&cluster.get("Pod a"), "Ready")["status"], "False");
    cluster.patch_status("Pod a", "conditions: [{type: example.com/joined, status: 'True'}]");
    cluster.settle();
    assert_has(condition(&cluster.get("Pod a"), "Ready"), "{status: 'True', reason: ''}");
}

#[test]
fn replicas_are_spread_and_a_deleted_node_loses_its_pods() {
    let mut cluster = Cluster::with([node("a", "{}"), node("b", "{}"), workload("StatefulSet", "{replicas: 2}")]);
    assert_eq!(cluster.column("Pod", "spec.nodeName"), ["a", "b"]);
    cluster.delete("Node a", "Background");
    cluster.settle();
    assert_eq!(cluster.column("Pod", "spec.nodeName"), ["b", "b"]);
}

#[test]
fn a_workload_that_names_a_deleted_node_comes_to_rest() {
    let set = workload("ReplicaSet", "{template: {spec: {nodeName: a}}}");
    let mut cluster = Cluster::with([node("a", "{}"), node("b", "{}"), set]);
    cluster.delete("Node a", "Background");
    cluster.settle();
    assert_eq!(cluster.column("Pod", "status.phase"), ["Pending"]);
}
