//! Deleting what has lost its owners, and finishing deletions that orphan or wait. Upstream: `attemptToDeleteItem`.

use std::collections::BTreeMap;

use reconcile_sim_apiserver::Request;
use reconcile_sim_tree::{Text, Value, tree};

use super::Context;
use super::cache::{Cache, Index};
use super::objects::{
    has_finalizer, is_terminating, name, name_with_suffix, namespace, owner_references, short_hash, target, uid,
};
use super::writes::{create, delete_with, patch, remove_finalizer, remove_owners};

const ORPHAN: &str = "orphan";
const FOREGROUND: &str = "foregroundDeletion";

/// What an owner reference leads to.
enum Owner {
    Present,
    Absent,
    /// It is being deleted in the foreground.
    WaitingForDependents,
    /// Its kind is not served, or is namespaced while the dependent is not.
    Unresolvable,
}

#[derive(Default)]
pub(super) struct GarbageCollector {
    /// The namespace of each deleted owner that still has dependents, by its UID. Such an owner is known to be absent
    /// even if its CRD went with it. Upstream: `absentOwnerCache`.
    deleted_owners: BTreeMap<Text, Text>,
}

impl GarbageCollector {
    pub(super) fn note_deletion(&mut self, object: &Value, cache: &Cache) {
        if cache.dependents(object).next().is_some() {
            self.deleted_owners.insert(uid(object).into(), namespace(object).into());
        }
        for reference in owner_references(object) {
            let owner_uid = reference["uid"].str();
            if cache.count(&Index::Owner(owner_uid.into())) == 0 {
                self.deleted_owners.remove(owner_uid);
            }
        }
    }

    pub(super) fn sync(&self, object: &Value, context: &Context) -> Vec<Request> {
        // The real collector does not watch Events.
        if object["kind"] == "Event" && matches!(object["apiVersion"].str(), "v1" | "events.k8s.io/v1") {
            return Vec::new();
        }
        if is_terminating(object) {
            return finish_deletion(object, context.cache);
        }
        let mut writes = Vec::new();
        for reference in owner_references(object) {
            writes.extend(report_invalid_namespace(object, reference, context));
        }
        writes.extend(self.collect(object, context));
        writes
    }

    fn collect(&self, object: &Value, context: &Context) -> Option<Request> {
        let mut lost = Vec::new();
        let mut is_awaited = false;
        for reference in owner_references(object) {
            match self.look_up(reference, object, context) {
                Owner::Unresolvable => return None,
                Owner::Present => continue,
                Owner::Absent => {}
                Owner::WaitingForDependents => is_awaited = true,
            }
            lost.push(reference["uid"].str());
        }
        if lost.is_empty() {
            return None;
        }
        if lost.len() < owner_references(object).len() {
            return Some(remove_owners(object, &lost));
        }
        if is_awaited && context.cache.dependents(object).next().is_some() {
            // If a dependent waits too, the owners may form a circle, in which each would wait for ever.
            let may_be_circle = context.cache.dependents(object).any(is_waiting_for_dependents);
            if may_be_circle && owner_references(object).iter().any(blocks_deletion) {
                return Some(unblock_owners(object));
            }
            return Some(delete_with(object, tree!({"propagationPolicy": "Foreground"})));
        }
        let policy = if has_finalizer(object, ORPHAN) {
            "Orphan"
        } else if has_finalizer(object, FOREGROUND) {
            "Foreground"
        } else {
            "Background"
        };
        Some(delete_with(object, tree!({"propagationPolicy": policy})))
    }

    /// A reference has no namespace, so a namespaced owner is looked for beside its dependent. Upstream: `isDangling`.
    fn look_up(&self, reference: &Value, dependent: &Value, context: &Context) -> Owner {
        if let Some(deleted_in) = self.deleted_owners.get(reference["uid"].str())
            && (deleted_in.is_empty() || deleted_in == namespace(dependent))
        {
            return Owner::Absent;
        }
        let api_version = reference["apiVersion"].str();
        let kind = reference["kind"].str();
        let Some(resource) = context.catalog.find(api_version, kind) else { return Owner::Unresolvable };
        if resource.namespaced && namespace(dependent).is_empty() {
            return Owner::Unresolvable;
        }
        let owner_namespace = if resource.namespaced { namespace(dependent) } else { "" };
        match context.cache.get(&target(api_version, kind, owner_namespace, reference["name"].str())) {
            Some(owner) if reference["uid"] != uid(owner) => Owner::Absent,
            Some(owner) if is_waiting_for_dependents(owner) => Owner::WaitingForDependents,
            Some(_) => Owner::Present,
            None => Owner::Absent,
        }
    }
}

fn is_waiting_for_dependents(object: &Value) -> bool {
    is_terminating(object) && has_finalizer(object, FOREGROUND)
}

fn blocks_deletion(reference: &Value) -> bool {
    reference["blockOwnerDeletion"].is_true()
}

fn unblock_owners(object: &Value) -> Request {
    let mut references = owner_references(object).to_vec();
    for reference in references.iter_mut().filter(|reference| blocks_deletion(reference)) {
        reference.set("blockOwnerDeletion", false);
    }
    patch(object, tree!({"metadata": {"ownerReferences": references}}))
}

fn finish_deletion(owner: &Value, cache: &Cache) -> Vec<Request> {
    if has_finalizer(owner, ORPHAN) {
        let releases: Vec<_> =
            cache.dependents(owner).map(|dependent| remove_owners(dependent, &[uid(owner)])).collect();
        return if releases.is_empty() { vec![remove_finalizer(owner, ORPHAN)] } else { releases };
    }
    if has_finalizer(owner, FOREGROUND) {
        let mut references = cache.dependents(owner).flat_map(owner_references);
        if !references.any(|reference| reference["uid"] == uid(owner) && blocks_deletion(reference)) {
            return vec![remove_finalizer(owner, FOREGROUND)];
        }
    }
    Vec::new()
}

/// The Event for an owner that exists, but in another namespace. Upstream: `reportInvalidNamespaceOwnerRef`.
fn report_invalid_namespace(dependent: &Value, reference: &Value, context: &Context) -> Option<Request> {
    let owner = context.cache.with_uid(reference["uid"].str())?;
    let here = namespace(dependent);
    if namespace(owner).is_empty() || namespace(owner) == here {
        return None;
    }
    let event_namespace = if here.is_empty() { "default" } else { here };
    let hash = short_hash(&format!("{}{}", uid(dependent), uid(owner)));
    let event_name = name_with_suffix(name(dependent), &format!(".{hash}"));
    if context.cache.core("Event", event_namespace, &event_name).is_some() {
        return None;
    }
    let message = format!(
        "ownerRef [{}/{}, namespace: {here}, name: {}, uid: {}] does not exist in namespace {here:?}",
        reference["apiVersion"].str(),
        reference["kind"].str(),
        reference["name"].str(),
        uid(owner),
    );
    Some(create(tree!({
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": event_name, "namespace": event_namespace},
        "involvedObject": {
            "apiVersion": dependent["apiVersion"], "kind": dependent["kind"],
            "namespace": here, "name": name(dependent), "uid": uid(dependent),
        },
        "type": "Warning", "reason": "OwnerRefInvalidNamespace", "message": message,
        "source": {"component": "garbage-collector-controller"},
        "firstTimestamp": context.timestamp(), "lastTimestamp": context.timestamp(), "count": 1,
    })))
}
