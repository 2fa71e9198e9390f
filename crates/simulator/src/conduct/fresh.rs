//! What an operator left after a history, beside what it makes of the same final inputs on an empty server.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use reconcile_sim_apiserver::schema::Type;
use reconcile_sim_apiserver::{Answer, Object, ObjectId, Request, Server, Target};
use reconcile_sim_tree::{FieldPath, Step, Text, Value};

use super::{Offence, is_judged};
use crate::fields::{Difference, Leaf, Node, judged};
use crate::wording::Wording;
use crate::{Code, Evidence, FieldReport, Finding, OPERATOR, Reason};

const SEND_ALL: &str = "compare every field that you set, and write when any of them differs";
const REMOVE: &str = "remove what you no longer want: server-side apply does, and a merge of wanted into live does not";

/// Which objects an operator has written, and under which field managers.
#[derive(Clone, Default)]
pub struct Footprint {
    /// With each, whether the operator made it.
    objects: BTreeMap<ObjectId, (Target, bool)>,
    managers: BTreeSet<Text>,
    deleted_by_others: BTreeSet<ObjectId>,
}

impl Footprint {
    /// Whether the operator created this object.
    pub fn has_made(&self, target: &Target) -> bool {
        self.objects.get(&target.id()).is_some_and(|(_, is_own)| *is_own)
    }

    /// Takes in a write that was no dry run.
    pub fn add(&mut self, is_operator: bool, request: &Request, answer: &Answer) {
        let Some(object) = answer.after.as_ref().or(answer.before.as_ref()).filter(|_| answer.changed()) else {
            return;
        };
        let (target, body) = (Target::of(&object.body), &object.body);
        // Such objects are a record of the past, or cannot be matched by name.
        let is_incomparable = !is_judged(target.group(), &target.kind)
            || matches!(target.kind.as_str(), "ControllerRevision" | "ReplicaSet")
            || body["type"] == "helm.sh/release.v1"
            || body.at("metadata.generateName").is_set();
        if is_incomparable {
            return;
        }
        if is_operator {
            self.managers.insert(request.manager.clone());
            self.objects.entry(target.id()).or_insert((target, false)).1 |= answer.before.is_none();
        } else if answer.after.is_none() {
            self.deleted_by_others.insert(target.id());
        }
    }
}

/// A server after an operator has come to rest on it.
pub struct Outcome {
    /// What it holds.
    pub server: Server,
    /// The operator's part in that.
    pub footprint: Footprint,
}

impl Outcome {
    fn get(&self, target: &Target) -> Option<Object> {
        self.server.get(target).ok().filter(|object| object.body.at("metadata.deletionTimestamp").is_null())
    }

    /// Whether the operator's managers own the field, and whether others do.
    fn owners(&self, object: &Object, path: &[Step]) -> (bool, bool) {
        let is_own = || object.owners_of(path).map(|(manager, _)| self.footprint.managers.contains(manager));
        (is_own().any(|own| own), is_own().any(|own| !own))
    }

