//! What a real operator left after a history, beside what it makes of the same final inputs on an empty server. A write does
//! not say what its sender wanted, but a fresh install does.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use reconcile_sim_apiserver::{ObjectId, Server, Target};
use reconcile_sim_tree::{FieldPath, Text, Value};

use super::kind::Kind;
use super::origins::{Origins, Setter};
use super::repeats::change::is_time;
use super::rules::{churn, missed_update, stale_field};
use crate::fields::{Difference, Leaf, Node, judged};
use crate::{Code, Evidence, Extent, FieldReport, Finding, OPERATOR, Role, Source, WriteRecord, nudge};

const CLAIM: &str = "PersistentVolumeClaim";
const CLAIM_TEMPLATES: &str = "spec.volumeClaimTemplates";
const CLAIM_SIZE: &str = "spec.resources.requests.storage";

/// A server after an operator has come to rest on it, and the operator's part in that.
pub struct Install {
    server: Server,
    objects: BTreeMap<ObjectId, Written>,
    /// The objects with generated names, by their address with the prefix as its name. Each has the step that made it.
    generated: BTreeMap<Target, Vec<(usize, Target)>>,
    /// The objects whose last write was refused, and which are therefore not as the operator wants them.
    refused: BTreeMap<ObjectId, Target>,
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
    /// Whether the operator may not have got as far as some objects there.
    is_fresh_unfinished: bool,
}

/// Why a fresh install does not show all that the operator wants.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unfinished {
    /// The server refused its last write to this object.
    Refused(Target),
    /// It made no workload, although it had made one before, as when it waits for a Secret that does not exist.
    NoWorkload,
}

#[derive(Default)]
struct Differences {
    missed: Vec<FieldReport>,
    stale: Vec<FieldReport>,
}

impl Volatile {
    /// Adds what `other` knows. Returns whether any of it was new.
    pub fn extend(&mut self, other: &Self) -> bool {
        let mut has_grown = !other.kinds.is_subset(&self.kinds);
        self.kinds.extend(other.kinds.iter().cloned());
        for (id, paths) in &other.fields {
            let known = self.fields.entry(id.clone()).or_default();
            for path in paths {
                if !known.contains(path) {
                    known.push(path.clone());
                    has_grown = true;
                }
            }
        }
        has_grown
    }

    fn covers(&self, target: &Target, path: &FieldPath) -> bool {
        self.fields.get(&target.id()).is_some_and(|paths| paths.iter().any(|it| path.starts_with(it)))
    }
}

