//! Manifests as a history: each file or folder is a release, and they are deployed in order and then redeployed.

mod contents;
mod kustomize;
mod live;
mod manifests;
mod origins;
mod prerequisites;
mod template;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use reconcile_sim_apiserver::{Catalog, Kubernetes, Resource, Target, group_of};
use reconcile_sim_simulator::strategy::BuiltIn;
use reconcile_sim_simulator::{Event, History};
use reconcile_sim_tree::Value;

pub use self::contents::{Contents, Subfolders};
pub use self::manifests::Manifest;
pub use self::origins::{Location, Origins};
pub use self::prerequisites::stand_in_definitions;
pub(crate) use self::prerequisites::{add_version, open_definition};
pub use self::template::Template;
use crate::source::{self, Source};
use crate::{Diagnostic, Trace};

/// The files of one release.
#[derive(Debug)]
pub struct Release {
    name: String,
    sources: Vec<Source>,
}

impl Release {
    /// Reads a file, a folder, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        if path == "-" {
            return Ok(Source::read_from("<stdin>", std::io::stdin().lock())?.into());
        }
        if path.join("Chart.yaml").is_file() {
            let cause = "this is a chart: give it to `sim check --tool helm`, or render it with `helm template`";
            return Err(Diagnostic::new(path.display(), None, cause));
        }
        let files: Vec<PathBuf> = source::files_at(path)?;
        let sources = files.iter().map(|file| Source::read(file)).collect::<Result<_, _>>()?;
        Ok(Self { name: path.display().to_string(), sources })
    }

    /// With no files, it undeploys all of the release before it.
    pub(crate) fn of(sources: Vec<Source>) -> Self {
        Self { name: sources.first().map(|source| source.name.clone()).unwrap_or_default(), sources }
    }
}

impl FromIterator<Self> for Release {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        let (names, sources): (Vec<_>, Vec<_>) = parts.into_iter().map(|part| (part.name, part.sources)).unzip();
        Self { name: names.join(", "), sources: sources.into_iter().flatten().collect() }
    }
}

impl From<Source> for Release {
    fn from(source: Source) -> Self {
        Self { name: source.name.clone(), sources: vec![source] }
    }
}

/// Releases, ready to be played.
#[derive(Debug)]
pub struct Rollout {
    /// The history that deploys them.
    pub trace: Trace,
    /// The name of the release that each event belongs to.
    pub releases: Vec<String>,
    /// Where each object is written.
    pub origins: Origins,
    /// What was read, but may not mean what its author thinks.
    pub warnings: Vec<Diagnostic>,
}

impl Rollout {
    /// With `earlier_tool`, that deploys every release but the last, or the only one, before the strategy takes over.
    pub fn on(
        kubernetes: Kubernetes,
        releases: &[Release],
        earlier_tool: Option<&'static BuiltIn>,
    ) -> Result<Self, Diagnostic> {
        let mut warnings = Vec::new();
        let read = releases.iter().map(|release| manifests::of(release, &mut warnings));
        let contents = read.collect::<Result<Vec<_>, _>>()?;
        let names: Vec<_> = releases.iter().map(|release| release.name.clone()).collect();
        Self::of_contents(kubernetes, &names, contents, earlier_tool, warnings)
    }

    fn of_contents(
        kubernetes: Kubernetes,
        names: &[String],
        mut contents: Vec<Vec<Manifest>>,
        earlier_tool: Option<&'static BuiltIn>,
        mut warnings: Vec<Diagnostic>,
    ) -> Result<Self, Diagnostic> {
        let mut events = prerequisites::prepare(kubernetes, &mut contents, &mut warnings)?;

        if earlier_tool.is_some() {
            events.push(Event::Switch(earlier_tool));
            if contents.len() == 1 {
                contents.push(contents[0].clone());
            }
        }
        let mut origins = Origins::default();
        let mut previous: Vec<Target> = Vec::new();
        let mut releases = Vec::new();
        for (index, manifests) in contents.iter().enumerate() {
            if earlier_tool.is_some() && index + 1 == contents.len() {
                events.push(Event::Switch(None));
            }
            let manifests = in_deploy_order(manifests, &mut warnings);
            origins.add(events.len(), manifests.iter().copied());
            events.push(Event::Deploy(manifests.iter().map(|manifest| manifest.value.clone()).collect()));

            let targets: Vec<_> = manifests.iter().map(|manifest| Target::of(&manifest.value)).collect();
            let kept: BTreeSet<_> = targets.iter().map(Target::id).collect();
            let dropped: Vec<_> = previous.into_iter().rev().filter(|target| !kept.contains(&target.id())).collect();
            if !dropped.is_empty() {
                events.push(Event::Undeploy(dropped));
            }
            previous = targets;
            releases.resize(events.len(), names.get(index).or(names.last()).cloned().unwrap_or_default());
        }
        events.push(Event::Redeploy);
        releases.push(names.last().cloned().unwrap_or_default());
        warnings.dedup();

        let name = names.join(", then ");
        let trace = Trace { name, description: None, history: History { kubernetes, events }, expect: BTreeMap::new() };
        Ok(Self { trace, releases, origins, warnings })
    }

    /// Every version of every object in the releases, and a schemaless CRD for each that they lack.
    pub fn into_manifests(self) -> Vec<Value> {
        let manifests = self.trace.history.events.into_iter().flat_map(|event| match event {
            Event::Deploy(manifests) => manifests,
            Event::Write(request, _) => vec![request.body],
            _ => Vec::new(),
        });
        manifests.collect()
    }

    /// The same for a server that has the kinds in `catalog` already, and needs no CRDs for those.
    pub fn into_inputs(mut self, catalog: &Catalog) -> Vec<Value> {
        let is_known = |crd: &Value| {
            let defines = |it: &Resource| {
                *crd.at("spec.group") == group_of(&it.api_version) && *crd.at("spec.names.kind") == it.kind.as_str()
            };
            catalog.resources().any(|resource| defines(resource))
        };
        self.trace.history.events.retain(|event| !matches!(event, Event::Write(request, _) if is_known(&request.body)));
        self.into_manifests()
    }
}

/// CRDs and namespaces go first. Of two manifests for one object, the later wins, as it would under any tool.
fn in_deploy_order<'a>(manifests: &'a [Manifest], warnings: &mut Vec<Diagnostic>) -> Vec<&'a Manifest> {
    let mut last = BTreeMap::new();
    for (index, manifest) in manifests.iter().enumerate() {
        let target = Target::of(&manifest.value);
        if let Some(earlier) = last.insert(target.id(), index) {
            warnings.push(
                manifest
                    .diagnostic(&[], format!("{target} is also at {}; this one wins", manifests[earlier].locate(&[]))),
            );
        }
    }
    let mut kept: Vec<usize> = last.into_values().collect();
    let goes_first =
        |index: usize| matches!(manifests[index].value["kind"].str(), "CustomResourceDefinition" | "Namespace");
    kept.sort_by_key(|&index| (!goes_first(index), index));
    kept.into_iter().map(|index| &manifests[index]).collect()
}
