//! From a release's documents to its objects.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use reconcile_sim_tree::{FieldPath, Step, Value};

use super::{Location, Release, Template};
use crate::Diagnostic;
use crate::diagnostic::FieldError;
use crate::kinds::type_name;
use crate::source::{Document, Source};

/// One object, and where it is written.
#[derive(Debug, Clone)]
pub struct Manifest {
    /// The object.
    pub value: Value,
    /// The template that made it, which then stands for the rendered text.
    pub template: Option<Arc<Template>>,
    document: Arc<Document>,
    /// The way to it, if it is an item of a list.
    within: Vec<Step>,
}

impl Manifest {
    /// The line of a field, or of the nearest one above it that is written.
    pub(super) fn locate(&self, path: &[Step]) -> Location {
        if let Some(template) = &self.template {
            return template.locate(&self.value, path);
        }
        let line = self.document.line_of(&[&self.within, path].concat());
        // One line of a list may hold several objects.
        let is_secret = self.value["kind"] == "Secret" || (!self.within.is_empty() && self.document.mentions_secret());
        let text = self.document.line(line).filter(|_| !is_secret).map(Into::into);
        Location { file: self.document.file.clone(), line, text }
    }

    /// The path after `# Source:` in Helm's output.
    pub fn rendered_from(&self) -> Option<&str> {
        self.document.rendered_from()
    }

    pub(super) fn spells_out(&self, path: &[Step]) -> bool {
        self.document.has(&[&self.within, path].concat())
    }

    pub(super) fn diagnostic(&self, path: &[Step], cause: impl Into<String>) -> Diagnostic {
        let Location { file, line, .. } = self.locate(path);
        Diagnostic { place: path.into(), ..Diagnostic::new(file, Some(line), cause) }
    }

    pub(super) fn error(&self, error: FieldError) -> Diagnostic {
        self.diagnostic(&error.place, error.cause)
    }
}

/// There must be some, unless the release has no files.
pub(super) fn of(release: &Release, warnings: &mut Vec<Diagnostic>) -> Result<Vec<Manifest>, Diagnostic> {
    let manifests = of_any(release, warnings)?;
    if manifests.is_empty() && !release.sources.is_empty() {
        return Err(Diagnostic::new(&release.name, Some(1), "there is no object in it"));
    }
    let is_hook = |manifest: &&Manifest| manifest.value.at("metadata.annotations")["helm.sh/hook"].is_set();
    if let Some(hook) = manifests.iter().find(is_hook) {
        let cause =
            "a strategy takes Helm's hooks for ordinary objects; `sim check --tool helm` runs them as Helm does";
        warnings.push(hook.diagnostic(&[], cause));
    }
    Ok(manifests)
}

pub(super) fn of_any(release: &Release, warnings: &mut Vec<Diagnostic>) -> Result<Vec<Manifest>, Diagnostic> {
    let mut manifests = Vec::new();
    for source in &release.sources {
        warnings.extend(source.warnings());
        for document in &source.documents {
            let (value, document) = (document.value.clone(), Arc::clone(document));
            let whole = Manifest { value, template: None, document, within: Vec::new() };
            if is_kustomization(source, &whole.value) {
                check_kustomization(&whole, release, warnings)?;
            } else if !is_helm_notice(&whole.value) {
                unpack(whole, &mut manifests)?;
            }
        }
    }
    Ok(manifests)
}

/// Helm prints this to standard output when it pulls a chart from a registry.
fn is_helm_notice(document: &Value) -> bool {
    document.is_map()
        && !document.is_zero()
        && document.entries().iter().all(|(key, _)| key == "Pulled" || key == "Digest")
}

pub(super) fn is_kustomization(source: &Source, document: &Value) -> bool {
    document["apiVersion"].str().starts_with("kustomize.config.k8s.io/")
        || (document["kind"].is_null()
            && Path::new(&source.name).file_stem().is_some_and(|stem| stem == "kustomization"))
}

