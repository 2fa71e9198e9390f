//! Reads the OpenAPI v3 documents that a user saved from a cluster.

use std::path::Path;

use reconcile_sim_apiserver::Kubernetes;
use reconcile_sim_tree::Value;

use crate::Diagnostic;
use crate::source::{Source, files_at};

/// `base`, with the types in the files of a folder.
pub fn with_openapi(base: Kubernetes, folder: &Path) -> Result<Kubernetes, Diagnostic> {
    let documents = files_at(folder)?.iter().map(|file| document(file)).collect::<Result<Vec<_>, _>>()?;
    base.with_openapi(&documents).map_err(|cause| Diagnostic::new(folder.display(), None, cause))
}

fn document(file: &Path) -> Result<Value, Diagnostic> {
    let source = Source::read(file)?;
    let found = match source.documents.as_slice() {
        [] => "the file is empty",
        [only] if only.value["openapi"].str().starts_with("3.") => return Ok(only.value.clone()),
        [only] if only.value["swagger"].is_set() => "this is OpenAPI v2",
        [only] if only.value["paths"].is_map() => "this is only the index",
        _ => "this is not an OpenAPI v3 document",
    };
    let cause = format!("{found}; save each API version as in `kubectl get --raw /openapi/v3/apis/apps/v1`");
    Err(Diagnostic::new(file.display(), None, cause))
}
