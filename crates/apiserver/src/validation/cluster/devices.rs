//! The group `resource.k8s.io`: required fields, names and what cannot change.
//!
//! Upstream:
//! - `pkg/apis/resource/validation`: `ValidateDeviceClass`, `ValidateResourceClaim`, `ValidateResourceClaimUpdate`,
//!   `ValidateResourceClaimStatusUpdate`, `ValidateResourceClaimTemplate`, `ValidateResourceClaimTemplateUpdate`,
//!   `ValidateResourceSlice`, `ValidateResourceSliceUpdate`

use reconcile_sim_tree::Value;

use super::common::{distinct, optional, repeats};
use super::{storage, webhook};
use crate::validation::check::Check;
use crate::validation::field::At;
use crate::validation::{metadata, names, pod};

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
    for constraint in spec.field("devices.constraints").each() {
        request_names(constraint.field("requests"), &requests);
        match constraint.given("matchAttribute") {
            Some(name) if !name.str().contains('/') && !name.is_zero() => name.invalid("must have a domain"),
            Some(_) => {}
            None => constraint.field("matchAttribute").missing("a constraint needs an attribute"),
        }
    }
    spec.field("devices.config").each().for_each(|config| request_names(config.field("requests"), &requests));
    configurations(spec.field("devices.config"));
}

/// Each name is that of a request, or of a request and one of its choices with a slash between them.
fn request_names(list: At, requests: &Value) {
    distinct(list);
    for reference in list.each() {
        let found = reference.str().split('/').try_fold(requests, |among, name| {
            among.items().iter().find(|request| request["name"] == name).map(|request| &request["firstAvailable"])
        });
        if found.is_none() {
            reference.invalid("must name a request of this claim");
        }
    }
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

pub(super) fn claim_status(check: &Check) {
    let status = check.object.field("status");
    status.if_given("allocation.nodeSelector", pod::node_selector);
    if status["allocation"].is_null() {
        status.if_given("reservedFor", |users| users.forbidden("may not be set before the claim is allocated"));
    } else if check.was("status.allocation").is_set() {
        check.immutable("status.allocation");
    }
}

pub(super) fn claim_template(check: &Check) {
    metadata::labels(check.object.field("spec.metadata.labels"));
    metadata::annotations(check.object.field("spec.metadata.annotations"));
    for field in ["name", "generateName", "namespace", "finalizers", "ownerReferences"] {
        check.object.field("spec.metadata").if_given(field, |field| field.forbidden("may not be set in a template"));
    }
    if check.object.at("spec.metadata.uid").is_set() {
        check.object.field("spec.metadata.uID").forbidden("may not be set in a template");
    }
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
    spec.if_given("nodeSelector", pod::node_selector);
    if spec["nodeSelector"].is_set() && spec.at("nodeSelector.nodeSelectorTerms").items().len() != 1 {
        spec.field("nodeSelector.nodeSelectorTerms").invalid("must have exactly one term");
    }
    named_items(spec.field("devices"));
    for device in spec.field("devices").each() {
        let attributes = device.field("attributes");
        for (name, value) in attributes.entries() {
            match value.entries().len() {
                0 => attributes.key(name).missing("needs a value"),
                1 => {}
                _ => attributes.key(name).invalid("may have only one value"),
            }
        }
    }
    ["spec.driver", "spec.nodeName", "spec.pool.name"].iter().for_each(|path| check.immutable(path));
}
