//! What `kubectl get --watch` prints: objects, with no time and no writer but those in their managedFields.

use jiff::Timestamp;
use reconcile_sim_apiserver::{Catalog, Kubernetes, Target, Verb};
use reconcile_sim_simulator::log::manager_of_change;
use reconcile_sim_simulator::{Action, Source, WriteRecord};
use reconcile_sim_tree::{Text, Value};

/// The latest time that the object records.
pub(super) fn time_of(object: &Value) -> Option<Timestamp> {
    let metadata = &object["metadata"];
    let times = metadata["managedFields"].items().iter().map(|entry| &entry["time"]);
    times.chain([&metadata["creationTimestamp"]]).filter_map(|time| time.str().parse().ok()).max()
}

/// `before` is the object as the watch last showed it, or null. The time is left to the caller.
pub(super) fn record(is_deleted: bool, object: Value, before: &Value, target: Target) -> WriteRecord {
    let is_same_object = before.is_set() && before.at("metadata.uid") == object.at("metadata.uid");
    let (manager, subresource) = if is_deleted {
        (Text::default(), Text::default())
    } else if is_same_object {
        manager_of_change(before, &object, &Catalog::of(Kubernetes::latest()))
    } else {
        (first_manager(&object), Text::default())
    };
    WriteRecord {
        writer: manager.clone(),
        manager,
        action: if is_deleted { Action::Known(Verb::Delete) } else { Action::Change },
        target,
        subresource,
        status: 200,
        response: object,
        source: Source::Watch,
        ..WriteRecord::default()
    }
}

/// Who most likely made an object that is seen for the first time: the manager with the most fields outside its status.
fn first_manager(object: &Value) -> Text {
    let entries = object.at("metadata.managedFields").items().iter().filter(|entry| entry["subresource"].is_zero());
    entries.max_by_key(|entry| entry["fieldsV1"].to_string().len()).unwrap_or_default()["manager"].str().into()
}
