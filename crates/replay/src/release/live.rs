//! The inputs of a live run, which may be a project's own configuration as it stands.

use std::path::PathBuf;

use reconcile_sim_apiserver::{Kubernetes, Target, group_of};
use reconcile_sim_tree::{FieldPath, Value};

use super::manifests::{self, Manifest};
use super::{Release, Rollout, kustomize};
use crate::kinds::Kinds;
use crate::{Diagnostic, source};

/// The kinds by which an installation asks a cluster's add-ons for certificates, monitoring and the like.
const ADD_ON_KINDS: [(&str, &[&str]); 4] = [
    ("autoscaling.k8s.io", &["VerticalPodAutoscaler"]),
    ("cert-manager.io", &["Certificate", "ClusterIssuer", "Issuer"]),
    ("monitoring.coreos.com", &["PodMonitor", "PrometheusRule", "ServiceMonitor"]),
    ("security.openshift.io", &["SecurityContextConstraints"]),
];

impl Rollout {
    /// One release of all these files, folders and kustomizations.
    pub fn of_live_inputs(kubernetes: Kubernetes, paths: &[PathBuf]) -> Result<Self, Diagnostic> {
        let mut files = Vec::new();
        for path in paths {
            files.extend(source::files_at(path)?);
        }
        let mut parts = Vec::new();
        let mut built = Vec::new();
        for path in paths {
            if let Some(folder) = kustomize::folder_to_build(path, &files)? {
                let source = kustomize::build(&folder)?;
                built.push(source.name.clone());
                parts.push(source.into());
            } else {
                parts.push(Release::read(path)?);
            }
        }
        let release: Release = parts.into_iter().collect();

        let mut warnings = Vec::new();
        let mut manifests = manifests::of(&release, &mut warnings)?;
        let is_definition = |value: &&Value| value["kind"] == "CustomResourceDefinition";
        let definitions: Vec<_> = manifests.iter().map(|it| &it.value).filter(is_definition).cloned().collect();
        if !built.is_empty() {
            manifests = without_add_ons(manifests, &built, &definitions, &mut warnings);
            // A project's configuration has its CRDs, so a kind without one is a mistake, and gets no stand-in.
            let kinds = Kinds::with_crds_in(kubernetes, &definitions);
            for manifest in manifests.iter().filter(|manifest| !is_for_add_on(&manifest.value)) {
                let target = Target { name: "any".into(), ..Target::of(&manifest.value) };
                kinds.resolve_target(target).map_err(|error| manifest.error(error))?;
            }
        }
        for manifest in &mut manifests {
            fill_empty_spec(manifest, &definitions, &mut warnings);
        }
        Self::of_contents(kubernetes, &[release.name], vec![manifests], None, warnings)
    }
}

/// Leaves out what the sources named in `built` ask of an add-on whose CRD is not there.
fn without_add_ons(
    manifests: Vec<Manifest>,
    built: &[String],
    definitions: &[Value],
    warnings: &mut Vec<Diagnostic>,
) -> Vec<Manifest> {
    let mut kept = Vec::new();
    for manifest in manifests {
        let is_built = built.iter().any(|name| **name == *manifest.locate(&[]).file);
        if is_built && is_for_add_on(&manifest.value) && definition_of(&manifest.value, definitions).is_none() {
            let cause = format!("{} is left out, as its CRD is not among the inputs", Target::of(&manifest.value));
            warnings.push(manifest.diagnostic(&[], cause));
        } else {
            kept.push(manifest);
        }
    }
    kept
}

fn is_for_add_on(object: &Value) -> bool {
    let group = group_of(object["apiVersion"].str());
    ADD_ON_KINDS.iter().any(|(add_on, kinds)| *add_on == group && kinds.contains(&object["kind"].str()))
}

fn definition_of<'a>(object: &Value, definitions: &'a [Value]) -> Option<&'a Value> {
    let group = group_of(object["apiVersion"].str());
    definitions.iter().find(|crd| *crd.at("spec.group") == group && *crd.at("spec.names.kind") == object["kind"])
}

/// kubebuilder's sample has only a comment under `spec:`. That is null, which the server would refuse.
fn fill_empty_spec(manifest: &mut Manifest, definitions: &[Value], warnings: &mut Vec<Diagnostic>) {
    let object = &manifest.value;
    if !object.get("spec").is_some_and(Value::is_null) {
        return;
    }
    let Some(definition) = definition_of(object, definitions) else { return };
    let (_, name) = object["apiVersion"].str().rsplit_once('/').unwrap_or_default();
    let Some(version) = definition.at("spec.versions").items().iter().find(|it| it["name"] == name) else { return };
    let schema = version.at("schema.openAPIV3Schema.properties.spec");
    if schema["type"] == "object" && !schema["nullable"].is_true() && schema["default"].is_null() {
        let cause = "it is null, and is taken for `{}`; write that, since a cluster may refuse null";
        warnings.push(manifest.diagnostic(&FieldPath::of_fields("spec"), cause));
        manifest.value.insert("spec", Value::EMPTY_MAP);
    }
}
