//! What follows from a Service's type. Each function is given the `spec`.
//!
//! Upstream:
//! - `pkg/api/service`: `ExternallyAccessible`, `NeedsHealthCheck`
//! - `pkg/registry/core/service/storage`: `needsClusterIP`, `needsNodePort`, `shouldAllocateNodePorts`

use reconcile_sim_tree::Value;

pub(crate) fn is_externally_accessible(spec: &Value) -> bool {
    has_node_ports(spec) || (spec["type"] == "ClusterIP" && spec["externalIPs"].is_set())
}

pub(crate) fn has_cluster_ip(spec: &Value) -> bool {
    spec["type"] != "ExternalName"
}

pub(crate) fn has_node_ports(spec: &Value) -> bool {
    matches!(spec["type"].str(), "NodePort" | "LoadBalancer")
}

pub(crate) fn allocates_node_ports(spec: &Value) -> bool {
    has_node_ports(spec) && (spec["type"] == "NodePort" || spec["allocateLoadBalancerNodePorts"] != Value::Bool(false))
}

pub(crate) fn has_health_check(spec: &Value) -> bool {
    spec["type"] == "LoadBalancer" && spec["externalTrafficPolicy"] == "Local"
}
