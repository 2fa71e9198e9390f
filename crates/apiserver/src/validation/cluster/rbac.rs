//! Roles and their bindings.
//!
//! Upstream:
//! - `pkg/apis/rbac/validation`: `ValidateRole`, `ValidateClusterRole`, `ValidatePolicyRule`, `ValidateRoleBinding`,
//!   `ValidateRoleBindingUpdate`, `ValidateClusterRoleBinding`, `ValidateClusterRoleBindingUpdate`,
//!   `ValidateRoleBindingSubject`

use super::common::require_all;
use crate::validation::check::Check;
use crate::validation::field::At;
use crate::validation::{names, selector};

const GROUP: &str = "rbac.authorization.k8s.io";

pub(super) fn role(check: &Check) {
    for rule in check.object.field("rules").each() {
        rule.field("verbs").required();
        let Some(urls) = rule.given("nonResourceURLs") else {
            require_all(rule, &["apiGroups", "resources"]);
            continue;
        };
        if check.resource.namespaced {
            urls.invalid("only a ClusterRole can name URLs");
        }
        if ["apiGroups", "resources", "resourceNames"].iter().any(|field| rule[*field].is_set()) {
            urls.invalid("one rule cannot name both resources and URLs");
        }
    }
    if let Some(aggregation) = check.object.given("aggregationRule") {
        let selectors = aggregation.field("clusterRoleSelectors");
        selectors.required();
        for each in selectors.each() {
            if !each.passes(selector::label_selector) {
                each.invalid("is not a valid label selector");
            }
        }
    }
}

pub(super) fn binding(check: &Check) {
    let (role, namespaced) = (check.object.field("roleRef"), check.resource.namespaced);
    role.field("apiGroup").one_of(&[GROUP]);
    role.field("kind").one_of(if namespaced { &["ClusterRole", "Role"] } else { &["ClusterRole"] });
    role.field("name").required_as(names::path_segment);
    if check.changes("roleRef") {
        check.object.field("roleRef").invalid_value("cannot change roleRef");
    }
    check.object.field("subjects").each().for_each(|each| subject(each, namespaced));
}

fn subject(subject: At, namespaced: bool) {
    subject.field("name").required();
    match subject["kind"].str() {
        "ServiceAccount" => {
            if !subject["name"].is_zero() {
                subject.field("name").is(names::dns_subdomain);
            }
            subject.field("apiGroup").one_of(&[""]);
            if !namespaced {
                subject.field("namespace").required();
            }
        }
        "Group" | "User" => subject.field("apiGroup").one_of(&[GROUP]),
        _ => subject.field("kind").one_of(&["Group", "ServiceAccount", "User"]),
    }
}
