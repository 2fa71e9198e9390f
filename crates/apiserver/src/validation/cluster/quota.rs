//! ResourceQuotas and LimitRanges.
//!
//! Upstream:
//! - `pkg/apis/core/validation`: `ValidateResourceQuota`, `ValidateResourceQuotaUpdate`,
//!   `ValidateResourceQuotaStatusUpdate`, `ValidateLimitRange`

use reconcile_sim_tree::Value;

use super::common::repeats;
use crate::quantity::Quantity;
use crate::validation::check::Check;
use crate::validation::field::At;
use crate::validation::names;

const ONE: i128 = 1_000_000_000;
const COUNTED: [&str; 9] = [
    "configmaps",
    "persistentvolumeclaims",
    "pods",
    "replicationcontrollers",
    "resourcequotas",
    "secrets",
    "services",
    "services.loadbalancers",
    "services.nodeports",
];
const SCOPES: [&str; 7] = [
    "BestEffort",
    "NotBestEffort",
    "Terminating",
    "NotTerminating",
    "CrossNamespacePodAffinity",
    "PriorityClass",
    "VolumeAttributesClass",
];

/// A quantity in billionths.
pub(super) fn amount(quantity: &Value) -> i128 {
    Quantity::parse(quantity.str()).map_or(0, |quantity| quantity.nanos())
}

pub(super) fn not_negative(quantity: At) {
    if quantity.str().starts_with('-') {
        quantity.invalid("must be greater than or equal to 0");
    }
}

fn is_extended(name: &str) -> bool {
    name.contains('/') && !name.contains("kubernetes.io/") && !name.starts_with("requests.")
}

fn is_of_container(name: &str) -> bool {
    matches!(name, "cpu" | "memory" | "ephemeral-storage") || name.starts_with("hugepages-")
}

fn is_of_quota(name: &str) -> bool {
    COUNTED.contains(&name)
        || name == "requests.storage"
        || is_of_container(name.strip_prefix("requests.").unwrap_or(name))
        || matches!(name, "limits.cpu" | "limits.memory" | "limits.ephemeral-storage")
}

/// A name without a domain must be one that `is_standard` knows.
fn resource_name(place: At, name: &str, is_standard: fn(&str) -> bool) {
    place.check_text(name, names::qualified_name);
    if !name.contains('/') && !is_standard(name) {
        place.invalid(format_args!("{name:?}: must be a standard resource here, or have a domain"));
    }
}

/// The amount of a resource, some of which come only in whole units.
pub(super) fn resource_amount(quantity: At, name: &str) {
    not_negative(quantity);
    if (COUNTED.contains(&name) || is_extended(name))
        && Quantity::parse(quantity.str()).is_some_and(|q| is_fraction(&q))
    {
        quantity.invalid("must be a whole number");
    }
}

/// The real server first rounds up to a thousandth, and what is too large to count is whole.
fn is_fraction(quantity: &Quantity) -> bool {
    let nanos = quantity.nanos();
    (0..i128::from(i64::MAX) * ONE).contains(&nanos) && (1..=ONE - ONE / 1000).contains(&(nanos % ONE))
}

fn quota_amounts(amounts: At) {
    for (name, _) in amounts.entries() {
        resource_name(amounts.key(name), name, is_of_quota);
        resource_amount(amounts.key(name), name);
    }
}

pub(super) fn status(check: &Check) {
    quota_amounts(check.object.field("status.hard"));
    quota_amounts(check.object.field("status.used"));
}

pub(super) fn resource_quota(check: &Check) {
    let spec = check.object.field("spec");
    quota_amounts(spec.field("hard"));
    let listed = spec.field("scopes");
    scopes(listed, listed, &listed.items().iter().map(Value::str), &spec["hard"]);
    let expressions = spec.field("scopeSelector.matchExpressions");
    let selected = expressions.items().iter().map(|expression| expression["scopeName"].str());
    scopes(expressions.field("scopeName"), expressions, &selected, &spec["hard"]);
    for expression in expressions.items() {
        scope_expression(expressions.holding(expression));
    }
    if let Some(old) = check.old.map(|old| old.at("spec.scopes")) {
        let covers = |all: &Value, some: &Value| some.items().iter().all(|scope| all.contains(scope.str()));
        if !covers(old, &listed) || !covers(&listed, old) {
            listed.invalid("field is immutable");
        }
    }
}

