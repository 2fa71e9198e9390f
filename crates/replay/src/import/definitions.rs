//! The CRDs that a trace needs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use reconcile_sim_apiserver::{Catalog, Kubernetes, Target, group_of};
use reconcile_sim_tree::{Text, Value};

use super::manifest::{content, without_defaults};
use crate::release::{add_version, open_definition};
use crate::source::Source;
use crate::{Diagnostic, Rollout};

pub(super) const DEFINITION: &str = "CustomResourceDefinition";

/// The CRDs in these files.
pub(super) fn read(kubernetes: Kubernetes, files: &[PathBuf]) -> Result<Vec<Value>, Diagnostic> {
    let mut definitions = Vec::new();
    for file in files {
        let events = Rollout::on(kubernetes, &[Source::read(file)?.into()], None)?.trace.history.events;
        let manifests = events.into_iter().flat_map(|event| match event {
            reconcile_sim_simulator::Event::Deploy(manifests) => manifests,
            _ => Vec::new(),
        });
        let found: Vec<_> = manifests.filter(|manifest| manifest["kind"] == DEFINITION).collect();
        if found.is_empty() {
            return Err(Diagnostic::new(file.display(), None, format!("there is no {DEFINITION} in it")));
        }
        definitions.extend(found);
    }
    Ok(definitions)
}

/// Adds the kinds of `targets` to the catalog. The first of `known` that defines a kind wins.
pub(super) fn define<'a>(
    targets: impl Iterator<Item = &'a Target>,
    known: &[Value],
    catalog: &mut Catalog,
    caveats: &mut Vec<String>,
) -> Vec<Value> {
    let built_in: BTreeSet<Text> = catalog.resources().map(|resource| group_of(&resource.api_version).into()).collect();
    let mut needed = BTreeMap::new();
    for target in targets.filter(|target| target.group().contains('.') && !built_in.contains(target.group())) {
        let (group, kind) = (target.group(), target.kind.as_str());
        let (definition, is_open) = needed.entry((group, kind)).or_insert_with(|| {
            let defines = |crd: &&Value| *crd.at("spec.group") == group && *crd.at("spec.names.kind") == kind;
            if let Some(definition) = known.iter().find(defines) {
                return (portable(definition, catalog), false);
            }
            caveats.push(format!(
                "The log has no CRD for {kind}, so it is taken to keep every field and to have no defaults; give the \
                 real one with --crd"
            ));
            let mut open = open_definition(group, kind);
            open.set("spec.scope", if target.namespace.is_empty() { "Cluster" } else { "Namespaced" });
            (open, true)
        });
        if *is_open {
            add_version(definition, &target.api_version[group.len() + 1..]);
        }
    }
    let definitions: Vec<_> = needed.into_values().map(|(definition, _)| definition).collect();
    for definition in &definitions {
        if let Some(installed) = catalog.fresh_install(definition) {
            catalog.define(&installed.stored);
        }
    }
    definitions
}

fn portable(definition: &Value, catalog: &Catalog) -> Value {
    let definition = content(definition, &Target::of(definition));
    match catalog.find(definition["apiVersion"].str(), DEFINITION) {
        Some(resource) => without_defaults(&definition, &Value::Null, resource),
        None => definition,
    }
}
