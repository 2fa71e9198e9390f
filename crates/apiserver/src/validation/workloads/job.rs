//! A Job, and the spec that a CronJob shares with it.
//!
//! Upstream:
//! - `pkg/apis/batch/validation`: `ValidateJob`, `ValidateJobUpdate`, `validateJobSpec`, `validateGeneratedSelector`,
//!   `validateSuccessPolicy`, `validatePodFailurePolicy`

use std::collections::BTreeSet;

use reconcile_sim_tree::Value;

use super::apps::selects_template;
use crate::Selector;
use crate::api::job::job_labels;
use crate::features::Feature;
use crate::validation::check::Check;
use crate::validation::field::At;
use crate::validation::selector::label_selector;
use crate::validation::{names, pod};

const MAX_INDEXED: i64 = 100_000;
const MAX_RULES: usize = 20;

pub(super) fn job(check: &Check) {
    let job = check.object.field("spec");
    spec(job, check.was("spec"));
    let selector = job.field("selector");
    if selector.is_null() {
        selector.missing("a Job needs its selector, whether generated or manual");
    }
    if selector.passes(label_selector) {
        selects_template(job);
    }
    if selector.is_set() && !job["manualSelector"].is_true() {
        generated_labels(job, &check.object["metadata"]);
    }
    if job["completionMode"] == "Indexed" && job["completions"].int() > 0 {
        let name = check.object.field("metadata.name");
        name.check_text(&format!("{}-{}", name.str(), job["completions"].int() - 1), names::dns_label);
    }
    if check.old.is_some() {
        update(check);
    }
}

fn generated_labels(spec: At, metadata: &Value) {
    let expected = job_labels(metadata);
    let labels = spec.field("template.metadata.labels");
    for (key, value) in expected.entries() {
        match labels.get(key) {
            None => labels.key(key).missing(format_args!("must be {value}")),
            Some(label) if label.str() != value.str() => labels.key(key).invalid(format_args!("must be {value}")),
            Some(_) => {}
        }
    }
    if Selector::of(&spec["selector"]).is_some_and(|selector| !selector.matches(&expected)) {
        spec.field("selector").invalid("a selector of your own needs manualSelector");
    }
}

fn update(check: &Check) {
    let spec = check.object.field("spec");
    for path in [
        "spec.selector",
        "spec.completionMode",
        "spec.podFailurePolicy",
        "spec.backoffLimitPerIndex",
        "spec.managedBy",
        "spec.successPolicy",
    ] {
        check.immutable(path);
    }
    if spec["completionMode"] != "Indexed" {
        check.immutable("spec.completions");
    } else if check.changes("spec.completions")
        && spec["completions"].is_set()
        && spec["completions"] != spec["parallelism"]
    {
        spec.field("completions").invalid("cannot be changed unless it equals parallelism");
    }

    template_update(check);
}

/// Where the pods will run may change while a Job is suspended, and in newer versions what they ask for too.
fn template_update(check: &Check) {
    let spec = check.object.field("spec");
    let (mut rest, old) = (spec["template"].clone(), check.was("spec.template"));
    let (is_relaxed, is_new) =
        (spec.server_has(Feature::MutableSuspendedJobs), check.was("status.startTime").is_null());
    let says_suspended = |condition: &Value| condition["type"] == "Suspended" && condition["status"] == "True";
    let is_stopped = (is_new || check.was("status.conditions").items().iter().any(says_suspended))
        && check.was("status.active").is_zero();
    let may_change = check.was("spec.suspend").is_true() && if is_relaxed { is_stopped } else { is_new };
    if may_change {
        for path in [
            "metadata.annotations",
            "metadata.labels",
            "spec.affinity.nodeAffinity",
            "spec.nodeSelector",
            "spec.schedulingGates",
            "spec.tolerations",
        ] {
            rest.copy_from(old, path);
        }
        if rest.at("spec.affinity").is_zero() && old.at("spec.affinity").is_zero() {
            rest.copy_from(old, "spec.affinity");
        }
    }
    let may_resize = may_change && is_relaxed;
    for list in ["spec.containers", "spec.initContainers"].into_iter().filter(|_| may_resize) {
        let pairs = rest.each_mut(list).iter_mut().zip(old.at(list).items());
        pairs.for_each(|(container, old)| container.copy_from(old, "resources"));
    }
    let fixed = if may_resize { "template.spec" } else { "template" };
    let [new, old] = [&rest, old].map(|template| if may_resize { &template["spec"] } else { template });
    if !check.resource.ty.at("spec").at(fixed).same_meaning(new, old) {
        spec.field(fixed).invalid_value("field is immutable");
    }
}

