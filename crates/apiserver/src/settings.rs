//! The flags of kube-apiserver that change its answers.

use std::net::Ipv4Addr;
use std::ops::RangeInclusive;

use ipnet::Ipv4Net;

const ISSUER: &str = "https://kubernetes.default.svc.cluster.local";

/// The default is a common cluster's.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Settings {
    /// `--service-cluster-ip-range`.
    pub service_range: Ipv4Net,
    /// `--service-node-port-range`.
    pub node_ports: RangeInclusive<u16>,
    /// `--disable-admission-plugins`.
    pub disabled_plugins: Vec<String>,
    /// `--service-account-issuer`.
    pub issuer: String,
    /// `--api-audiences`.
    pub audiences: Vec<String>,
    /// Off for `--authorization-mode=AlwaysAllow`.
    pub enforces_roles: bool,
    /// On where the server stands for a cluster of which little is known. A Service may then have any address, and a
    /// StorageClass that is not stored lets its claims grow.
    pub is_partly_known: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            service_range: Ipv4Net::new_assert(Ipv4Addr::new(10, 96, 0, 0), 16),
            node_ports: 30000..=32767,
            disabled_plugins: Vec::new(),
            issuer: ISSUER.into(),
            audiences: vec![ISSUER.into()],
            enforces_roles: true,
            is_partly_known: false,
        }
    }
}
