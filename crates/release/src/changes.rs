//! What an upgrade does that its reviewer should know of, although it is no finding.

use std::collections::{BTreeMap, BTreeSet};

use reconcile_sim_apiserver::{Target, Verb};
use reconcile_sim_simulator::judge::Deploy;
use reconcile_sim_tree::Value;

/// What the last release did to the objects of the one before it. Hooks and Helm's records are left out.
#[derive(Debug, Clone, Default)]
pub struct Changes {
    /// Those that it made.
    pub created: Vec<Target>,
    /// Those that it changed in place.
    pub changed: Vec<Target>,
    /// Those that it deleted, even if it then made them again.
    pub deleted: Vec<Target>,
    /// The workloads whose Pods are replaced.
    pub restarted: Vec<Target>,
    /// Those that it dropped, and that are still there.
    pub left_behind: Vec<Target>,
}

impl Changes {
    /// `earlier` are the manifests of the release before.
    pub(crate) fn of(deploy: &Deploy, earlier: &[Value]) -> Self {
        let wanted: BTreeSet<_> = deploy.wanted.iter().map(|manifest| Target::of(manifest).id()).collect();
        let mut written = BTreeMap::new();
        for write in deploy.writes.iter().filter(|write| write.by_operator() && write.changed()) {
            written
                .entry(write.target.clone())
                .and_modify(|it| *it |= write.is(Verb::Delete))
                .or_insert(write.is(Verb::Delete));
        }

        let mut changes = Self::default();
        for (target, was_deleted) in &written {
            let [before, after] = [deploy.before, deploy.after].map(|it| it.get(target).unwrap_or_default().body);
            let is_wanted = wanted.contains(&target.id());
            if *was_deleted && before.is_set() && !is_the_tools_own(&before) {
                changes.deleted.push(target.clone());
            } else if is_wanted && before.is_null() {
                changes.created.push(target.clone());
            } else if is_wanted {
                changes.changed.push(target.clone());
            }
            if is_wanted && before.is_set() && replaces_pods(&before, &after, *was_deleted) {
                changes.restarted.push(target.clone());
            }
        }
        if !deploy.has_failed {
            let dropped = earlier.iter().map(Target::of).filter(|target| !wanted.contains(&target.id()));
            let is_left = |target: &Target| !written.contains_key(target) && deploy.after.get(target).is_ok();
            changes.left_behind = dropped.filter(is_left).collect();
        }
        changes
    }
}

fn is_the_tools_own(object: &Value) -> bool {
    let annotations = object.at("metadata.annotations");
    object["type"] == "helm.sh/release.v1"
        || annotations["helm.sh/hook"].is_set()
        || annotations["argocd.argoproj.io/hook"].is_set()
}

fn replaces_pods(before: &Value, after: &Value, was_deleted: bool) -> bool {
    let is_workload = matches!(after["kind"].str(), "Deployment" | "StatefulSet" | "DaemonSet");
    let rolls = after.at("spec.updateStrategy.type") != "OnDelete" && !after.at("spec.paused").is_true();
    is_workload && (was_deleted || (rolls && before.at("spec.template") != after.at("spec.template")))
}