pub(super) fn spec(spec: At, old: &Value) {
    // Every integer here is a count or a duration.
    for (field, _) in spec.entries() {
        spec.field(field).not_negative();
    }
    if let Some(manager) = spec.given("managedBy").and_then(At::required) {
        match manager.str().split_once('/') {
            Some((domain, path)) if !path.is_empty() => manager.check_text(domain, names::dns_subdomain),
            _ => manager.invalid("must be DOMAIN/PATH"),
        }
        if manager.str().len() > 63 {
            manager.too_long(63);
        }
    }
    indexing(spec);
    spec.if_given("podFailurePolicy.rules", |rules| failure_rules(rules, &spec));
    let has_failure_policy = spec["podFailurePolicy"].is_set();
    let replacements: &[&str] = if has_failure_policy { &["Failed"] } else { &["Failed", "TerminatingOrFailed"] };
    spec.if_given("podReplacementPolicy", |policy| policy.one_of(replacements));

    pod::template(spec.field("template"), &old["template"]);
    let restart = spec.field("template.spec.restartPolicy");
    match restart.str() {
        "Always" => restart.missing("must be OnFailure or Never"),
        "OnFailure" if has_failure_policy => restart.invalid("must be Never with a podFailurePolicy"),
        _ => restart.one_of(&["OnFailure", "Never"]),
    }
}

fn indexing(spec: At) {
    spec.if_given("completionMode", |mode| mode.one_of(&["NonIndexed", "Indexed"]));
    let (completions, max_failed) = (spec.field("completions"), spec.field("maxFailedIndexes"));
    if max_failed.is_set() && spec["backoffLimitPerIndex"].is_null() {
        spec.field("backoffLimitPerIndex").missing("maxFailedIndexes needs it");
    }
    if spec["completionMode"] != "Indexed" {
        for field in ["backoffLimitPerIndex", "maxFailedIndexes", "successPolicy"] {
            spec.if_given(field, |field| field.invalid("needs completionMode Indexed"));
        }
        return;
    }
    if completions.is_null() {
        completions.missing("completionMode Indexed needs it");
    } else if max_failed.is_set() && max_failed.int() > completions.int() {
        max_failed.invalid("must not exceed completions");
    }
    let is_huge = completions.int() > MAX_INDEXED && spec["backoffLimitPerIndex"].is_set();
    if is_huge && max_failed.is_null() {
        max_failed.missing("so many completions with backoffLimitPerIndex need it");
    }
    for field in ["parallelism", "maxFailedIndexes"] {
        spec.field(field).within(0..=if is_huge { MAX_INDEXED / 10 } else { MAX_INDEXED });
    }
    if let Some(policy) = spec.given("successPolicy") {
        success_rules(policy.field("rules"), completions.int());
    }
}

/// How many indexes a list such as `1,3-5` names, if they ascend and lie below `completions`.
pub(super) fn count_indexes(text: &str, completions: i64) -> Option<i64> {
    let (mut count, mut previous) = (0, -1);
    for interval in text.split(',').filter(|_| !text.is_empty()) {
        let (first, last): (i64, i64) = match interval.split_once('-') {
            Some((first, last)) => {
                Some((first.parse().ok()?, last.parse().ok()?)).filter(|(first, last)| first < last)?
            }
            None => interval.parse().ok().map(|index| (index, index))?,
        };
        if first <= previous || last >= completions {
            return None;
        }
        (count, previous) = (count + last - first + 1, last);
    }
    Some(count)
}

fn success_rules(rules: At, completions: i64) {
    rules.required();
    rules.at_most(MAX_RULES);
    for rule in rules.each() {
        if rule.is_zero() {
            rule.missing("set succeededIndexes or succeededCount");
        }
        let mut most = completions;
        if let Some(indexes) = rule.given("succeededIndexes") {
            most = count_indexes(indexes.str(), completions).unwrap_or_else(|| {
                indexes.invalid("must be ascending indexes below completions, such as 1,3-5");
                0
            });
        }
        rule.if_given("succeededCount", |count| count.within(0..=most));
    }
}

fn failure_rules(rules: At, spec: &Value) {
    rules.at_most(MAX_RULES);
    for rule in rules.each() {
        if let Some(action) = rule.field("action").required() {
            action.one_of(&["Count", "FailIndex", "FailJob", "Ignore"]);
            if *action == "FailIndex" && spec["backoffLimitPerIndex"].is_null() {
                action.invalid("FailIndex needs backoffLimitPerIndex");
            }
        }
        rule.if_given("onExitCodes", |codes| exit_codes(codes, spec.at("template.spec")));
        let patterns = rule.field("onPodConditions");
        patterns.at_most(MAX_RULES);
        for pattern in patterns.each() {
            pattern.field("type").is(names::qualified_name);
            if let Some(status) = pattern.field("status").required() {
                status.one_of(&["True", "False", "Unknown"]);
            }
        }
        if rule["onExitCodes"].is_set() != patterns.is_zero() {
            rule.invalid("set exactly one of onExitCodes and onPodConditions");
        }
    }
}

fn exit_codes(codes: At, pod: &Value) {
    if let Some(operator) = codes.field("operator").required() {
        operator.one_of(&["In", "NotIn"]);
    }
    let mut containers = pod["containers"].items().iter().chain(pod["initContainers"].items());
    if let Some(name) = codes.given("containerName").filter(|name| !containers.any(|known| known["name"] == **name)) {
        name.invalid("must name one of the template's containers");
    }
    let (values, mut seen) = (codes.field("values"), BTreeSet::new());
    values.at_most(255);
    if values.is_zero() || !values.items().is_sorted() {
        values.invalid("must be one or more codes in ascending order");
    }
    for value in values.each() {
        value.unique(&mut seen);
        if value.int() == 0 && codes["operator"] == "In" {
            value.invalid("0 is no failure");
        }
    }
}
