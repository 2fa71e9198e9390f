//! A container's own `restartPolicy`, and the rules that go with it.
//!
//! Upstream:
//! - `pkg/apis/core/validation`: `validateContainerRestartPolicy`, `validateInitContainerRestartPolicy`

use crate::features::Feature;
use crate::validation::field::At;

pub(super) fn of_container(container: At) {
    if container.server_has(Feature::ContainerRestartRules) {
        with_rules(container);
    } else {
        container.if_given("restartPolicy", |policy| policy.forbidden("only an init container can have this"));
    }
}

pub(super) fn of_init_container(container: At) {
    if !container.server_has(Feature::ContainerRestartRules) {
        container.if_given("restartPolicy", |policy| policy.one_of(&["Always"]));
    } else if container["restartPolicy"] == "Always" && !container.server_has(Feature::RestartAllContainers) {
        container.if_given("restartPolicyRules", |rules| rules.forbidden("a sidecar cannot have these"));
    } else {
        with_rules(container);
    }
}

fn with_rules(container: At) {
    let (policy, rules) = (container.field("restartPolicy"), container.field("restartPolicyRules"));
    if policy.is_set() {
        policy.one_of(&["Always", "Never", "OnFailure"]);
    } else if rules.is_set() {
        policy.missing("restartPolicyRules need it");
    }
    rules.at_most(20);
    let actions: &[&str] = if container.server_has(Feature::RestartAllContainers) {
        &["Restart", "RestartAllContainers"]
    } else {
        &["Restart"]
    };
    for rule in rules.each() {
        rule.field("action").one_of(actions);
        match rule.given("exitCodes") {
            Some(codes) => {
                codes.field("operator").one_of(&["In", "NotIn"]);
                codes.field("values").at_most(255);
            }
            None => rule.field("exitCodes").missing("a rule needs them"),
        }
    }
}
