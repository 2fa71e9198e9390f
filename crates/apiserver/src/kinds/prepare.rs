//! The kinds' own edits to an object that is about to be validated and stored.
//!
//! Upstream:
//! - `pkg/registry/apps/daemonset`: `daemonSetStrategy.PrepareForCreate`, `daemonSetStrategy.PrepareForUpdate`
//! - `pkg/registry/autoscaling/horizontalpodautoscaler`: `autoscalerStrategy.PrepareForCreate`,
//!   `autoscalerStrategy.PrepareForUpdate`, `autoscalerStatusStrategy.PrepareForUpdate`
//! - `pkg/registry/batch/job`: `generateSelector`
//! - `pkg/registry/certificates/certificates`: `csrStrategy.PrepareForCreate`, `csrStrategy.PrepareForUpdate`,
//!   `csrStatusStrategy.PrepareForUpdate`
//! - `pkg/registry/core/namespace`: `namespaceStrategy.PrepareForCreate`, `namespaceStrategy.PrepareForUpdate`,
//!   `namespaceStrategy.Canonicalize`
//! - `pkg/registry/core/node`: `dropDisabledFields`, `nodeStatusStrategy.PrepareForUpdate`
//! - `pkg/registry/core/persistentvolume`: `persistentvolumeStrategy.PrepareForCreate`,
//!   `persistentvolumeStrategy.PrepareForUpdate`, `persistentvolumeStatusStrategy.PrepareForUpdate`
//! - `pkg/registry/core/pod`: `podStatusStrategy.PrepareForUpdate`
//! - `pkg/registry/core/serviceaccount`: `cleanSecretReferences`
//! - `pkg/registry/discovery/endpointslice`: `dropTopologyOnV1`
//! - `pkg/api/persistentvolumeclaim`: `DropDisabledFields`, `EnforceDataSourceBackwardsCompatibility`,
//!   `NormalizeDataSources`
//! - `k8s.io/apiextensions-apiserver/pkg/registry/customresourcedefinition`: `strategy.PrepareForCreate`,
//!   `strategy.PrepareForUpdate`
//! - `k8s.io/kube-aggregator/pkg/registry/apiservice`: `apiServerStrategy.PrepareForCreate`

use reconcile_sim_tree::Value;

use super::change::Change;
use super::{pod, service};
use crate::api::TEMPLATE_GENERATION;
use crate::api::conditions::{condition, set_condition};
use crate::api::definition::storage_version;
use crate::api::job::job_labels;
use crate::conversion::autoscaler::CARRIED;
use crate::decode::{Route, decode};
use crate::defaults::inherit_entries;
use crate::features::Feature;
use crate::sources::timestamp;

pub(super) fn for_kind(kind: &str) -> fn(&mut Value, &Change) {
    match kind {
        "APIService" => api_service,
        "CertificateSigningRequest" => signing_request,
        "CustomResourceDefinition" => definition,
        "DaemonSet" => daemon_set,
        "Deployment" | "ReplicaSet" | "ReplicationController" | "StatefulSet" | "Job" => {
            |object, change| pod::drop_disabled_features(object, "spec.template.spec", change)
        }
        "CronJob" => {
            |object, change| pod::drop_disabled_features(object, "spec.jobTemplate.spec.template.spec", change)
        }
        "PodTemplate" => |object, change| pod::drop_disabled_features(object, "template.spec", change),
        "DeviceTaintRule" => |rule, change| {
            let (old, taint) = (change.old.unwrap_or_default().at("spec.taint"), rule.make("spec.taint"));
            if taint["effect"] != old["effect"] && taint["timeAdded"] == old["timeAdded"] {
                taint.set("timeAdded", timestamp(change.now));
            }
        },
        "EndpointSlice" => endpoint_slice,
        "HorizontalPodAutoscaler" => |object, change| keep_carried(object, change, "status"),
        "Namespace" => namespace,
        "Node" => |node, _| drop(node.unset("spec.configSource")),
        "PersistentVolume" => |volume, change| {
            drop_attributes_class(volume, change);
            if change.old.is_none() {
                volume.set("status.phase", "Pending");
                volume.set("status.lastPhaseTransitionTime", timestamp(change.now));
            }
        },
        "PersistentVolumeClaim" => |object, change| {
            drop_attributes_class(object, change);
            claim(object, change);
        },
        "Pod" => pod::prepare,
        "Service" => service::prepare,
        "ServiceAccount" => |account, _| {
            for secret in account.each_mut("secrets") {
                secret.make_map().retain(|key, _| key == "name");
            }
        },
        _ => |_, _| {},
    }
}

