//! ResourceSlices, and the taints of devices.
//!
//! Upstream:
//! - `pkg/apis/resource/validation`: `validateResourceSliceSpec`, `validateDevice`, `ValidateDeviceTaintRule`

use super::common::{distinct, optional, repeats, required_enum};
use super::devices::named_items;
use super::storage;
use crate::features::Feature;
use crate::validation::check::Check;
use crate::validation::field::At;
use crate::validation::{names, pod};

pub(super) const TAINT_EFFECTS: [&str; 3] = ["NoExecute", "NoSchedule", "None"];

pub(super) fn pool_name(name: &str) -> Result<(), &'static str> {
    name.split('/').try_for_each(names::dns_subdomain)
}

pub(super) fn slice(check: &Check) {
    let spec = check.object.field("spec");
    storage::driver_name(spec.field("driver"));
    spec.field("pool.name").required_as(pool_name);
    spec.field("pool.generation").not_negative();
    spec.field("pool.resourceSliceCount").positive();
    place(spec);
    if spec["nodeSelector"].is_set() && spec.at("nodeSelector.nodeSelectorTerms").items().len() != 1 {
        spec.field("nodeSelector.nodeSelectorTerms").invalid("must have exactly one term");
    }
    if spec["sharedCounters"].is_set() && spec["devices"].is_set() {
        spec.invalid("only one of `sharedCounters` or `devices` is allowed");
    }
    counter_sets(spec.field("sharedCounters"), "name");
    named_items(spec.field("devices"));
    for at in spec.field("devices").each() {
        device(at);
        if spec["perDeviceNodeSelection"].is_true() {
            place(at);
        } else if ["nodeName", "nodeSelector", "allNodes"].iter().any(|field| at[*field].is_set()) {
            at.invalid("a device says where it is only with perDeviceNodeSelection");
        }
    }
    ["spec.driver", "spec.nodeName", "spec.pool.name"].iter().for_each(|path| check.immutable(path));
}

/// Which nodes a slice or a device can be used from.
fn place(holder: At) {
    holder.if_given("nodeName", |name| name.is(names::dns_subdomain));
    holder.if_given("nodeSelector", pod::node_selector);
    let switches = ["allNodes", "perDeviceNodeSelection"].map(|field| holder.field(field));
    for switch in switches.iter().filter(|switch| switch.is_set() && !switch.is_true()) {
        switch.invalid("must be true or left out");
    }
    let places =
        [!holder["nodeName"].is_zero(), holder["nodeSelector"].is_set(), switches[0].is_true(), switches[1].is_true()];
    match places.into_iter().filter(|is_given| *is_given).count() {
        0 => holder.missing("needs one of `nodeName`, `nodeSelector` and `allNodes`"),
        1 => {}
        _ => holder.invalid("may have only one of `nodeName`, `nodeSelector` and `allNodes`"),
    }
}

fn device(device: At) {
    let (attributes, capacity) = (device.field("attributes"), device.field("capacity"));
    for (name, value) in attributes.entries() {
        let attribute = attributes.key(name);
        attribute_name(attribute, name);
        match value.entries().len() {
            0 if device.server_has(Feature::DeclaredDeviceRules) => attribute.invalid("needs a value"),
            0 => attribute.missing("needs a value"),
            1 => attribute.if_given("version", |version| version.is(semantic_version)),
            _ => attribute.invalid("may have only one value"),
        }
    }
    for (name, amount) in capacity.entries() {
        attribute_name(capacity.key(name), name);
        if amount["requestPolicy"].is_set() && !device["allowMultipleAllocations"].is_true() {
            capacity.key(name).field("requestPolicy").forbidden("allowMultipleAllocations must be true");
        } else if amount["requestPolicy"].is_set() {
            capacity.not_modelled("the validation of a device's requestPolicy");
        }
    }
    device.field("taints").each().for_each(taint);
    device.field("consumesCounters").at_most(2);
    counter_sets(device.field("consumesCounters"), "counterSet");
    binding_conditions(device);
}

fn semantic_version(text: &str) -> Result<(), &'static str> {
    names::ensure(semver::Version::parse(text).is_ok(), "must be a semantic version")
}

/// An identifier, which may follow a domain and a slash.
pub(super) fn attribute_name(at: At, name: &str) {
    let (domain, identifier) = name.split_once('/').map_or((None, name), |(domain, rest)| (Some(domain), rest));
    if identifier.is_empty() || domain == Some("") {
        return at.missing("needs a name, and a domain before any slash");
    }
    if let Some(domain) = domain {
        at.check_text(&domain.to_ascii_lowercase(), names::dns_subdomain);
    }
    at.check_text(identifier, |text| {
        let is_word = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        names::ensure(is_word && !text.starts_with(|first: char| first.is_ascii_digit()), "must be a C identifier")
    });
    if identifier.len() > 32 {
        at.too_long(32);
    }
}

fn counter_sets(sets: At, name_field: &str) {
    repeats(&sets, |set| &set[name_field]).for_each(|set| set.duplicate());
    for set in sets.each() {
        set.field(name_field).required_as(names::dns_label);
        let counters = set.field("counters");
        counters.required();
        counters.entries().iter().for_each(|(name, _)| counters.check_text(name, names::dns_label));
    }
}

pub(super) fn binding_conditions(device: At) {
    let lists = ["bindingConditions", "bindingFailureConditions"].map(|field| device.field(field));
    for (list, other) in [(lists[0], lists[1]), (lists[1], lists[0])] {
        list.at_most(4);
        list.each().for_each(|condition| condition.is(names::qualified_name));
        distinct(list);
        if list.is_zero() && !other.is_zero() {
            list.invalid("conditions and failure conditions go together");
        }
    }
    for condition in lists[1].each().filter(|condition| lists[0].contains(condition.str())) {
        condition.invalid("is among bindingConditions too");
    }
}

fn taint(taint: At) {
    taint.field("key").is(names::qualified_name);
    optional(taint.field("value"), names::label_value);
    required_enum(taint.field("effect"), &TAINT_EFFECTS);
}

pub(super) fn taint_rule(check: &Check) {
    taint(check.object.field("spec.taint"));
    let selector = check.object.field("spec.deviceSelector");
    selector.if_given("driver", storage::driver_name);
    selector.if_given("pool", |pool| pool.required_as(pool_name));
    selector.if_given("device", |device| device.is(names::dns_label));
}
