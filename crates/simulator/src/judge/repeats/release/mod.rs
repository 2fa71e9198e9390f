//! Under a deploy tool, the last release is judged when the tool ends, and what repeats shows when it runs again.

mod renders;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use reconcile_sim_apiserver::{Catalog, ObjectId, Server, Target, Verb};
use reconcile_sim_tree::{FieldPath, Value};

use self::renders::Renders;
use crate::judge::Judge;
use crate::judge::drift::Settled;
use crate::judge::findings::Findings;
use crate::judge::rules::{
    churn, destructive_change, fight, missed_update, needless_write, out_of_sync, rejected, stale_field,
};
use crate::{Code, Effect, Evidence, FieldReport, Finding, Reason, Role, Stored, Tool, WriteRecord};

/// How a [`Judge`] sees that a deploy tool repeats itself. Its writes have the source `Replay`, since manifests say what
/// they were for.
#[derive(Default)]
pub struct InRelease {
    wanted: BTreeMap<ObjectId, Target>,
    /// The event of the last release, once that has begun.
    last_release: Option<usize>,
    /// A redeploy's writes that undid a controller's. They are a fight if the controller answers.
    put_backs: BTreeMap<ObjectId, (Arc<WriteRecord>, Vec<FieldPath>)>,
    renders: Renders,
}

/// Which run of the tool a [`Deploy`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DeployKind {
    /// It only sets the scene.
    Earlier,
    /// That of the last release.
    Last,
    /// The same once more.
    Redeploy,
    /// A second redeploy, which tells churn from what differs between an install and an upgrade.
    Confirmation,
}

/// One run of the tool, from its start to its end.
pub struct Deploy<'a> {
    /// Which run it is.
    pub kind: DeployKind,
    /// Its number.
    pub event: usize,
    /// The manifests that the tool is to keep as they are written. Hooks are not among them.
    pub wanted: &'a [Value],
    /// Everyone's writes and dry runs meanwhile.
    pub writes: &'a [Arc<WriteRecord>],
    /// The cluster at its start.
    pub before: &'a Server,
    /// The cluster at its end.
    pub after: &'a Server,
    /// Whether the tool failed.
    pub has_failed: bool,
    /// What the tool refused by itself.
    pub refusals: &'a [ToolRefusal],
    /// Helm's number for it.
    pub revision: Option<i64>,
}

/// A reason to fail that the tool found without a write.
#[derive(Debug, Clone)]
#[allow(missing_docs)]
pub struct ToolRefusal {
    pub target: Target,
    pub cause: String,
    pub fix: String,
}

/// An object that Argo CD's diff finds to be out of sync, in the two forms that it compares.
#[allow(missing_docs)]
pub struct OutOfSync {
    pub target: Target,
    pub live: Value,
    pub expected: Value,
}

impl Judge<InRelease> {
    /// Takes in a write of someone else's between two runs of the tool.
    pub fn observe(&mut self, write: &Arc<WriteRecord>, catalog: &Catalog) {
        self.judge_write(write, catalog);
        if write.role != Role::Controller || !write.changed() {
            return;
        }
        let id = write.target.id();
        let Some((own, paths)) = self.repeats.put_backs.get(&id) else { return };
        let object = &self.objects[&id];
        let kind = &object.kind;
        let (before, after) = (kind.content(&write.before), kind.content(&write.after));
        let is_answered = |path: &FieldPath| kind.node(&before).at(path).value != kind.node(&after).at(path).value;
        let mut fields = fight::explain(kind, own, write, |path| Some(object.desired()?.wants(path)));
        fields.retain(|field| paths.contains(&field.path) && is_answered(&field.path));
        if kind.terms.tool == Some(Tool::ArgoCd) {
            for field in &mut fields {
                field.fix = out_of_sync::fix_for_fight(kind, &write.target, &after, &field.path);
            }
        }
        let mut finding = object.finding(Code::Fight, own, fields);
        finding.writes.push(write.seq);
        self.findings.add(finding);
    }

