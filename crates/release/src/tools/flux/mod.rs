//! A Flux Kustomization with `prune: true`.
//!
//! Upstream: `github.com/fluxcd/pkg/ssa`: `ResourceManager.ApplyAllStaged`, `DeleteAll`; and the options that
//! kustomize-controller gives them.

mod normalize;

use std::collections::{BTreeMap, BTreeSet};

use reconcile_sim_apiserver::{LAST_APPLIED, Object, ObjectId, Status, Target, Verb};
use reconcile_sim_simulator::judge::DeployKind;
use reconcile_sim_simulator::strategy::SendOptions;
use reconcile_sim_tree::{Value, tree};

use self::normalize::{normalized, remove_placeholder_bundle};
use super::client::{Client, FORCE};
use super::managed_fields::take_over;
use super::{Deployed, Deployer, Member, Setup, Stop, manifests_of};
use crate::ToolChoice;
use crate::cluster::Cluster;
use crate::release::Release;
use crate::unchecked::{is_valid, some_of, variables};

const PREFIX: &str = "kustomize.toolkit.fluxcd.io/";

/// The kinds that go first within a stage, in their order. Webhook configurations go last.
const FIRST_KINDS: &str = "CustomResourceDefinition Namespace ClusterRole ClusterClass RuntimeClass PriorityClass StorageClass \
    VolumeSnapshotClass IngressClass GatewayClass ClusterRoleBinding ResourceQuota ServiceAccount Role RoleBinding ConfigMap \
    Secret Service LimitRange Deployment StatefulSet CronJob PodDisruptionBudget";

pub(super) struct Flux<'a> {
    setup: &'a Setup<'a>,
    /// The Kustomization's name and namespace, as the labels on its objects give them.
    owner: Option<[Value; 2]>,
    /// The objects of the last reconcile that succeeded.
    inventory: BTreeMap<ObjectId, Target>,
}

impl Deployer for Flux<'_> {
    fn deploy(&mut self, cluster: &mut Cluster, release: &Release, _: DeployKind) -> Result<Deployed, Stop> {
        let mut deployed = Deployed::of(manifests_of(release), cluster, &self.setup.namespace);
        let [name, namespace] = self.find_owner(cluster, &deployed);
        for Member { manifest, .. } in &mut deployed.members {
            manifest.value.make("metadata.labels").insert(&format!("{PREFIX}name"), &name);
            manifest.value.make("metadata.labels").insert(&format!("{PREFIX}namespace"), &namespace);
            remove_placeholder_bundle(&mut manifest.value);
        }
        leave_out_unsubstituted(&mut deployed, cluster);
        for member in &mut deployed.members {
            let live = cluster.get(&Target::of(&member.manifest.value)).unwrap_or_default().body;
            member.is_wanted &= !is_skipped(&member.manifest.value, &live);
        }

        let mut objects = deployed.wanted();
        objects.sort_by_cached_key(|object| (stage(object), rank(&Target::of(object))));
        for stage in objects.chunk_by(|a, b| stage(a) == stage(b)) {
            apply_stage(cluster, stage, &mut deployed);
            if deployed.has_failed {
                return Ok(deployed);
            }
        }
        self.prune(cluster, &mut deployed);
        Ok(deployed)
    }
}

impl<'a> Flux<'a> {
    pub(super) fn new(setup: &'a Setup<'a>) -> Self {
        Self { setup, owner: None, inventory: BTreeMap::new() }
    }

    /// In a dump, the Kustomization is the one that has the release's objects, and its labels show its inventory.
    fn find_owner(&mut self, cluster: &Cluster, deployed: &Deployed) -> [Value; 2] {
        if let Some(owner) = &self.owner {
            return owner.clone();
        }
        let mut live = deployed.members.iter().filter_map(|member| cluster.get(&Target::of(&member.manifest.value)));
        let found = live.find_map(|object| owner_of(&object.body));
        let owner = found.unwrap_or([self.setup.name.as_str().into(), "flux-system".into()]);
        for object in cluster.snapshot().objects().filter(|it| owner_of(&it.body).as_ref() == Some(&owner)) {
            // Controllers copy labels to what they make, and Flux never wrote to that.
            if object.owners_of(&[]).any(|(manager, _)| manager == ToolChoice::Flux.manager()) {
                self.inventory.insert(Target::of(&object.body).id(), Target::of(&object.body));
            }
        }
        self.owner.insert(owner).clone()
    }

    fn prune(&mut self, cluster: &mut Cluster, deployed: &mut Deployed) {
        let targets = deployed.members.iter().map(|member| Target::of(&member.manifest.value));
        let earlier = std::mem::replace(&mut self.inventory, targets.map(|target| (target.id(), target)).collect());
        let mut dropped: Vec<_> = earlier.into_values().filter(|it| !self.inventory.contains_key(&it.id())).collect();
        dropped.sort_by_cached_key(rank);
        for target in dropped.into_iter().rev() {
            let mut client = Client::new(cluster, ToolChoice::Flux, target);
            let Some(Object { body: live, .. }) = client.live() else { continue };
            if owner_of(&live) == self.owner && !says(&live, "prune", "disabled") && !is_ignored(&live) {
                deployed.has_failed |= client.delete().is_err();
            }
        }
    }
}

