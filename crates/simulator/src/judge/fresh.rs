//! What a real operator left after a history, beside what it makes of the same final inputs on an empty server. A write does
//! not say what its sender wanted, but a fresh install does.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use reconcile_sim_apiserver::{ObjectId, Server, Target};
use reconcile_sim_tree::{FieldPath, Text, Value};

use super::kind::Kind;
use super::origins::{Origins, Setter};
use super::rules::{churn, missed_update, stale_field};
use crate::fields::{Difference, Leaf, Node, judged};
use crate::{Code, Evidence, Extent, FieldReport, Finding, OPERATOR, Role, Source, WriteRecord};

/// A server after an operator has come to rest on it, and the operator's part in that.
pub struct Install {
    server: Server,
    objects: BTreeMap<ObjectId, Written>,
    /// The objects with generated names, by their address with the prefix as its name. Each has the step that made it.
    generated: BTreeMap<Target, Vec<(usize, Target)>>,
    /// The objects whose last write was refused, and which are therefore not as the operator wants them.
    refused: BTreeSet<ObjectId>,
    redrawn: Vec<(FieldPath, Arc<WriteRecord>)>,
}

/// What differs between two fresh installs, and so is taken to be a time, an ID or a random value.
#[derive(Debug, Clone, Default)]
pub struct Volatile {
    fields: BTreeMap<ObjectId, Vec<FieldPath>>,
    /// The kinds whose objects have other names each time.
    kinds: BTreeSet<Text>,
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

/// One install beside a fresh one.
struct Comparison<'a> {
    held: &'a Install,
    fresh: &'a Install,
    volatile: &'a Volatile,
    /// Whether the operator was still there to restore what others had changed or deleted.
    is_running: bool,
}

#[derive(Default)]
struct Differences {
    missed: Vec<FieldReport>,
    stale: Vec<FieldReport>,
}

impl Volatile {
    fn covers(&self, target: &Target, path: &FieldPath) -> bool {
        self.fields.get(&target.id()).is_some_and(|paths| paths.iter().any(|it| path.starts_with(it)))
    }
}

impl Install {
    pub(super) fn new(server: Server, refused: BTreeSet<ObjectId>) -> Self {
        Self { server, objects: BTreeMap::new(), generated: BTreeMap::new(), refused, redrawn: Vec::new() }
    }

    pub(super) fn add(&mut self, target: &Target, is_made: bool, origins: Origins, was_deleted_by_other: bool) {
        // Such objects are a record of the past.
        if matches!(&*target.kind, "ControllerRevision" | "ReplicaSet")
            || target.name.starts_with("sh.helm.release.v1.")
        {
            return;
        }
        let body = self.get(target);
        let Some(prefix) = body.at("metadata.generateName").as_str() else {
            self.objects
                .insert(target.id(), Written { target: target.clone(), is_made, origins, was_deleted_by_other });
            return;
        };
        if let Some(creation) = origins.creation().filter(|_| is_made && !runs_once(target) && !is_deleted(&body)) {
            let family = Target { name: prefix.into(), ..target.clone() };
            self.generated.entry(family).or_default().push((creation.event, target.clone()));
        }
    }

    pub(super) fn add_redrawn(&mut self, path: &FieldPath, write: &Arc<WriteRecord>) {
        self.redrawn.push((path.clone(), Arc::clone(write)));
    }

    /// What differs between this fresh install and another.
    pub fn volatile(&self, again: &Self) -> Volatile {
        let mut volatile = Volatile::default();
        for (id, Written { target, .. }) in self.objects.iter().chain(&again.objects) {
            if !self.objects.contains_key(id) || !again.objects.contains_key(id) {
                volatile.kinds.insert(target.kind.clone());
                continue;
            }
            let (one, other) = (judged(&self.get(target)), judged(&again.get(target)));
            let mut paths = Vec::new();
            self.kind_of(target).node(&one).differences(&other, &mut |path, _| {
                let mut path = path.clone();
                // An item whose key varies, as an owner's UID does, is at another path each time.
                if path.last().is_some_and(|step| step.field().is_none()) {
                    path.pop();
                }
                paths.push(path);
            });
            volatile.fields.insert(id.clone(), paths);
        }
        volatile
    }

