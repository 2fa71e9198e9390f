//! Which kinds an input may name, and whether their objects live in a namespace.

use reconcile_sim_apiserver::{Catalog, Kubernetes, Target, group_of};
use reconcile_sim_tree::{Text, Value};

use crate::diagnostic::FieldError;
use crate::names;

pub(crate) const DEFAULT_NAMESPACE: &str = "default";

/// The built-in kinds, and those of an input's own CRDs.
pub(crate) struct Kinds {
    catalog: Catalog,
    crd_specs: Vec<Value>,
    /// For the objects that name none.
    pub(crate) namespace: Text,
}

impl Kinds {
    /// Takes the CRDs from among `manifests`.
    pub(crate) fn with_crds_in<'a>(kubernetes: Kubernetes, manifests: impl IntoIterator<Item = &'a Value>) -> Self {
        let crds = manifests.into_iter().filter(|manifest| manifest["kind"] == "CustomResourceDefinition");
        let crd_specs = crds.map(|crd| crd["spec"].clone()).collect();
        Self { catalog: Catalog::of(kubernetes), crd_specs, namespace: DEFAULT_NAMESPACE.into() }
    }

    /// Checks that a manifest says what it is, and fills in or takes out its namespace.
    pub(crate) fn resolve_manifest(&self, mut manifest: Value) -> Result<Value, FieldError> {
        if !manifest.is_map() {
            return Err(FieldError::new(format!("expected a map, found {}", type_name(&manifest))));
        }
        for path in ["apiVersion", "kind", "metadata.name", "metadata.namespace"] {
            let value = manifest.at(path);
            if value.is_set() && value.as_str().is_none() {
                return Err(FieldError::at(path, format!("expected a string, found {}", type_name(value))));
            }
            if value.is_zero() && path != "metadata.namespace" {
                return Err(FieldError::new(format!("the object has no {path}")));
            }
        }
        let Target { namespace, .. } = self.resolve_target(Target::of(&manifest))?;
        manifest.set("metadata.namespace", if namespace.is_empty() { None } else { Some(namespace) });
        Ok(manifest)
    }

    /// Checks a target's kind, and fills in or takes out its namespace.
    pub(crate) fn resolve_target(&self, mut target: Target) -> Result<Target, FieldError> {
        if target.name.is_empty() {
            return Err(FieldError::at("name", "must not be empty"));
        }
        if !self.is_namespaced(&target)? {
            target.namespace = "".into();
        } else if target.namespace.is_empty() {
            target.namespace = self.namespace.clone();
        }
        Ok(target)
    }

    /// Checks that some group has a kind of this name.
    pub(crate) fn check_name(&self, kind: &str) -> Result<(), FieldError> {
        if self.names().any(|known| known == kind) {
            return Ok(());
        }
        Err(FieldError::new(names::unknown("kind", kind, self.names())))
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        let custom = self.crd_specs.iter().map(|spec| spec.at("names.kind").str());
        self.catalog.resources().map(|resource| resource.kind.as_str()).chain(custom)
    }

    fn is_namespaced(&self, target: &Target) -> Result<bool, FieldError> {
        let Target { api_version, kind, .. } = target;
        if let Some(resource) = self.catalog.find(api_version, kind) {
            return Ok(resource.namespaced);
        }
        // Which versions a CRD serves may change as the history goes on, so that is left to the server.
        let crds = || self.crd_specs.iter().filter(|spec| *spec.at("names.kind") == kind.as_str());
        if let Some(spec) = crds().find(|spec| spec["group"] == group_of(api_version)) {
            return Ok(spec["scope"] != "Cluster");
        }

        let built_in = self.catalog.resources().filter(|resource| resource.kind == *kind);
        let custom = crds().map(|spec| format!("{}/{}", spec["group"].str(), spec["versions"][0]["name"].str()));
        let served: Vec<_> = built_in.map(|resource| resource.api_version.to_string()).chain(custom).collect();
        if !served.is_empty() {
            let cause = format!(
                "{api_version:?} is not served for {kind} in Kubernetes {}; did you mean {:?}?",
                self.catalog.kubernetes(),
                served.join(" or ")
            );
            return Err(FieldError::at("apiVersion", cause));
        }
        if let Some(other) = Kubernetes::all().find(|other| Catalog::of(*other).find(api_version, kind).is_some()) {
            let cause = format!(
                "Kubernetes {} does not serve {kind}, and {other} does: try --kubernetes {other}",
                self.catalog.kubernetes()
            );
            return Err(FieldError::at("kind", cause));
        }
        let hint = match names::nearest(kind, self.names()) {
            Some(nearest) => format!("did you mean {nearest:?}? A custom resource needs its CRD"),
            None => "it may have been removed from Kubernetes, or be a custom resource whose CRD is missing".into(),
        };
        Err(FieldError::at("kind", format!("unknown kind {kind:?}; {hint}")))
    }
}

/// A value's type and never the value, which may be a Secret's.
pub(crate) fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "nothing",
        Value::Bool(_) => "a boolean",
        Value::Int(_) | Value::Float(_) => "a number",
        Value::Text(_) => "a string",
        Value::List(_) => "a list",
        Value::Map(_) => "a map",
    }
}
