//! The files of a git revision, in a temporary folder. The work tree and its index stay as they are.

use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::{Error, private_folder};

pub(crate) struct Base {
    /// As the user spelled it.
    pub(crate) revision: String,
    repository: PathBuf,
    folder: TempDir,
}

impl Base {
    /// That of the repository which holds `path`, or held it.
    pub(crate) fn open(revision: &str, path: &Path) -> Result<Self, Error> {
        let path = resolved(path)?;
        let repository = path.ancestors().find(|folder| folder.is_dir()).unwrap_or(&path).to_owned();
        let mut base = Self { revision: revision.into(), repository, folder: private_folder()? };
        let top = base.git(&["rev-parse", "--show-toplevel"], None, &[])?;
        base.repository = resolved(String::from_utf8_lossy(&top).trim_end_matches('\n').as_ref())?;
        base.git(&["read-tree", "--no-sparse-checkout", "--end-of-options", revision], None, &[])?;
        Ok(base)
    }

    /// What the paths of its files start with, and what a reader is shown in place of that.
    pub(crate) fn alias(&self) -> (String, String) {
        (self.root().join("").display().to_string(), format!("{}:", self.revision))
    }

    /// Where `path` is as of the revision, unless that lacks it or it is outside the repository.
    pub(crate) fn export(&self, path: &Path) -> Result<Option<PathBuf>, Error> {
        let path = resolved(path)?;
        let Ok(relative) = path.strip_prefix(&self.repository) else { return Ok(None) };
        let names = self.git(&["ls-files", "-z", "--"], Some(Path::new(".").join(relative).as_os_str()), &[])?;
        if names.is_empty() {
            return Ok(None);
        }
        let prefix = format!("--prefix={}", self.alias().0);
        self.git(&["checkout-index", "--force", &prefix, "-z", "--stdin"], None, &names)?;
        // A repository may be huge, so the rest of it is written only if it is needed.
        if String::from_utf8_lossy(&names).split_terminator('\0').any(|name| leads_elsewhere(&self.root().join(name))) {
            self.git(&["checkout-index", "--force", &prefix, "--all"], None, &[])?;
        }
        Ok(Some(self.root().join(relative)))
    }

    fn root(&self) -> PathBuf {
        self.folder.path().join("tree")
    }

    fn git(&self, arguments: &[&str], path: Option<&OsStr>, input: &[u8]) -> Result<Vec<u8>, Error> {
        let failure = |why: &str| Error::Setup(format!("--base {}: {why}", self.revision));
        let run = || {
            let mut stdin = tempfile::tempfile_in(self.folder.path())?;
            stdin.write_all(input)?;
            stdin.rewind()?;
            let mut git = Command::new("git");
            git.env("GIT_INDEX_FILE", self.folder.path().join("index")).arg("-C").arg(&self.repository);
            git.args(["-c", "core.splitIndex=false", "--literal-pathspecs"]).args(arguments).args(path);
            git.stdin(Stdio::from(stdin)).output()
        };
        let output = run().map_err(|error| failure(&format!("git cannot be run: {error}")))?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let hint = if arguments[0] == "read-tree" { "; a shallow clone must fetch it first" } else { "" };
        Err(failure(&format!("git says: {}{hint}", String::from_utf8_lossy(&output.stderr).trim())))
    }
}

/// Whether the file is a link, a kustomization, or a chart that depends on another folder.
fn leads_elsewhere(file: &Path) -> bool {
    let names_a_folder = || std::fs::read_to_string(file).is_ok_and(|text| text.contains("file://"));
    file.is_symlink()
        || file.file_stem().is_some_and(|stem| stem == "kustomization")
        || (file.ends_with("Chart.yaml") && names_a_folder())
}

/// The absolute path with no links, as far as it exists.
fn resolved(path: &Path) -> Result<PathBuf, Error> {
    let mut resolved = PathBuf::new();
    for component in std::path::absolute(path).map_err(Error::at(path))?.components() {
        match component {
            Component::ParentDir => _ = resolved.pop(),
            other => resolved.push(other),
        }
        resolved = resolved.canonicalize().unwrap_or(resolved);
    }
    Ok(resolved)
}
