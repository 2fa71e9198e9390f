//! A HorizontalPodAutoscaler in its two versions. What v1 has no field for rides in annotations. Those for `behavior`
//! and `conditions` are spelled as in v2 here, so a round trip loses nothing, but their text is not the real server's.
//!
//! Upstream:
//! - `pkg/apis/autoscaling/v1`: `Convert_autoscaling_HorizontalPodAutoscaler_To_v1_HorizontalPodAutoscaler`,
//!   `Convert_v1_HorizontalPodAutoscaler_To_autoscaling_HorizontalPodAutoscaler`

use reconcile_sim_tree::json::{self, Repeats};
use reconcile_sim_tree::{Value, tree};

/// The fields of v2 that v1 lacks, each with the annotation that carries it.
pub(crate) const CARRIED: [(&str, &str); 4] = [
    ("spec.metrics", "autoscaling.alpha.kubernetes.io/metrics"),
    ("spec.behavior", "autoscaling.alpha.kubernetes.io/behavior"),
    ("status.currentMetrics", "autoscaling.alpha.kubernetes.io/current-metrics"),
    ("status.conditions", "autoscaling.alpha.kubernetes.io/conditions"),
];

/// The fields of each source of a metric in v1's order, each with its path in v2. `*` is `target` or `current`.
const SOURCES: [(&str, &[(&str, &str)]); 5] = [
    (
        "object",
        &[
            ("target", "describedObject"),
            ("metricName", "metric.name"),
            ("*Value", "*.value"),
            ("selector", "metric.selector"),
            ("averageValue", "*.averageValue"),
        ],
    ),
    ("pods", &[("metricName", "metric.name"), ("*AverageValue", "*.averageValue"), ("selector", "metric.selector")]),
    (
        "resource",
        &[("name", "name"), ("*AverageUtilization", "*.averageUtilization"), ("*AverageValue", "*.averageValue")],
    ),
    (
        "containerResource",
        &[
            ("name", "name"),
            ("*AverageUtilization", "*.averageUtilization"),
            ("*AverageValue", "*.averageValue"),
            ("container", "container"),
        ],
    ),
    (
        "external",
        &[
            ("metricName", "metric.name"),
            ("metricSelector", "metric.selector"),
            ("*Value", "*.value"),
            ("*AverageValue", "*.averageValue"),
        ],
    ),
];

pub(crate) fn cpu_metric(percent: &Value) -> Value {
    tree!({"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": percent}}})
}

/// The percentage of CPU in a metric's `target` or `current`, if it is about that.
fn cpu_percent<'a>(metric: &'a Value, part: &str) -> Option<&'a Value> {
    let percent = &metric["resource"][part]["averageUtilization"];
    (metric["type"] == "Resource" && metric.at("resource.name") == "cpu" && percent.is_set()).then_some(percent)
}

/// Which amount the metrics at a path hold, if they are metrics.
fn amount_at(path: &str) -> Option<&'static str> {
    [("spec.metrics", "target"), ("status.currentMetrics", "current")]
        .into_iter()
        .find(|(known, _)| *known == path)
        .map(|(_, part)| part)
}

pub(crate) fn to_v1(v2: &Value) -> Value {
    let mut v1 = v2.clone();
    let (metrics, current) = (v2.at("spec.metrics").items(), v2.at("status.currentMetrics").items());
    v1.set("spec.targetCPUUtilizationPercentage", metrics.iter().find_map(|metric| cpu_percent(metric, "target")));
    v1.set(
        "status.currentCPUUtilizationPercentage",
        current.iter().rev().find_map(|metric| cpu_percent(metric, "current")),
    );
    v1.set("spec.metrics", Value::list(metrics.iter().filter(|metric| cpu_percent(metric, "target").is_none())));
    for (path, annotation) in CARRIED {
        let Some(carried) = v1.unset(path).filter(|carried| !carried.is_zero()) else { continue };
        let text = amount_at(path).map_or_else(
            || json::to_go_string(&carried),
            |part| {
                format!(
                    "[{}]",
                    carried.items().iter().map(|metric| print_metric(metric, part)).collect::<Vec<_>>().join(",")
                )
            },
        );
        v1.make("metadata.annotations").insert(annotation, text);
    }
    v1
}

pub(crate) fn to_v2(v1: &Value) -> Value {
    let mut v2 = v1.clone();
    for (path, annotation) in CARRIED {
        let text = v2.at_mut("metadata.annotations").and_then(|annotations| annotations.remove(annotation));
        let mut carried = json::parse(text.unwrap_or_default().str(), Repeats::Replace).unwrap_or_default().value;
        if let Some(part) = amount_at(path) {
            carried.items_mut().iter_mut().for_each(|metric| *metric = read_metric(metric, part));
        }
        v2.set(path, carried);
    }
    v2.set(
        "metadata.annotations",
        Some(v2.at("metadata.annotations").clone()).filter(|annotations| !annotations.is_zero()),
    );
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

/// A v2 metric as Go prints its v1 struct.
fn print_metric(metric: &Value, part: &str) -> String {
    let mut printed = vec![format!("\"type\":{}", metric["type"])];
    for (source, fields) in SOURCES.into_iter().filter(|(source, _)| metric[*source].is_set()) {
        let fields = fields.iter().filter_map(|(name, path)| {
            let is_always_printed = match (source, *name) {
                ("object", "*Value") | ("pods", "*AverageValue") => true,
                ("resource" | "containerResource", "*AverageValue") | ("external", "*Value") => part == "current",
                _ => false,
            };
            let value = Some(metric[source].at(&path.replace('*', part)).clone()).filter(Value::is_set);
            let value = value.or(is_always_printed.then(|| "0".into()))?;
            Some(format!("\"{}\":{}", name.replace('*', part), json::to_go_string(&value)))
        });
        printed.push(format!("\"{source}\":{{{}}}", fields.collect::<Vec<_>>().join(",")));
    }
    format!("{{{}}}", printed.join(","))
}

fn read_metric(v1: &Value, part: &str) -> Value {
    let mut metric = Value::map([("type", v1["type"].clone())]);
    for (source, fields) in SOURCES.into_iter().filter(|(source, _)| v1[*source].is_set()) {
        let read = metric.make(source);
        for (name, path) in fields {
            read.set(&path.replace('*', part), &v1[source][name.replace('*', part).as_str()]);
        }
        // v1 prints this even when v2 has none.
        if read.at("current.averageValue") == "0" && read.at("current.averageUtilization").is_set() {
            read.unset("current.averageValue");
        }
        let kinds = [("averageUtilization", "Utilization"), ("averageValue", "AverageValue"), ("value", "Value")];
        read.set(
            "target.type",
            kinds.into_iter().find(|(amount, _)| read["target"][*amount].is_set()).map(|(_, kind)| kind),
        );
    }
    metric
}
