//! A HorizontalPodAutoscaler. Faults have v2's paths, whichever version was sent.
//!
//! Upstream:
//! - `pkg/apis/autoscaling/validation`: `ValidateHorizontalPodAutoscaler`, `ValidateHorizontalPodAutoscalerUpdate`,
//!   `ValidateHorizontalPodAutoscalerStatusUpdate`

use crate::conversion;
use crate::features::Feature;
use crate::quantity::Quantity;
use crate::validation::check::Check;
use crate::validation::field::At;
use crate::validation::{names, pod};

/// A metric's type, and the field that goes with it.
const SOURCES: [(&str, &str); 5] = [
    ("Object", "object"),
    ("External", "external"),
    ("Pods", "pods"),
    ("Resource", "resource"),
    ("ContainerResource", "containerResource"),
];

pub(super) fn autoscaler(check: &Check) {
    let is_v1 = check.resource.api_version == "autoscaling/v1";
    let v2 = if is_v1 { conversion::convert(&check.object, "autoscaling/v2") } else { check.object.value.clone() };
    let spec = check.object.field("spec").holding(&v2["spec"]);
    let (least, most) = (spec.field("minReplicas"), spec.field("maxReplicas"));
    if spec.server_has(Feature::HPAScaleToZero) {
        least.not_negative()
    } else {
        least.positive()
    }
    most.given_or_required(|most| most.positive());
    if most.int() < least.int() {
        most.invalid("must not be less than minReplicas");
    }
    let target = spec.field("scaleTargetRef");
    reference(target);
    let has_group = target["apiVersion"].str().split_once('/').is_some_and(|(group, _)| !group.is_empty());
    if !has_group
        && target.server_has(Feature::CheckedScaleTargetGroup)
        && target["kind"] != "ReplicationController"
        && (check.old.is_none() || check.changes("spec.scaleTargetRef"))
    {
        target.field("apiVersion").invalid("must name an API group, as apps/v1 does");
    }
    let metrics = spec.field("metrics");
    metrics.each().for_each(metric);
    if least.int() == 0 && !metrics.items().iter().any(|metric| matches!(metric["type"].str(), "Object" | "External")) {
        metrics.forbidden("scaling to zero needs an Object or External metric");
    }
    spec.if_given("behavior.scaleUp", scaling_rules);
    spec.if_given("behavior.scaleDown", scaling_rules);
}

fn reference(reference: At) {
    if reference["apiVersion"].str().matches('/').count() > 1 && reference.server_has(Feature::CheckedScaleTargetGroup)
    {
        reference.field("apiVersion").invalid("must be GROUP/VERSION");
    }
    reference.field("kind").required_as(names::path_segment);
    reference.field("name").required_as(names::path_segment);
}

fn metric(metric: At) {
    let kind = metric.field("type");
    if kind.is_zero() {
        kind.missing("name the metric's source");
    }
    kind.one_of(&SOURCES.map(|(kind, _)| kind));
    let expected = SOURCES.into_iter().find(|(known, _)| *kind == *known).map(|(_, field)| field);
    if let Some(absent) = expected.filter(|field| metric[*field].is_null()) {
        metric.field(absent).missing(format_args!("the type {} needs it", kind.str()));
    }
    let given = || SOURCES.into_iter().map(|(_, field)| field).filter(|field| metric[*field].is_set());
    if let Some(first) = given().next() {
        source(metric.field(first), first);
    }
    if given().count() > 1 {
        for extra in given().filter(|field| Some(*field) != expected) {
            metric.field(extra).forbidden("only the source that the type names may be set");
        }
    }
}

fn source(source: At, kind: &str) {
    let target = source.field("target");
    let has = |field: &str| target[field].is_set();
    metric_target(target);
    if matches!(kind, "resource" | "containerResource") {
        source.field("name").required();
        match (has("averageUtilization"), has("averageValue")) {
            (false, false) => target.field("averageUtilization").missing("set averageUtilization or averageValue"),
            (true, true) => target.field("averageValue").forbidden("may not be set together with averageUtilization"),
            _ => {}
        }
    } else {
        source.field("metric.name").required_as(names::path_segment);
        if !has("averageValue") && (kind == "pods" || !has("value")) {
            target.field("averageValue").missing("the metric needs a target");
        }
    }
    match kind {
        "object" => reference(source.field("describedObject")),
        "containerResource" => {
            source.field("container").required_as(names::dns_label);
            if !source["name"].is_zero() {
                source.field("name").is(pod::container_resource);
            }
        }
        "external" if has("value") && has("averageValue") => {
            target.field("value").forbidden("may not be set together with averageValue");
        }
        _ => {}
    }
}

fn metric_target(target: At) {
    let kind = target.field("type");
    kind.required();
    if !matches!(kind.str(), "Utilization" | "Value" | "AverageValue") {
        kind.invalid("must be Utilization, Value or AverageValue");
    }
    for field in ["value", "averageValue"] {
        if Quantity::parse(target[field].str()).is_some_and(|amount| amount.nanos() <= 0) {
            target.field(field).invalid("must be greater than 0");
        }
    }
    target.if_given("averageUtilization", |percent| percent.positive());
}

fn scaling_rules(rules: At) {
    rules.field("stabilizationWindowSeconds").within(0..=3600);
    rules.if_given("selectPolicy", |policy| policy.one_of(&["Max", "Min", "Disabled"]));
    if rules["tolerance"].str().starts_with('-') {
        rules.field("tolerance").invalid("must be greater than or equal to 0");
    }
    rules.field("policies").required();
    for policy in rules.field("policies").each() {
        policy.field("type").one_of(&["Pods", "Percent"]);
        policy.field("value").positive();
        policy.field("periodSeconds").within(1..=1800);
    }
}

pub(super) fn status(check: &Check) {
    check.object.field("status.currentReplicas").not_negative();
    check.object.field("status.desiredReplicas").not_negative();
    check.object.field("status.conditions").each().for_each(|it| it.field("observedGeneration").not_negative());
}
