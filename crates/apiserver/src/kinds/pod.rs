//! What a Pod gains when it is created.
//!
//! Upstream:
//! - `pkg/registry/core/pod`: `podStrategy.PrepareForCreate`, `podStrategy.PrepareForUpdate`,
//!   `applySchedulingGatedCondition`, `mutatePodAffinity`, `mutateTopologySpreadConstraints`,
//!   `applyAppArmorVersionSkew`
//! - `pkg/api/pod`: `DropDisabledPodFields`, `DropDisabledTemplateFields`, `DefaultPodLevelResources`
//! - `pkg/apis/core/helper/qos`: `ComputePodQOS`

use reconcile_sim_tree::{Value, tree};

use super::change::Change;
use crate::api::conditions::{condition, set_condition};
use crate::api::pod::container_total;
use crate::features::Feature;
use crate::quantity::Quantity;

const APP_ARMOR: &str = "container.apparmor.security.beta.kubernetes.io/";

pub(super) fn prepare(pod: &mut Value, change: &Change) {
    drop_disabled_features(pod, "spec", change);
    let defaults_resources = change.kubernetes.has(Feature::PodLevelResourcesFixDefaulting);
    if let Some(old) = change.old {
        return pod.set_default("spec.resources", defaults_resources.then(|| old.at("spec.resources")));
    }
    if defaults_resources && ["requests", "limits"].iter().any(|part| !pod.at("spec.resources")[*part].is_zero()) {
        default_own_resources(pod.make("spec"));
    }
    if !change.kubernetes.has(Feature::PodLevelResources) {
        pod.unset("spec.resources");
    }
    pod.set("status.phase", "Pending");
    pod.set("status.qosClass", quality_of_service(&pod["spec"]));
    if pod.at("spec.schedulingGates").is_set() {
        let message = "Scheduling is blocked due to non-empty scheduling gates";
        set_condition(pod, condition("PodScheduled", "False", "SchedulingGated", message, change.now));
    }
    merge_label_keys(pod, change);
    copy_app_armor_annotations(pod);
    if !change.kubernetes.has(Feature::AppArmorAnnotationsNotWritten) {
        annotate_app_armor_profiles(pod);
    }
}

/// Most fields of features that are off just go. But an image volume takes its mounts along, a stop signal takes a
/// lifecycle that holds nothing else, and only a sidecar keeps its restart policy.
pub(super) fn drop_disabled_features(object: &mut Value, spec: &str, change: &Change) {
    let images = object.at(spec)["volumes"]
        .items()
        .iter()
        .filter(|volume| volume["image"].is_set() && !change.kubernetes.has(Feature::ImageVolume));
    let names: Vec<Value> = images.map(|volume| volume["name"].clone()).collect();
    if !names.is_empty() {
        object.make(spec).make("volumes").make_list().retain(|volume| volume["image"].is_null());
    }
    for list in ["containers", "initContainers", "ephemeralContainers"] {
        let only_signals =
            |container: &Value| matches!(container["lifecycle"].entries(), [(key, _)] if key == "stopSignal");
        let restarts = |container: &Value| {
            container["restartPolicy"].as_str().is_some_and(|policy| list != "initContainers" || policy != "Always")
                && change.kubernetes.has(Feature::AnyContainerRestartPolicy)
                && !change.kubernetes.has(Feature::ContainerRestartRules)
        };
        if names.is_empty()
            && !object.at(spec)[list].items().iter().any(|container| only_signals(container) || restarts(container))
        {
            continue;
        }
        for container in object.make(spec).each_mut(list) {
            container.make("volumeMounts").make_list().retain(|mount| !names.contains(&mount["name"]));
            if only_signals(container) {
                container.remove("lifecycle");
            }
            if restarts(container) {
                container.remove("restartPolicy");
            }
        }
    }
}

/// What the Pod as a whole leaves unsaid comes from its containers.
fn default_own_resources(spec: &mut Value) {
    let containers = [spec["containers"].items(), spec["initContainers"].items()].concat();
    let limited = containers.iter().chain([&*spec]).flat_map(|holder| holder.at("resources.limits").entries());
    let huge_pages = limited.map(|(name, _)| name.to_string()).filter(|name| name.starts_with("hugepages-"));
    for name in huge_pages.chain(["cpu".into(), "memory".into()]).collect::<Vec<_>>() {
        let own = |part: &str| Quantity::parse(spec["resources"][part][name.as_str()].str());
        let total = |part| container_total(spec, part, &name);
        let is_huge = name.starts_with("hugepages-");
        let limit = own("limits").or_else(|| total("limits").filter(|_| is_huge && own("requests").is_none()));
        let request = own("requests").or_else(|| total("requests").filter(|_| !is_huge)).or(limit.clone());
        let are_all_limited = containers.iter().all(|container| container.at("resources.limits").get(&name).is_some());
        let limit = limit.or_else(|| Some(total("limits").filter(|_| are_all_limited)?.max(request.clone()?)));
        for (part, amount) in [("requests", request), ("limits", limit)] {
            if let Some(amount) = amount {
                spec.make("resources").make(part).insert(&name, amount.to_string());
            }
        }
    }
}

