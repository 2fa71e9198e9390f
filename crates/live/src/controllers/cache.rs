//! Every object as it was last observed, with the indexes that spare each controller a scan.

use std::collections::{BTreeMap, BTreeSet};

use reconcile_sim_apiserver::{ObjectId, Target};
use reconcile_sim_tree::{Text, Value};

use super::Controller;
use super::objects::{
    built_in_kind, controller_of, labels, namespace, owner_references, required_labels, selector, target, uid,
};
use super::pods::claim_names;

/// A label's key and value.
type Label = (Text, Text);

/// A set of objects that can be looked up.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Index {
    Uid(Text),
    Namespace(Text),
    /// The dependents of the owner with this UID.
    Owner(Text),
    /// The objects that have an owner of this kind.
    OwnerKind(Text),
    Nodes,
    DaemonSets,
    StorageClasses,
    /// The Pods on the Node of this name. Those that have none yet are under `""`.
    PodsOnNode(Text),
    PodsWithClaim {
        namespace: Text,
        claim: Text,
    },
    StatefulSets {
        namespace: Text,
    },
    /// Pods, ReplicaSets or ControllerRevisions, under each of their labels and under none.
    Labelled {
        kind: Text,
        namespace: Text,
        label: Option<Label>,
    },
    /// Workloads and Services, under the first label that they require, if any.
    Selecting {
        namespace: Text,
        label: Option<Label>,
    },
}

#[derive(Default)]
pub(super) struct Cache {
    objects: BTreeMap<ObjectId, Value>,
    indexes: BTreeMap<Index, BTreeSet<ObjectId>>,
}

impl Cache {
    pub(super) fn insert(&mut self, object: &Value) {
        let id = Target::of(object).id();
        let old = self.objects.insert(id.clone(), object.clone());
        let old_indexes = old.as_ref().map(indexes_of).unwrap_or_default();
        let new_indexes = indexes_of(object);
        if old_indexes != new_indexes {
            self.unindex(&id, &old_indexes);
            for index in new_indexes {
                self.indexes.entry(index).or_default().insert(id.clone());
            }
        }
    }

    pub(super) fn remove(&mut self, object: &Value) {
        let id = Target::of(object).id();
        if let Some(old) = self.objects.remove(&id) {
            self.unindex(&id, &indexes_of(&old));
        }
    }

    fn unindex(&mut self, id: &ObjectId, indexes: &[Index]) {
        for index in indexes {
            let Some(ids) = self.indexes.get_mut(index) else { continue };
            ids.remove(id);
            if ids.is_empty() {
                self.indexes.remove(index);
            }
        }
    }

    pub(super) fn get(&self, target: &Target) -> Option<&Value> {
        self.objects.get(&target.id())
    }

    /// An object of the core group.
    pub(super) fn core(&self, kind: &str, namespace: &str, name: &str) -> Option<&Value> {
        self.get(&target("v1", kind, namespace, name))
    }

    /// The objects of an index, by kind, namespace and name.
    pub(super) fn list(&self, index: &Index) -> impl Iterator<Item = &Value> + use<'_> {
        self.indexes.get(index).into_iter().flatten().map(|id| &self.objects[id])
    }

    pub(super) fn count(&self, index: &Index) -> usize {
        self.indexes.get(index).map_or(0, BTreeSet::len)
    }

    pub(super) fn with_uid(&self, uid: &str) -> Option<&Value> {
        self.list(&Index::Uid(uid.into())).next()
    }

    pub(super) fn dependents(&self, owner: &Value) -> impl Iterator<Item = &Value> + use<'_> {
        self.list(&Index::Owner(uid(owner).into()))
    }

    /// The objects of a built-in kind that `owner` manages.
    pub(super) fn controlled_by(&self, owner: &Value, kind: &str) -> Vec<&Value> {
        let is_controlled = |object: &&Value| {
            built_in_kind(object) == kind
                && namespace(object) == namespace(owner)
                && controller_of(object).is_some_and(|reference| reference["uid"] == uid(owner))
        };
        self.dependents(owner).filter(is_controlled).collect()
    }

    /// The Pods, ReplicaSets or ControllerRevisions that the selector of a workload or a Service matches.
    pub(super) fn selected_by(&self, selecting: &Value, kind: &str) -> Vec<&Value> {
        let Some(selector) = selector(selecting) else { return Vec::new() };
        let index = |label| Index::Labelled { kind: kind.into(), namespace: namespace(selecting).into(), label };
        let candidates = each_label_and_none(required_labels(selecting)).map(index);
        let Some(smallest) = candidates.min_by_key(|index| self.count(index)) else { return Vec::new() };
        self.list(&smallest).filter(|object| selector.matches(labels(object))).collect()
    }

    /// The workloads and Services whose selector matches the object.
    pub(super) fn selecting(&self, object: &Value) -> Vec<&Value> {
        let mut found = Vec::new();
        for label in each_label_and_none(labels(object)) {
            for candidate in self.list(&Index::Selecting { namespace: namespace(object).into(), label }) {
                if selector(candidate).is_some_and(|selector| selector.matches(labels(object))) {
                    found.push(candidate);
                }
            }
        }
        found
    }
}

fn each_label_and_none(labels: &Value) -> impl Iterator<Item = Option<Label>> {
    labels.entries().iter().map(|(key, value)| Some((key.clone(), value.str().into()))).chain([None])
}

fn indexes_of(object: &Value) -> Vec<Index> {
    let kind = built_in_kind(object);
    let namespace = Text::from(namespace(object));
    let mut indexes = vec![Index::Uid(uid(object).into()), Index::Namespace(namespace.clone())];
    for reference in owner_references(object) {
        indexes.push(Index::Owner(reference["uid"].str().into()));
        indexes.push(Index::OwnerKind(reference["kind"].str().into()));
    }
    match kind {
        "Node" => indexes.push(Index::Nodes),
        "StorageClass" => indexes.push(Index::StorageClasses),
        "DaemonSet" => indexes.push(Index::DaemonSets),
        "StatefulSet" => indexes.push(Index::StatefulSets { namespace: namespace.clone() }),
        "Pod" => {
            indexes.push(Index::PodsOnNode(object.at("spec.nodeName").str().into()));
            for claim in claim_names(object) {
                indexes.push(Index::PodsWithClaim { namespace: namespace.clone(), claim: claim.into() });
            }
        }
        _ => {}
    }
    if matches!(kind, "Pod" | "ReplicaSet" | "ControllerRevision") {
        for label in each_label_and_none(labels(object)) {
            indexes.push(Index::Labelled { kind: kind.into(), namespace: namespace.clone(), label });
        }
    }
    let can_select = kind == "Service" || Controller::of_workload(kind).is_some();
    if can_select && !object.at("spec.selector").is_zero() {
        let label = each_label_and_none(required_labels(object)).next().flatten();
        indexes.push(Index::Selecting { namespace, label });
    }
    indexes
}
