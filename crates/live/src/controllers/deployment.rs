//! A Deployment's ReplicaSets and status. Upstream: `syncDeployment`.
//!
//! A rolling update takes one step: the new ReplicaSet gets all the replicas at once, and the old ones lose theirs when
//! those are available.

use std::cmp::Reverse;

use reconcile_sim_apiserver::{LAST_APPLIED, Request};
use reconcile_sim_tree::{Value, tree};

use super::Context;
use super::adoption::adopt_and_release;
use super::objects::{condition, is_terminating, labels, name, name_with_suffix, namespace, short_hash};
use super::pods::is_finished;
use super::writes::{Condition, controller_reference, create, delete, patch, status_patch, update_status};

const REVISION: &str = "deployment.kubernetes.io/revision";
const HASH_LABEL: &str = "pod-template-hash";

/// A Deployment with its ReplicaSets.
struct Rollout<'a> {
    deployment: &'a Value,
    /// The ReplicaSet of the present template.
    new: Option<&'a Value>,
    /// The others, from the latest revision down.
    old: Vec<&'a Value>,
}

pub(super) fn sync(deployment: &Value, context: &Context) -> Vec<Request> {
    if is_terminating(deployment) {
        return Vec::new();
    }
    let mut writes = adopt_and_release(deployment, "ReplicaSet", context.cache, |_| true);
    if !writes.is_empty() {
        return writes;
    }
    let mut old = context.cache.controlled_by(deployment, "ReplicaSet");
    old.sort_by_key(|set| Reverse(revision(set)));
    let hash = template_hash(deployment);
    let position = old.iter().position(|set| has_template(set, deployment, &hash));
    let new = position.map(|position| old.remove(position));
    let rollout = Rollout { deployment, new, old };

    if deployment.at("spec.paused").is_true() {
        writes.extend(rollout.scale_while_paused());
    } else {
        writes.extend(rollout.scale_up_new(context));
        writes.extend(rollout.scale_down_old());
    }
    writes.extend(rollout.update_status(context));
    writes
}

impl Rollout<'_> {
    fn is_recreate(&self) -> bool {
        self.deployment.at("spec.strategy.type") == "Recreate"
    }

    /// The revision that the present template has or is about to get. Going back to an old template makes a new one.
    fn revision(&self) -> i64 {
        let after_old = self.old.first().map_or(0, |set| revision(set)).saturating_add(1);
        self.new.map_or(0, revision).max(after_old)
    }

    fn total(&self, path: &str) -> i64 {
        let sum: i64 = self.old.iter().chain(&self.new).map(|set| set.at(path).int()).sum();
        sum.min(i32::MAX.into())
    }

    /// A paused Deployment starts no rollout, but still scales if it is not in the middle of one.
    fn scale_while_paused(&self) -> Option<Request> {
        let sets: Vec<&Value> = self.new.iter().chain(&self.old).copied().collect();
        let active: Vec<&Value> = sets.iter().copied().filter(|set| replicas(set) > 0).collect();
        if active.len() > 1 {
            return None;
        }
        scale(active.first().or(sets.first())?, replicas(self.deployment))
    }

    fn scale_up_new(&self, context: &Context) -> Option<Request> {
        let has_pods = |set: &&Value| {
            replicas(set) > 0 || context.cache.controlled_by(set, "Pod").into_iter().any(|pod| !is_finished(pod))
        };
        if self.is_recreate() && self.old.iter().any(has_pods) {
            return None;
        }
        let Some(new) = self.new else {
            return Some(create(new_replica_set(self.deployment, self.revision())));
        };
        if revision(new) == self.revision() {
            return scale(new, replicas(self.deployment));
        }
        let metadata = tree!({"annotations": {REVISION: self.revision().to_string()}});
        Some(patch(new, tree!({"metadata": metadata, "spec": {"replicas": replicas(self.deployment)}})))
    }

    fn scale_down_old(&self) -> Vec<Request> {
        let wanted = replicas(self.deployment);
        let is_replaced = self.new.unwrap_or_default().at("status.availableReplicas").int() >= wanted;
        let history_limit = self.deployment.at("spec.revisionHistoryLimit").int();
        let mut writes = Vec::new();
        for (age, set) in (0..).zip(&self.old) {
            if is_terminating(set) {
                continue;
            }
            let is_empty = replicas(set) == 0 && set.at("status.replicas").int() == 0;
            if is_empty && is_replaced && age >= history_limit {
                writes.push(delete(set));
            } else if is_replaced || self.is_recreate() {
                writes.extend(scale(set, 0));
            } else {
                // Pods that do not serve need not wait for their replacements.
                let serving = set.at("status.availableReplicas").int();
                writes.extend(scale(set, replicas(set).min(serving).min(wanted)));
            }
        }
        writes
    }

    fn update_status(&self, context: &Context) -> Option<Request> {
        let deployment = self.deployment;
        let wanted = replicas(deployment);
        let existing = self.total("status.replicas");
        let available = self.total("status.availableReplicas");
        let updated = self.new.unwrap_or_default().at("status.replicas").int();
        let is_complete = self.new.is_some() && updated == wanted && existing == wanted && available == wanted;
        let conditions = [self.available(available, context), self.progressing(is_complete, context)];
        let status = tree!({
            "observedGeneration": deployment.at("metadata.generation"),
            "replicas": existing,
            "updatedReplicas": updated,
            "readyReplicas": self.total("status.readyReplicas"),
            "availableReplicas": available,
            "unavailableReplicas": (self.total("spec.replicas").max(wanted) - available).max(0),
            "conditions": conditions,
        });
        let Some(new) = self.new.filter(|new| revision(new) != revision(deployment)) else {
            return update_status(deployment, status);
        };
        // The real controller sets the annotation through `status` too, where it starts no new generation.
        let mut request = status_patch(deployment, status);
        request.body.make("metadata.annotations").insert(REVISION, revision(new).to_string());
        Some(request)
    }

    fn available(&self, available: i64, context: &Context) -> Value {
        let condition = if available >= replicas(self.deployment) - self.max_unavailable() {
            Condition::new("Available", true, "MinimumReplicasAvailable", "Deployment has minimum availability.")
        } else {
            let message = "Deployment does not have minimum availability.";
            Condition::new("Available", false, "MinimumReplicasUnavailable", message)
        };
        condition.with_update_time(self.deployment, context)
    }

    fn progressing(&self, is_complete: bool, context: &Context) -> Value {
        let deployment = self.deployment;
        let set = self.new.map_or_else(|| new_name(deployment), |new| name(new).to_owned());
        let done = format!("ReplicaSet {set:?} has successfully progressed.");
        let under_way = format!("ReplicaSet {set:?} is progressing.");
        // A finished rollout stays finished when the Deployment is scaled or loses a Pod.
        let was_complete = condition(deployment, "Progressing")["message"] == done.as_str();
        let condition = if deployment.at("spec.paused").is_true() {
            Condition {
                name: "Progressing",
                status: "Unknown",
                reason: "DeploymentPaused",
                message: "Deployment is paused",
            }
        } else if is_complete || was_complete {
            Condition::new("Progressing", true, "NewReplicaSetAvailable", &done)
        } else {
            Condition::new("Progressing", true, "ReplicaSetUpdated", &under_way)
        };
        condition.with_update_time(deployment, context)
    }

    fn max_unavailable(&self) -> i64 {
        let wanted = replicas(self.deployment);
        let limit = self.deployment.at("spec.strategy.rollingUpdate.maxUnavailable");
        match limit.str().strip_suffix('%') {
            Some(percent) => wanted.saturating_mul(percent.parse().unwrap_or(0)) / 100,
            None => limit.int(),
        }
    }
}

