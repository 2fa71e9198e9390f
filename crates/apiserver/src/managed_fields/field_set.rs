//! A set of field paths, kept as a tree, and its `FieldsV1` spelling.

use std::sync::OnceLock;

use ecow::EcoVec;
use reconcile_sim_tree::json::{self, Repeats};
use reconcile_sim_tree::{FieldPath, Map, Step, Text, Value, zip_sorted};

/// The paths under one node. No child is empty, so equal sets are equal trees.
#[derive(Debug, Clone, Default)]
pub(crate) struct FieldSet {
    /// Whether the path to this node is itself in the set.
    pub(crate) member: bool,
    children: EcoVec<(Step, FieldSet)>,
    /// The children in `FieldsV1`. Every answer spells them, and a write leaves most as they are.
    spelled: OnceLock<Map>,
}

impl PartialEq for FieldSet {
    fn eq(&self, other: &Self) -> bool {
        self.member == other.member && (self.has_same_children(other) || self.children == other.children)
    }
}

impl FieldSet {
    pub(crate) fn leaf() -> Self {
        Self { member: true, ..Self::default() }
    }

    /// `children` must be sorted, and may be empty sets.
    pub(crate) fn node(member: bool, children: impl IntoIterator<Item = (Step, Self)>) -> Self {
        let children = children.into_iter().filter(|(_, child)| !child.is_empty()).collect();
        Self { member, children, spelled: OnceLock::new() }
    }

    /// The set of these dotted paths.
    pub(crate) fn of(paths: &[&str]) -> Self {
        let one = |path: &&str| {
            path.rsplit('.').fold(Self::leaf(), |set, name| Self::node(false, [(Step::Field(name.into()), set)]))
        };
        paths.iter().map(one).fold(Self::default(), |all, set| all.union(&set))
    }

    pub(crate) fn is_empty(&self) -> bool {
        !self.member && self.children.is_empty()
    }

    pub(crate) fn children(&self) -> &[(Step, Self)] {
        &self.children
    }

    fn has_same_children(&self, other: &Self) -> bool {
        std::ptr::eq(self.children(), other.children())
    }

    /// Adds a child after those that are there, unless it is empty.
    pub(crate) fn push(&mut self, step: impl FnOnce() -> Step, child: Self) {
        if !child.is_empty() {
            self.children.push((step(), child));
            self.spelled.take();
        }
    }

    pub(crate) fn child(&self, step: &Step) -> Option<&Self> {
        self.children.binary_search_by(|(held, _)| held.cmp(step)).ok().map(|index| &self.children[index].1)
    }

    pub(crate) fn union(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a || b)
    }

    pub(crate) fn difference(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a && !b)
    }

    pub(crate) fn intersection(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a && b)
    }

    fn combine(&self, other: &Self, keeps: fn(bool, bool) -> bool) -> Self {
        let member = keeps(self.member, other.member);
        let alone = |set: &Self, kept: bool| if kept { set.clone() } else { Self::default() };
        if other.children.is_empty() {
            return Self { member, ..alone(self, keeps(true, false)) };
        }
        let mut combined = Self { member, ..Self::default() };
        for (step, a, b) in zip_sorted(&self.children, &other.children) {
            let child = match (a, b) {
                (Some(a), Some(b)) => a.combine(b, keeps),
                (Some(a), None) => alone(a, keeps(true, false)),
                (None, b) => b.map(|b| alone(b, keeps(false, true))).unwrap_or_default(),
            };
            combined.push(|| step.clone(), child);
        }
        combined.shared_with(Some(self))
    }

    /// `earlier` if it is equal, since that has its memory and its spelling already.
    pub(crate) fn shared_with(self, earlier: Option<&Self>) -> Self {
        earlier.filter(|earlier| **earlier == self).cloned().unwrap_or(self)
    }

    /// Without the members of `other`, and without everything under them.
    pub(crate) fn outside(&self, other: &Self) -> Self {
        if other.member {
            return Self::default();
        }
        if other.children.iter().all(|(step, _)| self.child(step).is_none()) {
            return self.clone();
        }
        let rest = |(step, child): &(Step, Self)| {
            (step.clone(), other.child(step).map_or_else(|| child.clone(), |cut| child.outside(cut)))
        };
        Self::node(self.member, self.children.iter().map(rest))
    }

    pub(crate) fn paths(&self) -> Vec<FieldPath> {
        fn collect(set: &FieldSet, path: &mut FieldPath, paths: &mut Vec<FieldPath>) {
            paths.extend(set.member.then(|| path.clone()));
            for (step, child) in &set.children {
                path.push(step.clone());
                collect(child, path, paths);
                path.pop();
            }
        }
        let mut paths = Vec::new();
        collect(self, &mut FieldPath::default(), &mut paths);
        paths
    }

    pub(crate) fn to_value(&self) -> Value {
        let spell = |step: &Step| -> Text {
            match step {
                Step::Field(name) => ["f:", name].into_iter().collect(),
                Step::Key(key) | Step::Repeat(key, _) => {
                    format!("k:{}", json::to_go_string(&key.clone().into())).into()
                }
                Step::Item(value) => format!("v:{}", json::to_go_string(value)).into(),
                Step::Index(index) => format!("i:{index}").into(),
            }
        };
        let children = || self.children.iter().map(|(step, child)| (spell(step), child.to_value())).collect();
        let mut spelled = self.spelled.get_or_init(children).clone();
        if self.member && !self.children.is_empty() {
            spelled.insert(".".into(), Value::EMPTY_MAP);
        }
        spelled.into()
    }

    pub(crate) fn parse(fields: &Value) -> Option<Self> {
        let read = |text| json::parse(text, Repeats::Replace).ok().map(|parsed| parsed.value);
        let mut children = std::collections::BTreeMap::new();
        for (key, value) in fields.entries().iter().filter(|(key, _)| key != ".") {
            let step = match key.split_at_checked(2)? {
                ("f:", name) => Step::Field(name.into()),
                ("k:", text) => Step::Key(read(text).filter(Value::is_map)?.make_map().clone()),
                ("v:", text) => Step::Item(read(text)?),
                ("i:", text) => Step::Index(text.parse().ok()?),
                // The server skips the kinds of step that a later version may add.
                (prefix, _) if prefix.ends_with(':') => continue,
                _ => return None,
            };
            let child = Self::parse(value)?;
            children.insert(step, if child.is_empty() { Self::leaf() } else { child });
        }
        (fields.is_map() || fields.is_null()).then(|| Self::node(fields.get(".").is_some(), children))
    }
}

#[cfg(test)]
mod tests {
    use reconcile_sim_tree::tree;

    use super::*;

    #[test]
    fn fields_v1_round_trips() {
        let fields = tree!({"f:a": {".": {}, "k:{\"name\":\"x\",\"port\":1}": {"f:b": {}}, "v:\"y\"": {}}});
        let set = FieldSet::parse(&fields).unwrap();
        let paths: Vec<_> = set.paths().iter().map(ToString::to_string).collect();
        assert_eq!(paths, [".a", r#".a[name="x",port=1].b"#, r#".a[="y"]"#]);
        assert_eq!(set.to_value(), fields);
        assert_eq!(FieldSet::parse(&tree!({"k:[": {}})), None);
    }
}
