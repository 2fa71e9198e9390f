//! One thing that a user may be allowed to do, and whether a role's rule allows it.
//!
//! Upstream:
//! - `plugin/pkg/auth/authorizer/rbac`: `RuleAllows`
//! - `k8s.io/component-helpers/auth/rbac/validation`: `BreakdownRule`, `Covers`
//! - `k8s.io/apiserver/pkg/endpoints/handlers/responsewriters`: `ForbiddenStatusError`

use std::fmt;

use reconcile_sim_tree::{Text, Value};

use crate::target::qualified;
use crate::{Status, User};

/// A verb on a resource, or on a URL that is none.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Permission {
    /// Empty for a request across the cluster.
    pub namespace: Text,
    /// Empty for the core group.
    pub group: Text,
    /// Such as `deployments` or `deployments/status`. It is empty if there is a `url`.
    pub resource: Text,
    /// The path of a request that is for no resource.
    pub url: Text,
    /// Empty for a collection, and for a create.
    pub name: Text,
    /// Such as `list`.
    pub verb: Text,
}

/// Whether a user had a permission that a request needed.
#[derive(Debug, Clone, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Decision {
    pub permission: Permission,
    pub is_allowed: bool,
}

impl Permission {
    /// A verb on a resource across the cluster.
    pub fn new(verb: &str, group: &str, resource: &str) -> Self {
        Self { verb: verb.into(), group: group.into(), resource: resource.into(), ..Self::default() }
    }

    /// The same for one object, or for one namespace.
    pub fn on(self, namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into(), ..self }
    }

    /// Each single permission that a `PolicyRule` gives in a namespace. Wildcards stay as they are.
    pub(crate) fn all_in<'a>(rule: &'a Value, namespace: &'a str) -> impl Iterator<Item = Self> + 'a {
        let each = move |field: &str| rule[field].items().iter().map(Value::str);
        let names = move || each("resourceNames").chain(rule["resourceNames"].is_zero().then_some(""));
        each("verbs").flat_map(move |verb| {
            let resources = each("apiGroups").flat_map(move |group| each("resources").map(move |it| (group, it)));
            let on_resources = resources.flat_map(move |(group, resource)| {
                names().map(move |name| Self::new(verb, group, resource).on(namespace, name))
            });
            on_resources
                .chain(each("nonResourceURLs").map(move |url| Self { url: url.into(), ..Self::new(verb, "", "") }))
        })
    }

    /// Whether a `PolicyRule` gives it, wherever that is bound.
    pub(crate) fn is_in(&self, rule: &Value) -> bool {
        let any = |field: &str, matches: fn(&Self, &str) -> bool| {
            rule[field].items().iter().any(|listed| matches(self, listed.str()))
        };
        any("verbs", Self::has_verb)
            && if self.url.is_empty() {
                any("apiGroups", Self::has_group)
                    && any("resources", Self::has_resource)
                    && (rule["resourceNames"].is_zero() || rule["resourceNames"].contains(&self.name))
            } else {
                any("nonResourceURLs", Self::has_url)
            }
    }

    /// Whether whoever is granted this, wildcards and all, has `needed`.
    pub fn covers(&self, needed: &Self) -> bool {
        needed.has_verb(&self.verb)
            && if needed.url.is_empty() {
                self.url.is_empty()
                    && needed.has_group(&self.group)
                    && needed.has_resource(&self.resource)
                    && (self.name.is_empty() || self.name == needed.name)
                    && (self.namespace.is_empty() || self.namespace == needed.namespace)
            } else {
                needed.has_url(&self.url)
            }
    }

    fn has_verb(&self, listed: &str) -> bool {
        listed == "*" || listed == self.verb
    }

    fn has_group(&self, listed: &str) -> bool {
        listed == "*" || listed == self.group
    }

    fn has_resource(&self, listed: &str) -> bool {
        let subresource = self.resource.split_once('/').map(|(_, subresource)| subresource);
        listed == "*" || listed == self.resource || subresource.is_some_and(|it| listed.strip_prefix("*/") == Some(it))
    }

    fn has_url(&self, listed: &str) -> bool {
        listed == self.url || (listed.ends_with('*') && self.url.starts_with(listed.trim_end_matches('*')))
    }

    /// Its resource and group, such as `deployments.apps/status`, or its URL.
    pub fn subject(&self) -> String {
        match self.resource.split_once('/') {
            _ if !self.url.is_empty() => self.url.to_string(),
            Some((plural, subresource)) => format!("{}/{subresource}", qualified(plural, &self.group)),
            None => qualified(&self.resource, &self.group),
        }
    }

    /// The answer to a user who lacks it. `remark` is empty, or starts with a colon.
    pub(crate) fn refusal(&self, user: &User, remark: &str) -> Status {
        let plural = self.resource.split('/').next().unwrap_or_default();
        let why = format_args!("User {:?} cannot {self}{remark}", user.name);
        Status::forbidden(&qualified(plural, &self.group), &self.name, why)
    }
}

/// As a refusal spells it.
impl fmt::Display for Permission {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { verb, group, resource, namespace, url, .. } = self;
        if !url.is_empty() {
            return write!(f, "{verb} path {url:?}");
        }
        write!(f, "{verb} resource {resource:?} in API group {group:?} ")?;
        if namespace.is_empty() {
            f.write_str("at the cluster scope")
        } else {
            write!(f, "in the namespace {namespace:?}")
        }
    }
}
