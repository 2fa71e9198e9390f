//! Which rules the stored roles and bindings give to a user.
//!
//! No controller writes an aggregated ClusterRole's rules here, so they are gathered each time that they are needed.
//!
//! Upstream:
//! - `pkg/registry/rbac/validation`: `DefaultRuleResolver.VisitRulesFor`, `appliesToUser`
//! - `pkg/controller/clusterroleaggregation`: `ClusterRoleAggregationController.syncClusterRole`

use reconcile_sim_tree::Value;

use crate::store::Store;
use crate::{Selector, User};

pub(crate) const GROUP: &str = "rbac.authorization.k8s.io";

/// A binding that names a user.
pub(crate) struct Binding<'a> {
    pub(crate) object: &'a Value,
    /// None if its role does not exist.
    pub(crate) rules: Option<Vec<&'a Value>>,
}

/// The ClusterRoleBindings, and then the RoleBindings of one namespace or, for None, of all.
pub(crate) fn bindings<'a>(
    store: &'a Store,
    user: &'a User,
    namespace: Option<&str>,
) -> impl Iterator<Item = Binding<'a>> + use<'a> {
    let local = (namespace != Some("")).then(|| store.all_built_in(GROUP, "RoleBinding", namespace.unwrap_or("")));
    let all = store.all_built_in(GROUP, "ClusterRoleBinding", "").chain(local.into_iter().flatten());
    all.filter(|binding| names(binding, user)).map(|object| Binding {
        object,
        rules: rules(store, &object["roleRef"], object.at("metadata.namespace").str()),
    })
}

fn names(binding: &Value, user: &User) -> bool {
    binding["subjects"].items().iter().any(|subject| {
        let name = subject["name"].str();
        match subject["kind"].str() {
            "User" => name == user.name,
            "Group" => user.groups.iter().any(|group| group == name),
            _ => {
                let namespace = subject["namespace"].as_str().unwrap_or(binding.at("metadata.namespace").str());
                User::account_in(&user.name) == Some((namespace, name))
            }
        }
    })
}

/// The rules of the role that a binding in this namespace refers to.
pub(crate) fn rules<'a>(store: &'a Store, reference: &Value, namespace: &str) -> Option<Vec<&'a Value>> {
    let kind = reference["kind"].str();
    let role = store.built_in(GROUP, kind, if kind == "Role" { namespace } else { "" }, reference["name"].str())?;
    let (mut roles, mut next) = (vec![role], 0);
    while let Some(role) = roles.get(next) {
        for selector in role.at("aggregationRule.clusterRoleSelectors").items().iter().filter_map(Selector::of) {
            for source in store.all_built_in(GROUP, "ClusterRole", "") {
                if selector.matches(source.at("metadata.labels")) && !roles.iter().any(|it| std::ptr::eq(*it, source)) {
                    roles.push(source);
                }
            }
        }
        next += 1;
    }
    Some(roles.into_iter().flat_map(|role| role["rules"].items()).collect())
}
