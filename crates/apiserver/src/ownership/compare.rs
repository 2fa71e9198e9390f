//! From values to sets of fields: those that an object has, and those in which two objects differ.

use std::collections::BTreeMap;

use reconcile_sim_tree::{Step, Value, zip_sorted};

use crate::managed_fields::FieldSet;
use crate::schema::{ListType, Type};

/// How a new object differs from an old one.
#[derive(Default)]
pub(super) struct Comparison {
    /// Added or modified.
    pub(super) changed: FieldSet,
    pub(super) removed: FieldSet,
    /// Whether a list that differs has an item with no key, which nobody could own.
    pub(super) has_keyless_item: bool,
}

impl Comparison {
    fn push(&mut self, step: impl Fn() -> Step, child: Self) {
        self.has_keyless_item |= child.has_keyless_item;
        self.changed.push(&step, child.changed);
        self.removed.push(&step, child.removed);
    }

    fn leaf(old: Option<&Value>, new: Option<&Value>) -> Self {
        let mut comparison = Self::default();
        comparison.removed.member = old.is_some() && new.is_none();
        comparison.changed.member = new.is_some_and(|new| old.is_none_or(|old| !equal(old, new)));
        comparison
    }
}

/// Equality in which `1` is `1.0`.
pub(super) fn equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Map(x), Value::Map(y)) => {
            a.is_same(b)
                || zip_sorted(x.entries(), y.entries()).all(|(_, a, b)| a.zip(b).is_some_and(|(a, b)| equal(a, b)))
        }
        (Value::List(x), Value::List(y)) => {
            a.is_same(b) || (x.len() == y.len() && x.iter().zip(y).all(|(a, b)| equal(a, b)))
        }
        (Value::Int(_), Value::Float(_)) | (Value::Float(_), Value::Int(_)) => a.as_float() == b.as_float(),
        _ => a == b,
    }
}

pub(super) fn compare(old: Option<&Value>, new: Option<&Value>, ty: &Type) -> Comparison {
    if old == new {
        return Comparison::default();
    }
    let (left, right) = (old.unwrap_or_default(), new.unwrap_or_default());
    let mut comparison = Comparison::default();
    if let Some(list) = ty.associative().filter(|_| left.items().len() + right.items().len() > 0) {
        compare_items(left, right, list, &mut comparison);
    } else if ty.is_granular_map() && left.entries().len() + right.entries().len() > 0 {
        for (key, old, new) in zip_sorted(left.entries(), right.entries()) {
            if old != new {
                comparison.push(|| Step::Field(key.clone()), compare(old, new, ty.child(key)));
            }
        }
        // Without a schema, a map may turn into something else, or come from it.
        comparison.changed.member = [left, right].iter().any(|side| side.is_set() && !side.is_map());
    } else {
        return Comparison::leaf(old, new);
    }
    comparison.changed.member |= old.is_none();
    comparison.removed.member |= new.is_none();
    comparison
}

fn compare_items(old: &Value, new: &Value, list: &ListType, comparison: &mut Comparison) {
    let count = new.items().len();
    let (old, new) = (grouped(old, list), grouped(new, list));
    comparison.has_keyless_item = new.iter().map(|(_, items)| items.len()).sum::<usize>() < count;
    for (step, old, new) in zip_sorted(&old, &new) {
        let (old, new) = (old.map_or(&[][..], Vec::as_slice), new.map_or(&[][..], Vec::as_slice));
        // Items that share a key are one value together.
        let single = |items: &[&'_ Value]| if let [item] = items { Some((*item).clone()) } else { None };
        let mut child = compare(single(old).as_ref(), single(new).as_ref(), &list.item);
        child.changed.member |= new.len() > 1 && old != new;
        child.removed.member |= old.len() > 1 && new.len() < 2;
        comparison.push(|| step.clone(), child);
    }
}

fn grouped<'a>(items: &'a Value, list: &ListType) -> Vec<(Step, Vec<&'a Value>)> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for item in items.items() {
        if let Some(step) = list.step_to(item) {
            groups.entry(step).or_default().push(item);
        }
    }
    groups.into_iter().collect()
}

