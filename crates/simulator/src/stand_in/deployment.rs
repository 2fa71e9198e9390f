//! A Deployment's rollout in one stroke. It has ReplicaSets, since some clients judge readiness by those.

use reconcile_sim_apiserver::{Request, Target, Verb};
use reconcile_sim_tree::{Value, tree};
use sha2::{Digest, Sha256};

use super::readiness::counts;
use super::{MANAGER, condition, is_behind, patch, status_patch};

const REVISION: &str = "deployment.kubernetes.io/revision";
const HASH_LABEL: &str = "pod-template-hash";

pub(super) fn template_hash(template: &Value) -> String {
    Sha256::digest(template.to_string())[..5].iter().map(|byte| format!("{byte:02x}")).collect()
}

fn revision(object: &Value) -> i64 {
    object.at("metadata.annotations")[REVISION].str().parse().unwrap_or(0)
}

pub(super) fn chores(deployment: &Value, objects: &[Value], now: &str) -> Vec<Request> {
    let (spec, uid) = (&deployment["spec"], deployment.at("metadata.uid"));
    if spec["paused"].is_true() {
        return vec![status_patch(deployment, counts(deployment, &[]))];
    }
    let is_owned = |set: &&Value| set.at("metadata.ownerReferences").items().iter().any(|owner| owner["uid"] == *uid);
    let sets = objects.iter().filter(|object| object["kind"] == "ReplicaSet").filter(is_owned);
    let (current, mut old): (Vec<_>, Vec<_>) = sets.partition(|set| {
        let mut template = set.at("spec.template").clone();
        template.make("metadata.labels").remove(HASH_LABEL);
        template == spec["template"]
    });
    old.sort_by_key(|set| std::cmp::Reverse(revision(set)));
    let next = old.first().map_or(0, |set| revision(set)).saturating_add(1);
    let Some(current) = current.first() else { return vec![new_set(deployment, next)] };

    let latest = revision(current).max(next).to_string();
    let wanted = tree!({"metadata": {"annotations": {REVISION: latest}}, "spec": {"replicas": spec["replicas"]}});
    let mut chores = Vec::new();
    if revision(current) < next || current.at("spec.replicas") != &spec["replicas"] {
        chores.push(patch(current, wanted));
    }
    for (age, set) in (0..).zip(&old) {
        if age >= spec["revisionHistoryLimit"].int() {
            chores.push(Request::new(Verb::Delete, Target::of(set), MANAGER, Value::Null));
        } else if set.at("spec.replicas").int() > 0 {
            chores.push(patch(set, tree!({"spec": {"replicas": 0}})));
        }
    }
    if chores.is_empty() && !is_behind(current) {
        let mut status = counts(deployment, &["replicas", "updatedReplicas", "readyReplicas", "availableReplicas"]);
        let conditions = [("Available", "MinimumReplicasAvailable"), ("Progressing", "NewReplicaSetAvailable")];
        status
            .set("conditions", Value::list(conditions.map(|(name, reason)| condition(deployment, name, reason, now))));
        // The real controller sets the annotation through `status` too, where it starts no new generation.
        let mut finish = status_patch(deployment, status);
        finish.body.make("metadata.annotations").insert(REVISION, latest);
        chores.push(finish);
    }
    chores
}

fn new_set(deployment: &Value, revision: i64) -> Request {
    let Target { namespace, name, .. } = Target::of(deployment);
    let (mut template, mut selector) = (deployment.at("spec.template").clone(), deployment.at("spec.selector").clone());
    let hash = template_hash(&template);
    template.make("metadata.labels").insert(HASH_LABEL, hash.as_str());
    selector.make("matchLabels").insert(HASH_LABEL, hash.as_str());
    let owner = tree!({
        "apiVersion": "apps/v1", "kind": "Deployment", "name": name, "uid": deployment.at("metadata.uid"),
        "controller": true, "blockOwnerDeletion": true,
    });
    let set = tree!({
        "apiVersion": "apps/v1",
        "kind": "ReplicaSet",
        "metadata": {
            "name": format!("{}-{hash}", &name[..name.floor_char_boundary(242)]), "namespace": namespace,
            "labels": template.at("metadata.labels"), "annotations": {REVISION: revision.to_string()},
            "ownerReferences": [owner],
        },
        "spec": {"replicas": deployment.at("spec.replicas"), "selector": selector, "template": template},
    });
    Request::new(Verb::Create, Target::of(&set), MANAGER, set)
}
