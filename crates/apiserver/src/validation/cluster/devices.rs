//! The group `resource.k8s.io`: required fields, names and what cannot change.

use super::{optional, repeats, storage, webhook};
use crate::validation::field::At;
use crate::validation::{Check, metadata, names};

fn selectors(selectors: At) {
    for selector in selectors.each() {
        match selector.given("cel") {
            Some(cel) if cel["expression"].str().trim().is_empty() => cel.field("expression").invalid("is empty"),
            Some(cel) => webhook::expression(cel.field("expression")),
            None => selector.field("cel").missing("a selector needs an expression"),
        }
    }
}

fn configurations(configurations: At) {
    for configuration in configurations.each() {
        if let Some(opaque) = configuration.field("opaque").required() {
            storage::driver_name(opaque.field("driver"));
            let parameters = opaque.field("parameters");
            if parameters.is_null() {
                parameters.missing("must be a JSON object");
            } else if !parameters.is_map() {
                parameters.invalid("must be a JSON object");
            }
        }
    }
}

fn named_items(list: At) {
    list.each().for_each(|item| item.field("name").is(names::dns_label));
    repeats(&list, |item| &item["name"]).for_each(|item| item.field("name").duplicate());
}

pub(super) fn class(check: &Check) {
    selectors(check.object.field("spec.selectors"));
    configurations(check.object.field("spec.config"));
}

fn claim_spec(spec: At) {
    let requests = spec.field("devices.requests");
    named_items(requests);
    for request in requests.each() {
        match (request.given("exactly"), request.given("firstAvailable")) {
            (None, None) => request.missing("needs `exactly` or `firstAvailable`"),
            (Some(_), Some(_)) => request.invalid("give `exactly` or `firstAvailable`, not both"),
            (Some(exact), None) => device_request(exact),
            (None, Some(choices)) => {
                named_items(choices);
                choices.each().for_each(device_request);
            }
        }
    }
    for constraint in spec.field("devices.constraints").each().filter(|each| each["matchAttribute"].is_null()) {
        constraint.field("matchAttribute").missing("a constraint needs an attribute");
    }
    configurations(spec.field("devices.config"));
}

fn device_request(request: At) {
    request.field("deviceClassName").required_as(names::dns_subdomain);
    selectors(request.field("selectors"));
    match request["allocationMode"].str() {
        "All" => request.field("count").within(0..=0),
        "ExactCount" => request.field("count").positive(),
        _ => request.field("allocationMode").one_of(&["All", "ExactCount"]),
    }
}

pub(super) fn claim(check: &Check) {
    claim_spec(check.object.field("spec"));
    check.immutable("spec");
}

pub(super) fn claim_template(check: &Check) {
    metadata::labels(check.object.field("spec.metadata.labels"));
    metadata::annotations(check.object.field("spec.metadata.annotations"));
    claim_spec(check.object.field("spec.spec"));
    check.immutable("spec");
}

pub(super) fn slice(check: &Check) {
    let spec = check.object.field("spec");
    storage::driver_name(spec.field("driver"));
    spec.field("pool.name").required_as(|name| name.split('/').try_for_each(names::dns_subdomain));
    spec.field("pool.generation").not_negative();
    spec.field("pool.resourceSliceCount").positive();
    optional(spec.field("nodeName"), names::dns_subdomain);
    if spec["allNodes"].is_set() && !spec["allNodes"].is_true() {
        spec.field("allNodes").invalid("must be true or left out");
    }
    let places = [!spec["nodeName"].is_zero(), spec["nodeSelector"].is_set(), spec["allNodes"].is_true()];
    match places.into_iter().filter(|is_given| *is_given).count() {
        0 => spec.missing("needs one of `nodeName`, `nodeSelector` and `allNodes`"),
        1 => {}
        _ => spec.invalid("may have only one of `nodeName`, `nodeSelector` and `allNodes`"),
    }
    named_items(spec.field("devices"));
    ["spec.driver", "spec.nodeName", "spec.pool.name"].iter().for_each(|path| check.immutable(path));
}
