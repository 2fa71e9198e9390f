//! The user's own Helm, run against our server.

mod chart;
mod program;
mod record;

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use reconcile_sim_apiserver::{Catalog, Target, Verb};
use reconcile_sim_replay::{Contents, Manifest, stand_in_definitions};
use reconcile_sim_serve::{Caller, Listener};
use reconcile_sim_simulator::judge::DeployKind;
use reconcile_sim_simulator::secrets;
use reconcile_sim_tree::Value;

use self::program::POLL;
pub(super) use self::program::Program;
use self::record::{Record, is_record};
use super::{Deployed, Deployer, Member, Setup, Stop, manifests_of};
use crate::cluster::Cluster;
use crate::release::{Chart, Release};
use crate::unchecked::some_of;
use crate::{Error, private_folder, scene};

pub(super) const RELEASE_NAME: &str = "meta.helm.sh/release-name";
const DEFINITION: &str = "CustomResourceDefinition";

/// Hooks end at once here, so only one that never would takes this long.
const UPGRADE: [&str; 3] = ["upgrade", "--install", "--timeout=60s"];

pub(super) struct Helm<'a> {
    setup: &'a Setup<'a>,
    _listener: Listener,
    /// When the last run ended, if what it rendered may hold the time.
    rendered_time: Option<Timestamp>,
}

impl Deployer for Helm<'_> {
    fn deploy(&mut self, cluster: &mut Cluster, release: &Release, kind: DeployKind) -> Result<Deployed, Stop> {
        if release.is_empty() {
            return Ok(self.uninstall(cluster)?);
        }
        if matches!(kind, DeployKind::Redeploy | DeployKind::Confirmation) {
            self.wait_for_another_second();
        }
        let is_unrecorded = !self.has_record(cluster) && self.owns_objects(cluster);
        let mut deployed = match release.chart() {
            Some(chart) => self.deploy_chart(cluster, chart, kind)?,
            None => self.deploy_manifests(cluster, manifests_of(release))?,
        };
        if is_unrecorded {
            let what = "what Helm removes or deletes, since the dump lacks the release's Secret sh.helm.release.v1.*";
            deployed.not_checked.push(what.into());
        }
        Ok(deployed)
    }
}

impl<'a> Helm<'a> {
    pub(super) fn new(setup: &'a Setup<'a>, cluster: &Cluster) -> Result<Self, Error> {
        let listener = Listener::start(Arc::clone(&cluster.api), 0)?;
        listener.write_kubeconfig(&setup.helm().kubeconfig(), Caller::Operator)?;
        Ok(Self { setup, _listener: listener, rendered_time: None })
    }

    fn has_record(&self, cluster: &Cluster) -> bool {
        let is_ours = |it: &Value| is_record(it) && *it.at("metadata.labels.name") == self.setup.name.as_str();
        cluster.api.inspect(|server| server.objects().any(|object| is_ours(&object.body)))
    }

    fn owns_objects(&self, cluster: &Cluster) -> bool {
        let is_ours = |it: &Value| it.at("metadata.annotations")[RELEASE_NAME] == self.setup.name.as_str();
        cluster.api.inspect(|server| server.objects().any(|object| is_ours(&object.body)))
    }

