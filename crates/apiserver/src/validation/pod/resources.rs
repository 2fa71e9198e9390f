//! Requests, limits and claims.
//!
//! Upstream:
//! - `pkg/apis/core/validation`: `validateResourceRequirements`, `validateContainerResourceName`,
//!   `validateResourceClaimNames`, `validateResizePolicy`, `validatePodResources`

use std::collections::BTreeSet;

use reconcile_sim_tree::Value;

use crate::api::pod::container_total;
use crate::quantity::Quantity;
use crate::validation::field::At;
use crate::validation::names;

const HUGE_PAGES: &str = "hugepages-";
const UNIT: i128 = 1_000_000_000;

fn quantity(value: &Value) -> Option<Quantity> {
    Quantity::parse(value.str())
}

fn is_extended(name: &str) -> bool {
    name.contains('/') && !name.contains("kubernetes.io/")
}

pub(in crate::validation) fn extended_resource(name: &str) -> Result<(), &'static str> {
    names::ensure(is_extended(name), "must be DOMAIN/NAME").and_then(|()| container_resource(name))
}

pub(in crate::validation) fn container_resource(name: &str) -> Result<(), &'static str> {
    if matches!(name, "cpu" | "memory" | "ephemeral-storage") {
        return Ok(());
    }
    names::qualified_name(name)?;
    let is_known = name.contains('/') || name.starts_with(HUGE_PAGES);
    names::ensure(is_known, "must be cpu, memory, ephemeral-storage, hugepages-SIZE or DOMAIN/NAME")?;
    names::ensure(!(is_extended(name) && name.starts_with("requests.")), "must not start with 'requests.'")
}

pub(in crate::validation) fn requirements(resources: At, spec: &Value) {
    amounts(resources, |amount, name| amount.check_text(name, container_resource));
    claims(resources.field("claims"), spec);
}

fn amounts(resources: At, check_name: fn(At, &str)) {
    let (limits, requests) = (resources.field("limits"), resources.field("requests"));
    for list in [limits, requests] {
        for (name, _) in list.entries() {
            check_name(list.key(name), name);
            amount(list.key(name), name);
        }
    }
    for (name, request) in requests.entries() {
        let is_exact = is_extended(name) || name.starts_with(HUGE_PAGES);
        match limits.get(name) {
            None if is_exact => limits.missing(format_args!("{name} cannot be overcommitted, so it needs a limit")),
            Some(limit) if limit != request => {
                let order = quantity(request).cmp(&quantity(limit));
                if order.is_gt() || (is_exact && order.is_lt()) {
                    let relation = if is_exact { "equal" } else { "not exceed" };
                    requests.invalid(format_args!("{request}: must {relation} the {name} limit of {limit}"));
                }
            }
            _ => {}
        }
    }
    let names = || limits.entries().iter().chain(requests.entries()).map(|(name, _)| name.as_str());
    if names().any(|name| name.starts_with(HUGE_PAGES)) && !names().any(|name| matches!(name, "cpu" | "memory")) {
        resources.forbidden("huge pages need cpu or memory beside them");
    }
}

fn amount(amount: At, name: &str) {
    if amount.str().starts_with('-') {
        amount.invalid(format_args!("{}: must not be negative", amount.value));
    }
    let nanos = |text| Quantity::parse(text).map_or(0, |quantity| quantity.nanos());
    if is_extended(name) && nanos(amount.str()) % UNIT != 0 {
        amount.invalid(format_args!("{}: must be an integer", amount.value));
    }
    if let Some(page) = name.strip_prefix(HUGE_PAGES).map(nanos) {
        let bytes = (nanos(amount.str()) + UNIT - 1) / UNIT;
        if page <= 0 || page % UNIT != 0 || bytes % (page / UNIT) != 0 {
            amount.invalid(format_args!("{}: must be a whole number of pages", amount.value));
        }
    }
}

fn claims(claims: At, spec: &Value) {
    let mut seen = BTreeSet::new();
    for claim in claims.each() {
        let (name, request) = (claim.value["name"].str(), claim.value["request"].str());
        if name.is_empty() {
            claim.missing("needs a name");
            continue;
        }
        // A whole claim overlaps each of its requests.
        let overlaps = |&(held, part): &(&str, &str)| held == name && (part.is_empty() || request.is_empty());
        if seen.range((name, "")..).next().is_some_and(overlaps) || !seen.insert((name, request)) {
            claim.fail("FieldValueDuplicate", format_args!("Duplicate value: {name:?}"));
        } else {
            claim.if_given("request", |request| request.is(names::dns_label));
        }
        if !spec["resourceClaims"].items().iter().any(|known| known["name"] == name) {
            claim.fail(
                "FieldValueNotFound",
                format_args!("Not found: {name:?}: must be one of the names in pod.spec.resourceClaims"),
            );
        }
    }
}

pub(super) fn resize_policy(policies: At, spec: &Value) {
    let mut seen = BTreeSet::new();
    for policy in policies.each() {
        policy.holding(&policy["resourceName"]).unique(&mut seen);
        for (field, allowed) in
            [("resourceName", ["cpu", "memory"]), ("restartPolicy", ["NotRequired", "RestartContainer"])]
        {
            if let Some(value) = policies.holding(&policy[field]).required() {
                value.one_of(&allowed);
            }
        }
        if spec["restartPolicy"] == "Never" && policy["restartPolicy"] != "NotRequired" {
            policies.invalid("must be NotRequired in a pod that never restarts");
        }
    }
}

pub(super) fn of_pod(spec: At) {
    if let Some(overhead) = spec.given("overhead") {
        requirements(overhead.holding(&Value::map([("limits", overhead.value.clone())])), &spec);
    }
    let Some(resources) = spec.given("resources") else { return };
    if spec.at("os.name") == "windows" {
        return resources.forbidden("a Windows pod cannot have resources of its own");
    }
    resources.if_given("claims", |claims| claims.forbidden("claims belong to containers"));
    claims(resources.field("claims"), &spec);
    amounts(resources, |amount, name| {
        if amount.passes(|amount| amount.check_text(name, names::qualified_name)) && !name.starts_with(HUGE_PAGES) {
            if name.contains('/') || matches!(name, "cpu" | "memory" | "storage" | "ephemeral-storage") {
                amount.holding(&name.into()).one_of(&["cpu", "memory"]);
            } else {
                amount.check_text(name, container_resource);
            }
        }
    });
    let requests = resources.field("requests");
    for (name, request) in requests.entries() {
        if container_total(&spec, "requests", name) > quantity(request) {
            requests.key(name).invalid("must cover what the containers request");
        }
    }
    for container in resources.field("containers").holding(&spec["containers"]).each() {
        for (name, limit) in container.at("resources.limits").entries() {
            if resources["limits"].get(name).is_some_and(|whole| quantity(limit) > quantity(whole)) {
                container.key(name).field("limits").invalid("must not exceed the pod's limit");
            }
        }
    }
}