fn quality_of_service(spec: &Value) -> &'static str {
    let for_whole_pod = ["requests", "limits"].iter().any(|part| !spec["resources"][*part].is_zero());
    let holders: Vec<&Value> = if for_whole_pod {
        vec![spec]
    } else {
        spec["containers"].items().iter().chain(spec["initContainers"].items()).collect()
    };
    let amounts = |part: &str, resource: &str| -> Vec<i128> {
        let all = holders.iter().filter_map(|holder| Quantity::parse(holder["resources"][part][resource].str()));
        all.map(|amount| amount.nanos()).filter(|nanos| *nanos > 0).collect()
    };
    let sum = |amounts: &[i128]| amounts.iter().copied().fold(0, i128::saturating_add);
    let both = ["cpu", "memory"].map(|resource| (amounts("requests", resource), amounts("limits", resource)));
    if both.iter().all(|(requests, limits)| requests.is_empty() && limits.is_empty()) {
        "BestEffort"
    } else if both.iter().all(|(requests, limits)| limits.len() == holders.len() && sum(requests) == sum(limits)) {
        "Guaranteed"
    } else {
        "Burstable"
    }
}

/// `matchLabelKeys` and `mismatchLabelKeys` become expressions over the pod's own labels.
fn merge_label_keys(pod: &mut Value, change: &Change) {
    let labels = pod.at("metadata.labels").clone();
    let merge = |term: &mut Value| {
        for (keys, operator) in [("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn")] {
            for key in term[keys].clone().items() {
                if let Some(value) = labels.get(key.str()).filter(|_| term["labelSelector"].is_set()) {
                    let expression = tree!({"key": key, "operator": operator, "values": [value]});
                    term.make("labelSelector.matchExpressions").make_list().push(expression);
                }
            }
        }
    };
    for affinity in ["spec.affinity.podAffinity", "spec.affinity.podAntiAffinity"] {
        let Some(affinity) = pod.at_mut(affinity) else { continue };
        affinity.each_mut("requiredDuringSchedulingIgnoredDuringExecution").iter_mut().for_each(merge);
        for weighted in affinity.each_mut("preferredDuringSchedulingIgnoredDuringExecution") {
            merge(weighted.make("podAffinityTerm"));
        }
    }
    if change.kubernetes.has(Feature::SpreadLabelKeysMerge) {
        pod.each_mut("spec.topologySpreadConstraints").iter_mut().for_each(merge);
    }
}

fn copy_app_armor_annotations(pod: &mut Value) {
    let (annotations, pod_profile) =
        (pod.at("metadata.annotations").clone(), pod.at("spec.securityContext.appArmorProfile").clone());
    if pod.at("spec.os.name") == "windows" {
        return;
    }
    for list in ["spec.containers", "spec.initContainers"] {
        for container in pod.each_mut(list) {
            let key = format!("{APP_ARMOR}{}", container["name"].str());
            let profile = match annotations[key.as_str()].str() {
                "runtime/default" => tree!({"type": "RuntimeDefault"}),
                "unconfined" => tree!({"type": "Unconfined"}),
                other => other
                    .strip_prefix("localhost/")
                    .map(|name| tree!({"type": "Localhost", "localhostProfile": name}))
                    .into(),
            };
            if profile != pod_profile {
                container.set_default("securityContext.appArmorProfile", profile);
            }
        }
    }
}

fn annotate_app_armor_profiles(pod: &mut Value) {
    const PROFILE: &str = "securityContext.appArmorProfile";
    let spec = pod["spec"].clone();
    for container in spec["containers"].items().iter().chain(spec["initContainers"].items()) {
        let profile = if container.at(PROFILE).is_set() { container.at(PROFILE) } else { spec.at(PROFILE) };
        let text = match profile["type"].str() {
            "RuntimeDefault" => "runtime/default".into(),
            "Unconfined" => "unconfined".into(),
            "Localhost" => format!("localhost/{}", profile["localhostProfile"].str()),
            _ => continue,
        };
        let key = format!("{APP_ARMOR}{}", container["name"].str());
        if pod.at("metadata.annotations").get(&key).is_none() {
            pod.make("metadata.annotations").insert(&key, text);
        }
    }
}
