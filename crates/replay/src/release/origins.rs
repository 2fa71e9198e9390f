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
    /// The start of what stands there, unless that may be a Secret's.
    pub text: Option<Text>,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// Each object's manifests, with the events that deploy them.
#[derive(Debug, Clone, Default)]
pub struct Origins {
    manifests: BTreeMap<ObjectId, Vec<(usize, Manifest)>>,
    /// The start of a file's name, and what the user knows that by.
    alias: Option<(String, String)>,
}

impl Origins {
    /// Events come in their order.
    pub fn add<'a>(&mut self, event: usize, manifests: impl IntoIterator<Item = &'a Manifest>) {
        for manifest in manifests {
            self.manifests.entry(Target::of(&manifest.value).id()).or_default().push((event, manifest.clone()));
        }
    }

    /// Has `shown` stand for `real` in the names of files.
    pub fn set_alias(&mut self, real: String, shown: String) {
        self.alias = Some((real, shown));
    }

    /// Where a field is written, as of an event. One that has been removed is found in the last release that had it,
    /// and one that none had is placed at the nearest field above it.
    pub fn locate(&self, object: &Target, event: usize, path: &[Step]) -> Option<Location> {
        let deployed = || self.manifests.get(&object.id()).into_iter().flatten().rev().filter(|(at, _)| *at <= event);
        let (_, manifest) = deployed().find(|(_, manifest)| manifest.spells_out(path)).or_else(|| deployed().next())?;
        let mut location = manifest.locate(path);
        if let Some((real, shown)) = &self.alias {
            location.file = location.file.replace(real, shown).into();
        }
        Some(location)
    }
}
