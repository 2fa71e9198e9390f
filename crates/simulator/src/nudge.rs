//! Waking an operator with a change that means nothing. Most write only when woken, so one that always writes would
//! otherwise look clean.

use reconcile_sim_apiserver::{Request, Target, Verb};
use reconcile_sim_tree::{Value, tree};

use crate::SETUP;

/// How many nudges a run has unless the user says otherwise.
pub const NUDGES: usize = 5;

/// The annotation that a nudge sets.
pub(crate) const ANNOTATION: &str = "reconcile-sim/nudge";

/// Whether an input is one that an operator may watch, and no part of how it is installed.
pub fn is_nudged(input: &Target) -> bool {
    !matches!(input.group(), "apiextensions.k8s.io" | "admissionregistration.k8s.io")
}

/// `value` without the annotation, wherever an operator has copied it to. A copy that is made only at creation is no fault.
pub(crate) fn without_copies(value: &Value) -> Value {
    if value.is_list() {
        return Value::list(value.items().iter().map(without_copies));
    }
    if !value.is_map() {
        return value.clone();
    }
    let entries = value.entries().iter().filter(|(key, _)| key != ANNOTATION).filter_map(|(key, inner)| {
        let kept = without_copies(inner);
        (!kept.is_zero() || inner.is_zero()).then(|| (key.clone(), kept))
    });
    Value::map(entries)
}

/// The write that wakes the operator for this time.
pub fn nudge(input: Target, number: usize) -> Request {
    let patch = tree!({"metadata": {"annotations": {ANNOTATION: number.to_string()}}});
    Request::new(Verb::MergePatch, input, SETUP, patch)
}
