//! Whether a schema's rules compile, and whether they can be afforded.
//!
//! Upstream:
//! - `k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel`: `Compile`
//! - `k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation`: `getExpressionCost`,
//!   `TotalCost.ObserveExpressionCost`

use std::cmp::Reverse;

use super::keywords::RULES;
use crate::Cause;
use crate::cel::{self, Declared, Scope, Type};
use crate::validation::expression;
use crate::validation::field::At;

const MAX_RULE_COST: u64 = 10_000_000;
const MAX_SCHEMA_COST: u64 = 100_000_000;
const MOST_BLAMED: usize = 4;

/// What compiling the rules of one schema has found.
#[derive(Default)]
pub(super) struct Compilation {
    faults: Vec<Cause>,
    /// By path.
    costs: Vec<(String, u64)>,
}

/// Where a part of the schema lies.
pub(super) struct Position {
    pub(super) is_root: bool,
    /// Whether it is in a list whose items have no keys, so that an update cannot tell which was which.
    pub(super) has_no_past: bool,
    /// How many values an object can have there, if the schema bounds that.
    pub(super) most_values: Option<u64>,
}

impl Compilation {
    pub(super) fn add(&mut self, schema: At, position: &Position) {
        let Some(rules) = schema.given(RULES) else { return };
        let faults = schema.trial(|| match Declared::of(&schema, position.is_root) {
            Some(declared) => rules.each().for_each(|rule| self.add_rule(rule, &declared, position)),
            None => rules.fail("InternalError", "Internal error: failed to construct type information for the rules"),
        });
        self.faults.extend(faults);
    }

    fn add_rule(&mut self, rule: At, declared: &Declared, position: &Position) {
        let minor = rule.kubernetes().minor();
        let scope = Scope::of_rule(minor, &declared.ty, rule["optionalOldSelf"].is_true());
        let source = rule.field("rule");
        let mut checked = None;
        let compiles = source.passes(|source| checked = expression::check(source, &scope, &[Type::named("bool")]));
        if let Some(checked) = &checked {
            let runs = position.most_values.unwrap_or(declared.most_per_request());
            self.add_cost(source, "rule", checked.most_cost(declared, minor).saturating_mul(runs));
            if let Some(message) = rule.given("messageExpression")
                && let Some(checked) = expression::check(message, &scope, &[Type::named("string")])
            {
                self.add_cost(message, "messageExpression", checked.most_cost(declared, minor));
            }
        }
        // The server learns what a rule uses only from one that compiles.
        let uses_old_self = cel::uses_old_self(source.str().trim()) && compiles;
        if uses_old_self && position.has_no_past {
            source.invalid("oldSelf cannot be used on the uncorrelatable portion of the schema");
        } else if !uses_old_self && rule["optionalOldSelf"].is_set() {
            rule.field("optionalOldSelf").invalid("may not be set if oldSelf is not used in rule");
        }
    }

    fn add_cost(&mut self, source: At, what: &str, cost: u64) {
        if cost > MAX_RULE_COST {
            source.forbidden(excess(&format!("estimated {what} cost"), cost, MAX_RULE_COST));
        }
        self.costs.push((source.to_string(), cost));
    }

    pub(super) fn report(mut self, root: At) {
        root.causes().append(&mut self.faults);
        let total = self.costs.iter().fold(0_u64, |sum, (_, cost)| sum.saturating_add(*cost));
        if total <= MAX_SCHEMA_COST {
            return;
        }
        self.costs.retain(|(_, cost)| *cost >= MAX_SCHEMA_COST / 100);
        self.costs.sort_by_key(|(_, cost)| Reverse(*cost));
        for (path, _) in self.costs.into_iter().take(MOST_BLAMED) {
            let why =
                "Forbidden: contributed to estimated rule cost total exceeding cost limit for entire OpenAPIv3 schema";
            root.causes().push(Cause::new(path, "FieldValueForbidden", why));
        }
        root.forbidden(excess(
            "x-kubernetes-validations estimated rule cost total for entire OpenAPIv3 schema",
            total,
            MAX_SCHEMA_COST,
        ));
    }
}

fn excess(what: &str, cost: u64, limit: u64) -> String {
    let factor = match cost as f64 / limit as f64 {
        factor if factor > 100.0 => "more than 100".into(),
        factor if factor < 1.5 => format!("{factor:.6}"),
        factor => format!("{factor:.1}"),
    };
    format!(
        "{what} exceeds budget by factor of {factor}x (simplify the rule, or give maxItems, maxProperties and maxLength)"
    )
}
