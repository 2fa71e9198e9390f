//! A write to a Pod's status.
//!
//! Upstream:
//! - `pkg/apis/core/validation`: `ValidatePodStatusUpdate`, `ValidateContainerStateTransition`

use std::collections::BTreeSet;

use reconcile_sim_tree::Value;

use super::object::fixed_annotations;
use crate::validation::check::Check;
use crate::validation::field::At;
use crate::validation::names;

pub(in crate::validation) fn status(check: &Check) {
    let (status, old) = (check.object.field("status"), check.old.unwrap_or_default());
    fixed_annotations(check.object.field("metadata.annotations"), old.at("metadata.annotations"));
    check.immutable("status.qosClass");
    status.field("observedGeneration").not_negative();
    status.if_given("nominatedNodeName", |node| node.is(names::dns_subdomain));
    for condition in status.field("conditions").each() {
        condition.field("Type").holding(&condition["type"]).is(names::qualified_name);
        condition.field("observedGeneration").not_negative();
    }
    for list in ["podIPs", "hostIPs"] {
        let (addresses, mut families) = (status.field(list), BTreeSet::new());
        let all_parse = addresses.passes(|addresses| {
            addresses.each().for_each(|address| address.check_text(address["ip"].str(), address.ip_format()));
        });
        if all_parse && !addresses.items().iter().all(|address| families.insert(address["ip"].str().contains(':'))) {
            addresses.invalid("at most one address of each family is allowed");
        }
    }
    if let Some(first) =
        status.field("hostIPs").each().next().filter(|first| first["ip"].str() != status["hostIP"].str())
    {
        first.field("ip").invalid("must equal hostIP");
    }
    claims(status, &old["spec"]);
    for list in ["containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses"] {
        status.field(list).each().for_each(container);
    }
    stays_terminated(status.field("containerStatuses"), old);
}

fn claims(status: At, spec: &Value) {
    let mut seen = BTreeSet::new();
    for claim in status.field("resourceClaimStatuses").each() {
        if !spec["resourceClaims"].items().iter().any(|known| known["name"] == claim["name"]) {
            claim.field("name").invalid("must match the name of an entry in `spec.resourceClaims`");
        }
        claim.field("name").unique(&mut seen);
    }
    let Some(extended) = status.given("extendedResourceClaimStatus") else { return };
    extended.field("resourceClaimName").required_as(names::dns_subdomain);
    extended.field("requestMappings").required();
    for mapping in extended.field("requestMappings").each() {
        let mut containers = spec["containers"].items().iter().chain(spec["initContainers"].items());
        match containers.find(|container| container["name"] == mapping["containerName"]) {
            None => mapping.field("containerName").invalid("must name one of the Pod's containers"),
            Some(container) if container.at("resources.requests").get(mapping["resourceName"].str()).is_none() => {
                mapping.field("resourceName").invalid("must name a resource that the container requests");
            }
            Some(_) => {}
        }
    }
}

fn container(status: At) {
    status.field("user.linux.uid").not_negative();
    status.field("user.linux.gid").not_negative();
    status.field("user.linux.supplementalGroups").each().for_each(|group| group.not_negative());
    for allocated in status.field("allocatedResourcesStatus").each() {
        let mut seen = BTreeSet::new();
        for resource in allocated.field("resources").each() {
            resource.field("health").one_of(&["Healthy", "Unhealthy", "Unknown"]);
            resource.field("resourceID").unique(&mut seen);
        }
    }
}

fn stays_terminated(statuses: At, old: &Value) {
    for was in old.at("status.containerStatuses").items() {
        let ending = was.at("state.terminated");
        if ending.is_null() || may_restart(&old["spec"], &was["name"], &ending["exitCode"]) {
            continue;
        }
        for now in statuses.each().filter(|now| now["name"] == was["name"] && now.at("state.terminated").is_null()) {
            now.field("state").forbidden("this container has terminated and may not restart");
        }
    }
}

fn may_restart(spec: &Value, name: &Value, exit_code: &Value) -> bool {
    let containers = || spec["containers"].items().iter().chain(spec["initContainers"].items());
    let mut all_rules = containers().flat_map(|container| container["restartPolicyRules"].items());
    let own = containers().find(|container| container["name"] == *name).unwrap_or_default();
    let matches = |rule: &Value| {
        rule.at("exitCodes.values").items().contains(exit_code) == (rule.at("exitCodes.operator") == "In")
    };
    let policy = own["restartPolicy"].as_str().unwrap_or(spec["restartPolicy"].str());
    policy == "Always"
        || (policy == "OnFailure" && !exit_code.is_zero())
        || own["restartPolicyRules"].items().iter().any(matches)
        || all_rules.any(|rule| rule["action"] == "RestartAllContainers")
}
