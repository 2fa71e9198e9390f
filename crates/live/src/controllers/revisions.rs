//! The ControllerRevisions in which a StatefulSet or a DaemonSet keeps its templates. Upstream: `pkg/controller/history`.

use std::cmp::Reverse;

use reconcile_sim_apiserver::Request;
use reconcile_sim_tree::{Value, tree};

use super::cache::Cache;
use super::objects::{is_terminating, labels, name, name_with_suffix, namespace, short_hash};
use super::writes::{controller_reference, create, delete, patch};

/// The revisions of one workload.
pub(super) struct History<'a> {
    workload: &'a Value,
    /// From the latest down.
    revisions: Vec<&'a Value>,
    /// The hash of the present template.
    pub(super) hash: String,
    /// The name of the revision for the present template.
    pub(super) latest_name: String,
}

impl<'a> History<'a> {
    pub(super) fn of(workload: &'a Value, cache: &'a Cache) -> Self {
        let mut revisions = cache.controlled_by(workload, "ControllerRevision");
        revisions.sort_by_key(|revision| Reverse(revision["revision"].int()));
        // With the kind in it, a StatefulSet and a DaemonSet that are alike cannot want the same revision.
        let hash = short_hash(&format!("{}{}", workload["kind"], workload.at("spec.template")));
        let latest_name = name_with_suffix(name(workload), &format!("-{hash}"));
        Self { workload, revisions, hash, latest_name }
    }

    /// The template that the revision of this name holds.
    pub(super) fn template(&self, revision_name: &str) -> Option<&'a Value> {
        let revision = self.revisions.iter().find(|revision| name(revision) == revision_name)?;
        Some(revision.at("data.spec.template"))
    }

    /// Makes the present template the latest revision, and deletes the unused ones beyond `revisionHistoryLimit`.
    pub(super) fn sync(&self, hash_label: &str, is_in_use: impl Fn(&Value) -> bool) -> Vec<Request> {
        let (latest, older): (Vec<&Value>, Vec<&Value>) =
            self.revisions.iter().partition(|revision| name(revision) == self.latest_name);
        let next = older.first().map_or(0, |revision| revision["revision"].int()).saturating_add(1);
        let mut writes = Vec::new();
        match latest.first() {
            None => writes.push(create(self.new_revision(hash_label, next))),
            Some(latest) if latest["revision"].int() < next => writes.push(patch(latest, tree!({"revision": next}))),
            Some(_) => {}
        }
        let limit = usize::try_from(self.workload.at("spec.revisionHistoryLimit").int()).unwrap_or(usize::MAX);
        let unused = older.into_iter().filter(|revision| !is_in_use(revision) && !is_terminating(revision));
        writes.extend(unused.skip(limit).map(delete));
        writes
    }

    fn new_revision(&self, hash_label: &str, number: i64) -> Value {
        let mut template = self.workload.at("spec.template").clone();
        let mut labels = labels(&template).clone();
        labels.insert(hash_label, self.hash.as_str());
        // `kubectl rollout undo` sends the data as a strategic merge patch.
        template.insert("$patch", "replace");
        tree!({
            "apiVersion": "apps/v1",
            "kind": "ControllerRevision",
            "metadata": {
                "name": self.latest_name, "namespace": namespace(self.workload), "labels": labels,
                "ownerReferences": [controller_reference(self.workload)],
            },
            "data": {"spec": {"template": template}},
            "revision": number,
        })
    }
}
