//! The kinds that a server serves.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use reconcile_sim_tree::{FieldPath, Text, Value};

use crate::decode::check_types;
use crate::kubernetes::{PerVersion, custom_metadata};
use crate::schema::table::Line;
use crate::{Kubernetes, Resource, ServiceRoute, group_of};

/// Every version and group of a kind, by the kind's name.
type Kinds = BTreeMap<Text, Vec<Arc<Resource>>>;

/// What a version serves before any CRD is established.
struct BuiltIn {
    kinds: Kinds,
    scale: OnceLock<Resource>,
}

fn built_in_kinds(kubernetes: Kubernetes) -> Kinds {
    let mut kinds = Kinds::new();
    // The rest are questions, such as TokenReview, and store nothing.
    for line in kubernetes.table().resources().filter(|line| line.list("verbs").any(|verb| verb == "update")) {
        let resource = Resource::built_in(kubernetes, line);
        kinds.entry(resource.kind.clone()).or_default().push(Arc::new(resource));
    }
    kinds
}

/// The built-in kinds, and those of the CRDs that are established. It is cheap to clone.
#[derive(Clone)]
pub struct Catalog {
    kubernetes: Kubernetes,
    built_in: &'static BuiltIn,
    custom: Arc<Kinds>,
    /// They are kept here since a kind's conversion webhook is resolved when the kind is defined.
    pub(crate) service_routes: Arc<[ServiceRoute]>,
}

impl Catalog {
    /// The built-in kinds of the default version, alone.
    pub fn built_in() -> Self {
        Self::of(Kubernetes::default())
    }

    /// The built-in kinds of this version, alone.
    pub fn of(kubernetes: Kubernetes) -> Self {
        static BUILT_IN: PerVersion<BuiltIn> = PerVersion::new();
        let built_in =
            BUILT_IN.get_or_init(kubernetes, || BuiltIn { kinds: built_in_kinds(kubernetes), scale: OnceLock::new() });
        Self { kubernetes, built_in, custom: Arc::default(), service_routes: Arc::default() }
    }

    /// The version that its built-in kinds are of.
    pub fn kubernetes(&self) -> Kubernetes {
        self.kubernetes
    }

    /// A kind in a version that is served.
    pub fn find(&self, api_version: &str, kind: &str) -> Option<&Arc<Resource>> {
        self.named(kind).find(|resource| resource.api_version == api_version && resource.is_served())
    }

    /// Every kind in every version that is served.
    pub fn resources(&self) -> impl Iterator<Item = &Arc<Resource>> {
        self.built_in.kinds.values().chain(self.custom.values()).flatten().filter(|resource| resource.is_served())
    }

    /// A kind that is a question, such as TokenReview. It stores nothing, and so is not among the others.
    pub fn review(kubernetes: Kubernetes, api_version: &str, plural: &str) -> Option<Resource> {
        let mut reviews = kubernetes.table().resources().filter(|line| line.word(1).ends_with("Review"));
        reviews
            .find(|line| line.word(0) == api_version && line.word(2) == plural)
            .map(|line| Resource::built_in(kubernetes, line))
    }

    /// Whether each value of a manifest has the type of its field. Of an unknown kind, only the metadata is known.
    pub fn check_types(&self, manifest: &Value) -> Result<(), (FieldPath, String)> {
        let resource = self.find(manifest["apiVersion"].str(), manifest["kind"].str());
        match resource {
            Some(resource) => check_types(manifest, &resource.ty),
            None => check_types(&manifest["metadata"], custom_metadata()).map_err(|(path, cause)| {
                ([&FieldPath::of_fields("metadata")[..], &path].concat().as_slice().into(), cause)
            }),
        }
    }

    /// An object that was read in one version, as a read in that of `resource` gives it: by way of the stored version.
    pub fn convert(&self, object: &Value, resource: &Resource) -> Value {
        if object["apiVersion"] == resource.api_version.as_str() {
            return object.clone();
        }
        let stored_as = self.sibling(resource, &resource.storage_version).unwrap_or(resource);
        let mut stored = stored_as.convert(object);
        stored_as.default(&mut stored, &Value::Null);
        resource.convert(&stored)
    }

    /// Starts to serve what a CRD defines, in place of what it defined before.
    pub fn define(&mut self, definition: &Value) {
        self.forget(definition);
        let versions =
            Arc::make_mut(&mut self.custom).entry(definition.at("spec.names.kind").str().into()).or_default();
        for version in definition.at("spec.versions").items() {
            versions.push(Arc::new(Resource::defined_by(self.kubernetes, definition, version, &self.service_routes)));
        }
    }

    pub(crate) fn forget(&mut self, definition: &Value) {
        let (group, plural) = (definition.at("spec.group").str(), definition.at("spec.names.plural").str());
        for versions in Arc::make_mut(&mut self.custom).values_mut() {
            versions.retain(|resource| group_of(&resource.api_version) != group || resource.plural != plural);
        }
    }

    /// The kind that the `scale` subresource reads and writes.
    pub(crate) fn scale(&self) -> &'static Resource {
        let line = Line("autoscaling/v1 Scale scales autoscaling.v1.Scale");
        self.built_in.scale.get_or_init(|| Resource::built_in(self.kubernetes, line))
    }

    /// Another version of `resource`, served or not.
    pub(crate) fn sibling(&self, resource: &Resource, api_version: &str) -> Option<&Resource> {
        self.versions(resource).find(|other| other.api_version == api_version).map(Arc::as_ref)
    }

    /// Every version of `resource`, served or not.
    pub(crate) fn versions<'a>(&'a self, resource: &Resource) -> impl Iterator<Item = &'a Arc<Resource>> {
        self.named(&resource.kind).filter(|other| other.storage_version == resource.storage_version)
    }

    fn named(&self, kind: &str) -> impl Iterator<Item = &Arc<Resource>> + use<'_> {
        self.built_in.kinds.get(kind).into_iter().chain(self.custom.get(kind)).flatten()
    }
}
