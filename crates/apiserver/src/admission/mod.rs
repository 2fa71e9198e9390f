//! The built-in admission plugins that change an object and need no more of a cluster than its stored objects.
//!
//! Upstream:
//! - `k8s.io/apiserver/pkg/admission/plugin/namespace/lifecycle`: `Lifecycle.Admit`
//! - `plugin/pkg/admission/limitranger`: `LimitRanger.Admit`, `mergePodResourceRequirements`
//! - `plugin/pkg/admission/priority`: `Plugin.Admit`, `Plugin.Validate`
//! - `plugin/pkg/admission/defaulttolerationseconds`: `Plugin.Admit`
//! - `plugin/pkg/admission/runtimeclass`: `RuntimeClass.Admit`, `RuntimeClass.Validate`
//! - `plugin/pkg/admission/nodetaint`: `Plugin.Admit`
//! - `plugin/pkg/admission/network/defaultingressclass`: `classDefaulterPlugin.Admit`
//! - `plugin/pkg/admission/storage/storageclass/setdefault`: `claimDefaulterPlugin.Admit`
//! - `plugin/pkg/admission/storage/storageobjectinuseprotection`: `storageProtectionPlugin.Admit`
//! - `plugin/pkg/admission/storage/persistentvolume/resize`: `persistentVolumeClaimResize.Validate`

mod limits;
mod pod_security;

use reconcile_sim_tree::{Value, tree};

pub(crate) use self::limits::check_bounds;
pub(crate) use self::pod_security::check_pod_security;
use crate::defaults::inherit_entries;
use crate::store::Store;
use crate::{Resource, Status, Target};

pub(crate) const RESIZE: &str = "PersistentVolumeClaimResize";

/// What a plugin may look at.
pub(crate) struct Admission<'a> {
    pub(crate) store: &'a Store,
    pub(crate) target: &'a Target,
    /// None on a create.
    pub(crate) old: Option<&'a Value>,
}

/// An error says why the write is forbidden.
type Plugin = fn(&mut Value, &Admission) -> Result<(), String>;

/// The plugins that see a kind, by their real names and in their real order.
pub(crate) fn plugins(resource: &Resource, creates: bool) -> &'static [(&'static str, Plugin)] {
    const PROTECTION: &str = "StorageObjectInUseProtection";
    match (resource.kind.as_str(), creates) {
        _ if resource.is_custom() => &[],
        ("Pod", true) => &[
            ("LimitRanger", default_resources),
            ("Priority", resolve_priority),
            ("DefaultTolerationSeconds", tolerate_lost_nodes),
            ("RuntimeClass", apply_runtime_class),
        ],
        ("Pod", false) => &[("Priority", keep_priority), ("DefaultTolerationSeconds", tolerate_lost_nodes)],
        ("Node", true) => &[("TaintNodesByCondition", taint_new_node)],
        ("Ingress", true) => &[("DefaultIngressClass", default_ingress_class)],
        ("PersistentVolumeClaim", true) => &[
            ("DefaultStorageClass", default_storage_class),
            (PROTECTION, |claim, _| protect(claim, "kubernetes.io/pvc-protection")),
        ],
        ("PersistentVolumeClaim", false) => &[(RESIZE, check_resize)],
        ("PersistentVolume", true) => &[(PROTECTION, |volume, _| protect(volume, "kubernetes.io/pv-protection"))],
        ("VolumeAttributesClass", true) => &[(PROTECTION, |class, _| protect(class, "kubernetes.io/vac-protection"))],
        ("PriorityClass", _) => &[("Priority", check_single_default_priority)],
        _ => &[],
    }
}

/// Nothing is created in a namespace that is absent or on its way out.
pub(crate) fn check_namespace(store: &Store, resource: &Resource, target: &Target) -> Result<(), Status> {
    let Some(namespace) = store.built_in("", "Namespace", "", &target.namespace) else {
        return Err(Status::not_found("namespaces", &target.namespace));
    };
    if namespace.at("status.phase") == "Terminating" {
        let why =
            format!("unable to create new content in namespace {} because it is being terminated", target.namespace);
        let causes = vec![crate::Cause::new("metadata.namespace", "NamespaceTerminating", &why)];
        return Err(Status { causes, ..Status::forbidden(&resource.group_resource(), &target.name, why) });
    }
    Ok(())
}

