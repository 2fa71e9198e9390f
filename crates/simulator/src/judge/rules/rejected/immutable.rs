//! A write changes a field that cannot change. The way round that differs by kind, and for some it loses data.

use reconcile_sim_tree::FieldPath;

use super::Refused;
use crate::{FieldReport, Tool};

const PHRASES: [&str; 7] = [
    "immutable",
    "may not change",
    "may not add or remove",
    "cannot be changed",
    "cannot change",
    "fields other than",
    "updates to",
];

/// The fields that may change, in the specs that are refused as a whole.
const MUTABLE: [&str; 9] = [
    "spec.minReadySeconds",
    "spec.ordinals",
    "spec.persistentVolumeClaimRetentionPolicy",
    "spec.replicas",
    "spec.resources.requests",
    "spec.revisionHistoryLimit",
    "spec.template",
    "spec.updateStrategy",
    "spec.volumeAttributesClassName",
];

const MOST_NAMED: usize = 3;

pub(super) fn is_meant_by(message: &str) -> bool {
    PHRASES.iter().any(|phrase| message.contains(phrase))
}

impl Refused<'_> {
    pub(super) fn explain_immutable(&self, report: &mut FieldReport) {
        let changed = self.changed_under(&report.path);
        let inner: Vec<_> = changed.iter().filter(|it| **it != report.path).take(MOST_NAMED).collect();
        if let Some(&first) = inner.first() {
            let names: Vec<_> = inner.iter().map(ToString::to_string).collect();
            report.cause += &format!("; the write changes {}", names.join(", "));
            report.culprit = Some(first.clone());
        }
        let is_left_out = |path: &FieldPath| !self.kind.node(self.new).at(path).exists();
        // Nobody asked for the change: the request only lacks what the server had filled in.
        let lacks_live_value = match self.desired {
            _ if self.kind.terms.tool.is_some() => false,
            _ if !changed.is_empty() && changed.iter().all(is_left_out) => true,
            Some(desired) => !desired.wants(&report.path),
            None => !self.kind.node(&self.write.request).at(&report.path).exists(),
        };
        report.fix = if lacks_live_value {
            "carry over the live value, which cannot change".into()
        } else {
            self.way_round(&report.path, &changed).into()
        };
    }

    fn changed_under(&self, top: &FieldPath) -> Vec<FieldPath> {
        let mut changed = Vec::new();
        let is_whole_spec = top.len() == 1;
        self.kind.node(self.stored).innermost_differences(self.new, &mut |path, _| {
            if path.starts_with(top) && !(is_whole_spec && MUTABLE.iter().any(|it| path.is_under(it))) {
                changed.push(path.clone());
            }
        });
        changed
    }

    fn way_round(&self, path: &FieldPath, changed: &[FieldPath]) -> &'static str {
        let changes = |field: &str| path.is_under(field) || changed.iter().any(|it| it.is_under(field));
        let Some(resource) = self.kind.resource.as_ref().filter(|it| !it.is_custom()) else {
            return "keep the live value: deleting a custom resource also deletes what its operator made for it";
        };
        match resource.kind.as_str() {
            "PersistentVolumeClaim" | "PersistentVolume" => {
                "deleting it can lose its data: keep the live value, or make another under a new name and copy the data"
            }
            "CustomResourceDefinition" => "deleting a CRD deletes all its objects: keep the live value",
            "StatefulSet" if changes("spec.selector") => {
                "keep the live selector, or delete the StatefulSet and deploy again; its Pods stop meanwhile, and its \
                 claims are lost if its retention policy says `whenDeleted: Delete`"
            }
            "StatefulSet" => {
                "run `kubectl delete statefulset --cascade=orphan`, which keeps its Pods and claims, and deploy again; \
                 the claims that exist keep their size and class"
            }
            "Deployment" | "DaemonSet" | "ReplicaSet" | "Pod" => {
                "keep the live value, or delete the object and deploy again; its Pods stop meanwhile"
            }
            "Job" => self.way_round_for_job(),
            "Service" => "keep the live value, or delete the Service and create it again, which gives it a new address",
            "ConfigMap" | "Secret" if self.stored["immutable"].is_true() && !changes("type") => {
                "give the new content a new name, and refer to that"
            }
            "Secret" => {
                "deleting it loses any key that is not in the manifest: give it a new name, or delete and create it again"
            }
            "RoleBinding" | "ClusterRoleBinding" => "give the binding a new name along with its new role",
            _ => "keep the live value, or delete the object and create it again",
        }
    }

    fn way_round_for_job(&self) -> &'static str {
        match self.kind.terms.tool {
            Some(Tool::Helm) => "put the version into the Job's name, or make it a hook, which Helm creates anew",
            Some(Tool::Flux) => "annotate the Job with `kustomize.toolkit.fluxcd.io/force: enabled`",
            Some(Tool::ArgoCd) => "annotate the Job with `argocd.argoproj.io/sync-options: Replace=true,Force=true`",
            Some(Tool::Kubectl) | None => "put the version into the Job's name, or delete the old Job first",
        }
    }
}
