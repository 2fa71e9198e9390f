//! What a server tells clients about its own API: discovery, and OpenAPI v3.

mod listing;
mod openapi;

use reconcile_sim_tree::{Value, tree};

use self::listing::Listing;
use crate::api::version_order;
use crate::{Catalog, Kubernetes, group_of};

/// The documents that describe a catalog. Each is built when it is asked for, and none is kept.
pub struct Discovery {
    kubernetes: Kubernetes,
    /// Built-in kinds in the real server's order, and then custom ones by group and plural.
    listings: Vec<Listing>,
}

impl Discovery {
    /// Describes what `catalog` serves now.
    pub fn of(catalog: &Catalog) -> Self {
        let mut custom: Vec<_> = catalog.resources().filter_map(Listing::custom).collect();
        custom.sort_by(|a, b| (a.group(), &a.plural).cmp(&(b.group(), &b.plural)));
        let kubernetes = catalog.kubernetes();
        Self { kubernetes, listings: kubernetes.table().resources().map(Listing::built_in).chain(custom).collect() }
    }

    /// `/version`. Some clients insist on every key, so those that describe a Go build are there, and empty.
    pub fn version(kubernetes: Kubernetes) -> Value {
        let (major, minor) = kubernetes.name().split_once('.').unwrap_or_default();
        tree!({
            "major": major, "minor": minor, "emulationMajor": major, "emulationMinor": minor,
            "gitVersion": kubernetes.table().version(), "gitCommit": "", "gitTreeState": "", "buildDate": "", "goVersion": "",
            "compiler": "rustc", "platform": "reconcile-sim",
        })
    }

    /// `/apis`.
    pub fn groups(&self) -> Value {
        let names = distinct(self.listings.iter().map(Listing::group));
        let groups = Value::list(names.into_iter().filter_map(|name| self.versions_of(name)));
        tree!({"apiVersion": "v1", "kind": "APIGroupList", "groups": groups})
    }

    /// `/api` for the core group or else `/apis`, with every resource.
    pub fn aggregated(&self, is_core: bool) -> Value {
        let group = |name: &str| {
            let members = || self.listings.iter().filter(|listing| listing.group() == name);
            let versions = self.ranked_versions(name).into_iter().map(|version| {
                let resources = members().filter(|listing| listing.version() == version).map(Listing::aggregated);
                tree!({"version": version, "freshness": "Current", "resources": Value::list(resources)})
            });
            let mut group = tree!({"metadata": {}, "versions": Value::list(versions)});
            group.set("metadata.name", (!is_core).then_some(name));
            group
        };
        let names = distinct(self.listings.iter().map(Listing::group).filter(|name| name.is_empty() == is_core));
        let items = Value::list(names.into_iter().map(group));
        tree!({"apiVersion": "apidiscovery.k8s.io/v2", "kind": "APIGroupDiscoveryList", "metadata": {}, "items": items})
    }

    /// `/apis/GROUP`.
    pub fn group(&self, name: &str) -> Option<Value> {
        let mut group = self.versions_of(name)?;
        group.set("apiVersion", "v1");
        group.set("kind", "APIGroup");
        Some(group)
    }

    /// `/api/v1` or `/apis/GROUP/VERSION`.
    pub fn resources(&self, api_version: &str) -> Option<Value> {
        let resources = Value::list(self.in_version(api_version)?.into_iter().flat_map(Listing::entries));
        let mut list = tree!({"kind": "APIResourceList", "groupVersion": api_version, "resources": resources});
        list.set("apiVersion", api_version.contains('/').then_some("v1"));
        Some(list)
    }

    /// `/openapi/v3`.
    pub fn openapi_index(&self) -> Value {
        let api_versions = distinct(self.listings.iter().map(|listing| listing.api_version.as_str()));
        let links = api_versions
            .into_iter()
            .filter_map(|it| Some(openapi::link(self.kubernetes.table(), it, &self.in_version(it)?)));
        Value::map([("paths", Value::map(links))])
    }

    /// `/openapi/v3/api/v1` or `/openapi/v3/apis/GROUP/VERSION`.
    pub fn openapi(&self, api_version: &str) -> Option<Value> {
        Some(openapi::document(self.kubernetes.table(), &self.in_version(api_version)?))
    }

    fn in_version(&self, api_version: &str) -> Option<Vec<&Listing>> {
        let found: Vec<_> = self.listings.iter().filter(|listing| listing.api_version == api_version).collect();
        (!found.is_empty()).then_some(found)
    }

    fn ranked_versions(&self, group: &str) -> Vec<&str> {
        let mut names = distinct(self.listings.iter().filter(|listing| listing.group() == group).map(Listing::version));
        names.sort_by_key(|name| version_order::rank(name));
        names
    }

    /// The core group has no name, and is not among the others.
    fn versions_of(&self, group: &str) -> Option<Value> {
        let names = if group.is_empty() { Vec::new() } else { self.ranked_versions(group) };
        let versions: Vec<_> =
            names.iter().map(|name| tree!({"groupVersion": format!("{group}/{name}"), "version": name})).collect();
        Some(tree!({"name": group, "preferredVersion": versions.first()?, "versions": versions}))
    }
}

/// The URL of an API version, without its first slash.
fn root_of(api_version: &str) -> String {
    format!("{}/{api_version}", if group_of(api_version).is_empty() { "api" } else { "apis" })
}

/// Each name once, in the order of first appearance.
fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = std::collections::BTreeSet::new();
    names.filter(|name| seen.insert(*name)).collect()
}
