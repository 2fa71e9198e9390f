//! Waking an operator with a change that means nothing. Most write only when woken, so one that always writes would
//! otherwise look clean.

use reconcile_sim_apiserver::{Request, Target, Verb};
use reconcile_sim_tree::tree;

use crate::SETUP;

/// The field manager of an operator's inputs.
pub const USER: &str = "user";

/// As many as it takes for a write on each to be a finding.
pub const NUDGES: usize = super::streak::REPEATS;

/// Whether an input is one that an operator may watch, and no part of how it is installed.
pub fn is_nudged(input: &Target) -> bool {
    !matches!(input.group(), "apiextensions.k8s.io" | "admissionregistration.k8s.io")
}

/// The write that wakes the operator for this time.
pub fn nudge(input: Target, number: usize) -> Request {
    let patch = tree!({"metadata": {"annotations": {"reconcile-sim/nudge": number.to_string()}}});
    Request::new(Verb::MergePatch, input, SETUP, patch)
}
