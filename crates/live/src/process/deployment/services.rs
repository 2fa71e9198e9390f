//! The Services through which webhooks reach the operator's container.

use reconcile_sim_apiserver::{Selector, ServiceRoute, Target};
use reconcile_sim_simulator::Event;
use reconcile_sim_tree::Value;

use super::choice::Container;
use super::{Given, of_kind};
use crate::is_webhook_configuration;

/// A route for each port of a Service that selects the container's Pods, and that some webhook names.
pub(super) fn routes(container: Container, given: &Given, warnings: &mut Vec<String>) -> Vec<ServiceRoute> {
    let clients = client_configs(given);
    let mut routes = Vec::new();
    for service in of_kind(given.inputs, "v1", "Service").filter(|service| selects(service, container)) {
        let Target { namespace, name, .. } = Target::of(service);
        for port in service.at("spec.ports").items() {
            let Some(number) = port_number(&port["port"]) else { continue };
            let (namespace, name) = (namespace.clone(), name.clone());
            let route = ServiceRoute { namespace, name, port: number, local_port: 0, certificate: String::new() };
            if port["protocol"].as_str().unwrap_or("TCP") != "TCP" || !clients.iter().any(|it| route.serves(it)) {
                continue;
            }
            let why = match target_port(port, container) {
                None => "its targetPort is no port of the command's container",
                // The user has given the command a certificate for that URL, and ours must not take its place.
                Some(local_port) if clients.iter().any(|it| has_local_url(it, local_port)) => {
                    "another webhook has a url on the same port"
                }
                Some(local_port) => {
                    routes.push(ServiceRoute { local_port, ..route });
                    continue;
                }
            };
            warnings.push(format!("the webhooks of {} are not called, as {why}", Target::of(service)));
        }
    }
    routes
}

/// The groups and kinds of the CRDs for which a webhook among the inputs is called by one of these routes.
pub(super) fn kinds_behind(routes: &[ServiceRoute], inputs: &[Value]) -> Vec<(String, String)> {
    let is_routed = |client: &Value| routes.iter().any(|route| route.serves(client));
    let mut rules = Vec::new();
    for configuration in inputs.iter().filter(|input| is_webhook_configuration(input["kind"].str())) {
        for webhook in configuration["webhooks"].items().iter().filter(|it| is_routed(&it["clientConfig"])) {
            rules.extend(webhook["rules"].items());
        }
    }
    let mut kinds = Vec::new();
    for definition in of_kind(inputs, "apiextensions.k8s.io/v1", "CustomResourceDefinition") {
        let spec = &definition["spec"];
        let (group, plural) = (spec["group"].str(), spec.at("names.plural").str());
        let sees_creation = |rule: &&Value| {
            ["*", "CREATE"].iter().any(|it| rule["operations"].contains(it))
                && ["*", group].iter().any(|it| rule["apiGroups"].contains(it))
                && ["*", "*/*", plural, &format!("{plural}/*")].iter().any(|it| rule["resources"].contains(it))
        };
        if rules.iter().any(sees_creation) || is_routed(spec.at("conversion.webhook.clientConfig")) {
            kinds.push((group.into(), spec.at("names.kind").str().into()));
        }
    }
    kinds
}

/// Those of the admission and conversion webhooks in the inputs and the trace.
fn client_configs<'a>(given: &Given<'a>) -> Vec<&'a Value> {
    let mut objects: Vec<_> = given.inputs.iter().collect();
    for event in given.events {
        match event {
            Event::Deploy(manifests) => objects.extend(manifests),
            Event::Write(request, _) => objects.push(&request.body),
            _ => {}
        }
    }
    let mut clients = Vec::new();
    for object in objects {
        if is_webhook_configuration(object["kind"].str()) {
            clients.extend(object["webhooks"].items().iter().map(|webhook| &webhook["clientConfig"]));
        } else if object["kind"] == "CustomResourceDefinition" {
            clients.push(object.at("spec.conversion.webhook.clientConfig"));
        }
    }
    clients
}

fn selects(service: &Value, container: Container) -> bool {
    let selector = service.at("spec.selector");
    *service.at("metadata.namespace") == container.namespace()
        && !selector.is_zero()
        && Selector::of_labels(selector).matches(container.template().at("metadata.labels"))
}

fn target_port(port: &Value, container: Container) -> Option<u16> {
    let target = if port["targetPort"].is_zero() { &port["port"] } else { &port["targetPort"] };
    if target.as_str().is_none() {
        return port_number(target);
    }
    let named = container.spec["ports"].items().iter().find(|declared| declared["name"] == *target)?;
    port_number(&named["containerPort"])
}

fn port_number(port: &Value) -> Option<u16> {
    u16::try_from(port.as_int()?).ok()
}

fn has_local_url(client: &Value, port: u16) -> bool {
    let authority = client["url"].str().split('/').nth(2).unwrap_or_default();
    ["127.0.0.1", "localhost", "[::1]"].iter().any(|host| authority.eq_ignore_ascii_case(&format!("{host}:{port}")))
}
