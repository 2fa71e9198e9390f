//! Pod Security admission: a namespace's labels say which Pods it refuses, and which it warns of.
//!
//! Upstream:
//! - `k8s.io/pod-security-admission/admission`: `Admission.Validate`
//! - `k8s.io/pod-security-admission/api`: `PolicyToEvaluate`

mod checks;

use std::collections::BTreeMap;
use std::fmt;

use reconcile_sim_tree::Value;

use self::checks::violations;
use super::Admission;
use crate::{Cause, Resource, Status};

const PREFIX: &str = "pod-security.kubernetes.io/";

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Privileged,
    Baseline,
    Restricted,
}

#[derive(Clone, Copy, PartialEq)]
struct Standard {
    level: Level,
    /// None for `latest`.
    minor: Option<u32>,
}

impl fmt::Display for Standard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let level = ["privileged", "baseline", "restricted"][self.level as usize];
        match self.minor {
            Some(minor) => write!(f, "\"{level}:v1.{minor}\""),
            None => write!(f, "\"{level}:latest\""),
        }
    }
}

struct Policy {
    enforce: Standard,
    warn: Standard,
    faults: Vec<Cause>,
}

impl Policy {
    fn of(namespace: &Value) -> Self {
        let (labels, mut faults) = (namespace.at("metadata.labels"), Vec::new());
        let [enforce, _, warn] = ["enforce", "audit", "warn"].map(|mode| {
            let level = label(labels, mode, "must be one of privileged, baseline, restricted", level, &mut faults);
            let name = format!("{mode}-version");
            (level, label(labels, &name, r#"must be "latest" or "v1.x""#, minor, &mut faults))
        });
        let enforce = Standard { level: enforce.0.unwrap_or(Level::Privileged), minor: enforce.1.flatten() };
        let warn = match warn {
            (Some(level), minor) => Standard { level, minor: minor.flatten() },
            (None, minor) => Standard { level: enforce.level, minor: minor.unwrap_or(enforce.minor) },
        };
        Self { enforce, warn, faults }
    }
}

fn label<T>(labels: &Value, name: &str, rule: &str, read: fn(&str) -> Option<T>, faults: &mut Vec<Cause>) -> Option<T> {
    let (key, text) = labels.entries().iter().find(|(key, _)| key.strip_prefix(PREFIX) == Some(name))?;
    read(text.str()).or_else(|| {
        faults.push(Cause::invalid(format!("metadata.labels[{key}]"), format_args!("{text}: {rule}")));
        None
    })
}

fn level(text: &str) -> Option<Level> {
    match text {
        "privileged" => Some(Level::Privileged),
        "baseline" => Some(Level::Baseline),
        "restricted" => Some(Level::Restricted),
        _ => None,
    }
}

fn minor(text: &str) -> Option<Option<u32>> {
    let pinned = text.strip_prefix("v1.").and_then(|digits| digits.parse().ok());
    pinned.filter(|minor: &u32| text == format!("v1.{minor}")).map(Some).or((text == "latest").then_some(None))
}

/// Returns the warnings of a write that may go on.
pub(crate) fn check_pod_security(
    resource: &Resource,
    object: &Value,
    admission: &Admission,
) -> Result<Vec<String>, Status> {
    let Admission { store, target, old } = admission;
    let pod = match resource.kind.as_str() {
        _ if resource.is_custom() => return Ok(Vec::new()),
        "Namespace" => return check_namespace(resource, object, admission),
        "Pod" if old.is_none_or(|old| images(old).ne(images(object))) => object,
        "PodTemplate" => &object["template"],
        "CronJob" => object.at("spec.jobTemplate.spec.template"),
        "DaemonSet" | "Deployment" | "Job" | "ReplicaSet" | "ReplicationController" | "StatefulSet" => {
            object.at("spec.template")
        }
        _ => return Ok(Vec::new()),
    };
    let namespace = store.built_in("", "Namespace", "", &target.namespace).unwrap_or_default();
    if !namespace.at("metadata.labels").entries().iter().any(|(key, _)| key.starts_with(PREFIX)) {
        return Ok(Vec::new());
    }
    let Policy { enforce, warn, .. } = Policy::of(namespace);
    let details = |standard| {
        let each = violations(pod, standard, resource.kubernetes).into_iter().map(|it| format!("{} ({})", it.0, it.1));
        Some(each.collect::<Vec<_>>().join(", ")).filter(|details| !details.is_empty())
    };
    if let Some(details) = resource.is("Pod").then(|| details(enforce)).flatten() {
        return Err(Status::forbidden("pods", &target.name, format!("violates PodSecurity {enforce}: {details}")));
    }
    Ok(details(warn).map(|details| format!("would violate PodSecurity {warn}: {details}")).into_iter().collect())
}

/// No other change to a Pod has it checked again.
fn images(pod: &Value) -> impl Iterator<Item = &Value> {
    checks::containers(pod).map(|container| &container["image"])
}

/// A stricter level is taken, with a warning for the Pods that are there already.
fn check_namespace(resource: &Resource, namespace: &Value, admission: &Admission) -> Result<Vec<String>, Status> {
    let name = &admission.target.name;
    let Policy { enforce, faults, .. } = Policy::of(namespace);
    if !faults.is_empty() {
        return Err(Status::invalid("Namespace", name, faults));
    }
    let before = Policy::of(admission.old.unwrap_or_default()).enforce;
    if enforce.minor == before.minor && enforce.level <= before.level {
        return Ok(Vec::new());
    }
    let mut pods_by_reasons = BTreeMap::<_, Vec<_>>::new();
    for pod in admission.store.all_built_in("", "Pod", name) {
        let reasons: Vec<_> = violations(pod, enforce, resource.kubernetes).into_iter().map(|it| it.0).collect();
        if !reasons.is_empty() {
            pods_by_reasons.entry(reasons.join(", ")).or_default().push(pod.at("metadata.name").str());
        }
    }
    let line = |(reasons, pods): (String, Vec<&str>)| match pods.len() - 1 {
        0 => format!("{}: {reasons}", pods[0]),
        1 => format!("{} (and 1 other pod): {reasons}", pods[0]),
        others => format!("{} (and {others} other pods): {reasons}", pods[0]),
    };
    let mut warnings: Vec<_> = pods_by_reasons.into_iter().map(line).collect();
    warnings.sort();
    if !warnings.is_empty() {
        warnings.insert(
            0,
            format!("existing pods in namespace {name:?} violate the new PodSecurity enforce level {enforce}"),
        );
    }
    Ok(warnings)
}
