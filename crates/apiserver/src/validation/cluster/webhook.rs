//! Admission webhooks, and the matching rules that admission policies share with them.
//!
//! Upstream:
//! - `pkg/apis/admissionregistration/validation`: `ValidateMutatingWebhookConfiguration`,
//!   `ValidateValidatingWebhookConfiguration`, `validateRuleWithOperations`, `validateMatchConditions`
//! - `k8s.io/apiserver/pkg/util/webhook`: `ValidateWebhookURL`, `ValidateWebhookService`

use super::common::{distinct, distinct_by, lone_wildcard, optional_enum, repeats, require_all};
use crate::cel::{Scope, Type};
use crate::validation::check::Check;
use crate::validation::field::At;
use crate::validation::{expression, names, selector};

fn webhook_name(text: &str) -> Result<(), &'static str> {
    names::dns_subdomain(text)?;
    if text.split('.').count() < 3 { Err("must have at least three parts, such as check.example.com") } else { Ok(()) }
}

pub(super) fn configuration(check: &Check) {
    let webhooks = check.object.field("webhooks");
    distinct_by(webhooks, "name");
    for webhook in webhooks.each() {
        webhook.field("name").required_as(webhook_name);
        webhook.field("rules").each().for_each(rule);
        optional_enum(webhook.field("failurePolicy"), &["Fail", "Ignore"]);
        optional_enum(webhook.field("matchPolicy"), &["Equivalent", "Exact"]);
        optional_enum(webhook.field("reinvocationPolicy"), &["IfNeeded", "Never"]);
        match webhook.given("sideEffects") {
            Some(effects) => effects.one_of(&["None", "NoneOnDryRun"]),
            None => webhook.field("sideEffects").missing("must be None or NoneOnDryRun"),
        }
        webhook.field("timeoutSeconds").within(1..=30);
        selector::label_selector(webhook.field("namespaceSelector"));
        selector::label_selector(webhook.field("objectSelector"));
        client(webhook.field("clientConfig"));
        match_conditions(webhook.field("matchConditions"), false);
        review_versions(webhook.field("admissionReviewVersions"));
    }
}

fn review_versions(versions: At) {
    if versions.required().is_some() && !versions.contains("v1") && !versions.contains("v1beta1") {
        versions.invalid("must include v1 or v1beta1");
    }
    versions.each().for_each(|version| version.is(names::dns_1035_label));
    repeats(&versions, |version| version).for_each(|version| version.invalid("is listed twice"));
}

pub(in crate::validation) fn client(client: At) {
    match (client.given("url"), client.given("service")) {
        (Some(url), None) => {
            // The URL may hold a password, so it is not quoted.
            if !is_webhook_url(url.str()) {
                url.invalid("must be an https URL with a host, and no user, query or fragment");
            }
        }
        (None, Some(service)) => {
            require_all(service, &["name", "namespace"]);
            service.field("port").within(1..=65535);
            service.field("path").is(service_path);
        }
        _ => client.missing("needs exactly one of `url` and `service`"),
    }
}

fn is_webhook_url(text: &str) -> bool {
    let (text, fragment) = text.split_once('#').unwrap_or((text, ""));
    let (text, query) = text.split_once('?').unwrap_or((text, ""));
    let (scheme, rest) = text.split_once("://").unwrap_or_default();
    let host = rest.split('/').next().unwrap_or_default();
    scheme.eq_ignore_ascii_case("https")
        && fragment.is_empty()
        && query.is_empty()
        && !host.is_empty()
        && !host.contains(['@', ' '])
}

fn service_path(text: &str) -> Result<(), &'static str> {
    if matches!(text, "" | "/") {
        return Ok(());
    }
    let steps = text.strip_prefix('/').ok_or("must start with '/'")?;
    steps.strip_suffix('/').unwrap_or(steps).split('/').try_for_each(names::dns_subdomain)
}

pub(super) fn rule(rule: At) {
    require_all(rule, &["operations", "apiGroups", "apiVersions", "resources"]);
    for list in ["operations", "apiGroups", "apiVersions"] {
        lone_wildcard(rule.field(list));
    }
    rule.field("operations").each().for_each(|verb| verb.one_of(&["*", "CONNECT", "CREATE", "DELETE", "UPDATE"]));
    for version in rule.field("apiVersions").each() {
        version.required();
    }
    resources(rule.field("resources"));
    optional_enum(rule.field("scope"), &["*", "Cluster", "Namespaced"]);
    rule.field("resourceNames").each().for_each(|name| name.is(names::path_segment));
    distinct(rule.field("resourceNames"));
}

/// No resource may be covered by a wildcard that comes before it.
fn resources(resources: At) {
    let (mut any_subresource_of, mut of_any_resource) = (Vec::new(), Vec::new());
    // The real server looks only at the last resource that has no subresource.
    let mut last_plain = "*";
    for resource in resources.each().filter_map(At::required) {
        let Some((name, subresource)) = resource.value.str().split_once('/') else {
            last_plain = resource.value.str();
            continue;
        };
        if any_subresource_of.contains(&name) || of_any_resource.contains(&subresource) {
            resource.invalid("an earlier wildcard covers this");
        }
        any_subresource_of.extend((subresource == "*").then_some(name));
        of_any_resource.extend((name == "*").then_some(subresource));
    }
    if (resources.items().len() > 1 && resources.contains("*/*")) || (resources.contains("*") && last_plain != "*") {
        resources.invalid("a wildcard may not be listed with resources that it covers");
    }
}

pub(super) fn match_conditions(conditions: At, has_params: bool) {
    conditions.at_most(64);
    distinct_by(conditions, "name");
    for condition in conditions.each() {
        condition.field("name").required_as(names::qualified_name);
        let scope = Scope::of_admission(conditions.kubernetes().minor(), has_params);
        expression::require(condition.field("expression"), &scope, &[Type::named("bool")]);
    }
}
