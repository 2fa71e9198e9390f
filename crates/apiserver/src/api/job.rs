//! What ties a Job to its pods.
//!
//! Upstream:
//! - `pkg/registry/batch/job`: `generateSelector`

use reconcile_sim_tree::Value;

/// The labels that the server generates for the pods of a Job with this metadata.
pub(crate) fn job_labels(metadata: &Value) -> Value {
    Value::map([
        ("batch.kubernetes.io/controller-uid", metadata["uid"].clone()),
        ("batch.kubernetes.io/job-name", metadata["name"].clone()),
        ("controller-uid", metadata["uid"].clone()),
        ("job-name", metadata["name"].clone()),
    ])
}
