//! The order of histories: many fields at once before few, and what the sample sets before what it does not.

use std::collections::HashSet;

use fastrand::Rng;

use super::edit::Action::{self, *};
use super::schema::{Form, Node, Role, Schema};

/// The most leaves in one batch.
const BATCH: usize = 60;

/// The most keys that lead to a block or a switch that is tried early.
const SHALLOW: usize = 3;

/// Endings of the names of fields.
const PASSED_ON: [&str; 5] = ["annotations", "labels", "nodeselector", "storageclassname", "tolerations"];

/// Each is the actions of one history, a version to an action.
const SHAPES: [&[Action]; 14] = [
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
    &[Change, Restore],
];

/// One history: for each version, an action and the nodes that it is made on.
pub(super) type Turn = Vec<(Action, Vec<usize>)>;

/// Every history that comes before the random ones.
pub(super) fn turns(schema: &Schema) -> Vec<Turn> {
    let nodes = &schema.nodes;
    let mut turns = Vec::new();
    let batched = |index: &usize| matches!(nodes[*index].role, Role::Plain | Role::ItemName);

    // Operators pass these on to their children, so that they seldom refuse them and often forget them.
    let is_passed_on = |node: &Node| {
        let name = node.name().to_lowercase();
        node.keys.len() <= SHALLOW + 1 && PASSED_ON.iter().any(|ending| name.ends_with(ending))
    };
    let passed_on: Vec<usize> =
        (0..nodes.len()).filter(batched).filter(|&index| is_passed_on(&nodes[index])).take(BATCH).collect();
    let first_shapes: [&[Action]; 3] = [&[Set], &[Set, RemoveOne], &[Set, Restore]];
    turns.extend(first_shapes.map(|shape| turn(schema, shape, &passed_on)));

    let in_sample: Vec<usize> =
        (0..nodes.len()).filter(batched).filter(|&index| nodes[index].in_sample || nodes[index].is_defaulted).collect();
    // An operator may count on a first item.
    let lists: Vec<usize> =
        (0..nodes.len()).filter(|&it| nodes[it].in_sample && nodes[it].form == Form::List).collect();
    turns.push(turn(schema, &[Zero], &lists));
    turns.extend(SHAPES.map(|shape| turn(schema, shape, &in_sample)));

    // An operator may count on a field that a block does not require, and on what one switch needs of the rest.
    let all_of = |roles: &[Role]| -> Vec<usize> {
        (0..nodes.len())
            .filter(|&index| roles.contains(&nodes[index].role) && nodes[index].keys.len() <= SHALLOW)
            .collect()
    };
    let (blocks, switches) = (all_of(&[Role::Plain, Role::Reference]), all_of(&[Role::Switch]));
    for depth in 2..=SHALLOW {
        let level: Vec<usize> = blocks.iter().copied().filter(|&index| nodes[index].keys.len() == depth).collect();
        turns.push(turn(schema, &[AddBlock], &level));
    }
    let switch_shapes: [&[Action]; 3] = [&[Change, Restore], &[Set, Restore], &[Set, Change]];
    turns.extend(switch_shapes.map(|shape| turn(schema, shape, &switches)));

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
            SpellDefault | AddBlock => !node.in_sample,
            Change if node.is_defaulted => true,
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
