//! The steps of a check: the earlier releases, the last one, and its redeploy.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use reconcile_sim_apiserver::Target;
use reconcile_sim_replay::{Origins, stand_in_definitions};
use reconcile_sim_simulator::judge::{Deploy, DeployKind, InRelease, Judge};
use reconcile_sim_simulator::{Code, Finding, Run, SETUP, Terms, WriteRecord, is_fixed_point};
use reconcile_sim_tree::Value;

use crate::base::Base;
use crate::cluster::Cluster;
use crate::other_writers::OtherWriters;
use crate::release::{self, Content, Release};
use crate::scene::{self, Scene};
use crate::tools::{Deployed, Deployer, Setup, Stop};
use crate::unchecked::{nested_releases, some_of};
use crate::{Changes, Error, Plan};

/// What came of a check.
#[derive(Default)]
pub struct Outcome {
    /// The releases' names, in order.
    pub name: String,
    /// The tool, with its version if it was run.
    pub tool: String,
    /// What each event was, such as `the upgrade to v2`.
    pub steps: Vec<String>,
    /// The event of the last release.
    pub last_release: usize,
    /// Everyone's writes, and the findings on the last release.
    pub run: Run,
    /// Under `--base`, the findings that the base has by itself.
    pub inherited: Vec<Finding>,
    /// Where each object is written.
    pub origins: Origins,
    /// What the last release did.
    pub changes: Changes,
    /// What the verdict does not cover, each as a phrase.
    pub not_checked: Vec<String>,
    /// What was read, but may not mean what its author thinks.
    pub warnings: Vec<String>,
}

/// Deploys the plan's releases, and judges the last.
pub fn check(plan: &Plan) -> Result<Outcome, Error> {
    let base = match (&plan.base, plan.releases.as_slice()) {
        (Some(revision), [path]) if path != "-" => Some(Base::open(revision, path)?),
        (Some(_), _) => {
            return Err(Error::Setup("--base takes one release, which is a path in a git repository".into()));
        }
        (None, _) => None,
    };
    let Some((real, shown)) = base.as_ref().map(Base::alias) else { return check_against(plan, None) };
    let mut outcome =
        check_against(plan, base.as_ref()).map_err(|error| Error::Setup(error.to_string().replace(&real, &shown)))?;
    for text in outcome.not_checked.iter_mut().chain(&mut outcome.warnings) {
        *text = text.replace(&real, &shown);
    }
    outcome.origins.set_alias(real, shown);
    Ok(outcome)
}

fn check_against(plan: &Plan, base: Option<&Base>) -> Result<Outcome, Error> {
    let releases = release::read_all(plan, base)?;
    let mut setup = Setup::new(plan, &releases)?;
    let scene = Scene::read(plan, &setup.namespace, &releases)?;
    setup.adopt_name_in(&scene.dump);
    let mut outcome = play(&setup, &scene, &releases)?;

    // A refusal or a loss happens in this very upgrade, whatever the base is like.
    let may_be_inherited = |finding: &Finding| !matches!(finding.code, Code::Rejected | Code::DestructiveChange);
    if base.is_some() && !releases[0].is_empty() && outcome.run.findings.iter().any(may_be_inherited) {
        outcome.inherited = match play(&setup, &scene, &releases[..1]) {
            Err(Error::Unrendered(_)) => Vec::new(),
            alone => alone?.run.findings.into_iter().filter(may_be_inherited).collect(),
        };
    }
    Ok(outcome)
}

/// Which kinds a chart lacks shows only when Helm fails. All is then played again, with stand-ins for those.
fn play(setup: &Setup, scene: &Scene, releases: &[Release]) -> Result<Outcome, Error> {
    let mut stand_ins = Vec::new();
    loop {
        match Session::new(setup, scene, releases)?.play(&stand_ins) {
            Ok(outcome) => return Ok(outcome),
            Err(Stop::Error(error)) => return Err(error),
            Err(Stop::NeedsDefinitions(more)) => stand_ins.extend(more),
        }
    }
}

struct Session<'a> {
    plan: &'a Plan,
    scene: &'a Scene,
    releases: &'a [Release],
    namespace: &'a str,
    cluster: Cluster,
    deployer: Box<dyn Deployer + 'a>,
    others: OtherWriters,
    judge: Judge<InRelease>,
    /// The CRDs that we have made up.
    stand_ins: Vec<Value>,
    /// The manifests of the latest deploy.
    wanted: Vec<Value>,
    /// Whether there is anything to upgrade.
    is_installed: bool,
    has_played_trace: bool,
    outcome: Outcome,
}