pub(super) fn for_status(kind: &str) -> fn(&mut Value, &Change) {
    match kind {
        "CertificateSigningRequest" => signing_request_status,
        "DaemonSet" => |daemon_set, change| {
            let count = &change.old.unwrap_or_default().at("metadata.annotations")[TEMPLATE_GENERATION];
            daemon_set.make("metadata.annotations").insert(TEMPLATE_GENERATION, count);
        },
        "HorizontalPodAutoscaler" => |object, change| keep_carried(object, change, "spec"),
        "Node" => |node, _| drop(node.unset("status.config")),
        "PersistentVolume" => volume_status,
        "Pod" => |pod, change| {
            for path in ["status.qosClass", "status.observedGeneration"] {
                pod.set_default(path, change.old.map(|old| old.at(path)));
            }
        },
        _ => |_, _| {},
    }
}

/// The defaults that need the clock.
pub(crate) fn default_times(kind: &str, object: &mut Value, now: i64) {
    let stamp = |taint: &mut Value| taint.set_default("timeAdded", timestamp(now));
    match kind {
        "DeviceTaintRule" => stamp(object.make("spec.taint")),
        "ResourceSlice" => {
            object.each_mut("spec.devices").iter_mut().flat_map(|device| device.each_mut("taints")).for_each(stamp);
        }
        _ => {}
    }
}

fn drop_attributes_class(object: &mut Value, change: &Change) {
    if !change.kubernetes.has(Feature::VolumeAttributesClass) {
        object.unset("spec.volumeAttributesClassName");
    }
}

/// Gives a new Job the selector and the labels that tie its pods to its UID.
pub(crate) fn allocate_job_labels(job: &mut Value) {
    if job.at("spec.manualSelector").is_true() {
        return;
    }
    let (labels, uid) = (job_labels(&job["metadata"]), job.at("metadata.uid").clone());
    // Labels that were defaulted from the template are the same Go map, so they gain what it gains.
    let shares_labels = job.at("metadata.labels").is_same(job.at("spec.template.metadata.labels"));
    inherit_entries(job, "spec.template.metadata.labels", &labels);
    inherit_entries(job, "spec.selector.matchLabels", &Value::map([("batch.kubernetes.io/controller-uid", uid)]));
    if shares_labels {
        job.set("metadata.labels", job.at("spec.template.metadata.labels").clone());
    }
}

fn daemon_set(daemon_set: &mut Value, change: &Change) {
    pod::drop_disabled_features(daemon_set, "spec.template.spec", change);
    let count =
        |object: &Value| object.at("metadata.annotations")[TEMPLATE_GENERATION].str().parse::<i64>().unwrap_or(0);
    let count = change.old.map_or(count(daemon_set).max(1), |old| {
        // The comparison must not see fields that are about to be dropped.
        let template = change.ty.at("spec.template");
        let new = decode(daemon_set.at("spec.template"), template, Route::Storage, old.at("spec.template"));
        count(old)
            .saturating_add(new.is_ok_and(|new| !template.same_meaning(&new.value, old.at("spec.template"))).into())
    });
    daemon_set.make("metadata.annotations").insert(TEMPLATE_GENERATION, count.to_string());
}

fn namespace(namespace: &mut Value, change: &Change) {
    if let Some(old) = change.old {
        return namespace.copy_from(old, "spec.finalizers");
    }
    namespace.set("status.phase", "Active");
    if !namespace.at("spec.finalizers").contains("kubernetes") {
        namespace.make("spec.finalizers").make_list().push("kubernetes".into());
    }
    // A generated name was not known when the defaults were filled in.
    let name = namespace.at("metadata.name").clone();
    namespace.make("metadata.labels").insert("kubernetes.io/metadata.name", name);
}

