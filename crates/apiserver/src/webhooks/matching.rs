//! Which admission webhooks are configured, and whether a webhook or a policy sees a request.

use std::sync::Arc;
use std::time::Duration;

use reconcile_sim_tree::Value;

use super::calls::Callout;
use crate::client_config::review_version;
use crate::store::Store;
use crate::{Catalog, Endpoint, Resource, Selector, Subresource, Target, group_of};

pub(crate) const GROUP: &str = "admissionregistration.k8s.io";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    Mutating,
    /// The second pass of the mutating webhooks.
    Reinvoking,
    Validating,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operation {
    Create,
    Update,
    Delete,
}

impl Operation {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Create => "CREATE",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
        }
    }
}

/// A request as admission sees it. A create has no old object, and a delete no new one.
pub(crate) struct Attributes<'a> {
    pub(crate) resource: &'a Arc<Resource>,
    pub(crate) subresource: Option<Subresource>,
    pub(crate) target: &'a Target,
    pub(crate) operation: Operation,
    pub(crate) new: &'a Value,
    pub(crate) old: &'a Value,
}

impl Attributes<'_> {
    /// The version in which some criteria ask for the request, if they do. `rules` names their list of rules.
    pub(crate) fn matched_by(
        &self,
        criteria: &Value,
        rules: &str,
        catalog: &Catalog,
        store: &Store,
    ) -> Option<Arc<Resource>> {
        let covered = |rules: &[Value]| {
            let equivalent = |rule| catalog.versions(self.resource).find(|version| covers(rule, version, self));
            match rules.iter().any(|rule| covers(rule, self.resource, self)) {
                true => Some(self.resource),
                false => rules.iter().filter(|_| criteria["matchPolicy"] == "Equivalent").find_map(equivalent),
            }
        };
        let version = match criteria[rules].items() {
            // A binding with no rules narrows nothing, while a webhook with none sees nothing.
            [] if rules == "resourceRules" => self.resource,
            rules => covered(rules)?,
        };
        let selects = |selector: &str, object: &Value| {
            Selector::of(&criteria[selector]).is_some_and(|selector| selector.matches(object.at("metadata.labels")))
        };
        let in_namespace = namespace_of(self, store).is_none_or(|namespace| selects("namespaceSelector", namespace));
        let has_labels = [self.new, self.old].into_iter().any(|it| it.is_set() && selects("objectSelector", it));
        let is_excluded = covered(criteria["excludeResourceRules"].items()).is_some();
        (in_namespace && has_labels && !is_excluded).then(|| Arc::clone(version))
    }
}

/// One entry of a configuration's `webhooks`.
pub(crate) struct Hook {
    configuration: Value,
    pub(crate) spec: Value,
}

impl Hook {
    /// In the order of their configurations' names. None sees its own group, so that a broken one can be removed.
    pub(crate) fn all(store: &Store, phase: Phase, resource: &Resource) -> Vec<Self> {
        if group_of(&resource.api_version) == GROUP {
            return Vec::new();
        }
        let kind =
            if phase == Phase::Validating { "ValidatingWebhookConfiguration" } else { "MutatingWebhookConfiguration" };
        let each = store.all_built_in(GROUP, kind, "").flat_map(|configuration| {
            let hook =
                |spec: &Value| Self { configuration: configuration.at("metadata.name").clone(), spec: spec.clone() };
            configuration["webhooks"].items().iter().map(hook)
        });
        each.collect()
    }

    pub(crate) fn name(&self) -> &str {
        self.spec["name"].str()
    }

    pub(crate) fn fails_open(&self) -> bool {
        self.spec["failurePolicy"] == "Ignore"
    }

    /// The version in which its rules ask for the request, if they and its selectors do.
    pub(crate) fn sees(&self, attributes: &Attributes, catalog: &Catalog, store: &Store) -> Option<Arc<Resource>> {
        attributes.matched_by(&self.spec, "rules", catalog, store)
    }

    pub(crate) fn review_version(&self) -> &'static str {
        review_version(&self.spec["admissionReviewVersions"])
    }

    pub(crate) fn callout(&self, phase: Phase, endpoint: Endpoint, request: Value) -> Callout {
        let api_version = format!("admission.k8s.io/{}", self.review_version());
        Callout {
            caller_key: format!("{phase:?} {} {}", self.configuration, self.name()),
            endpoint,
            timeout: Duration::from_secs(self.spec["timeoutSeconds"].int().unsigned_abs()),
            review: Value::map([
                ("apiVersion", api_version.into()),
                ("kind", "AdmissionReview".into()),
                ("request", request),
            ]),
        }
    }
}

fn covers(rule: &Value, resource: &Resource, attributes: &Attributes) -> bool {
    let lists = |field: &str, wanted: &str| rule[field].contains("*") || rule[field].contains(wanted);
    let subresource = attributes.subresource.map_or("", Subresource::name);
    let names = |pattern: &Value| {
        let (plural, part) = pattern.str().split_once('/').unwrap_or((pattern.str(), ""));
        (plural == "*" || plural == resource.plural) && (part == "*" || part == subresource)
    };
    let (group, version) = resource.api_version.split_once('/').unwrap_or(("", &resource.api_version));
    lists("operations", attributes.operation.name())
        && lists("apiGroups", group)
        && lists("apiVersions", version)
        && rule["resources"].items().iter().any(names)
        && (rule["resourceNames"].is_zero() || rule["resourceNames"].contains(&attributes.target.name))
        && rule["scope"] != if resource.namespaced { "Cluster" } else { "Namespaced" }
        && attributes.subresource.is_none_or(|subresource| resource.serves(subresource))
}

/// The Namespace whose labels count. Other cluster-scoped objects have none, and pass every selector.
fn namespace_of<'a>(attributes: &Attributes<'a>, store: &'a Store) -> Option<&'a Value> {
    if attributes.resource.is("Namespace") {
        let is_rewritten = attributes.subresource.is_none() && attributes.operation != Operation::Delete;
        return Some(if is_rewritten { attributes.new } else { attributes.old });
    }
    let stored = || store.built_in("", "Namespace", "", &attributes.target.namespace).unwrap_or_default();
    attributes.resource.namespaced.then(stored)
}