impl<'a> Session<'a> {
    fn new(setup: &'a Setup, scene: &'a Scene, releases: &'a [Release]) -> Result<Self, Error> {
        let (plan, cluster) = (setup.plan, Cluster::new(setup.plan.kubernetes)?);
        let mut names: Vec<_> = releases.iter().map(|release| release.name.clone()).collect();
        let outcome = Outcome {
            name: names.join(", then "),
            tool: setup.title(),
            last_release: releases.len() - 1,
            warnings: scene.warnings.clone(),
            ..Outcome::default()
        };
        names.extend(vec![names[outcome.last_release].clone(); 2]);
        Ok(Self {
            plan,
            scene,
            releases,
            namespace: &setup.namespace,
            deployer: setup.deployer(&cluster)?,
            cluster,
            others: OtherWriters::new()?,
            judge: Judge::new(Terms {
                tool: Some(plan.tool.tool()),
                manager: plan.tool.manager().into(),
                releases: names,
            }),
            stand_ins: Vec::new(),
            wanted: Vec::new(),
            is_installed: !scene.dump.is_empty(),
            has_played_trace: false,
            outcome,
        })
    }

    fn play(mut self, stand_ins: &[Value]) -> Result<Outcome, Stop> {
        self.stand_ins = self.scene.set_up(&mut self.cluster, self.namespace)?;
        self.define(stand_ins.into())?;
        if !self.scene.dump.is_empty() && self.scene.dump.iter().all(|it| it.at("metadata.managedFields").is_zero()) {
            self.not_checked("what others had set, since the dump was made without --show-managed-fields".into());
        }
        let (last, earlier) = self.releases.split_last().expect("there is a release");
        for release in earlier {
            match self.deploy(release, DeployKind::Earlier) {
                Ok(deployed) if deployed.has_failed => {
                    let (name, tool) = (&release.name, self.plan.tool.tool().name());
                    self.not_checked(format!("an upgrade from all of {name}, since {tool} fails on that release"));
                }
                Ok(_) => {}
                Err(Stop::Error(Error::Unrendered(why))) => {
                    self.not_checked(format!("an upgrade from {}, which is broken: {why}", release.name));
                }
                Err(stop) => return Err(stop),
            }
        }
        if self.is_installed {
            self.play_trace();
        }
        let mut deployed = self.deploy(last, DeployKind::Last)?;
        if deployed.has_failed {
            self.not_checked("what follows the failure, such as the redeploy".into());
        } else if !last.is_empty() {
            self.play_trace();
            deployed = self.deploy(last, DeployKind::Redeploy)?;
            if !deployed.has_failed && self.judge.needs_confirmation() {
                deployed = self.deploy(last, DeployKind::Confirmation)?;
            }
            for object in self.deployer.out_of_sync(&mut self.cluster, &deployed) {
                self.judge.observe_out_of_sync(self.cluster.event, &object);
            }
        }
        Ok(self.finish())
    }

    fn deploy(&mut self, release: &Release, kind: DeployKind) -> Result<Deployed, Stop> {
        if self.plan.interrupt.load(Ordering::Relaxed) {
            return Err(Error::Setup("a signal ended the check".into()).into());
        }
        self.cluster.event = self.outcome.steps.len();
        self.outcome.steps.push(self.step_name(release, kind));
        match &release.content {
            Content::Broken(why) => return Err(Error::Unrendered(why.clone()).into()),
            Content::Manifests(contents) => {
                let objects = contents.manifests.iter().map(|manifest| &manifest.value);
                self.define(stand_in_definitions(&self.cluster.catalog(), objects))?;
            }
            Content::Chart(_) => {}
        }
        if matches!(kind, DeployKind::Earlier | DeployKind::Last) {
            self.cluster.expire_jobs();
        }
        self.observe_others();

        let before = self.cluster.snapshot();
        let deployed = self.deployer.deploy(&mut self.cluster, release, kind)?;
        let (writes, after) = (self.cluster.take_writes(), self.cluster.snapshot());
        let wanted = deployed.wanted();
        let deploy = Deploy {
            kind,
            event: self.cluster.event,
            wanted: &wanted,
            writes: &writes,
            before: &before,
            after: &after,
            has_failed: deployed.has_failed,
            refusals: &deployed.refusals,
            revision: deployed.revision,
        };
        self.judge.observe_deploy(&deploy);
        self.outcome.origins.add(deploy.event, deployed.members.iter().map(|member| &member.manifest));
        if kind == DeployKind::Last {
            self.outcome.changes = Changes::of(&deploy, &self.wanted);
            self.note_limits(release, &deployed, &writes);
        }
        self.keep(writes);
        self.is_installed = !deployed.members.is_empty();
        self.wanted = wanted;

        self.others.play(&mut self.cluster, &self.wanted);
        if self.has_played_trace {
            self.outcome.warnings.extend(self.scene.insist(&mut self.cluster));
        }
        self.observe_others();
        Ok(deployed)
    }

