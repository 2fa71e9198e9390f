//! One random change to an object, such as its author might make.

use reconcile_sim_apiserver::schema::{Field, Type};
use reconcile_sim_tree::{Step, Text, Value};

use super::sample::{Hint, is_editable, key, sample, zero};
use super::{Rng, pick};

/// A map or a list inside the object.
struct Place<'a> {
    path: Vec<Step>,
    hint: Hint<'a>,
    /// Places with more fields to choose from come up more often.
    weight: usize,
}

/// Adds, changes, renames, reorders, zeroes or removes something under the top-level fields that `within` accepts.
/// The result has the right types, and may well be invalid.
pub fn edit(object: &mut Value, ty: &Type, within: impl Fn(&str) -> bool, rng: &mut Rng) {
    let mut places = Vec::new();
    collect(object, Hint::of(ty), &mut Vec::new(), &mut places);
    places.retain(|place| place.path.first().and_then(Step::field).is_none_or(&within));
    let mut ticket = rng.usize(..places.iter().map(|place| place.weight).sum::<usize>().max(1));
    let drawn = places.iter().find(|place| ticket.checked_sub(place.weight).inspect(|rest| ticket = *rest).is_none());
    let Some(Place { path, hint, .. }) = drawn else { return };
    let value = path.iter().fold(object, |value, step| match step {
        Step::Index(index) => &mut value.items_mut()[*index],
        step => value.make_map().entry(step.field().unwrap_or_default()),
    });
    let fields: Vec<&Field> = fields_of(hint.ty)
        .filter(|field| !path.is_empty() || (within(&field.name) && field.name != "metadata"))
        .collect();
    if value.is_list() {
        edit_list(value, *hint, rng);
    } else if !fields.is_empty() {
        edit_struct(value, &fields, *hint, rng);
    } else if !path.is_empty() {
        edit_map(value, *hint, rng);
    }
}

fn fields_of(ty: &Type) -> impl Iterator<Item = &Field> {
    ty.shape()
        .into_iter()
        .flat_map(reconcile_sim_apiserver::schema::Shape::fields)
        .filter(|field| is_editable(ty, field))
}

fn collect<'a>(value: &Value, hint: Hint<'a>, path: &mut Vec<Step>, places: &mut Vec<Place<'a>>) {
    if !value.is_map() && !value.is_list() {
        return;
    }
    places.push(Place { path: path.clone(), hint, weight: 3 + fields_of(hint.ty).count() });
    let items = value.items().iter().enumerate().map(|(index, item)| (Step::Index(index), item, hint.item()));
    let entries = value.entries().iter().filter_map(|(key, inner)| {
        let hint = match hint.ty.field(key) {
            Some(field) => is_editable(hint.ty, field).then(|| hint.field(field))?,
            None => hint.entry(),
        };
        Some((Step::Field(key.clone()), inner, hint))
    });
    for (step, inner, hint) in items.chain(entries) {
        path.push(step);
        collect(inner, hint, path, places);
        path.pop();
    }
}

fn edit_struct(value: &mut Value, fields: &[&Field], hint: Hint, rng: &mut Rng) {
    let set: Vec<&Field> = fields.iter().copied().filter(|field| value.get(&field.name).is_some()).collect();
    let touches_set = !set.is_empty() && rng.usize(..3) == 0;
    let field = pick(if touches_set { &set } else { fields }, rng);
    match rng.usize(..10) {
        0..6 if touches_set => drop(value.remove(&field.name)),
        0 => value.insert(&field.name, zero(&field.ty)),
        _ => value.insert(&field.name, sample(hint.field(field), 0, rng)),
    }
}

fn edit_map(value: &mut Value, hint: Hint, rng: &mut Rng) {
    let held: Option<Text> = (!value.is_zero()).then(|| pick(value.entries(), rng).0);
    match (held, rng.usize(..5)) {
        (Some(held), 0 | 1) => drop(value.remove(&held)),
        (Some(held), 2) => {
            let renamed = value.remove(&held);
            value.insert(key(hint, rng), renamed);
        }
        _ => value.insert(key(hint, rng), sample(hint.entry(), 0, rng)),
    }
}

fn edit_list(value: &mut Value, hint: Hint, rng: &mut Rng) {
    let items = value.make_list();
    let length = items.len();
    match rng.usize(..10) {
        0..3 if length > 0 => drop(items.remove(rng.usize(..length))),
        3 | 4 if length > 1 => items.make_mut().rotate_left(1),
        _ => items.insert(rng.usize(..=length), sample(hint.item(), 0, rng)),
    }
}