/// The atomic lists of a built-in object that count as changed by an update although they print as before. They are
/// compared as Go values, where an empty list is not none and a quantity keeps its spelling.
pub(super) fn differing_in_go(requested: &Value, decoded: &Value, ty: &Type) -> FieldSet {
    let mut set = FieldSet::default();
    if requested.is_same(decoded) || decoded.is_null() || !(requested.is_map() || requested.is_list()) {
        return set;
    }
    if let Some(list) = ty.associative() {
        for (requested, decoded) in requested.items().iter().zip(decoded.items()) {
            let child = differing_in_go(requested, decoded, &list.item);
            if let Some(step) = (!child.is_empty()).then(|| list.step_to(decoded)).flatten() {
                set = set.union(&FieldSet::node(false, [(step, child)]));
            }
        }
    } else if ty.is_granular_map() {
        for (key, value) in requested.entries() {
            set.push(|| Step::Field(key.clone()), differing_in_go(value, &decoded[key.as_str()], ty.child(key)));
        }
    } else {
        set.member = has_list_differing_in_go(requested, decoded, ty);
    }
    set
}

fn has_list_differing_in_go(requested: &Value, decoded: &Value, ty: &Type) -> bool {
    let in_entry = |(key, value): &(reconcile_sim_tree::Text, Value)| {
        has_list_differing_in_go(value, &decoded[key.as_str()], ty.child(key))
    };
    (requested.is_list() && decoded.is_set() && differs_in_go(requested, decoded, ty))
        || requested.entries().iter().any(in_entry)
}

/// Whether `requested` has an empty collection or a spelling that its Go value keeps, and that `decoded` does not show.
pub(crate) fn differs_in_go(requested: &Value, decoded: &Value, ty: &Type) -> bool {
    match (ty, requested) {
        (Type::Quantity, Value::Text(_)) => requested != decoded,
        (Type::List(_), Value::List(_)) if requested.is_zero() => decoded.is_zero(),
        (Type::Map { .. }, Value::Map(_)) if requested.is_zero() => decoded.is_null(),
        (_, Value::List(items)) => {
            items.iter().zip(decoded.items()).any(|(item, decoded)| differs_in_go(item, decoded, ty.item()))
        }
        _ => requested.entries().iter().any(|(key, value)| {
            // Defaulting gives a container's limits these two maps in any case.
            let is_made = requested["type"] == "Container" && matches!(key.as_str(), "default" | "defaultRequest");
            !(is_made && value.is_zero()) && differs_in_go(value, &decoded[key.as_str()], ty.child(key))
        }),
    }
}

/// The fields that someone who applies `value` owns.
pub(super) fn fields_of(value: &Value, ty: &Type) -> FieldSet {
    let mut set = FieldSet::default();
    if let Some(list) = ty.associative() {
        for (step, items) in grouped(value, list) {
            let mut child = if let [item] = items[..] { fields_of(item, &list.item) } else { FieldSet::leaf() };
            child.member = true;
            set.push(|| step, child);
        }
    } else if ty.is_granular_map() && value.is_map() {
        for (key, value) in value.entries() {
            let field = ty.field(key);
            let mut child = fields_of(value, field.map_or_else(|| ty.child(key), |field| &field.ty));
            child.member |= field.is_none() || value.is_null() || (value.is_map() && value.is_zero());
            set.push(|| Step::Field(key.clone()), child);
        }
    } else {
        set.member = true;
    }
    set
}

/// `set` with every declared field on the way to a member made a member too, so that removing the set leaves no husk.
pub(super) fn with_declared_parents(set: &FieldSet, ty: &Type) -> FieldSet {
    let children = set.children().iter().map(|(step, child)| {
        let mut child = with_declared_parents(child, ty.step(step));
        child.member |= step.field().is_some_and(|name| ty.field(name).is_some());
        (step.clone(), child)
    });
    FieldSet::node(set.member, children)
}

/// `set` after a CRD has made atomic what was granular: whoever owned a part owns the whole.
pub(super) fn fitted_to(set: &FieldSet, ty: &Type) -> FieldSet {
    if !set.is_empty() && !ty.is_granular_map() && ty.associative().is_none() {
        return FieldSet::leaf();
    }
    FieldSet::node(
        set.member,
        set.children().iter().map(|(step, child)| (step.clone(), fitted_to(child, ty.step(step)))),
    )
}
