//! The finished status of each kind that needs no other object for it.

use reconcile_sim_apiserver::Request;
use reconcile_sim_tree::{Value, tree};

use super::deployment::template_hash;
use super::{condition, is_behind, patch, status_patch};

pub(super) fn chore(object: &Value, now: &str) -> Option<Request> {
    let (spec, status) = (&object["spec"], &object["status"]);
    let status = match (object["apiVersion"].str(), object["kind"].str()) {
        ("apps/v1", "ReplicaSet") | ("v1", "ReplicationController") if is_behind(object) => {
            counts(object, &["replicas", "fullyLabeledReplicas", "readyReplicas", "availableReplicas"])
        }
        ("apps/v1", "StatefulSet") if is_behind(object) => {
            let fields = ["replicas", "currentReplicas", "updatedReplicas", "readyReplicas", "availableReplicas"];
            let mut status = counts(object, &fields);
            let revision = format!("{}-{}", object.at("metadata.name").str(), template_hash(&spec["template"]));
            status.set("currentRevision", revision.as_str());
            status.set("updateRevision", revision);
            status
        }
        // As if the cluster had one node.
        ("apps/v1", "DaemonSet") if is_behind(object) => tree!({
            "observedGeneration": object.at("metadata.generation"),
            "desiredNumberScheduled": 1, "currentNumberScheduled": 1, "updatedNumberScheduled": 1,
            "numberReady": 1, "numberAvailable": 1,
        }),
        ("batch/v1", "Job") if status["conditions"].is_zero() && is_ours_to_run(spec) => completed(object, now),
        ("v1", "Pod") if status["phase"] == "Pending" && spec["schedulingGates"].is_zero() => started(object, now),
        ("v1", "PersistentVolumeClaim") if spec["volumeName"].is_zero() => {
            let volume = format!("pvc-{}", object.at("metadata.uid").str());
            return Some(patch(object, tree!({"spec": {"volumeName": volume}})));
        }
        ("v1", "PersistentVolumeClaim") if status["phase"] == "Pending" => {
            tree!({"phase": "Bound", "accessModes": spec["accessModes"], "capacity": spec.at("resources.requests")})
        }
        _ => return None,
    };
    Some(status_patch(object, status))
}

/// A status in which each of `fields` counts all the wanted replicas.
pub(super) fn counts(object: &Value, fields: &[&str]) -> Value {
    let counts = fields.iter().map(|field| (*field, object.at("spec.replicas").clone()));
    Value::map(counts.chain([("observedGeneration", object.at("metadata.generation").clone())]))
}

fn is_ours_to_run(job: &Value) -> bool {
    !job["suspend"].is_true() && matches!(job["managedBy"].str(), "" | "kubernetes.io/job-controller")
}

fn completed(job: &Value, now: &str) -> Value {
    let count = job.at("spec.completions").as_int().unwrap_or(1);
    let conditions = ["SuccessCriteriaMet", "Complete"].map(|name| condition(job, name, "CompletionsReached", now));
    let mut status =
        tree!({"startTime": now, "completionTime": now, "succeeded": count, "ready": 0, "conditions": conditions});
    if job.at("spec.completionMode") == "Indexed" && count > 0 {
        status.set("completedIndexes", if count == 1 { "0".into() } else { format!("0-{}", count - 1) });
    }
    status
}

fn started(pod: &Value, now: &str) -> Value {
    if pod.at("spec.restartPolicy") != "Always" {
        return tree!({"phase": "Succeeded", "startTime": now});
    }
    let conditions =
        ["PodScheduled", "Initialized", "ContainersReady", "Ready"].map(|name| condition(pod, name, "", now));
    tree!({"phase": "Running", "startTime": now, "conditions": conditions})
}
