//! A Pod's columns, which sum up the states of its containers.

use reconcile_sim_tree::Value;

use super::{AGE, Column, NAME, NONE, Row, age, or};

pub(super) const COLUMNS: &[Column] = &[
    NAME,
    Column::computed("Ready", ready),
    Column::computed("Status", status),
    Column::computed("Restarts", restarts),
    AGE,
    Column::computed("IP", |row| or(row.at("status.podIPs")[0]["ip"].str(), &row.text("status.podIP", NONE))).wide(),
    Column::text("Node", "spec.nodeName", NONE).wide(),
    Column::text("Nominated Node", "status.nominatedNodeName", NONE).wide(),
    Column::computed("Readiness Gates", readiness_gates).wide(),
];

/// How far a Pod has come.
struct Progress<'a> {
    /// The statuses of the init containers up to the one that is waited for.
    reached: &'a [Value],
    waits_for: Option<&'a Value>,
    /// The statuses of the main containers, once they count.
    main: Option<&'a [Value]>,
}

impl<'a> Progress<'a> {
    fn of(row: &'a Row) -> Self {
        let all = row.at("status.initContainerStatuses").items();
        let is_past =
            |status: &Value| has_succeeded(status) || (status["started"].is_true() && is_sidecar(row, status));
        let waiting = all.iter().position(|status| !is_past(status));
        Self {
            reached: waiting.map_or(all, |index| &all[..=index]),
            waits_for: waiting.map(|index| &all[index]),
            main: (waiting.is_none() || row.holds("Initialized")).then(|| row.at("status.containerStatuses").items()),
        }
    }
}

fn is_sidecar(row: &Row, status: &Value) -> bool {
    let mut declared = row.at("spec.initContainers").items().iter();
    declared.any(|container| container["name"] == status["name"] && container["restartPolicy"] == "Always")
}

fn has_succeeded(status: &Value) -> bool {
    status.at("state.terminated").is_set() && status.at("state.terminated.exitCode").is_zero()
}

fn is_serving(status: &Value) -> bool {
    status["ready"].is_true() && status.at("state.running").is_set()
}

fn ready(row: &Row) -> String {
    let progress = Progress::of(row);
    let sidecars = row.at("spec.initContainers").items().iter().filter(|it| it["restartPolicy"] == "Always").count();
    let is_ready_sidecar = |status: &&Value| {
        status["started"].is_true() && status["ready"].is_true() && !has_succeeded(status) && is_sidecar(row, status)
    };
    let ready = progress.reached.iter().filter(is_ready_sidecar).count()
        + progress.main.unwrap_or_default().iter().filter(|status| is_serving(status)).count();
    format!("{ready}/{}", sidecars + row.at("spec.containers").items().len())
}

fn restarts(row: &Row) -> String {
    let Progress { reached, main, .. } = Progress::of(row);
    let counted = reached.iter().filter(|status| main.is_none() || is_sidecar(row, status));
    let counted = counted.chain(main.unwrap_or_default());
    let count: i64 = counted.clone().map(|status| status["restartCount"].int()).sum();
    match counted.map(|status| status.at("lastState.terminated.finishedAt")).filter(|time| time.is_set()).max() {
        Some(last) if count != 0 => format!("{count} ({} ago)", age::since(last, row.now)),
        _ => count.to_string(),
    }
}

fn status(row: &Row) -> String {
    let phase = row.at("status.phase").str();
    if row.is_deleted() && row.at("status.reason") == "NodeLost" {
        return "Unknown".into();
    }
    if row.is_deleted() && !matches!(phase, "Succeeded" | "Failed") {
        return "Terminating".into();
    }
    let progress = Progress::of(row);
    let main = progress.main.unwrap_or_default();
    let of_init = |status| {
        let place = || format!("{}/{}", progress.reached.len() - 1, row.at("spec.initContainers").items().len());
        format!("Init:{}", why_not_running(status).filter(|why| why != "PodInitializing").unwrap_or_else(place))
    };
    let is_gated = row.condition("PodScheduled")["reason"] == "SchedulingGated";
    let of_pod = || if is_gated { "SchedulingGated".into() } else { row.text("status.reason", phase) };
    let reason = main.iter().find_map(why_not_running).or(progress.waits_for.map(of_init)).unwrap_or_else(of_pod);
    if reason == "Completed" && main.iter().any(is_serving) {
        return if row.holds("Ready") { "Running" } else { "NotReady" }.into();
    }
    reason
}

fn why_not_running(status: &Value) -> Option<String> {
    let ended = status.at("state.terminated");
    let stated = status.at("state.waiting.reason").as_str().or(ended["reason"].as_str());
    stated.map(Into::into).or_else(|| match ended["signal"].int() {
        0 => ended.is_set().then(|| format!("ExitCode:{}", ended["exitCode"].int())),
        signal => Some(format!("Signal:{signal}")),
    })
}

fn readiness_gates(row: &Row) -> String {
    let gates = row.at("spec.readinessGates").items();
    let passed = gates.iter().filter(|gate| row.holds(gate["conditionType"].str())).count();
    if gates.is_empty() { NONE.into() } else { format!("{passed}/{}", gates.len()) }
}