    /// Takes in one run of the tool.
    pub fn observe_deploy(&mut self, deploy: &Deploy) {
        let catalog = deploy.after.catalog();
        if deploy.kind == DeployKind::Last {
            self.findings = Findings::default();
            self.repeats.last_release = Some(deploy.event);
        }
        self.want(deploy);
        for write in deploy.writes {
            if write.by_operator() && deploy.kind == DeployKind::Redeploy {
                self.judge_repeated_write(write, catalog);
            }
            self.judge_write(write, catalog);
        }
        for (target, path) in self.repeats.renders.compare(deploy, &self.objects) {
            let report = churn::rendered_afresh(&self.objects[&target.id()].kind, path);
            self.add(Code::Churn, deploy, &target, vec![report]);
        }
        if deploy.kind == DeployKind::Earlier {
            return;
        }
        if deploy.has_failed {
            self.judge_failure(deploy);
        }
        if deploy.kind == DeployKind::Last {
            for loss in destructive_change::find(deploy, self.terms.tool) {
                // What a failed upgrade did not get to may have been about to drop the reference.
                if !deploy.has_failed || loss.report.reason == Reason::Deleted {
                    let object = &self.objects[&loss.write.target.id()];
                    self.findings.add(object.finding(Code::DestructiveChange, loss.write, vec![loss.report]));
                }
            }
        }
        // A tool that goes on reconciling gets a second try.
        let is_continuous = self.terms.tool.is_some_and(Tool::is_continuous);
        if deploy.kind == if is_continuous { DeployKind::Redeploy } else { DeployKind::Last } {
            for manifest in deploy.wanted {
                self.judge_fields(deploy, &Target::of(manifest));
            }
        }
    }

    /// Whether the redeploy rendered something otherwise, so that only another can tell if that goes on.
    pub fn needs_confirmation(&self) -> bool {
        self.repeats.renders.has_suspects()
    }

    /// Takes in what is still out of sync after the last sync.
    pub fn observe_out_of_sync(&mut self, event: usize, OutOfSync { target, live, expected }: &OutOfSync) {
        let Some(object) = self.objects.get(&target.id()) else { return };
        let mut fields = out_of_sync::explain(&object.kind, target, live, expected);
        fields.retain(|field| !self.findings.explains(target, &field.path));
        let evidence = Evidence::of_object(object.kind.resource.as_ref(), object.manifest(), live);
        self.findings.add(Finding::of_object(Code::HotLoop, event, target, evidence, fields));
    }

    /// The findings on the last release and its redeploys, the most serious first.
    pub fn finish(self) -> Vec<Finding> {
        let (mut findings, _) = self.findings.into_parts();
        let mut fought = Vec::new();
        for finding in findings.iter().filter(|finding| finding.code == Code::Fight) {
            fought.extend(finding.fields.iter().map(|field| (finding.object.id(), field.path.clone())));
        }
        let mut told = BTreeSet::new();
        for Finding { code, object, fields, .. } in &mut findings {
            // Each round of a fight loses the other writer's value, and may restart the Pods.
            let is_round = matches!(code, Code::Clobbered | Code::NeedlessRollout);
            let is_fought = |path: &FieldPath| fought.iter().any(|it| it.0 == object.id() && path.starts_with(&it.1));
            fields.retain(|field| !(is_round && is_fought(&field.path)));
            fields.retain(|field| told.insert((*code, object.id(), field.path.clone(), field.cause.clone())));
        }
        findings.retain(|finding| !finding.fields.is_empty());
        // A tool may send its requests side by side, and the report must not depend on their order.
        findings.sort_by_cached_key(|finding| (finding.code, finding.event, finding.object.clone()));
        findings
    }

    fn want(&mut self, deploy: &Deploy) {
        let catalog = deploy.after.catalog();
        let mut dropped = std::mem::take(&mut self.repeats.wanted);
        for manifest in deploy.wanted {
            let target = Target::of(manifest);
            self.wanted_object(&target, catalog).want(manifest, &Value::Null, deploy.event, catalog);
            dropped.remove(&target.id());
            self.repeats.wanted.insert(target.id(), target);
        }
        for target in dropped.values() {
            self.wanted_object(target, catalog).stop_wanting();
        }
    }

