//! A Service's addresses and node ports, on a single-stack cluster.
//!
//! Upstream:
//! - `pkg/registry/core/service`: `svcStrategy.PrepareForCreate`, `svcStrategy.PrepareForUpdate`,
//!   `dropTypeDependentFields`
//! - `pkg/registry/core/service/storage`: `REST.beginCreate`, `REST.beginUpdate`, `patchAllocatedValues`,
//!   `normalizeClusterIPs`, `Allocators.initIPFamilyFields`, `Allocators.allocateCreate`, `Allocators.allocateUpdate`

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr};
use std::ops::RangeInclusive;

use reconcile_sim_tree::Value;

use super::change::Change;
use crate::api::service::{
    allocates_node_ports, has_cluster_ip, has_health_check, has_node_ports, is_externally_accessible,
};
use crate::{Cause, Settings};

fn node_ports(spec: &Value) -> BTreeSet<i64> {
    spec["ports"].items().iter().filter_map(|port| port["nodePort"].as_int()).collect()
}

fn address(text: &Value) -> Option<i64> {
    text.str().parse::<Ipv4Addr>().ok().map(|address| address.to_bits().into())
}

/// A change of type drops what only the old type could have, unless the same request changed that too.
pub(super) fn prepare(service: &mut Value, change: &Change) {
    let spec = service.make("spec");
    if spec["type"] == "ExternalName" {
        spec.remove("internalTrafficPolicy");
    }
    let Some(old) = change.old.map(|old| &old["spec"]) else { return };
    type Applies = fn(&Value) -> bool;
    let dependents: [(Applies, &[&str]); 4] = [
        (has_cluster_ip, &["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"]),
        (has_health_check, &["healthCheckNodePort"]),
        (|spec| spec["type"] == "LoadBalancer", &["allocateLoadBalancerNodePorts", "loadBalancerClass"]),
        (is_externally_accessible, &["externalTrafficPolicy"]),
    ];
    for (applies, fields) in dependents {
        if applies(old) && !applies(spec) {
            spec.make_map().retain(|field, value| !fields.contains(&field) || old[field] != *value);
        }
    }
    if has_node_ports(old) && !has_node_ports(spec) && node_ports(spec).is_subset(&node_ports(old)) {
        for port in spec.each_mut("ports") {
            port.remove("nodePort");
        }
    }
    if spec["type"] != "LoadBalancer" {
        service.unset("status.loadBalancer");
    }
}

/// A range of numbers to give out.
#[derive(Clone)]
struct Pool {
    range: RangeInclusive<i64>,
    /// The lowest numbers are left for those who ask for one by name.
    first_automatic: i64,
    /// It moves on, so that a number that was given back is not the next to be given out.
    next: i64,
    taken: BTreeSet<i64>,
}

impl Pool {
    /// One in `share` is left, but at least 16 and at most `most`, and none of a range that is no larger than that.
    fn new(range: RangeInclusive<i64>, size: i64, share: i64, most: i64) -> Self {
        let first_automatic = range.start() + if size > 16 { (size / share).clamp(16, most) } else { 0 };
        Self { range, first_automatic, next: first_automatic, taken: BTreeSet::new() }
    }

    fn pick(&mut self, also_taken: &BTreeSet<i64>) -> Option<i64> {
        let mut candidates =
            (self.next..=*self.range.end()).chain(self.first_automatic..self.next).chain(self.range.clone());
        let number = candidates.find(|number| !self.taken.contains(number) && !also_taken.contains(number))?;
        self.next = (number + 1).max(self.first_automatic);
        Some(number)
    }
}

/// Whether two Services ask for the same address or node port.
pub(crate) fn share_allocation(a: &Value, b: &Value) -> bool {
    let (a, b) = (&a["spec"], &b["spec"]);
    let shares_address = address(&a["clusterIP"]).is_some() && a["clusterIP"] == b["clusterIP"];
    shares_address || !node_ports(a).is_disjoint(&node_ports(b))
}

#[derive(Clone)]
pub(crate) struct Allocator {
    addresses: Pool,
    ports: Pool,
    takes_any_address: bool,
}

/// Where the searches for a free address and a free port start.
pub(crate) type Cursors = [i64; 2];

impl Allocator {
    pub(crate) fn new(Settings { service_range, node_ports, is_partly_known, .. }: &Settings) -> Self {
        let [network, broadcast]: [i64; 2] =
            [service_range.network(), service_range.broadcast()].map(|it| it.to_bits().into());
        let [first, last] = [*node_ports.start(), *node_ports.end()].map(i64::from);
        Self {
            addresses: Pool::new(network + 1..=broadcast - 1, broadcast - network + 1, 16, 256),
            ports: Pool::new(first..=last, last - first + 1, 32, 128),
            takes_any_address: *is_partly_known,
        }
    }

