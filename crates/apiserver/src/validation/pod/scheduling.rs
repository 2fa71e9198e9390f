//! Where a pod may run: selectors, affinity, tolerations, spread and gates.
//!
//! Upstream:
//! - `pkg/apis/core/validation`: `validateAffinity`, `ValidateNodeSelector`,
//!   `ValidateMatchLabelKeysAndMismatchLabelKeys`, `ValidateTolerations`, `validateTopologySpreadConstraints`,
//!   `validateSchedulingGates`

use reconcile_sim_tree::Value;

use std::collections::BTreeSet;

use crate::features::Feature;
use crate::validation::field::At;
use crate::validation::selector::label_selector;
use crate::validation::{metadata, names};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub(super) fn all(spec: At) {
    metadata::labels(spec.field("nodeSelector"));
    spec.if_given("affinity", affinity);
    tolerations(spec.field("tolerations"));
    spread(spec.field("topologySpreadConstraints"));
    let mut seen = BTreeSet::new();
    for gate in spec.field("schedulingGates").each() {
        let name = gate.holding(&gate["name"]);
        name.is(names::qualified_name);
        name.unique(&mut seen);
    }
    if let Some(policy) = spec.given("preemptionPolicy").and_then(At::required) {
        policy.one_of(&["PreemptLowerPriority", "Never"]);
    }
}

fn affinity(affinity: At) {
    let nodes = affinity.field("nodeAffinity");
    nodes.if_given(REQUIRED, node_selector);
    for preferred in nodes.field(PREFERRED).each() {
        preferred.field("weight").within(1..=100);
        // A preference may name values that no label can have.
        node_term(preferred.field("preference"), |_| Ok(()));
    }
    for kind in ["podAffinity", "podAntiAffinity"] {
        let pods = affinity.field(kind);
        pods.field(REQUIRED).each().for_each(pod_term);
        for preferred in pods.field(PREFERRED).each() {
            preferred.field("weight").within(1..=100);
            pod_term(preferred.field("podAffinityTerm"));
        }
    }
}

pub(in crate::validation) fn node_selector(selector: At) {
    if let Some(terms) = selector.field("nodeSelectorTerms").required() {
        terms.each().for_each(|term| node_term(term, names::label_value));
    }
}

fn node_term(term: At, value_format: names::Format) {
    for expression in term.field("matchExpressions").each() {
        let values = expression.field("values");
        match (expression["operator"].str(), values.items().len()) {
            ("In" | "NotIn", 0) => values.missing("must be specified when `operator` is 'In' or 'NotIn'"),
            ("In" | "NotIn", _) | ("Exists" | "DoesNotExist", 0) | ("Gt" | "Lt", 1) => {}
            ("Exists" | "DoesNotExist", _) => {
                values.forbidden("may not be specified when `operator` is 'Exists' or 'DoesNotExist'")
            }
            ("Gt" | "Lt", _) => values.missing("Gt and Lt need exactly one value"),
            _ => expression.field("operator").invalid("must be In, NotIn, Exists, DoesNotExist, Gt or Lt"),
        }
        expression.field("key").is(names::qualified_name);
        values.each().for_each(|value| value.is(value_format));
    }
    for expression in term.field("matchFields").each() {
        let values = expression.field("values");
        if !matches!(expression["operator"].str(), "In" | "NotIn") {
            expression.field("operator").invalid("must be In or NotIn");
        } else if values.items().len() != 1 {
            values.missing("needs exactly one value");
        }
        if expression["key"] == "metadata.name" {
            values.each().for_each(|value| value.is(names::dns_subdomain));
        } else {
            expression.field("key").invalid("must be metadata.name");
        }
    }
}

