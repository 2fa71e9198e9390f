//! A PodDisruptionBudget.
//!
//! Upstream:
//! - `pkg/apis/policy/validation`: `ValidatePodDisruptionBudget`, `ValidatePodDisruptionBudgetStatusUpdate`

use super::rollout;
use crate::validation::check::Check;
use crate::validation::conditions::conditions;
use crate::validation::selector::label_selector;

pub(super) fn budget(check: &Check) {
    let spec = check.object.field("spec");
    if spec["minAvailable"].is_set() && spec["maxUnavailable"].is_set() {
        spec.invalid("set only one of minAvailable and maxUnavailable");
    }
    spec.if_given("minAvailable", rollout::share);
    spec.if_given("maxUnavailable", rollout::share);
    spec.if_given("selector", label_selector);
    spec.if_given("unhealthyPodEvictionPolicy", |policy| policy.one_of(&["AlwaysAllow", "IfHealthyBudget"]));
}

pub(super) fn status(check: &Check) {
    let status = check.object.field("status");
    for counter in ["disruptionsAllowed", "currentHealthy", "desiredHealthy", "expectedPods"] {
        status.field(counter).not_negative();
    }
    conditions(status.field("conditions"));
}
