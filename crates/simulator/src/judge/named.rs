//! The fields that a request spells out, whether or not it changes them.

use reconcile_sim_apiserver::Verb;
use reconcile_sim_tree::{FieldPath, Step, Value};

use super::desired::with_aliases;
use super::kind::Kind;
use crate::WriteRecord;
use crate::fields::Node;

pub(super) struct NamedFields<'a> {
    kind: &'a Kind,
    /// Parts of an object. None if the request is not known, and may have named anything.
    parts: Option<Vec<Value>>,
}

impl<'a> NamedFields<'a> {
    pub(super) fn of(write: &WriteRecord, kind: &'a Kind) -> Self {
        let parts = if write.subresource == "scale" {
            let mut part = Value::EMPTY_MAP;
            part.set(kind.resource.as_ref().and_then(|it| it.replicas_path()).unwrap_or("spec.replicas"), 1_i64);
            Some(vec![part])
        } else if write.is(Verb::Delete) {
            Some(Vec::new())
        } else if write.request.is_map() {
            Some(vec![as_judged(&write.request, kind)])
        } else if write.request.is_list() {
            let patched = write.trail.first().map_or(write.after.body(), |(_, object)| object);
            let operations = write.request.items().iter().filter(|it| !matches!(it["op"].str(), "remove" | "test"));
            let part = |operation: &Value| pointed_part(kind.node(patched), operation["path"].str());
            Some(operations.map(|operation| as_judged(&part(operation), kind)).collect())
        } else {
            None
        };
        Self { kind, parts }
    }

    pub(super) fn in_body(body: &Value, kind: &'a Kind) -> Self {
        Self { kind, parts: Some(vec![as_judged(body, kind)]) }
    }

    pub(super) fn contains(&self, path: &[Step]) -> bool {
        self.parts.as_ref().is_none_or(|parts| parts.iter().any(|part| self.kind.node(part).at(path).exists()))
    }

    pub(super) fn leaves(&self) -> Vec<FieldPath> {
        let mut leaves = Vec::new();
        for part in self.parts.iter().flatten() {
            self.kind.node(part).leaves(&mut FieldPath::default(), &mut |path, _| leaves.push(path.clone()));
        }
        leaves
    }
}

fn as_judged(body: &Value, kind: &Kind) -> Value {
    match &kind.resource {
        Some(resource) => kind.judged(&with_aliases(body, resource)),
        None => kind.judged(body),
    }
}

/// `node` cut down to what a JSON pointer leads to, and the keys of the items on the way.
fn pointed_part(node: Node, pointer: &str) -> Value {
    let Some(pointer) = pointer.strip_prefix('/') else { return node.value.clone() };
    if !node.has_fields() {
        return node.value.clone();
    }
    let (token, rest) = pointer.split_at(pointer.find('/').unwrap_or(pointer.len()));
    if node.value.is_map() {
        let key = token.replace("~1", "/").replace("~0", "~");
        return Value::map([(key.clone(), pointed_part(node.child(&Step::Field(key.into())), rest))]);
    }
    let items = node.children();
    // The token `-` adds an item at the end.
    let Some((step, item)) = token.parse().ok().map_or(items.last(), |index: usize| items.get(index)) else {
        return Value::Null;
    };
    let mut part = pointed_part(*item, rest);
    if let Step::Key(key) | Step::Repeat(key, _) = step {
        for (name, value) in key.entries() {
            part.insert(name, value);
        }
    }
    Value::list([part])
}
