//! What a real operator left after a history, beside what it makes of the same final inputs on an empty server. A write does
//! not say what its sender wanted, but a fresh install does.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use reconcile_sim_apiserver::{ObjectId, Server, Target};
use reconcile_sim_tree::{FieldPath, Value};

use super::kind::Kind;
use super::origins::{Origins, Setter};
use super::rules::{missed_update, stale_field};
use crate::fields::{Difference, Leaf, Node, judged};
use crate::{Code, Evidence, Extent, FieldReport, Finding, OPERATOR, Source};

/// A server after an operator has come to rest on it, and the operator's part in that.
pub struct Install {
    server: Server,
    objects: BTreeMap<ObjectId, Written>,
    /// The objects whose last write was refused, and which are therefore not as the operator wants them.
    refused: BTreeSet<ObjectId>,
}

/// An object that the operator has changed.
struct Written {
    target: Target,
    is_made: bool,
    origins: Origins,
    was_deleted_by_other: bool,
}

/// Who set a field last.
#[derive(PartialEq)]
enum SetBy {
    Operator,
    Other,
    /// It is a default, or was given out by the server.
    Nobody,
}

impl Install {
    pub(super) fn new(server: Server, refused: BTreeSet<ObjectId>) -> Self {
        Self { server, objects: BTreeMap::new(), refused }
    }

    pub(super) fn add(&mut self, target: &Target, is_made: bool, origins: Origins, was_deleted_by_other: bool) {
        let body = self.server.get(target).unwrap_or_default().body;
        // Such objects are a record of the past, or cannot be matched by name.
        let is_incomparable = matches!(target.kind.as_str(), "ControllerRevision" | "ReplicaSet")
            || target.name.starts_with("sh.helm.release.v1.")
            || body.at("metadata.generateName").is_set();
        if !is_incomparable {
            self.objects
                .insert(target.id(), Written { target: target.clone(), is_made, origins, was_deleted_by_other });
        }
    }

    /// The `missed-update` and `stale-field` findings of this install, in this step. What differs between `fresh` and `again`, a
    /// second fresh install, is taken to be a time, an ID or a random value. `is_running` says that the operator was still there
    /// to restore what others deleted.
    pub fn against(&self, fresh: &Self, again: &Self, step: usize, time: Timestamp, is_running: bool) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (id, written) in fresh.objects.iter().chain(&self.objects).collect::<BTreeMap<_, _>>() {
            if fresh.refused.contains(id) {
                continue;
            }
            let target = &written.target;
            let kind = Kind::new(target, Source::Live, self.server.catalog());
            let (held, wanted) = (self.get(target), fresh.get(target));
            let (mut missed, mut stale) = (Vec::new(), Vec::new());
            if held.is_set() && wanted.is_set() {
                (missed, stale) = self.compare(&kind, target, fresh, again);
            } else if !written.is_made || fresh.names_of(&target.kind) != again.names_of(&target.kind) {
                continue;
            } else if held.is_set() {
                stale.push(stale_field::object_not_in_fresh_install());
            } else if wanted.is_set() {
                // A Job or a Pod has done its work once it has run.
                let must_restore = is_running && !matches!(target.kind.as_str(), "Job" | "Pod");
                if must_restore || !self.objects.get(id).is_some_and(|it| it.was_deleted_by_other) {
                    missed.push(missed_update::object_only_in_fresh_install());
                }
            }
            for (code, fields) in [(Code::MissedUpdate, missed), (Code::StaleField, stale)] {
                if !fields.is_empty() {
                    let evidence = Evidence::of_object(kind.resource.as_ref(), &wanted, &held);
                    let extent = Some(Extent { first: time, last: time, ..Extent::default() });
                    findings.push(Finding { extent, ..Finding::of_object(code, step, target, evidence, fields) });
                }
            }
        }
        findings
    }

    /// Null if it is not there, or is being deleted.
    fn get(&self, target: &Target) -> Value {
        let body = self.server.get(target).unwrap_or_default().body;
        if body.at("metadata.deletionTimestamp").is_null() { body } else { Value::Null }
    }

    fn names_of(&self, kind: &str) -> Vec<&ObjectId> {
        self.objects.iter().filter(|(_, written)| written.target.kind == kind).map(|(id, _)| id).collect()
    }

    fn set_by(&self, kind: &Kind, target: &Target, path: &FieldPath) -> SetBy {
        let Some(Written { origins, .. }) = self.objects.get(&target.id()) else { return SetBy::Other };
        match origins.get(path) {
            _ if origins.is_claimed(path) => SetBy::Other,
            Some(origin) if !origin.is_deliberate(path, kind) => SetBy::Nobody,
            Some(origin) if origin.setter == Setter::Writer && origin.write.by_operator() => SetBy::Operator,
            // The operator has applied the very value that another writer made the object with.
            Some(origin)
                if origin.is_wanted_by(OPERATOR) && origin.setter == Setter::Writer && origin.write.is_creation() =>
            {
                SetBy::Operator
            }
            Some(_) => SetBy::Other,
            None => SetBy::Nobody,
        }
    }

    /// The fields that are missed, and those that are stale.
    fn compare(
        &self,
        kind: &Kind,
        target: &Target,
        fresh: &Self,
        again: &Self,
    ) -> (Vec<FieldReport>, Vec<FieldReport>) {
        let [held, wanted, wanted_again] = [self, fresh, again].map(|install| judged(&install.get(target)));
        let mut volatile = Vec::new();
        kind.node(&wanted).differences(&wanted_again, &mut |path, _| {
            let mut path = path.clone();
            // An item whose key varies, as an owner's UID does, is at another path each time.
            if path.last().is_some_and(|step| step.field().is_none()) {
                path.pop();
            }
            volatile.push(path);
        });

        let (mut missed, mut stale) = (Vec::new(), Vec::new());
        kind.node(&wanted).differences(&held, &mut |top, difference| {
            let Difference::Value(wanted_part, held_part) = difference else { return };
            let set_by_operator = |part: Node, install: &Self| {
                part.topmost(top, &mut |path, _| {
                    let is_held = kind.node(&held).at(path).exists();
                    if volatile.iter().any(|it| path.starts_with(it))
                        || (is_held && self.set_by(kind, target, path) == SetBy::Other)
                    {
                        return Leaf::Apart;
                    }
                    match install.set_by(kind, target, path) {
                        SetBy::Operator => Leaf::AtFault(()),
                        SetBy::Other => Leaf::Apart,
                        SetBy::Nobody => Leaf::Incidental,
                    }
                })
            };
            let value_in = |object, path: &FieldPath| kind.node(object).at(path).value;
            let wanted_paths = set_by_operator(wanted_part, fresh);
            // What the operator no longer sets may have a default on the empty server.
            if wanted_paths.is_empty() && (!wanted_part.exists() || fresh.set_by(kind, target, top) == SetBy::Nobody) {
                for (path, ()) in set_by_operator(held_part, self) {
                    stale.push(stale_field::not_in_fresh_install(kind, path.clone(), value_in(&held, &path)));
                }
            }
            for (path, ()) in wanted_paths {
                let (old, new) = (value_in(&held, &path), value_in(&wanted, &path));
                missed.push(missed_update::differs_from_fresh_install(kind, path, old, new));
            }
        });
        (missed, stale)
    }
}
