//! Containers and their ports.
//!
//! Upstream:
//! - `pkg/apis/core/validation`: `validateContainers`, `validateInitContainers`, `validateContainerCommon`,
//!   `validateContainerPorts`, `checkHostPortConflicts`

use std::collections::BTreeSet;

use reconcile_sim_tree::Value;

use super::volumes::Volumes;
use super::{env, mounts, probes, resources, restarts, security};
use crate::features::Feature;
use crate::validation::field::At;
use crate::validation::names;

pub(super) fn all(spec: At, volumes: &Volumes) {
    let (mut seen, mut host_ports) = (BTreeSet::new(), BTreeSet::new());
    spec.field("containers").required();
    for container in spec.field("containers").each() {
        common(container, spec, volumes);
        container.field("name").unique(&mut seen);
        distinct_host_ports(container, &mut host_ports);
        restarts::of_container(container);
        probes::all(container, &spec);
    }
    for container in spec.field("initContainers").each() {
        common(container, spec, volumes);
        if !container["name"].is_zero() || seen.contains(&container["name"]) {
            container.field("name").unique(&mut seen);
        }
        // Init containers run one at a time, so they may share a host port.
        distinct_host_ports(container, &mut BTreeSet::new());
        restarts::of_init_container(container);
        if container["restartPolicy"] == "Always" {
            probes::all(container, &spec);
            continue;
        }
        for policy in
            container.field("resizePolicy").each().filter(|policy| policy["restartPolicy"] == "RestartContainer")
        {
            if spec.server_has(Feature::NoResizeRestartOfInitContainers) {
                policy.field("restartPolicy").invalid("only a sidecar can be restarted for a resize");
            }
        }
        for field in ["lifecycle", "livenessProbe", "readinessProbe", "startupProbe"] {
            container.if_given(field, |field| field.forbidden("an init container needs restartPolicy Always for this"));
        }
    }
    for container in spec.field("ephemeralContainers").each() {
        common(container, spec, volumes);
        if let Some(target) = container.given("targetContainerName")
            && !seen.contains(&*target)
        {
            target.fail("FieldValueNotFound", format_args!("Not found: {}", target.value));
        }
        container.field("name").unique(&mut seen);
        for field in [
            "ports",
            "resources",
            "resizePolicy",
            "restartPolicy",
            "restartPolicyRules",
            "lifecycle",
            "livenessProbe",
            "readinessProbe",
            "startupProbe",
        ] {
            if container[field].is_set() && !(field == "resources" && container[field].is_zero()) {
                container.field(field).forbidden("an ephemeral container cannot have this");
            }
        }
    }
}

fn common(container: At, spec: At, volumes: &Volumes) {
    container.field("name").required_as(names::dns_label);
    container.field("image").required();
    container.field("imagePullPolicy").one_of(&["Always", "IfNotPresent", "Never"]);
    container.field("terminationMessagePolicy").one_of(&["File", "FallbackToLogsOnError"]);
    ports(container.field("ports"));
    env::all(container, &spec);
    mounts::all(container, volumes);
    resources::requirements(container.field("resources"), &spec);
    resources::resize_policy(container.field("resizePolicy"), &spec);
    container.if_given("securityContext", |context| security::of_container(context, &spec));
}

fn ports(ports: At) {
    let mut seen = BTreeSet::new();
    for port in ports.each() {
        if let Some(name) = port.given("name")
            && name.passes(|name| name.is(names::port_name))
        {
            name.unique(&mut seen);
        }
        if let Some(number) = port.field("containerPort").required() {
            number.within(1..=65535);
        }
        port.if_given("hostPort", |number| number.within(1..=65535));
        port.field("protocol").one_of(&["TCP", "UDP", "SCTP"]);
    }
}

fn distinct_host_ports(container: At, seen: &mut BTreeSet<Value>) {
    for port in container.field("ports").each() {
        if let Some(number) = port.given("hostPort") {
            let address = format!("{}/{}/{}", port["hostIP"].str(), port["protocol"].str(), number.int());
            number.holding(&address.into()).unique(seen);
        }
    }
}
