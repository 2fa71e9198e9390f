//! The group `resource.k8s.io`: required fields, names and what cannot change.
//!
//! Upstream:
//! - `pkg/apis/resource/validation`: `ValidateDeviceClass`, `ValidateResourceClaim`, `ValidateResourceClaimUpdate`,
//!   `ValidateResourceClaimStatusUpdate`, `ValidateResourceClaimTemplate`, `ValidateResourceClaimTemplateUpdate`,
//!   `ValidateResourceSlice`, `ValidateResourceSliceUpdate`

use reconcile_sim_tree::Value;

use super::common::{distinct, optional, repeats, require_all, required_enum};
use super::device_slice::{TAINT_EFFECTS, attribute_name, binding_conditions, pool_name};
use super::storage;
use crate::cel::{Scope, Type};
use crate::features::Feature;
use crate::validation::check::Check;
use crate::validation::conditions::conditions;
use crate::validation::expression;
use crate::validation::field::At;
use crate::validation::{metadata, names, pod};

fn selectors(selectors: At) {
    for selector in selectors.each() {
        match selector.given("cel") {
            Some(cel) if cel["expression"].str().trim().is_empty() => cel.field("expression").invalid("is empty"),
            Some(cel) => {
                let scope = Scope::of_device(cel.kubernetes().minor());
                expression::check(cel.field("expression"), &scope, &[Type::named("bool"), Type::Dyn]);
            }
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

pub(super) fn named_items(list: At) {
    list.each().for_each(|item| item.field("name").is(names::dns_label));
    repeats(&list, |item| &item["name"]).for_each(|item| {
        if list.server_has(Feature::DeclaredDeviceRules) { item.duplicate() } else { item.field("name").duplicate() }
    });
}

pub(super) fn class(check: &Check) {
    selectors(check.object.field("spec.selectors"));
    configurations(check.object.field("spec.config"));
    check.object.if_given("spec.extendedResourceName", |name| name.is(pod::extended_resource));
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
        match constraint.given("matchAttribute").or(constraint.given("distinctAttribute")) {
            Some(name) if !name.str().contains('/') && !name.is_zero() => name.invalid("must have a domain"),
            Some(name) => attribute_name(name, name.str()),
            None if spec.server_has(Feature::DRAConsumableCapacity) => {
                constraint.missing("a constraint needs an attribute")
            }
            None => constraint.field("matchAttribute").missing("a constraint needs an attribute"),
        }
    }
    spec.field("devices.config").each().for_each(|config| request_names(config.field("requests"), &requests));
    configurations(spec.field("devices.config"));
}

/// Each name is that of a request, or of a request and one of its choices with a slash between them.
fn request_names(list: At, requests: &Value) {
    distinct(list);
    list.each().for_each(|reference| request_name(reference, requests));
}

fn request_name(reference: At, requests: &Value) {
    let found = reference.str().split('/').try_fold(requests, |among, name| {
        among.items().iter().find(|request| request["name"] == name).map(|request| &request["firstAvailable"])
    });
    if found.is_none() {
        reference.invalid("must name a request of this claim");
    }
}

fn tolerations(tolerations: At) {
    for toleration in tolerations.each() {
        optional(toleration.field("key"), names::qualified_name);
        required_enum(toleration.field("operator"), &["Equal", "Exists"]);
        match toleration["operator"].str() {
            "Exists" => toleration.if_given("value", |value| value.invalid("must be empty for the operator Exists")),
            "Equal" => optional(toleration.field("value"), names::label_value),
            _ => {}
        }
        toleration.if_given("effect", |effect| effect.one_of(&TAINT_EFFECTS));
    }
}

fn device_request(request: At) {
    request.field("deviceClassName").required_as(names::dns_subdomain);
    selectors(request.field("selectors"));
    tolerations(request.field("tolerations"));
    match request["allocationMode"].str() {
        "All" => request.field("count").within(0..=0),
        "ExactCount" => request.field("count").positive(),
        _ => request.field("allocationMode").one_of(&["All", "ExactCount"]),
    }
}

pub(super) fn claim(check: &Check) {
    if check.old.is_none() || !check.object.server_has(Feature::DeclaredDeviceRules) {
        claim_spec(check.object.field("spec"));
    }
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
    let (requests, results) = (check.object.at("spec.devices.requests"), status.field("allocation.devices.results"));
    for result in results.each() {
        request_name(result.field("request"), requests);
        device_id(result);
        tolerations(result.field("tolerations"));
        binding_conditions(result);
    }
    for config in status.field("allocation.devices.config").each() {
        required_enum(config.field("source"), &["FromClaim", "FromClass"]);
        request_names(config.field("requests"), requests);
    }
    configurations(status.field("allocation.devices.config"));
    status.field("reservedFor").each().for_each(|user| require_all(user, &["resource", "name", "uid"]));
    for device in status.field("devices").each() {
        device_id(device);
        let is_same =
            |result: &Value| ["driver", "pool", "device", "shareID"].iter().all(|it| result[*it] == device[*it]);
        if !results.items().iter().any(is_same) {
            device.invalid("must be an allocated device in the claim");
        }
        conditions(device.field("conditions"));
    }
}

fn device_id(device: At) {
    storage::driver_name(device.field("driver"));
    device.field("pool").required_as(pool_name);
    device.field("device").is(names::dns_label);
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
