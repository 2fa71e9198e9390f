//! `kubectl apply`, with or without `--server-side`. It goes on after a refusal, and prunes nothing.

use reconcile_sim_apiserver::{Status, Target, Verb};
use reconcile_sim_simulator::judge::DeployKind;
use reconcile_sim_simulator::strategy::SendOptions;
use reconcile_sim_tree::Value;

use super::client::Client;
use super::managed_fields::take_over;
use super::{Deployed, Deployer, Setup, Stop, manifests_of};
use crate::ToolChoice;
use crate::cluster::Cluster;
use crate::release::Release;

pub(super) struct Kubectl<'a>(pub(super) &'a Setup<'a>);

impl Deployer for Kubectl<'_> {
    fn deploy(&mut self, cluster: &mut Cluster, release: &Release, kind: DeployKind) -> Result<Deployed, Stop> {
        let deployed = self.apply_all(cluster, release);
        // Whoever deployed an earlier release ran kubectl again, if a CRD or a namespace came too late the first time.
        Ok(if deployed.has_failed && kind == DeployKind::Earlier { self.apply_all(cluster, release) } else { deployed })
    }
}

impl Kubectl<'_> {
    fn apply_all(&self, cluster: &mut Cluster, release: &Release) -> Deployed {
        let Setup { plan, namespace, .. } = self.0;
        let mut deployed = Deployed::of(manifests_of(release), cluster, namespace);
        // kubectl looks up every kind before it sends anything.
        let catalog = cluster.catalog();
        let manifests: Vec<_> = deployed.members.iter().map(|member| member.manifest.value.clone()).collect();
        for manifest in &manifests {
            let target = Target::of(manifest);
            if catalog.find(&target.api_version, &target.kind).is_none() {
                deployed.refuse_unserved(target, &catalog, "apply the CRDs in a step of their own, before the rest");
            } else if plan.namespace.is_some() && !target.namespace.is_empty() && target.namespace != *namespace {
                let cause = format!("kubectl is given the namespace {namespace}, and refuses an object in another");
                deployed.refuse(target, cause, "leave out --namespace, and name the namespace in each manifest");
            } else if target.name.is_empty() {
                deployed.refuse(target, "kubectl applies no object that lacks a name", "give it a name");
            } else {
                let mut client = Client::new(cluster, plan.tool, target);
                let result = match plan.tool {
                    ToolChoice::KubectlServerSide => apply_server_side(&mut client, manifest),
                    _ => client.apply_client_side(manifest),
                };
                deployed.has_failed |= result.is_err();
            }
        }
        deployed
    }
}

/// What a client-side apply has left is taken over, and the manifest applied again, so that dropped fields go.
fn apply_server_side(client: &mut Client, manifest: &Value) -> Result<(), Status> {
    let options = SendOptions::default();
    let applied = client.write(Verb::Apply, manifest.clone(), options)?;
    let is_client_side = |it: &Value| it["manager"] == ToolChoice::Kubectl.manager() && it["operation"] == "Update";
    if let Some(operation) = take_over(&applied, ToolChoice::KubectlServerSide.manager(), is_client_side) {
        client.write(Verb::JsonPatch, Value::list([operation]), options)?;
        client.write(Verb::Apply, manifest.clone(), options)?;
    }
    Ok(())
}
