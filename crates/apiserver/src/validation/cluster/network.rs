//! NetworkPolicies, IPAddresses and ServiceCIDRs.
//!
//! Upstream:
//! - `pkg/apis/networking/validation`: `ValidateNetworkPolicy`, `ValidateIPAddress`, `ValidateIPAddressUpdate`,
//!   `ValidateServiceCIDR`, `ValidateServiceCIDRUpdate`

use super::addresses::{self, Cidr};
use super::common::{PROTOCOLS, optional, optional_enum};
use crate::validation::check::Check;
use crate::validation::field::At;
use crate::validation::{names, selector};

pub(super) fn policy(check: &Check) {
    let spec = check.object.field("spec");
    selector::label_selector(spec.field("podSelector"));
    for (direction, peers) in [("ingress", "from"), ("egress", "to")] {
        for rule in spec.field(direction).each() {
            rule.field("ports").each().for_each(port);
            rule.field(peers).each().for_each(peer);
        }
    }
    let types = spec.field("policyTypes");
    if types.items().len() > 2 {
        return types.invalid("may have at most two items");
    }
    types.each().for_each(|kind| kind.one_of(&["Egress", "Ingress"]));
}

fn port(entry: At) {
    optional_enum(entry.field("protocol"), PROTOCOLS);
    if let Some(port) = entry.given("port") {
        port.port_or_name();
    }
    let Some(end) = entry.given("endPort") else { return };
    match entry["port"].as_int() {
        Some(start) => end.within(start.max(1)..=65535),
        None => end.invalid("needs `port` to be a number"),
    }
}

fn peer(peer: At) {
    selector::label_selector(peer.field("podSelector"));
    selector::label_selector(peer.field("namespaceSelector"));
    if peer.is_zero() {
        peer.missing("needs a selector or an ipBlock");
    }
    let Some(block) = peer.given("ipBlock") else { return };
    if peer.entries().len() > 1 {
        peer.forbidden("an ipBlock may not be combined with a selector");
    }
    block.field("cidr").required().into_iter().for_each(addresses::legacy_cidr);
    let Some(range) = Cidr::parse(block["cidr"].str()) else { return };
    for except in block.field("except").each() {
        if !Cidr::parse(except.str()).is_some_and(|except| range.strictly_contains(except)) {
            except.invalid("must be a CIDR range inside `cidr`, and smaller");
        }
    }
}

pub(super) fn ip_address(check: &Check) {
    check.immutable("spec.parentRef");
    let parent = check.object.field("spec.parentRef");
    if parent.is_null() {
        return parent.missing("an address needs an owner");
    }
    optional(parent.field("group"), names::dns_subdomain);
    parent.field("resource").required_as(names::path_segment);
    parent.field("name").required_as(names::path_segment);
    optional(parent.field("namespace"), names::path_segment);
}

pub(super) fn service_cidr(check: &Check) {
    let ranges = check.object.field("spec.cidrs");
    if let Some(old) = check.old.map(|old| old.at("spec.cidrs").items()) {
        // A range of the other family may be added, and nothing else.
        if ranges.items().len() != old.len() && (old.len(), ranges.items().len()) != (1, 2) {
            return ranges.invalid("field is immutable");
        }
        if let Some((changed, _)) = ranges.each().zip(old).find(|(new, old)| new.value != *old) {
            return changed.invalid("field is immutable");
        }
    }
    ranges.required();
    let is_ready = ranges.items().len() > 2
        || ranges.passes(|ranges| ranges.each().for_each(|range| range.is(addresses::canonical_cidr)));
    if is_ready && addresses::is_bad_pair(ranges) {
        ranges.invalid("may have at most one range of each family");
    }
}
