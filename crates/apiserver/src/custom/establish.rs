//! The status that the server's own controllers give a CRD.

use reconcile_sim_tree::Value;

use crate::api::conditions::{condition, set_condition};
use crate::api::definition::{APPROVAL, is_protected};

/// `definition` with its names accepted and itself established, unless another CRD of its group has its kind.
pub(crate) fn established<'a>(definition: &Value, mut others: impl Iterator<Item = &'a Value>, now: i64) -> Value {
    let (group, names) = (definition.at("spec.group"), definition.at("spec.names"));
    let is_taken = others.any(|other| {
        other.at("spec.group") == group
            && other.at("metadata.name") != definition.at("metadata.name")
            && other.at("status.acceptedNames.kind") == &names["kind"]
    });
    let mut settled = definition.clone();
    let mut set = |name, status, reason, message: &str| {
        set_condition(&mut settled, condition(name, status, reason, message, now))
    };
    if is_taken {
        set("NamesAccepted", "False", "KindConflict", &format!("{} is already in use", names["kind"]));
        set("Established", "False", "NotAccepted", "not all names are accepted");
        return settled;
    }
    set("NamesAccepted", "True", "NoConflicts", "no conflicts found");
    set("Established", "True", "InitialNamesAccepted", "the initial names have been accepted");

    let is_protected = is_protected(group.str());
    let approval = definition.at("metadata.annotations")[APPROVAL].str();
    const CONFORMANT: &str = "KubernetesAPIApprovalPolicyConformant";
    if is_protected && approval.starts_with("unapproved") {
        set(CONFORMANT, "False", "UnapprovedAnnotation", &format!("not approved: {approval:?}"));
    } else if is_protected {
        set(CONFORMANT, "True", "ApprovedAnnotation", &format!("approved in {approval}"));
    }
    settled.set("status.acceptedNames", names);
    settled
}
