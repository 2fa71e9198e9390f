//! Reading what all objects have in common.

use reconcile_sim_apiserver::{Selector, Target};
use reconcile_sim_tree::Value;
use sha2::{Digest, Sha256};

pub(super) fn name(object: &Value) -> &str {
    object.at("metadata.name").str()
}

pub(super) fn namespace(object: &Value) -> &str {
    object.at("metadata.namespace").str()
}

pub(super) fn uid(object: &Value) -> &str {
    object.at("metadata.uid").str()
}

pub(super) fn labels(object: &Value) -> &Value {
    object.at("metadata.labels")
}

pub(super) fn owner_references(object: &Value) -> &[Value] {
    object.at("metadata.ownerReferences").items()
}

/// The reference to the owner that manages the object.
pub(super) fn controller_of(object: &Value) -> Option<&Value> {
    owner_references(object).iter().find(|reference| reference["controller"].is_true())
}

pub(super) fn is_terminating(object: &Value) -> bool {
    object.at("metadata.deletionTimestamp").is_set()
}

pub(super) fn has_finalizer(object: &Value, finalizer: &str) -> bool {
    object.at("metadata.finalizers").contains(finalizer)
}

/// The condition of this type, or null.
pub(super) fn condition<'a>(object: &'a Value, name: &str) -> &'a Value {
    object.at("status.conditions").items().iter().find(|condition| condition["type"] == name).unwrap_or_default()
}

pub(super) fn is_true(object: &Value, name: &str) -> bool {
    condition(object, name)["status"] == "True"
}

/// The object's kind, or `""` if it is in none of the groups that the controllers know. A CRD may reuse a kind's name.
pub(super) fn built_in_kind(object: &Value) -> &str {
    match object["apiVersion"].str() {
        "v1" | "apps/v1" | "batch/v1" | "discovery.k8s.io/v1" | "storage.k8s.io/v1" | "apiextensions.k8s.io/v1" => {
            object["kind"].str()
        }
        _ => "",
    }
}

pub(super) fn target(api_version: &str, kind: &str, namespace: &str, name: &str) -> Target {
    Target { api_version: api_version.into(), kind: kind.into(), namespace: namespace.into(), name: name.into() }
}

/// These two kinds have a plain map of labels where the others have a `LabelSelector`.
fn selects_by_map(object: &Value) -> bool {
    matches!(built_in_kind(object), "Service" | "ReplicationController")
}

/// The labels that a workload or a Service requires, leaving out its expressions.
pub(super) fn required_labels(object: &Value) -> &Value {
    object.at(if selects_by_map(object) { "spec.selector" } else { "spec.selector.matchLabels" })
}

/// What a workload or a Service selects. None stands for nothing.
pub(super) fn selector(object: &Value) -> Option<Selector> {
    let selector = object.at("spec.selector");
    if selector.is_zero() {
        None
    } else if selects_by_map(object) {
        Some(Selector::of_labels(selector))
    } else {
        Selector::of(selector)
    }
}

/// A hash for a name or a label. It has the length and the symbols of `controller.ComputeHash`, but not its value.
pub(super) fn short_hash(text: &str) -> String {
    const SYMBOLS: &[u8; 10] = b"456789bcdf";
    let digest = Sha256::digest(text);
    let number = u32::from_be_bytes([digest[0], digest[1], digest[2], digest[3]]);
    number.to_string().bytes().map(|digit| char::from(SYMBOLS[usize::from(digit - b'0')])).collect()
}

/// `prefix` and `suffix`, with as much cut from the prefix as a name's limit of 253 bytes needs.
pub(super) fn name_with_suffix(prefix: &str, suffix: &str) -> String {
    format!("{}{suffix}", &prefix[..prefix.floor_char_boundary(253 - suffix.len())])
}
