//! Patches whose type the log does not give, and patches for writes that were not patches.

use reconcile_sim_apiserver::patch::{apply_json_patch, apply_strategic, three_way_strategic};
use reconcile_sim_apiserver::{LAST_APPLIED, Resource, Verb};
use reconcile_sim_simulator::WriteRecord;
use reconcile_sim_tree::{Value, merge_patch};

/// What ties a patch to the cluster that it was sent to.
const CLUSTER_BOUND_FIELDS: [&str; 5] = ["resourceVersion", "uid", "managedFields", "creationTimestamp", "generation"];

pub(super) struct Patch {
    pub(super) verb: Verb,
    pub(super) body: Value,
}

impl Patch {
    /// The patch in a request, as the type that best explains the answer.
    pub(super) fn sent(record: &WriteRecord, before: &Value, resource: &Resource) -> Self {
        let mut body = record.request.clone();
        if body.is_list() {
            let is_bound =
                |path: &str| CLUSTER_BOUND_FIELDS.iter().any(|field| path.starts_with(&format!("/metadata/{field}")));
            let operations = body.items().iter().filter(|operation| !is_bound(operation["path"].str()));
            return Self { verb: Verb::JsonPatch, body: Value::list(operations) };
        }
        if let Some(metadata) = body.get_mut("metadata") {
            metadata.make_map().retain(|key, _| !CLUSTER_BOUND_FIELDS.contains(&key));
        }
        if let Some(annotations) = body.at_mut("metadata.annotations") {
            annotations.remove(LAST_APPLIED);
        }
        let [strategic, merge] = [Verb::StrategicPatch, Verb::MergePatch].map(|verb| Self { verb, body: body.clone() });
        let Some(result) = strategic.applied_to(before, resource) else { return merge };
        let types_differ = merge.applied_to(before, resource).as_ref() != Some(&result);
        if !resource.is_custom() && types_differ && lists_are_as_long(&result, &record.response) {
            strategic
        } else {
            merge
        }
    }

    /// The patch that changes only what differs.
    pub(super) fn between(before: &Value, after: &Value, resource: &Resource) -> Self {
        let merge = merge_patch::between(before, after);
        match three_way_strategic(before, after, before, &resource.ty) {
            Ok(body) if !resource.is_custom() && body != merge => Self { verb: Verb::StrategicPatch, body },
            _ => Self { verb: Verb::MergePatch, body: merge },
        }
    }

    pub(super) fn applied_to(&self, object: &Value, resource: &Resource) -> Option<Value> {
        match self.verb {
            Verb::JsonPatch => apply_json_patch(object, &self.body).ok(),
            Verb::StrategicPatch => apply_strategic(object, &self.body, &resource.ty).ok(),
            _ => {
                let mut object = object.clone();
                merge_patch::apply(&mut object, &self.body);
                Some(object)
            }
        }
    }
}

/// Defaults may tell a guess from the answer, but only a wrong guess changes the length of a list.
fn lists_are_as_long(guess: &Value, answer: &Value) -> bool {
    let mut items = guess.items().iter().zip(answer.items());
    (!answer.is_list() || guess.items().len() == answer.items().len())
        && items.all(|(guess, answer)| lists_are_as_long(guess, answer))
        && guess.entries().iter().all(|(key, guess)| lists_are_as_long(guess, &answer[key.as_str()]))
}
