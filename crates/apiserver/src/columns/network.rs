//! The columns of Services, Ingresses and their kin.

use std::collections::BTreeSet;

use reconcile_sim_tree::Value;

use super::{AGE, Column, NAME, NONE, Row, UNSET, joined, or, some_of};

/// A longer list is cut short.
const MOST_SHOWN: usize = 3;

pub(super) fn columns(kind: &str) -> Option<&'static [Column]> {
    Some(match kind {
        "Service" => SERVICE,
        "Endpoints" => ENDPOINTS,
        "EndpointSlice" => ENDPOINT_SLICE,
        "Ingress" => INGRESS,
        "IngressClass" => INGRESS_CLASS,
        "NetworkPolicy" => NETWORK_POLICY,
        _ => return None,
    })
}

const SERVICE: &[Column] = &[
    NAME,
    Column::text("Type", "spec.type", ""),
    Column::text("Cluster-IP", "spec.clusterIP", NONE),
    Column::computed("External-IP", external_addresses),
    Column::computed("Port(s)", |row| or(&joined(row.at("spec.ports").items().iter().map(service_port)), NONE)),
    AGE,
    Column::computed("Selector", |row| row.labels("spec.selector")).wide(),
];

const ENDPOINTS: &[Column] = &[NAME, Column::computed("Endpoints", endpoints), AGE];

const ENDPOINT_SLICE: &[Column] = &[
    NAME,
    Column::text("AddressType", "addressType", ""),
    Column::computed("Ports", |row| {
        let port = |port: &Value| port["port"].as_int().map_or(port["name"].str().into(), |number| number.to_string());
        or(&few(row.at("ports").items().iter().map(port)), UNSET)
    }),
    Column::computed("Endpoints", |row| {
        let addresses = row.at("endpoints").items().iter().flat_map(|endpoint| endpoint["addresses"].items());
        or(&few(addresses.map(|address| address.str().into())), UNSET)
    }),
    AGE,
];

const INGRESS: &[Column] = &[
    NAME,
    Column::text("Class", "spec.ingressClassName", NONE),
    Column::computed("Hosts", hosts),
    Column::computed("Address", |row| joined(balancers(row))),
    Column::computed("Ports", |row| if row.at("spec.tls").is_zero() { "80" } else { "80, 443" }.into()),
    AGE,
];

const INGRESS_CLASS: &[Column] = &[
    NAME,
    Column::text("Controller", "spec.controller", ""),
    Column::computed("Parameters", |row| {
        let parameters = row.at("spec.parameters");
        let group = parameters["apiGroup"].as_str().map(|group| format!(".{group}")).unwrap_or_default();
        let named = format!("{}{group}/{}", parameters["kind"].str(), parameters["name"].str());
        if parameters.is_set() { named } else { NONE.into() }
    }),
    AGE,
];

const NETWORK_POLICY: &[Column] =
    &[NAME, Column::computed("Pod-Selector", |row| row.selector("spec.podSelector")), AGE];

fn few(parts: impl Iterator<Item = String>) -> String {
    some_of(&parts.collect::<Vec<_>>(), MOST_SHOWN, ",")
}

fn balancers<'a>(row: &'a Row) -> BTreeSet<&'a str> {
    let entries = row.at("status.loadBalancer.ingress").items().iter();
    entries.filter_map(|entry| entry["ip"].as_str().or(entry["hostname"].as_str())).collect()
}

fn external_addresses(row: &Row) -> String {
    let stated = row.at("spec.externalIPs").items().iter().map(Value::str);
    match row.at("spec.type").str() {
        "ExternalName" => row.text("spec.externalName", ""),
        "LoadBalancer" => or(&joined(balancers(row).into_iter().chain(stated)), "<pending>"),
        _ => or(&joined(stated), NONE),
    }
}

fn service_port(port: &Value) -> String {
    let on_node = port["nodePort"].as_int().map(|number| format!(":{number}")).unwrap_or_default();
    format!("{}{on_node}/{}", port["port"].int(), port["protocol"].str())
}

fn endpoints(row: &Row) -> String {
    let subsets = row.at("subsets").items();
    let (mut shown, mut count) = (Vec::new(), 0);
    for subset in subsets {
        let (addresses, ports) = (subset["addresses"].items(), subset["ports"].items());
        let ports = if ports.is_empty() { &[Value::Null][..] } else { ports };
        let pairs = ports.iter().flat_map(|port| addresses.iter().map(move |address| (address["ip"].str(), port)));
        // There may be far more pairs than the object has bytes.
        shown.extend(pairs.take(MOST_SHOWN - shown.len()).map(|(ip, port)| match port["port"].as_int() {
            None => ip.to_owned(),
            Some(port) if ip.contains(':') => format!("[{ip}]:{port}"),
            Some(port) => format!("{ip}:{port}"),
        }));
        count += addresses.len() * ports.len();
    }
    match count - shown.len() {
        _ if subsets.is_empty() => NONE.into(),
        0 => shown.join(","),
        more => format!("{} + {more} more...", shown.join(",")),
    }
}

/// The rules that are not shown are counted, with a host or without.
fn hosts(row: &Row) -> String {
    let rules = row.at("spec.rules").items();
    let named = rules.iter().enumerate().filter_map(|(index, rule)| Some((index, rule["host"].as_str()?)));
    let shown = joined(named.clone().take(MOST_SHOWN).map(|(_, host)| host));
    match named.clone().nth(MOST_SHOWN - 1) {
        Some((index, _)) if index + 1 < rules.len() => format!("{shown} + {} more...", rules.len() - MOST_SHOWN),
        _ => or(&shown, "*"),
    }
}