impl Install {
    pub(super) fn new(server: Server, refused: BTreeMap<ObjectId, Target>) -> Self {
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

    /// Whether the operator stopped short in this fresh install.
    pub fn unfinished_beside(&self, held: &Self) -> Option<Unfinished> {
        let has_workload = |install: &Self| {
            let is_workload = |target: &Target| target.group() == "apps" && install.get(target).is_set();
            install.objects.values().any(|written| written.is_made && is_workload(&written.target))
        };
        let refused = self.refused.values().next().cloned().map(Unfinished::Refused);
        refused.or((has_workload(held) && !has_workload(self)).then_some(Unfinished::NoWorkload))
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
        let is_fresh_unfinished = fresh.unfinished_beside(self).is_some();
        let comparison = Comparison { held: self, fresh, volatile, is_running, is_fresh_unfinished };
        for written in fresh.objects.iter().chain(&self.objects).collect::<BTreeMap<_, _>>().into_values() {
            let Differences { missed, stale } = comparison.of_object(written);
            add(Code::MissedUpdate, &written.target, missed);
            add(Code::StaleField, &written.target, stale);
        }
        for claim in comparison.claims_of_current_templates() {
            let [held, wanted] = [self, fresh].map(|install| install.get(&claim).at(CLAIM_SIZE).clone());
            if held.is_set() && wanted.is_set() && held != wanted && !self.refused.contains_key(&claim.id()) {
                let path = FieldPath::of_fields(CLAIM_SIZE);
                add(
                    Code::MissedUpdate,
                    &claim,
                    vec![missed_update::claim_not_resized(&self.kind_of(&claim), path, &held, &wanted)],
                );
            }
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

    fn is_users_resource(&self, Written { target, is_made, .. }: &Written) -> bool {
        !is_made && self.kind_of(target).resource.is_some_and(|resource| resource.is_custom())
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
    /// The first claim of each template that is as in the fresh install. A new template leaves the old claims as they are.
    fn claims_of_current_templates(&self) -> Vec<Target> {
        let mut claims = Vec::new();
        for Written { target, .. } in self.held.objects.values().filter(|it| it.target.kind == "StatefulSet") {
            let (held, wanted) = (self.held.get(target), self.fresh.get(target));
            let size_in = |set: &Value, index: usize| set.at(CLAIM_TEMPLATES)[index].at(CLAIM_SIZE).clone();
            for (index, template) in held.at(CLAIM_TEMPLATES).items().iter().enumerate() {
                if size_in(&held, index) == size_in(&wanted, index) {
                    let name = format!("{}-{}-0", template.at("metadata.name").str(), target.name).into();
                    claims.push(Target { api_version: "v1".into(), kind: CLAIM.into(), name, ..target.clone() });
                }
            }
        }
        claims
    }

    fn of_object(&self, written: &Written) -> Differences {
        let (target, mut differences) = (&written.target, Differences::default());
        let (held, wanted) = (self.held.get(target), self.fresh.get(target));
        if self.fresh.refused.contains_key(&target.id()) || is_deleted(&held) || is_deleted(&wanted) {
            return differences;
        }
        if held.is_set() && wanted.is_set() {
            let [mut held, mut wanted] = [&held, &wanted].map(|object| judged(&nudge::without_copies(object)));
            // A typed client writes a user's spec back with its zeros and spellings, and only when it adds a finalizer.
            if self.held.is_users_resource(written) {
                held.remove("spec");
                wanted.remove("spec");
            }
            return self.of_fields(target, &held, &wanted);
        }
        if !written.is_made || self.volatile.kinds.contains(&target.kind) {
            return differences;
        }
        // A claim holds data, and is kept on purpose.
        if held.is_set() && target.kind != CLAIM && !self.is_fresh_unfinished {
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
            if let Some(other) =
                self.editor_of(kind, target, top).filter(|_| held_part.exists() && !wanted_part.value.is_zero())
            {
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
        // The templates cannot change, so an operator does all that it can for their size if it resizes the claims.
        let resizes = self.held.objects.values().any(|it| it.target.kind == CLAIM && !it.is_made);
        if resizes && claim_templates_but_for_size(held) == claim_templates_but_for_size(wanted) {
            differences.missed.retain(|field| !field.path.is_under(CLAIM_TEMPLATES));
        }
        let quotes_nudge = |field: &FieldReport| {
            [held, wanted].iter().any(|object| value_in(object, &field.path).str().contains(nudge::ANNOTATION))
        };
        differences.missed.retain(|field| !quotes_nudge(field));
        // When the operator last restarted or changed something rightly depends on the past.
        differences.stale.retain(|field| !records_time(&field.path, value_in(held, &field.path)));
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

fn claim_templates_but_for_size(set: &Value) -> Vec<Value> {
    let mut templates = set.at(CLAIM_TEMPLATES).items().to_vec();
    templates.iter_mut().for_each(|template| drop(template.unset(CLAIM_SIZE)));
    templates
}

fn records_time(path: &FieldPath, value: &Value) -> bool {
    let names_time = path.last_field().is_some_and(|key| key.ends_with("Time") || key.ends_with("edAt"));
    path.iter().any(|step| step.field() == Some("annotations")) && (names_time || is_time(value))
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