    fn step_name(&self, release: &Release, kind: DeployKind) -> String {
        match kind {
            DeployKind::Redeploy => "the redeploy".into(),
            DeployKind::Confirmation => "the second redeploy".into(),
            _ if release.is_empty() => "the removal".into(),
            _ if self.is_installed => format!("the upgrade to {}", release.name),
            _ => format!("the install of {}", release.name),
        }
    }

    fn define(&mut self, stand_ins: Vec<Value>) -> Result<(), Error> {
        for definition in &stand_ins {
            scene::create(&mut self.cluster, definition)
                .map_err(|why| Error::Setup(format!("the stand-in for {why}")))?;
        }
        self.stand_ins.extend(stand_ins);
        Ok(())
    }

    fn play_trace(&mut self) {
        if !std::mem::replace(&mut self.has_played_trace, true) {
            self.outcome.warnings.extend(self.scene.play_trace(&mut self.cluster));
            self.observe_others();
        }
    }

    fn observe_others(&mut self) {
        let (writes, catalog) = (self.cluster.take_writes(), self.cluster.catalog());
        writes.iter().for_each(|write| self.judge.observe(write, &catalog));
        self.keep(writes);
    }

    fn keep(&mut self, writes: Vec<Arc<WriteRecord>>) {
        for write in writes {
            if write.dry_run {
                self.outcome.run.dry_runs += 1;
            } else {
                self.outcome.run.writes.push(WriteRecord { trail: Vec::new(), ..Arc::unwrap_or_clone(write) });
            }
        }
    }

    fn not_checked(&mut self, what: String) {
        self.outcome.not_checked.push(what);
    }

    /// Says what the last release holds that could not be judged.
    fn note_limits(&mut self, release: &Release, deployed: &Deployed, writes: &[Arc<WriteRecord>]) {
        let objects = || deployed.members.iter().map(|member| &member.manifest.value);
        let kinds = self.stand_ins.iter().map(|definition| definition.at("spec.names.kind"));
        let kinds: Vec<_> = kinds.filter(|kind| objects().any(|it| it["kind"] == **kind)).map(Value::str).collect();
        if !kinds.is_empty() {
            self.not_checked(format!("the fields of {}, for want of a CRD; give it with --crd", kinds.join(", ")));
        }
        if let Content::Manifests(contents) = &release.content {
            self.outcome.warnings.extend(contents.warnings.iter().map(ToString::to_string));
            if !contents.unread.is_empty() {
                let folders = some_of(contents.unread.iter().map(|folder| folder.display()));
                self.not_checked(format!("{folders}, since subfolders are not read"));
            }
        }
        self.outcome.not_checked.extend(nested_releases(objects()));
        self.outcome.not_checked.extend(deployed.not_checked.iter().cloned());
        let is_assumed = |it: &&Arc<WriteRecord>| it.manager == SETUP && it.target.kind == "Namespace";
        let assumed: Vec<&Target> = writes.iter().filter(is_assumed).map(|write| &write.target).collect();
        if !assumed.is_empty() {
            self.not_checked(format!("that the cluster has {}", some_of(assumed)));
        }
    }

    fn finish(mut self) -> Outcome {
        for gap in self.cluster.api.gaps() {
            // An unknown field is a finding, unless a newer Kubernetes has it.
            match gap.what.strip_prefix("not modelled: ") {
                Some(what) => self.outcome.not_checked.push(what.into()),
                None if gap.what.contains("--kubernetes") => self.outcome.warnings.push(gap.what),
                None => {}
            }
        }
        self.outcome.warnings.dedup();
        let run = &mut self.outcome.run;
        run.findings = self.judge.finish();
        run.fixed_point = is_fixed_point(&run.findings);
        run.reads = self.cluster.reads;
        self.outcome
    }
}
