//! One random change to an object, such as its author might make.

use reconcile_sim_apiserver::schema::{Field, Shape, Type};
use reconcile_sim_tree::{Step, Text, Value};

use super::random::{Rng, pick};
use super::sample::{FieldSchema, is_editable, key, sample, zero};

/// A map or a list inside the object.
struct Place<'a> {
    path: Vec<Step>,
    schema: FieldSchema<'a>,
    /// Places with more fields to choose from come up more often.
    weight: usize,
}

/// Adds, changes, renames, reorders, zeroes or removes something under the top-level fields that `within` accepts.
/// The result has the right types, and may well be invalid.
pub fn edit(object: &mut Value, ty: &Type, within: impl Fn(&str) -> bool, rng: &mut Rng) {
    let mut places = Vec::new();
    collect(object, FieldSchema::of(ty), &mut Vec::new(), &mut places);
    places.retain(|place| place.path.first().and_then(Step::field).is_none_or(&within));
    let Some(Place { path, schema, .. }) = pick_by_weight(&places, rng) else { return };
    let value = path.iter().fold(object, |value, step| match step {
        Step::Index(index) => &mut value.items_mut()[*index],
        step => value.make_map().entry(step.field().unwrap_or_default()),
    });
    let fields: Vec<&Field> = fields_of(schema.ty)
        .filter(|field| !path.is_empty() || (within(&field.name) && field.name != "metadata"))
        .collect();
    if value.is_list() {
        edit_list(value, *schema, rng);
    } else if !fields.is_empty() {
        edit_struct(value, &fields, *schema, rng);
    } else if !path.is_empty() {
        edit_map(value, *schema, rng);
    }
}

fn pick_by_weight<'p, 'a>(places: &'p [Place<'a>], rng: &mut Rng) -> Option<&'p Place<'a>> {
    let total: usize = places.iter().map(|place| place.weight).sum();
    let mut remaining = rng.usize(..total.max(1));
    for place in places {
        if remaining < place.weight {
            return Some(place);
        }
        remaining -= place.weight;
    }
    None
}

fn fields_of(ty: &Type) -> impl Iterator<Item = &Field> {
    ty.shape().into_iter().flat_map(Shape::fields).filter(|field| is_editable(ty, field))
}

fn collect<'a>(value: &Value, schema: FieldSchema<'a>, path: &mut Vec<Step>, places: &mut Vec<Place<'a>>) {
    if !value.is_map() && !value.is_list() {
        return;
    }
    places.push(Place { path: path.clone(), schema, weight: 3 + fields_of(schema.ty).count() });
    let items = value.items().iter().enumerate().map(|(index, item)| (Step::Index(index), item, schema.item()));
    let entries = value.entries().iter().filter_map(|(key, inner)| {
        let schema = match schema.ty.field(key) {
            Some(field) if is_editable(schema.ty, field) => schema.field(field),
            Some(_) => return None,
            None => schema.entry(),
        };
        Some((Step::Field(key.clone()), inner, schema))
    });
    for (step, inner, schema) in items.chain(entries) {
        path.push(step);
        collect(inner, schema, path, places);
        path.pop();
    }
}

fn edit_struct(value: &mut Value, fields: &[&Field], schema: FieldSchema, rng: &mut Rng) {
    let set: Vec<&Field> = fields.iter().copied().filter(|field| value.get(&field.name).is_some()).collect();
    let touches_set = !set.is_empty() && rng.usize(..3) == 0;
    let field = pick(if touches_set { &set } else { fields }, rng);
    match rng.usize(..10) {
        0..6 if touches_set => drop(value.remove(&field.name)),
        0 => value.insert(&field.name, zero(&field.ty)),
        _ => value.insert(&field.name, sample(schema.field(field), 0, rng)),
    }
}

fn edit_map(value: &mut Value, schema: FieldSchema, rng: &mut Rng) {
    let held: Option<Text> = if value.is_zero() { None } else { Some(pick(value.entries(), rng).0) };
    match (held, rng.usize(..5)) {
        (Some(held), 0 | 1) => drop(value.remove(&held)),
        (Some(held), 2) => {
            let renamed = value.remove(&held);
            value.insert(key(schema, rng), renamed);
        }
        _ => value.insert(key(schema, rng), sample(schema.entry(), 0, rng)),
    }
}

fn edit_list(value: &mut Value, schema: FieldSchema, rng: &mut Rng) {
    let items = value.make_list();
    let length = items.len();
    match rng.usize(..10) {
        0..3 if length > 0 => drop(items.remove(rng.usize(..length))),
        3 | 4 if length > 1 => items.make_mut().rotate_left(1),
        _ => items.insert(rng.usize(..=length), sample(schema.item(), 0, rng)),
    }
}