/// An unknown scope is reported at `place`, and every other fault at `list`.
fn scopes<'a>(place: At, list: At, given: &(impl Iterator<Item = &'a str> + Clone), hard: &Value) {
    for scope in given.clone() {
        if !SCOPES.contains(&scope) {
            place.invalid(format_args!("{scope:?}: must be one of {SCOPES:?}"));
        }
        if hard.entries().iter().any(|(name, _)| is_of_quota(name) && !can_scope(scope, name)) {
            list.invalid(format_args!("{scope} does not apply to every resource in `hard`"));
        }
    }
    for pair in SCOPES[..4].chunks(2) {
        if pair.iter().all(|scope| given.clone().any(|given| given == *scope)) {
            list.invalid(format_args!("{pair:?} exclude each other"));
        }
    }
}

fn can_scope(scope: &str, resource: &str) -> bool {
    match scope {
        "BestEffort" => resource == "pods",
        "VolumeAttributesClass" => matches!(resource, "persistentvolumeclaims" | "requests.storage"),
        _ if SCOPES.contains(&scope) => matches!(
            resource,
            "pods" | "cpu" | "memory" | "limits.cpu" | "limits.memory" | "requests.cpu" | "requests.memory"
        ),
        _ => true,
    }
}

fn scope_expression(expression: At) {
    let (operator, values) = (expression.field("operator"), expression.field("values"));
    if SCOPES[..5].contains(&expression["scopeName"].str()) && operator.str() != "Exists" {
        operator.invalid("must be Exists for this scope");
    }
    match operator.str() {
        "In" | "NotIn" => drop(values.required()),
        "Exists" | "DoesNotExist" if values.is_set() => values.invalid("must be empty for this operator"),
        "Exists" | "DoesNotExist" => {}
        _ => operator.invalid("must be In, NotIn, Exists or DoesNotExist"),
    }
}

pub(super) fn limit_range(check: &Check) {
    let limits = check.object.field("spec.limits");
    repeats(&limits, |limit| &limit["type"]).for_each(|limit| limit.field("type").duplicate());
    limits.each().for_each(limit);
}

fn limit(limit: At) {
    let kind = limit["type"].str();
    resource_name(limit.field("type"), kind, |kind| matches!(kind, "Container" | "PersistentVolumeClaim" | "Pod"));
    if kind == "PersistentVolumeClaim" && limit.at("min.storage").is_null() && limit.at("max.storage").is_null() {
        limit.field("limits").missing("needs a minimum or a maximum of storage");
    }
    let is_standard: fn(&str) -> bool = match kind {
        "Container" | "Pod" => is_of_container,
        _ => |name| name == "storage" || is_of_quota(name),
    };
    let mut resources = Vec::new();
    for field in ["max", "min", "default", "defaultRequest", "maxLimitRequestRatio"] {
        let amounts = limit.field(field);
        if kind == "Pod" && field.starts_with("default") && amounts.is_set() {
            amounts.forbidden("may not be set when `type` is 'Pod'");
            continue;
        }
        for (name, _) in limit[field].entries() {
            resource_name(amounts.key(name), name, is_standard);
            resources.push(name.as_str());
        }
    }
    resources.sort_unstable();
    resources.dedup();
    resources.into_iter().for_each(|name| bounds(limit, name));
}

fn bounds(limit: At, name: &str) {
    let of = |field: &str| {
        limit[field].get(name).filter(|_| limit["type"] != "Pod" || !field.starts_with("default")).map(amount)
    };
    let ordered = [
        ("min", "max", "min"),
        ("min", "defaultRequest", "defaultRequest"),
        ("defaultRequest", "max", "defaultRequest"),
        ("defaultRequest", "default", "defaultRequest"),
        ("min", "default", "default"),
        ("default", "max", "default"),
    ];
    for (low, high, blamed) in ordered {
        if of(low).zip(of(high)).is_some_and(|(low, high)| low > high) {
            limit.field(blamed).key(name).invalid(format_args!("`{low}` may not be greater than `{high}`"));
        }
    }
    if let Some(ratio) = of("maxLimitRequestRatio") {
        let widest = of("max").zip(of("min")).map(|(max, min)| max as f64 / min as f64);
        if ratio < ONE || widest.is_some_and(|widest| ratio as f64 / ONE as f64 > widest) {
            limit.field("maxLimitRequestRatio").key(name).invalid("must be between 1 and `max` divided by `min`");
        }
    }
    let is_exclusive = name.starts_with("hugepages-") || (name.contains('/') && !name.contains("kubernetes.io/"));
    if is_exclusive && of("default").zip(of("defaultRequest")).is_some_and(|(limit, request)| limit != request) {
        limit.field("defaultRequest").key(name).invalid("must equal `default`: the resource cannot be overcommitted");
    }
}
