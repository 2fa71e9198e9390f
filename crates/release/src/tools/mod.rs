//! The deploy tools, and what they have in common.

mod argocd;
mod client;
mod flux;
mod helm;
mod kubectl;
mod managed_fields;

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use reconcile_sim_apiserver::{Catalog, Request, Target, Verb};
use reconcile_sim_replay::Manifest;
use reconcile_sim_simulator::SETUP;
use reconcile_sim_simulator::judge::{DeployKind, OutOfSync, ToolRefusal};
use reconcile_sim_tree::Value;

use self::argocd::{Application, ArgoCd};
use self::flux::Flux;
use self::helm::{Helm, Program};
use self::kubectl::Kubectl;
use crate::cluster::Cluster;
use crate::release::{Content, Release};
use crate::unchecked::{some_of, stand_in_for_sops};
use crate::{Error, Plan, ToolChoice};

/// The name of a release that has no chart to take one from.
const DEFAULT_NAME: &str = "release";

pub(crate) trait Deployer {
    /// Runs the tool from its start to its end.
    fn deploy(&mut self, cluster: &mut Cluster, release: &Release, kind: DeployKind) -> Result<Deployed, Stop>;

    /// What the tool itself would call out of sync, now that it has deployed this.
    fn out_of_sync(&self, _cluster: &mut Cluster, _deployed: &Deployed) -> Vec<OutOfSync> {
        Vec::new()
    }
}

/// Why a deploy has no result.
pub(crate) enum Stop {
    Error(Error),
    /// A chart uses kinds that nothing defines. These CRDs stand in for them.
    NeedsDefinitions(Vec<Value>),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// How one run of a tool went.
#[derive(Default)]
pub(crate) struct Deployed {
    pub(crate) members: Vec<Member>,
    pub(crate) has_failed: bool,
    pub(crate) refusals: Vec<ToolRefusal>,
    pub(crate) revision: Option<i64>,
    pub(crate) not_checked: Vec<String>,
}

/// One object of a release, in its namespace.
pub(crate) struct Member {
    pub(crate) manifest: Manifest,
    /// Whether the tool is to keep it as it is written. A hook is not.
    pub(crate) is_wanted: bool,
}

impl Deployed {
    /// Of two manifests for one object, the later wins.
    pub(crate) fn wanted(&self) -> Vec<Value> {
        let mut seen = BTreeSet::new();
        let wanted = self.members.iter().rev().filter(|member| member.is_wanted).map(|member| &member.manifest.value);
        let mut wanted: Vec<_> = wanted.filter(|it| seen.insert(Target::of(it).id())).cloned().collect();
        wanted.reverse();
        wanted
    }

    /// Readies manifests for a modelled tool, and makes the namespaces that they use and do not define.
    fn of(manifests: &[Manifest], cluster: &mut Cluster, namespace: &str) -> Self {
        let mut deployed = Self::in_namespace(manifests, &cluster.catalog(), namespace);
        let mut encrypted = Vec::new();
        for Member { manifest, .. } in &mut deployed.members {
            if stand_in_for_sops(&mut manifest.value) {
                encrypted.push(Target::of(&manifest.value));
            }
        }
        if !encrypted.is_empty() {
            deployed.not_checked.push(format!("the values of {}, which SOPS has encrypted", some_of(encrypted)));
        }
        let targets: Vec<_> = deployed.members.iter().map(|member| Target::of(&member.manifest.value)).collect();
        let defined: BTreeSet<_> = targets.iter().filter(|it| it.kind == "Namespace").map(|it| &it.name).collect();
        for target in targets.iter().filter(|it| !defined.contains(&it.namespace) && !it.namespace.contains("${")) {
            cluster.provide_namespace(&Request::new(Verb::Create, target.clone(), SETUP, Value::Null));
        }
        deployed
    }

    fn in_namespace(manifests: &[Manifest], catalog: &Catalog, namespace: &str) -> Self {
        // A kind's scope is that of its CRD, even before the cluster has that.
        let is_cluster_scoped = |kind: &Value| {
            let mut specs = manifests.iter().map(|manifest| &manifest.value["spec"]);
            specs.any(|spec| spec["scope"] == "Cluster" && spec.at("names.kind") == kind)
        };
        let mut members = Vec::new();
        for mut manifest in manifests.iter().cloned() {
            let object = &mut manifest.value;
            if catalog.find(object["apiVersion"].str(), object["kind"].str()).is_none()
                && is_cluster_scoped(&object["kind"])
            {
                object.unset("metadata.namespace");
            } else {
                settle_namespace(object, catalog, namespace);
            }
            members.push(Member { manifest, is_wanted: true });
        }
        Self { members, ..Self::default() }
    }

    fn refuse(&mut self, target: Target, cause: impl Into<String>, fix: impl Into<String>) {
        self.has_failed = true;
        self.refusals.push(ToolRefusal { target, cause: cause.into(), fix: fix.into() });
    }

