//! The patch of each write, such that folding a run's patches to one object, from null, gives the object.

use std::collections::HashMap;

use reconcile_sim_apiserver::ObjectId;
use reconcile_sim_simulator::{Stored, WriteRecord};
use reconcile_sim_tree::{List, Value, json_patch_between, tree};

/// After this many writes the whole object is stored too, so that no fold is long.
const WRITES_PER_SNAPSHOT: usize = 64;

/// What the patches so far have told of each object that exists.
#[derive(Clone, Default)]
pub(super) struct Patches(HashMap<ObjectId, Told>);

#[derive(Clone, Default)]
struct Told {
    resource_version: Value,
    writes_since_snapshot: usize,
}

impl Patches {
    /// The patch of the run's next write, and the object after it if a snapshot is due.
    pub(super) fn next(&mut self, write: &WriteRecord) -> (Value, Option<Value>) {
        let id = write.target.id();
        if !write.before.exists() && !write.after.exists() && !write.source.is_log() {
            // A request that could not be read was refused before anyone looked for the object.
            return (List::new().into(), None);
        }
        let told = self.0.remove(&id);

        let patch = if write.source.is_log() {
            // A log comes object by object, so no other one will be written to again.
            self.0.clear();
            logged_patch(write)
        } else {
            let is_told = told.as_ref().is_some_and(|told| told.resource_version == *resource_version(&write.before));
            if write.before.exists() && !is_told { patch_from_scratch(write) } else { own_patch(write) }
        };
        if !write.after.exists() {
            return (patch, None);
        }

        let writes = told.map_or(0, |told| told.writes_since_snapshot) + 1;
        let writes_since_snapshot = writes % WRITES_PER_SNAPSHOT;
        self.0.insert(id, Told { resource_version: resource_version(&write.after).clone(), writes_since_snapshot });
        (patch, (writes_since_snapshot == 0).then(|| write.after.to_value()))
    }
}

fn resource_version(object: &Stored) -> &Value {
    object.body().at("metadata.resourceVersion")
}

/// Null if the log lacks the answer. `before` is the last that the log showed, so these patches always follow on.
fn logged_patch(write: &WriteRecord) -> Value {
    let (before, after) = (write.before.body(), write.after.body());
    if write.refusal.is_none() && write.response.is_null() && before == after {
        return Value::Null;
    }
    json_patch_between(before, after)
}

fn own_patch(write: &WriteRecord) -> Value {
    match (&write.before, &write.after) {
        _ if !write.changed() => List::new().into(),
        (Stored::Held(before), Stored::Held(after)) if before.has_same_managers(after) => {
            json_patch_between(&before.body, &after.body)
        }
        (before, after) => json_patch_between(&before.to_value(), &after.to_value()),
    }
}

/// For an object that the server started with, or that was last written through another API group. It first adds the
/// object as it was. No diff has an `add` at the root, so a reader can tell that from the write's own doing.
fn patch_from_scratch(write: &WriteRecord) -> Value {
    let mut operations = vec![tree!({"op": "add", "path": "", "value": write.before.to_value()})];
    operations.extend_from_slice(own_patch(write).items());
    Value::list(operations)
}
