//! Stored objects as people read them: field by field, under the paths that findings use.

use reconcile_sim_apiserver::schema::Type;
use reconcile_sim_tree::{FieldPath, Value};

use crate::fields::{Difference, Node};

/// These move with every change, and say nothing about it.
const BOOKKEEPING: [&str; 3] = ["metadata.managedFields", "metadata.resourceVersion", "metadata.generation"];

/// A field that differs between two versions of an object. For a list in another order, the values are its items' keys.
#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    /// Empty if the object was created or deleted.
    pub path: FieldPath,
    /// Null if it was absent.
    pub old: Value,
    /// Null if it is absent.
    pub new: Value,
}

/// The topmost fields that differ, apart from bookkeeping.
pub fn changes(ty: &Type, before: &Value, after: &Value) -> Vec<Change> {
    let (before, after) = (content(before), content(after));
    let (root, mut changes) = (Node { value: &before, ty }, Vec::new());
    let keys = |list: Node| Value::list(list.children().iter().map(|(step, _)| step.to_string()));
    root.spelling_differences(&after, &mut |path, difference| {
        let (old, new) = match difference {
            Difference::Value(old, new) => (old.value.clone(), new.value.clone()),
            Difference::Order(new) => (keys(root.at(path)), keys(new)),
        };
        changes.push(Change { path: path.clone(), old, new });
    });
    changes
}

/// Each field that has none under it, apart from bookkeeping.
pub fn leaves(ty: &Type, object: &Value) -> Vec<(FieldPath, Value)> {
    let mut leaves = Vec::new();
    Node { value: &content(object), ty }
        .leaves(&mut FieldPath::default(), &mut |path, leaf| leaves.push((path.clone(), leaf.value.clone())));
    leaves
}

/// The values at a path as a finding spells it, where `[*]` stands for any item. The spelling is matched against the
/// object, since a key may hold dots.
pub fn select(ty: &Type, value: &Value, spelled: &str) -> Vec<Value> {
    if spelled.is_empty() {
        return value.is_set().then(|| value.clone()).into_iter().collect();
    }
    let keyed = Node { value, ty }.children().into_iter().map(|(step, child)| (step.to_string(), child));
    let items = value.items().iter().map(|value| Node { value, ty: ty.item() }).enumerate();
    let placed = items.flat_map(|(index, item)| [(format!("[{index}]"), item), ("[*]".into(), item)]);
    let under = |(step, child): (String, Node)| Some(select(child.ty, child.value, spelled.strip_prefix(&step)?));
    keyed.chain(placed).filter_map(under).flatten().collect()
}

fn content(object: &Value) -> Value {
    let mut content = object.clone();
    BOOKKEEPING.into_iter().for_each(|path| _ = content.unset(path));
    content
}
