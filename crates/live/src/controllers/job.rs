//! A Job's Pods and status. Upstream: `syncJob`.

use std::collections::{BTreeMap, BTreeSet};

use reconcile_sim_apiserver::Request;
use reconcile_sim_tree::{Text, Value, tree};

use super::Context;
use super::cache::Cache;
use super::objects::{built_in_kind, controller_of, is_terminating, is_true, name, uid};
use super::pods::{self, count, is_active, is_finished, is_ready, reported};
use super::writes::{Condition, create, delete, update_status};

const INDEX: &str = "batch.kubernetes.io/job-completion-index";

#[derive(Default)]
pub(super) struct JobController {
    /// The finished Pods that have been deleted, by their Job's UID. They still count, and must not run again. The real
    /// controller gets the same from a finalizer on each Pod.
    deleted_pods: BTreeMap<Text, Vec<Value>>,
}

impl JobController {
    pub(super) fn note_deletion(&mut self, object: &Value, cache: &Cache) {
        self.deleted_pods.remove(uid(object));
        if built_in_kind(object) == "Pod"
            && is_finished(object)
            && let Some(reference) = controller_of(object)
            && let Some(owner) = cache.with_uid(reference["uid"].str())
            && built_in_kind(owner) == "Job"
        {
            self.deleted_pods.entry(uid(owner).into()).or_default().push(object.clone());
        }
    }

    pub(super) fn sync(&self, job: &Value, context: &Context) -> Vec<Request> {
        let mut pods = context.cache.controlled_by(job, "Pod");
        pods.extend(self.deleted_pods.get(uid(job)).into_iter().flatten());
        sync(job, &pods, context)
    }
}

fn sync(job: &Value, pods: &[&Value], context: &Context) -> Vec<Request> {
    let is_ours = matches!(job.at("spec.managedBy").str(), "" | "kubernetes.io/job-controller");
    if !is_ours || is_terminating(job) || is_true(job, "Complete") || is_true(job, "Failed") {
        return Vec::new();
    }
    let active: Vec<&Value> = pods.iter().copied().filter(|pod| is_active(pod)).collect();
    let parallelism = job.at("spec.parallelism").int();
    // Without a number of completions, each of the parallel Pods runs once.
    let completions = job.at("spec.completions").as_int().unwrap_or(parallelism.max(1));
    // The server lets neither count fall.
    let succeeded = reported(count(pods, has_succeeded), completions).max(job.at("status.succeeded").int());
    let failed = (count(pods, |pod| pod.at("status.phase") == "Failed") as i64).max(job.at("status.failed").int());
    let has_failed = failed > job.at("spec.backoffLimit").int();
    let is_complete = !has_failed && succeeded >= completions;
    let is_suspended = job.at("spec.suspend").is_true() && !is_complete && !has_failed;

    let mut writes = Vec::new();
    if has_failed || is_complete || is_suspended || parallelism == 0 {
        writes.extend(active.iter().map(|pod| delete(pod)));
    } else {
        writes.extend(new_pods(job, pods, completions).into_iter().map(create));
    }

    let mut status = tree!({
        "active": active.len(), "ready": count(&active, is_ready), "terminating": 0,
        "succeeded": succeeded, "failed": failed,
    });
    if job.at("status.startTime").is_null() && !is_suspended {
        status.set("startTime", context.timestamp());
    }
    if is_indexed(job) {
        status.set("completedIndexes", completed_indexes(pods, completions, is_complete));
    }
    let mut conditions = Vec::new();
    if is_suspended {
        conditions.push(Condition::new("Suspended", true, "JobSuspended", "Job suspended"));
    } else if is_true(job, "Suspended") {
        conditions.push(Condition::new("Suspended", false, "JobResumed", "Job resumed"));
    }
    if has_failed && active.is_empty() {
        let message = "Job has reached the specified backoff limit";
        conditions
            .extend(["FailureTarget", "Failed"].map(|it| Condition::new(it, true, "BackoffLimitExceeded", message)));
    } else if is_complete && active.is_empty() {
        let message = "Reached expected number of succeeded pods";
        conditions.extend(
            ["SuccessCriteriaMet", "Complete"].map(|it| Condition::new(it, true, "CompletionsReached", message)),
        );
        status.set("completionTime", context.timestamp());
    }
    if !conditions.is_empty() {
        status.set("conditions", Value::list(conditions.iter().map(|condition| condition.on(job, context))));
    }
    writes.extend(update_status(job, status));
    writes
}

fn has_succeeded(pod: &Value) -> bool {
    pod.at("status.phase") == "Succeeded"
}

fn is_indexed(job: &Value) -> bool {
    job.at("spec.completionMode") == "Indexed"
}

fn index(pod: &Value) -> Option<usize> {
    pod.at("metadata.annotations")[INDEX].str().parse().ok()
}

fn new_pods(job: &Value, pods: &[&Value], completions: i64) -> Vec<Value> {
    let total = pods::to_make(completions);
    let at_a_time = pods::to_make(job.at("spec.parallelism").int()).max(pods::step_size(total));
    let started: Vec<&Value> = pods.iter().copied().filter(|pod| is_active(pod) || has_succeeded(pod)).collect();
    let missing = total.saturating_sub(started.len()).min(at_a_time.saturating_sub(count(pods, is_active)));
    let pod = pods::from_template(job, job.at("spec.template"));
    if !is_indexed(job) {
        return vec![pod; missing];
    }
    let taken: BTreeSet<usize> = started.into_iter().filter_map(index).collect();
    let free = (0..total).filter(|index| !taken.contains(index));
    free.take(missing).map(|index| with_index(pod.clone(), job, index)).collect()
}

fn with_index(mut pod: Value, job: &Value, index: usize) -> Value {
    // The server keeps 58 bytes of a prefix, and the index must be among them.
    let suffix = format!("-{index}-");
    let prefix = &name(job)[..name(job).floor_char_boundary(58 - suffix.len())];
    pod.set("metadata.generateName", format!("{prefix}{suffix}"));
    pod.set("spec.hostname", format!("{}-{index}", name(job)));
    pod.make("metadata.labels").insert(INDEX, index.to_string());
    pod.make("metadata.annotations").insert(INDEX, index.to_string());
    pod
}

/// Such as `0-2,5`.
fn completed_indexes(pods: &[&Value], completions: i64, is_complete: bool) -> String {
    let completions = usize::try_from(completions).unwrap_or(0);
    let mut ranges: Vec<(usize, usize)> = Vec::new();
    if is_complete && completions > 0 {
        ranges.push((0, completions - 1));
    } else {
        let indexes: BTreeSet<usize> =
            pods.iter().copied().filter(|pod| has_succeeded(pod)).filter_map(index).collect();
        for &index in indexes.range(..completions) {
            match ranges.last_mut() {
                Some((_, last)) if *last + 1 == index => *last = index,
                _ => ranges.push((index, index)),
            }
        }
    }
    let spell = |(first, last): (usize, usize)| match last - first {
        0 => first.to_string(),
        1 => format!("{first},{last}"),
        _ => format!("{first}-{last}"),
    };
    ranges.into_iter().map(spell).collect::<Vec<_>>().join(",")
}
