//! An Argo CD Application that is synced with pruning. It follows Argo CD's source, and was never compared with a running one.
//!
//! Upstream: `gitops-engine/pkg/sync`: `syncContext.Sync`, `applyObject`, `pruneObject`.

mod application;
mod diff;
mod tasks;

use std::collections::BTreeSet;

use reconcile_sim_apiserver::{Status, Target, Verb};
use reconcile_sim_replay::stand_in_definitions;
use reconcile_sim_simulator::judge::{DeployKind, OutOfSync};
use reconcile_sim_simulator::strategy::SendOptions;
use reconcile_sim_tree::Value;

pub(super) use self::application::Application;
use self::application::listed;
use self::diff::Diff;
use self::tasks::{Task, delete_policy, is_hook};
use super::client::{Client, FORCE};
use super::managed_fields::take_over;
use super::{Deployed, Deployer, Member, Setup, Stop, manifests_of};
use crate::ToolChoice;
use crate::cluster::Cluster;
use crate::release::Release;
use crate::unchecked::some_of;

const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";

pub(super) struct ArgoCd<'a> {
    setup: &'a Setup<'a>,
    application: &'a Application,
    /// The Application's name, as tracking ids give it.
    name: Option<String>,
    syncs: usize,
}

impl Deployer for ArgoCd<'_> {
    fn deploy(&mut self, cluster: &mut Cluster, release: &Release, _: DeployKind) -> Result<Deployed, Stop> {
        let mut deployed = self.read(cluster, release)?;
        let catalog = cluster.catalog();
        let manifests: Vec<_> = deployed.members.iter().map(|member| member.manifest.value.clone()).collect();
        let pruned = self.to_prune(cluster, &manifests, &mut deployed);
        self.syncs += 1;
        let tasks = tasks::in_order(&manifests, pruned, self.application, self.syncs);

        for Task { object, .. } in &tasks {
            let target = Target::of(object);
            let is_defined = manifests.iter().any(|it| *it.at("spec.names.kind") == object["kind"]);
            if catalog.find(&target.api_version, &target.kind).is_none() && !is_defined {
                deployed.refuse_unserved(target, &catalog, "");
            } else if target.name.is_empty() {
                deployed.refuse(
                    target,
                    "Argo CD applies no object that lacks a name",
                    "give it a name, or make it a hook",
                );
            }
        }
        for turn in tasks.chunk_by(|a, b| a.turn == b.turn) {
            if deployed.has_failed {
                return Ok(deployed);
            }
            for task in turn {
                deployed.has_failed |= self.run(cluster, task).is_err();
            }
        }
        for Task { object, .. } in tasks.iter().filter(|task| !deployed.has_failed && is_hook(&task.object)) {
            let mut client = Client::new(cluster, ToolChoice::ArgoCd, Target::of(object));
            if delete_policy(object).1 && client.live().is_some() {
                let _is_only_logged = client.delete();
            }
        }
        Ok(deployed)
    }

    fn out_of_sync(&self, cluster: &mut Cluster, deployed: &Deployed) -> Vec<OutOfSync> {
        let wanted = if deployed.has_failed { Vec::new() } else { deployed.wanted() };
        wanted.iter().filter_map(|manifest| self.compare(cluster, manifest)).collect()
    }
}

impl<'a> ArgoCd<'a> {
    pub(super) fn new(setup: &'a Setup<'a>) -> Self {
        Self { setup, application: &setup.application, name: None, syncs: 0 }
    }

    /// The release's objects as Argo CD sends them. It renders a chart with no cluster, so `lookup` finds nothing.
    fn read(&mut self, cluster: &mut Cluster, release: &Release) -> Result<Deployed, Stop> {
        let rendered = release.chart().map(|chart| self.setup.helm().template(self.setup, chart, &cluster.catalog()));
        let rendered = rendered.transpose()?;
        let manifests = rendered.as_deref().unwrap_or(manifests_of(release));
        let stand_ins = stand_in_definitions(&cluster.catalog(), manifests.iter().map(|manifest| &manifest.value));
        if !stand_ins.is_empty() {
            return Err(Stop::NeedsDefinitions(stand_ins));
        }

        let mut deployed = Deployed::of(manifests, cluster, &self.setup.namespace);
        let mut live = deployed.members.iter().filter_map(|member| cluster.get(&Target::of(&member.manifest.value)));
        let own = || self.setup.name.clone();
        let name = self.name.get_or_insert_with(|| live.find_map(|it| tracked_by(&it.body)).unwrap_or_else(own));
        for Member { manifest, is_wanted } in &mut deployed.members {
            let object = &mut manifest.value;
            let id = tracking_id(name, &Target::of(object));
            object.make("metadata.annotations").insert(TRACKING_ID, id);
            *is_wanted = !is_hook(object);
            if let Some(live) = cluster.get(&Target::of(object))
                && self.application.has_option(&Value::Null, "RespectIgnoreDifferences=true")
            {
                for pointer in self.application.ignored(object, &live) {
                    if application::at(object, &pointer).is_set() {
                        application::set(object, &pointer, application::at(&live.body, &pointer));
                    }
                }
            }
        }
        let unread: Vec<_> = self.application.unread_expressions().collect();
        if !unread.is_empty() {
            deployed.not_checked.push(format!("the jqPathExpressions {}, which are more than paths", some_of(unread)));
        }
        Ok(deployed)
    }

