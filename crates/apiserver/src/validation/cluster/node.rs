//! Nodes, and the classes that decide where and how a pod runs.
//!
//! Upstream:
//! - `pkg/apis/core/validation`: `ValidateNode`, `ValidateNodeUpdate`
//! - `pkg/apis/scheduling/validation`: `ValidatePriorityClass`, `ValidatePriorityClassUpdate`
//! - `pkg/apis/node/validation`: `ValidateRuntimeClass`, `ValidateRuntimeClassUpdate`

use reconcile_sim_tree::Value;

use super::common::{change_is_forbidden, distinct, repeats, required_enum};
use super::{addresses, quota};
use crate::features::Feature;
use crate::validation::check::Check;
use crate::validation::{metadata, names, pod};

pub(super) fn node(check: &Check) {
    let node = check.object;
    // The real server reports taints under the metadata.
    let taints = node.field("metadata.taints").holding(node.value.at("spec.taints"));
    for taint in taints.each() {
        taint.field("key").is(names::qualified_name);
        taint.field("value").is(names::label_value);
        required_enum(taint.field("effect"), &["NoExecute", "NoSchedule", "PreferNoSchedule"]);
    }
    repeats(&taints, |taint| (&taint["key"], &taint["effect"])).for_each(|taint| taint.duplicate());
    for amounts in [node.field("status.capacity"), node.field("status.allocatable")] {
        for (name, quantity) in amounts.entries() {
            quota::resource_amount(amounts.field(name).holding(quantity), name);
        }
    }
    let features = node.field("status.declaredFeatures");
    features.each().for_each(|feature| feature.is(feature_name));
    if !features.items().is_sorted_by(|before, after| before < after) {
        features.invalid("must be in order, with no repeats");
    }
    let ranges = node.field("spec.podCIDRs");
    let is_unreadable = !ranges.passes(|ranges| ranges.each().for_each(|range| addresses::legacy_cidr(range)));
    if is_unreadable && ranges.items().len() > 1 {
        ranges.fail("InternalError", "Internal error: the ranges' families cannot be told");
    }
    if (is_unreadable && ranges.items().len() > 1) || addresses::is_bad_pair(ranges) {
        ranges.invalid("may have at most one range of each family");
    }
    let Some(old) = check.old else { return };
    distinct(node.field("status.addresses"));
    for path in ["spec.podCIDRs", "spec.providerID"].into_iter().filter(|path| old.at(path).is_set()) {
        match path == "spec.providerID" && node.server_has(Feature::ImmutableByDeclaration) {
            true => check.immutable(path),
            false => change_is_forbidden(check, path),
        }
    }
    change_is_forbidden(check, "spec.externalID");
}

fn feature_name(name: &str) -> Result<(), &'static str> {
    let is_word = |part: &str| {
        part.starts_with(|first: char| first.is_ascii_alphabetic())
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric())
    };
    let holds = name.starts_with(|first: char| first.is_ascii_uppercase()) && name.split('/').all(is_word);
    names::ensure(holds, "must be such as MyFeature or MyFeature/mySubFeature")
}

pub(super) fn priority_class(check: &Check) {
    let (name, value) = (check.object.field("metadata.name"), check.object.field("value"));
    if check.old.is_none() {
        let built_in = [("system-cluster-critical", 2_000_000_000), ("system-node-critical", 2_000_001_000)];
        if !name.str().starts_with("system-") {
            if value.int() > 1_000_000_000 {
                value.forbidden("may be at most 1000000000");
            }
        } else if !built_in.contains(&(name.str(), value.int())) || check.object["globalDefault"].is_true() {
            name.forbidden("the prefix 'system-' is reserved");
        }
        let policy = check.object.field("preemptionPolicy");
        required_enum(policy, &["Never", "PreemptLowerPriority"]);
    }
    change_is_forbidden(check, "value");
    check.immutable("preemptionPolicy");
}

pub(super) fn runtime_class(check: &Check) {
    check.immutable("handler");
    check.object.field("handler").given_or_required(|handler| handler.is(names::dns_label));
    metadata::labels(check.object.field("scheduling.nodeSelector"));
    let tolerations = check.object.field("scheduling.tolerations");
    let doubled = tolerations.field("tolerations").holding(tolerations.value);
    pod::tolerations(if doubled.server_has(Feature::DeclaredDeviceRules) { tolerations } else { doubled });
    distinct(tolerations);
    // The real server checks the overhead as if it were a container's limits.
    let limits = Value::map([("limits", check.object.at("overhead.podFixed").clone())]);
    pod::requirements(check.object.field("overhead").holding(&limits), &Value::Null);
}
