//! The order of histories: many fields at once before few, and what the sample sets before what it does not.

use std::collections::HashSet;

use fastrand::Rng;

use super::edit::Action::{self, *};
use super::schema::{Node, Role, Schema};

/// The most leaves in one batch.
const BATCH: usize = 60;

/// Each is the actions of one history, a version to an action.
const SHAPES: [&[Action]; 13] = [
    &[Change],
    &[Set, RemoveOne],
    &[Set, Restore],
    &[Set, Change],
    &[Set, Respell],
    &[Set],
    &[RemoveOne],
    &[Set, RemoveLeaf],
    &[Set, RemoveBlock],
    &[Set, Rename],
    &[Set, Reorder],
    &[Set, Zero],
    &[SpellDefault],
];

/// One history: for each version, an action and the nodes that it is made on.
pub(super) type Turn = Vec<(Action, Vec<usize>)>;

/// Every history that comes before the random ones.
pub(super) fn turns(schema: &Schema) -> Vec<Turn> {
    let nodes = &schema.nodes;
    let mut turns = Vec::new();
    let batched = |index: &usize| matches!(nodes[*index].role, Role::Plain | Role::ItemName);

    let in_sample: Vec<usize> = (0..nodes.len()).filter(batched).filter(|&index| nodes[index].in_sample).collect();
    turns.extend(SHAPES.map(|shape| turn(schema, shape, &in_sample)));

    // Shallow fields are the likeliest to be used, so they fill the first batches.
    let mut all: Vec<usize> = (0..nodes.len()).filter(batched).collect();
    all.sort_by_key(|&index| nodes[index].keys.len());
    let batches = batches(schema, &all);
    for shape in SHAPES {
        turns.extend(batches.iter().map(|batch| turn(schema, shape, batch)));
    }

    let mut roots: Vec<usize> = (0..nodes.len()).collect();
    roots.retain(|&index| nodes[index].parent.is_some() || nodes[index].is_leaf());
    let rank = |index: &usize| (nodes[*index].keys.len(), !nodes[*index].in_sample);
    roots.sort_by_key(rank);
    for level in roots.chunk_by(|a, b| rank(a) == rank(b)) {
        let groups: Vec<Vec<usize>> = level.iter().map(|&root| group_under(schema, root)).collect();
        for shape in SHAPES {
            turns.extend(groups.iter().map(|group| turn(schema, shape, group)));
        }
        for &root in level {
            if matches!(nodes[root].role, Role::Switch | Role::Pause) {
                turns.push(turn(schema, &[Change, Restore], &[root]));
            }
        }
    }

    let mut seen = HashSet::new();
    turns.retain(|turn| !turn.is_empty() && seen.insert(turn.clone()));
    turns
}

/// Up to three random actions on a few random fields and blocks.
pub(super) fn random_turn(schema: &Schema, rng: &mut Rng) -> Turn {
    let mut group = Vec::new();
    for _ in 0..rng.usize(1..=8) {
        let Some(root) = rng.choice(0..schema.nodes.len()) else { break };
        if schema.nodes[root].role != Role::Reference {
            group.extend(group_under(schema, root).into_iter().take(BATCH));
        }
    }
    group.sort_unstable();
    group.dedup();
    let mut shape = vec![Set];
    for _ in 0..rng.usize(1..=2) {
        shape.extend(rng.choice([
            Set,
            Change,
            Change,
            Respell,
            RemoveOne,
            RemoveLeaf,
            RemoveBlock,
            Rename,
            Reorder,
            Zero,
        ]));
    }
    let mut steps = Vec::new();
    for action in shape {
        let mut nodes = suited(schema, action, &group);
        nodes.retain(|&index| schema.nodes[index].role != Role::Pause && rng.u8(..4) != 0);
        steps.push((action, nodes));
    }
    steps
}

fn batches(schema: &Schema, nodes: &[usize]) -> Vec<Vec<usize>> {
    let mut batches = Vec::new();
    let mut batch = Vec::new();
    let mut leaves = 0;
    for &index in nodes {
        if leaves == BATCH {
            batches.push(std::mem::take(&mut batch));
            leaves = 0;
        }
        batch.push(index);
        leaves += usize::from(schema.nodes[index].is_leaf());
    }
    batches.push(batch);
    batches
}

/// A node, and those under it that hide no others.
fn group_under(schema: &Schema, root: usize) -> Vec<usize> {
    let node = &schema.nodes[root];
    let belongs = |role| role == node.role || matches!(role, Role::Plain | Role::ItemName);
    node.subtree.clone().filter(|&index| belongs(schema.nodes[index].role)).collect()
}

fn suited(schema: &Schema, action: Action, group: &[usize]) -> Vec<usize> {
    group.iter().copied().filter(|&index| action.suits(&schema.nodes[index])).collect()
}

/// Empty if the last action of the shape has nothing to work on.
fn turn(schema: &Schema, shape: &[Action], group: &[usize]) -> Turn {
    let ends_as_sample = shape.last() == Some(&Restore);
    let mut steps = Turn::new();
    for &action in shape {
        let has_effect = |node: &Node| match action {
            // An item that is added to a list lacks the fields that the sample's items have.
            Set => !node.in_sample || node.is_collection() || node.path.contains("[*]"),
            SpellDefault => !node.in_sample,
            _ => node.in_sample || shape[0] == Set,
        };
        let mut nodes = suited(schema, action, group);
        nodes.retain(|&index| {
            let node = &schema.nodes[index];
            has_effect(node) && (node.role != Role::Pause || ends_as_sample)
        });
        if action == Restore && !steps.is_empty() {
            steps.push((action, Vec::new()));
        } else if !nodes.is_empty() {
            steps.push((action, nodes));
        } else if action != Set {
            return Turn::new();
        }
    }
    // Removing the one leaf that was just set is the same history as restoring the sample.
    if let ([Set, RemoveLeaf], &[only]) = (shape, group)
        && !schema.nodes[only].in_sample
        && schema.nodes[only].keys.len() <= 2
    {
        return Turn::new();
    }
    steps
}
