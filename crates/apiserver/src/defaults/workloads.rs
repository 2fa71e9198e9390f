//! The groups `apps`, `batch` and `autoscaling`.
//!
//! Upstream:
//! - `pkg/apis/apps/v1`: `SetDefaults_Deployment`, `SetDefaults_DaemonSet`, `SetDefaults_StatefulSet`,
//!   `SetDefaults_ReplicaSet`, `Convert_apps_DaemonSet_To_v1_DaemonSet`,
//!   `Convert_apps_StatefulSetSpec_To_v1_StatefulSetSpec`
//! - `pkg/apis/batch/v1`: `SetDefaults_Job`, `SetDefaults_CronJob`,
//!   `SetDefaults_PodFailurePolicyOnPodConditionsPattern`
//! - `pkg/apis/autoscaling/v1`: `SetDefaults_HorizontalPodAutoscaler`
//! - `pkg/apis/autoscaling/v2`: `SetDefaults_HorizontalPodAutoscaler`, `SetDefaults_HorizontalPodAutoscalerBehavior`

use reconcile_sim_tree::{Value, tree};

use super::set::{replace_zero, set_all};
use crate::api::TEMPLATE_GENERATION;
use crate::conversion::autoscaler::{cpu_metric, to_v1, to_v2};
use crate::schema::Defaulter;

pub(super) fn for_type(name: &str) -> Option<Defaulter> {
    Some(match name {
        "apps.v1.DeploymentSpec" => {
            |spec| set_all(spec, [("replicas", 1), ("revisionHistoryLimit", 10), ("progressDeadlineSeconds", 600)])
        }
        "apps.v1.DeploymentStrategy" => |strategy| rolling_update(strategy, "25%".into(), "25%".into()),
        "apps.v1.DaemonSet" => daemon_set,
        "apps.v1.DaemonSetUpdateStrategy" => |strategy| {
            rolling_update(strategy, 1.into(), 0.into());
            // The internal version has numbers here, whatever the type.
            if strategy["rollingUpdate"].is_set() {
                set_all(strategy, [("rollingUpdate.maxUnavailable", 0), ("rollingUpdate.maxSurge", 0)]);
            }
        },
        "apps.v1.StatefulSetSpec" => stateful_set_spec,
        "apps.v1.ReplicaSetSpec" => |spec| spec.set_default("replicas", 1),
        "batch.v1.Job" => job,
        "batch.v1.PodFailurePolicyOnPodConditionsPattern" => |pattern| replace_zero(pattern, "status", "True"),
        "batch.v1.CronJobSpec" => |spec| {
            spec.set_default("concurrencyPolicy", "Allow");
            spec.set_default("suspend", false);
            set_all(spec, [("successfulJobsHistoryLimit", 3), ("failedJobsHistoryLimit", 1)]);
        },
        "autoscaling.v1.HorizontalPodAutoscaler" => autoscaler_v1,
        "autoscaling.v2.HorizontalPodAutoscalerSpec" => autoscaler_spec,
        "autoscaling.v2.HorizontalPodAutoscalerBehavior" => autoscaler_behavior,
        _ => return None,
    })
}

fn rolling_update(strategy: &mut Value, max_unavailable: Value, max_surge: Value) {
    strategy.set_default("type", "RollingUpdate");
    if strategy["type"] == "RollingUpdate" {
        set_all(strategy, [("rollingUpdate.maxUnavailable", max_unavailable), ("rollingUpdate.maxSurge", max_surge)]);
    }
}

fn daemon_set(daemon_set: &mut Value) {
    daemon_set.set_default("spec.revisionHistoryLimit", 10);
    // The internal version has a number here, so the annotation is never absent.
    if daemon_set.at("metadata.annotations")[TEMPLATE_GENERATION].is_null() {
        daemon_set.make("metadata.annotations").insert(TEMPLATE_GENERATION, "0");
    }
}

fn stateful_set_spec(spec: &mut Value) {
    set_all(spec, [("replicas", 1), ("revisionHistoryLimit", 10)]);
    spec.set_default("podManagementPolicy", "OrderedReady");
    set_all(spec.make("persistentVolumeClaimRetentionPolicy"), [("whenDeleted", "Retain"), ("whenScaled", "Retain")]);
    let strategy = spec.make("updateStrategy");
    if strategy["type"].is_null() || (strategy["type"] == "RollingUpdate" && strategy["rollingUpdate"].is_set()) {
        strategy.set("type", "RollingUpdate");
        strategy.set_default("rollingUpdate.partition", 0);
    }
    for claim in spec.each_mut("volumeClaimTemplates") {
        claim.set("apiVersion", "v1");
        claim.set("kind", "PersistentVolumeClaim");
    }
}

/// These apply to a Job, and not to a CronJob's template for one.
fn job(job: &mut Value) {
    job.set_default("metadata.labels", job.at("spec.template.metadata.labels").clone());
    let spec = job.make("spec");
    if spec["parallelism"].is_null() {
        set_all(spec, [("parallelism", 1), ("completions", 1)]);
    }
    spec.set_default("backoffLimit", if spec["backoffLimitPerIndex"].is_set() { i32::MAX } else { 6 });
    spec.set_default(
        "podReplacementPolicy",
        if spec["podFailurePolicy"].is_set() { "Failed" } else { "TerminatingOrFailed" },
    );
    spec.set_default("completionMode", "NonIndexed");
    set_all(spec, [("suspend", false), ("manualSelector", false)]);
}

fn autoscaler_spec(spec: &mut Value) {
    spec.set_default("minReplicas", 1);
    if spec["metrics"].is_null() {
        spec.set("metrics", Value::list([cpu_metric(&80.into())]));
    }
}

fn autoscaler_behavior(behavior: &mut Value) {
    let all = tree!({"type": "Percent", "value": 100, "periodSeconds": 15});
    let four = tree!({"type": "Pods", "value": 4, "periodSeconds": 15});
    set_all(behavior, [("scaleUp.policies", Value::list([&four, &all])), ("scaleDown.policies", Value::list([&all]))]);
    set_all(behavior, [("scaleUp.selectPolicy", "Max"), ("scaleDown.selectPolicy", "Max")]);
    behavior.set_default("scaleUp.stabilizationWindowSeconds", 0);
}

/// A v1 object is handled as v2, so it gets v2's default, and its annotations follow its fields.
fn autoscaler_v1(autoscaler: &mut Value) {
    let mut v2 = to_v2(autoscaler);
    v2.set_default("spec.minReplicas", 1);
    v2.set_default("spec.metrics", Value::list([cpu_metric(&80.into())]));
    *autoscaler = to_v1(&v2);
}