pub(super) fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."))
}

pub(super) fn listed_files(kustomization: &Value, folder: &Path) -> Vec<PathBuf> {
    kustomization["resources"].items().iter().map(|entry| folder.join(entry.str())).collect()
}

/// The field for which a kustomization must be built. One that only lists files that are read anyway changes nothing.
pub(super) fn field_to_build<'a>(kustomization: &'a Value, folder: &Path, read: &[PathBuf]) -> Option<&'a str> {
    let mut fields = kustomization.entries().iter().map(|(key, _)| key.as_str());
    if let Some(change) = fields.find(|key| !matches!(*key, "apiVersion" | "kind" | "resources")) {
        return Some(change);
    }
    let lists_others = listed_files(kustomization, folder).iter().any(|file| !read.contains(file));
    lists_others.then_some("resources")
}

/// Only kustomize can build one.
fn check_kustomization(
    kustomization: &Manifest,
    release: &Release,
    warnings: &mut Vec<Diagnostic>,
) -> Result<(), Diagnostic> {
    let file = kustomization.locate(&[]).file;
    let folder = folder_of(Path::new(&*file));
    let read: Vec<_> = release.sources.iter().map(|source| PathBuf::from(&source.name)).collect();
    if let Some(field) = field_to_build(&kustomization.value, folder, &read) {
        let place = FieldPath::of_fields(field);
        let cause = format!(
            "this kustomization must be built first; give sim the output of `kubectl kustomize {}`",
            folder.display()
        );
        return Err(kustomization.diagnostic(&place, cause));
    }
    let listed = listed_files(&kustomization.value, folder);
    for source in release.sources.iter().filter(|source| folder_of(Path::new(&source.name)) == folder) {
        let is_listed = listed.iter().any(|path| path == Path::new(&source.name));
        if !is_listed && *source.name != *file {
            let cause = "it is checked, though the kustomization does not list it";
            warnings.push(Diagnostic::new(&source.name, None, cause));
        }
    }
    Ok(())
}

/// A top-level array or a `List` stands for its items.
fn unpack(manifest: Manifest, manifests: &mut Vec<Manifest>) -> Result<(), Diagnostic> {
    let value = &manifest.value;
    let has_items = value.get("items").is_some_and(|items| items.is_list() || items.is_null());
    // The items of a `PodList` need not say their kind.
    let item_kind = value["kind"].str().strip_suffix("List");
    let mut list_path = manifest.within.clone();
    let items = if value.is_list() {
        value
    } else if item_kind.is_some() && has_items {
        list_path.push(Step::Field("items".into()));
        &value["items"]
    } else {
        check(&manifest)?;
        manifests.push(manifest);
        return Ok(());
    };
    let item_kind = item_kind.unwrap_or_default();
    for (index, mut item) in items.items().iter().cloned().enumerate() {
        if !item_kind.is_empty() && item.is_map() && item["kind"].is_null() {
            item.set("kind", item_kind);
            item.set_default("apiVersion", &value["apiVersion"]);
        }
        let mut within = list_path.clone();
        within.push(Step::Index(index));
        unpack(Manifest { value: item, template: None, document: Arc::clone(&manifest.document), within }, manifests)?;
    }
    Ok(())
}

fn check(manifest: &Manifest) -> Result<(), Diagnostic> {
    let value = &manifest.value;
    let cause = match (value["apiVersion"].is_zero(), value["kind"].is_zero()) {
        _ if !value.is_map() => format!("expected an object, found {}", type_name(value)),
        (true, true) if value["events"].is_list() => "this is a trace, not a manifest; give it to `sim replay`".into(),
        (true, true) => "this is not a manifest: it has neither apiVersion nor kind".into(),
        (true, false) => "the object has no apiVersion".into(),
        (false, true) => "the object has no kind".into(),
        (false, false) => return Ok(()),
    };
    Err(manifest.diagnostic(&[], cause))
}