    /// Whether it has changed a Secret's value that may be a random one, as only a second fresh install can tell.
    pub fn may_have_redrawn(&self, volatile: &Volatile) -> bool {
        self.redrawn.iter().any(|(path, write)| !volatile.covers(&write.target, path))
    }

    /// The findings that `fresh` shows in this install, as of this step and time. `is_running` says that the operator was still
    /// there to restore what others had changed or deleted.
    pub fn against(
        &self,
        fresh: &Self,
        volatile: &Volatile,
        step: usize,
        time: Timestamp,
        is_running: bool,
    ) -> Vec<Finding> {
        let mut findings = Vec::new();
        let mut add = |code, target: &Target, fields: Vec<FieldReport>| {
            if !fields.is_empty() {
                let evidence =
                    Evidence::of_object(self.kind_of(target).resource.as_ref(), &fresh.get(target), &self.get(target));
                let extent = Some(Extent { first: time, last: time, ..Extent::default() });
                findings.push(Finding { extent, ..Finding::of_object(code, step, target, evidence, fields) });
            }
        };
        let comparison = Comparison { held: self, fresh, volatile, is_running };
        for written in fresh.objects.iter().chain(&self.objects).collect::<BTreeMap<_, _>>().into_values() {
            let Differences { missed, stale } = comparison.of_object(written);
            add(Code::MissedUpdate, &written.target, missed);
            add(Code::StaleField, &written.target, stale);
        }
        for (family, members) in &self.generated {
            let wanted = fresh.generated.get(family).map_or(0, Vec::len);
            // One for each change of the inputs may be a history that is kept on purpose.
            let twin = members.iter().find(|(step, target)| members.iter().any(|it| it.0 == *step && it.1 != *target));
            if let Some((_, target)) = twin.filter(|_| wanted == 1) {
                add(Code::StaleField, target, vec![stale_field::made_twice(members.len(), wanted)]);
            }
        }
        for (path, write) in self.redrawn.iter().filter(|(path, write)| volatile.covers(&write.target, path)) {
            let fields = vec![churn::redrawn(path.clone())];
            findings.push(Finding::of_write(Code::Churn, &self.kind_of(&write.target), &Value::Null, write, fields));
        }
        findings
    }

    /// Null if it is not there.
    fn get(&self, target: &Target) -> Value {
        self.server.get(target).unwrap_or_default().body
    }

    fn kind_of(&self, target: &Target) -> Kind {
        Kind::new(target, Source::Live, self.server.catalog())
    }

    fn set_by(&self, kind: &Kind, target: &Target, path: &FieldPath) -> SetBy {
        let Some(Written { origins, .. }) = self.objects.get(&target.id()) else { return SetBy::Other };
        let Some(origin) = origins.get(path) else { return SetBy::Nobody };
        // The operator may have applied the very value that another writer had made the object with.
        let is_adopted = origin.write.is_creation() && origin.is_wanted_by(OPERATOR);
        if origins.is_claimed(path) {
            SetBy::Other
        } else if !origin.is_deliberate(path, kind) {
            SetBy::Nobody
        } else if origin.setter == Setter::Writer && (origin.write.by_operator() || is_adopted) {
            SetBy::Operator
        } else {
            SetBy::Other
        }
    }
}

