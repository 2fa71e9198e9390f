//! What evaluation costs in the server's units, and a limit on our own work.
//!
//! Upstream:
//! - `k8s.io/apiserver/pkg/cel/library`: `CostEstimator.CallCost`
//! - `github.com/google/cel-go/interpreter`: `CostTracker.costCall`

use std::cell::Cell;

use super::{Error, Outcome, Val, not_modelled};

const PER_EXPRESSION: u64 = 1_000_000;
const PER_REQUEST: u64 = 10_000_000;

/// The server joins lists without copying them, and compares them cheaply, so its units do not bound our time or memory.
const MOST_STEPS: usize = 50_000_000;
const BYTES_PER_STEP: usize = 4;

/// That of one object's rules, or of one binding of a policy.
#[derive(Default)]
pub(crate) struct Budget {
    of_expression: Cell<u64>,
    total: Cell<u64>,
    steps: Cell<usize>,
}

impl Budget {
    /// Runs one expression, which may be needed in the middle of another.
    pub(super) fn expression<T>(&self, run: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
        let outer = self.of_expression.replace(0);
        let outcome = run();
        self.total.set(self.total.get().saturating_add(self.of_expression.replace(outer)));
        if self.is_spent() {
            return Err(Error::TooCostly("validation failed due to running out of cost budget"));
        }
        outcome
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.total.get() > PER_REQUEST
    }

    pub(super) fn charge(&self, cost: u64) -> Outcome<()> {
        self.of_expression.set(self.of_expression.get().saturating_add(cost));
        if self.of_expression.get() > PER_EXPRESSION {
            return Err(Error::TooCostly("operation cancelled: actual cost limit exceeded"));
        }
        Ok(())
    }

    pub(super) fn work(&self, steps: usize) -> Outcome<()> {
        self.steps.set(self.steps.get().saturating_add(steps));
        if self.steps.get() > MOST_STEPS { not_modelled("this much work") } else { Ok(()) }
    }

    pub(super) fn allocate(&self, bytes: usize) -> Outcome<()> {
        self.work(bytes / BYTES_PER_STEP)
    }

    pub(super) fn allocate_items(&self, count: usize) -> Outcome<()> {
        self.allocate(count.saturating_mul(size_of::<Val>()))
    }
}

pub(super) fn scaled(size: u64, factor: f64) -> u64 {
    (size as f64 * factor).ceil() as u64
}

/// One pass over a string.
pub(super) fn reading(length: u64) -> u64 {
    scaled(length, 0.1)
}

pub(super) fn matching(text: u64, pattern: u64) -> u64 {
    reading(text.saturating_add(1)).saturating_mul(scaled(pattern, 0.25))
}

/// The cost of a call, as far as its operands tell. It is charged first, so that a call which is too dear is not made.
pub(super) fn of_call(name: &str, operands: &[Val]) -> u64 {
    let size = |index: usize| operands.get(index).map_or(0, Val::size);
    let is_text = matches!(operands.first(), Some(Val::String(_) | Val::Bytes(_)));
    let building = |items: u64| items.saturating_add(11);
    match (name, operands) {
        ("==" | "!=", _) => reading(size(0).min(size(1))),
        ("<" | "<=" | ">" | ">=", _) if is_text => reading(size(0).min(size(1))),
        ("+", _) if is_text => reading(size(0) + size(1)),
        ("in", [_, Val::List(_)]) => size(1),
        ("contains", _) => reading(size(0)) * reading(size(1)),
        ("matches" | "find" | "findAll", _) => matching(size(0), size(1)),
        ("validate", _) => matching(size(1), 60),
        ("replace" | "split" | "ip.isCanonical", _) => scaled(size(0), 0.2),
        ("bytes", [Val::String(_)]) | ("string", [Val::Bytes(_)]) => reading(size(0)),
        (
            "startsWith"
            | "endsWith"
            | "strings.quote"
            | "format"
            | "url"
            | "lowerAscii"
            | "upperAscii"
            | "substring"
            | "trim"
            | "jsonpatch.escapeKey"
            | "cidr"
            | "isIP"
            | "isCIDR"
            | "ip"
            | "quantity"
            | "isQuantity"
            | "semver"
            | "isSemver",
            _,
        ) => reading(size(0)),
        ("isSorted" | "sum" | "max" | "min" | "indexOf" | "lastIndexOf", [target, ..]) => traversal(target),
        ("join", [Val::List(list), ..]) => scaled(list.items.iter().map(|item| item.size() + size(1)).sum(), 0.2),
        ("sets.contains" | "sets.intersects", _) => 1 + size(0) * size(1),
        ("sets.equivalent", _) => 1 + 2 * size(0) * size(1),
        ("sort" | "distinct", _) => building(2 * size(0) * size(0)),
        ("reverse" | "flatten", _) => building(size(0)),
        ("slice", [_, Val::Int(start), Val::Int(end)]) => building(end.abs_diff(*start).min(size(0))),
        ("lists.range", [Val::Int(count)]) => building((*count).try_into().unwrap_or(0)),
        ("check", _) => 350_000,
        _ => 1,
    }
}

fn traversal(value: &Val) -> u64 {
    let own = |value: &Val| if let Val::String(text) = value { text.len() as u64 / 10 } else { 1 };
    if let Val::List(list) = value { list.items.iter().map(own).sum() } else { own(value) }
}
