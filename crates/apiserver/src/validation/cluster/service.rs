//! Services. What allocation refuses is in `kinds::service`.
//!
//! Upstream:
//! - `pkg/apis/core/validation`: `ValidateServiceCreate`, `ValidateServiceUpdate`, `ValidateServiceStatusUpdate`,
//!   `ValidateServiceClusterIPsRelatedFields`, `validateService`

use reconcile_sim_tree::Value;

use super::addresses;
use super::common::{PROTOCOLS, distinct, distinct_by, optional, optional_enum, repeats, required_enum};
use crate::api::service::{has_health_check, is_externally_accessible};
use crate::features::Feature;
use crate::validation::check::Check;
use crate::validation::field::At;
use crate::validation::{metadata, names};

const ONLY_LOAD_BALANCER: &str = "may only be used when `type` is 'LoadBalancer'";
const POLICIES: &[&str] = &["Cluster", "Local"];

fn is_headless(spec: &Value) -> bool {
    matches!(spec["clusterIPs"].items(), [only] if only == "None")
}

pub(super) fn service(check: &Check) {
    let spec = check.object.field("spec");
    required_enum(spec.field("type"), &["ClusterIP", "ExternalName", "LoadBalancer", "NodePort"]);
    if spec["type"] == "ExternalName" {
        external_name(spec);
    } else {
        cluster_ips(spec);
    }
    ports(spec);
    metadata::labels(spec.field("selector"));
    required_enum(spec.field("sessionAffinity"), &["ClientIP", "None"]);
    if spec["sessionAffinity"] == "ClientIP" {
        spec.field("sessionAffinityConfig.clientIP.timeoutSeconds").within(1..=86400);
    }
    spec.field("externalIPs").each().for_each(addresses::reachable_ip);
    let annotations = check.object.field("metadata.annotations");
    load_balancer(spec, annotations);
    traffic(spec, annotations);
    if let Some(old) = check.old {
        update(spec, &old["spec"]);
    }
}

fn external_name(spec: At) {
    for field in ["clusterIPs", "ipFamilies", "ipFamilyPolicy"].into_iter().filter_map(|field| spec.given(field)) {
        field.forbidden("may not be set when `type` is 'ExternalName'");
    }
    let name = spec.field("externalName");
    match name.str().strip_suffix('.').unwrap_or(name.str()) {
        "" => name.missing("an ExternalName Service needs a name to point to"),
        text => name.check_text(text, names::dns_subdomain),
    }
}

fn cluster_ips(spec: At) {
    let all = spec.field("clusterIPs");
    if is_headless(&spec) && matches!(spec["type"].str(), "LoadBalancer" | "NodePort") {
        all.index(0).invalid("may not be 'None' for a LoadBalancer or NodePort Service");
    }
    if all.is_set() && all[0] != spec["clusterIP"] {
        all.invalid("the first must be the same as `clusterIP`");
    } else if addresses::is_bad_pair(all) || (all.items().len() > 1 && all[0] == "None") {
        all.invalid("must be 'None' alone, or at most one address of each family");
    }
    spec.field("ipFamilies").each().for_each(|family| family.one_of(&["IPv4", "IPv6"]));
    distinct(spec.field("ipFamilies"));
    optional_enum(spec.field("ipFamilyPolicy"), &["PreferDualStack", "RequireDualStack", "SingleStack"]);
}

fn ports(spec: At) {
    let ports = spec.field("ports");
    if !is_headless(&spec) && spec["type"] != "ExternalName" {
        ports.required();
    }
    for port in ports.each() {
        if ports.items().len() > 1 {
            port.field("name").required();
        }
        optional(port.field("name"), names::dns_label);
        port.field("port").within(1..=65535);
        required_enum(port.field("protocol"), PROTOCOLS);
        port.field("targetPort").port_or_name();
        optional(port.field("appProtocol"), names::qualified_name);
        if let Some(node_port) = port.given("nodePort").filter(|_| spec["type"] == "ClusterIP") {
            node_port.forbidden("may not be used when `type` is 'ClusterIP'");
        }
    }
    distinct_by(ports, "name");
    for port in repeats(&ports, |port| (&port["protocol"], &port["nodePort"])) {
        port.given("nodePort").inspect(At::duplicate);
    }
    repeats(&ports, |port| (&port["protocol"], &port["port"])).for_each(|port| port.duplicate());
}

