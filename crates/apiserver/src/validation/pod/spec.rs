//! A pod's spec, and the template that holds one.
//!
//! Upstream:
//! - `pkg/apis/core/validation`: `ValidatePodTemplateSpec`, `ValidatePodSpec`, `validatePodResourceClaims`
//! - `pkg/apis/apps/validation`: `ValidatePodTemplateSpecForStatefulSet`

use std::collections::BTreeSet;

use reconcile_sim_tree::Value;

use super::common::Holder;
use super::{annotations, container, network, resources, scheduling, security, volumes};
use crate::features::Feature;
use crate::validation::field::At;
use crate::validation::{metadata, names};

/// `old` is the stored template, or null.
pub(in crate::validation) fn template(template: At, old: &Value) {
    held_template(template, old, Holder::Template);
}

pub(in crate::validation) fn stateful_template(template: At, old: &Value, claims: &[Value]) {
    held_template(template, old, Holder::StatefulSet(claims));
}

fn held_template(template: At, old: &Value, holder: Holder) {
    // Most writes leave the template alone, and it passed when it was stored.
    if old.is_set() && *template == *old {
        return;
    }
    // The real server leaves `metadata` out of these two paths.
    metadata::labels(template.field("labels").holding(template.value.at("metadata.labels")));
    let annotations = template.field("annotations").holding(template.value.at("metadata.annotations"));
    metadata::annotations(annotations);
    annotations::well_known(annotations, &template["spec"]);
    if matches!(holder, Holder::StatefulSet(_)) && !template.server_has(Feature::CheckedStatefulTemplates) {
        return;
    }
    spec(template.field("spec"), holder);
    if let Some(ephemeral) = template.given("spec.ephemeralContainers") {
        ephemeral.forbidden("a template cannot have ephemeral containers");
    }
}

pub(super) fn spec(spec: At, holder: Holder) {
    let volumes = volumes::all(spec.field("volumes"), holder);
    container::all(spec, &volumes);
    resources::of_pod(spec);
    resource_claims(spec.field("resourceClaims"));
    network::all(spec, holder);
    scheduling::all(spec);
    security::of_pod(spec);

    spec.field("restartPolicy").one_of(&["Always", "OnFailure", "Never"]);
    for name in ["serviceAccountName", "nodeName", "priorityClassName", "runtimeClassName"] {
        spec.if_given(name, |name| name.is(names::dns_subdomain));
    }
    spec.if_given("activeDeadlineSeconds", |seconds| seconds.within(1..=i32::MAX.into()));
    for gate in spec.field("readinessGates").each() {
        gate.field("conditionType").is(names::qualified_name);
    }
    if let Some(os) = spec.given("os") {
        match os.field("name").required() {
            Some(name) => os.holding(&name).one_of(&["linux", "windows"]),
            None => return,
        }
        security::fits_os(spec);
    }
}

fn resource_claims(claims: At) {
    let mut seen = BTreeSet::new();
    for claim in claims.each() {
        if let Some(name) = claim.field("name").required() {
            name.is(names::dns_label);
            name.unique(&mut seen);
        }
        let sources = ["resourceClaimName", "resourceClaimTemplateName"];
        if claim[sources[0]].is_set() == claim[sources[1]].is_set() {
            claim.invalid("set exactly one of resourceClaimName and resourceClaimTemplateName");
        }
        for source in sources {
            claim.if_given(source, |name| name.is(names::dns_subdomain));
        }
    }
}
