//! `destructive-change`: a release deletes or strands data, drops something that is in use, or scales a workload down by
//! leaving a field out.

use reconcile_sim_apiserver::{Server, Target, Verb};
use reconcile_sim_tree::{FieldPath, Step, Value};

use super::missed_update::NULL_REMOVES;
use crate::judge::references::{Reference, references};
use crate::judge::repeats::Deploy;
use crate::{FieldReport, Reason, Tool, WriteRecord};

/// What one deploy loses of one object.
pub(in crate::judge) struct Loss<'a> {
    /// The write that did it.
    pub(in crate::judge) write: &'a WriteRecord,
    pub(in crate::judge) report: FieldReport,
}

pub(in crate::judge) fn find<'a>(deploy: &Deploy<'a>, tool: Option<Tool>) -> Vec<Loss<'a>> {
    let users = users(deploy.after);
    let mut losses = Vec::new();
    for write in deploy.writes.iter().filter(|it| it.by_operator() && it.changed() && !it.dry_run) {
        // What this very deploy has made holds nothing yet.
        let Ok(old) = deploy.before.get(&write.target).map(|object| object.body) else { continue };
        let check = Check { deploy, tool, users: &users, target: &write.target, old: &old };
        let reports = if write.is(Verb::Delete) { check.deletion() } else { check.change(write) };
        losses.extend(reports.into_iter().map(|report| Loss { write, report }));
    }
    losses
}

/// The objects that will go on running or serving, with what each refers to.
fn users(server: &Server) -> Vec<(Target, Vec<Reference>)> {
    let is_at_work = |object: &&Value| {
        let is_finished = object.at("status.completionTime").is_set() || object.at("status.phase") == "Succeeded";
        // A controller's own Pods and ReplicaSets follow their owner.
        let is_owned = matches!(object["kind"].str(), "Pod" | "ReplicaSet" | "Job")
            && !object.at("metadata.ownerReferences").is_zero();
        !is_finished && !is_owned && !is_hook(object) && object.at("metadata.deletionTimestamp").is_null()
    };
    let objects = server.objects().map(|object| &object.body).filter(is_at_work);
    objects.map(|object| (Target::of(object), references(object, server.catalog()))).collect()
}

fn is_hook(object: &Value) -> bool {
    let annotations = object.at("metadata.annotations");
    annotations["helm.sh/hook"].is_set() || annotations["argocd.argoproj.io/hook"].is_set()
}

struct Check<'a> {
    deploy: &'a Deploy<'a>,
    tool: Option<Tool>,
    users: &'a [(Target, Vec<Reference>)],
    target: &'a Target,
    /// The object before the deploy.
    old: &'a Value,
}

