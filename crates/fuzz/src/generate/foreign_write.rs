//! What the rest of a cluster does to the operator's objects.

use reconcile_sim_apiserver::{Request, Resource, Subresource, Target, Verb, Webhook};
use reconcile_sim_tree::{Value, merge_patch, tree};

use super::manifest_change::ManifestChange;
use super::random::{Rng, pick};
use super::sample::{FieldSchema, sample};

/// All but drift keep to keys and names that no generated manifest has.
#[derive(Debug, Clone, Copy)]
pub(super) enum ForeignWrite {
    Label,
    Annotate,
    Finalizer,
    Sidecar,
    /// As by `kubectl rollout restart`.
    Restart,
    Scale,
    Status,
    /// A change to the operator's own fields.
    Drift,
}

impl ForeignWrite {
    /// The server may well refuse it. There is none if the kind gives no occasion for it.
    pub(super) fn request(self, manifest: &Value, resource: &Resource, rng: &mut Rng) -> Option<Request> {
        let (manager, verbs, subresource): (_, &[Verb], _) = match self {
            Self::Label | Self::Annotate => ("backup", &[Verb::MergePatch, Verb::Apply], None),
            Self::Finalizer => ("cleaner", &[Verb::Apply], None),
            Self::Sidecar => ("injector", &[Verb::StrategicPatch, Verb::Apply], None),
            Self::Restart => ("kubectl-rollout", &[Verb::StrategicPatch], None),
            Self::Scale => ("autoscaler", &[Verb::MergePatch], Some(Subresource::Scale)),
            Self::Status => ("controller", &[Verb::MergePatch], Some(Subresource::Status)),
            Self::Drift => ("kubectl-edit", &[Verb::MergePatch], None),
        };
        if subresource.is_some_and(|subresource| !resource.serves(subresource)) {
            return None;
        }
        let verb = pick(verbs, rng);
        let mut body = self.patch(manifest, resource, rng)?;
        if verb == Verb::Apply {
            for path in ["apiVersion", "kind", "metadata.name", "metadata.namespace"] {
                body.copy_from(manifest, path);
            }
        }
        Some(Request { subresource, ..Request::new(verb, Target::of(manifest), manager, body) })
    }

    fn patch(self, manifest: &Value, resource: &Resource, rng: &mut Rng) -> Option<Value> {
        let mark = pick(&["one", "two"], rng);
        Some(match self {
            Self::Label => tree!({"metadata": {"labels": {"other.example/team": mark}}}),
            Self::Annotate => tree!({"metadata": {"annotations": {"other.example/note": mark}}}),
            Self::Finalizer => tree!({"metadata": {"finalizers": ["other.example/cleanup"]}}),
            Self::Sidecar => sidecar("sidecar", resource)?,
            Self::Restart => {
                let template = resource.pod_spec_path()?.strip_suffix(".spec")?;
                nested(template, tree!({"metadata": {"annotations": {"other.example/restarted": mark}}}))
            }
            Self::Scale => tree!({"spec": {"replicas": rng.i64(4..8)}}),
            Self::Status => {
                nested("status", sample(FieldSchema::of(&resource.ty).field(resource.ty.field("status")?), 1, rng))
            }
            Self::Drift => {
                let change = pick(
                    &[ManifestChange::Alter, ManifestChange::Alter, ManifestChange::Remove, ManifestChange::Edit],
                    rng,
                );
                merge_patch::between(manifest, &change.make(manifest, resource, rng)?)
            }
        })
    }
}

/// A webhook that marks the object, injects a container, or sends an image to a mirror.
///
/// Only one that sees the create touches the pods. Any other would restart them on the next write, whatever that is.
pub(super) fn webhook(manifest: &Value, resource: &Resource, is_before_create: bool, rng: &mut Rng) -> Webhook {
    let (on_create, on_update) = pick(&[(true, true), (true, true), (true, false), (false, true)], rng);
    let mut patches = vec![
        ("labeller", tree!({"metadata": {"labels": {"hook.example/seen": "yes"}}})),
        ("annotator", tree!({"metadata": {"annotations": {"hook.example/seen": "yes"}}})),
    ];
    if is_before_create && on_create {
        if let Some(patch) = sidecar("proxy", resource) {
            patches.push(("injector", patch));
        }
        if let Some(patch) = mirror(manifest, resource) {
            patches.push(("mirror", patch));
        }
    }
    let (name, patch) = pick(&patches, rng);
    Webhook { name: name.into(), kinds: vec![resource.kind.clone()], on_create, on_update, patch }
}

fn sidecar(name: &str, resource: &Resource) -> Option<Value> {
    Some(nested(resource.pod_spec_path()?, tree!({"containers": [{"name": name, "image": "proxy:1"}]})))
}

fn mirror(manifest: &Value, resource: &Resource) -> Option<Value> {
    let path = resource.pod_spec_path()?;
    let name = manifest.at(path)["containers"][0]["name"].as_str()?;
    Some(nested(path, tree!({"containers": [{"name": name, "image": "mirror.example/app:1"}]})))
}

fn nested(path: &str, value: Value) -> Value {
    let mut outer = Value::EMPTY_MAP;
    outer.set(path, value);
    outer
}
