//! Endpoints and EndpointSlices.

use reconcile_sim_tree::Value;

use crate::cluster::{Cluster, assert_has, edited, parse, pod};

fn service(spec: &str) -> Value {
    let base =
        "{kind: Service, metadata: {name: web, labels: {team: a}}, spec: {selector: {app: web}, ports: [{port: 80}]}}";
    edited(parse(base), &format!("spec: {spec}"))
}

fn slices(cluster: &Cluster) -> Value {
    Value::list(cluster.list("EndpointSlice"))
}

#[test]
fn they_follow_a_pod() {
    type Change = fn(&mut Cluster);
    let ready = (
        "[{addresses: [{ip: 10.244.0.2, targetRef: {name: a}}], ports: [{port: 80}]}]",
        "[{addresses: [10.244.0.2], conditions: {ready: true}}]",
    );
    let not_ready = ("[{addresses: [], notReadyAddresses: [{ip: 10.244.0.2}]}]", "[{conditions: {ready: false}}]");
    let steps: [(Change, (&str, &str)); 7] = [
        (|_| {}, ("[]", "[]")),
        (|cluster| drop(cluster.create(pod("a", "{}"))), ready),
        (|cluster| cluster.patch("Pod a", "metadata: {labels: {app: other}}"), ("[]", "[]")),
        (|cluster| cluster.patch("Service web", "spec: {selector: {app: other}}"), ready),
        (|cluster| cluster.patch_status("Pod a", "conditions: [{type: Ready, status: 'False'}]"), not_ready),
        (|cluster| cluster.patch("Service web", "spec: {publishNotReadyAddresses: true}"), ready),
        (|cluster| cluster.delete("Pod a", "Background"), ("[]", "[]")),
    ];
    let mut cluster = Cluster::with([service("{}")]);
    for (change, (subsets, endpoints)) in steps {
        change(&mut cluster);
        cluster.settle();
        assert_has(
            &cluster.get("Endpoints web"),
            &format!("{{metadata: {{labels: {{team: a}}}}, subsets: {subsets}}}"),
        );
        let metadata = "{labels: {kubernetes.io/service-name: web}, ownerReferences: [{kind: Service}]}";
        assert_has(&slices(&cluster), &format!("[{{metadata: {metadata}, endpoints: {endpoints}}}]"));
    }
}

#[test]
fn a_named_port_is_looked_up_in_each_pod() {
    let serving =
        |port| format!("spec: {{containers: [{{name: a, image: a, ports: [{{name: http, containerPort: {port}}}]}}]}}");
    let cluster = Cluster::with([
        service("{ports: [{name: web, port: 80, targetPort: http}]}"),
        pod("a", &serving(8080)),
        pod("b", &serving(9090)),
        pod("without-the-port", "{}"),
    ]);
    let subset =
        |pod, port| format!("{{addresses: [{{targetRef: {{name: {pod}}}}}], ports: [{{name: web, port: {port}}}]}}");
    assert_has(&cluster.get("Endpoints web"), &format!("subsets: [{}, {}]", subset("a", 8080), subset("b", 9090)));
    assert_eq!(cluster.list("EndpointSlice").len(), 2);
}

#[test]
fn a_headless_service_gives_host_names() {
    let cluster =
        Cluster::with([service("{clusterIP: None, ports: null}"), pod("a", "spec: {hostname: a, subdomain: web}")]);
    assert_has(&cluster.get("Endpoints web"), "subsets: [{addresses: [{hostname: a}]}]");
    assert_has(&slices(&cluster), "[{endpoints: [{hostname: a}]}]");
    assert!(slices(&cluster)[0].at("metadata.labels").get("service.kubernetes.io/headless").is_some());
}

#[test]
fn some_services_get_none() {
    for spec in ["{selector: null}", "{type: ExternalName, externalName: a.example}"] {
        let cluster = Cluster::with([service(spec), pod("a", "{}")]);
        assert!(cluster.list("Endpoints").is_empty() && cluster.list("EndpointSlice").is_empty(), "{spec}");
    }
}

#[test]
fn they_come_back_when_deleted_and_go_with_the_service() {
    let mut cluster = Cluster::with([service("{}")]);
    let slice = format!("EndpointSlice {}", cluster.names("EndpointSlice")[0]);
    for (address, left) in [("Endpoints web", 1), (&slice, 1), ("Service web", 0)] {
        cluster.delete(address, "Background");
        cluster.settle();
        assert_eq!([cluster.list("Endpoints").len(), cluster.list("EndpointSlice").len()], [left; 2], "{address}");
    }
}
