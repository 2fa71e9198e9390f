//! The Endpoints and EndpointSlices of a Service with a selector. Upstream: each controller's `syncService`.

use std::collections::BTreeMap;

use reconcile_sim_apiserver::{Request, Target, Verb};
use reconcile_sim_tree::{Value, tree};

use super::objects::{is_terminating, is_true, labels, name, namespace, uid};
use super::pods::{generate_name, is_finished, is_ready, node_name};
use super::writes::{controller_reference, create, delete};
use super::{Context, MANAGER};

const SLICE_MANAGED_BY: &str = "endpointslice.kubernetes.io/managed-by";
const SLICE_CONTROLLER: &str = "endpointslice-controller.k8s.io";
const MAX_ENDPOINTS_PER_SLICE: usize = 100;
/// What the controllers keep up to date in each kind.
const ENDPOINTS_FIELDS: [&str; 2] = ["metadata.labels", "subsets"];
const SLICE_FIELDS: [&str; 3] = ["metadata.labels", "endpoints", "ports"];

pub(super) fn delete_endpoints(service: &Target, context: &Context) -> Vec<Request> {
    let endpoints = context.cache.core("Endpoints", &service.namespace, &service.name);
    endpoints.into_iter().filter(|endpoints| !is_terminating(endpoints)).map(delete).collect()
}

pub(super) fn sync_endpoints(service: &Value, context: &Context) -> Vec<Request> {
    if !has_selector(service) {
        return Vec::new();
    }
    let mut wanted = tree!({"apiVersion": "v1", "kind": "Endpoints"});
    wanted.set("metadata.name", name(service));
    wanted.set("metadata.namespace", namespace(service));
    wanted.set("metadata.labels", inherited_labels(service));
    wanted.make("metadata.labels").insert("endpoints.kubernetes.io/managed-by", "endpoint-controller");
    for (ports, pods) in pods_by_ports(service, context) {
        let mut subset = Value::Null;
        for pod in pods {
            if is_terminating(pod) && !publishes_not_ready(service) {
                continue;
            }
            let list = if is_published(service, pod) { "addresses" } else { "notReadyAddresses" };
            let mut address = endpoint(service, pod);
            address.set("ip", pod.at("status.podIP"));
            subset.make(list).make_list().push(address);
        }
        if subset.is_set() {
            subset.set("ports", non_empty_list(ports));
            wanted.make("subsets").make_list().push(subset);
        }
    }
    match context.cache.get(&Target::of(&wanted)) {
        Some(held) if has_same(held, &wanted, &ENDPOINTS_FIELDS) => Vec::new(),
        Some(held) => vec![update(held, &wanted, &ENDPOINTS_FIELDS)],
        None if is_terminating(service) => Vec::new(),
        None => vec![create(wanted)],
    }
}

pub(super) fn sync_slices(service: &Value, context: &Context) -> Vec<Request> {
    if !has_selector(service) || is_terminating(service) {
        return Vec::new();
    }
    let mut outdated = context.cache.controlled_by(service, "EndpointSlice");
    outdated.retain(|slice| labels(slice)[SLICE_MANAGED_BY] == SLICE_CONTROLLER && !is_terminating(slice));
    let mut missing = Vec::new();
    for wanted in wanted_slices(service, context) {
        if let Some(position) = outdated.iter().position(|held| has_same(held, &wanted, &SLICE_FIELDS)) {
            outdated.remove(position);
        } else {
            missing.push(wanted);
        }
    }
    let mut writes = Vec::new();
    for wanted in missing {
        writes.push(match outdated.pop() {
            Some(held) => update(held, &wanted, &SLICE_FIELDS),
            None => create(wanted),
        });
    }
    writes.extend(outdated.into_iter().map(delete));
    writes
}

/// A Service with no endpoints has one empty slice.
fn wanted_slices(service: &Value, context: &Context) -> Vec<Value> {
    let mut labels = inherited_labels(service);
    labels.insert("kubernetes.io/service-name", name(service));
    labels.insert(SLICE_MANAGED_BY, SLICE_CONTROLLER);
    let empty = tree!({
        "apiVersion": "discovery.k8s.io/v1",
        "kind": "EndpointSlice",
        "metadata": {
            "generateName": generate_name(service), "namespace": namespace(service), "labels": labels,
            "ownerReferences": [controller_reference(service)],
        },
        "addressType": "IPv4",
    });
    let mut slices = Vec::new();
    for (mut ports, pods) in pods_by_ports(service, context) {
        // Here a port's name is a pointer, which the server defaults.
        for port in &mut ports {
            port.set_default("name", "");
        }
        for pods in pods.chunks(MAX_ENDPOINTS_PER_SLICE) {
            let mut slice = empty.clone();
            slice.set("ports", non_empty_list(ports.clone()));
            slice.set("endpoints", Value::list(pods.iter().map(|pod| slice_endpoint(service, pod))));
            slices.push(slice);
        }
    }
    if slices.is_empty() {
        slices.push(empty);
    }
    slices
}