fn protect(object: &mut Value, finalizer: &str) -> Result<(), String> {
    if !object.at("metadata.finalizers").contains(finalizer) {
        object.make("metadata.finalizers").make_list().push(finalizer.into());
    }
    Ok(())
}

fn default_resources(pod: &mut Value, admission: &Admission) -> Result<(), String> {
    for range in admission.store.all_built_in("", "LimitRange", &admission.target.namespace) {
        let mut notes = Vec::new();
        for (list, noun) in [("spec.containers", "container"), ("spec.initContainers", "init container")] {
            for container in pod.each_mut(list) {
                for (part, field, word) in
                    [("resources.requests", "defaultRequest", "request"), ("resources.limits", "default", "limit")]
                {
                    let before = container.at(part).clone();
                    for limit in
                        range.at("spec.limits").items().iter().rev().filter(|limit| limit["type"] == "Container")
                    {
                        inherit_entries(container, part, &limit[field]);
                    }
                    let names = container.at(part).entries().iter().map(|(name, _)| name.as_str());
                    let added: Vec<_> = names.filter(|name| before.get(name).is_none()).collect();
                    if !added.is_empty() {
                        notes.push(format!("{} {word} for {noun} {}", added.join(", "), container["name"].str()));
                    }
                }
            }
        }
        if !notes.is_empty() {
            pod.make("metadata.annotations")
                .insert("kubernetes.io/limit-ranger", format!("LimitRanger plugin set: {}", notes.join("; ")));
        }
    }
    Ok(())
}

fn default_priority_class(store: &Store) -> Option<&Value> {
    let classes = store.all_built_in("scheduling.k8s.io", "PriorityClass", "");
    classes.filter(|class| class["globalDefault"].is_true()).min_by_key(|class| class["value"].int())
}

fn resolve_priority(pod: &mut Value, Admission { store, .. }: &Admission) -> Result<(), String> {
    let class = match pod.at("spec.priorityClassName").as_str() {
        None => default_priority_class(store).unwrap_or_default(),
        Some(name) => (store.built_in("scheduling.k8s.io", "PriorityClass", "", name))
            .ok_or_else(|| format!("no PriorityClass with name {name} was found"))?,
    };
    pod.set("spec.priorityClassName", class.at("metadata.name"));
    let policy = class["preemptionPolicy"].as_str().unwrap_or("PreemptLowerPriority");
    for (path, value) in
        [("spec.priority", class["value"].int().into()), ("spec.preemptionPolicy", Value::from(policy))]
    {
        pod.set_default(path, &value);
        if *pod.at(path) != value {
            return Err(format!("{path} must not be provided in pod spec: its priority class makes it {value}"));
        }
    }
    Ok(())
}

fn keep_priority(pod: &mut Value, admission: &Admission) -> Result<(), String> {
    for path in ["spec.priority", "spec.preemptionPolicy"] {
        pod.set_default(path, admission.old.map(|old| old.at(path)));
    }
    Ok(())
}

fn check_single_default_priority(class: &mut Value, admission: &Admission) -> Result<(), String> {
    match default_priority_class(admission.store).map(|other| other.at("metadata.name").str()) {
        Some(other) if class["globalDefault"].is_true() && other != admission.target.name => {
            Err(format!("PriorityClass {other} is already marked as default. Only one default can exist"))
        }
        _ => Ok(()),
    }
}

fn tolerate_lost_nodes(pod: &mut Value, _: &Admission) -> Result<(), String> {
    for key in ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"] {
        let covers = |given: &Value| {
            ["", key].contains(&given["key"].str()) && matches!(given["effect"].str(), "" | "NoExecute")
        };
        if !pod.at("spec.tolerations").items().iter().any(covers) {
            let toleration = tree!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300});
            pod.make("spec.tolerations").make_list().push(toleration);
        }
    }
    Ok(())
}

