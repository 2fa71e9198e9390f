//! The kinds that run no pods: configuration, networking, access control, storage and the cluster's own settings.

mod addresses;
mod admission_policy;
mod config;
mod devices;
mod endpoints;
mod event;
mod flow_control;
mod ingress;
mod network;
mod node;
mod quota;
mod rbac;
mod registration;
mod service;
mod storage;
mod volume;
mod webhook;

use std::collections::BTreeSet;

use reconcile_sim_tree::Value;

pub(super) use self::webhook::client as webhook_client;
use super::Check;
use super::field::At;
use super::names::Format;

const PROTOCOLS: &[&str] = &["SCTP", "TCP", "UDP"];

pub(super) fn validate(check: &Check, is_status: bool) {
    let kind = check.resource.kind.as_str();
    if is_status { status_rules(kind)(check) } else { rules(kind)(check) }
}

fn rules(kind: &str) -> fn(&Check) {
    match kind {
        "APIService" => registration::api_service,
        "CertificateSigningRequest" => registration::signing_request,
        "ClusterRole" | "Role" => rbac::role,
        "ClusterRoleBinding" | "RoleBinding" => rbac::binding,
        "ConfigMap" => config::config_map,
        "CSIDriver" => storage::driver,
        "CSINode" => storage::node,
        "CSIStorageCapacity" => storage::capacity,
        "DeviceClass" => devices::class,
        "Endpoints" => endpoints::endpoints,
        "EndpointSlice" => endpoints::slice,
        "Event" => event::event,
        "FlowSchema" => flow_control::schema,
        "Ingress" => ingress::ingress,
        "IngressClass" => ingress::class,
        "IPAddress" => network::ip_address,
        "Lease" => registration::lease,
        "LimitRange" => quota::limit_range,
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => webhook::configuration,
        "Namespace" => registration::namespace,
        "NetworkPolicy" => network::policy,
        "Node" => node::node,
        "PersistentVolume" => volume::persistent_volume,
        "PriorityClass" => node::priority_class,
        "PriorityLevelConfiguration" => flow_control::priority_level,
        "ResourceClaim" => devices::claim,
        "ResourceClaimTemplate" => devices::claim_template,
        "ResourceQuota" => quota::resource_quota,
        "ResourceSlice" => devices::slice,
        "RuntimeClass" => node::runtime_class,
        "Secret" => config::secret,
        "Service" => service::service,
        "ServiceCIDR" => network::service_cidr,
        "StorageClass" => storage::class,
        "ValidatingAdmissionPolicy" => admission_policy::policy,
        "ValidatingAdmissionPolicyBinding" => admission_policy::binding,
        "VolumeAttachment" => storage::attachment,
        "VolumeAttributesClass" => storage::attributes_class,
        _ => |_| {},
    }
}

fn status_rules(kind: &str) -> fn(&Check) {
    match kind {
        "APIService" => registration::api_service_status,
        "FlowSchema" | "PriorityLevelConfiguration" => flow_control::status,
        "Ingress" => ingress::status,
        "Namespace" => registration::namespace_status,
        "Node" => node::node,
        "ResourceClaim" => devices::claim_status,
        "ResourceQuota" => quota::status,
        "Service" => service::status,
        _ => |_| {},
    }
}

/// An enum that may be left out.
fn optional_enum(field: At, allowed: &[&str]) {
    if field.is_set() {
        field.one_of(allowed);
    }
}

/// An enum that must be given.
fn required_enum(field: At, allowed: &[&str]) {
    if let Some(field) = field.required() {
        field.one_of(allowed);
    }
}

fn optional(field: At, format: Format) {
    if field.is_set() {
        field.is(format);
    }
}

fn at_most_bytes(text: At, most: usize) {
    if text.str().len() > most {
        text.too_long(most);
    }
}

fn require_all(parent: At, fields: &[&str]) {
    for field in fields {
        parent.field(field).required();
    }
}

/// The items of a list that an earlier item equals, in the part that `key` picks.
fn repeats<'a, K: Ord>(list: &'a At<'a>, key: impl Fn(&'a Value) -> K) -> impl Iterator<Item = At<'a>> {
    let mut seen = BTreeSet::new();
    let may_repeat = list.items().len() > 1;
    list.each().filter(move |item| may_repeat && !seen.insert(key(item.value)))
}

/// Reports each item whose `field` is set and is that of an earlier item.
fn distinct_by(list: At, field: &str) {
    for item in repeats(&list, |item| &item[field]).filter(|item| !item[field].is_zero()) {
        item.field(field).duplicate();
    }
}

fn distinct(list: At) {
    repeats(&list, |item| item).for_each(|item| item.duplicate());
}

/// A list in which `*` stands for everything, and so must stand alone.
fn lone_wildcard(list: At) {
    if list.items().len() > 1 && list.contains("*") {
        list.invalid("'*' must be the only item");
    }
}

/// An immutable field whose change the real server calls forbidden.
fn frozen(check: &Check, path: &str) {
    if check.changes(path) {
        check.object.field(path).forbidden("field is immutable");
    }
}

/// An immutable field whose change the real server reports under another path.
fn immutable_as(check: &Check, path: &str, reported: &str) {
    if check.changes(path) {
        check.object.field(reported).invalid(format_args!("{path}: field is immutable"));
    }
}
