//! `converge`: a three-way merge on the client, checked by a dry run, and written under the optimistic lock.
//!
//! It keeps nothing in memory, and uses only get, create and update. `docs/converge.md` says why each step is there.

mod merge;
mod repair;

use base64::Engine;
use reconcile_sim_apiserver::{Object, Resource, Status, Verb};
use reconcile_sim_tree::json::{self, Repeats};
use reconcile_sim_tree::{FieldPath, Value};

use self::merge::{Merge, outline};
use super::{Client, SendOptions, Strategy};
use crate::fields::{Difference, Node, judged};

/// The annotation that names the fields which were wanted at the last write. It holds no values but list keys.
const RECORD: &str = "sim.dev/wanted-fields";

pub(super) struct Converge;

impl Strategy for Converge {
    fn reconcile(&mut self, client: &mut dyn Client, desired: &Value) -> Result<(), Status> {
        let (live, Some(resource)) = (client.get()?, client.resource()) else {
            return client.send(Verb::Create, desired.clone(), SendOptions::default()).map(drop);
        };
        let desired = as_stored(desired, &resource);
        let wanted = judged(&desired);
        let wanted = Node { value: &wanted, ty: &resource.ty };
        let with_record = |mut object: Value| {
            object.make("metadata.annotations").insert(RECORD, outline(wanted).to_string());
            object
        };
        let Some(live) = live else {
            let created = client.send(Verb::Create, with_record(desired.clone()), SendOptions::default())?;
            return check_kept(wanted, &created);
        };

        let previous =
            json::parse(live.body.at("metadata.annotations")[RECORD].str(), Repeats::Replace).unwrap_or_default().value;
        let merged = Merge { live: &live }.node(wanted, &previous, &live.body, &mut FieldPath::default());
        let merged = with_record(merged);
        if merged == live.body {
            return Ok(());
        }
        let (new, preview) = repair::until_accepted(client, &merged, wanted)?;
        if judged(&preview.body) != judged(&live.body) && !is_only_admission(client, &live, &preview) {
            client.send(Verb::Update, new, SendOptions::default())?;
        }
        check_kept(wanted, &preview)
    }
}

/// A webhook that came after the last write changes any update, even one that asks for nothing. A new spec may
/// restart pods, which a better record alone is not worth.
fn is_only_admission(client: &mut dyn Client, live: &Object, preview: &Object) -> bool {
    let content = |object: &Object| {
        let mut content = judged(&object.body);
        content.make("metadata.annotations").make_map().remove(RECORD);
        content
    };
    let dry_run = SendOptions { dry_run: true, ..SendOptions::default() };
    if content(preview)["spec"] == content(live)["spec"] {
        return false;
    }
    let Ok(unchanged) = client.send(Verb::Update, live.body.clone(), dry_run) else { return false };
    content(&unchanged) == content(preview)
}

/// The server keeps some fields under a second name, and a merge must see them under the names that live has.
fn as_stored(desired: &Value, resource: &Resource) -> Value {
    let mut desired = desired.clone();
    if resource.is("Secret") {
        for (key, text) in desired.remove("stringData").unwrap_or_default().entries() {
            desired.make("data").insert(key, base64::engine::general_purpose::STANDARD.encode(text.str()));
        }
    }
    if let Some(spec) = resource.pod_spec_path().and_then(|path| desired.at_mut(path)) {
        let names = ["serviceAccountName", "serviceAccount"];
        let account = names.iter().map(|name| spec[*name].clone()).find(|account| !account.is_zero());
        for name in names {
            spec.set(name, account.clone());
        }
    }
    desired
}

/// No write can make the server keep a field that it prunes, so that is an error for someone to see.
fn check_kept(wanted: Node, stored: &Object) -> Result<(), Status> {
    let mut lost = Vec::new();
    wanted.differences(&stored.body, &mut |path, difference| {
        if let Difference::Value(wanted, held) = difference
            && !held.exists()
        {
            wanted.leaves(&mut path.clone(), &mut |path, leaf| {
                if !leaf.value.is_zero() {
                    lost.push(path.to_string());
                }
            });
        }
    });
    if lost.is_empty() {
        Ok(())
    } else {
        Err(Status::new(422, "Invalid", format!("the server does not keep {}", lost.join(", "))))
    }
}

#[cfg(test)]
mod tests {
    use reconcile_sim_apiserver::Catalog;
    use reconcile_sim_tree::tree;

    use super::*;

    #[test]
    fn a_pruned_field_is_an_error_and_a_dropped_zero_is_not() {
        let resource = Catalog::built_in().find("v1", "ConfigMap").unwrap().clone();
        let check = |wanted: Value| {
            check_kept(Node { value: &wanted, ty: &resource.ty }, &Object::from_value(tree!({"data": {"a": "b"}})))
        };
        assert_eq!(check(tree!({"data": {"a": "b"}, "binaryData": {}})), Ok(()));
        assert_eq!(check(tree!({"date": {"a": "b"}})).unwrap_err().message, "the server does not keep .date.a");
    }

    #[test]
    fn the_record_holds_no_value_but_list_keys() {
        let resource = Catalog::built_in().find("v1", "Pod").unwrap().clone();
        let pod = tree!({"spec": {"containers": [{"name": "c", "args": ["x"], "env": [{"name": "KEY", "value": "secret"}]}]}});
        let expected =
            tree!({"spec": {"containers": [{"name": "c", "args": 0, "env": [{"name": "KEY", "value": 0}]}]}});
        assert_eq!(outline(Node { value: &pod, ty: &resource.ty }), expected);
    }
}
