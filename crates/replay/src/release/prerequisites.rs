//! Fits manifests to an empty cluster, which lacks whatever their own cluster would have had already.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;

use reconcile_sim_apiserver::{Catalog, Kubernetes, Request, Target, Verb, group_of};
use reconcile_sim_simulator::{Event, SETUP, Timing};
use reconcile_sim_tree::{FieldPath, Text, Value, tree};

use super::manifests::Manifest;
use crate::Diagnostic;
use crate::kinds::Kinds;

const DEFINITION: &str = "CustomResourceDefinition";

/// Settles the name and namespace of each manifest. Returns the events that must come before the first release.
pub(super) fn prepare(
    kubernetes: Kubernetes,
    releases: &mut [Vec<Manifest>],
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Event>, Diagnostic> {
    let catalog = Catalog::of(kubernetes);
    let mut needed = missing_definitions(&catalog, releases, warnings);
    let kinds =
        Kinds::with_crds_in(kubernetes, releases.iter().flatten().map(|manifest| &manifest.value).chain(&needed));
    for release in releases.iter_mut() {
        let mut generated = BTreeMap::new();
        for manifest in release {
            give_name(&mut manifest.value, &mut generated);
            manifest.value.unset("metadata.resourceVersion");
            manifest.value = kinds.resolve_manifest(manifest.value.clone()).map_err(|error| manifest.error(error))?;
            catalog.check_types(&manifest.value).map_err(|(path, cause)| manifest.diagnostic(&path, cause))?;
            move_into_service_range(manifest, warnings);
        }
    }
    needed.extend(namespaces_used_early(releases));
    Ok(needed
        .into_iter()
        .map(|object| Event::Write(Request::new(Verb::Create, Target::of(&object), SETUP, object), Timing::Once))
        .collect())
}

/// A CRD for each custom kind that is used before any release defines it.
fn missing_definitions(catalog: &Catalog, releases: &[Vec<Manifest>], warnings: &mut Vec<Diagnostic>) -> Vec<Value> {
    let built_in = built_in_groups(catalog);
    let mut definitions: BTreeMap<(&str, &str), (usize, &Value)> = BTreeMap::new();
    let all = || {
        releases
            .iter()
            .enumerate()
            .flat_map(|(release, manifests)| manifests.iter().map(move |manifest| (release, manifest)))
    };
    for (release, Manifest { value, .. }) in all().filter(|(_, manifest)| manifest.value["kind"] == DEFINITION) {
        definitions
            .entry((value.at("spec.group").str(), value.at("spec.names.kind").str()))
            .or_insert((release, value));
    }

    let mut missing: BTreeMap<(&str, &str), Value> = BTreeMap::new();
    let mut undefined = Vec::new();
    for (release, manifest) in all().filter(|(_, manifest)| is_custom(&manifest.value, &built_in)) {
        let (group, kind) = (group_of(manifest.value["apiVersion"].str()), manifest.value["kind"].str());
        match definitions.get(&(group, kind)) {
            Some((defined_in, _)) if *defined_in <= release => {}
            Some((_, later)) => _ = missing.insert((group, kind), (*later).clone()),
            None => undefined.push(manifest),
        }
    }
    let stand_ins = stand_in_definitions(catalog, undefined.iter().map(|manifest| &manifest.value));
    if let Some(first) = undefined.first() {
        let kinds: Vec<_> = stand_ins.iter().map(|definition| definition.at("spec.names.kind").str()).collect();
        let (kinds, each) = (kinds.join(", "), if kinds.len() == 1 { "it" } else { "each" });
        let cause = format!(
            "there is no CRD for {kinds}, so {each} is taken to be namespaced, to keep every field and to have no defaults"
        );
        warnings.push(first.diagnostic(&[], cause));
    }
    missing.into_values().chain(stand_ins).collect()
}

fn built_in_groups(catalog: &Catalog) -> BTreeSet<&str> {
    let built_in = catalog.resources().filter(|resource| !resource.is_custom());
    built_in.map(|resource| group_of(&resource.api_version)).collect()
}

/// Any other kind that is not served is misspelled, has been removed, or is newer than the chosen version.
fn is_custom(object: &Value, built_in_groups: &BTreeSet<&str>) -> bool {
    let (api_version, kind) = (object["apiVersion"].str(), object["kind"].str());
    let group = group_of(api_version);
    !built_in_groups.contains(group)
        && group.contains('.')
        && Catalog::of(Kubernetes::latest()).find(api_version, kind).is_none()
}

/// A CRD that keeps every field, for each custom kind among `objects` that neither they nor `catalog` define.
pub fn stand_in_definitions<'a>(catalog: &Catalog, objects: impl Iterator<Item = &'a Value> + Clone) -> Vec<Value> {
    let mut defined: BTreeSet<_> =
        catalog.resources().map(|it| (group_of(&it.api_version), it.kind.as_str())).collect();
    for definition in objects.clone().filter(|object| object["kind"] == DEFINITION) {
        defined.insert((definition.at("spec.group").str(), definition.at("spec.names.kind").str()));
    }
    let (built_in, mut stand_ins) = (built_in_groups(catalog), BTreeMap::new());
    for object in objects {
        let (api_version, kind) = (object["apiVersion"].str(), object["kind"].str());
        let group = group_of(api_version);
        if !defined.contains(&(group, kind)) && is_custom(object, &built_in) {
            let definition = stand_ins.entry((group, kind)).or_insert_with(|| open_definition(group, kind));
            add_version(definition, &api_version[group.len() + 1..]);
        }
    }
    stand_ins.into_values().collect()
}

