//! From a finding back to the user's file.

use std::collections::BTreeMap;
use std::fmt;

use reconcile_sim_apiserver::{ObjectId, Target};
use reconcile_sim_tree::{Step, Text};

use super::manifests::Manifest;

/// A line of a file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Location {
    /// As the user named it.
    pub file: Text,
    /// Counted from 1.
    pub line: usize,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// Each object's manifests, with the events that deploy them.
#[derive(Debug, Default)]
pub struct Origins(BTreeMap<ObjectId, Vec<(usize, Manifest)>>);

impl Origins {
    pub(super) fn add(&mut self, event: usize, manifests: &[&Manifest]) {
        for manifest in manifests {
            self.0.entry(Target::of(&manifest.value).id()).or_default().push((event, (*manifest).clone()));
        }
    }

    /// Where a field is written, as of an event. One that has been removed is found in the last release that had it,
    /// and one that none had is placed at the nearest field above it.
    pub fn locate(&self, object: &Target, event: usize, path: &[Step]) -> Option<Location> {
        let deployed = || self.0.get(&object.id()).into_iter().flatten().rev().filter(|(at, _)| *at <= event);
        let (_, manifest) = deployed().find(|(_, manifest)| manifest.spells_out(path)).or_else(|| deployed().next())?;
        Some(manifest.locate(path))
    }
}