fn slice_endpoint(service: &Value, pod: &Value) -> Value {
    let mut endpoint = endpoint(service, pod);
    endpoint.set("addresses", Value::list([pod.at("status.podIP")]));
    endpoint.set("conditions.ready", is_published(service, pod));
    endpoint.set("conditions.serving", is_true(pod, "Ready"));
    endpoint.set("conditions.terminating", is_terminating(pod));
    endpoint
}

/// What both kinds say of a Pod.
fn endpoint(service: &Value, pod: &Value) -> Value {
    let reference = tree!({"kind": "Pod", "namespace": namespace(pod), "name": name(pod), "uid": uid(pod)});
    let mut endpoint = Value::map([("targetRef", reference)]);
    if !node_name(pod).is_empty() {
        endpoint.set("nodeName", node_name(pod));
    }
    if pod.at("spec.subdomain") == name(service) {
        endpoint.set("hostname", pod.at("spec.hostname"));
    }
    endpoint
}

fn has_selector(service: &Value) -> bool {
    !service.at("spec.selector").is_zero() && service.at("spec.type") != "ExternalName"
}

fn publishes_not_ready(service: &Value) -> bool {
    service.at("spec.publishNotReadyAddresses").is_true()
}

fn is_published(service: &Value, pod: &Value) -> bool {
    is_ready(pod) || publishes_not_ready(service)
}

fn inherited_labels(service: &Value) -> Value {
    let mut labels = labels(service).clone();
    if service.at("spec.clusterIP") == "None" {
        labels.insert("service.kubernetes.io/headless", "");
    }
    labels
}

/// The selected Pods that have an address, by the ports that they serve. A named port can differ from Pod to Pod.
fn pods_by_ports<'a>(service: &Value, context: &Context<'a>) -> BTreeMap<Vec<Value>, Vec<&'a Value>> {
    let service_ports = service.at("spec.ports").items();
    let mut groups: BTreeMap<Vec<Value>, Vec<&Value>> = BTreeMap::new();
    for pod in context.cache.selected_by(service, "Pod") {
        if is_finished(pod) || pod.at("status.podIP").is_zero() {
            continue;
        }
        let ports: Vec<Value> = service_ports.iter().filter_map(|port| endpoint_port(port, pod)).collect();
        if !ports.is_empty() || service_ports.is_empty() {
            groups.entry(ports).or_default().push(pod);
        }
    }
    groups
}

/// Upstream: `FindPort`.
fn endpoint_port(service_port: &Value, pod: &Value) -> Option<Value> {
    let mut number = &service_port["targetPort"];
    if let Some(port_name) = number.as_str() {
        let sidecars = pod.at("spec.initContainers").items().iter().filter(|it| it["restartPolicy"] == "Always");
        let containers = pod.at("spec.containers").items().iter().chain(sidecars);
        let mut ports = containers.flat_map(|container| container["ports"].items());
        let named = ports.find(|port| port["name"] == port_name && port["protocol"] == service_port["protocol"])?;
        number = &named["containerPort"];
    }
    let mut port = Value::map([("port", number.clone())]);
    for field in ["name", "protocol", "appProtocol"] {
        port.copy_from(service_port, field);
    }
    Some(port)
}

fn non_empty_list(items: Vec<Value>) -> Value {
    if items.is_empty() { Value::Null } else { Value::list(items) }
}

fn has_same(held: &Value, wanted: &Value, paths: &[&str]) -> bool {
    paths.iter().all(|path| held.at(path) == wanted.at(path) || (held.at(path).is_zero() && wanted.at(path).is_zero()))
}

fn update(held: &Value, wanted: &Value, paths: &[&str]) -> Request {
    let mut body = held.clone();
    for path in paths {
        body.copy_from(wanted, path);
    }
    Request::new(Verb::Update, Target::of(held), MANAGER, body)
}
