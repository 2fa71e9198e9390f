//! The objects that a deploy tool finds at a path, as they are written. The server decides whether they are valid.

use std::fs;
use std::path::{Path, PathBuf};

use super::manifests::{self, Manifest, folder_of, listed_files};
use super::{Release, kustomize};
use crate::Diagnostic;
use crate::source::{Source, is_manifest_name, unreadable};

/// What a tool does with the subfolders of a folder that has no kustomization.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Subfolders {
    Read,
    Skip,
}

/// What was read. There may be no object.
#[derive(Debug, Default)]
pub struct Contents {
    /// In the order in which they are written.
    pub manifests: Vec<Manifest>,
    /// The subfolders that hold manifests, and were skipped.
    pub unread: Vec<PathBuf>,
    /// What may not mean what its author thinks.
    pub warnings: Vec<Diagnostic>,
}

impl Contents {
    /// Reads a file, a folder, a kustomization, or standard input for `-`.
    pub fn read(path: &Path, subfolders: Subfolders) -> Result<Self, Diagnostic> {
        let (mut sources, mut unread) = (Vec::new(), Vec::new());
        if path == "-" {
            sources = Release::read(path)?.sources;
        } else {
            collect(path, subfolders, &mut sources, &mut unread)?;
        }
        Ok(Self { unread, ..Self::of(sources)? })
    }

    /// Reads a tool's output, which messages will call `name`.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self, Diagnostic> {
        Self::of(vec![Source::parse(name, bytes)?])
    }

    fn of(sources: Vec<Source>) -> Result<Self, Diagnostic> {
        let mut warnings = Vec::new();
        let manifests = manifests::of_any(&Release::of(sources), &mut warnings)?;
        Ok(Self { manifests, unread: Vec::new(), warnings })
    }
}

fn collect(
    path: &Path,
    subfolders: Subfolders,
    sources: &mut Vec<Source>,
    unread: &mut Vec<PathBuf>,
) -> Result<(), Diagnostic> {
    if let Some(file) = kustomize::file_at(path) {
        sources.extend(of_kustomization(&file)?);
    } else if path.is_dir() {
        for entry in entries(path)? {
            if !entry.is_dir() || subfolders == Subfolders::Read {
                collect(&entry, subfolders, sources, unread)?;
            } else if holds_manifests(&entry)? {
                unread.push(entry);
            }
        }
    } else {
        sources.push(Source::read(path)?);
    }
    Ok(())
}

/// One that only lists files needs no kustomize, and findings can then point into those files.
fn of_kustomization(file: &Path) -> Result<Vec<Source>, Diagnostic> {
    let mut listed = Vec::new();
    for document in &Source::read(file)?.documents {
        listed.extend(listed_files(&document.value, folder_of(file)).into_iter().filter(|it| it.is_file()));
    }
    match kustomize::folder_to_build(file, &listed)? {
        Some(folder) => Ok(vec![kustomize::build(&folder)?]),
        None => listed.iter().map(|file| Source::read(file)).collect(),
    }
}

/// A folder's manifest files and subfolders, by name. What is hidden is left out, and so is a link to a folder.
fn entries(folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let listed = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut entries: Vec<PathBuf> = listed.map_err(|error| unreadable(folder, &error))?;
    let is_hidden = |entry: &Path| entry.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    entries.retain(|entry| {
        !is_hidden(entry) && if entry.is_dir() { !entry.is_symlink() } else { is_manifest_name(entry) }
    });
    entries.sort();
    Ok(entries)
}

fn holds_manifests(folder: &Path) -> Result<bool, Diagnostic> {
    for entry in entries(folder)? {
        if !entry.is_dir() || holds_manifests(&entry)? {
            return Ok(true);
        }
    }
    Ok(false)
}
