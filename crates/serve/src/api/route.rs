//! What a URL's path names.

use std::sync::Arc;

use percent_encoding::percent_decode_str;
use reconcile_sim_apiserver::{Catalog, Resource, Status, Subresource, Target};

pub(super) struct Route {
    pub(super) resource: Arc<Resource>,
    /// A collection has no name, and one that spans namespaces has no namespace.
    pub(super) target: Target,
    pub(super) subresource: Option<Subresource>,
}

impl Route {
    pub(super) fn parse(path: &str, catalog: &Catalog) -> Result<Self, Status> {
        let decoded = percent_decode_str(path).decode_utf8_lossy();
        let segments: Vec<&str> = decoded.trim_matches('/').split('/').collect();
        let (api_version, rest) = match segments.as_slice() {
            ["api", version, rest @ ..] => ((*version).to_owned(), rest),
            ["apis", group, version, rest @ ..] => (format!("{group}/{version}"), rest),
            _ => return Err(Status::not_served()),
        };
        let (namespace, rest) = match rest {
            ["namespaces", _, "status" | "finalize"] => ("", rest),
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (*namespace, rest),
            _ => ("", rest),
        };
        let (plural, name, subresource) = match *rest {
            [plural] => (plural, "", None),
            [plural, name] => (plural, name, None),
            [plural, name, "status"] => (plural, name, Some(Subresource::Status)),
            [plural, name, "scale"] => (plural, name, Some(Subresource::Scale)),
            [plural, name, "finalize"] => (plural, name, Some(Subresource::Finalize)),
            [plural, name, "approval"] => (plural, name, Some(Subresource::Approval)),
            _ => return Err(Status::not_served()),
        };
        let is_named = |resource: &&Arc<Resource>| {
            resource.plural == plural
                && resource.api_version == api_version
                && (resource.namespaced || namespace.is_empty())
                && subresource.is_none_or(|subresource| resource.serves(subresource))
        };
        let resource = Arc::clone(catalog.resources().find(is_named).ok_or_else(Status::not_served)?);
        let target = Target {
            api_version: api_version.into(),
            kind: resource.kind.clone(),
            namespace: namespace.into(),
            name: name.into(),
        };
        Ok(Self { resource, target, subresource })
    }

    pub(super) fn is_collection(&self) -> bool {
        self.target.name.is_empty()
    }

    /// Whether it says which namespace, where that matters.
    pub(super) fn is_placed(&self) -> bool {
        !self.resource.namespaced || !self.target.namespace.is_empty()
    }
}
