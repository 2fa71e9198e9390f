//! The core group, apart from pods.
//!
//! Upstream:
//! - `pkg/apis/core/v1`: `SetDefaults_Service`, `SetDefaults_Endpoints`, `SetDefaults_Secret`, `SetDefaults_Namespace`,
//!   `SetDefaults_NamespaceStatus`, `SetDefaults_PersistentVolume`, `SetDefaults_PersistentVolumeClaim`,
//!   `SetDefaults_PersistentVolumeClaimSpec`, `SetDefaults_LimitRangeItem`, `SetDefaults_NodeStatus`,
//!   `SetDefaults_ReplicationController`, `Convert_v1_Secret_To_core_Secret`, `Convert_v1_NodeSpec_To_core_NodeSpec`

use base64::Engine;
use reconcile_sim_tree::Value;

use super::set::{inherit_entries, replace_zero, set_all};
use crate::api::service::is_externally_accessible;
use crate::decode::BASE64;
use crate::schema::Defaulter;

pub(super) fn for_type(name: &str) -> Option<Defaulter> {
    Some(match name.strip_prefix("core.v1.")? {
        "Service" => service,
        "ServicePort" => |port| replace_zero(port, "targetPort", port["port"].clone()),
        "EndpointPort" => |port| port.set_default("protocol", "TCP"),
        "Secret" => secret,
        "Namespace" => |namespace| {
            if let name @ Value::Text(_) = namespace.at("metadata.name").clone() {
                namespace.make("metadata.labels").insert("kubernetes.io/metadata.name", name);
            }
            namespace.set_default("status.phase", "Active");
        },
        "PersistentVolume" => |volume| {
            set_all(
                volume,
                [
                    ("spec.persistentVolumeReclaimPolicy", "Retain"),
                    ("spec.volumeMode", "Filesystem"),
                    ("status.phase", "Pending"),
                ],
            );
        },
        "PersistentVolumeClaim" => |claim| claim.set_default("status.phase", "Pending"),
        "PersistentVolumeClaimSpec" => |spec| spec.set_default("volumeMode", "Filesystem"),
        "LimitRangeItem" => limit_range_item,
        "NodeSpec" => node_spec,
        "NodeStatus" => |status| status.set_default("allocatable", status["capacity"].clone()),
        "ReplicationController" => |controller| {
            let labels = controller.at("spec.template.metadata.labels").clone();
            set_all(controller, [("spec.selector", &labels), ("metadata.labels", &labels)]);
        },
        _ => return None,
    })
}

fn service(service: &mut Value) {
    let spec = service.make("spec");
    set_all(spec, [("sessionAffinity", "None"), ("type", "ClusterIP")]);
    match spec["sessionAffinity"].str() {
        "None" => drop(spec.remove("sessionAffinityConfig")),
        "ClientIP" => spec.set_default("sessionAffinityConfig.clientIP.timeoutSeconds", 10800),
        _ => {}
    }
    if is_externally_accessible(spec) {
        spec.set_default("externalTrafficPolicy", "Cluster");
    }
    if matches!(spec["type"].str(), "ClusterIP" | "NodePort" | "LoadBalancer") {
        spec.set_default("internalTrafficPolicy", "Cluster");
    }
    if spec["type"] == "LoadBalancer" {
        spec.set_default("allocateLoadBalancerNodePorts", true);
        for ingress in
            service.each_mut("status.loadBalancer.ingress").iter_mut().filter(|ingress| ingress["ip"].is_set())
        {
            ingress.set_default("ipMode", "VIP");
        }
    }
}

fn secret(secret: &mut Value) {
    secret.set_default("type", "Opaque");
    for (key, text) in secret.remove("stringData").unwrap_or_default().entries() {
        secret.make("data").insert(key, BASE64.encode(text.str()));
    }
}

fn limit_range_item(item: &mut Value) {
    if item["type"] == "Container" {
        for (to, from) in [("default", "max"), ("defaultRequest", "default"), ("defaultRequest", "min")] {
            inherit_entries(item, to, &item[from].clone());
        }
    }
}

/// `podCIDR` is the first of `podCIDRs`, and wins if they disagree.
fn node_spec(spec: &mut Value) {
    spec.set_default("podCIDR", spec["podCIDRs"][0].clone());
    if spec["podCIDR"] != spec["podCIDRs"][0] {
        spec.set("podCIDRs", Value::list([&spec["podCIDR"]]));
    }
}
