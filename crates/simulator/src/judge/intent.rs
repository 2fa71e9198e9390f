//! What the sender of one write wanted. A replay has its manifests. A real writer is taken to want what its request holds,
//! and to have wanted what it set earlier.

use std::cell::OnceCell;

use reconcile_sim_apiserver::{Catalog, Verb};
use reconcile_sim_tree::{FieldPath, Step, Value};

use super::desired::{Desired, with_aliases};
use super::object::{JudgedObject, Update};

pub(super) struct Intent<'a> {
    object: &'a JudgedObject,
    update: &'a Update<'a>,
    catalog: &'a Catalog,
    /// The object as the request left it, before any default.
    requested: OnceCell<Value>,
    /// That object, taken for a manifest.
    inferred: OnceCell<Option<Desired>>,
}

impl<'a> Intent<'a> {
    pub(super) fn new(object: &'a JudgedObject, update: &'a Update<'a>, catalog: &'a Catalog) -> Self {
        Self { object, update, catalog, requested: OnceCell::new(), inferred: OnceCell::new() }
    }

    /// Whether it wants a value of its own here.
    pub(super) fn wants(&self, path: &[Step]) -> bool {
        if let Some(desired) = self.object.desired() {
            return desired.wants(path);
        }
        let holds = |object: &Value| self.object.kind.node(object).at(path).exists();
        match self.requested() {
            Some(requested) => {
                holds(requested) && !self.only_repeats_its_read(path, requested) && !self.is_client_side_default(path)
            }
            // A log shows a request with the defaults in it already, so any new value may have been asked for. So may a
            // `false` or a 0, which the server does not store.
            None => holds(&self.update.after) || holds(&self.update.write.request),
        }
    }

    /// Whether it wanted this field or item earlier.
    pub(super) fn once_wanted(&self, path: &[Step]) -> bool {
        if self.object.desired().is_some() {
            return self.object.past.wanted(path);
        }
        // An item belongs to whoever set its keys.
        let mut leaves = Vec::new();
        match path.last() {
            Some(Step::Key(key) | Step::Repeat(key, _)) => {
                for (name, _) in key.entries() {
                    let mut leaf = FieldPath::from(path);
                    leaf.push(Step::Field(name.clone()));
                    leaves.push(leaf);
                }
            }
            _ => leaves.push(path.into()),
        }
        let (write, kind) = (self.update.write, &self.object.kind);
        leaves.iter().any(|leaf| {
            let Some(origin) = self.object.origins.get(leaf) else { return false };
            origin.is_wanted_by(&write.writer) || (origin.is_from_writer_of(write) && origin.is_deliberate(leaf, kind))
        })
    }

    /// What a fresh install of the wanted object would store. A log does not show enough to say.
    pub(super) fn desired(&self) -> Option<&Desired> {
        self.object.desired().or_else(|| self.inferred.get_or_init(|| self.infer()).as_ref())
    }

    fn requested(&self) -> Option<&Value> {
        let (write, kind) = (self.update.write, &self.object.kind);
        let (Some((_, requested)), Some(resource)) = (write.trail.first(), &kind.resource) else { return None };
        if write.subresource == "scale" {
            return None;
        }
        Some(self.requested.get_or_init(|| {
            let converted =
                if requested["apiVersion"].is_set() { resource.convert(requested) } else { requested.clone() };
            kind.judged(&with_aliases(&converted, resource))
        }))
    }

    /// A request with no resourceVersion carries back what its sender read, even if someone has changed that since. That
    /// is taken to have happened if it holds the value from before another's change, which nobody had asked for.
    fn only_repeats_its_read(&self, path: &[Step], requested: &Value) -> bool {
        let (write, kind) = (self.update.write, &self.object.kind);
        let Some(origin) = self.object.origins.last_change(path) else { return false };
        let is_whole_object = write.request.at("metadata.uid").is_set();
        is_whole_object
            && write.request.at("metadata.resourceVersion").is_zero()
            && !origin.write.has_writer_of(write)
            && !origin.is_wanted_by(&write.writer)
            && kind.node(&kind.whole(&origin.write.before)).at(path).value == kind.node(requested).at(path).value
    }

    /// A writer that made the object without the field, and answers another's change by spelling out the server's default, fills in
    /// defaults by itself. It has no value of its own here.
    fn is_client_side_default(&self, path: &[Step]) -> bool {
        let (write, JudgedObject { kind, origins, .. }) = (self.update.write, self.object);
        let (Some(creation), Some(origin)) = (origins.creation(), origins.last_change(path)) else { return false };
        creation.has_writer_of(write)
            && !write.is(Verb::Apply)
            && !origin.write.has_writer_of(write)
            && origin.write.event == write.event
            && !origin.is_wanted_by(&write.writer)
            && kind.is_default(&self.update.whole_after, &path.into())
    }

    fn infer(&self) -> Option<Desired> {
        let resource = self.object.kind.resource.as_ref()?;
        let mut manifest = self.requested()?.clone();
        manifest.remove("status");
        for field in ["apiVersion", "kind", "metadata.name", "metadata.namespace"] {
            manifest.copy_from(&self.update.whole_after, field);
        }
        Desired::new(&manifest, &Value::Null, resource, self.catalog)
    }
}
