//! The API groups that have only a few defaults each.
//!
//! Upstream:
//! - `pkg/apis/admissionregistration/v1`: `SetDefaults_ValidatingWebhook`, `SetDefaults_MutatingWebhook`,
//!   `SetDefaults_MatchResources`, `SetDefaults_ValidatingAdmissionPolicySpec`, `SetDefaults_Rule`,
//!   `SetDefaults_ServiceReference`
//! - `pkg/apis/discovery/v1`: `SetDefaults_EndpointPort`
//! - `pkg/apis/flowcontrol/v1`: `SetDefaults_FlowSchemaSpec`, `SetDefaults_ExemptPriorityLevelConfiguration`,
//!   `SetDefaults_LimitedPriorityLevelConfiguration`, `SetDefaults_QueuingConfiguration`
//! - `pkg/apis/networking/v1`: `SetDefaults_NetworkPolicy`, `SetDefaults_NetworkPolicyPort`, `SetDefaults_IngressClass`
//! - `pkg/apis/rbac/v1`: `SetDefaults_RoleBinding`, `SetDefaults_ClusterRoleBinding`, `SetDefaults_Subject`
//! - `pkg/apis/resource/v1`: `SetDefaults_ExactDeviceRequest`, `SetDefaults_DeviceSubRequest`
//! - `pkg/apis/scheduling/v1`: `SetDefaults_PriorityClass`
//! - `pkg/apis/storage/v1`: `SetDefaults_StorageClass`, `SetDefaults_CSIDriver`
//! - `k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1`: `SetDefaults_CustomResourceDefinition`,
//!   `SetDefaults_CustomResourceDefinitionSpec`, `SetDefaults_ServiceReference`
//! - `k8s.io/kube-aggregator/pkg/apis/apiregistration/v1`: `SetDefaults_ServiceReference`

use reconcile_sim_tree::Value;

use super::set::{replace_zero, set_all};
use crate::api::definition::storage_version;
use crate::schema::Defaulter;

const RBAC: &str = "rbac.authorization.k8s.io";

pub(super) fn for_type(name: &str) -> Option<Defaulter> {
    Some(match name {
        "admissionregistration.v1.ValidatingWebhook" => webhook,
        "admissionregistration.v1.MutatingWebhook" => |hook| {
            webhook(hook);
            hook.set_default("reinvocationPolicy", "Never");
        },
        "admissionregistration.v1.MatchResources" => matching,
        "admissionregistration.v1.ValidatingAdmissionPolicySpec"
        | "admissionregistration.v1.MutatingAdmissionPolicySpec" => |spec| spec.set_default("failurePolicy", "Fail"),
        "admissionregistration.v1.RuleWithOperations" | "admissionregistration.v1.NamedRuleWithOperations" => {
            |rule| rule.set_default("scope", "*")
        }
        "admissionregistration.v1.ServiceReference"
        | "apiextensions.v1.ServiceReference"
        | "apiregistration.v1.ServiceReference" => |service| service.set_default("port", 443),

        "apiextensions.v1.CustomResourceDefinition" => definition,

        "discovery.v1.EndpointPort" => |port| set_all(port, [("name", ""), ("protocol", "TCP")]),

        "flowcontrol.v1.FlowSchemaSpec" => |spec| replace_zero(spec, "matchingPrecedence", 1000),
        "flowcontrol.v1.ExemptPriorityLevelConfiguration" => {
            |level| set_all(level, [("nominalConcurrencyShares", 0), ("lendablePercent", 0)])
        }
        "flowcontrol.v1.LimitedPriorityLevelConfiguration" => {
            |level| set_all(level, [("nominalConcurrencyShares", 30), ("lendablePercent", 0)])
        }
        "flowcontrol.v1.QueuingConfiguration" => |queuing| {
            for (field, default) in [("handSize", 8), ("queues", 64), ("queueLengthLimit", 50)] {
                replace_zero(queuing, field, default);
            }
        },

        "networking.v1.NetworkPolicyPort" => |port| port.set_default("protocol", "TCP"),
        "networking.v1.NetworkPolicySpec" => |spec| {
            spec.set_default(
                "policyTypes",
                Value::list(["Ingress"].into_iter().chain(spec["egress"].is_set().then_some("Egress"))),
            );
        },
        "networking.v1.IngressClassParametersReference" => |parameters| parameters.set_default("scope", "Cluster"),

        "rbac.v1.RoleRef" => |role| replace_zero(role, "apiGroup", RBAC),
        "rbac.v1.Subject" => |subject| {
            if matches!(subject["kind"].str(), "User" | "Group") {
                subject.set_default("apiGroup", RBAC);
            }
        },

        "resource.v1.ExactDeviceRequest" | "resource.v1.DeviceSubRequest" => |request| {
            request.set_default("allocationMode", "ExactCount");
            if request["allocationMode"] == "ExactCount" {
                request.set_default("count", 1);
            }
        },

        "scheduling.v1.PriorityClass" => |class| class.set_default("preemptionPolicy", "PreemptLowerPriority"),

        "storage.v1.StorageClass" => {
            |class| set_all(class, [("reclaimPolicy", "Delete"), ("volumeBindingMode", "Immediate")])
        }
        "storage.v1.CSIDriverSpec" => csi_driver_spec,
        _ => return None,
    })
}

fn matching(matcher: &mut Value) {
    matcher.set_default("matchPolicy", "Equivalent");
    set_all(matcher, [("namespaceSelector", Value::EMPTY_MAP), ("objectSelector", Value::EMPTY_MAP)]);
}

fn webhook(hook: &mut Value) {
    matching(hook);
    hook.set_default("failurePolicy", "Fail");
    hook.set_default("timeoutSeconds", 10);
}

fn definition(definition: &mut Value) {
    let kind = definition.at("spec.names.kind").str().to_owned();
    if !kind.is_empty() {
        set_all(
            definition.make("spec.names"),
            [("singular", kind.to_lowercase()), ("listKind", format!("{kind}List"))],
        );
    }
    definition.set_default("spec.conversion", Value::map([("strategy", "None".into())]));
    if let Some(version) = storage_version(definition).cloned() {
        replace_zero(definition, "status.storedVersions", Value::list([version]));
    }
}

pub(super) fn csi_driver_spec(spec: &mut Value) {
    spec.set_default("attachRequired", true);
    for off in ["podInfoOnMount", "storageCapacity", "requiresRepublish", "seLinuxMount"] {
        spec.set_default(off, false);
    }
    spec.set_default("fsGroupPolicy", "ReadWriteOnceWithFSType");
    spec.set_default("volumeLifecycleModes", Value::list(["Persistent"]));
}