    /// With no manifests, the Application itself is deleted.
    fn to_prune(&self, cluster: &Cluster, manifests: &[Value], deployed: &mut Deployed) -> Vec<Value> {
        let kept: BTreeSet<_> = manifests.iter().map(|manifest| Target::of(manifest).id()).collect();
        let (mut pruned, mut extraneous) = (Vec::new(), Vec::new());
        for object in cluster.snapshot().objects().map(|object| &object.body) {
            let target = Target::of(object);
            if tracked_by(object) != self.name || kept.contains(&target.id()) || is_hook(object) {
                continue;
            }
            let has = |option| self.application.has_option(object, option);
            if manifests.is_empty() {
                let is_kept = has("Delete=false") || listed(object, "helm.sh/resource-policy").any(|it| it == "keep");
                pruned.extend((!is_kept).then(|| object.clone()));
            } else if !has("Prune=false") {
                pruned.push(object.clone());
            } else if !listed(object, "argocd.argoproj.io/compare-options").any(|it| it == "IgnoreExtraneous") {
                extraneous.push(target);
            }
        }
        if !extraneous.is_empty() {
            let names = some_of(extraneous);
            deployed
                .not_checked
                .push(format!("whether you mind that the app is OutOfSync for as long as it keeps {names}"));
        }
        pruned
    }

    fn run(&self, cluster: &mut Cluster, Task { object, is_prune, .. }: &Task) -> Result<(), Status> {
        let mut client = Client::new(cluster, ToolChoice::ArgoCd, Target::of(object));
        if *is_prune {
            // It may have gone with its namespace or its CRD.
            return if client.live().is_some() { client.delete() } else { Ok(()) };
        }
        if is_hook(object) && delete_policy(object).0 && client.live().is_some() {
            client.delete()?;
        }
        let live = client.live().unwrap_or_default();
        let has = |option| [object, &live.body].iter().any(|it| self.application.has_option(it, option));
        if has("Replace=true") {
            return replace(&mut client, object, &live.body, has("Force=true"));
        }
        if self.is_server_side(object) {
            let is_kubectls =
                |it: &Value| it["manager"] == ToolChoice::Kubectl.manager() && it["operation"] == "Update";
            if let Some(operation) = take_over(&live, ToolChoice::ArgoCd.manager(), is_kubectls) {
                client.write(Verb::JsonPatch, Value::list([operation]), SendOptions::default())?;
            }
            return client.write(Verb::Apply, object.clone(), FORCE).map(drop);
        }
        // `kubectl auth reconcile` goes first, and makes a binding anew if its role has changed.
        let role_of = |binding: &Value| ["kind", "name"].map(|key| binding["roleRef"][key].clone());
        if live.body["roleRef"].is_set() && role_of(&live.body) != role_of(object) {
            client.delete()?;
        }
        match client.apply_client_side(object) {
            Err(Status { code: 409 | 422, .. }) if has("Force=true") && live.body.is_set() => {
                client.delete()?;
                client.apply_client_side(object)
            }
            result => result,
        }
    }

    fn is_server_side(&self, object: &Value) -> bool {
        let has = |option| self.application.has_option(object, option);
        has("ServerSideApply=true") && !has("ServerSideApply=false")
    }

    fn compare(&self, cluster: &mut Cluster, manifest: &Value) -> Option<OutOfSync> {
        let (target, catalog) = (Target::of(manifest), cluster.catalog());
        let resource = catalog.find(&target.api_version, &target.kind)?;
        let mut client = Client::new(cluster, ToolChoice::ArgoCd, target.clone());
        let live = client.live()?;
        let diff = Diff { resource, ignored: &self.application.ignored(manifest, &live) };
        let [live, expected] = if self.is_server_side(manifest) {
            diff.structured(&client.merged_with(manifest)?, &live.body)?
        } else {
            diff.three_way(manifest, &live.body)?
        };
        (live != expected).then_some(OutOfSync { target, live, expected })
    }
}

fn tracking_id(application: &str, target: &Target) -> String {
    format!("{application}:{}/{}:{}/{}", target.group(), target.kind, target.namespace, target.name)
}

/// The Application that the object belongs to. A controller may have copied the annotation from another object.
fn tracked_by(object: &Value) -> Option<String> {
    let id = object.at("metadata.annotations")[TRACKING_ID].str();
    let (application, rest) = id.split_once(':')?;
    let target = Target::of(object);
    let is_its_own = rest.starts_with(&format!("{}/{}:", target.group(), target.kind))
        && rest.ends_with(&format!("/{}", target.name));
    is_its_own.then(|| application.into())
}

/// Deleting a CRD or a Namespace would take all in it along, so those are never forced.
fn replace(client: &mut Client, manifest: &Value, live: &Value, is_forced: bool) -> Result<(), Status> {
    let is_forced = is_forced && !matches!(manifest["kind"].str(), "CustomResourceDefinition" | "Namespace");
    if live.is_set() && is_forced {
        client.delete()?;
    }
    if live.is_null() || is_forced {
        return client.write(Verb::Create, manifest.clone(), SendOptions::default()).map(drop);
    }
    let mut replacement = manifest.clone();
    replacement.copy_from(live, "metadata.resourceVersion");
    client.write(Verb::Update, replacement, SendOptions::default()).map(drop)
}
