//! Makes up a sequence of requests to one object.

use std::sync::Arc;

use conformance::Session;
use reconcile_sim_apiserver::patch::three_way_strategic;
use reconcile_sim_apiserver::{Catalog, Kubernetes, Resource, Subresource};
use reconcile_sim_fuzz::generate::{Rng, edit, seed_definition};
use reconcile_sim_serve::Api;
use reconcile_sim_tree::json::{self, Repeats};
use reconcile_sim_tree::{Value, json_patch_between, merge_patch, tree};

pub(super) const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
/// Stands for the object's resourceVersion, until the steps are final and it can be a reference to one of them.
const LIVE_VERSION: &str = "${live}";
const WRITES: usize = 12;
/// A random edit is often invalid, so some are drawn again if the fake refuses them. One in this many is sent whatever
/// the fake says, or its false refusals would never show.
const UNSCREENED: usize = 2;
const DRAWS: usize = 12;

pub(super) fn generate(kubernetes: Kubernetes, seed: &Value, rng: &mut Rng) -> Vec<Value> {
    let mut catalog = Catalog::of(kubernetes);
    catalog.define(seed_definition());
    let resource =
        catalog.find(seed["apiVersion"].str(), seed["kind"].str()).expect("every seed's kind is served").clone();
    let mut manifest = localised(seed);
    if !resource.namespaced && manifest.at("metadata.name") == "x" {
        manifest.set("metadata.name", "${ns}-x");
    }
    let api_version = manifest["apiVersion"].str();
    let collection = format!(
        "/{}/{api_version}/{}{}",
        if api_version.contains('/') { "apis" } else { "api" },
        if resource.namespaced { "namespaces/${ns}/" } else { "" },
        resource.plural
    );
    let path = format!("{collection}/{}", manifest.at("metadata.name").str());

    let api = Api::simulated(kubernetes);
    let mut writer = Writer {
        session: Session::start(&api, "screen"),
        resource,
        collection,
        path,
        manifest,
        live: Value::Null,
        steps: Vec::new(),
        rng,
    };
    if writer.resource.is_custom() {
        writer.keep(step("POST", DEFINITIONS, "json", localised(seed_definition())), true);
    }
    for _ in 0..writer.rng.usize(..16) {
        writer.grow();
    }
    (0..WRITES).for_each(|_| writer.add_write());
    writer.steps
}

/// Gives the case a group and a namespace of its own.
fn localised(object: &Value) -> Value {
    let text = object
        .to_string()
        .replace("demo.example", "${ns}.example")
        .replace(r#""namespace":"default""#, r#""namespace":"${ns}""#);
    json::parse(&text, Repeats::Replace).expect("it was JSON before").value
}

/// The steps with a read before each one that needs the live resourceVersion.
pub(super) fn finalised(steps: &[Value]) -> Vec<Value> {
    let mut all = Vec::new();
    for mut step in steps.iter().cloned() {
        if step.at("body.metadata.resourceVersion") == LIVE_VERSION {
            step.set("body.metadata.resourceVersion", format!("${{{}.metadata.resourceVersion}}", all.len()));
            all.push(tree!({"method": "GET", "path": step["path"].str().split('?').next()}));
        }
        all.push(step);
    }
    all
}

fn step(method: &str, path: &str, subtype: &str, body: Value) -> Value {
    let mut step = tree!({"method": method, "path": path, "contentType": format!("application/{subtype}")});
    step.set("body", body);
    step
}

struct Writer<'a> {
    /// The fake that screens the steps.
    session: Session<'a>,
    resource: Arc<Resource>,
    collection: String,
    path: String,
    manifest: Value,
    live: Value,
    steps: Vec<Value>,
    rng: &'a mut Rng,
}

