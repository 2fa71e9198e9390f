//! Building a kustomization with the user's own kustomize.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::manifests::{field_to_build, folder_of, is_kustomization};
use crate::Diagnostic;
use crate::source::Source;

const FILE_NAMES: [&str; 2] = ["kustomization.yaml", "kustomization.yml"];

/// The programs and their subcommands, in the order in which they are tried. kubebuilder's Makefile pins the first.
const BUILDERS: [(&str, &str); 3] = [("bin/kustomize", "build"), ("kustomize", "build"), ("kubectl", "kustomize")];

/// The kustomization that `path` is or holds.
pub(super) fn file_at(path: &Path) -> Option<PathBuf> {
    if path.is_dir() {
        FILE_NAMES.iter().map(|name| path.join(name)).find(|file| file.is_file())
    } else {
        FILE_NAMES.iter().any(|name| path.ends_with(name)).then(|| path.to_owned())
    }
}

/// The folder to build, if `path` is a kustomization, or holds one, that does more than list some of the files in `read`.
pub(super) fn folder_to_build(path: &Path, read: &[PathBuf]) -> Result<Option<PathBuf>, Diagnostic> {
    let Some(file) = file_at(path) else { return Ok(None) };
    let source = Source::read(&file)?;
    let folder = folder_of(&file);
    let must_be_built = source.documents.iter().any(|document| {
        is_kustomization(&source, &document.value) && field_to_build(&document.value, folder, read).is_some()
    });
    Ok(must_be_built.then(|| folder.to_owned()))
}

/// The builder's own messages go to standard error.
pub(super) fn build(folder: &Path) -> Result<Source, Diagnostic> {
    let failure = |cause: String| Diagnostic::new(folder.display(), None, cause);
    // A bare relative path could be taken for a flag, or for a repository to clone.
    let argument = Path::new(".").join(folder);
    for (program, subcommand) in BUILDERS {
        let mut command = Command::new(program);
        command.arg(subcommand).arg(&argument).stdin(Stdio::null()).stderr(Stdio::inherit());
        let output = match command.output() {
            Ok(output) => output,
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            Err(error) => return Err(failure(format!("cannot start {program}: {error}"))),
        };
        if !output.status.success() {
            return Err(failure(format!("`{program} {subcommand}` failed ({})", output.status)));
        }
        return Source::parse(&format!("<{program} {subcommand} {}>", folder.display()), &output.stdout);
    }
    Err(failure(
        "this kustomization must be built, and there is no bin/kustomize here, nor kustomize or kubectl on PATH; \
         install one, or run `make kustomize` in a kubebuilder project"
            .into(),
    ))
}
