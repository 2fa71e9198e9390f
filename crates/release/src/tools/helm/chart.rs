//! Between a chart's files and the manifests that are rendered from them.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use reconcile_sim_replay::{Manifest, Template};
use reconcile_sim_tree::json::to_go_string;
use reconcile_sim_tree::{Value, tree};

use crate::Error;

/// The file that each manifest is from, as Helm names it. It names a file of several CRDs only once.
pub(super) fn sources(manifests: &[Manifest]) -> Vec<Option<String>> {
    let mut last = None;
    let mut source_of = |manifest: &Manifest| {
        last = manifest.rendered_from().map(String::from).or(last.take());
        last.clone()
    };
    manifests.iter().map(&mut source_of).collect()
}

/// Whether the file is in a `crds` folder of the chart or a subchart, and so is no template.
pub(super) fn is_in_crds(source: &str) -> bool {
    source.split('/').find(|part| matches!(*part, "crds" | "templates")) == Some("crds")
        && !source.contains("/templates/")
}

/// Has each manifest point to its template.
pub(super) fn with_templates(mut manifests: Vec<Manifest>, chart: &Path) -> Vec<Manifest> {
    let sources = sources(&manifests);
    let mut last: Option<Arc<Template>> = None;
    for (manifest, source) in manifests.iter_mut().zip(sources) {
        // The first part is the chart's name, which need not be that of its folder.
        let Some(path) = source.and_then(|source| Some(chart.join(source.split_once('/')?.1))) else { continue };
        let file = path.display().to_string();
        last = last.filter(|template| template.file == file).or_else(|| {
            Some(Arc::new(Template { file: file.into(), text: fs::read_to_string(&path).unwrap_or_default() }))
        });
        manifest.template.clone_from(&last);
    }
    manifests
}

/// Writes a chart that renders to these objects, and has the others in `crds`.
pub(super) fn write(folder: &Path, templates: &[&Value], definitions: &[&Value]) -> Result<(), Error> {
    let write = |path: String, text: String| {
        let path = folder.join(path);
        fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(&path, text)).map_err(Error::at(path))
    };
    write("Chart.yaml".into(), tree!({"apiVersion": "v2", "name": "manifests", "version": "1.0.0"}).to_string())?;
    for (index, object) in templates.iter().enumerate() {
        // In JSON two braces open only inside a string, where an escape keeps them from starting an action.
        write(format!("templates/{index:06}.yaml"), to_go_string(object).replace("{{", r"{\u007b"))?;
    }
    for (index, definition) in definitions.iter().enumerate() {
        write(format!("crds/{index:06}.yaml"), to_go_string(definition))?;
    }
    Ok(())
}
