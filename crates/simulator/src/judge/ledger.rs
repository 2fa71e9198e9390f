//! Who last changed each field, where that was not the operator. `managedFields` cannot say: it credits defaults to
//! the writer, knows no webhooks, and holds `stringData` where the value is in `data`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use reconcile_sim_apiserver::{Request, Resource, Stage, Subresource, Verb};
use reconcile_sim_tree::{FieldPath, Step, Text, Value};

use super::wanted::{Past, Version, with_aliases};
use crate::Write;
use crate::fields::{Difference, Node, judged};

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Author {
    Writer(Text),
    Webhook(Text),
    Plugin(&'static str),
}

impl fmt::Display for Author {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Writer(manager) => write!(f, "`{manager}`"),
            Self::Webhook(name) => write!(f, "the webhook `{name}`"),
            Self::Plugin(name) => write!(f, "the server's {name} admission"),
        }
    }
}

#[derive(Debug, Clone)]
pub(super) struct Entry {
    pub(super) author: Author,
    pub(super) event: usize,
    /// Whether it came in the reconcile that is under way, and so after the operator's read.
    pub(super) raced: bool,
    /// Whether the author named the field, so that its value is not merely a default.
    pub(super) deliberate: bool,
    /// Whether the operator wanted the field then, or has since.
    pub(super) wanted: bool,
}

#[derive(Default)]
pub(super) struct Ledger {
    /// By leaf, and for a change of order by list.
    entries: BTreeMap<FieldPath, Entry>,
    /// The fields that someone else has named since the operator first wanted them.
    claimed: BTreeSet<FieldPath>,
}

impl Ledger {
    pub(super) fn get(&self, path: &[Step]) -> Option<&Entry> {
        self.entries.get(path)
    }

    /// The first entry at or under `path`.
    pub(super) fn first_under(&self, path: &[Step]) -> Option<&Entry> {
        self.entries
            .range(FieldPath::from(path)..)
            .next()
            .filter(|(held, _)| held.starts_with(path))
            .map(|(_, entry)| entry)
    }

    pub(super) fn is_claimed(&self, path: &[Step]) -> bool {
        self.claimed.contains(path)
    }

    pub(super) fn note_reconcile(&mut self) {
        self.entries.values_mut().for_each(|entry| entry.raced = false);
    }

    pub(super) fn note_wanted(&mut self, version: &Version) {
        for (path, entry) in &mut self.entries {
            entry.wanted = entry.wanted || version.wants(path);
        }
    }

    /// Takes in an accepted write that led from `before` to `after`, which are as the judge sees objects.
    pub(super) fn record(
        &mut self,
        write: &Write,
        [before, after]: [&Value; 2],
        resource: &Resource,
        wants: (Option<&Version>, &Past),
    ) {
        let (version, past) = wants;
        let is_wanted = |path: &FieldPath| version.is_some_and(|version| version.wants(path));
        let entry = |author: &Author, path: &FieldPath, deliberate| Entry {
            author: author.clone(),
            event: write.event,
            raced: !write.by_operator && write.reconcile.is_some(),
            deliberate,
            wanted: is_wanted(path),
        };
        let root = Node { value: before, ty: &resource.ty };
        let mut claim = |named: &BTreeSet<FieldPath>| {
            self.claimed.extend(named.iter().filter(|path| is_wanted(path) || past.wanted(path)).cloned())
        };

        if !write.by_operator {
            let (author, named) = (Author::Writer(write.request.manager.clone()), named_by(write, resource));
            claim(&named);
            touched(root, after, &mut |path| {
                drop(self.entries.insert(path.clone(), entry(&author, path, named.contains(path))))
            });
        } else if !self.entries.is_empty() {
            touched(root, after, &mut |path| drop(self.entries.remove(path)));
        }
        for (author, input, output) in admissions(write) {
            touched(root.with(&judged(input)), &judged(output), &mut |path| {
                drop(self.entries.insert(path.clone(), entry(&author, path, true)))
            });
        }
        for (stage, _) in &write.answer.trail {
            if let Stage::Webhook(webhook) = stage {
                claim(&leaves_of(&webhook.patch, resource));
            }
        }
    }
}

/// Each webhook and plugin that saw a write, with the object that it was given and the one that it passed on.
pub(super) fn admissions(write: &Write) -> impl Iterator<Item = (Author, &Value, &Value)> {
    write.answer.trail.array_windows().filter_map(|[(_, input), (stage, output)]| match stage {
        Stage::Webhook(webhook) => Some((Author::Webhook(webhook.name.clone()), input, output)),
        Stage::Admitted(plugin) => Some((Author::Plugin(plugin), input, output)),
        _ => None,
    })
}

/// Visits every leaf that was added, altered or removed, and every list that was reordered.
pub(super) fn touched(old: Node, new: &Value, visit: &mut impl FnMut(&FieldPath)) {
    old.differences(new, &mut |path, difference| match difference {
        Difference::Order(_) => visit(path),
        Difference::Value(old, new) => {
            [old, new].iter().for_each(|side| side.leaves(&mut path.clone(), &mut |path, _| visit(path)))
        }
    });
}

/// The leaves that a request spells out, whether or not it changes them.
fn named_by(write: &Write, resource: &Resource) -> BTreeSet<FieldPath> {
    let Request { verb, body, subresource, .. } = &write.request;
    match (subresource, verb) {
        (Some(Subresource::Scale), _) => resource.replicas_path().map(FieldPath::of_fields).into_iter().collect(),
        (_, Verb::Delete) => BTreeSet::new(),
        (_, Verb::JsonPatch) => {
            let patched = write.answer.trail.first().map(|(_, object)| object).unwrap_or_default();
            let writes = body.items().iter().filter(|operation| !matches!(operation["op"].str(), "remove" | "test"));
            let part =
                |operation: &Value| pointed_part(Node { value: patched, ty: &resource.ty }, operation["path"].str());
            writes.flat_map(|operation| leaves_of(&part(operation), resource)).collect()
        }
        _ => leaves_of(body, resource),
    }
}

fn leaves_of(body: &Value, resource: &Resource) -> BTreeSet<FieldPath> {
    let mut leaves = BTreeSet::new();
    let body = judged(&with_aliases(body, resource));
    Node { value: &body, ty: &resource.ty }
        .leaves(&mut FieldPath::default(), &mut |path, _| _ = leaves.insert(path.clone()));
    leaves
}

/// `node` cut down to what a JSON pointer leads to, and the keys of the items on the way.
fn pointed_part(node: Node, pointer: &str) -> Value {
    let Some(pointer) = pointer.strip_prefix('/').filter(|_| node.has_fields()) else { return node.value.clone() };
    let (token, rest) = pointer.split_at(pointer.find('/').unwrap_or(pointer.len()));
    if node.value.is_map() {
        let key = token.replace("~1", "/").replace("~0", "~");
        return Value::map([(key.clone(), pointed_part(node.child(&Step::Field(key.into())), rest))]);
    }
    let items = node.children();
    let Some((step, item)) = token.parse().ok().map_or(items.last(), |index: usize| items.get(index)) else {
        return Value::Null;
    };
    let mut part = pointed_part(*item, rest);
    if let Step::Key(key) | Step::Repeat(key, _) = step {
        key.entries().iter().for_each(|(name, value)| part.insert(name, value));
    }
    Value::list([part])
}
