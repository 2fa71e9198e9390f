//! The kinds that run, scale or protect pods.

mod apps;
mod autoscaler;
mod budget;
mod cron_job;
mod job;
mod job_status;
mod replica_status;
mod rollout;

use super::check::Check;
use super::{claim, pod};

/// Returns false if the kind is not one of these.
pub(super) fn validate(check: &Check, is_status: bool) -> bool {
    type Rules = fn(&Check);
    let (object, status): (Rules, Rules) = match check.resource.kind.as_str() {
        "ControllerRevision" => (apps::controller_revision, |_| {}),
        "CronJob" => (cron_job::cron_job, |_| {}),
        "DaemonSet" => (apps::daemon_set, replica_status::daemon_set),
        "Deployment" => (apps::deployment, replica_status::deployment),
        "HorizontalPodAutoscaler" => (autoscaler::autoscaler, autoscaler::status),
        "Job" => (job::job, job_status::status),
        "PersistentVolumeClaim" => (claim::claim, claim::status),
        "Pod" => (pod::pod, pod::status),
        "PodDisruptionBudget" => (budget::budget, budget::status),
        "PodTemplate" => (|check| pod::template(check.object.field("template"), check.was("template")), |_| {}),
        "ReplicaSet" => (apps::replica_set, replica_status::replica_set),
        "ReplicationController" => (apps::replication_controller, replica_status::replica_set),
        "StatefulSet" => (apps::stateful_set, replica_status::stateful_set),
        _ => return false,
    };
    if is_status {
        status(check)
    } else {
        object(check)
    }
    true
}
