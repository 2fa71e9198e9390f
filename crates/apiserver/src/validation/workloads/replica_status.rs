//! The counters in a controller's status.
//!
//! Upstream:
//! - `pkg/apis/apps/validation`: `ValidateDeploymentStatusUpdate`, `ValidateReplicaSetStatusUpdate`,
//!   `ValidateStatefulSetStatusUpdate`, `ValidateDaemonSetStatusUpdate`
//! - `pkg/apis/core/validation`: `ValidateReplicationControllerStatusUpdate`

use crate::validation::check::Check;

/// No counter is negative, and the first of each pair does not exceed the second.
fn counters(check: &Check, pairs: &[(&str, &str)]) {
    let status = check.object.field("status");
    for (field, _) in status.entries() {
        status.field(field).not_negative();
    }
    for (part, whole) in pairs {
        if status[*part].int() > status[*whole].int() {
            status.field(part).invalid(format_args!("{}: cannot be greater than status.{whole}", status[*part].int()));
        }
    }
    if status["collisionCount"].int() < check.was("status.collisionCount").int() {
        status.field("collisionCount").invalid("cannot be lowered");
    }
}

/// `subsets` are the kind's own counts of some of its replicas.
fn replicas(check: &Check, subsets: &[&str]) {
    let subsets = ["readyReplicas", "availableReplicas"].iter().chain(subsets).map(|subset| (*subset, "replicas"));
    counters(check, &subsets.chain([("availableReplicas", "readyReplicas")]).collect::<Vec<_>>());
}

pub(super) fn deployment(check: &Check) {
    replicas(check, &["updatedReplicas"]);
}

pub(super) fn replica_set(check: &Check) {
    replicas(check, &["fullyLabeledReplicas"]);
}

pub(super) fn stateful_set(check: &Check) {
    replicas(check, &["currentReplicas", "updatedReplicas"]);
}

pub(super) fn daemon_set(check: &Check) {
    counters(check, &[]);
}
