//! A Pod itself: how it may be created, and the little that may change afterwards.
//!
//! Upstream:
//! - `pkg/apis/core/validation`: `ValidatePodCreate`, `ValidatePodUpdate`,
//!   `ValidatePodSpecificAnnotationUpdates`, `validateOnlyAddedTolerations`, `validateNodeSelectorMutation`

use reconcile_sim_tree::Value;

use super::annotations::{self, APP_ARMOR, MIRROR};
use super::common::{Holder, each_container};
use crate::validation::check::Check;
use crate::validation::field::At;

pub(in crate::validation) fn pod(check: &Check) {
    let (spec, annotations) = (check.object.field("spec"), check.object.field("metadata.annotations"));
    annotations::well_known(annotations, &spec);
    super::spec::spec(spec, Holder::Pod);
    each_container(spec, |container| {
        if container["image"].str().trim() != container["image"].str() {
            container.field("image").invalid("must not start or end with white space");
        }
    });
    if let Some(old) = check.old {
        fixed_annotations(annotations, old.at("metadata.annotations"));
        return update(check, &old["spec"]);
    }
    spec.if_given("ephemeralContainers", |list| list.forbidden("add them through their subresource"));
    if spec["schedulingGates"].is_set() {
        spec.if_given("nodeName", |node| node.forbidden("may not be set while there are scheduling gates"));
    }
}

pub(super) fn fixed_annotations(annotations: At, old: &Value) {
    for (key, _) in annotations.entries().iter().chain(old.entries()) {
        if (key == MIRROR || key.starts_with(APP_ARMOR)) && annotations.get(key) != old.get(key) {
            annotations.key(key).forbidden("this annotation cannot be changed");
        }
    }
}

fn update(check: &Check, old: &Value) {
    let spec = check.object.field("spec");
    // The new spec, with every change that is allowed undone.
    let mut rest = spec.value.clone();
    for list in ["containers", "initContainers"] {
        if spec[list].items().len() != old[list].items().len() {
            return spec.field(list).forbidden("pod updates may not add or remove containers");
        }
        for (container, old) in rest.each_mut(list).iter_mut().zip(old[list].items()) {
            container.copy_from(old, "image");
        }
    }
    let deadline = spec.field("activeDeadlineSeconds");
    let old_deadline = old["activeDeadlineSeconds"].as_int();
    if old_deadline.is_some_and(|old| deadline.as_int().is_none_or(|new| new > old)) {
        deadline.invalid("can only be lowered");
        if deadline.is_set() {
            return;
        }
    }
    only_added_tolerations(spec.field("tolerations"), &old["tolerations"]);
    for gate in spec.field("schedulingGates").each().filter(|gate| !old["schedulingGates"].items().contains(gate)) {
        gate.field("name").forbidden("scheduling gates can only be removed");
    }
    for field in ["activeDeadlineSeconds", "tolerations", "schedulingGates"] {
        rest.copy_from(old, field);
    }
    if old["terminationGracePeriodSeconds"].int() < 0 && spec["terminationGracePeriodSeconds"].int() == 1 {
        rest.copy_from(old, "terminationGracePeriodSeconds");
    }
    if old["schedulingGates"].is_set() {
        only_narrowed_placement(spec, old);
        rest.copy_from(old, "nodeSelector");
        rest.copy_from(old, "affinity.nodeAffinity");
        if rest["affinity"].is_zero() && old["affinity"].is_zero() {
            rest.copy_from(old, "affinity");
        }
    }
    if !check.resource.ty.at("spec").same_meaning(&rest, old) {
        spec.forbidden(
            "pod updates may not change fields other than images, the deadline, tolerations and scheduling gates",
        );
    }
}

fn only_added_tolerations(tolerations: At, old: &Value) {
    let same = |a: &Value, b: &Value| ["key", "operator", "value", "effect"].iter().all(|field| a[*field] == b[*field]);
    if !old.items().iter().all(|old| tolerations.items().iter().any(|new| same(new, old))) {
        tolerations.forbidden("existing tolerations cannot be changed, except for tolerationSeconds");
    }
}

/// A gated pod may be confined to fewer nodes.
fn only_narrowed_placement(spec: At, old: &Value) {
    const TERMS: &str = "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms";
    if old["nodeSelector"].entries().iter().any(|(key, value)| spec["nodeSelector"].get(key) != Some(value)) {
        spec.field("nodeSelector").invalid("existing entries cannot be changed");
    }
    let (terms, old_terms) = (spec.field(TERMS), old.at(TERMS).items());
    if !old_terms.is_empty() && terms.items().len() != old_terms.len() {
        return terms.invalid("the number of terms cannot be changed");
    }
    for (term, old) in terms.each().zip(old_terms) {
        if !["matchExpressions", "matchFields"].iter().all(|list| term[*list].items().starts_with(old[*list].items())) {
            term.invalid("existing requirements cannot be changed");
        }
    }
}