fn replicas(object: &Value) -> i64 {
    object.at("spec.replicas").int()
}

fn revision(object: &Value) -> i64 {
    object.at("metadata.annotations")[REVISION].str().parse().unwrap_or(0)
}

fn scale(set: &Value, wanted: i64) -> Option<Request> {
    (replicas(set) != wanted).then(|| patch(set, tree!({"spec": {"replicas": wanted}})))
}

fn template_hash(deployment: &Value) -> String {
    short_hash(&deployment.at("spec.template").to_string())
}

/// The hash finds our own ReplicaSet even if a webhook has edited it, and the template finds one from a real cluster.
fn has_template(set: &Value, deployment: &Value, hash: &str) -> bool {
    let mut template = set.at("spec.template").clone();
    template.make("metadata.labels").remove(HASH_LABEL);
    labels(set)[HASH_LABEL] == hash || template == *deployment.at("spec.template")
}

fn new_name(deployment: &Value) -> String {
    name_with_suffix(name(deployment), &format!("-{}", template_hash(deployment)))
}

fn new_replica_set(deployment: &Value, revision: i64) -> Value {
    let hash = template_hash(deployment);
    let mut template = deployment.at("spec.template").clone();
    template.make("metadata.labels").insert(HASH_LABEL, hash.as_str());
    let mut selector = deployment.at("spec.selector").clone();
    selector.make("matchLabels").insert(HASH_LABEL, hash);
    let mut annotations = deployment.at("metadata.annotations").clone();
    annotations.insert(REVISION, revision.to_string());
    annotations.remove(LAST_APPLIED);
    tree!({
        "apiVersion": "apps/v1",
        "kind": "ReplicaSet",
        "metadata": {
            "name": new_name(deployment), "namespace": namespace(deployment),
            "labels": labels(&template), "annotations": annotations,
            "ownerReferences": [controller_reference(deployment)],
        },
        "spec": {
            "replicas": replicas(deployment), "minReadySeconds": deployment.at("spec.minReadySeconds"),
            "selector": selector, "template": template,
        },
    })
}
