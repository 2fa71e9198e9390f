//! A pod's host names, DNS and use of the host's network.
//!
//! Upstream:
//! - `pkg/apis/core/validation`: `validateDNSPolicy`, `validatePodDNSConfig`, `validatePodHostNetworkDeps`,
//!   `ValidateHostAliases`

use super::common::Holder;
use crate::validation::field::At;
use crate::validation::names;

pub(super) fn all(spec: At, holder: Holder) {
    // A StatefulSet's controller overwrites both.
    if !matches!(holder, Holder::StatefulSet(_)) {
        for field in ["hostname", "subdomain"] {
            spec.if_given(field, |name| name.is(names::dns_label));
        }
    }
    if let Some(name) = spec.given("hostnameOverride") {
        if spec["setHostnameAsFQDN"].is_true() || spec["hostNetwork"].is_true() {
            name.forbidden("may not be set with setHostnameAsFQDN or hostNetwork");
        }
        if name.str().len() > 64 {
            name.too_long(64);
        }
        name.is(names::dns_subdomain);
    }
    for alias in spec.field("hostAliases").each() {
        alias.field("ip").is_ip();
        alias.field("hostnames").each().for_each(|name| name.is(names::dns_subdomain));
    }
    dns(spec);
    if !spec["hostNetwork"].is_true() {
        return;
    }
    for container in spec.field("containers").each() {
        for port in container.field("ports").each() {
            if port["hostPort"].int() != port["containerPort"].int()
                && (holder == Holder::Pod || port["hostPort"].is_set())
            {
                port.field("hostPort").invalid("must equal containerPort on the host's network");
            }
        }
    }
}

fn dns(spec: At) {
    spec.field("dnsPolicy").one_of(&["ClusterFirstWithHostNet", "ClusterFirst", "Default", "None"]);
    let config = spec.field("dnsConfig");
    let (servers, searches) = (config.field("nameservers"), config.field("searches"));
    if spec["dnsPolicy"] == "None" && servers.is_zero() {
        let absent = if config.is_null() { config } else { servers };
        return absent.missing("dnsPolicy None needs a name server");
    }
    if servers.items().len() > 3 {
        servers.invalid("at most 3 are allowed");
    }
    servers.each().for_each(|server| server.is_ip());
    let spaced_length: usize = searches.items().iter().map(|search| search.str().len() + 1).sum();
    if searches.items().len() > 32 || spaced_length > 2049 {
        searches.invalid("at most 32 are allowed, of 2048 characters in all");
    }
    for search in searches.each().filter(|search| search.str() != ".") {
        search.is(search_domain);
    }
    for option in config.field("options").each().filter(|option| option["name"].is_zero()) {
        option.missing("needs a name");
    }
}

/// A subdomain that may end in a dot, and have underscores where it may have dashes or at the start of a part.
fn search_domain(domain: &str) -> Result<(), &'static str> {
    let parts = domain.strip_suffix('.').unwrap_or(domain).split('.');
    let plain: Vec<_> = parts.map(|part| part.strip_prefix('_').unwrap_or(part).replace('_', "-")).collect();
    names::dns_subdomain(&plain.join("."))
}
