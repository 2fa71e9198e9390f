//! Pods, and everything inside a pod's spec.
//!
//! Upstream:
//! - `pkg/apis/core/v1`: `SetDefaults_Pod`, `SetDefaults_PodSpec`, `SetDefaults_Container`,
//!   `SetDefaults_EphemeralContainer`, `SetDefaults_ResourceList`, `SetDefaults_Probe`, `SetDefaults_HTTPGetAction`,
//!   `SetDefaults_ObjectFieldSelector`, `SetDefaults_Volume`, `SetDefaults_SecretVolumeSource`,
//!   `SetDefaults_ConfigMapVolumeSource`, `SetDefaults_DownwardAPIVolumeSource`, `SetDefaults_ProjectedVolumeSource`,
//!   `SetDefaults_HostPathVolumeSource`, `SetDefaults_ServiceAccountTokenProjection`, `defaultHostNetworkPorts`,
//!   `defaultPodRequests`, `Convert_v1_Pod_To_core_Pod`, `Convert_v1_PodSpec_To_core_PodSpec`,
//!   `Convert_v1_PodStatus_To_core_PodStatus`

use std::sync::LazyLock;

use reconcile_sim_tree::Value;
use regex::Regex;

use super::set::{inherit_entries, set_all};
use crate::api::pod::container_total;
use crate::quantity::Quantity;
use crate::schema::Defaulter;

pub(super) fn for_type(name: &str) -> Option<Defaulter> {
    Some(match name.strip_prefix("core.v1.").unwrap_or(name) {
        "Pod" => pod,
        "PodSpec" => pod_spec,
        "PodStatus" => pod_status,
        "Container" | "EphemeralContainer" => container,
        "ResourceList" => resource_list,
        "Probe" => |probe| {
            set_all(
                probe,
                [("timeoutSeconds", 1), ("periodSeconds", 10), ("successThreshold", 1), ("failureThreshold", 3)],
            );
        },
        "HTTPGetAction" => |action| set_all(action, [("path", "/"), ("scheme", "HTTP")]),
        "ObjectFieldSelector" => |selector| selector.set_default("apiVersion", "v1"),
        "Volume" => |volume| {
            if volume.entries().iter().all(|(key, _)| key == "name") {
                volume.set("emptyDir", Value::EMPTY_MAP);
            }
        },
        "SecretVolumeSource" | "ConfigMapVolumeSource" | "DownwardAPIVolumeSource" | "ProjectedVolumeSource" => {
            |source| source.set_default("defaultMode", 0o644)
        }
        "HostPathVolumeSource" => |source| source.set_default("type", ""),
        "ServiceAccountTokenProjection" => |token| token.set_default("expirationSeconds", 3600),
        _ => return None,
    })
}

fn pod_spec(spec: &mut Value) {
    set_all(spec, [("dnsPolicy", "ClusterFirst"), ("restartPolicy", "Always"), ("schedulerName", "default-scheduler")]);
    spec.set_default("securityContext", Value::EMPTY_MAP);
    spec.set_default("terminationGracePeriodSeconds", 30);
    // The two names are one field, and the newer one wins.
    spec.set_default("serviceAccountName", spec["serviceAccount"].clone());
    spec.set("serviceAccount", spec["serviceAccountName"].clone());
}

/// What a Pod gets and a template does not.
fn pod(pod: &mut Value) {
    let spec = pod.make("spec");
    spec.set_default("enableServiceLinks", true);
    if spec["terminationGracePeriodSeconds"].int() < 0 {
        spec.set("terminationGracePeriodSeconds", 1);
    }
    let host_network = spec["hostNetwork"].is_true();
    for list in ["containers", "initContainers"] {
        for container in spec.each_mut(list) {
            inherit_entries(container, "resources.requests", &container.at("resources.limits").clone());
            for port in
                container.each_mut("ports").iter_mut().filter(|port| host_network && !port["containerPort"].is_zero())
            {
                port.set_default("hostPort", port["containerPort"].clone());
            }
        }
    }
}

/// The same, and the requests of the Pod as a whole.
pub(super) fn pod_with_resources(object: &mut Value) {
    pod(object);
    let spec = object.make("spec");
    if !spec.at("resources.limits").is_zero() {
        for resource in ["cpu", "memory"] {
            let limit = spec.at("resources.limits")[resource].clone();
            let request = container_total(spec, "requests", resource).map_or(limit, |total| total.to_string().into());
            spec.set_default(&format!("resources.requests.{resource}"), request);
        }
        let mut huge_pages = spec.at("resources.limits").clone();
        huge_pages.make_map().retain(|name, _| name.starts_with("hugepages-"));
        inherit_entries(spec, "resources.requests", &huge_pages);
    }
}

/// `podIP` is the first of `podIPs`, and wins if they disagree.
fn pod_status(status: &mut Value) {
    let first = status["podIPs"][0]["ip"].clone();
    status.set_default("podIP", Some(first.clone()).filter(|ip| !ip.is_zero()));
    if status["podIP"].is_set() && status["podIP"] != first {
        status.set("podIPs", Value::list([Value::map([("ip", status["podIP"].clone())])]));
    }
}

fn container(container: &mut Value) {
    if container["imagePullPolicy"].is_null() {
        container.set("imagePullPolicy", pull_policy(container["image"].str()));
    }
    set_all(container, [("terminationMessagePath", "/dev/termination-log"), ("terminationMessagePolicy", "File")]);
}

pub(super) fn pull_policy(image: &str) -> &'static str {
    if is_latest(image) { "Always" } else { "IfNotPresent" }
}

/// An image with neither tag nor digest is `latest` too, and one whose name does not parse is not.
fn is_latest(image: &str) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let (label, part) = ("[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?", "[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*");
        let digest = "@(sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128})";
        Regex::new(&format!(r"^({label}(\.{label})*(:[0-9]+)?/)?{part}(/{part})*(:latest({digest})?)?$"))
            .expect("the pattern is valid")
    });
    let last_part = image.rsplit('/').next().unwrap_or_default();
    (last_part.contains(":latest") || !last_part.contains(':')) && NAME.is_match(image)
}

fn resource_list(list: &mut Value) {
    for (name, amount) in list.clone().entries() {
        if let Some(rounded) = Quantity::rounded_to_milli(amount.str()) {
            list.insert(name, rounded);
        }
    }
}
