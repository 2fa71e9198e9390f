//! Deletion: preconditions, propagation, grace periods and finalizers.

use reconcile_sim_tree::{Value, tree};

use super::{Accepted, Handling};
use crate::api::conditions::{condition, set_condition};
use crate::sources::{seconds, timestamp};
use crate::{Object, Status, check_delete_options, group_of};

const DELETED_AT: &str = "metadata.deletionTimestamp";
const GRACE: &str = "metadata.deletionGracePeriodSeconds";
const FINALIZERS: &str = "metadata.finalizers";
const ORPHAN: &str = "orphan";
const FOREGROUND: &str = "foregroundDeletion";
/// Holds a CRD until its objects are gone.
pub(super) const CLEANUP: &str = "customresourcecleanup.apiextensions.k8s.io";

impl Handling<'_> {
    pub(super) fn delete(&mut self, live: Object) -> Result<Accepted, Status> {
        let options = &self.request.body;
        self.check_delete(options, &live.body)?;
        if self.request.subresource.is_none() {
            self.admit_delete(&live)?;
        }
        let (mut new, now) = (live.clone(), self.server.sources.now);
        let is_first = live.body.at(DELETED_AT).is_null();
        self.set_propagation(options, &mut new.body);

        // These two have deletes of their own, which only mark the object for a controller.
        if is_first && self.resource.is("Namespace") {
            new.body.set(DELETED_AT, timestamp(now));
            new.body.set("status.phase", "Terminating");
        } else if is_first && self.resource.is("CustomResourceDefinition") {
            new.body.set(DELETED_AT, timestamp(now));
            new.body.make(FINALIZERS).make_list().push(CLEANUP.into());
            let message = "CustomResourceDefinition marked for deletion; CustomResource deletion will begin soon";
            set_condition(&mut new.body, condition("Terminating", "True", "InstanceDeletionPending", message, now));
        } else if !self.is_held_namespace(&live.body) {
            let grace = self.grace_period(options, &live.body);
            // While a Pod is given time to stop, a delete does nothing but shorten that time.
            if grace > 0 && grace == live.body.at(GRACE).int() {
                new = live.clone();
            }
            mark(&mut new.body, grace, now);
            if self.is_finalized(&new.body) {
                // A Pod is marked in a write of its own, even when it goes at once.
                if self.resource.is("Pod") && new.body != live.body && !self.request.dry_run {
                    self.server.store.revision += 1;
                }
                self.remove();
                let mut last = if self.resource.is("Pod") { new } else { live };
                if !self.request.dry_run {
                    last.body.set("metadata.resourceVersion", self.server.revision().to_string());
                }
                return Ok((
                    200,
                    if self.resource.rules.delete_returns_object { last } else { self.deletion_status(&last) },
                ));
            }
        }
        let status = if options["orphanDependents"] == Value::Bool(false) { 202 } else { 200 };
        Ok((status, self.store(new, &live.body)?))
    }

    /// Whether an object that is being deleted has nothing left to wait for.
    pub(super) fn is_finalized(&self, object: &Value) -> bool {
        object.at(DELETED_AT).is_set()
            && object.at(FINALIZERS).is_zero()
            && object.at(GRACE).is_zero()
            && !self.is_held_namespace(object)
    }

    fn is_held_namespace(&self, object: &Value) -> bool {
        self.resource.is("Namespace") && !object.at("spec.finalizers").is_zero()
    }

    fn check_delete(&self, options: &Value, live: &Value) -> Result<(), Status> {
        if self.resource.is("Namespace")
            && ["default", "kube-system", "kube-public"].contains(&self.target.name.as_str())
        {
            return Err(self.forbidden("this namespace may not be deleted"));
        }
        check_delete_options(options)?;
        self.check_preconditions(&options["preconditions"], live)
    }

    pub(super) fn check_preconditions(&self, preconditions: &Value, live: &Value) -> Result<(), Status> {
        for (field, name, guess) in
            [("uid", "UID", "deleted and then recreated"), ("resourceVersion", "ResourceVersion", "modified")]
        {
            let (expected, actual) = (&preconditions[field], &live["metadata"][field]);
            if expected.is_set() && expected != actual {
                let (expected, actual) = (expected.str(), actual.str());
                let why = format!(
                    "the {name} in the precondition ({expected}) does not match the {name} in record ({actual}). \
                     The object might have been {guess}"
                );
                // A delete that is not the general one names the plural.
                let is_special = self.resource.is("Namespace") || self.resource.is("CustomResourceDefinition");
                let what = if is_special { self.resource.group_resource() } else { self.resource.group_kind() };
                return Err(Status::conflict(&what, &self.target.name, why));
            }
        }
        Ok(())
    }

    /// The garbage collector is told what to do with dependents by a finalizer.
    fn set_propagation(&self, options: &Value, object: &mut Value) {
        let finalizers = object.at(FINALIZERS).clone();
        let is_marker = |finalizer: &&Value| [ORPHAN, FOREGROUND].contains(&finalizer.str());
        let held: Vec<&str> = finalizers.items().iter().filter(is_marker).map(Value::str).collect();
        let wanted = match (&options["orphanDependents"], options["propagationPolicy"].str()) {
            _ if self.resource.is("Event") || self.resource.is("CustomResourceDefinition") => return,
            (Value::Bool(true), _) | (_, "Orphan") => Some(ORPHAN),
            (Value::Bool(false), _) | (_, "Background") => None,
            (_, "Foreground") => Some(FOREGROUND),
            _ => held.first().copied().or(self.resource.rules.orphans_by_default.then_some(ORPHAN)),
        };
        if held != wanted.as_slice() {
            let others = finalizers.items().iter().filter(|finalizer| !is_marker(finalizer)).map(Value::str);
            object.set(FINALIZERS, Some(Value::list(others.chain(wanted))).filter(|list| !list.is_zero()));
        }
    }

    /// Only a Pod that runs on a node is given time to stop. A second delete can shorten that time.
    fn grace_period(&self, options: &Value, object: &Value) -> i64 {
        let asked = options["gracePeriodSeconds"].as_int().map(|seconds| if seconds < 0 { 1 } else { seconds });
        let runs =
            object.at("spec.nodeName").is_set() && !matches!(object.at("status.phase").str(), "Failed" | "Succeeded");
        match object.at(GRACE).as_int() {
            Some(current) => asked.unwrap_or(current).min(current),
            None if runs && self.resource.is("Pod") => {
                asked.unwrap_or(object.at("spec.terminationGracePeriodSeconds").int())
            }
            None => 0,
        }
    }

    fn deletion_status(&self, deleted: &Object) -> Object {
        let mut body = tree!({"apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Success"});
        let details = body.make("details");
        details.set("name", self.target.name.clone());
        details.set("group", Some(group_of(&self.resource.api_version)).filter(|group| !group.is_empty()));
        details.set("kind", self.resource.plural.clone());
        details.set("uid", deleted.body.at("metadata.uid"));
        Object { body, ..Object::default() }
    }
}

fn mark(object: &mut Value, grace: i64, now: i64) {
    let asked_at = seconds(object.at(DELETED_AT)).map(|due| due - object.at(GRACE).int());
    let generation = object.at("metadata.generation").int();
    if asked_at.is_none() && generation > 0 {
        object.set("metadata.generation", generation.saturating_add(1));
    }
    object.set(DELETED_AT, timestamp(asked_at.unwrap_or(now).saturating_add(grace)));
    object.set(GRACE, grace);
}
