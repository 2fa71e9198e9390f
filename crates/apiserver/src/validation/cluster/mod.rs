//! The kinds that run no pods: configuration, networking, access control, storage and the cluster's own settings.

mod addresses;
mod admission_policy;
mod common;
mod config;
mod device_slice;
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

pub(super) use self::registration::{signer_name, signing_status};
pub(super) use self::storage::driver_name;
pub(super) use self::webhook::client as webhook_client;
use super::check::Check;
use super::conditions::conditions;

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
        "ClusterTrustBundle" | "PodCertificateRequest" | "StorageVersionMigration" => {
            |check| check.object.not_modelled(format_args!("the validation of a {}", check.resource.kind))
        }
        "ConfigMap" => config::config_map,
        "CSIDriver" => storage::driver,
        "CSINode" => storage::node,
        "CSIStorageCapacity" => storage::capacity,
        "DeviceClass" => devices::class,
        "DeviceTaintRule" => device_slice::taint_rule,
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
        "ResourceSlice" => device_slice::slice,
        "RuntimeClass" => node::runtime_class,
        "Secret" => config::secret,
        "Service" => service::service,
        "ServiceCIDR" => network::service_cidr,
        "StorageClass" => storage::class,
        "MutatingAdmissionPolicy" | "ValidatingAdmissionPolicy" => admission_policy::policy,
        "MutatingAdmissionPolicyBinding" | "ValidatingAdmissionPolicyBinding" => admission_policy::binding,
        "VolumeAttachment" => storage::attachment,
        "VolumeAttributesClass" => storage::attributes_class,
        _ => |_| {},
    }
}

fn status_rules(kind: &str) -> fn(&Check) {
    match kind {
        "APIService" => registration::api_service_status,
        "FlowSchema" | "PriorityLevelConfiguration" => flow_control::status,
        "DeviceTaintRule" | "ValidatingAdmissionPolicy" => |check| conditions(check.object.field("status.conditions")),
        "Ingress" => ingress::status,
        "Namespace" => registration::namespace_status,
        "Node" => node::node,
        "ResourceClaim" => devices::claim_status,
        "ResourceQuota" => quota::status,
        "Service" => service::status,
        "VolumeAttachment" => |check| {
            ["status.attachError", "status.detachError"]
                .iter()
                .for_each(|path| check.object.field(path).field("errorCode").not_negative());
        },
        _ => |_| {},
    }
}
