//! How the judge reads the objects of one kind.

use std::sync::Arc;

use reconcile_sim_apiserver::schema::Type;
use reconcile_sim_apiserver::{Catalog, Resource, Target};
use reconcile_sim_tree::{FieldPath, Step, Value};

use crate::fields::{Node, judged, judged_with_status, put};
use crate::wording::Wording;
use crate::{Source, Stored, Terms};

#[derive(Clone)]
pub(super) struct Kind {
    /// A log may have kinds that we know nothing of.
    pub(super) resource: Option<Arc<Resource>>,
    pub(super) ty: Type,
    pub(super) source: Source,
    pub(super) terms: Arc<Terms>,
    wording: Wording,
}

impl Kind {
    /// In the words for an operator.
    pub(super) fn new(target: &Target, source: Source, catalog: &Catalog) -> Self {
        Self::with_terms(target, source, catalog, Arc::default())
    }

    pub(super) fn with_terms(target: &Target, source: Source, catalog: &Catalog, terms: Arc<Terms>) -> Self {
        let resource = catalog.find(&target.api_version, &target.kind).cloned();
        let ty = resource.as_ref().map_or_else(Type::of_unknown_kind, |resource| resource.ty.clone());
        Self { resource, ty, source, terms, wording: Wording { is_secret: target.is_secret() } }
    }

    pub(super) fn use_resource(&mut self, resource: &Arc<Resource>) {
        if !self.resource.as_ref().is_some_and(|held| Arc::ptr_eq(held, resource)) {
            self.resource = Some(Arc::clone(resource));
            self.ty = resource.ty.clone();
        }
    }

    pub(super) fn is(&self, kind: &str) -> bool {
        self.resource.as_ref().is_some_and(|resource| resource.is(kind))
    }

    /// A stored object in this kind's API version, or null.
    pub(super) fn whole(&self, stored: &Stored) -> Value {
        match (stored, &self.resource) {
            (Stored::Held(object), Some(resource)) => resource.convert(&object.body),
            _ => stored.body().clone(),
        }
    }

    /// The part of an object that is judged. A manifest wants no status, so a replay judges none.
    pub(super) fn judged(&self, object: &Value) -> Value {
        if self.source == Source::Replay { judged(object) } else { judged_with_status(object) }
    }

    /// The same of a stored object.
    pub(super) fn content(&self, stored: &Stored) -> Value {
        self.judged(&self.whole(stored))
    }

    pub(super) fn node<'a>(&'a self, value: &'a Value) -> Node<'a> {
        Node { value, ty: &self.ty }
    }

    pub(super) fn template_path(&self) -> Option<&'static str> {
        self.resource.as_ref()?.pod_spec_path()?.strip_suffix(".spec")
    }

    pub(super) fn is_in_template(&self, path: &FieldPath) -> bool {
        self.template_path().is_some_and(|template| path.is_under(template))
    }

    /// Whether the server would give the field this value if it were left out.
    pub(super) fn is_default(&self, object: &Value, path: &FieldPath) -> bool {
        let (Some(resource), Some((Step::Field(name), parent))) = (&self.resource, path.split_last()) else {
            return false;
        };
        let held = self.node(object);
        let mut holder = held.at(parent).value.clone();
        holder.remove(name);
        let mut without = object.clone();
        put(&mut without, &self.ty, parent, &holder);
        resource
            .with_defaults(&without)
            .is_ok_and(|defaulted| held.with(&defaulted).at(path).value == held.at(path).value)
    }

    pub(super) fn show(&self, path: &FieldPath, value: &Value) -> String {
        self.wording.show(path, value)
    }

    pub(super) fn change(&self, path: &FieldPath, old: &Value, new: &Value) -> String {
        self.wording.change(path, old, new)
    }
}