fn pod_term(term: At) {
    term.if_given("labelSelector", label_selector);
    term.if_given("namespaceSelector", label_selector);
    for namespace in term["namespaces"].items() {
        term.field("namespace").check_text(namespace.str(), names::dns_label);
    }
    label_keys(term, "matchLabelKeys");
    label_keys(term, "mismatchLabelKeys");
    merged_label_keys(term);
    for key in term.field("matchLabelKeys").each().filter(|key| term["mismatchLabelKeys"].contains(key.str())) {
        key.invalid("is in mismatchLabelKeys too");
    }
    term.field("topologyKey").required();
    term.field("topologyKey").is(names::qualified_name);
}

fn label_keys(term: At, field: &str) {
    let Some(keys) = term.given(field) else { return };
    if term["labelSelector"].is_null() {
        return keys.forbidden("needs a labelSelector");
    }
    keys.each().for_each(|key| key.is(names::qualified_name));
}

const IN_SELECTOR: &str = "exists in both matchLabelKeys and labelSelector";

/// A Pod's selector has gained each key once already. The real server's path leaves out the name of the list.
fn merged_label_keys(term: At) {
    for (index, key) in term["matchLabelKeys"].items().iter().enumerate() {
        if uses_of(key, &term["labelSelector"]) > 1 {
            term.index(index).holding(key).invalid(IN_SELECTOR);
        }
    }
}

fn uses_of(key: &Value, selector: &Value) -> usize {
    let expressions = selector["matchExpressions"].items().iter().filter(|expression| expression["key"] == *key);
    expressions.count() + usize::from(selector["matchLabels"].get(key.str()).is_some())
}

pub(in crate::validation) fn tolerations(tolerations: At) {
    for toleration in tolerations.each() {
        let (operator, effect) = (toleration.field("operator"), toleration.field("effect"));
        match toleration.given("key") {
            Some(key) => key.is(names::qualified_name),
            None if *operator != "Exists" => operator.invalid("must be Exists when there is no key"),
            None => {}
        }
        match operator.str() {
            "" | "Equal" => operator.check_text(toleration["value"].str(), names::label_value),
            "Exists" if toleration["value"].is_set() => operator.invalid("Exists takes no value"),
            _ => operator.one_of(&["Equal", "Exists"]),
        }
        if toleration["tolerationSeconds"].is_set() && *effect != "NoExecute" {
            effect.invalid("must be NoExecute when tolerationSeconds is set");
        }
        if effect.is_set() {
            effect.one_of(&["NoSchedule", "PreferNoSchedule", "NoExecute"]);
        }
    }
}

fn spread(constraints: At) {
    let identity = |index: usize| ["topologyKey", "whenUnsatisfiable"].map(|field| &constraints[index][field]);
    for (index, constraint) in constraints.each().enumerate() {
        constraint.field("maxSkew").positive();
        constraint.field("topologyKey").required();
        constraint.field("whenUnsatisfiable").one_of(&["DoNotSchedule", "ScheduleAnyway"]);
        if (index + 1..constraints.items().len()).any(|later| identity(later) == identity(index)) {
            let pair = constraint.field("{topologyKey, whenUnsatisfiable}");
            pair.fail("FieldValueDuplicate", "Duplicate value: a later constraint has the same pair");
        }
        if let Some(domains) = constraint.given("minDomains") {
            domains.positive();
            if constraint["whenUnsatisfiable"] != "DoNotSchedule" {
                domains.invalid("needs whenUnsatisfiable DoNotSchedule");
            }
        }
        for policy in ["nodeAffinityPolicy", "nodeTaintsPolicy"] {
            constraint.if_given(policy, |policy| policy.one_of(&["Honor", "Ignore"]));
        }
        label_keys(constraint, "matchLabelKeys");
        if constraint.server_has(Feature::SpreadLabelKeysMerge) {
            merged_label_keys(constraint);
        } else {
            let keys = constraint.field("matchLabelKeys");
            keys.each()
                .filter(|key| uses_of(key, &constraint["labelSelector"]) > 0)
                .for_each(|key| key.invalid(IN_SELECTOR));
        }
        constraint.if_given("labelSelector", label_selector);
    }
}