    /// Ask before the write's own origins are recorded.
    fn judge_repeated_write(&mut self, write: &Arc<WriteRecord>, catalog: &Catalog) {
        if write.dry_run || !self.repeats.wanted.contains_key(&write.target.id()) {
            return;
        }
        let object = &*self.wanted_object(&write.target, catalog);
        let undone = fight::put_back(object, write).into_iter().filter(|(_, rival)| rival.role == Role::Controller);
        let paths: Vec<_> = undone.map(|(path, _)| path).collect();
        // An apply sends every object by design, and Argo CD syncs only when its own diff asks for that.
        let is_by_design = write.is(Verb::Apply) || object.kind.terms.tool == Some(Tool::ArgoCd);
        if write.effect == Effect::NoOp && !is_by_design {
            let finding = object.finding(Code::NeedlessWrite, write, needless_write::explain(&object.kind, write));
            self.findings.add(finding);
        }
        if !paths.is_empty() {
            self.repeats.put_backs.insert(write.target.id(), (Arc::clone(write), paths));
        }
    }

    fn judge_failure(&mut self, deploy: &Deploy) {
        for write in refused_writes(deploy.writes) {
            let object = &self.objects[&write.target.id()];
            let fields = rejected::explain(&object.kind, write, object.desired());
            self.findings.add(object.finding(Code::Rejected, write, fields));
        }
        for ToolRefusal { target, cause, fix } in deploy.refusals {
            self.wanted_object(target, deploy.after.catalog());
            self.add(Code::Rejected, deploy, target, vec![FieldReport::whole(Reason::Refused, cause, fix)]);
        }
    }

    fn judge_fields(&mut self, deploy: &Deploy, target: &Target) {
        let write = deploy.last_write_to(target);
        let is_reached = !deploy.has_failed || write.is_some_and(|write| write.refusal.is_none());
        let object = &self.objects[&target.id()];
        let Some(comparison) = object.comparison().filter(|_| is_reached) else { return };
        let stored = Stored::from(deploy.after.get(target).ok());
        if !stored.exists() {
            return self.add(Code::MissedUpdate, deploy, target, vec![missed_update::absent(&object.kind)]);
        }
        let content = object.kind.content(&stored);
        // What others have changed, and the tool leaves alone, is not the release's doing.
        let drift = comparison.drift(&content, true);
        let tried_apply = write.is_some_and(|write| write.is(Verb::Apply));
        let settled = Settled { stored: &stored, content: &content, write, tried_apply };

        let unknown = comparison.desired.pruned.iter().filter(|pruned| pruned.is_unknown);
        let mut missed: Vec<_> = unknown.map(|pruned| missed_update::pruned(&comparison, pruned)).collect();
        for (path, miss) in drift.missed {
            missed.push(missed_update::explain(&comparison, path, miss, &settled));
        }
        let mut stale = Vec::new();
        for (path, event) in drift.stale {
            if self.repeats.last_release.is_some_and(|last| event >= last) {
                stale.push(stale_field::explain(&comparison, path, event, &settled));
            }
        }
        self.add(Code::MissedUpdate, deploy, target, missed);
        self.add(Code::StaleField, deploy, target, stale);
    }

    fn add(&mut self, code: Code, deploy: &Deploy, target: &Target, fields: Vec<FieldReport>) {
        if fields.is_empty() {
            return;
        }
        let object = &self.objects[&target.id()];
        self.findings.add(match deploy.last_write_to(target) {
            Some(write) => object.finding(code, write, fields),
            None => {
                let stored = deploy.after.get(target).unwrap_or_default().body;
                let evidence = Evidence::of_object(object.kind.resource.as_ref(), object.manifest(), &stored);
                Finding::of_object(code, deploy.event, target, evidence, fields)
            }
        });
    }
}

impl<'a> Deploy<'a> {
    fn last_write_to(&self, target: &Target) -> Option<&'a WriteRecord> {
        let is_to_it = |it: &WriteRecord| it.target.name == target.name && it.target.id() == target.id();
        self.writes.iter().map(|write| &**write).rfind(|it| it.by_operator() && !it.dry_run && is_to_it(it))
    }
}

/// The tool's last request for each object, if the server refused that.
pub fn refused_writes(writes: &[Arc<WriteRecord>]) -> Vec<&WriteRecord> {
    let mut last = BTreeMap::new();
    for write in writes.iter().filter(|write| write.by_operator()) {
        last.insert(write.target.id(), &**write);
    }
    // Helm tries to create what is in `crds/`, and goes on if that is there.
    let is_expected = |write: &WriteRecord| match write.status {
        404 => write.is(Verb::Delete),
        409 => write.is(Verb::Create) && write.target.kind == "CustomResourceDefinition",
        _ => false,
    };
    last.into_values().filter(|write| write.refusal.is_some() && !is_expected(write)).collect()
}