fn apply_runtime_class(pod: &mut Value, Admission { store, .. }: &Admission) -> Result<(), String> {
    let class = match pod.at("spec.runtimeClassName").as_str() {
        None => <&Value>::default(),
        Some(name) => (store.built_in("node.k8s.io", "RuntimeClass", "", name))
            .ok_or_else(|| format!("pod rejected: RuntimeClass {name:?} not found"))?,
    };
    pod.set_default("spec.overhead", class.at("overhead.podFixed"));
    inherit_entries(pod, "spec.nodeSelector", class.at("scheduling.nodeSelector"));
    let selects =
        |(key, value): &(reconcile_sim_tree::Text, Value)| pod.at("spec.nodeSelector")[key.as_str()] == *value;
    if pod.at("spec.overhead") != class.at("overhead.podFixed")
        || !class.at("scheduling.nodeSelector").entries().iter().all(selects)
    {
        return Err("pod rejected: its overhead or node selector is not its RuntimeClass's".into());
    }
    for toleration in class.at("scheduling.tolerations").items() {
        if !pod.at("spec.tolerations").items().contains(toleration) {
            pod.make("spec.tolerations").make_list().push(toleration.clone());
        }
    }
    Ok(())
}

fn taint_new_node(node: &mut Value, _: &Admission) -> Result<(), String> {
    let taint = tree!({"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"});
    if !node
        .at("spec.taints")
        .items()
        .iter()
        .any(|held| held["key"] == taint["key"] && held["effect"] == taint["effect"])
    {
        node.make("spec.taints").make_list().push(taint);
    }
    Ok(())
}

/// The name of the newest class that is marked as the default, or null.
fn default_class<'a>(classes: impl Iterator<Item = &'a Value>, marks: &[&str]) -> &'a Value {
    let marked = classes.filter(|class| marks.iter().any(|mark| class.at("metadata.annotations")[*mark] == "true"));
    marked
        .min_by_key(|class| std::cmp::Reverse(class.at("metadata.creationTimestamp")))
        .unwrap_or_default()
        .at("metadata.name")
}

fn default_storage_class(claim: &mut Value, admission: &Admission) -> Result<(), String> {
    if claim.at("metadata.annotations").get("volume.beta.kubernetes.io/storage-class").is_none() {
        let marks = ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"];
        claim.set_default(
            "spec.storageClassName",
            default_class(admission.store.all_built_in("storage.k8s.io", "StorageClass", ""), &marks),
        );
    }
    Ok(())
}

fn default_ingress_class(ingress: &mut Value, admission: &Admission) -> Result<(), String> {
    if ingress.at("metadata.annotations").get("kubernetes.io/ingress.class").is_none() {
        let classes = admission.store.all_built_in("networking.k8s.io", "IngressClass", "");
        ingress.set_default(
            "spec.ingressClassName",
            default_class(classes, &["ingressclass.kubernetes.io/is-default-class"]),
        );
    }
    Ok(())
}

fn check_resize(claim: &mut Value, Admission { store, old, .. }: &Admission) -> Result<(), String> {
    let old = old.unwrap_or_default();
    let size = |claim: &Value| crate::quantity::Quantity::parse(claim.at("spec.resources.requests.storage").str());
    let class = store.built_in("storage.k8s.io", "StorageClass", "", old.at("spec.storageClassName").str());
    // An unbound claim, or a change of class, is left for validation to refuse.
    let is_otherwise_valid =
        old.at("status.phase") == "Bound" && claim.at("spec.storageClassName") == old.at("spec.storageClassName");
    if size(claim) > size(old) && is_otherwise_valid && !class.unwrap_or_default()["allowVolumeExpansion"].is_true() {
        return Err(
            "only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must \
                    support resize"
                .into(),
        );
    }
    Ok(())
}
