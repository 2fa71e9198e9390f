//! Ingresses and their classes.
//!
//! Upstream:
//! - `pkg/apis/networking/validation`: `ValidateIngressCreate`, `ValidateIngressUpdate`, `ValidateIngressStatusUpdate`,
//!   `ValidateIngressClass`, `ValidateIngressClassUpdate`

use reconcile_sim_tree::Value;

use super::common::{at_most_bytes, optional};
use super::{addresses, service};
use crate::validation::check::Check;
use crate::validation::field::At;
use crate::validation::{metadata, names};

fn host(text: &str) -> Result<(), &'static str> {
    if text.len() > 253 {
        return Err("must be at most 253 characters");
    }
    names::dns_subdomain(text.strip_prefix("*.").unwrap_or(text))
}

pub(super) fn ingress(check: &Check) {
    let spec = check.object.field("spec");
    if spec["rules"].is_null() && spec["defaultBackend"].is_null() {
        spec.invalid("needs `defaultBackend` or `rules`");
    }
    if let Some(default) = spec.given("defaultBackend") {
        backend(default);
    }
    for rule in spec.field("rules").each() {
        optional(rule.field("host"), host);
        optional(rule.field("host"), addresses::not_ip);
        if let Some(http) = rule.given("http") {
            http.field("paths").required();
            http.field("paths").each().for_each(path);
        }
    }
    for tls in spec.field("tls").each() {
        tls.field("hosts").each().for_each(|name| name.is(host));
        optional(tls.field("secretName"), names::dns_subdomain);
    }
    let class = spec.field("ingressClassName");
    optional(class, names::dns_subdomain);
    let annotated = &check.object.at("metadata.annotations")["kubernetes.io/ingress.class"];
    if check.old.is_none() && class.is_set() && annotated.is_set() && annotated != class.value {
        check.object.field("annotations.kubernetes.io/ingress.class").invalid("must equal `ingressClassName`");
    }
}

fn path(entry: At) {
    let (kind, path) = (entry.field("pathType"), entry.field("path"));
    let text = path.str();
    if kind.is_null() {
        return kind.missing("must be Exact, Prefix or ImplementationSpecific");
    }
    kind.one_of(&["Exact", "ImplementationSpecific", "Prefix"]);
    let is_strict = matches!(kind.str(), "Exact" | "Prefix");
    if !text.starts_with('/') && (is_strict || (kind.str() == "ImplementationSpecific" && !text.is_empty())) {
        path.invalid("must start with '/'");
    }
    let is_unclean = ["//", "/./", "/../", "%2f", "%2F"].iter().any(|part| text.contains(part))
        || ["/..", "/."].iter().any(|end| text.ends_with(end));
    if is_strict && is_unclean {
        path.invalid("may not hold '//', an escaped slash, or a '.' or '..' segment");
    }
    backend(entry.field("backend"));
}

fn backend(backend: At) {
    match (backend.given("service"), backend.given("resource")) {
        (Some(service), None) => {
            service.field("name").required_as(metadata::service_name(service));
            match (service.given("port.name"), service.given("port.number")) {
                (Some(_), Some(_)) => backend.invalid("the port may have a name or a number, not both"),
                (Some(name), None) => name.is(names::port_name),
                (None, Some(number)) => number.within(1..=65535),
                (None, None) => backend.missing("the port needs a name or a number"),
            }
        }
        (None, Some(resource)) => typed_reference(resource),
        _ => backend.invalid("needs exactly one of `service` and `resource`"),
    }
}

fn typed_reference(reference: At) {
    optional(reference.field("apiGroup"), names::dns_subdomain);
    reference.field("kind").required_as(names::path_segment);
    reference.field("name").required_as(names::path_segment);
}

pub(super) fn status(check: &Check) {
    check.object.field("status.loadBalancer.ingress").each().for_each(service::load_balancer_address);
}

fn controller_name(text: &str) -> Result<(), &'static str> {
    let is_path_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~%!$&'()*+,;=:".contains(&byte);
    match text.split_once('/') {
        Some((domain, path)) if !path.is_empty() && path.bytes().all(is_path_byte) => names::dns_subdomain(domain),
        _ => Err("must be a domain and a path, such as example.com/ingress"),
    }
}

pub(super) fn class(check: &Check) {
    let controller = check.object.field("spec.controller");
    controller.required_as(controller_name);
    at_most_bytes(controller, 250);
    check.immutable("spec.controller");
    let Some(parameters) = check.object.given("spec.parameters") else { return };
    typed_reference(parameters);
    let (scope, namespace) = (parameters.field("scope"), parameters.field("namespace"));
    scope.one_of(&["Cluster", "Namespace"]);
    match (scope.str(), namespace.value) {
        ("Namespace", Value::Null) => namespace.missing("is needed when `scope` is 'Namespace'"),
        ("Namespace", _) => namespace.is(names::dns_label),
        ("Cluster", Value::Text(_)) => namespace.forbidden("may not be set when `scope` is 'Cluster'"),
        _ => {}
    }
}