impl Check<'_> {
    /// The object after the deploy, or null if it is gone or going.
    fn now(&self) -> Value {
        let object = self.deploy.after.get(self.target).unwrap_or_default().body;
        if object.at("metadata.deletionTimestamp").is_set() { Value::Null } else { object }
    }

    fn is(&self, kind: &str) -> bool {
        let resource = self.deploy.before.catalog().find(&self.target.api_version, &self.target.kind);
        resource.is_some_and(|resource| resource.is(kind))
    }

    fn user_of(&self, is_meant: impl Fn(&Reference) -> bool) -> Option<&Target> {
        self.users.iter().find(|(_, references)| references.iter().any(&is_meant)).map(|(user, _)| user)
    }

    fn deletion(&self) -> Vec<FieldReport> {
        if is_hook(self.old) {
            return Vec::new();
        }
        let is_gone = self.now().is_null();
        let user = self.user_of(|reference| reference.is_to(self.target)).filter(|_| is_gone);
        let report = if let Some(lost) = self.lost_with_it() {
            let mut cause = format!("the release deletes it, and with it {lost}");
            cause.extend(user.map(|user| format!("; {user} still uses it")));
            let fix = if is_gone { self.way_to_keep() } else { "keep the field that made the tool create it anew" };
            Some(FieldReport::whole(Reason::Deleted, cause, fix))
        } else if let Some(user) = user.filter(|_| !self.is_made_by_an_operator()) {
            let cause = format!("the release deletes it, and {user} still refers to it");
            Some(FieldReport::whole(Reason::StillInUse, cause, "keep it in the release, or drop the reference too"))
        } else {
            None
        };
        report.into_iter().chain(self.claims_of_stateful_set()).collect()
    }

    fn lost_with_it(&self) -> Option<&'static str> {
        let reclaims = self.old.at("spec.persistentVolumeReclaimPolicy") == "Delete";
        if self.is("PersistentVolumeClaim") || (self.is("PersistentVolume") && reclaims) {
            Some("the data on its volume")
        } else if self.is("Namespace") {
            Some("everything in the namespace")
        } else if self.is("CustomResourceDefinition") {
            Some("every object of its kind")
        } else {
            None
        }
    }

    /// A tool reads the mark from what it has deployed, so the mark must come a release earlier.
    fn way_to_keep(&self) -> &'static str {
        match self.tool {
            Some(Tool::Helm) => "keep it in the release, or first deploy it with `helm.sh/resource-policy: keep`",
            Some(Tool::Flux) => {
                "keep it in the release, or first deploy it with `kustomize.toolkit.fluxcd.io/prune: disabled`"
            }
            Some(Tool::ArgoCd) => {
                "keep it in the release, or first deploy it with `argocd.argoproj.io/sync-options: Prune=false,Delete=false`"
            }
            Some(Tool::Kubectl) | None => "keep it in the release",
        }
    }

    /// Whether the release now asks cert-manager, or an operator for secrets, to make a Secret of this name.
    fn is_made_by_an_operator(&self) -> bool {
        let name = self.target.name.as_str();
        let makes_it = |manifest: &Value| match manifest["kind"].str() {
            "Certificate" => manifest.at("spec.secretName") == name,
            "ExternalSecret" if manifest.at("spec.target.name").is_set() => manifest.at("spec.target.name") == name,
            "ExternalSecret" | "SealedSecret" => manifest.at("metadata.name") == name,
            "Ingress" => {
                let annotations = manifest.at("metadata.annotations").entries();
                annotations.iter().any(|(key, _)| key.starts_with("cert-manager.io/"))
                    && manifest.at("spec.tls").items().iter().any(|tls| tls["secretName"] == name)
            }
            _ => false,
        };
        self.target.is_secret() && self.deploy.wanted.iter().any(makes_it)
    }

    /// A StatefulSet finds its claims by its own name and by those of its templates.
    fn claims_of_stateful_set(&self) -> Option<FieldReport> {
        if !self.is("StatefulSet") {
            return None;
        }
        let (now, path) = (self.now(), "spec.volumeClaimTemplates");
        let is_deleted = self.old.at("spec.persistentVolumeClaimRetentionPolicy.whenDeleted") == "Delete";
        let is_kept = |name: &Value| now.at(path).items().iter().any(|it| it.at("metadata.name") == name);
        let mut names = self.old.at(path).items().iter().map(|template| template.at("metadata.name"));
        let template = names.find(|name| is_deleted || !is_kept(name))?.str();
        let claims = format!("{template}-{}-N", self.target.name);
        let (reason, fate) = if is_deleted {
            (Reason::Deleted, "go with it, as its retention policy says")
        } else {
            (Reason::Stranded, "stay behind with the data, and nothing uses them")
        };
        let cause = format!("the release deletes the StatefulSet, and its claims {claims} {fate}");
        Some(FieldReport::whole(reason, cause, "keep the StatefulSet and its claim templates under their names"))
    }

    fn change(&self, write: &WriteRecord) -> Vec<FieldReport> {
        let mut reports = self.dropped_keys();
        reports.extend(self.fallen_replicas(write));
        reports.extend(self.stranded_claim());
        reports
    }

    fn dropped_keys(&self) -> Vec<FieldReport> {
        let (now, mut reports) = (self.now(), Vec::new());
        if now.is_null() || !(self.is("ConfigMap") || self.is("Secret")) {
            return reports;
        }
        let is_dropped = |key: &str| now["data"][key].is_null() && now["binaryData"][key].is_null();
        for (key, _) in self.old["data"].entries().iter().filter(|(key, _)| is_dropped(key)) {
            let Some(user) = self.user_of(|it| it.is_to(self.target) && it.key == *key) else { continue };
            let mut path = FieldPath::of_fields("data");
            path.push(Step::Field(key.clone()));
            let cause = format!("the release drops this key, and the Pods of {user} cannot start without it");
            let is_null = |it: &Value| Target::of(it).id() == self.target.id() && it["data"].get(key).is_some();
            let fix = if self.deploy.wanted.iter().any(is_null) {
                NULL_REMOVES
            } else {
                "keep the key, or drop the reference too"
            };
            reports.push(FieldReport::new(path, Reason::StillInUse, cause, fix, &Value::Null));
        }
        reports
    }

    fn fallen_replicas(&self, write: &WriteRecord) -> Option<FieldReport> {
        let resource = self.deploy.after.catalog().find(&self.target.api_version, &self.target.kind)?;
        let path = resource.replicas_path()?;
        let manifest = self.deploy.wanted.iter().find(|it| Target::of(it).id() == self.target.id())?;
        let (old, new) = (write.before.body().at(path).as_int()?, write.after.body().at(path).as_int()?);
        if manifest.at(path).is_set() || new >= old {
            return None;
        }
        let cause = format!("the release leaves this out, so it falls from {old} to the default of {new}");
        let fix = match self.tool {
            _ if write.is(Verb::Apply) => "keep the field until the autoscaler has scaled once, and so owns it",
            Some(Tool::Kubectl | Tool::ArgoCd) => {
                "first take the field out with `kubectl apply edit-last-applied`, which leaves the live count alone"
            }
            _ => "have the template repeat the live count, which `lookup` reads",
        };
        Some(FieldReport::new(FieldPath::of_fields(path), Reason::DefaultUnset, cause, fix, &Value::Null))
    }

    /// A claim that is still there, while the workload that mounted it has changed to an empty volume.
    fn stranded_claim(&self) -> Option<FieldReport> {
        let catalog = self.deploy.after.catalog();
        let pod = catalog.find(&self.target.api_version, &self.target.kind)?.pod_spec_path()?;
        let claim_of = |volume: &Value| Target {
            api_version: "v1".into(),
            kind: "PersistentVolumeClaim".into(),
            namespace: self.target.namespace.clone(),
            name: volume.at("persistentVolumeClaim.claimName").str().into(),
        };
        let is_stranded = |claim: &Target| {
            let is_there = |it: Value| it.at("metadata.deletionTimestamp").is_null();
            self.deploy.after.get(claim).is_ok_and(|it| is_there(it.body))
                && self.user_of(|it| it.is_to(claim)).is_none()
        };
        let is_new = |claim: &Target| self.deploy.before.get(claim).is_err() && self.deploy.after.get(claim).is_ok();
        let now = self.now();
        let old = self.old.at(pod)["volumes"].items().iter().find(|volume| is_stranded(&claim_of(volume)))?;
        let takes_its_place =
            |new: &Value| is_new(&claim_of(new)) || (new["name"] == old["name"] && new["emptyDir"].is_set());
        if !now.at(pod)["volumes"].items().iter().any(takes_its_place) {
            return None;
        }
        let cause = format!("the Pods get an empty volume, and the data stays behind in {}", claim_of(old));
        let fix = "go on mounting the claim, or copy its data first";
        Some(FieldReport::new(
            FieldPath::of_fields(&format!("{pod}.volumes")),
            Reason::Stranded,
            cause,
            fix,
            &Value::Null,
        ))
    }
}
