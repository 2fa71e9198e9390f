//! An object from a dump of a cluster comes in one write, and only its `managedFields` tell who had set what.

use std::collections::BTreeMap;
use std::sync::Arc;

use reconcile_sim_apiserver::Object;
use reconcile_sim_tree::{Step, Text};

use super::kind::Kind;
use crate::{SETUP, WriteRecord};

const MANAGERS_OF_TOOLS: [&str; 5] =
    ["argocd-controller", "helm", "kubectl", "kubectl-client-side-apply", "kustomize-controller"];

pub(super) struct Dumped<'a> {
    object: Object,
    kind: &'a Kind,
    /// For each manager that did not deploy the object, the same write under its name.
    by_others: BTreeMap<Text, Arc<WriteRecord>>,
}

impl<'a> Dumped<'a> {
    /// None unless `write` restores an object for a tool to meet.
    pub(super) fn new(write: &WriteRecord, kind: &'a Kind) -> Option<Self> {
        if kind.terms.tool.is_none() || write.manager != SETUP || !write.is_creation() {
            return None;
        }
        let object = write.after.object()?.into_owned();
        let managers: Vec<_> = object.owners_of(&[]).map(|(name, _)| name).collect();
        // Once the tool has the object, another tool's write is an edit by hand.
        let own = [kind.terms.manager.as_str()];
        let deployers = if managers.contains(&own[0]) { &own[..] } else { &MANAGERS_OF_TOOLS[..] };
        let renamed = |name: &str| Arc::new(WriteRecord { writer: name.into(), manager: name.into(), ..write.clone() });
        let others = managers.into_iter().filter(|name| *name != SETUP && !deployers.contains(name));
        let by_others = others.map(|name| (name.into(), renamed(name))).collect();
        Some(Self { object, kind, by_others })
    }

    /// The write that stands for the field's owner, unless an earlier release set it or nobody is known to have.
    pub(super) fn foreign_write(&self, path: &[Step]) -> Option<&Arc<WriteRecord>> {
        let owners = self.object.owners_of(self.kind.ty.owned_part(path));
        owners.map(|(name, _)| self.by_others.get(name)).collect::<Option<Vec<_>>>()?.pop()
    }
}
