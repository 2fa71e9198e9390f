//! What clients asked for, and this server could not give.

use std::collections::BTreeMap;
use std::fmt;

use reconcile_sim_apiserver::{Catalog, Kubernetes, Status};

const MOST_GAPS: usize = 100;
const MAX_GAP_BYTES: usize = 400;

/// One thing that is not served or not modelled.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Gap {
    /// A request, or what the real server would have done.
    pub what: String,
    /// How often it came up.
    pub count: usize,
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.what)?;
        if self.count > 1 { write!(f, " ({} times)", self.count) } else { Ok(()) }
    }
}

#[derive(Default)]
pub(super) struct Gaps(BTreeMap<String, usize>);

/// Whether the refusal may be this server's doing, and not the client's. A message that starts with `not modelled`
/// marks one.
pub(super) fn is_gap(refusal: &Status) -> bool {
    *refusal == Status::not_served() || refusal.message.starts_with("not modelled")
}

/// Names the first version to serve the resource of a URL, if `kubernetes` does not.
pub(super) fn newer_version(kubernetes: Kubernetes, path: &str) -> Option<String> {
    let serves = |version| {
        Catalog::of(version).resources().any(|resource| {
            let rest = path.strip_prefix("/apis/").and_then(|rest| rest.strip_prefix(resource.api_version.as_str()));
            rest.is_some_and(|rest| rest.split('/').any(|part| part == resource.plural))
        })
    };
    let newer = kubernetes.newer().find(|version| serves(*version)).filter(|_| !serves(kubernetes))?;
    Some(format!("; Kubernetes {kubernetes} lacks it, so try --kubernetes {newer}"))
}

impl Gaps {
    pub(super) fn note(&mut self, what: &str) {
        let what = &what[..what.floor_char_boundary(MAX_GAP_BYTES)];
        let has_room = self.0.len() < MOST_GAPS || self.0.contains_key(what);
        *self.0.entry(if has_room { what } else { "others, which are not listed" }.into()).or_default() += 1;
    }

    pub(super) fn to_vec(&self) -> Vec<Gap> {
        self.0.iter().map(|(what, count)| Gap { what: what.clone(), count: *count }).collect()
    }
}