pub(crate) fn open_definition(group: &str, kind: &str) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    tree!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": DEFINITION,
        // Kubernetes' own groups, such as the Gateway API's, need the annotation.
        "metadata": {"name": format!("{plural}.{group}"), "annotations": {"api-approved.kubernetes.io": "unapproved, a stand-in"}},
        "spec": {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}},
    })
}

pub(crate) fn add_version(definition: &mut Value, name: &str) {
    let versions = definition.make("spec.versions").make_list();
    if !versions.iter().any(|version| version["name"] == name) {
        let schema = tree!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        versions.push(tree!({"name": name, "served": true, "storage": versions.is_empty(), "schema": schema}));
    }
}

/// A namespace that no release has is created on first use anyway.
fn namespaces_used_early(releases: &[Vec<Manifest>]) -> Vec<Value> {
    let mut defined = BTreeSet::from(["default", "kube-system", "kube-public"]);
    let mut used_by_earlier_releases = BTreeSet::new();
    let mut early = Vec::new();
    for release in releases {
        for manifest in release.iter().filter(|manifest| manifest.value["kind"] == "Namespace") {
            let name = manifest.value.at("metadata.name").str();
            let is_first_definition = defined.insert(name);
            if is_first_definition && used_by_earlier_releases.contains(name) {
                early.push(tree!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
            }
        }
        used_by_earlier_releases.extend(release.iter().map(|manifest| manifest.value.at("metadata.namespace").str()));
    }
    early
}

/// An object with only a `generateName` is named by its place among its like, so it keeps that name in every release.
fn give_name(manifest: &mut Value, counts: &mut BTreeMap<(Value, Text), usize>) {
    if !manifest.at("metadata.name").is_zero() {
        return;
    }
    let Some(prefix) = manifest.at("metadata.generateName").as_str() else { return };
    let number = counts.entry((manifest["kind"].clone(), prefix.into())).and_modify(|count| *count += 1).or_insert(1);
    let name = format!("{}{number:05}", &prefix[..prefix.floor_char_boundary(58)]);
    manifest.set("metadata.name", name);
}

/// A pinned address stays pinned, with the first half of this cluster's range.
fn move_into_service_range(manifest: &mut Manifest, warnings: &mut Vec<Diagnostic>) {
    let spec = &manifest.value["spec"];
    let written = spec["clusterIP"].as_str().unwrap_or(spec["clusterIPs"][0].str());
    let Ok([first, second, third, fourth]) = written.parse::<Ipv4Addr>().map(|address| address.octets()) else {
        return;
    };
    if manifest.value["kind"] != "Service" || manifest.value["apiVersion"] != "v1" || (first, second) == (10, 96) {
        return;
    }
    let moved = Ipv4Addr::new(10, 96, third, fourth).to_string();
    let cause = format!("{written} is outside this server's range, 10.96.0.0/16, so {moved} stands in for it");
    warnings.push(manifest.diagnostic(&FieldPath::of_fields("spec.clusterIP"), cause));
    manifest.value.set("spec.clusterIP", moved.as_str());
    if let Some(address) = manifest.value.each_mut("spec.clusterIPs").first_mut() {
        *address = moved.as_str().into();
    }
}
