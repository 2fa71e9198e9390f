//! What a request is addressed to.

use std::fmt;

use reconcile_sim_tree::{Text, Value};

/// An object's address. The namespace of a cluster-scoped one is empty.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub struct Target {
    pub api_version: Text,
    pub kind: Text,
    pub namespace: Text,
    pub name: Text,
}

impl Target {
    /// The least manifest that names it.
    pub fn to_manifest(&self) -> Value {
        let mut manifest =
            Value::map([("apiVersion", self.api_version.as_str().into()), ("kind", self.kind.as_str().into())]);
        manifest.set("metadata.name", self.name.as_str());
        manifest.set("metadata.namespace", Some(self.namespace.as_str()).filter(|name| !name.is_empty()));
        manifest
    }

    /// The address that a manifest gives itself.
    pub fn of(manifest: &Value) -> Self {
        let metadata = &manifest["metadata"];
        Self {
            api_version: manifest["apiVersion"].str().into(),
            kind: manifest["kind"].str().into(),
            namespace: metadata["namespace"].str().into(),
            name: metadata["name"].str().into(),
        }
    }

    /// The API group, which is empty for the core one.
    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    /// Which object this is, whatever version it is addressed in.
    pub fn id(&self) -> ObjectId {
        ObjectId {
            group: self.group().into(),
            kind: self.kind.clone(),
            namespace: self.namespace.clone(),
            name: self.name.clone(),
        }
    }

    /// Whether this is a Secret, whose values must stay out of reports.
    pub fn is_secret(&self) -> bool {
        self.kind == "Secret" && self.api_version == "v1"
    }
}

/// `Deployment default/web`, or `ClusterRole admin`.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{} {}{slash}{}", self.kind, self.namespace, self.name)
    }
}

/// The group in `apps/v1`.
pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// A kind or a plural with its group, such as `deployments.apps`.
pub(crate) fn qualified(name: &str, group: &str) -> String {
    if group.is_empty() { name.to_owned() } else { format!("{name}.{group}") }
}

/// An object's identity across API versions.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId {
    pub(crate) group: Text,
    pub(crate) kind: Text,
    pub(crate) namespace: Text,
    pub(crate) name: Text,
}

/// A part of an object that has its own URL.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Subresource {
    /// The `status` field.
    Status,
    /// The replica count, as a `Scale`.
    Scale,
    /// A Namespace's `spec.finalizers`.
    Finalize,
    /// A Pod's node, which an update with a `Binding` sets.
    Binding,
    /// A delete of a Pod that marks it as disrupted.
    Eviction,
    /// The conditions of a CertificateSigningRequest.
    Approval,
}

impl Subresource {
    /// Its name in URLs, traces and managedFields.
    pub fn name(self) -> &'static str {
        match self {
            Self::Status => "status",
            Self::Scale => "scale",
            Self::Finalize => "finalize",
            Self::Binding => "binding",
            Self::Eviction => "eviction",
            Self::Approval => "approval",
        }
    }
}
