//! Finding an item of a long keyed list without a search. The judge follows a path for each item that differs, which
//! would otherwise take time by the square of the list's length.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use reconcile_sim_apiserver::schema::{ListType, Type};
use reconcile_sim_tree::{Step, Value};

use super::Node;

const SHORTEST: usize = 32;
/// Enough for each stage of one write, and the objects that it is compared with.
const REMEMBERED: usize = 16;

struct Index {
    /// While these are held, no other list or type can have their address.
    list: Value,
    ty: Arc<ListType>,
    positions: HashMap<Step, usize>,
}

thread_local! {
    static RECENT: RefCell<VecDeque<Index>> = const { RefCell::new(VecDeque::new()) };
}

/// Where the item is, if it is there at all. There is no answer for anything but a long keyed list.
pub(super) fn position(node: Node, step: &Step) -> Option<Option<usize>> {
    let (Type::List(ty), Step::Key(_) | Step::Repeat(..) | Step::Item(_)) = (node.ty, step) else { return None };
    if node.value.items().len() < SHORTEST {
        return None;
    }
    RECENT.with_borrow_mut(|recent| {
        let known = recent.iter().position(|index| index.list.is_same(node.value) && Arc::ptr_eq(&index.ty, ty));
        let index = known.and_then(|at| recent.remove(at)).unwrap_or_else(|| Index::of(node, ty));
        // A step that was made under another schema names its item by other keys.
        let applies = index.positions.keys().next().is_some_and(|own| is_alike(own, step));
        let found = applies.then(|| index.positions.get(step).copied());
        recent.truncate(REMEMBERED);
        recent.push_front(index);
        found
    })
}

impl Index {
    /// It is empty unless every item has the same keys, since a step with fewer may match more than one.
    fn of(node: Node, ty: &Arc<ListType>) -> Self {
        let steps: Vec<_> = node.children().into_iter().map(|(step, _)| step).collect();
        let is_regular = steps.len() == node.value.items().len() && steps.iter().all(|step| is_alike(step, &steps[0]));
        let positions = steps.into_iter().zip(0..).filter(|_| is_regular).collect();
        Self { list: node.value.clone(), ty: Arc::clone(ty), positions }
    }
}

fn is_alike(a: &Step, b: &Step) -> bool {
    match (a, b) {
        (Step::Key(a) | Step::Repeat(a, _), Step::Key(b) | Step::Repeat(b, _)) => {
            a.entries().iter().map(|(name, _)| name).eq(b.entries().iter().map(|(name, _)| name))
        }
        _ => matches!((a, b), (Step::Item(_), Step::Item(_))),
    }
}

#[cfg(test)]
mod tests {
    use reconcile_sim_apiserver::Catalog;
    use reconcile_sim_tree::tree;

    use super::*;

    #[test]
    fn the_index_agrees_with_a_search() {
        let (catalog, mut random) = (Catalog::built_in(), fastrand::Rng::with_seed(1));
        let pod = &catalog.find("v1", "Pod").unwrap().ty;
        let container = pod.at("spec.containers").item();
        let types = [container.at("env"), container.at("ports"), container.at("args"), pod.at("metadata.finalizers")];
        let mut indexed = 0;
        for round in 0..100 {
            // Every second round has one shape of item, and the others a mix.
            let shapes = if round % 2 == 0 { round % 5..round % 5 + 1 } else { 0..5 };
            let mut list = || {
                let item = |_| match (random.i32(0..40), random.u8(shapes.clone())) {
                    (number, 0) => tree!(number.to_string()),
                    (number, 1) => tree!({"containerPort": number}),
                    (number, 2) => tree!({"containerPort": number, "protocol": "TCP", "name": "a"}),
                    (number, _) => tree!({"name": number.to_string()}),
                };
                Value::list((0..2 * SHORTEST).map(item))
            };
            let (value, other) = (&list(), &list());
            let steps = types.iter().flat_map(|ty| Node { value: other, ty }.children()).map(|(step, _)| step);
            for (step, ty) in steps.flat_map(|step| types.map(|ty| (step.clone(), ty))) {
                let node = Node { value, ty };
                assert_eq!(node.child(&step).value, node.search(&step).value, "{step:?} in {value}");
                indexed += usize::from(position(node, &step).flatten().is_some());
            }
        }
        assert!(indexed > 1000, "the index answered only {indexed} times");
    }
}
