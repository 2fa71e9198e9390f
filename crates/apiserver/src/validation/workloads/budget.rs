//! A PodDisruptionBudget.
//!
//! Upstream:
//! - `pkg/apis/policy/validation`: `ValidatePodDisruptionBudget`, `ValidatePodDisruptionBudgetStatusUpdate`

use std::collections::BTreeSet;

use super::rollout;
use crate::validation::check::Check;
use crate::validation::names;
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
    let mut seen = BTreeSet::new();
    for condition in status.field("conditions").each() {
        condition.field("type").is(names::qualified_name);
        condition.field("type").unique(&mut seen);
        condition.field("status").one_of(&["True", "False", "Unknown"]);
        condition.field("observedGeneration").not_negative();
        condition.field("lastTransitionTime").required();
        condition.field("reason").required();
    }
}
