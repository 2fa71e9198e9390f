//! The ways to build a new object from what is desired and what is live.

use reconcile_sim_apiserver::patch::apply_strategic;
use reconcile_sim_apiserver::{LAST_APPLIED, Resource, Status};
use reconcile_sim_tree::{Value, json, merge_patch};
use sha2::{Digest, Sha256};

use super::Build;
use super::compare::{LABELS_AND_ANNOTATIONS, is_content};

/// The annotation that holds a hash of desired.
pub(super) const HASH: &str = "sim.dev/desired-hash";

pub(super) fn build(how: Build, desired: &Value, live: &Value, resource: &Resource) -> Result<Value, Status> {
    let defaulted = || resource.with_defaults(desired).unwrap_or_else(|_| desired.clone());
    Ok(match how {
        Build::Desired => desired.clone(),
        Build::Merged => {
            let mut merged = desired.clone();
            merged.copy_from(live, "metadata.resourceVersion");
            merge_labels(&mut merged, live, desired);
            merged
        }
        Build::MutatedCopy => mutated_copy(live, desired, desired),
        Build::DefaultedCopy => mutated_copy(live, desired, &defaulted()),
        Build::OwnFields => own_fields(live, desired, resource)?,
        Build::OwnFieldsAndContainers => {
            let mut copy = own_fields(live, desired, resource)?;
            if let Some(spec) = resource.pod_spec_path() {
                let defaulted = defaulted();
                for list in ["containers", "initContainers"] {
                    copy.make(spec).copy_from(defaulted.at(spec), list);
                }
            }
            copy
        }
        Build::WithAdditions => with_additions(desired, live),
    })
}

/// Gives `object` live's labels and annotations, with desired's over them.
fn merge_labels(object: &mut Value, live: &Value, desired: &Value) {
    for path in LABELS_AND_ANNOTATIONS {
        let entries = live.at(path).entries().iter().chain(desired.at(path).entries());
        let merged = Value::map(entries.cloned());
        object.set(path, if merged.is_zero() { None } else { Some(merged) });
    }
}

fn mutated_copy(live: &Value, desired: &Value, content: &Value) -> Value {
    let kept = live.entries().iter().filter(|(key, _)| !is_content(key));
    let replaced = content.entries().iter().filter(|(key, _)| is_content(key));
    let mut copy = Value::map(kept.chain(replaced).cloned());
    merge_labels(&mut copy, live, desired);
    copy
}

fn own_fields(live: &Value, desired: &Value, resource: &Resource) -> Result<Value, Status> {
    let mut fields = desired.clone();
    fields.remove("status");
    if !resource.is_custom() {
        return apply_strategic(live, &fields, &resource.ty);
    }
    let mut copy = live.clone();
    merge_patch::apply(&mut copy, &fields);
    Ok(copy)
}

/// The result of applying to `desired` only the `add` operations of the JSON Patch from it to `live`.
fn with_additions(desired: &Value, live: &Value) -> Value {
    match (desired, live) {
        (Value::Map(_), Value::Map(_)) => {
            let own =
                desired.entries().iter().map(|(key, value)| (key.clone(), with_additions(value, &live[key.as_str()])));
            Value::map(live.entries().iter().cloned().chain(own))
        }
        (Value::List(own), Value::List(held)) => {
            let merged = own.iter().enumerate().map(|(index, item)| with_additions(item, &live[index]));
            Value::list(merged.chain(held.iter().skip(own.len()).cloned()))
        }
        _ => desired.clone(),
    }
}

pub(super) fn hash(desired: &Value) -> String {
    format!("{:x}", Sha256::digest(json::to_go_string(desired)))
}

/// The manifest as kubectl records it, which always has `annotations`, and never the record itself.
pub(super) fn last_applied(desired: &Value) -> String {
    let mut recorded = desired.clone();
    recorded.make("metadata.annotations").make_map().remove(LAST_APPLIED);
    json::to_go_string(&recorded) + "\n"
}
