//! FlowSchemas and PriorityLevelConfigurations.
//!
//! Upstream:
//! - `pkg/apis/flowcontrol/validation`: `ValidateFlowSchema`, `ValidateFlowSchemaStatusUpdate`,
//!   `ValidatePriorityLevelConfiguration`, `ValidatePriorityLevelConfigurationStatusUpdate`

use super::common::{distinct_by, lone_wildcard, require_all};
use crate::features::Feature;
use crate::validation::check::Check;
use crate::validation::field::At;
use crate::validation::names;

const VERBS: [&str; 9] = ["create", "delete", "deletecollection", "get", "list", "patch", "proxy", "update", "watch"];

pub(super) fn schema(check: &Check) {
    let spec = check.object.field("spec");
    let lowest = if check.object.at("metadata.name") == "exempt" { 1 } else { 2 };
    spec.field("matchingPrecedence").within(lowest..=10000);
    if let Some(method) = spec.given("distinguisherMethod") {
        method.field("type").one_of(&["ByNamespace", "ByUser"]);
    }
    spec.field("priorityLevelConfiguration.name").required_as(names::dns_subdomain);
    for rule in spec.field("rules").each() {
        rule.field("subjects").required();
        rule.field("subjects").each().for_each(subject);
        if rule["resourceRules"].is_null() && rule["nonResourceRules"].is_null() {
            rule.missing("needs resourceRules or nonResourceRules");
        }
        rule.field("resourceRules").each().for_each(resource_rule);
        rule.field("nonResourceRules").each().for_each(url_rule);
    }
}

fn subject(subject: At) {
    let members = [("Group", "group"), ("ServiceAccount", "serviceAccount"), ("User", "user")];
    if !members.iter().any(|(kind, _)| subject["kind"] == *kind) {
        return subject.field("kind").one_of(&members.map(|(kind, _)| kind));
    }
    for (kind, field) in members {
        let member = subject.field(field);
        match (subject["kind"] == kind, member.is_set()) {
            (true, false) => member.missing("is needed for this kind of subject"),
            (false, true) => member.forbidden("may not be set for this kind of subject"),
            (true, true) if kind == "ServiceAccount" => {
                member.field("name").required_as(|name| if name == "*" { Ok(()) } else { names::dns_subdomain(name) });
                member.field("namespace").required_as(names::dns_label);
            }
            (true, true) => require_all(member, &["name"]),
            (false, false) => {}
        }
    }
}

fn wildcard_or_items(rule: At, lists: &[&str]) {
    require_all(rule, lists);
    lists.iter().for_each(|list| lone_wildcard(rule.field(list)));
    let verbs = rule.field("verbs");
    if !verbs.contains("*") {
        verbs.items().iter().for_each(|verb| verbs.holding(verb).one_of(&VERBS));
    }
}

fn resource_rule(rule: At) {
    wildcard_or_items(rule, &["verbs", "apiGroups", "resources"]);
    let namespaces = rule.field("namespaces");
    if !rule["clusterScope"].is_true() {
        namespaces.required();
    }
    lone_wildcard(namespaces);
    if !namespaces.contains("*") {
        namespaces.each().for_each(|namespace| namespace.is(names::dns_label));
    }
}

fn url_rule(rule: At) {
    wildcard_or_items(rule, &["verbs", "nonResourceURLs"]);
    let urls = rule.field("nonResourceURLs");
    for url in urls.each().filter(|_| !urls.contains("*")) {
        let text = url.str();
        if !text.starts_with('/') || text.contains("//") || text.strip_suffix("/*").unwrap_or(text).contains([' ', '*'])
        {
            url.invalid("must be an absolute path with no space or '//', and '*' only as its last segment");
        }
    }
}

pub(super) fn priority_level(check: &Check) {
    let spec = check.object.field("spec");
    let (kind, limited, exempt) = (spec.field("type"), spec.field("limited"), spec.field("exempt"));
    if (check.object.at("metadata.name") == "exempt") != (kind.str() == "Exempt") {
        kind.invalid("must be 'Exempt' for the level named 'exempt', and for no other");
    }
    if limited.is_set() && kind.str() != "Limited" && spec.server_has(Feature::ExactFaultPaths) {
        limited.field("limitResponse.type").required();
    }
    let (own, other) = match kind.str() {
        "Exempt" => (exempt, limited),
        "Limited" => (limited, exempt),
        _ => return kind.given_or_required(|kind| kind.one_of(&["Exempt", "Limited"])),
    };
    if other.is_set() {
        other.forbidden("may not be set for this type");
    }
    own.field("nominalConcurrencyShares").not_negative();
    own.field("lendablePercent").within(0..=100);
    own.field("borrowingLimitPercent").not_negative();
    if kind.str() == "Limited" && limited.is_null() {
        limited.missing("is needed when `type` is 'Limited'");
    } else if limited.is_set() && kind.str() == "Limited" {
        limit_response(limited.field("limitResponse"));
    }
}

fn limit_response(response: At) {
    let queuing = response.field("queuing");
    match response["type"].str() {
        "Reject" if queuing.is_set() => queuing.forbidden("may not be set when `type` is 'Reject'"),
        "Queue" if queuing.is_null() => queuing.missing("is needed when `type` is 'Queue'"),
        "Queue" => {
            queuing.field("queueLengthLimit").positive();
            queuing.field("queues").within(1..=10_000_000);
            // A hand is dealt from a hash of 60 bits.
            let (queues, hand) = (queuing["queues"].int(), queuing.field("handSize"));
            hand.within(1..=queues);
            if (queues as f64).log2() * hand.int() as f64 > 60.0 {
                hand.invalid("is too large for this many queues");
            }
        }
        _ => response.field("type").given_or_required(|kind| kind.one_of(&["Queue", "Reject"])),
    }
}

pub(super) fn status(check: &Check) {
    let conditions = check.object.field("status.conditions");
    distinct_by(conditions, "type");
    conditions.each().for_each(|condition| require_all(condition, &["type"]));
}
