//! The kinds that run no pods: configuration, networking, access control, storage and the cluster's own settings.

mod addresses;
mod admission_policy;
mod common;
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

pub(super) use self::webhook::client as webhook_client;
use super::check::Check;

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
