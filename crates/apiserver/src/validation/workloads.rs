//! The group `apps`.

use reconcile_sim_tree::Value;

use super::{Check, metadata, pod};
use crate::Selector;

/// A selector that never changes, and a template that it selects.
fn selector_and_template(check: &Check) {
    let spec = check.object.field("spec");
    let labels = spec.field("template.metadata.labels");
    if spec["selector"].is_null() {
        spec.field("selector").missing("a workload needs a selector");
    }
    if spec["selector"].is_null() || Selector::of(&spec["selector"]).is_some_and(|selector| !selector.matches(&labels))
    {
        labels.invalid("`selector` does not match template `labels`");
    }
    metadata::labels(spec.field("template.labels").holding(&labels));
    pod::spec(spec.field("template.spec"));
    spec.field("template.spec.restartPolicy").one_of(&["Always"]);
}

fn is_nought(amount: &Value) -> bool {
    amount.is_zero() || amount == "0%"
}

pub(super) fn deployment(check: &Check) {
    selector_and_template(check);
    check.immutable("spec.selector");
    check.object.field("spec.replicas").not_negative();
    let Some(rolling) = check.object.given("spec.strategy.rollingUpdate") else { return };
    if check.object.at("spec.strategy.type") == "Recreate" {
        rolling.forbidden("may not be specified when strategy `type` is 'Recreate'");
    } else if is_nought(&rolling["maxUnavailable"]) && is_nought(&rolling["maxSurge"]) {
        rolling.field("maxUnavailable").invalid("may not be 0 when `maxSurge` is 0");
    }
}

pub(super) fn daemon_set(check: &Check) {
    selector_and_template(check);
    check.immutable("spec.selector");
    if check.object.at("spec.updateStrategy.type") != "RollingUpdate" {
        return;
    }
    let rolling = check.object.field("spec.updateStrategy.rollingUpdate");
    match (is_nought(&rolling["maxUnavailable"]), is_nought(&rolling["maxSurge"])) {
        (false, false) => rolling.field("maxSurge").invalid("may not be set when maxUnavailable is non-zero"),
        (true, true) => rolling.field("maxUnavailable").missing("cannot be 0 when maxSurge is 0"),
        _ => {}
    }
}

pub(super) fn stateful_set(check: &Check) {
    selector_and_template(check);
    let fixed = ["spec.selector", "spec.serviceName", "spec.podManagementPolicy", "spec.volumeClaimTemplates"];
    if let Some(changed) = fixed.into_iter().find(|path| check.changes(path)) {
        check.object.field("spec").forbidden(format_args!("{changed} of a StatefulSet cannot be changed"));
    }
}
