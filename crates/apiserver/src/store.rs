//! The stored objects.

use std::collections::BTreeMap;
use std::sync::Arc;

use reconcile_sim_tree::{Text, Value};

use crate::{Object, ObjectId, Resource};

#[derive(Clone)]
pub(crate) struct Stored {
    /// What etcd would hold. A write is a no-op if it leaves this as it is, although a read may add defaults to it.
    pub(crate) persisted: Value,
    /// What a read gave when it was last written.
    pub(crate) object: Object,
    /// The version, and for a custom resource the schema, that `object` was read with.
    pub(crate) read_as: Arc<Resource>,
    /// Which of its webhooks were sent with an empty `caBundle`. No read shows it, yet a change of it is a new generation.
    pub(crate) empty_bundles: Vec<usize>,
}

#[derive(Clone, Default)]
pub(crate) struct Store {
    pub(crate) objects: BTreeMap<ObjectId, Stored>,
    /// The last resourceVersion that was given out.
    pub(crate) revision: u64,
}

impl Store {
    /// The objects of the same kind as `like`, in its namespace or else in all, by namespace and name.
    pub(crate) fn of_kind(&self, like: ObjectId) -> impl Iterator<Item = (&ObjectId, &Stored)> {
        self.objects.range(like.clone()..).take_while(move |(id, _)| {
            id.group == like.group
                && id.kind == like.kind
                && (like.namespace.is_empty() || id.namespace == like.namespace)
        })
    }

    pub(crate) fn built_in(&self, group: &str, kind: &str, namespace: &str, name: &str) -> Option<&Value> {
        let id = ObjectId { group: group.into(), kind: kind.into(), namespace: namespace.into(), name: name.into() };
        self.objects.get(&id).map(|stored| &stored.object.body)
    }

    pub(crate) fn all_built_in(
        &self,
        group: &str,
        kind: &str,
        namespace: &str,
    ) -> impl Iterator<Item = &Value> + use<'_> {
        let like =
            ObjectId { group: group.into(), kind: kind.into(), namespace: namespace.into(), name: Text::default() };
        self.of_kind(like).map(|(_, stored)| &stored.object.body)
    }
}
