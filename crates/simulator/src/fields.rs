//! Objects field by field. Maps go key by key, keyed lists by their keys, sets by value, and any other list is
//! one field.

mod long_lists;

use std::collections::BTreeMap;

use reconcile_sim_apiserver::schema::{Identity, Type};
use reconcile_sim_apiserver::{LAST_APPLIED, TEMPLATE_GENERATION};
use reconcile_sim_tree::{FieldPath, Step, Value, zip_sorted};

/// `object` without its status, the server's metadata, and the two annotations that are only bookkeeping.
pub(crate) fn judged(object: &Value) -> Value {
    let is_judged = |key: &str| matches!(key, "annotations" | "finalizers" | "labels" | "ownerReferences");
    let mut metadata = Value::map(object["metadata"].entries().iter().filter(|(key, _)| is_judged(key)).cloned());
    if let Some(annotations) = metadata.get_mut("annotations")
        && (annotations.remove(LAST_APPLIED).is_some() | annotations.remove(TEMPLATE_GENERATION).is_some())
        && annotations.is_zero()
    {
        metadata.remove("annotations");
    }
    let content = object.entries().iter().filter(|(key, _)| !matches!(key.as_str(), "apiVersion" | "kind" | "status"));
    Value::map(
        content.map(|(key, value)| (key.clone(), if key == "metadata" { metadata.clone() } else { value.clone() })),
    )
}

/// The same with the status, which real writers are judged on too.
pub(crate) fn judged_with_status(object: &Value) -> Value {
    let mut content = judged(object);
    content.copy_from(object, "status");
    content
}

/// A value with its type.
#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    pub(crate) value: &'a Value,
    pub(crate) ty: &'a Type,
}

impl<'a> Node<'a> {
    /// Whether it has parts that are fields of their own.
    pub(crate) fn has_fields(self) -> bool {
        self.value.is_map() || (self.value.is_list() && self.ty.associative().is_some())
    }

    /// Null and an empty list count as nothing.
    pub(crate) fn exists(self) -> bool {
        self.value.is_set() && !(self.value.is_list() && self.value.is_zero())
    }

    /// A list's items come in their order.
    pub(crate) fn children(self) -> Vec<(Step, Self)> {
        let Some(list) = self.ty.associative() else {
            let entry =
                |(key, value): &'a (_, Value)| (Step::Field(Clone::clone(key)), Self { value, ty: self.ty.child(key) });
            return self.value.entries().iter().map(entry).collect();
        };
        let mut counts = BTreeMap::new();
        let item = |value| {
            let step = list.step_to(value)?;
            let step = match (*counts.entry(step.clone()).and_modify(|count| *count += 1).or_insert(1), step) {
                (1, step) => step,
                (number, Step::Key(key)) => Step::Repeat(key, number),
                _ => return None,
            };
            Some((step, Self { value, ty: &list.item }))
        };
        self.value.items().iter().filter_map(item).collect()
    }

    /// The part one step down, which is null if there is none.
    pub(crate) fn child(self, step: &Step) -> Self {
        match long_lists::position(self, step) {
            Some(found) => {
                Self { value: found.map(|index| &self.value[index]).unwrap_or_default(), ty: self.ty.item() }
            }
            None => self.search(step),
        }
    }

    fn search(self, step: &Step) -> Self {
        let mut items = self.value.items().iter();
        let has_key = |key: &reconcile_sim_tree::Map, item: &Value| {
            self.ty
                .associative()
                .is_some_and(|list| key.entries().iter().all(|(name, value)| list.key_of(item, name) == Some(value)))
        };
        let value = match step {
            Step::Field(name) => self.value.get(name),
            Step::Key(key) => items.find(|item| has_key(key, item)),
            Step::Repeat(key, number) => items.filter(|item| has_key(key, item)).nth(number - 1),
            Step::Item(value) => items.find(|item| *item == value),
            Step::Index(index) => items.nth(*index),
        };
        Self { value: value.unwrap_or_default(), ty: self.ty.step(step) }
    }

    pub(crate) fn at(self, path: &[Step]) -> Self {
        path.iter().fold(self, Self::child)
    }

    pub(crate) fn with(self, value: &'a Value) -> Self {
        Self { value, ..self }
    }

    /// Visits each field that has none under it. `path` is this node's own.
    pub(crate) fn leaves(self, path: &mut FieldPath, visit: &mut impl FnMut(&FieldPath, Self)) {
        if !self.has_fields() || self.value.is_zero() {
            return if self.exists() {
                visit(path, self)
            };
        }
        for (step, child) in self.children() {
            path.push(step);
            child.leaves(path, visit);
            path.pop();
        }
    }

    /// The topmost fields, from this one down, that hold a leaf at fault and none that is to stay out of the report.
    /// Each comes with its first fault. Labels and the like are given key by key, since that is how people know them.
    pub(crate) fn topmost<T>(
        self,
        path: &FieldPath,
        classify: &mut impl FnMut(&FieldPath, Self) -> Leaf<T>,
    ) -> Vec<(FieldPath, T)> {
        let mut found = Vec::new();
        self.collect_topmost(&mut path.clone(), classify, &mut found);
        found
    }

    /// Returns whether nothing under this node is to stay out.
    fn collect_topmost<T>(
        self,
        path: &mut FieldPath,
        classify: &mut impl FnMut(&FieldPath, Self) -> Leaf<T>,
        found: &mut Vec<(FieldPath, T)>,
    ) -> bool {
        if !self.has_fields() || self.value.is_zero() {
            return match if self.exists() { classify(path, self) } else { Leaf::Incidental } {
                Leaf::AtFault(fault) => {
                    found.push((path.clone(), fault));
                    true
                }
                Leaf::Incidental => true,
                Leaf::Apart => false,
            };
        }
        let (first, mut is_whole) = (found.len(), true);
        for (step, child) in self.children() {
            path.push(step);
            is_whole &= child.collect_topmost(path, classify, found);
            path.pop();
        }
        let is_collection = self.value.is_list() || self.ty.shape().is_some_and(|shape| shape.fields().is_empty());
        if is_whole && !is_collection && found.len() > first {
            found.truncate(first + 1);
            found[first].0 = path.clone();
        }
        is_whole
    }