    pub(crate) fn cursors(&self) -> Cursors {
        [self.addresses.next, self.ports.next]
    }

    pub(crate) fn set_cursors(&mut self, cursors: Cursors) {
        [self.addresses.next, self.ports.next] = cursors;
    }

    /// Notes that a stored Service has changed. Either side may be null.
    pub(crate) fn record(&mut self, old: &Value, new: &Value) {
        let ports = |spec: &Value| node_ports(spec).into_iter().chain(spec["healthCheckNodePort"].as_int());
        let (old, new) = (&old["spec"], &new["spec"]);
        if let Some(address) = address(&old["clusterIP"]) {
            self.addresses.taken.remove(&address);
        }
        for port in ports(old) {
            self.ports.taken.remove(&port);
        }
        self.addresses.taken.extend(address(&new["clusterIP"]));
        self.ports.taken.extend(ports(new));
    }

    /// Fills in what the Service needs and lacks. Nothing counts as taken until it is stored.
    pub(crate) fn allocate(&mut self, service: &mut Value, old: Option<&Value>, dry_run: bool) -> Result<(), Cause> {
        let (spec, old) = (service.make("spec"), old.map(|old| &old["spec"]));
        if let Some(old) = old {
            keep_allocations(spec, old);
        }
        align_cluster_ips(spec, old.unwrap_or_default());
        let address = if has_cluster_ip(spec) { self.allocate_address(spec, old, dry_run) } else { Ok(()) };
        // The ports are filled in either way, since a fresh install is asked for without validation.
        address.and(self.allocate_ports(spec, old.unwrap_or_default(), dry_run))
    }

    fn allocate_address(&mut self, spec: &mut Value, old: Option<&Value>, dry_run: bool) -> Result<(), Cause> {
        choose_families(spec, old.unwrap_or_default())?;
        if old.is_some_and(has_cluster_ip) || spec["clusterIP"] == "None" {
            return Ok(());
        }
        if spec["clusterIP"].is_set() {
            return self.check_address(spec);
        }
        // A dry run allocates nothing, and shows the address of the network.
        let picked =
            if dry_run { Some(self.addresses.range.start() - 1) } else { self.addresses.pick(&BTreeSet::new()) };
        let picked =
            picked.ok_or_else(|| Cause::invalid("spec.clusterIPs", "failed to allocate a serviceIP: range is full"))?;
        spec.set("clusterIP", Ipv4Addr::from_bits(picked as u32).to_string());
        spec.set("clusterIPs", Value::list([&spec["clusterIP"]]));
        Ok(())
    }

    fn check_address(&self, spec: &Value) -> Result<(), Cause> {
        let asked = spec["clusterIP"].str();
        let is_in_range = |address: &i64| self.takes_any_address || self.addresses.range.contains(address);
        let why = match address(&spec["clusterIP"]).filter(is_in_range) {
            None => "the provided network does not match the current range",
            Some(address) if self.addresses.taken.contains(&address) => "provided IP is already allocated",
            Some(_) => return Ok(()),
        };
        Err(Cause::invalid(
            "spec.clusterIPs",
            format_args!("{}: failed to allocate IP {asked}: {why}", spec["clusterIPs"]),
        ))
    }

    fn check_port(&self, port: i64, field: String) -> Result<(), Cause> {
        let Pool { range, taken, .. } = &self.ports;
        let why = if !range.contains(&port) {
            format!("is not in the valid range. The range of valid ports is {}-{}", range.start(), range.end())
        } else if taken.contains(&port) {
            "is already allocated".into()
        } else {
            return Ok(());
        };
        Err(Cause::invalid(field, format_args!("{port}: provided port {why}")))
    }

    fn allocate_ports(&mut self, spec: &mut Value, old: &Value, dry_run: bool) -> Result<(), Cause> {
        let (held, automatic) = (node_ports(old), allocates_node_ports(spec));
        let mut in_use = node_ports(spec);
        let mut pick = |pool: &mut Pool| {
            let port =
                if dry_run { (pool.range.end() + 2..).find(|port| !in_use.contains(port)) } else { pool.pick(&in_use) };
            in_use.extend(port);
            port.ok_or_else(|| Cause::invalid("spec.ports", "failed to allocate a nodePort: range is full"))
        };
        let count = if has_node_ports(spec) { spec["ports"].items().len() } else { 0 };
        for index in 0..count {
            let ports = spec.each_mut("ports");
            match ports[index]["nodePort"].as_int() {
                Some(port) if !held.contains(&port) => {
                    self.check_port(port, format!("spec.ports[{index}].nodePort"))?
                }
                None if automatic => {
                    // On a create, one port number under two protocols shares a node port.
                    let twin = ports.iter().find(|twin| {
                        old.is_null() && twin["port"] == ports[index]["port"] && twin["nodePort"].is_set()
                    });
                    let port = twin.map_or_else(|| pick(&mut self.ports), |twin| Ok(twin["nodePort"].int()))?;
                    ports[index].set("nodePort", port);
                }
                _ => {}
            }
        }
        if has_health_check(spec) && !has_health_check(old) {
            match spec["healthCheckNodePort"].as_int() {
                None => spec.set("healthCheckNodePort", pick(&mut self.ports)?),
                Some(port) => self.check_port(port, "spec.healthCheckNodePort".into())?,
            }
        }
        Ok(())
    }
}

