//! The manifest files that a trace's `deploy` events name.

use std::path::Path;

use reconcile_sim_tree::Value;

use crate::diagnostic::{FieldError, each_in};
use crate::kinds::type_name;
use crate::{Contents, Subfolders};

/// The trace's document, with the objects of each event's `files` among its `objects`.
pub(super) fn inlined(document: &Value, trace_file: &Path) -> Result<Value, FieldError> {
    let mut document = document.clone();
    let names_files = |event: &Value| event["type"] == "deploy" && event["files"].is_list();
    if !document["events"].items().iter().any(names_files) {
        return Ok(document);
    }
    each_in("events", document.each_mut("events"), |event| {
        if !names_files(event) || (event["objects"].is_set() && !event["objects"].is_list()) {
            return Ok(());
        }
        let files = event.remove("files").unwrap_or_default();
        let objects = each_in("files", files.items(), |name| read(name, trace_file))?;
        event.make("objects").make_list().extend(objects.concat());
        Ok(())
    })?;
    Ok(document)
}

fn read(name: &Value, trace_file: &Path) -> Result<Vec<Value>, FieldError> {
    let name = name.as_str().ok_or_else(|| FieldError::new(format!("expected a path, found {}", type_name(name))))?;
    let path = trace_file.with_file_name(name);
    let contents = Contents::read(&path, Subfolders::Read).map_err(|error| FieldError::new(error.to_string()))?;
    if contents.manifests.is_empty() {
        return Err(FieldError::new(format!("{} holds no object", path.display())));
    }
    Ok(contents.manifests.into_iter().map(|manifest| manifest.value).collect())
}