fn owner_of(object: &Value) -> Option<[Value; 2]> {
    let owner =
        ["name", "namespace"].map(|key| object.at("metadata.labels")[format!("{PREFIX}{key}").as_str()].clone());
    owner[0].is_set().then_some(owner)
}

/// Whether a label or an annotation of Flux's has this value.
fn says(object: &Value, key: &str, value: &str) -> bool {
    let key = format!("{PREFIX}{key}");
    ["labels", "annotations"].iter().any(|map| object["metadata"][*map][key.as_str()].str().eq_ignore_ascii_case(value))
}

fn is_ignored(object: &Value) -> bool {
    says(object, "reconcile", "disabled") || says(object, "ssa", "Ignore")
}

fn is_skipped(manifest: &Value, live: &Value) -> bool {
    is_ignored(manifest) || is_ignored(live) || (live.is_set() && says(manifest, "ssa", "IfNotPresent"))
}

/// The values of variables are in the cluster. An object that is not valid without them is not deployed.
fn leave_out_unsubstituted(deployed: &mut Deployed, cluster: &Cluster) {
    let (catalog, mut all, mut left_out) = (cluster.catalog(), BTreeSet::new(), Vec::new());
    for member in deployed.members.iter_mut().filter(|it| !says(&it.manifest.value, "substitute", "disabled")) {
        let own = variables(&member.manifest.value);
        if !own.is_empty() && !is_valid(&member.manifest.value, &catalog) {
            member.is_wanted = false;
            left_out.push(Target::of(&member.manifest.value));
        }
        all.extend(own);
    }
    if !all.is_empty() {
        deployed.not_checked.push(format!("what Flux substitutes for {}; `flux envsubst` fills that in", some_of(all)));
    }
    if !left_out.is_empty() {
        deployed.not_checked.push(format!("all of {}, for want of those values", some_of(left_out)));
    }
}

fn stage(object: &Value) -> u8 {
    match object["kind"].str() {
        "CustomResourceDefinition" | "Namespace" | "ClusterRole" => 0,
        kind if kind.ends_with("Class") => 1,
        _ => 2,
    }
}

fn rank(target: &Target) -> (usize, ObjectId) {
    let other = if target.kind.ends_with("WebhookConfiguration") { usize::MAX } else { usize::MAX - 1 };
    (FIRST_KINDS.split(' ').position(|kind| kind == target.kind).unwrap_or(other), target.id())
}

/// Nothing of a stage is applied until all of it has passed its dry run.
fn apply_stage(cluster: &mut Cluster, objects: &[Value], deployed: &mut Deployed) {
    let catalog = cluster.catalog();
    let mut drifted = Vec::new();
    for object in objects {
        let target = Target::of(object);
        let Some(resource) = catalog.find(&target.api_version, &target.kind) else {
            deployed.refuse_unserved(target, &catalog, "have the CRD serve this version");
            continue;
        };
        let object = normalized(object, resource);
        match needs_apply(&mut Client::new(cluster, ToolChoice::Flux, target), &object) {
            Ok(true) => drifted.push(object),
            Ok(false) => {}
            Err(_) => deployed.has_failed = true,
        }
    }
    for object in drifted {
        if deployed.has_failed {
            return;
        }
        let mut client = Client::new(cluster, ToolChoice::Flux, Target::of(&object));
        deployed.has_failed = client.write(Verb::Apply, object, FORCE).is_err();
    }
}

fn needs_apply(client: &mut Client, object: &Value) -> Result<bool, Status> {
    let dry_run =
        |client: &mut Client| client.write(Verb::Apply, object.clone(), SendOptions { dry_run: true, ..FORCE });
    let Some(live) = client.live() else { return dry_run(client).map(|_| true) };
    let is_forced = says(object, "force", "enabled") || says(&live.body, "force", "enabled");
    let answer = match dry_run(client) {
        Err(status) if is_forced && (matches!(status.code, 409 | 422) || status.message.contains("immutable")) => {
            client.delete()?;
            return dry_run(client).map(|_| true);
        }
        answer => answer?,
    };
    let merges = says(object, "ssa", "Merge") || says(&live.body, "ssa", "Merge");
    let operations = if merges { Vec::new() } else { clean_up(&live) };
    if !operations.is_empty() {
        client.write(Verb::JsonPatch, Value::list(operations), SendOptions::default())?;
        return Ok(true);
    }
    Ok(compared(&answer.body) != compared(&live.body))
}

/// The JSON Patch that takes over from kubectl.
fn clean_up(live: &Object) -> Vec<Value> {
    let mut operations = Vec::new();
    if live.body.at("metadata.annotations")[LAST_APPLIED].is_set() {
        let path = format!("/metadata/annotations/{}", LAST_APPLIED.replace('/', "~1"));
        operations.push(tree!({"op": "remove", "path": path}));
    }
    let own = ToolChoice::Flux.manager();
    let is_taken = |entry: &Value| {
        let (manager, is_update) = (entry["manager"].str(), entry["operation"] == "Update");
        manager.starts_with("kubectl") || (is_update && (manager == "before-first-apply" || manager.starts_with(own)))
    };
    operations.extend(take_over(live, own, is_taken));
    operations
}

fn compared(object: &Value) -> Value {
    let mut compared = object.clone();
    compared.remove("status");
    compared.remove("metadata");
    compared.copy_from(object, "metadata.labels");
    compared.copy_from(object, "metadata.annotations");
    compared
}