    /// Whether a time in a manifest is found to change must not depend on how quick the machine is.
    fn wait_for_another_second(&self) {
        while self.rendered_time.is_some_and(|time| time.as_second() == Timestamp::now().as_second()) {
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    fn uninstall(&self, cluster: &mut Cluster) -> Result<Deployed, Error> {
        let (helm, mut deployed) = (self.setup.helm(), Deployed::default());
        if self.has_record(cluster) {
            let mut command = helm.command();
            command.args([
                "uninstall",
                "--timeout=60s",
                &format!("--namespace={}", self.setup.namespace),
                "--",
                &self.setup.name,
            ]);
            if let Err(message) = helm.run(&mut command, || cluster.wait(POLL))? {
                self.explain_failure(&mut deployed, cluster, &cluster.catalog(), &message);
            }
        }
        Ok(deployed)
    }

    fn deploy_chart(&mut self, cluster: &mut Cluster, chart: &Chart, kind: DeployKind) -> Result<Deployed, Stop> {
        let (helm, is_upgrade) = (self.setup.helm(), self.has_record(cluster));
        let (failure, record) = self.upgrade(cluster, chart)?;
        let catalog = cluster.catalog();
        let revision = record.as_ref().map(|record| record.version);
        let manifests = match record {
            Some(record) => {
                let rendered = record.rendered();
                self.rendered_time = Some(Timestamp::now()).filter(|now| may_hold(&rendered, *now));
                let manifests = Contents::parse("<helm upgrade>", rendered.as_bytes()).map_err(Error::from)?.manifests;
                chart::with_templates(manifests, &chart.path)
            }
            // If it does not render by itself either, the chart is at fault and not the upgrade.
            None => helm.template(self.setup, chart, &catalog)?,
        };
        let stand_ins = stand_in_definitions(&catalog, manifests.iter().map(|manifest| &manifest.value));
        if failure.is_some() && !stand_ins.is_empty() {
            return Err(Stop::NeedsDefinitions(stand_ins));
        }
        let mut deployed = self.describe(&manifests, cluster, failure.as_deref(), revision);
        if is_upgrade && kind == DeployKind::Last {
            deployed.not_checked.extend(outdated_definitions(&self.definitions_of(chart)?, cluster));
        }
        Ok(deployed)
    }

    /// Rendered manifests become the templates of a chart again.
    fn deploy_manifests(&mut self, cluster: &mut Cluster, manifests: &[Manifest]) -> Result<Deployed, Stop> {
        let is_upgrade = self.has_record(cluster);
        let (mut templates, mut in_crds, mut installed) = (Vec::new(), Vec::new(), Vec::new());
        for (manifest, source) in manifests.iter().zip(chart::sources(manifests)) {
            let object = &manifest.value;
            let is_used = || manifests.iter().any(|other| other.value["kind"] == *object.at("spec.names.kind"));
            if source.as_deref().is_some_and(chart::is_in_crds) {
                in_crds.push(object);
            } else if source.is_none() && object["kind"] == DEFINITION && is_used() {
                // Helm could never install both from templates, and nothing says how it is done.
                scene::create(cluster, object).map_err(Error::Setup)?;
                installed.push(Target::of(object));
            } else {
                templates.push(object);
            }
        }
        let folder = private_folder()?;
        chart::write(folder.path(), &templates, &in_crds)?;
        let chart = Chart { path: folder.path().into(), values: Vec::new(), work_tree: None };
        let (failure, record) = self.upgrade(cluster, &chart)?;

        let mut deployed = self.describe(manifests, cluster, failure.as_deref(), record.map(|it| it.version));
        if is_upgrade {
            deployed
                .not_checked
                .extend(outdated_definitions(&in_crds.into_iter().cloned().collect::<Vec<_>>(), cluster));
        }
        for member in deployed.members.iter_mut().filter(|it| installed.contains(&Target::of(&it.manifest.value))) {
            member.is_wanted = false;
        }
        if !installed.is_empty() {
            deployed.not_checked.push(format!("how Helm would install {}, which is applied first", some_of(installed)));
        }
        Ok(deployed)
    }

    /// Returns Helm's message if it failed, and its record if it got that far.
    fn upgrade(&self, cluster: &mut Cluster, chart: &Chart) -> Result<(Option<String>, Option<Record>), Error> {
        let helm = self.setup.helm();
        let ended = helm.run(&mut helm.with_chart(&UPGRADE, self.setup, chart)?, || cluster.wait(POLL))?;
        cluster.wait(Duration::ZERO);
        Ok((ended.err(), Record::made_by(cluster.writes())?))
    }

    fn describe(
        &self,
        manifests: &[Manifest],
        cluster: &Cluster,
        failure: Option<&str>,
        revision: Option<i64>,
    ) -> Deployed {
        let catalog = cluster.catalog();
        let mut deployed = Deployed { revision, ..Deployed::in_namespace(manifests, &catalog, &self.setup.namespace) };
        for (Member { manifest, is_wanted }, source) in deployed.members.iter_mut().zip(chart::sources(manifests)) {
            let object = &mut manifest.value;
            *is_wanted = object.at("metadata.annotations")["helm.sh/hook"].is_null()
                && !source.is_some_and(|it| chart::is_in_crds(&it));
            if *is_wanted {
                object.make("metadata.labels").insert("app.kubernetes.io/managed-by", "Helm");
                object.make("metadata.annotations").insert(RELEASE_NAME, self.setup.name.as_str());
                object
                    .make("metadata.annotations")
                    .insert("meta.helm.sh/release-namespace", self.setup.namespace.as_str());
            }
        }
        if let Some(message) = failure {
            self.explain_failure(&mut deployed, cluster, &catalog, message);
        }
        deployed
    }

    /// A write that the server has refused explains itself. Any other failure is told as Helm words it.
    fn explain_failure(&self, deployed: &mut Deployed, cluster: &Cluster, catalog: &Catalog, message: &str) {
        deployed.has_failed = true;
        if !reconcile_sim_simulator::judge::refused_writes(cluster.writes()).is_empty() {
            return;
        }
        let objects: Vec<_> = deployed.members.iter().map(|member| member.manifest.value.clone()).collect();
        for target in objects.iter().map(Target::of).filter(|it| catalog.find(&it.api_version, &it.kind).is_none()) {
            if message.contains(&format!("no matches for kind {:?}", target.kind)) {
                let fix = "apply the CRD before Helm runs, or have an earlier release bring it";
                deployed.refuse_unserved(target, catalog, fix);
            }
        }
        if !deployed.refusals.is_empty() {
            return;
        }
        let is_named = |it: &Target| message.contains(&format!("{} {:?}", it.kind, it.name));
        let record = Target {
            api_version: "helm.sh/v1".into(),
            kind: "Release".into(),
            namespace: self.setup.namespace.as_str().into(),
            name: self.setup.name.as_str().into(),
        };
        let fix = if message.contains("cannot be imported into the current release") {
            "adopt the object with `helm upgrade --take-ownership`, or give yours another name"
        } else {
            ""
        };
        let secrets = objects.iter().filter(|object| Target::of(object).is_secret());
        let cause = format!("Helm says: {}", secrets::scrub(message, Verb::Update, &Value::Null, secrets));
        deployed.refuse(objects.iter().map(Target::of).find(is_named).unwrap_or(record), cause, fix);
    }

    /// Those in the `crds` folders of the chart and its subcharts.
    fn definitions_of(&self, chart: &Chart) -> Result<Vec<Value>, Error> {
        if chart.path.is_dir() && !chart.path.join("crds").exists() && !chart.path.join("charts").exists() {
            return Ok(Vec::new());
        }
        let helm = self.setup.helm();
        let shown =
            helm.run_alone(helm.command().args(["show", "crds"]).arg(std::path::Path::new(".").join(&chart.path)))?;
        // Helm 3 puts nothing between two files, and each CRD starts with its API version.
        let text =
            String::from_utf8_lossy(&shown.map_err(Error::Setup)?).replace("\napiVersion:", "\n---\napiVersion:");
        let manifests = Contents::parse("<helm show crds>", text.as_bytes()).unwrap_or_default().manifests;
        Ok(manifests.into_iter().map(|manifest| manifest.value).collect())
    }
}

/// Whether the text has this month or this day's seconds since 1970 in it.
fn may_hold(text: &str, now: Timestamp) -> bool {
    let (month, seconds) = (now.strftime("%Y-%m").to_string(), now.as_second().to_string());
    [month.replace('-', ""), month, seconds[..seconds.len().saturating_sub(5)].into()]
        .iter()
        .any(|it| text.contains(it))
}

/// A phrase for the CRDs in `crds/` that the cluster lacks, or has in another form.
fn outdated_definitions(definitions: &[Value], cluster: &Cluster) -> Option<String> {
    let catalog = cluster.catalog();
    let is_outdated = |definition: &&Value| {
        let live = cluster.get(&Target::of(definition)).unwrap_or_default().body;
        catalog.fresh_install(definition).is_some_and(|install| install.stored["spec"] != live["spec"])
    };
    let names: Vec<_> = definitions.iter().filter(is_outdated).map(|it| it.at("metadata.name").str()).collect();
    let advice = "Helm never upgrades crds/, so apply those yourself first";
    (!names.is_empty()).then(|| format!("the new CRD of {}: {advice}", some_of(names)))
}