/// `dataSource` and `dataSourceRef` mirror each other, and the older one takes only two kinds.
fn claim(claim: &mut Value, change: &Change) {
    let spec = claim.make("spec");
    if spec.at("dataSourceRef.namespace").is_set() {
        spec.remove("dataSourceRef");
    }
    let source = (spec.at("dataSource.apiGroup").str(), spec.at("dataSource.kind").str());
    let is_known = matches!(source, ("", "PersistentVolumeClaim") | ("snapshot.storage.k8s.io", "VolumeSnapshot"));
    let had_source = change.old.is_some_and(|old| old.at("spec.dataSource").is_set());
    if !is_known && !had_source && spec["dataSourceRef"].is_null() {
        spec.remove("dataSource");
    }
    spec.set_default("dataSourceRef", spec["dataSource"].clone());
    spec.set_default("dataSource", spec["dataSourceRef"].clone());
}

fn volume_status(volume: &mut Value, change: &Change) {
    const SINCE: &str = "status.lastPhaseTransitionTime";
    let old = change.old.unwrap_or_default();
    if old.at("status.phase") == volume.at("status.phase") {
        volume.set_default(SINCE, old.at(SINCE));
    } else if volume.at(SINCE).is_null() || volume.at(SINCE) == old.at(SINCE) {
        volume.set(SINCE, timestamp(change.now));
    }
}

/// `deprecatedTopology` cannot be written in v1.
fn endpoint_slice(slice: &mut Value, _: &Change) {
    for endpoint in slice.each_mut("endpoints") {
        endpoint.remove("deprecatedTopology");
    }
}

/// A condition with no times is stamped now, or keeps the time since which it has had its status.
fn signing_request_status(request: &mut Value, change: &Change) {
    let earlier = change.old.unwrap_or_default().at("status.conditions").items();
    for condition in request.each_mut("status.conditions") {
        let unchanged =
            earlier.iter().find(|old| old["type"] == condition["type"] && old["status"] == condition["status"]);
        condition.set_default("lastTransitionTime", unchanged.map(|old| &old["lastTransitionTime"]));
        ["lastTransitionTime", "lastUpdateTime"]
            .iter()
            .for_each(|time| condition.set_default(time, timestamp(change.now)));
    }
}

fn definition(definition: &mut Value, _: &Change) {
    if let Some(version) = storage_version(definition).cloned()
        && !definition.at("status.storedVersions").contains(version.str())
    {
        definition.make("status.storedVersions").make_list().push(version);
    }
}

fn api_service(service: &mut Value, change: &Change) {
    if change.old.is_none() && service.at("spec.service").is_null() {
        set_condition(
            service,
            condition("Available", "True", "Local", "Local APIServices are always available", change.now),
        );
    }
}

/// The request is signed with its sender, and never changes.
fn signing_request(request: &mut Value, change: &Change) {
    if let Some(old) = change.old {
        return request.copy_from(old, "spec");
    }
    let sender = change.user.to_value();
    ["username", "uid", "groups", "extra"].iter().for_each(|field| request.make("spec").copy_from(&sender, field));
}

/// `approval` changes only the conditions, and `status` cannot approve or deny.
pub(crate) fn keep_signing_parts(request: &mut Value, old: &Value, is_approval: bool) {
    request.copy_from(old, "spec");
    if is_approval {
        return request.copy_from(old, "status.certificate");
    }
    let is_verdict = |condition: &&Value| matches!(condition["type"].str(), "Approved" | "Denied");
    let [sent, held] = [&*request, old].map(|request| request.at("status.conditions").items());
    if !sent.iter().filter(is_verdict).eq(held.iter().filter(is_verdict)) {
        let kept = Value::list(held.iter().filter(is_verdict).chain(sent.iter().filter(|it| !is_verdict(it))));
        request.set("status.conditions", kept);
    }
}

/// In v1, the annotations that carry `part` of an autoscaler stay as they were, like that part itself.
fn keep_carried(autoscaler: &mut Value, change: &Change, part: &str) {
    let old = change.old.unwrap_or_default().at("metadata.annotations");
    for (_, annotation) in CARRIED.iter().filter(|(path, _)| path.starts_with(part)) {
        match old.get(annotation) {
            Some(text) => autoscaler.make("metadata.annotations").insert(annotation, text),
            None => drop(autoscaler.make("metadata.annotations").remove(annotation)),
        }
    }
}
