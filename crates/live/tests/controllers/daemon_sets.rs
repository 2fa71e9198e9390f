//! DaemonSets.

use reconcile_sim_live::controllers::OUR_NODE;

use crate::cluster::{Cluster, NEW_IMAGE, assert_has, node, workload};

fn nodes_with_pods(cluster: &Cluster) -> Vec<String> {
    let mut nodes = cluster.column("Pod", "spec.nodeName");
    nodes.sort();
    nodes
}

fn affinity(expression: &str) -> String {
    let terms = format!("{{nodeSelectorTerms: [{{matchExpressions: [{expression}]}}]}}");
    format!("{{affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {terms}}}}}}}")
}

#[test]
fn each_node_that_allows_it_gets_a_pod() {
    for (spec, expected) in [
        ("{}".to_owned(), &["big", "cordoned", "small"][..]),
        ("{nodeSelector: {cores: '2'}}".to_owned(), &["small"]),
        ("{nodeSelector: {cores: '3'}}".to_owned(), &[]),
        ("{nodeName: big}".to_owned(), &["big"]),
        (affinity("{key: cores, operator: Gt, values: ['4']}"), &["big"]),
        (affinity("{key: cores, operator: DoesNotExist}"), &["cordoned"]),
        ("{tolerations: [{operator: Exists}]}".to_owned(), &["big", "cordoned", "small", "tainted"]),
        ("{tolerations: [{key: gpu, value: a}]}".to_owned(), &["big", "cordoned", "small", "tainted"]),
        ("{tolerations: [{key: gpu, value: b}]}".to_owned(), &["big", "cordoned", "small"]),
    ] {
        let cluster = Cluster::with([
            node("big", "metadata: {labels: {cores: '64'}}"),
            node("small", "metadata: {labels: {cores: '2'}}"),
            node("cordoned", "spec: {unschedulable: true}"),
            node("tainted", "spec: {taints: [{key: gpu, value: a, effect: NoSchedule}]}"),
            workload("DaemonSet", &format!("{{template: {{spec: {spec}}}}}")),
        ]);
        assert_eq!(nodes_with_pods(&cluster), expected, "{spec}");
        let count = expected.len();
        let status = format!("{{observedGeneration: 1, desiredNumberScheduled: {count}, numberAvailable: {count}}}");
        assert_has(&cluster.get("DaemonSet web")["status"], &status);
    }
}

#[test]
fn pods_follow_the_nodes() {
    type Change = fn(&mut Cluster);
    let changes: [(Change, &[&str]); 5] = [
        (|cluster| drop(cluster.create(node("c", "metadata: {labels: {pool: x}}"))), &["a", "b", "c"]),
        (|cluster| cluster.delete("Node a", "Background"), &["b"]),
        (|cluster| cluster.patch("Node a", "metadata: {labels: {pool: z}}"), &["b"]),
        (|cluster| cluster.patch("Node a", "spec: {taints: [{key: k, effect: NoExecute}]}"), &["b"]),
        (|cluster| cluster.patch("Node a", "spec: {taints: [{key: k, effect: NoSchedule}]}"), &["a", "b"]),
    ];
    for (change, expected) in changes {
        let nodes = ["a", "b"].map(|name| node(name, "metadata: {labels: {pool: x}}"));
        let set = workload("DaemonSet", "{template: {spec: {nodeSelector: {pool: x}}}}");
        let mut cluster = Cluster::with(nodes.into_iter().chain([set]));
        change(&mut cluster);
        cluster.settle();
        assert_eq!(nodes_with_pods(&cluster), expected);
    }
}

#[test]
fn with_no_nodes_it_runs_on_ours_whatever_it_selects() {
    let mut cluster = Cluster::with([]);
    cluster.create(workload("DaemonSet", "{template: {spec: {nodeSelector: {pool: x}}}}"));
    cluster.advance(0);
    for (_, _, set) in cluster.sent.iter().filter(|(_, request, _)| request.target.kind == "DaemonSet") {
        assert_has(set, "status: {desiredNumberScheduled: 1, numberReady: 0, numberUnavailable: 1}");
    }
    cluster.settle();
    assert_eq!(nodes_with_pods(&cluster), [OUR_NODE]);
    assert_has(&cluster.get("DaemonSet web"), "status: {numberReady: 1, numberUnavailable: 0}");

    cluster.create(node("given", "metadata: {labels: {pool: x}}"));
    cluster.settle();
    assert_eq!(nodes_with_pods(&cluster), ["given"]);
}

#[test]
fn a_new_template_replaces_one_pod_at_a_time_unless_on_delete() {
    for (strategy, first, last) in [("RollingUpdate", 1, 2), ("OnDelete", 0, 0)] {
        let set = workload("DaemonSet", &format!("{{updateStrategy: {{type: {strategy}}}}}"));
        let mut cluster = Cluster::with([node("a", "{}"), node("b", "{}"), set]);
        cluster.patch("DaemonSet web", NEW_IMAGE);
        cluster.advance(0);
        assert_has(&cluster.get("DaemonSet web"), &format!("status: {{updatedNumberScheduled: {first}}}"));
        cluster.settle();
        assert_has(
            &cluster.get("DaemonSet web"),
            &format!("status: {{updatedNumberScheduled: {last}, numberReady: 2}}"),
        );
        let is_new = |pod: &&reconcile_sim_tree::Value| pod.at("metadata.labels.pod-template-generation") == "2";
        assert_eq!(cluster.list("Pod").iter().filter(is_new).count(), last);
    }
}
