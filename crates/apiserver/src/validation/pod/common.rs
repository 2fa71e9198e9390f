//! What the checks of a pod's parts share.
//!
//! Upstream:
//! - `pkg/apis/core/validation`: `validatePathNoBacksteps`, `validateLocalDescendingPath`

use reconcile_sim_tree::Value;

use crate::validation::field::At;
use crate::validation::names;

/// What holds the spec, since a few rules differ.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Holder<'a> {
    Pod,
    Template,
    /// With its claim templates, which containers mount as volumes.
    StatefulSet(&'a [Value]),
}

/// Visits the containers and the init containers.
pub(super) fn each_container(spec: At, mut visit: impl FnMut(At)) {
    for list in ["containers", "initContainers"] {
        spec.field(list).each().for_each(&mut visit);
    }
}

pub(super) fn no_backsteps(path: &str) -> Result<(), &'static str> {
    names::ensure(path.split('/').all(|part| part != ".."), "must not contain '..'")
}

pub(super) fn descending_path(path: &str) -> Result<(), &'static str> {
    names::ensure(!path.starts_with('/'), "must be a relative path").and(no_backsteps(path))
}