impl Comparison<'_> {
    fn of_object(&self, written: &Written) -> Differences {
        let (target, mut differences) = (&written.target, Differences::default());
        let (held, wanted) = (self.held.get(target), self.fresh.get(target));
        if self.fresh.refused.contains(&target.id()) || is_deleted(&held) || is_deleted(&wanted) {
            return differences;
        }
        if held.is_set() && wanted.is_set() {
            return self.of_fields(target, &judged(&held), &judged(&wanted));
        }
        if !written.is_made || self.volatile.kinds.contains(&target.kind) {
            return differences;
        }
        // A claim holds data, and is kept on purpose.
        if held.is_set() && target.kind != "PersistentVolumeClaim" {
            differences.stale.push(stale_field::object_not_in_fresh_install());
        }
        let was_deleted_by_other = self.held.objects.get(&target.id()).is_some_and(|it| it.was_deleted_by_other);
        if wanted.is_set() && (!was_deleted_by_other || (self.is_running && !runs_once(target))) {
            differences.missed.push(missed_update::object_only_in_fresh_install());
        }
        differences
    }

    fn of_fields(&self, target: &Target, held: &Value, wanted: &Value) -> Differences {
        let kind = &self.held.kind_of(target);
        let value_in = |object, path: &FieldPath| kind.node(object).at(path).value;
        let mut differences = Differences::default();
        kind.node(wanted).differences(held, &mut |top, difference| {
            let Difference::Value(wanted_part, held_part) = difference else { return };
            if let Some(other) = self.editor_of(kind, target, top).filter(|_| held_part.exists()) {
                differences.missed.push(missed_update::not_restored(
                    kind,
                    top.clone(),
                    held_part.value,
                    wanted_part.value,
                    &other,
                ));
                return;
            }
            let set_by_operator = |part: Node, install: &Install| {
                part.topmost(top, &mut |path, _| {
                    let is_held_by_other =
                        value_in(held, path).is_set() && self.held.set_by(kind, target, path) == SetBy::Other;
                    match install.set_by(kind, target, path) {
                        _ if is_held_by_other || self.volatile.covers(target, path) => Leaf::Apart,
                        SetBy::Operator => Leaf::AtFault(()),
                        SetBy::Other => Leaf::Apart,
                        SetBy::Nobody => Leaf::Incidental,
                    }
                })
            };
            let missed = set_by_operator(wanted_part, self.fresh);
            // What the operator no longer sets may have a default on the empty server.
            if missed.is_empty() && (!wanted_part.exists() || self.fresh.set_by(kind, target, top) == SetBy::Nobody) {
                for (path, ()) in set_by_operator(held_part, self.held) {
                    differences.stale.push(stale_field::not_in_fresh_install(
                        kind,
                        path.clone(),
                        value_in(held, &path),
                    ));
                }
            }
            for (path, ()) in missed {
                let (old, new) = (value_in(held, &path), value_in(wanted, &path));
                differences.missed.push(missed_update::differs_from_fresh_install(kind, path, old, new));
            }
        });
        // An annotation that sums up the rest of the object differs because the rest does.
        let is_summary = |field: &FieldReport| {
            field.path.is_under("metadata.annotations") && is_digest_or_copy(value_in(wanted, &field.path).str())
        };
        if !differences.missed.iter().chain(&differences.stale).all(is_summary) {
            differences.missed.retain(|field| !is_summary(field));
        }
        differences
    }

    /// Who has changed a field that the operator had set and still sets, unless the operator may have meant only a first value:
    /// a count of replicas, which autoscalers take over, or anything in a Secret.
    fn editor_of(&self, kind: &Kind, target: &Target, path: &FieldPath) -> Option<String> {
        let origin = self.held.objects.get(&target.id())?.origins.last_change(path)?;
        let is_replicas = kind.resource.as_ref()?.replicas_path().is_some_and(|replicas| path.is_under(replicas));
        let is_edit =
            origin.setter == Setter::Writer && origin.write.role == Role::Other && origin.is_wanted_by(OPERATOR);
        let must_restore = self.is_running
            && !is_replicas
            && !target.is_secret()
            && !self.volatile.covers(target, path)
            && self.fresh.set_by(kind, target, path) == SetBy::Operator;
        (is_edit && must_restore).then(|| origin.to_string())
    }
}

fn is_digest_or_copy(text: &str) -> bool {
    const SHORTEST_DIGEST: usize = 8;
    text.starts_with('{') || (text.len() >= SHORTEST_DIGEST && text.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

fn is_deleted(object: &Value) -> bool {
    object.at("metadata.deletionTimestamp").is_set()
}

/// A Job or a Pod has done its work once it has run.
fn runs_once(target: &Target) -> bool {
    matches!(&*target.kind, "Job" | "Pod")
}