    /// The `missed-update` and `stale-field` findings of this outcome. What differs between `fresh` and `again`, a second
    /// fresh install, is taken to be a time, an ID or a random value.
    pub fn against(&self, fresh: &Self, again: &Self, step: usize, time: Timestamp) -> Vec<Offence> {
        let has_odd_names = |kind: &str| {
            let names = |it: &'_ Self| {
                it.footprint.objects.values().filter(|(it, _)| it.kind == kind).cloned().collect::<Vec<_>>()
            };
            names(fresh) != names(again)
        };
        let objects: BTreeMap<_, _> = fresh.footprint.objects.iter().chain(&self.footprint.objects).collect();
        let mut offences = Vec::new();
        for (id, (target, is_own)) in objects {
            let (held, wanted) = (self.get(target), fresh.get(target));
            let whole = |code, reason, cause, fix| vec![(code, FieldReport::whole(reason, cause, fix))];
            let reports = match (&held, &wanted) {
                (Some(held), Some(wanted)) => self.compare(target, held, (fresh, wanted), again.get(target).as_ref()),
                _ if !is_own || has_odd_names(&target.kind) => continue,
                (Some(_), None) => {
                    let cause = "the operator made this object, and on an empty server it does not";
                    whole(Code::StaleField, Reason::NotRemoved, cause, "delete the objects that you no longer want")
                }
                (None, Some(_)) if !self.footprint.deleted_by_others.contains(id) => {
                    let cause = "on an empty server the operator makes this object, and here it is missing";
                    whole(Code::MissedUpdate, Reason::NotSent, cause, "on each reconcile, create what is missing")
                }
                (None, _) => continue,
            };
            let resource = self.server.catalog().find(&target.api_version, &target.kind);
            let evidence = Evidence::of_object(resource, &wanted.unwrap_or_default().body, held.as_ref());
            for code in [Code::MissedUpdate, Code::StaleField] {
                let fields: Vec<_> = reports.iter().filter(|it| it.0 == code).map(|it| it.1.clone()).collect();
                let (object, writes, evidence) = (target.clone(), Vec::new(), evidence.clone());
                let finding = Finding { code, event: step, object, fields, writes, evidence };
                let (writer, rival, reference) = (OPERATOR.into(), None, Text::default());
                offences.push(Offence { writer, finding, count: 0, first: time, last: time, rival, reference });
            }
        }
        offences.retain(|offence| !offence.finding.fields.is_empty());
        offences
    }

    fn compare(
        &self,
        target: &Target,
        held: &Object,
        (fresh, wanted): (&Self, &Object),
        again: Option<&Object>,
    ) -> Vec<(Code, FieldReport)> {
        let resource = self.server.catalog().find(&target.api_version, &target.kind);
        let ty = resource.map_or(&Type::Any, |resource| &resource.ty);
        let [held_fields, wanted_fields] = [held, wanted].map(|object| judged(&object.body));
        let root = Node { value: &wanted_fields, ty };
        let mut volatile = Vec::new();
        root.differences(&again.map(|it| judged(&it.body)).unwrap_or_default(), &mut |path, _| {
            let mut path = path.clone();
            // An item whose key varies, as an owner's UID does, is at another path each time.
            if path.last().is_some_and(|step| step.field().is_none()) {
                path.pop();
            }
            volatile.push(path);
        });
        let is_steady = |path: &FieldPath| !volatile.iter().any(|it| path.starts_with(it));
        let (wording, mut reports) = (Wording { is_secret: target.is_secret() }, Vec::new());
        root.differences(&held_fields, &mut |path, difference| {
            let Difference::Value(wanted_node, held_node) = difference else { return };
            let (node, (outcome, object)) =
                if wanted_node.exists() { (wanted_node, (fresh, wanted)) } else { (held_node, (self, held)) };
            let mut classify = |path: &FieldPath, _| match (
                outcome.owners(object, ty.owned_part(path)).0,
                self.owners(held, ty.owned_part(path)).1,
            ) {
                (true, false) if is_steady(path) => Leaf::AtFault(()),
                (false, false) => Leaf::Incidental,
                _ => Leaf::Apart,
            };
            for (path, ()) in node.topmost(path, &mut classify) {
                let [new, old]: [&Value; 2] = [&wanted_fields, &held_fields].map(|it| root.with(it).at(&path).value);
                let [new_text, old_text] = [new, old].map(|value| wording.show(&path, value));
                let cause =
                    format!("on an empty server the operator makes this {new_text}, and here it left {old_text}");
                let (code, reason, fix) = match new {
                    Value::Null => (Code::StaleField, Reason::NotRemoved, REMOVE),
                    _ => (Code::MissedUpdate, Reason::NotSent, SEND_ALL),
                };
                reports.push((code, FieldReport::new(path, reason, cause, fix, old)));
            }
        });
        reports
    }
}
