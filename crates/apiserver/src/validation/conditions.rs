//! The standard type of a status's conditions.
//!
//! Upstream:
//! - `k8s.io/apimachinery/pkg/apis/meta/v1/validation`: `ValidateConditions`

use std::collections::BTreeSet;

use super::field::At;
use super::names;
use crate::features::Feature;

pub(super) fn conditions(list: At) {
    let (mut seen, is_exact) = (BTreeSet::new(), list.server_has(Feature::ExactFaultPaths));
    for condition in list.each() {
        let is_judged = |field| !is_exact || condition.field(field).required().is_some();
        if is_judged("type") {
            condition.field("type").is(names::qualified_name);
        }
        let place = if is_exact { condition.holding(&condition["type"]) } else { condition.field("type") };
        place.unique(&mut seen);
        if is_judged("status") {
            condition.field("status").one_of(&["True", "False", "Unknown"]);
        }
        condition.field("observedGeneration").not_negative();
        condition.field("lastTransitionTime").required();
        condition.field("reason").required();
    }
}
