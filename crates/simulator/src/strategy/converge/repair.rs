//! Something that was carried over from live may not be able to stay beside what is wanted, as `rollingUpdate` cannot
//! beside `type: Recreate`. The server says where, and dry runs find the least that must go.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use reconcile_sim_apiserver::{Object, Status, Verb};
use reconcile_sim_tree::{FieldPath, Step, Value};

use crate::fields::{Difference, Node, judged};
use crate::strategy::{Client, SendOptions};

const MOST_FIELDS_TRIED: usize = 12;

/// `merged` or the most of it that the server accepts, and what the server would store.
pub(super) fn until_accepted(client: &mut dyn Client, merged: &Value, wanted: Node) -> Result<(Value, Object), Status> {
    let mut try_without = |dropped: &BTreeSet<FieldPath>| {
        let object = without(wanted.with(merged), dropped, &mut FieldPath::default());
        client
            .send(Verb::Update, object.clone(), SendOptions { dry_run: true, ..SendOptions::default() })
            .map(|preview| (object, preview))
    };
    let mut dropped = BTreeSet::new();
    let refusal = match try_without(&dropped) {
        Err(refusal) if refusal.code == 422 => refusal,
        outcome => return outcome,
    };

    let candidates = removable_fields(merged, wanted, &refusal);
    if candidates.is_empty() {
        return Err(refusal);
    }
    let was_refused_before = |field: &String| refusal.causes.iter().any(|cause| cause.field == *field);
    for (index, candidate) in candidates.iter().enumerate() {
        dropped.insert(candidate.clone());
        let mut best = match try_without(&dropped) {
            Ok(accepted) => accepted,
            Err(other) => {
                // A new complaint means that this one has to stay.
                if other.causes.iter().any(|cause| !was_refused_before(&cause.field)) {
                    dropped.remove(candidate);
                }
                continue;
            }
        };
        // Those that went before it may not have had to, so each is offered back.
        for earlier in &candidates[..index] {
            if !dropped.remove(earlier) {
                continue;
            }
            if let Ok(fuller) = try_without(&dropped) {
                best = fuller;
            } else {
                dropped.insert(earlier.clone());
            }
        }
        return Ok(best);
    }
    // Asked once more, so that the last refusal on record is about what was wanted and not about a guess.
    try_without(&BTreeSet::new())
}

/// What `merged` has beyond what is wanted, nearest to a field that the server complained of first.
fn removable_fields(merged: &Value, wanted: Node, refusal: &Status) -> Vec<FieldPath> {
    let nearness = |path: &FieldPath| {
        let shared = |field: &str| {
            let names = field.split('.').map(|name| name.split('[').next().unwrap_or_default());
            names.zip(path.iter().filter_map(Step::field)).take_while(|(a, b)| a == b).count()
        };
        refusal.causes.iter().map(|cause| shared(&cause.field)).max().unwrap_or(0)
    };
    let mut surplus = Vec::new();
    wanted.differences(&judged(merged), &mut |path, difference| {
        if matches!(difference, Difference::Value(wanted, _) if !wanted.exists()) && nearness(path) > 0 {
            surplus.push(path.clone());
        }
    });
    surplus.sort_by_cached_key(|path| (Reverse(nearness(path)), path.len()));
    surplus.truncate(MOST_FIELDS_TRIED);
    surplus
}

fn without(node: Node, dropped: &BTreeSet<FieldPath>, path: &mut FieldPath) -> Value {
    if !dropped.iter().any(|gone| gone.starts_with(path)) {
        return node.value.clone();
    }
    let mut kept = if node.value.is_map() { Value::EMPTY_MAP } else { Value::Null };
    for (step, child) in node.children() {
        path.push(step.clone());
        match step {
            _ if dropped.contains(path) => {}
            Step::Field(name) => kept.make_map().insert(name, without(child, dropped, path)),
            _ => kept.make_list().push(without(child, dropped, path)),
        }
        path.pop();
    }
    kept
}