impl Writer<'_> {
    fn edited(&mut self, object: &Value, in_status: bool) -> Value {
        let mut edited = object.clone();
        for _ in 0..self.rng.usize(..3) {
            edit(
                &mut edited,
                &self.resource.ty,
                |field| if in_status { matches!(field, "status" | "metadata") } else { field != "status" },
                self.rng,
            );
        }
        // Its default is the clock, and the fake's moves with every write.
        let stamp = |taint: &mut Value| taint.set_default("timeAdded", "2024-03-01T10:00:00Z");
        if edited["kind"] == "DeviceTaintRule" {
            stamp(edited.make("spec.taint"));
        }
        edited.each_mut("spec.devices").iter_mut().flat_map(|device| device.each_mut("taints")).for_each(stamp);
        edited
    }

    /// Makes the manifest richer before it is first sent, since much of it may be immutable afterwards.
    fn grow(&mut self) {
        let grown = self.edited(&self.manifest.clone(), false);
        if self.session.send(&step("POST", &format!("{}?dryRun=All", self.collection), "json", grown.clone())).0 < 300 {
            self.manifest = grown;
        }
    }

    fn add_write(&mut self) {
        let draws = if self.rng.usize(..UNSCREENED) == 0 { 1 } else { DRAWS };
        for left in (0..draws).rev() {
            let manifest = self.edited(&self.manifest.clone(), false);
            let (step, carries_manifest) = self.draw(&manifest);
            if self.keep(step, left == 0) {
                return if carries_manifest {
                    self.manifest = manifest
                };
            }
        }
    }

    /// Returns whether the fake accepted the step. It is kept if so, or `regardless`.
    fn keep(&mut self, step: Value, regardless: bool) -> bool {
        let mut sent = step.clone();
        if sent.at("body.metadata.resourceVersion").is_set() {
            sent.set("body.metadata.resourceVersion", self.live.at("metadata.resourceVersion"));
        }
        let accepted = self.session.send(&sent).0 < 300;
        self.steps.extend((accepted || regardless).then_some(step));
        let (status, live) = self.session.send(&tree!({"method": "GET", "path": self.path}));
        self.live = if status == 200 { live } else { Value::Null };
        accepted
    }

    /// A request, and whether it moves the object to `manifest`.
    fn draw(&mut self, manifest: &Value) -> (Value, bool) {
        let dry_run = if self.rng.usize(..12) == 0 { "&dryRun=All" } else { "" };
        let query = format!("?fieldManager={}{dry_run}", ["a", "a", "b"][self.rng.usize(..3)]);
        let force = if self.rng.usize(..4) == 0 { "" } else { "&force=true" };
        let (path, ty) = (format!("{}{query}", self.path), self.resource.ty.clone());
        let apply = |path: &str, body| step("PATCH", &format!("{path}{force}"), "apply-patch+yaml", body);
        let merge = |path: &str, body| step("PATCH", path, "merge-patch+json", body);
        let strategic = |body| step("PATCH", &path, "strategic-merge-patch+json", body);
        let put = |path: &str, mut body: Value| {
            body.set("metadata.resourceVersion", LIVE_VERSION);
            step("PUT", path, "json", body)
        };
        let way = self.rng.usize(..3);
        let any_way = |path: &str, body| match way {
            0 => apply(path, body),
            1 => merge(path, body),
            _ => put(path, body),
        };
        let under = |subresource: &str| format!("{}/{subresource}{query}", self.path);
        let (status_path, scale_path) = (under("status"), under("scale"));

        let is_definition = self.resource.is("CustomResourceDefinition");
        let step = match self.rng.usize(..20) {
            0..12 if self.live.is_null() => {
                step("POST", &format!("{}{query}", self.collection), "json", manifest.clone())
            }
            _ if self.live.is_null() => apply(&path, manifest.clone()),
            0..3 => put(&path, manifest.clone()),
            3 | 4 => merge(&path, merge_patch::between(&self.manifest, manifest)),
            5 => merge(&path, manifest.clone()),
            6 => strategic(manifest.clone()),
            7 | 8 => {
                strategic(three_way_strategic(&self.manifest, manifest, &self.live, &ty).unwrap_or(Value::EMPTY_MAP))
            }
            9 => step("PATCH", &path, "json-patch+json", json_patch_between(&self.manifest, manifest)),
            // A CRD's controllers race with a write to its status, and with whatever follows its deletion.
            10..13 if self.resource.serves(Subresource::Status) && !is_definition => {
                let mut body = self.manifest.clone();
                body.set("status", Value::EMPTY_MAP);
                let body = (0..3).fold(body, |body, _| self.edited(&body, true));
                return (any_way(&status_path, body), false);
            }
            13 if self.resource.serves(Subresource::Scale) => {
                let body = tree!({"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": "x"}, "spec": {"replicas": self.rng.i64(0..4)}});
                return (any_way(&scale_path, body), false);
            }
            14 if self.rng.bool() && !is_definition => {
                let policy = [None, Some("Background"), Some("Foreground"), Some("Orphan")][self.rng.usize(..4)];
                // The real server puts a Namespace's finalizers in a random order when it adds one.
                let policy = policy.filter(|_| !self.resource.is("Namespace"));
                return (step("DELETE", &path, "json", tree!({"propagationPolicy": policy})), false);
            }
            _ => apply(&path, manifest.clone()),
        };
        (step, dry_run.is_empty())
    }
}
