//! Asks the git program how some files changed.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use crate::Diagnostic;
use crate::source::is_manifest_name;

/// What one commit did to one file.
pub(super) struct Change {
    pub(super) commit: String,
    /// The file's name in that commit.
    pub(super) name: String,
    /// Its content afterwards, unless it was deleted.
    pub(super) blob: Option<String>,
}

/// The repository that holds a file or a folder.
pub(super) struct Git<'a>(pub(super) &'a Path);

impl Git<'_> {
    /// The commits that the current branch has been at, oldest first.
    pub(super) fn commits(&self) -> Result<Vec<String>, Diagnostic> {
        let listed = self.run(&["rev-list", "--first-parent", "--reverse", "HEAD", "--"], None)?;
        Ok(String::from_utf8_lossy(&listed).lines().map(Into::into).collect())
    }

    /// Newest first. A file is followed through renames, and a folder means its manifests, without subfolders.
    pub(super) fn changes(&self) -> Result<Vec<Change>, Diagnostic> {
        let is_folder = self.0.is_dir();
        let log = ["log", "--first-parent", "-m", "--root", "--raw", "--no-abbrev", "--no-show-signature", "-z"];
        let (tracking, name) = match is_folder {
            true => (["--no-renames", "--relative"], Some(OsStr::new("."))),
            false => (["--follow", "--no-relative"], self.0.file_name()),
        };
        let listed = self.run(&[&log[..], &tracking, &["--no-color", "--format=%H", "--"]].concat(), name)?;
        let mut changes = parse_log(&String::from_utf8_lossy(&listed));
        changes.retain(|change| !is_folder || (!change.name.contains('/') && is_manifest_name(change.name.as_ref())));
        if changes.is_empty() {
            return Err(self.error("git has no commit of a manifest at this path"));
        }
        Ok(changes)
    }

    pub(super) fn content(&self, blob: &str) -> Result<Vec<u8>, Diagnostic> {
        self.run(&["cat-file", "blob", blob], None)
    }

    pub(super) fn error(&self, cause: impl Into<String>) -> Diagnostic {
        Diagnostic::new(self.0.display(), None, cause)
    }

    fn run(&self, arguments: &[&str], name: Option<&OsStr>) -> Result<Vec<u8>, Diagnostic> {
        let folder = if self.0.is_dir() { self.0 } else { self.0.parent().unwrap_or(self.0) };
        let mut git = Command::new("git");
        git.arg("-C").arg(folder).arg("--literal-pathspecs").args(arguments).args(name);
        let output = git.output().map_err(|error| self.error(format!("git cannot be run: {error}")))?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let complaint = String::from_utf8_lossy(&output.stderr);
        Err(self.error(format!("git cannot give its history: {}", complaint.lines().next().unwrap_or_default())))
    }
}

/// After each commit's id come its changes: `:MODE MODE BLOB BLOB STATUS`, then one name, or two for a rename or copy.
fn parse_log(log: &str) -> Vec<Change> {
    let mut fields = log.split('\0');
    let mut commit = "";
    let mut changes = Vec::new();
    while let Some(field) = fields.next().map(str::trim_start) {
        let [_, _, _, blob, status] = *field.split(' ').collect::<Vec<_>>() else {
            commit = field;
            continue;
        };
        if status.starts_with(['R', 'C']) {
            fields.next();
        }
        let name = fields.next().unwrap_or_default();
        changes.push(Change { commit: commit.into(), name: name.into(), blob: (status != "D").then(|| blob.into()) });
    }
    changes
}
