//! One kind as discovery lists it, with its subresources.

use std::sync::Arc;

use reconcile_sim_tree::{Text, Value, tree};

use crate::schema::table::Line;
use crate::{Resource, Subresource, group_of};

const CUSTOM_VERBS: [&str; 8] = ["delete", "deletecollection", "get", "list", "patch", "create", "update", "watch"];

pub(super) struct Listing {
    pub(super) api_version: Text,
    pub(super) kind: Text,
    pub(super) plural: Text,
    pub(super) namespaced: bool,
    pub(super) verbs: Vec<&'static str>,
    pub(super) subresources: Vec<&'static str>,
    /// In the form of a CRD's `spec.names`.
    pub(super) names: Value,
    pub(super) source: Source,
}

/// Where a kind's schema comes from.
#[derive(Hash)]
pub(super) enum Source {
    /// The type of this name in the table.
    Table(&'static str),
    /// One version of a CRD.
    Definition { schema: Value, selectable_fields: Vec<Text> },
}

/// What a subresource takes and gives.
pub(super) struct Part {
    pub(super) verbs: &'static [&'static str],
    /// Nothing means the kind of the whole object.
    pub(super) kind: Option<String>,
    /// The group of a kind from another API version, which is always `v1`.
    pub(super) group: Option<&'static str>,
}

impl Listing {
    pub(super) fn built_in(line: Line) -> Self {
        let kind = line.word(1);
        Self {
            api_version: line.word(0).into(),
            kind: kind.into(),
            plural: line.word(2).into(),
            namespaced: line.has("namespaced"),
            verbs: line.list("verbs").collect(),
            subresources: line.list("subresources").collect(),
            names: Value::map([
                ("categories", Value::list(line.list("categories"))),
                ("listKind", format!("{kind}List").into()),
                ("shortNames", Value::list(line.list("short"))),
                ("singular", kind.to_lowercase().into()),
            ]),
            source: Source::Table(line.word(3)),
        }
    }

    pub(super) fn custom(resource: &Arc<Resource>) -> Option<Self> {
        let custom = resource.custom.as_ref()?;
        let served = [Subresource::Status, Subresource::Scale].into_iter().filter(|part| resource.serves(*part));
        let is_open = |verb: &&str| !custom.terminating || !matches!(*verb, "create" | "patch" | "update");
        Some(Self {
            api_version: resource.api_version.clone(),
            kind: resource.kind.clone(),
            plural: resource.plural.clone(),
            namespaced: resource.namespaced,
            verbs: CUSTOM_VERBS.into_iter().filter(is_open).collect(),
            subresources: served.map(Subresource::name).collect(),
            names: custom.names.clone(),
            source: Source::Definition {
                schema: custom.schema.clone(),
                selectable_fields: custom.selectable_fields.clone(),
            },
        })
    }

    pub(super) fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    pub(super) fn version(&self) -> &str {
        self.api_version.rsplit('/').next().unwrap_or_default()
    }

    pub(super) fn part(&self, subresource: &str) -> Part {
        const EDIT: &[&str] = &["get", "patch", "update"];
        let options = |name| Some(format!("{}{name}Options", self.kind));
        let (verbs, kind, group): (&[&str], _, _) = match subresource {
            "scale" => (EDIT, Some("Scale".into()), Some("autoscaling")),
            "eviction" => (&["create"], Some("Eviction".into()), Some("policy")),
            "token" => (&["create"], Some("TokenRequest".into()), Some("authentication.k8s.io")),
            "binding" => (&["create"], Some("Binding".into()), None),
            "attach" => (&["create", "get"], options("Attach"), None),
            "exec" => (&["create", "get"], options("Exec"), None),
            "portforward" => (&["create", "get"], options("PortForward"), None),
            "proxy" => (&["create", "delete", "get", "patch", "update"], options("Proxy"), None),
            "finalize" => (&["update"], None, None),
            "log" => (&["get"], None, None),
            _ => (EDIT, None, None),
        };
        Part { verbs, kind, group }
    }

    /// Its `APIResource`, and one for each subresource.
    pub(super) fn entries(&self) -> impl Iterator<Item = Value> {
        let mut whole = self.entry(&self.plural, &self.kind, &self.verbs);
        whole.set("singularName", &self.names["singular"]);
        for key in ["shortNames", "categories"].into_iter().filter(|key| !self.names[*key].is_zero()) {
            whole.copy_from(&self.names, key);
        }
        let parts = self.subresources.iter().map(|name| {
            let Part { verbs, kind, group } = self.part(name);
            let mut entry =
                self.entry(&format!("{}/{name}", self.plural), kind.as_deref().unwrap_or(&self.kind), verbs);
            entry.set("group", group);
            entry.set("version", group.and(Some("v1")));
            entry
        });
        std::iter::once(whole).chain(parts)
    }

    /// Its `APIResourceDiscovery`.
    pub(super) fn aggregated(&self) -> Value {
        let response_kind = |group: Option<&str>, kind: &str| {
            let (group, version) = group.map_or((self.group(), self.version()), |group| (group, "v1"));
            tree!({"group": group, "version": version, "kind": kind})
        };
        let parts = self.subresources.iter().map(|name| {
            let Part { verbs, kind, group } = self.part(name);
            let kind = response_kind(group, kind.as_deref().unwrap_or(&self.kind));
            tree!({"subresource": *name, "responseKind": kind, "verbs": verbs})
        });
        let mut whole = tree!({
            "resource": self.plural.clone(), "singularResource": &self.names["singular"],
            "responseKind": response_kind(None, &self.kind), "scope": if self.namespaced { "Namespaced" } else { "Cluster" },
            "verbs": self.verbs.as_slice(), "subresources": Value::list(parts),
            "shortNames": &self.names["shortNames"], "categories": &self.names["categories"],
        });
        whole.make_map().retain(|_, value| !value.is_zero());
        whole
    }

    fn entry(&self, name: &str, kind: &str, verbs: &[&str]) -> Value {
        tree!({"name": name, "singularName": "", "namespaced": self.namespaced, "kind": kind, "verbs": verbs})
    }
}
