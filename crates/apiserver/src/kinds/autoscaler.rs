//! A HorizontalPodAutoscaler in its two versions. What v1 has no field for rides in annotations, which this server
//! fills in v2's own spelling: a round trip loses nothing, but the annotations' text is not the real server's.

use reconcile_sim_tree::json::{self, Repeats};
use reconcile_sim_tree::{Value, tree};

pub(crate) const OTHER_METRICS: &str = "autoscaling.alpha.kubernetes.io/metrics";

const CARRIED: [(&str, &str); 4] = [
    ("spec.metrics", OTHER_METRICS),
    ("spec.behavior", "autoscaling.alpha.kubernetes.io/behavior"),
    ("status.currentMetrics", "autoscaling.alpha.kubernetes.io/current-metrics"),
    ("status.conditions", "autoscaling.alpha.kubernetes.io/conditions"),
];

pub(crate) fn cpu_metric(percent: &Value) -> Value {
    tree!({"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": percent}}})
}

/// The percentage of CPU in a metric's `target` or `current`, if it is about that.
fn cpu_percent<'a>(metric: &'a Value, part: &str) -> Option<&'a Value> {
    let percent = &metric["resource"][part]["averageUtilization"];
    (metric["type"] == "Resource" && metric.at("resource.name") == "cpu" && percent.is_set()).then_some(percent)
}

pub(super) fn to_v1(v2: &Value) -> Value {
    let mut v1 = v2.clone();
    let (metrics, current) = (v2.at("spec.metrics").items(), v2.at("status.currentMetrics").items());
    v1.set("spec.targetCPUUtilizationPercentage", metrics.iter().find_map(|metric| cpu_percent(metric, "target")));
    v1.set(
        "status.currentCPUUtilizationPercentage",
        current.iter().rev().find_map(|metric| cpu_percent(metric, "current")),
    );
    v1.set("spec.metrics", Value::list(metrics.iter().filter(|metric| cpu_percent(metric, "target").is_none())));
    for (path, annotation) in CARRIED {
        if let Some(carried) = v1.unset(path).filter(|carried| !carried.is_zero()) {
            v1.make("metadata.annotations").insert(annotation, json::to_go_string(&carried));
        }
    }
    v1
}

pub(super) fn to_v2(v1: &Value) -> Value {
    let mut v2 = v1.clone();
    for (path, annotation) in CARRIED {
        let carried = v2.at_mut("metadata.annotations").and_then(|annotations| annotations.remove(annotation));
        v2.set(
            path,
            carried.and_then(|text| json::parse(text.str(), Repeats::Replace).ok()).map(|parsed| parsed.value),
        );
    }
    if let Some(percent) = v2.unset("spec.targetCPUUtilizationPercentage") {
        v2.make("spec.metrics").make_list().push(cpu_metric(&percent));
    }
    if let Some(percent) = v2.unset("status.currentCPUUtilizationPercentage") {
        let current =
            tree!([{"type": "Resource", "resource": {"name": "cpu", "current": {"averageUtilization": percent}}}]);
        v2.set_default("status.currentMetrics", current);
    }
    v2
}
