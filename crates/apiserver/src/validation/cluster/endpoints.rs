//! Endpoints and EndpointSlices.
//!
//! Upstream:
//! - `pkg/apis/core/validation`: `ValidateEndpoints`, `validateEndpointSubsets`
//! - `pkg/apis/discovery/validation`: `ValidateEndpointSlice`, `ValidateEndpointSliceUpdate`

use super::addresses;
use super::common::{PROTOCOLS, distinct_by, optional, optional_enum, repeats, required_enum};
use crate::validation::check::Check;
use crate::validation::field::At;
use crate::validation::names;

pub(super) fn endpoints(check: &Check) {
    for subset in check.object.field("subsets").each() {
        if subset["addresses"].is_null() && subset["notReadyAddresses"].is_null() {
            subset.missing("needs `addresses` or `notReadyAddresses`");
        }
        for list in ["addresses", "notReadyAddresses"] {
            for address in subset.field(list).each() {
                addresses::reachable_ip(address.field("ip"));
                host_and_node(address);
            }
        }
        for port in subset.field("ports").each() {
            if subset["ports"].items().len() > 1 {
                port.field("name").required();
            }
            optional(port.field("name"), names::dns_label);
            port.field("port").within(1..=65535);
            required_enum(port.field("protocol"), PROTOCOLS);
            optional(port.field("appProtocol"), names::qualified_name);
        }
    }
}

fn host_and_node(endpoint: At) {
    optional(endpoint.field("hostname"), names::dns_label);
    optional(endpoint.field("nodeName"), names::dns_subdomain);
}

pub(super) fn slice(check: &Check) {
    let family = check.object.field("addressType");
    required_enum(family, &["FQDN", "IPv4", "IPv6"]);
    check.immutable("addressType");
    let endpoints = check.object.field("endpoints");
    if endpoints.passes(|list| list.at_most(1000)) {
        endpoints.each().for_each(|each| endpoint(each, family.str()));
    }
    let ports = check.object.field("ports");
    if !ports.passes(|list| list.at_most(20000)) {
        return;
    }
    for port in ports.each() {
        if !port["name"].is_zero() {
            port.field("name").is(names::dns_label);
        }
        optional_enum(port.field("protocol"), PROTOCOLS);
        optional(port.field("appProtocol"), names::qualified_name);
    }
    repeats(&ports, |port| port["name"].str()).for_each(|port| port.field("name").duplicate());
}

fn endpoint(endpoint: At, family: &str) {
    let list = endpoint.field("addresses");
    list.required();
    list.at_most(100);
    for address in list.each() {
        match (family, addresses::parse_ip(address.str())) {
            ("IPv4" | "IPv6", Some(parsed)) if parsed.is_ipv4() != (family == "IPv4") => {
                list.invalid(format_args!("{:?}: must be an {family} address", address.str()));
            }
            ("IPv4" | "IPv6", _) => addresses::reachable_ip(address),
            ("FQDN", _) => address.required_as(domain),
            _ => {}
        }
    }
    host_and_node(endpoint);
    for (hints, format) in
        [("hints.forZones", names::label_value as names::Format), ("hints.forNodes", names::dns_subdomain)]
    {
        let hints = endpoint.field(hints);
        if hints.passes(|list| list.at_most(8)) {
            hints.each().for_each(|hint| hint.field("name").is(format));
            distinct_by(hints, "name");
        }
    }
}

fn domain(text: &str) -> Result<(), &'static str> {
    let text = text.strip_suffix('.').unwrap_or(text);
    names::dns_subdomain(text)?;
    text.split('.').try_for_each(names::dns_label)?;
    if text.contains('.') { Ok(()) } else { Err("must have at least two parts, such as example.com") }
}