    /// Visits the topmost fields at which `other` differs from this. Quantities are compared by amount.
    pub(crate) fn differences(self, other: &'a Value, visit: &mut impl FnMut(&FieldPath, Difference<'a>)) {
        self.spelling_differences(other, &mut |path, difference| match difference {
            Difference::Value(old, new) if !(old.exists() || new.exists()) => {}
            Difference::Value(old, new)
                if old.exists() && new.exists() && old.ty.same_meaning(old.value, new.value) => {}
            _ => visit(path, difference),
        });
    }

    /// The same, but another spelling differs too, and an empty list differs from none.
    pub(crate) fn spelling_differences(self, other: &'a Value, visit: &mut impl FnMut(&FieldPath, Difference<'a>)) {
        self.compare(other, &mut FieldPath::default(), visit);
    }

    /// The same, but within lists without keys too, as far as both have as many items. A custom resource's conditions are
    /// often such a list.
    pub(crate) fn innermost_differences(self, other: &'a Value, visit: &mut dyn FnMut(&FieldPath, Difference<'a>)) {
        self.spelling_differences(other, &mut |path, difference| match difference {
            Difference::Value(old, new)
                if old.value.is_list() && old.value.items().len() == new.value.items().len() =>
            {
                old.item_differences(new, path, visit);
            }
            _ => visit(path, difference),
        });
    }

    fn item_differences(self, new: Self, path: &FieldPath, visit: &mut dyn FnMut(&FieldPath, Difference<'a>)) {
        let [mut old_items, mut new_items] = [self, new].map(|list| list.value.items().iter().collect::<Vec<_>>());
        if old_items.is_empty() {
            return visit(path, Difference::Value(self, new));
        }
        old_items.sort();
        new_items.sort();
        if old_items == new_items {
            return visit(path, Difference::Order(new));
        }
        for (index, (old, new)) in self.value.items().iter().zip(new.value.items()).enumerate() {
            Self { value: old, ty: self.ty.item() }.innermost_differences(new, &mut |within, difference| {
                visit(&[path, &[Step::Index(index)][..], within].concat().as_slice().into(), difference);
            });
        }
    }

    fn compare(self, other: &'a Value, path: &mut FieldPath, visit: &mut impl FnMut(&FieldPath, Difference<'a>)) {
        let new = self.with(other);
        let mut descend = |step: Step, old: Option<&'a Value>, new: Option<&'a Value>, visit: &mut _| {
            let child = Self { value: old.unwrap_or_default(), ty: self.ty.step(&step) };
            path.push(step);
            child.compare(new.unwrap_or_default(), path, visit);
            path.pop();
        };
        if self.value.is_map() && other.is_map() {
            for (key, old, new) in zip_sorted(self.value.entries(), other.entries()).filter(|(_, old, new)| old != new)
            {
                descend(Step::Field(key.clone()), old, new, visit);
            }
        } else if self.value == other {
        } else if let Some(list) = self.ty.associative().filter(|_| self.value.is_list() && other.is_list()) {
            let (old_items, new_items) = (self.children(), new.children());
            let mut places: BTreeMap<_, _> =
                new_items.iter().enumerate().map(|(index, (step, item))| (step, (index, item.value))).collect();
            let mut order = Vec::new();
            for (step, item) in &old_items {
                let counterpart = places.remove(step);
                order.extend(counterpart.map(|(index, _)| index));
                descend(step.clone(), Some(item.value), counterpart.map(|(_, value)| value), visit);
            }
            for (step, (_, item)) in places {
                descend(step.clone(), None, Some(item), visit);
            }
            if list.identity != Identity::Set && !order.is_sorted() {
                visit(path, Difference::Order(new));
            }
        } else {
            visit(path, Difference::Value(self, new));
        }
    }

    /// Whether the items of this keyed list that `other` has too stand there in the same order.
    pub(crate) fn is_in_order_within(self, other: Self) -> bool {
        let places: BTreeMap<_, _> = other.children().into_iter().map(|(step, _)| step).zip(0..).collect();
        self.children().iter().filter_map(|(step, _)| places.get(step)).is_sorted()
    }
}

/// How two objects differ at one path.
#[derive(Clone, Copy)]
pub(crate) enum Difference<'a> {
    /// The old value and the new one, either of which may be null.
    Value(Node<'a>, Node<'a>),
    /// The items that both lists have are in another order in this, the new one.
    Order(Node<'a>),
}

/// A leaf's part in a finding.
pub(crate) enum Leaf<T> {
    AtFault(T),
    /// It goes along with its neighbours, as a default does.
    Incidental,
    /// It is not at fault, so nothing that holds it may be reported whole.
    Apart,
}

/// Puts `value` at `path`, whose parent must be there. A list's item goes last.
pub(crate) fn put(object: &mut Value, ty: &Type, path: &[Step], value: &Value) {
    let Some((step, rest)) = path.split_first() else { return object.clone_from(value) };
    if let Step::Field(name) = step {
        return put(object.make_map().entry(name), ty.step(step), rest, value);
    }
    let held = Node { value: object, ty }.child(step).value;
    match object.items().iter().position(|item| std::ptr::eq(item, held)) {
        Some(index) => put(&mut object.items_mut()[index], ty.item(), rest, value),
        None => object.make_list().push(value.clone()),
    }
}
