//! The group `storage.k8s.io`.
//!
//! Upstream:
//! - `pkg/apis/storage/validation`: `ValidateStorageClass`, `ValidateStorageClassUpdate`,
//!   `ValidateVolumeAttributesClass`, `ValidateVolumeAttributesClassUpdate`, `ValidateCSIDriver`,
//!   `ValidateCSIDriverUpdate`, `ValidateCSINode`, `ValidateCSINodeUpdate`, `ValidateCSIStorageCapacity`,
//!   `ValidateCSIStorageCapacityUpdate`, `ValidateVolumeAttachment`, `ValidateVolumeAttachmentUpdate`

use reconcile_sim_tree::Value;

use super::common::{
    at_most_bytes, change_is_forbidden, distinct, distinct_by, immutable_as, optional, optional_enum, repeats,
    require_all,
};
use super::quota;
use crate::features::Feature;
use crate::validation::check::Check;
use crate::validation::field::At;
use crate::validation::{names, selector};

const MAX_PARAMETER_BYTES: usize = 256 << 10;

fn provisioner(text: &str) -> Result<(), &'static str> {
    names::qualified_name(&text.to_ascii_lowercase())
}

pub(in crate::validation) fn driver_name(name: At) {
    if name.required().is_none() && name.server_has(Feature::DeclaredDeviceRules) {
        return;
    }
    name.is(|name| names::dns_subdomain(&name.to_ascii_lowercase()));
    at_most_bytes(name, 63);
}

fn parameters(parameters: At) {
    let entries = parameters.entries();
    if entries.len() > 512 {
        return parameters.too_long(512);
    }
    if parameters.get("").is_some() {
        parameters.invalid("a key may not be empty");
    }
    if entries.iter().map(|(key, value)| key.len() + value.str().len()).sum::<usize>() > MAX_PARAMETER_BYTES {
        parameters.too_long(MAX_PARAMETER_BYTES);
    }
}

pub(super) fn class(check: &Check) {
    let class = check.object;
    class.field("provisioner").required_as(provisioner);
    parameters(class.field("parameters"));
    if !class["reclaimPolicy"].is_zero() {
        class.field("reclaimPolicy").one_of(&["Delete", "Retain"]);
    }
    optional_enum(class.field("volumeBindingMode"), &["Immediate", "WaitForFirstConsumer"]);
    let topologies = class.field("allowedTopologies");
    for term in topologies.each() {
        let expressions = term.field("matchLabelExpressions");
        if expressions.is_null() {
            // The real server finds an empty term equal to the room that it made for the terms to come.
            expressions.duplicate();
        }
        distinct_by(expressions, "key");
        for expression in expressions.each() {
            expression.field("key").is(names::qualified_name);
            expression.field("values").required();
            distinct(expression.field("values"));
        }
    }
    repeats(&topologies, |term| term).for_each(|term| term.field("matchLabelExpressions").duplicate());
    for path in ["parameters", "provisioner", "reclaimPolicy"].into_iter().filter(|path| check.changes(path)) {
        match class.server_has(Feature::StorageClassImmutableFields) {
            true => check.immutable(path),
            false => class.field(path).forbidden(format_args!("updates to {path} are forbidden.")),
        }
    }
    check.immutable("volumeBindingMode");
}

pub(super) fn attributes_class(check: &Check) {
    check.object.field("driverName").required_as(provisioner);
    check.object.field("parameters").required();
    parameters(check.object.field("parameters"));
    ["driverName", "parameters"].iter().for_each(|path| change_is_forbidden(check, path));
}

pub(super) fn driver(check: &Check) {
    let spec = check.object.field("spec");
    optional_enum(spec.field("fsGroupPolicy"), &["File", "None", "ReadWriteOnceWithFSType"]);
    let modes = spec.field("volumeLifecycleModes");
    modes.items().iter().for_each(|mode| modes.holding(mode).one_of(&["Ephemeral", "Persistent"]));
    let requests = spec.field("tokenRequests");
    repeats(&requests, |request| &request["audience"]).for_each(|request| request.field("audience").duplicate());
    for request in requests.each() {
        if let Some(seconds) = request.given("expirationSeconds") {
            seconds.within(600..=1 << 32);
        }
    }
    spec.if_given("nodeAllocatableUpdatePeriodSeconds", |seconds| seconds.within(10..=i64::MAX));
    if let Some(in_secrets) = spec.given("serviceAccountTokenInSecrets").filter(|_| requests.is_zero()) {
        in_secrets.invalid("needs tokenRequests");
    }
    immutable_as(check, "spec.attachRequired", "spec.attachedRequired");
    check.immutable("spec.volumeLifecycleModes");
}

pub(super) fn node(check: &Check) {
    let drivers = check.object.field("spec.drivers");
    distinct_by(drivers, "name");
    let fixed_part = |driver: &Value| {
        let mut fixed = driver.clone();
        fixed
            .make_map()
            .retain(|field, _| field != "allocatable" || !drivers.server_has(Feature::MutableCSINodeAllocatableCount));
        fixed
    };
    for driver in drivers.each() {
        driver_name(driver.field("name"));
        let id = driver.field("nodeID");
        if id.required().is_some() && id.str().len() > 256 {
            id.invalid("must be at most 256 bytes");
        }
        driver.field("allocatable.count").not_negative();
        for key in driver["topologyKeys"].items() {
            driver.holding(key).required();
            driver.check_text(key.str(), names::qualified_name);
        }
        let keys = driver.field("topologyKeys");
        repeats(&keys, |key| key).for_each(|key| driver.holding(key.value).duplicate());
        let held = check.old.unwrap_or_default().at("spec.drivers").items();
        if held.iter().any(|held| held["name"] == driver["name"] && fixed_part(held) != fixed_part(&driver)) {
            drivers.invalid("a driver that is registered cannot be changed");
        }
    }
}

pub(super) fn capacity(check: &Check) {
    selector::label_selector(check.object.field("nodeTopology"));
    check.object.field("storageClassName").is(names::dns_subdomain);
    quota::not_negative(check.object.field("capacity"));
    check.immutable("nodeTopology");
    check.immutable("storageClassName");
}

pub(super) fn attachment(check: &Check) {
    let spec = check.object.field("spec");
    require_all(spec, &["attacher"]);
    spec.field("nodeName").is(names::dns_subdomain);
    let source = spec.field("source");
    match (source.given("persistentVolumeName"), source.given("inlineVolumeSpec")) {
        (None, None) => source.missing("needs persistentVolumeName or inlineVolumeSpec"),
        (Some(_), Some(_)) => source.forbidden("give persistentVolumeName or inlineVolumeSpec, not both"),
        (Some(name), None) => drop(name.required()),
        (None, Some(inline)) => require_all(inline, &["accessModes", "csi"]),
    }
    if check.old.is_none() {
        driver_name(spec.field("attacher"));
        optional(source.field("persistentVolumeName"), names::dns_subdomain);
    }
    check.immutable("spec");
}