fn load_balancer(spec: At, annotations: At) {
    // The real server spells this path with a capital.
    let ranges = spec.field("LoadBalancerSourceRanges").holding(&spec.value["loadBalancerSourceRanges"]);
    let annotated = annotations.key("service.beta.kubernetes.io/load-balancer-source-ranges");
    for range in ranges.each() {
        addresses::legacy_cidr(range.holding(&range.str().trim().into()));
    }
    if ranges.is_null() && !annotated.str().trim().is_empty() {
        annotated.str().split(',').for_each(|range| annotated.check_text(range.trim(), addresses::cidr));
    }
    if spec["type"] == "LoadBalancer" {
        return optional(spec.field("loadBalancerClass"), names::qualified_name);
    }
    let ranges = if ranges.is_set() { ranges } else { annotated };
    for field in [ranges, spec.field("allocateLoadBalancerNodePorts"), spec.field("loadBalancerClass")] {
        if field.is_set() {
            field.forbidden(ONLY_LOAD_BALANCER);
        }
    }
}

fn traffic(spec: At, annotations: At) {
    let external = spec.field("externalTrafficPolicy");
    if is_externally_accessible(&spec) {
        required_enum(external, POLICIES);
    } else if external.is_set() {
        external.invalid("may only be set for a Service that can be reached from outside");
    }
    if let Some(port) = spec.given("healthCheckNodePort").filter(|_| !has_health_check(&spec)) {
        port.invalid("may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'");
    }
    optional_enum(spec.field("internalTrafficPolicy"), POLICIES);
    let distributions: &[&str] = if spec.server_has(Feature::PreferSameTrafficDistribution) {
        &["PreferClose", "PreferSameNode", "PreferSameZone"]
    } else {
        &["PreferClose"]
    };
    optional_enum(spec.field("trafficDistribution"), distributions);
    let mode = annotations.key("service.kubernetes.io/topology-mode");
    let hints = &annotations["service.kubernetes.io/topology-aware-hints"];
    if mode.is_set() && hints.is_set() && mode.value != hints {
        mode.invalid("must equal the annotation service.kubernetes.io/topology-aware-hints");
    }
}

fn update(spec: At, old: &Value) {
    let changes = |field: &str| spec[field] != old[field];
    if has_health_check(&spec) && has_health_check(old) && changes("healthCheckNodePort") {
        spec.field("healthCheckNodePort").forbidden("field is immutable");
    }
    if spec["type"] == "LoadBalancer" && old["type"] == "LoadBalancer" && changes("loadBalancerClass") {
        spec.field("loadBalancerClass").invalid_value("may not change once set");
    }
    if spec["type"] == "ExternalName" || old["type"] == "ExternalName" {
        return;
    }
    let keeps_first = |field: &str| {
        if old[field].is_set() && spec[field].is_set() && spec[field][0] != old[field][0] {
            spec.field(field).index(0).invalid_value("may not change once set");
        }
    };
    keeps_first("clusterIPs");
    if !is_headless(&spec) && !is_headless(old) {
        keeps_first("ipFamilies");
    }
}

pub(super) fn status(check: &Check) {
    let Some(entries) = check.object.given("status.loadBalancer.ingress") else { return };
    if check.object.at("spec.type") != "LoadBalancer" {
        return entries.forbidden(ONLY_LOAD_BALANCER);
    }
    for entry in entries.each() {
        load_balancer_address(entry);
        match entry.given("ipMode") {
            Some(mode) if entry["ip"].is_null() => mode.forbidden("may not be set without `ip`"),
            Some(mode) => mode.one_of(&["Proxy", "VIP"]),
            None => {}
        }
    }
}

pub(super) fn load_balancer_address(entry: At) {
    optional(entry.field("ip"), entry.ip_format());
    optional(entry.field("hostname"), names::dns_subdomain);
    optional(entry.field("hostname"), addresses::not_ip);
}
