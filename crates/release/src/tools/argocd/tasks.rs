//! The steps of a sync, by phase and wave.
//!
//! Upstream: `gitops-engine/pkg/sync`: `getSyncTasks`, `syncTasks.Sort`, `hook.Types`, `hook.DeletePolicies`.

use std::collections::BTreeSet;

use reconcile_sim_apiserver::Target;
use reconcile_sim_tree::Value;

use super::application::{Application, listed};

const HOOK: &str = "argocd.argoproj.io/hook";
const HELM_HOOK: &str = "helm.sh/hook";

/// The kinds that go first within a wave, in their order.
const FIRST_KINDS: &str = "Namespace NetworkPolicy ResourceQuota LimitRange PodDisruptionBudget ServiceAccount Secret ConfigMap \
    StorageClass PersistentVolume PersistentVolumeClaim CustomResourceDefinition ClusterRole ClusterRoleBinding Role \
    RoleBinding Service DaemonSet Pod ReplicationController ReplicaSet Deployment HorizontalPodAutoscaler StatefulSet Job \
    CronJob IngressClass Ingress APIService";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    PreSync,
    Sync,
    PostSync,
}

pub(super) struct Task {
    /// Its phase and its wave. The tasks that share these run together.
    pub(super) turn: (Phase, i64),
    /// The manifest, or the live object that is to be pruned.
    pub(super) object: Value,
    pub(super) is_prune: bool,
}

pub(super) fn is_hook(object: &Value) -> bool {
    listed(object, HOOK).next().is_some() || listed(object, HELM_HOOK).any(|it| it != "crd-install")
}

/// A hook for another time, such as a test, has none.
fn phases(object: &Value) -> BTreeSet<Phase> {
    if !is_hook(object) {
        return [Phase::Sync].into();
    }
    let annotation = if listed(object, HOOK).next().is_some() { HOOK } else { HELM_HOOK };
    let phase = |name| match name {
        "PreSync" | "pre-install" | "pre-upgrade" => Some(Phase::PreSync),
        "Sync" => Some(Phase::Sync),
        "PostSync" | "post-install" | "post-upgrade" => Some(Phase::PostSync),
        _ => None,
    };
    listed(object, annotation).filter_map(phase).collect()
}

fn wave(object: &Value) -> i64 {
    let number = |key: &str| object.at("metadata.annotations")[key].str().parse().ok();
    number("argocd.argoproj.io/sync-wave").or(number("helm.sh/hook-weight")).unwrap_or(0)
}

/// Whether a hook is deleted before it is made again, and whether once it has succeeded.
pub(super) fn delete_policy(hook: &Value) -> (bool, bool) {
    let annotations = ["argocd.argoproj.io/hook-delete-policy", "helm.sh/hook-delete-policy"];
    let policies: Vec<_> = annotations.into_iter().flat_map(|annotation| listed(hook, annotation)).collect();
    let has = |names: [&str; 2]| policies.iter().any(|policy| names.contains(policy));
    (
        policies.is_empty() || has(["BeforeHookCreation", "before-hook-creation"]),
        has(["HookSucceeded", "hook-succeeded"]),
    )
}

/// `number` tells this sync's generated names from those of the others.
pub(super) fn in_order(manifests: &[Value], pruned: Vec<Value>, application: &Application, number: usize) -> Vec<Task> {
    let mut tasks = Vec::new();
    for manifest in manifests {
        for phase in phases(manifest) {
            let mut object = manifest.clone();
            if is_hook(manifest) && object.at("metadata.name").is_zero() {
                let name = format!("{}{phase:?}-{number}", object.at("metadata.generateName").str()).to_lowercase();
                object.set("metadata.name", name);
            }
            tasks.push(Task { turn: (phase, wave(manifest)), object, is_prune: false });
        }
    }
    hoist_prerequisites(&mut tasks);

    // Pruning goes through the waves backwards.
    let waves: Vec<_> = pruned.iter().map(wave).collect::<BTreeSet<_>>().into_iter().collect();
    for object in pruned {
        let mirrored = waves.iter().rev().zip(&waves).find(|(_, own)| **own == wave(&object)).map_or(0, |(it, _)| *it);
        let wave = if application.has_option(&object, "PruneLast=true") { i64::MAX } else { mirrored };
        tasks.push(Task { turn: (Phase::Sync, wave), object, is_prune: true });
    }
    tasks.sort_by_cached_key(|task| {
        let Target { kind, name, .. } = Target::of(&task.object);
        (task.turn, !task.is_prune, FIRST_KINDS.split(' ').position(|it| it == kind).unwrap_or(usize::MAX), name)
    });
    tasks
}

/// A Namespace or a CRD goes no later than the first object that needs it.
fn hoist_prerequisites(tasks: &mut [Task]) {
    for index in 0..tasks.len() {
        let own = tasks[index].object.clone();
        let needs_it = |other: &&Task| match own["kind"].str() {
            "Namespace" => other.object.at("metadata.namespace") == own.at("metadata.name"),
            _ => other.object["kind"] == *own.at("spec.names.kind"),
        };
        if matches!(own["kind"].str(), "Namespace" | "CustomResourceDefinition") {
            tasks[index].turn = tasks.iter().filter(needs_it).map(|task| task.turn).fold(tasks[index].turn, Ord::min);
        }
    }
}
