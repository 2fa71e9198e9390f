//! A request that no role allows.

use std::collections::{BTreeMap, BTreeSet};

use reconcile_sim_apiserver::Permission;

use crate::{FieldReport, Reason};

/// For a request that needed permissions which the operator lacks. A write that grants them needs them too.
pub(in crate::judge) fn explain_denial(lacking: &BTreeSet<Permission>, grants_them: bool) -> FieldReport {
    let mut verbs = BTreeMap::<_, Vec<_>>::new();
    for permission in lacking {
        let Permission { namespace, group, resource, url, verb, .. } = permission;
        verbs.entry((namespace, permission.subject(), group, resource, url)).or_default().push(verb.as_str());
    }
    let (mut actions, mut rules) = (Vec::new(), Vec::new());
    for ((namespace, subject, group, resource, url), mut verbs) in verbs {
        verbs.sort_unstable();
        verbs.dedup();
        let (place, role) = match namespace.as_str() {
            "" => ("across the cluster".to_owned(), "its ClusterRole".to_owned()),
            _ => (format!("in the namespace {namespace}"), format!("its ClusterRole, or its Role in {namespace}")),
        };
        actions.push(format!("{} {subject} {place}", verbs.join(" or ")));
        rules.push(if url.is_empty() {
            format!("{{apiGroups: [{group:?}], resources: [{resource:?}], verbs: {verbs:?}}} to {role}")
        } else {
            format!("{{nonResourceURLs: [{url:?}], verbs: {verbs:?}}} to {role}")
        });
    }
    let (actions, rules) = (actions.join(", or "), rules.join("; and "));
    let (cause, otherwise) = if grants_them {
        (format!("it grants what the operator itself may not do: {actions}"), "; or grant less")
    } else {
        (format!("no role of the operator's lets it {actions}"), "")
    };
    FieldReport::whole(Reason::Forbidden, format!("the server answers 403: {cause}"), format!("add {rules}{otherwise}"))
}
