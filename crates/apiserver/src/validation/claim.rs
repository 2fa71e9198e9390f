//! A PersistentVolumeClaim, whose spec also appears in ephemeral volumes and StatefulSets.
//!
//! Upstream:
//! - `pkg/apis/core/validation`: `ValidatePersistentVolumeClaim`, `ValidatePersistentVolumeClaimSpec`,
//!   `ValidatePersistentVolumeClaimUpdate`, `ValidatePersistentVolumeClaimStatusUpdate`, `validateDataSource`,
//!   `validateDataSourceRef`

use reconcile_sim_tree::Value;

use super::check::Check;
use super::field::At;
use super::names;
use super::selector::label_selector;
use crate::features::Feature;
use crate::quantity::Quantity;

const STORAGE: &str = "resources.requests.storage";
const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";
const RESIZE_STATES: [&str; 5] = [
    "ControllerResizeInProgress",
    "ControllerResizeInfeasible",
    "NodeResizeInProgress",
    "NodeResizeInfeasible",
    "NodeResizePending",
];

pub(super) fn claim(check: &Check) {
    spec(check.object.field("spec"));
    if let Some(old) = check.old {
        update(check, old);
    }
}

pub(super) fn spec(spec: At) {
    let modes = spec.field("accessModes");
    modes.required();
    let shared = ["ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce"];
    for mode in modes.items().iter().filter(|mode| *mode != "ReadWriteOncePod") {
        modes.holding(mode).one_of(&shared);
    }
    if modes.contains("ReadWriteOncePod") && shared.iter().any(|mode| modes.contains(mode)) {
        modes.forbidden("ReadWriteOncePod excludes the other modes");
    }
    spec.if_given("selector", label_selector);
    match Quantity::parse(spec.at(STORAGE).str()) {
        None => spec.field("resources").key("storage").missing("request some storage"),
        Some(size) if size.nanos() <= 0 => spec.field("resources").key("storage").invalid("must be greater than 0"),
        Some(_) => {}
    }
    for class in ["storageClassName", "volumeAttributesClassName"] {
        if !spec[class].is_zero() {
            spec.field(class).is(names::dns_subdomain);
        }
    }
    spec.if_given("volumeMode", |mode| mode.one_of(&["Block", "Filesystem"]));
    spec.if_given("dataSource", data_source);
    spec.if_given("dataSourceRef", data_source);
    let (source, reference) = (&spec["dataSource"], &spec["dataSourceRef"]);
    if source.is_set() && reference.is_set() && source != reference {
        spec.invalid("dataSource must match dataSourceRef");
    }
}

fn data_source(source: At) {
    source.field("name").required();
    source.field("kind").required();
    if !source["apiGroup"].is_zero() {
        source.field("apiGroup").is(names::dns_subdomain);
    } else if source["kind"] != "PersistentVolumeClaim" {
        source.invalid("without an apiGroup, the kind must be PersistentVolumeClaim");
    }
}

fn update(check: &Check, old: &Value) {
    let (spec, old_spec) = (check.object.field("spec"), &old["spec"]);
    // The new spec, with every change that is allowed undone.
    let mut rest = spec.value.clone();
    if old_spec["volumeName"].is_zero() {
        rest.copy_from(old_spec, "volumeName");
    }
    let annotations = check.object.field("metadata.annotations");
    let (annotated, was_annotated) =
        (&annotations[CLASS_ANNOTATION], &old.at("metadata.annotations")[CLASS_ANNOTATION]);
    let gains_class = old_spec["storageClassName"].is_null()
        && spec["storageClassName"].is_set()
        && (was_annotated.is_null() || *was_annotated == spec["storageClassName"]);
    if gains_class {
        rest.remove("storageClassName");
    }
    if annotated.str() != was_annotated.str() && !(gains_class && was_annotated.is_set() && annotated.is_null()) {
        annotations.field(CLASS_ANNOTATION).invalid_value("field is immutable");
    }
    if check.object.at("status.phase") == "Bound" {
        rest.copy_from(old_spec, STORAGE);
        rest.copy_from(old_spec, "volumeAttributesClassName");
    }
    if !check.resource.ty.at("spec").same_meaning(&rest, old_spec) {
        spec.forbidden(
            "spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims",
        );
    }
    let size = |value: &Value| Quantity::parse(value.str()).or_else(|| Quantity::parse("0"));
    let request = size(spec.at(STORAGE));
    if request < size(old_spec.at(STORAGE)) && request <= size(old.at("status.capacity.storage")) {
        spec.field(STORAGE).forbidden("must stay above status.capacity when it is lowered");
    }
    if check.changes("spec.volumeMode") {
        check.object.field("volumeMode").invalid("field is immutable");
    }
    let loses_class = spec["volumeAttributesClassName"].is_zero() && check.changes("spec.volumeAttributesClassName");
    if loses_class && old.at("status.currentVolumeAttributesClassName").is_set() {
        spec.field("volumeAttributesClassName").forbidden("cannot be removed once it has been applied");
    }
}

pub(super) fn status(check: &Check) {
    let mut resizes = check.object.field("status.allocatedResourceStatuses");
    if !resizes.server_has(Feature::PluralResizeStatusPath) {
        resizes = check.object.field("status.allocatedResourceStatus").holding(resizes.value);
    }
    for (name, state) in resizes.entries() {
        if !name.contains('/') {
            resizes.holding(&name.clone().into()).one_of(&["storage"]);
        }
        resizes.holding(state).one_of(&RESIZE_STATES);
    }
    for list in ["status.capacity", "status.allocatedResources"] {
        let amounts = check.object.field(list);
        for (name, _) in amounts.entries().iter().filter(|(_, amount)| amount.str().starts_with('-')) {
            amounts.key(name).invalid("must not be negative");
        }
    }
}