    /// Refuses an object whose kind the tool cannot find. `own_crd` is the fix if the release defines the kind.
    fn refuse_unserved(&mut self, target: Target, catalog: &Catalog, own_crd: &str) {
        let Target { api_version, kind, .. } = &target;
        let is_its_crd =
            |it: &Value| *it.at("spec.names.kind") == kind.as_str() && *it.at("spec.group") == target.group();
        let served: Vec<_> =
            catalog.resources().filter(|it| it.kind == *kind).map(|it| it.api_version.as_str()).collect();
        let fix = if self.members.iter().any(|member| is_its_crd(&member.manifest.value)) {
            own_crd.to_owned()
        } else if served.is_empty() {
            "check the kind's spelling, and that --kubernetes is your cluster's version".into()
        } else {
            format!("move the manifest to {}", served.join(" or "))
        };
        let cause = format!("the cluster does not serve the kind {kind} in {api_version} when the tool looks for it");
        self.refuse(target, cause, fix);
    }
}

/// Gives a namespaced object this namespace if it names none, and takes a cluster-scoped object's away.
pub(crate) fn settle_namespace(object: &mut Value, catalog: &Catalog, namespace: &str) {
    if catalog.find(object["apiVersion"].str(), object["kind"].str()).is_some_and(|resource| !resource.namespaced) {
        object.unset("metadata.namespace");
    } else if object.at("metadata.namespace").is_zero() {
        object.set("metadata.namespace", namespace);
    }
}

/// Does to a Secret's `stringData` what the server would.
fn move_string_data(secret: &mut Value) {
    for (key, text) in secret.remove("stringData").unwrap_or_default().entries() {
        secret.make("data").insert(key, BASE64_STANDARD.encode(text.str()));
    }
}

fn manifests_of(release: &Release) -> &[Manifest] {
    if let Content::Manifests(contents) = &release.content { &contents.manifests } else { &[] }
}

/// The tool with its flags, which stay the same for every release.
pub(crate) struct Setup<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) namespace: String,
    /// That of Helm's release, or of Argo CD's Application.
    name: String,
    helm: Option<Program<'a>>,
    application: Application,
}

impl<'a> Setup<'a> {
    pub(crate) fn new(plan: &'a Plan, releases: &[Release]) -> Result<Self, Error> {
        let application = match &plan.application {
            Some(path) if plan.tool == ToolChoice::ArgoCd => Application::read(path)?,
            Some(_) => return Err(Error::Setup("--application is for --tool argocd".into())),
            None => Application::default(),
        };
        let charts: Vec<_> = releases.iter().filter_map(Release::chart).collect();
        let needs_helm = plan.tool == ToolChoice::Helm || !charts.is_empty();
        let helm = needs_helm.then(|| Program::find(plan)).transpose()?;
        let mut name = plan.release_name.clone().or(application.name.clone());
        if let Some(helm) = &helm {
            for chart in &charts {
                helm.provide_dependencies(chart)?;
            }
            name = name.or_else(|| helm.name_for(charts.last()?));
        }
        let namespace = plan.namespace.clone().or(application.namespace.clone()).unwrap_or("default".into());
        Ok(Self { plan, namespace, name: name.unwrap_or(DEFAULT_NAME.into()), helm, application })
    }

    /// Unless the user has named it, the release is the one that the dump's objects belong to.
    pub(crate) fn adopt_name_in(&mut self, dump: &[Value]) {
        let names = dump.iter().filter_map(|it| it.at("metadata.annotations")[helm::RELEASE_NAME].as_str());
        let names: Vec<_> = BTreeSet::from_iter(names).into_iter().collect();
        if let (None, ToolChoice::Helm, [only]) = (&self.plan.release_name, self.plan.tool, names.as_slice()) {
            self.name = (*only).into();
        }
    }

    pub(crate) fn title(&self) -> String {
        match (self.plan.tool, &self.helm) {
            (ToolChoice::Helm, Some(helm)) => format!("Helm {}", helm.version),
            (ToolChoice::KubectlServerSide, _) => "kubectl --server-side".into(),
            (tool, _) => tool.tool().name().into(),
        }
    }

    pub(crate) fn deployer(&self, cluster: &Cluster) -> Result<Box<dyn Deployer + '_>, Error> {
        Ok(match self.plan.tool {
            ToolChoice::Helm => Box::new(Helm::new(self, cluster)?),
            ToolChoice::Kubectl | ToolChoice::KubectlServerSide => Box::new(Kubectl(self)),
            ToolChoice::Flux => Box::new(Flux::new(self)),
            ToolChoice::ArgoCd => Box::new(ArgoCd::new(self)),
        })
    }

    fn helm(&self) -> &Program<'a> {
        self.helm.as_ref().expect("it was looked for, since the tool is Helm or a release is a chart")
    }
}
