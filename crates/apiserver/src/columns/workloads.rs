//! The columns of workloads, and of what scales and guards them.

use reconcile_sim_tree::Value;

use super::{AGE, Column, NAME, NONE, Row, UNKNOWN, UNSET, age, or, pod, some_of};
use crate::conversion::autoscaler;
use crate::sources::seconds;

const CONTAINERS: Column = Column::computed("Containers", |row| of_containers(row, "name")).wide();
const IMAGES: Column = Column::computed("Images", |row| of_containers(row, "image")).wide();
const SELECTOR: Column = Column::computed("Selector", |row| row.selector("spec.selector")).wide();
const READY_OF_WANTED: Column = Column::computed("Ready", |row| {
    format!("{}/{}", row.at("status.readyReplicas").int(), row.at("spec.replicas").int())
});
const DESIRED: Column = Column::number("Desired", "spec.replicas");
const CURRENT: Column = Column::number("Current", "status.replicas");
const READY: Column = Column::number("Ready", "status.readyReplicas");

pub(super) fn columns(kind: &str) -> Option<&'static [Column]> {
    Some(match kind {
        "Pod" => pod::COLUMNS,
        "Deployment" => DEPLOYMENT,
        "StatefulSet" => &[NAME, READY_OF_WANTED, AGE, CONTAINERS, IMAGES],
        "ReplicaSet" => &[NAME, DESIRED, CURRENT, READY, AGE, CONTAINERS, IMAGES, SELECTOR],
        "ReplicationController" => REPLICATION_CONTROLLER,
        "DaemonSet" => DAEMON_SET,
        "Job" => JOB,
        "CronJob" => CRON_JOB,
        "Scale" => SCALE,
        "HorizontalPodAutoscaler" => AUTOSCALER,
        "PodDisruptionBudget" => BUDGET,
        _ => return None,
    })
}

const DEPLOYMENT: &[Column] = &[
    NAME,
    READY_OF_WANTED,
    Column::number("Up-to-date", "status.updatedReplicas").declared("string"),
    Column::number("Available", "status.availableReplicas").declared("string"),
    AGE,
    CONTAINERS,
    IMAGES,
    SELECTOR,
];

const REPLICATION_CONTROLLER: &[Column] = &[
    NAME,
    DESIRED,
    CURRENT,
    READY,
    AGE,
    CONTAINERS,
    IMAGES,
    Column::computed("Selector", |row| row.labels("spec.selector")).wide(),
];

const DAEMON_SET: &[Column] = &[
    NAME,
    Column::number("Desired", "status.desiredNumberScheduled"),
    Column::number("Current", "status.currentNumberScheduled"),
    Column::number("Ready", "status.numberReady"),
    Column::number("Up-to-date", "status.updatedNumberScheduled"),
    Column::number("Available", "status.numberAvailable"),
    Column::computed("Node Selector", |row| row.labels("spec.template.spec.nodeSelector")),
    AGE,
    CONTAINERS,
    IMAGES,
    SELECTOR,
];

const JOB: &[Column] = &[
    NAME,
    Column::computed("Status", job_status),
    Column::computed("Completions", completions),
    Column::computed("Duration", |row| {
        let end = seconds(row.at("status.completionTime")).unwrap_or(row.now);
        seconds(row.at("status.startTime")).map(|start| age::span(end - start)).unwrap_or_default()
    }),
    AGE,
    CONTAINERS,
    IMAGES,
    SELECTOR,
];

const CRON_JOB: &[Column] = &[
    NAME,
    Column::text("Schedule", "spec.schedule", ""),
    Column::text("Timezone", "spec.timeZone", NONE),
    Column::computed("Suspend", |row| if row.at("spec.suspend").is_true() { "True" } else { "False" }.into())
        .declared("boolean"),
    Column::count("Active", &["status.active"]),
    Column::computed("Last Schedule", |row| row.age("status.lastScheduleTime").replace(UNKNOWN, NONE)),
    AGE,
    CONTAINERS,
    IMAGES,
    Column::computed("Selector", |row| row.selector("spec.jobTemplate.spec.selector")).wide(),
];

const SCALE: &[Column] = &[NAME, DESIRED, Column::number("Available", "status.replicas"), AGE];

const AUTOSCALER: &[Column] = &[
    NAME,
    Column::computed("Reference", |row| {
        format!("{}/{}", row.at("spec.scaleTargetRef.kind").str(), row.at("spec.scaleTargetRef.name").str())
    }),
    Column::computed("Targets", targets),
    Column::text("MinPods", "spec.minReplicas", UNSET),
    Column::number("MaxPods", "spec.maxReplicas").declared("string"),
    Column::number("Replicas", "status.currentReplicas").declared("string"),
    AGE,
];

const BUDGET: &[Column] = &[
    NAME,
    Column::text("Min Available", "spec.minAvailable", "N/A"),
    Column::text("Max Unavailable", "spec.maxUnavailable", "N/A"),
    Column::number("Allowed Disruptions", "status.disruptionsAllowed"),
    AGE,
];

fn of_containers(row: &Row, field: &str) -> String {
    row.each("spec.template.spec.containers", field)
        + &row.each("spec.jobTemplate.spec.template.spec.containers", field)
}

fn job_status(row: &Row) -> String {
    let first = |conditions: &[&'static str]| conditions.iter().copied().find(|name| row.holds(name));
    let status = first(&["Complete", "Failed"]).or(row.is_deleted().then_some("Terminating"));
    status.or_else(|| first(&["Suspended", "FailureTarget", "SuccessCriteriaMet"])).unwrap_or("Running").into()
}

fn completions(row: &Row) -> String {
    let succeeded = row.at("status.succeeded").int();
    match (row.at("spec.completions").as_int(), row.at("spec.parallelism").int()) {
        (None, parallelism @ 2..) => format!("{succeeded}/1 of {parallelism}"),
        (wanted, _) => format!("{succeeded}/{}", wanted.unwrap_or(1)),
    }
}

fn targets(row: &Row) -> String {
    // The items of a list have no apiVersion, but only v2 has this field, and always has it.
    let object = if row.at("spec.metrics").is_set() { row.object.clone() } else { autoscaler::to_v2(row.object) };
    let metrics = object.at("spec.metrics").items().iter().enumerate();
    let each: Vec<_> =
        metrics.map(|(index, metric)| target(metric, &object.at("status.currentMetrics")[index])).collect();
    or(&some_of(&each, 2, ", "), NONE)
}

fn target(metric: &Value, measured: &Value) -> String {
    let sources = ["external", "pods", "object", "resource", "containerResource"];
    let Some(source) = sources.into_iter().find(|source| metric[*source].is_set()) else {
        return "<unknown type>".into();
    };
    let (target, current) = (&metric[source]["target"], &measured[source]["current"]);
    let amounts = |field: &str| format!("{}/{}", or(current[field].str(), UNKNOWN), target[field].str());
    let percent = |side: &Value, otherwise: &str| {
        side["averageUtilization"].as_int().map_or(otherwise.into(), |share| format!("{share}%"))
    };
    let name = metric[source]["name"].str();
    match (source, target["averageValue"].is_set()) {
        ("pods", _) => amounts("averageValue"),
        ("external" | "object", true) => amounts("averageValue") + " (avg)",
        ("external" | "object", false) => amounts("value"),
        (_, true) => format!("{name}: {}", amounts("averageValue")),
        (_, false) => format!("{name}: {}/{}", percent(current, UNKNOWN), percent(target, "<auto>")),
    }
}
