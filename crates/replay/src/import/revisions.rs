//! A git history as a trace: each commit that changed the manifests is a release.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use reconcile_sim_apiserver::Kubernetes;
use reconcile_sim_simulator::{Event, History};

use super::Import;
use super::git::{Change, Git};
use crate::source::Source;
use crate::{Diagnostic, Release, Rollout};

const SHORT_COMMIT: usize = 7;

impl Import {
    /// The history of these files and folders, which lie in one repository.
    pub fn from_git(kubernetes: Kubernetes, paths: &[PathBuf]) -> Result<Self, Diagnostic> {
        let names = paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ");
        let mut skipped = Vec::new();
        let releases = releases(kubernetes, paths, &mut skipped)?;
        if releases.is_empty() {
            let example = skipped.last().map(|error| format!(": {error}")).unwrap_or_default();
            return Err(Diagnostic::new(
                names,
                None,
                format!("no revision holds a manifest that can be read{example}"),
            ));
        }
        let Rollout { trace, warnings, .. } = Rollout::on(kubernetes, &releases, None)?;

        let mut events = trace.history.events;
        events.retain(|event| *event != Event::Deploy(Vec::new()));
        events.dedup();
        let caveats =
            skipped.iter().map(|error| format!("{} is skipped, since it cannot be read", error.file)).collect();
        let name = paths.first().and_then(|path| path.file_stem()).unwrap_or("manifests".as_ref()).to_string_lossy();
        let summary = format!("The git history of {names}, with a deploy for each commit that changed an object");
        let mut import = Self::new(&name, &summary, History { kubernetes, events }, caveats)?;
        // These may quote a manifest, so they stay out of the trace.
        let mut said = BTreeSet::new();
        for diagnostic in skipped.iter().chain(&warnings) {
            if said.insert(&diagnostic.cause) {
                import.caveats.push(diagnostic.to_string());
            }
        }
        Ok(import)
    }
}

fn releases(
    kubernetes: Kubernetes,
    paths: &[PathBuf],
    skipped: &mut Vec<Diagnostic>,
) -> Result<Vec<Release>, Diagnostic> {
    let Some(first) = paths.first() else { return Ok(Vec::new()) };
    let ranks: BTreeMap<String, usize> = Git(first).commits()?.into_iter().zip(0..).collect();
    let mut commits: BTreeMap<usize, Vec<(usize, Change)>> = BTreeMap::new();
    for (index, path) in paths.iter().enumerate() {
        for change in Git(path).changes()? {
            let elsewhere = || Git(path).error(format!("it is not in the same repository as {}", first.display()));
            commits.entry(*ranks.get(&change.commit).ok_or_else(elsewhere)?).or_default().push((index, change));
        }
    }

    let mut files = BTreeMap::new();
    let mut releases = Vec::new();
    for changes in commits.into_values() {
        let mut is_changed = false;
        for (index, Change { commit, name, blob }) in changes {
            let content = blob.map(|blob| Git(&paths[index]).content(&blob)).transpose()?;
            let revision = read(kubernetes, &format!("{name}@{commit:.SHORT_COMMIT$}"), &content.unwrap_or_default());
            // A file that was named by itself stays the same file when it is renamed.
            let file = (index, paths[index].is_dir().then_some(name));
            match revision {
                Ok(Some(source)) => {
                    files.insert(file, source);
                    is_changed = true;
                }
                Ok(None) => is_changed |= files.remove(&file).is_some(),
                Err(error) => skipped.push(error),
            }
        }
        if is_changed {
            releases.push(Release::of(files.values().cloned().collect()));
        }
    }
    Ok(releases)
}

/// None for a revision that is empty.
fn read(kubernetes: Kubernetes, name: &str, content: &[u8]) -> Result<Option<Source>, Diagnostic> {
    let source = Source::parse(name, content)?;
    if source.documents.is_empty() {
        return Ok(None);
    }
    Rollout::on(kubernetes, &[source.clone().into()], None)?;
    Ok(Some(source))
}
