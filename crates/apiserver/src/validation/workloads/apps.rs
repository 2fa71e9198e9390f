//! The controllers that keep pods running.
//!
//! Upstream:
//! - `pkg/apis/apps/validation`: `ValidateDeployment`, `ValidateDeploymentUpdate`, `ValidateReplicaSet`,
//!   `ValidateReplicaSetUpdate`, `ValidateDaemonSet`, `ValidateDaemonSetUpdate`, `ValidateStatefulSet`,
//!   `ValidateStatefulSetUpdate`, `ValidateControllerRevisionCreate`, `ValidateControllerRevisionUpdate`
//! - `pkg/apis/core/validation`: `ValidateReplicationController`, `ValidateReplicationControllerUpdate`

use reconcile_sim_tree::Value;

use super::rollout;
use crate::Selector;
use crate::features::Feature;
use crate::validation::check::Check;
use crate::validation::field::At;
use crate::validation::selector::label_selector;
use crate::validation::{claim, names, pod};

/// Checks `spec.selector`, and says whether it can be parsed.
fn selector(spec: At) -> bool {
    let selector = spec.field("selector");
    if selector.is_null() {
        selector.missing("a workload needs a selector");
        return true;
    }
    if selector.is_zero() {
        selector.invalid("must not be empty");
    }
    selector.passes(label_selector)
}

pub(super) fn selects_template(spec: At) {
    let labels = spec.field("template.metadata.labels");
    if spec["selector"].is_null() || Selector::of(&spec["selector"]).is_some_and(|selector| !selector.matches(&labels))
    {
        labels.invalid("`selector` does not match template `labels`");
    }
}

fn runs_for_ever(spec: At) {
    spec.field("template.spec.restartPolicy").one_of(&["Always"]);
    spec.if_given("template.spec.activeDeadlineSeconds", |deadline| {
        deadline.forbidden("only a Job's pods may have one")
    });
}

fn not_negative(spec: At, fields: &[&str]) {
    fields.iter().for_each(|field| spec.field(field).not_negative());
}

pub(super) fn replica_set(check: &Check) {
    let spec = check.object.field("spec");
    not_negative(spec, &["replicas", "minReadySeconds"]);
    check.immutable("spec.selector");
    if !selector(spec) {
        return spec.field("selector").invalid("is not a valid label selector");
    }
    selects_template(spec);
    pod::template(spec.field("template"), check.was("spec.template"));
    runs_for_ever(spec);
}

pub(super) fn deployment(check: &Check) {
    replica_set(check);
    let spec = check.object.field("spec");
    rollout::deployment(spec.field("strategy"));
    not_negative(spec, &["revisionHistoryLimit", "progressDeadlineSeconds"]);
    if spec["progressDeadlineSeconds"].int() <= spec["minReadySeconds"].int() {
        spec.field("progressDeadlineSeconds").invalid("must be greater than minReadySeconds");
    }
}

pub(super) fn daemon_set(check: &Check) {
    let spec = check.object.field("spec");
    check.immutable("spec.selector");
    // Here an absent selector is not a fault of its own: it just selects nothing.
    if spec["selector"].is_null() || selector(spec) {
        selects_template(spec);
    }
    pod::template(spec.field("template"), check.was("spec.template"));
    runs_for_ever(spec);
    not_negative(spec, &["minReadySeconds", "revisionHistoryLimit"]);
    rollout::daemon_set(spec.field("updateStrategy"));
}

pub(super) fn stateful_set(check: &Check) {
    let spec = check.object.field("spec");
    not_negative(spec, &["replicas", "minReadySeconds", "ordinals.start"]);
    if !matches!(spec["podManagementPolicy"].str(), "OrderedReady" | "Parallel") {
        spec.field("podManagementPolicy").invalid("must be OrderedReady or Parallel");
    }
    rollout::stateful_set(spec.field("updateStrategy"));
    for event in ["whenDeleted", "whenScaled"] {
        spec.field("persistentVolumeClaimRetentionPolicy").field(event).one_of(&["Retain", "Delete"]);
    }
    if selector(spec) {
        selects_template(spec);
        let claims = spec["volumeClaimTemplates"].items();
        pod::stateful_template(spec.field("template"), check.was("spec.template"), claims);
    } else {
        spec.field("selector").invalid("is not a valid label selector");
    }
    runs_for_ever(spec);

    if check.old.is_none() {
        if !spec["serviceName"].is_zero() {
            spec.field("serviceName").is(names::dns_label);
        }
        if spec.server_has(Feature::CheckedStatefulTemplates) {
            spec.field("volumeClaimTemplates").each().for_each(|template| claim::spec(template.field("spec")));
        }
    }
    let fixed = ["spec.selector", "spec.serviceName", "spec.podManagementPolicy", "spec.volumeClaimTemplates"];
    if spec.server_has(Feature::ImmutableByDeclaration) {
        fixed.into_iter().for_each(|path| check.immutable(path));
    } else if fixed.into_iter().any(|path| check.changes(path)) {
        // Operators match on these words to know that they must delete the StatefulSet and create it again.
        spec.forbidden(
            "updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', 'updateStrategy', \
             'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden",
        );
    }
}

pub(super) fn replication_controller(check: &Check) {
    let spec = check.object.field("spec");
    not_negative(spec, &["replicas", "minReadySeconds"]);
    spec.field("selector").required();
    let Some(template) = spec.given("template") else { return spec.field("template").missing("describe the pods") };
    let labels = template.field("metadata.labels");
    if !Selector::of_labels(&spec["selector"]).matches(&labels) {
        labels.invalid("`selector` does not match template `labels`");
    }
    pod::template(template, check.was("spec.template"));
    runs_for_ever(spec);
}

pub(super) fn controller_revision(check: &Check) {
    check.object.field("revision").not_negative();
    let data = check.object.field("data");
    match (check.old, data.value) {
        (Some(old), new) if *new != old["data"] => data.invalid_value("field is immutable"),
        (Some(_), _) | (None, Value::Map(_)) => {}
        (None, _) => data.missing("must be an object"),
    }
}

#[cfg(test)]
mod tests {
    use reconcile_sim_tree::tree;

    use crate::Catalog;
    use crate::validation::validate;

    /// The words are those of kube-apiserver 1.34.3.
    #[test]
    fn a_stateful_sets_fixed_field_is_refused_in_the_real_servers_words() {
        let catalog = Catalog::built_in();
        let resource = catalog.find("apps/v1", "StatefulSet").unwrap();
        let manifest = tree!({
            "metadata": {"name": "a", "namespace": "default", "resourceVersion": "1"},
            "spec": {
                "selector": {"matchLabels": {"app": "a"}},
                "template": {"metadata": {"labels": {"app": "a"}}, "spec": {"containers": [{"name": "a", "image": "a"}]}},
            },
        });
        let old = resource.with_defaults(&manifest).unwrap();
        let mut new = old.clone();
        new.set("spec.serviceName", "b");

        let causes = validate(resource, &new, Some(&old), None).causes;
        let said: Vec<_> = causes.iter().map(|cause| format!("{}: {}", cause.field, cause.message)).collect();
        let real = "spec: Forbidden: updates to statefulset spec for fields other than 'replicas', 'ordinals', \
            'template', 'updateStrategy', 'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and \
            'minReadySeconds' are forbidden";
        assert_eq!(said, [real]);
    }
}
