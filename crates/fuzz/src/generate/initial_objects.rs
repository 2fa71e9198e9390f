//! Which objects a history is about.

use reconcile_sim_apiserver::{Catalog, Kubernetes, Target};
use reconcile_sim_tree::{Value, tree};

use super::random::{Rng, pick};
use super::sample::{FieldSchema, sample};
use super::seeds::{seed_definition, seeds};

/// Each kind with its weight. All are namespaced, so that histories can share a real server.
const COMMON_KINDS: [(&str, usize); 16] = [
    ("Deployment", 6),
    ("Service", 4),
    ("Widget", 4),
    ("ConfigMap", 2),
    ("StatefulSet", 2),
    ("CronJob", 1),
    ("DaemonSet", 1),
    ("HorizontalPodAutoscaler", 1),
    ("Ingress", 1),
    ("Job", 1),
    ("NetworkPolicy", 1),
    ("PersistentVolumeClaim", 1),
    ("PodDisruptionBudget", 1),
    ("Role", 1),
    ("Secret", 1),
    ("ServiceAccount", 1),
];

/// How many specs are made up for a CRD before an invalid one is settled for.
const INSTANCE_TRIES: usize = 50;

pub(super) struct InitialObjects {
    pub(super) manifests: Vec<Value>,
    /// The CRDs that they need.
    pub(super) definitions: Vec<Value>,
}

impl InitialObjects {
    /// At least one object, and at most `count`.
    pub(super) fn choose(kubernetes: Kubernetes, count: usize, starts: &[Value], rng: &mut Rng) -> Self {
        let (mut definitions, objects): (Vec<_>, Vec<_>) = starts.iter().partition(|start| is_definition(start));
        let mut draw = || match (objects.as_slice(), definitions.as_slice()) {
            ([], []) => common_object(rng),
            ([], definitions) => instance_of(kubernetes, pick(definitions, rng), rng),
            (objects, _) => pick(objects, rng).clone(),
        };
        let mut manifests = vec![draw()];
        for _ in 1..count {
            let manifest = draw();
            if manifests.iter().all(|other| are_independent(&Target::of(other), &Target::of(&manifest))) {
                manifests.push(manifest);
            }
        }

        definitions.insert(0, seed_definition());
        let mut needed = Vec::new();
        for manifest in &manifests {
            // The last one wins, so a user's CRD takes the place of the seed's.
            let target = Target::of(manifest);
            if let Some(&definition) = definitions.iter().rfind(|definition| defines(definition, &target)) {
                needed.push(definition.clone());
            }
        }
        needed.dedup();
        Self { manifests, definitions: needed }
    }
}

pub(super) fn is_definition(manifest: &Value) -> bool {
    manifest["kind"] == "CustomResourceDefinition"
}

fn defines(definition: &Value, target: &Target) -> bool {
    definition.at("spec.group") == target.group() && definition.at("spec.names.kind") == target.kind.as_str()
}

fn are_independent(a: &Target, b: &Target) -> bool {
    a.id() != b.id() && a.kind != "Namespace" && b.kind != "Namespace"
}

fn common_object(rng: &mut Rng) -> Value {
    let kinds: Vec<_> = COMMON_KINDS.into_iter().flat_map(|(kind, weight)| std::iter::repeat_n(kind, weight)).collect();
    let kind = pick(&kinds, rng);
    // The last seed of a kind is in its newest version.
    let mut manifest = seeds().iter().rfind(|seed| seed["kind"] == kind).expect("every kind has a seed").clone();
    manifest.set("metadata.namespace", "default");
    manifest
}

fn instance_of(kubernetes: Kubernetes, definition: &Value, rng: &mut Rng) -> Value {
    let spec = &definition["spec"];
    let version = spec["versions"].items().iter().find(|version| version["storage"].is_true()).unwrap_or_default();
    let api_version = format!("{}/{}", spec["group"].str(), version["name"].str());
    let mut catalog = Catalog::of(kubernetes);
    catalog.define(definition);
    // A CRD that serves nothing is an object like any other.
    let Some(resource) = catalog.find(&api_version, spec.at("names.kind").str()) else { return definition.clone() };

    let mut manifest = tree!({"apiVersion": api_version, "kind": resource.kind.as_str(), "metadata": {"name": "x"}});
    manifest.set("metadata.namespace", resource.namespaced.then_some("default"));
    let Some(field) = resource.ty.field("spec") else { return manifest };
    for _ in 0..INSTANCE_TRIES {
        manifest.insert("spec", sample(FieldSchema::of(&resource.ty).field(field), 1, rng));
        if resource.with_defaults(&manifest).is_ok_and(|defaulted| !resource.refuses(&defaulted, None)) {
            break;
        }
    }
    manifest
}
