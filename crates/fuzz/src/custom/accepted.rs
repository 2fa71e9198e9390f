//! Puts each version to a fake server that has the CRD, and drops the changes that it refuses.

use reconcile_sim_apiserver::{Kubernetes, Request, Server, Status, Target, Verb};
use reconcile_sim_simulator::SETUP;
use reconcile_sim_tree::{Value, tree};

use super::edit::Change;
use super::schema::Schema;

/// Bounds the bisection of one version. The changes that are still untried then are dropped.
const MOST_TRIES: usize = 100;

/// A version, and a server that has been sent it and every version before it.
#[derive(Clone)]
pub(super) struct Installed {
    pub(super) manifest: Value,
    server: Server,
    /// Has only the CRD and the namespace.
    empty: Server,
}

impl Installed {
    pub(super) fn new(kubernetes: Kubernetes, definition: &Value, sample: &Value) -> Result<Self, String> {
        let mut empty = Server::of(kubernetes);
        let create = |manifest: &Value| Request::new(Verb::Create, Target::of(manifest), SETUP, manifest.clone());
        if let Err(status) = empty.write(&create(definition)).result {
            return Err(format!("the server refuses the CRD: {}", status.message));
        }
        // If this fails, the namespace exists already or the sample is refused for it.
        let name = sample.at("metadata.namespace").str();
        empty.write(&create(&tree!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})));

        let mut server = empty.clone();
        apply(&mut server, sample).map_err(|status| format!("the server refuses the sample: {}", status.message))?;
        Ok(Self { manifest: sample.clone(), server, empty })
    }

    /// A version must also be valid as a fresh install, to which some rules are stricter than to an update.
    pub(super) fn updated_to(&self, manifest: Value) -> Result<Self, Status> {
        let mut server = self.server.clone();
        apply(&mut server, &manifest)?;
        apply(&mut self.empty.clone(), &manifest)?;
        Ok(Self { manifest, server, empty: self.empty.clone() })
    }

    /// The next version, with those of `changes` that the server accepts. `None` if they change nothing.
    pub(super) fn changed_by(&self, schema: &Schema, changes: Vec<Change>) -> Option<Self> {
        let mut accepted = self.clone();
        let mut untried = vec![changes];
        for _ in 0..MOST_TRIES {
            let Some(mut batch) = untried.pop() else { break };
            let mut manifest = accepted.manifest.clone();
            for change in &batch {
                change.make(schema, &mut manifest);
            }
            if manifest == accepted.manifest {
                continue;
            }
            match self.updated_to(manifest) {
                Ok(next) => accepted = next,
                Err(status) => {
                    let count = batch.len();
                    let blamed: Vec<String> = status.causes.iter().map(|cause| as_field_path(&cause.field)).collect();
                    batch.retain(|change| !blamed.contains(&schema.nodes[change.node].path));
                    if batch.len() < count {
                        untried.push(batch);
                    } else if count > 1 {
                        untried.push(batch.split_off(count / 2));
                        untried.push(batch);
                    }
                }
            }
        }
        if accepted.manifest == self.manifest { None } else { Some(accepted) }
    }
}

fn apply(server: &mut Server, manifest: &Value) -> Result<(), Status> {
    server.write(&Request::new(Verb::Apply, Target::of(manifest), SETUP, manifest.clone())).result?;
    Ok(())
}

/// `spec.workers[0].name` as `.spec.workers[*].name`.
fn as_field_path(cause: &str) -> String {
    let mut parts = cause.split('[');
    let mut path = format!(".{}", parts.next().unwrap_or_default());
    for part in parts {
        path.push_str("[*]");
        path.push_str(part.split_once(']').map_or("", |(_, rest)| rest));
    }
    path
}
