//! A `LabelSelector`.
//!
//! Upstream:
//! - `k8s.io/apimachinery/pkg/apis/meta/v1/validation`: `ValidateLabelSelector`, `ValidateLabelSelectorRequirement`

use super::field::At;
use super::{metadata, names};

pub(super) fn label_selector(selector: At) {
    metadata::labels(selector.field("matchLabels"));
    for expression in selector.field("matchExpressions").each() {
        let values = expression.field("values");
        match (expression["operator"].str(), values.is_zero()) {
            ("In" | "NotIn", true) => values.missing("must be specified when `operator` is 'In' or 'NotIn'"),
            ("Exists" | "DoesNotExist", false) => {
                values.forbidden("may not be specified when `operator` is 'Exists' or 'DoesNotExist'")
            }
            ("In" | "NotIn" | "Exists" | "DoesNotExist", _) => {}
            _ => expression.field("operator").invalid("must be In, NotIn, Exists or DoesNotExist"),
        }
        expression.field("key").is(names::qualified_name);
        values.each().for_each(|value| value.is(names::label_value));
    }
}
