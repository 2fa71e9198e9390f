//! Asks the fake server whether a manifest can be deployed. No strategy can deploy one that is invalid, is pruned, or
//! changes an immutable field, so a finding on it would say nothing.
//!
//! A manifest's flaws are the warnings that it draws and the values that the server drops from it.

use std::collections::BTreeMap;

use reconcile_sim_apiserver::{Answer, Request, Server, Target, Verb};
use reconcile_sim_simulator::{Event, History, OPERATOR, SETUP};
use reconcile_sim_tree::{Value, tree};

use super::initial_objects::is_definition;

/// The flaws of a manifest that is refused, which is worse than to lose any number of fields.
const REFUSED: usize = 1 << 16;

/// A manifest, and a server that holds nothing else.
#[derive(Clone)]
pub(super) struct CheckedManifest {
    pub(super) manifest: Value,
    installed: Server,
    /// A user's own manifest may have some, and then its next version may have as many.
    flaws: usize,
}

impl CheckedManifest {
    /// `empty` has the CRDs.
    pub(super) fn new(manifest: Value, empty: &Server) -> Self {
        let mut installed = empty.clone();
        let answer = apply(&mut installed, &manifest);
        let flaws = match answer.result {
            Ok(stored) => answer.warnings.len() + lost_values(&manifest, &stored.body),
            Err(_) => REFUSED,
        };
        Self { manifest, installed, flaws }
    }

    /// `manifest`, if it is no worse than this one and a valid update of it.
    pub(super) fn updated_to(&self, manifest: Value, empty: &Server) -> Option<Self> {
        let next = self.replaced_by(manifest, empty)?;
        self.can_become(&next.manifest).then_some(next)
    }

    /// `manifest`, if it is no worse than this one.
    pub(super) fn replaced_by(&self, manifest: Value, empty: &Server) -> Option<Self> {
        if pins_an_address(&manifest) && !pins_an_address(&self.manifest) {
            return None;
        }
        let next = Self::new(manifest, empty);
        if next.flaws >= REFUSED || next.flaws > self.flaws {
            return None;
        }
        Some(next)
    }

    fn can_become(&self, manifest: &Value) -> bool {
        // Either verb will do, and an update takes less time.
        let mut server = self.installed.clone();
        try_update(&mut server, manifest) || apply(&mut server, manifest).result.is_ok()
    }
}

/// The flaws of all manifests and updates in a history. A generated one has none, unless its starts have some.
pub(crate) fn flaws_of(history: &History) -> usize {
    let mut empty = Server::of(history.kubernetes);
    let mut deployed = BTreeMap::new();
    let mut flaws = 0;
    for event in &history.events {
        match event {
            Event::Write(request, _) if is_definition(&request.body) => {
                empty.write(request);
            }
            Event::Undeploy(targets) => {
                for target in targets {
                    deployed.remove(&target.id());
                }
            }
            Event::Deploy(manifests) => {
                for manifest in manifests {
                    let checked = CheckedManifest::new(manifest.clone(), &empty);
                    flaws += checked.flaws;
                    let previous = deployed.insert(Target::of(manifest).id(), checked);
                    if previous.is_some_and(|previous| !previous.can_become(manifest)) {
                        flaws += REFUSED;
                    }
                }
            }
            _ => {}
        }
    }
    flaws
}

/// Returns whether either verb got through. An apply trips over old defaults, and an update over generated fields.
pub(super) fn try_deploy(server: &mut Server, manifest: &Value) -> bool {
    apply(server, manifest).result.is_ok() || try_update(server, manifest)
}

fn try_update(server: &mut Server, manifest: &Value) -> bool {
    let target = Target::of(manifest);
    let mut body = manifest.clone();
    body.copy_from(&server.get(&target).unwrap_or_default().body, "metadata.resourceVersion");
    server.write(&Request::new(Verb::Update, target, OPERATOR, body)).result.is_ok()
}

fn apply(server: &mut Server, manifest: &Value) -> Answer {
    send(server, &Request::new(Verb::Apply, Target::of(manifest), OPERATOR, manifest.clone()))
}

/// Sends a request as a history does: an apply is forced, and a namespace is created on first use.
pub(super) fn send(server: &mut Server, request: &Request) -> Answer {
    let name = request.target.namespace.as_str();
    if !matches!(name, "" | "default") {
        let namespace = tree!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
        server.write(&Request::new(Verb::Create, Target::of(&namespace), SETUP, namespace));
    }
    server.write(&Request { force: request.verb == Verb::Apply, ..request.clone() })
}

/// How many values the server silently dropped, as it does those behind a feature gate.
fn lost_values(wanted: &Value, stored: &Value) -> usize {
    match wanted {
        Value::Map(map) => {
            // A Secret's `stringData` is stored as `data`.
            let entries = map.entries().iter().filter(|(key, _)| key != "stringData");
            entries.map(|(key, wanted)| lost_values(wanted, &stored[key.as_str()])).sum()
        }
        Value::List(items) => items.iter().enumerate().map(|(index, item)| lost_values(item, &stored[index])).sum(),
        _ => usize::from(!wanted.is_zero() && stored.is_null()),
    }
}

/// Node ports and cluster IPs belong to the whole cluster, so histories that share a server would collide on them.
pub(super) fn pins_an_address(object: &Value) -> bool {
    let spec = &object["spec"];
    let mut addresses = spec["clusterIPs"].items().iter().chain([&spec["clusterIP"]]);
    let mut ports = spec["ports"].items().iter().map(|port| &port["nodePort"]).chain([&spec["healthCheckNodePort"]]);
    addresses.any(|address| !address.is_zero() && *address != "None") || ports.any(|port| !port.is_zero())
}