/// An update that leaves out what was allocated keeps it. Node ports are matched by the port's name.
fn keep_allocations(spec: &mut Value, old: &Value) {
    if has_cluster_ip(old) && has_cluster_ip(spec) {
        spec.set_default("clusterIP", &old["clusterIP"]);
        spec.set_default("clusterIPs", &old["clusterIPs"]);
    }
    if allocates_node_ports(old) && allocates_node_ports(spec) {
        let named = node_ports(spec);
        for port in spec.each_mut("ports") {
            let previous = old["ports"].items().iter().rev().find(|previous| previous["name"] == port["name"]);
            port.set_default(
                "nodePort",
                previous.and_then(|previous| previous["nodePort"].as_int()).filter(|port| !named.contains(port)),
            );
        }
    }
    if has_health_check(old) && has_health_check(spec) {
        spec.set_default("healthCheckNodePort", &old["healthCheckNodePort"]);
    }
}

/// `clusterIPs` follows `clusterIP`, for clients that know only the older field.
fn align_cluster_ips(spec: &mut Value, old: &Value) {
    if spec["clusterIP"] == old["clusterIP"] {
        spec.set_default("clusterIPs", &old["clusterIPs"]);
    } else if spec["clusterIPs"] == old["clusterIPs"] {
        spec.set("clusterIPs", spec.get("clusterIP").map(|address| Value::list([address])));
    }
}

fn choose_families(spec: &mut Value, old: &Value) -> Result<(), Cause> {
    if spec["clusterIP"].is_null() && !spec["clusterIPs"].is_zero() {
        return Err(Cause::invalid("spec.clusterIPs", "must be empty when `clusterIP` is not specified"));
    }
    // Such a Service needs no address, so it may name families that the cluster lacks.
    let is_bare = spec["clusterIP"] == "None" && spec["selector"].is_null();
    spec.set_default("ipFamilyPolicy", &old["ipFamilyPolicy"]);
    spec.set_default("ipFamilyPolicy", if is_bare { "RequireDualStack" } else { "SingleStack" });
    let is_single = spec["ipFamilyPolicy"] == "SingleStack";
    if is_single && spec["ipFamilies"] == old["ipFamilies"] && spec["ipFamilies"].is_set() {
        spec.make("ipFamilies").make_list().truncate(1);
    }
    if is_single && (spec["clusterIPs"].items().len() > 1 || spec["ipFamilies"].items().len() > 1) {
        return Err(Cause::invalid(
            "spec.ipFamilyPolicy",
            "must be dual-stack when two addresses or families are given",
        ));
    }
    for (index, text) in spec["clusterIPs"].items().iter().enumerate() {
        match text.str().parse() {
            Err(_) if text != "None" => {
                return Err(Cause::invalid(format!("spec.clusterIPs[{index}]"), "must be a valid IP address"));
            }
            Ok(IpAddr::V6(_)) => {
                return Err(Cause::invalid(
                    format!("spec.clusterIPs[{index}]"),
                    "IPv6 is not configured on this cluster",
                ));
            }
            _ => {}
        }
    }
    spec.set_default("ipFamilies", Value::list(["IPv4"]));
    let families = spec["ipFamilies"].clone();
    if is_bare {
        if !is_single && families.items().len() == 1 {
            spec.make("ipFamilies").make_list().push(if families[0] == "IPv4" { "IPv6" } else { "IPv4" }.into());
        }
    } else if spec["ipFamilyPolicy"] == "RequireDualStack" {
        return Err(Cause::invalid("spec.ipFamilyPolicy", "this cluster is not configured for dual-stack services"));
    } else if let Some(index) = families.items().iter().position(|family| family == "IPv6") {
        return Err(Cause::invalid(format!("spec.ipFamilies[{index}]"), "not configured on this cluster"));
    }
    Ok(())
}
