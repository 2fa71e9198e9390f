//! A Job's status, which only moves forward.
//!
//! Upstream:
//! - `pkg/apis/batch/validation`: `ValidateJobUpdateStatus`, `ValidateJobStatusUpdate`, `validateJobStatus`
//! - `pkg/registry/batch/job`: `getStatusValidationOptions`

use std::collections::BTreeSet;

use reconcile_sim_tree::Value;

use super::job::count_indexes;
use crate::features::Feature;
use crate::validation::check::Check;

fn is(job: &Value, condition: &str) -> bool {
    job.at("status.conditions").items().iter().any(|held| held["type"] == condition && held["status"] == "True")
}

pub(super) fn status(check: &Check) {
    let (job, old, status) = (check.object.value, check.old.unwrap_or_default(), check.object.field("status"));
    for counter in ["active", "succeeded", "failed", "ready", "terminating"] {
        status.field(counter).not_negative();
    }
    let mut seen = BTreeSet::new();
    for list in ["uncountedTerminatedPods.succeeded", "uncountedTerminatedPods.failed"] {
        for uid in status.field(list).each() {
            if uid.is_zero() { uid.invalid("must not be empty") } else { uid.unique(&mut seen) }
        }
    }
    for ((broken, field, why), (was_broken, ..)) in contradictions(job).into_iter().zip(contradictions(old)) {
        if broken && !was_broken {
            status.field(field).invalid(why);
        }
    }
    let is_finished = is(job, "Complete") || is(job, "Failed");
    let is_suspended = job.at("spec.suspend").is_true();
    let never_starts = is_suspended && job.at("spec.completions").as_int() == Some(0);
    if is_finished && !never_starts && status["startTime"].is_null() {
        status.field("startTime").missing("a finished Job needs one");
    }
    if is(job, "Complete") && status["completionTime"].is_null() {
        status.field("completionTime").missing("a complete Job needs one");
    }

    for condition in ["Complete", "Failed", "FailureTarget", "SuccessCriteriaMet"] {
        if is(old, condition) && !is(job, condition) {
            status.field("conditions").invalid(format_args!("{condition}=True cannot be changed"));
        }
    }
    let is_elastic =
        job.at("spec.completionMode") == "Indexed" && job.at("spec.completions") == job.at("spec.parallelism");
    for (counter, may_fall) in [("failed", false), ("succeeded", is_elastic)] {
        if !may_fall && status[counter].int() < old["status"][counter].int() {
            status.field(counter).invalid("cannot be lowered");
        }
    }
    if old.at("status.completionTime").is_set() {
        check.immutable("status.completionTime");
    }
    if old.at("status.startTime").is_set() && !is_suspended && check.changes("status.startTime") {
        let (time, why) = (status.field("startTime"), "cannot be changed unless the Job is suspended");
        if status.server_has(Feature::MutableSuspendedJobs) { time.invalid(why) } else { time.missing(why) }
    }
}

/// Whether each rule is broken, where, and what it is. The real server lets one that was broken already stay so.
fn contradictions(job: &Value) -> [(bool, &'static str, &'static str); 13] {
    let (spec, status) = (&job["spec"], &job["status"]);
    let (complete, failed, failing) = (is(job, "Complete"), is(job, "Failed"), is(job, "FailureTarget"));
    let (finished, succeeding) = (complete || failed, is(job, "SuccessCriteriaMet"));
    let (start, end) = (status["startTime"].str(), status["completionTime"].str());
    let (indexed, per_index) = (spec["completionMode"] == "Indexed", spec["backoffLimitPerIndex"].is_set());
    let malformed = |field: &str| {
        spec["completions"]
            .as_int()
            .is_some_and(|completions| count_indexes(status[field].str(), completions).is_none())
    };
    [
        ((complete || succeeding) && (failed || failing), "conditions", "a Job cannot both succeed and fail"),
        (failed && !failing, "conditions", "Failed needs FailureTarget"),
        (complete && !succeeding, "conditions", "Complete needs SuccessCriteriaMet"),
        (!end.is_empty() && !complete, "completionTime", "needs the condition Complete"),
        (!end.is_empty() && end < start, "completionTime", "must not be before startTime"),
        (finished && status["active"].int() > 0, "active", "must be 0 in a finished Job"),
        (finished && status["terminating"].int() > 0, "terminating", "must be 0 in a finished Job"),
        (finished && !status["uncountedTerminatedPods"].is_zero(), "uncountedTerminatedPods", "must be empty by now"),
        (status["ready"].is_set() && status["ready"].int() > status["active"].int(), "ready", "must not exceed active"),
        (!indexed && !status["completedIndexes"].is_zero(), "completedIndexes", "needs completionMode Indexed"),
        (!per_index && status["failedIndexes"].is_set(), "failedIndexes", "needs backoffLimitPerIndex"),
        (malformed("completedIndexes"), "completedIndexes", "must be ascending indexes below completions"),
        (malformed("failedIndexes"), "failedIndexes", "must be ascending indexes below completions"),
    ]
}
