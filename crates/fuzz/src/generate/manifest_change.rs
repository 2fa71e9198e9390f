//! What the author of a manifest does to it between two releases.

use reconcile_sim_apiserver::Resource;
use reconcile_sim_apiserver::schema::Type;
use reconcile_sim_tree::{Step, Value};

use super::edit::edit;
use super::random::{Rng, pick, pick_any};
use super::sample::{FieldSchema, is_editable, sample};
use crate::paths;

#[derive(Debug, Clone, Copy)]
pub(super) enum ManifestChange {
    /// Adds, renames, reorders or zeroes something.
    Edit,
    /// Gives another value to a field that has one.
    Alter,
    Remove,
    /// Puts one field in the place of another, as when a volume gets another source.
    Swap,
    SpellDefault,
    RespellQuantity,
}

impl ManifestChange {
    /// The result may well be invalid. There is none if the manifest gives no occasion for this change.
    pub(super) fn make(self, manifest: &Value, resource: &Resource, rng: &mut Rng) -> Option<Value> {
        let mut changed = manifest.clone();
        match self {
            Self::Edit => edit(&mut changed, &resource.ty, |field| field != "status", rng),
            Self::Alter => alter(&mut changed, &resource.ty, rng)?,
            Self::Remove => {
                let path = pick_any(&paths::of(manifest), rng)?;
                paths::remove(&mut changed, &path);
            }
            Self::Swap => swap(&mut changed, &resource.ty, rng)?,
            Self::SpellDefault => spell_default(&mut changed, resource, rng)?,
            Self::RespellQuantity => respell_quantity(&mut changed, resource, rng)?,
        }
        (changed != *manifest).then_some(changed)
    }
}

fn any_path(value: &Value, fits: impl Fn(&[Step], &Value) -> bool, rng: &mut Rng) -> Option<Vec<Step>> {
    let mut fitting = paths::of(value);
    fitting.retain(|path| path[0].field() != Some("status"));
    fitting.retain(|path| paths::get(value, path).is_some_and(|inner| fits(path, inner)));
    pick_any(&fitting, rng)
}

fn schema_at<'a>(ty: &'a Type, path: &[Step]) -> FieldSchema<'a> {
    path.iter().fold(FieldSchema::of(ty), |schema, step| match step.field() {
        Some(key) => schema.ty.field(key).map_or(schema.entry(), |field| schema.field(field)),
        None => schema.item(),
    })
}

fn alter(manifest: &mut Value, ty: &Type, rng: &mut Rng) -> Option<()> {
    let path = any_path(manifest, |_, part| !part.is_map() && !part.is_list(), rng)?;
    *paths::get_mut(manifest, &path)? = sample(schema_at(ty, &path), 0, rng);
    Some(())
}

fn swap(manifest: &mut Value, ty: &Type, rng: &mut Rng) -> Option<()> {
    let path = any_path(manifest, |path, _| path.len() > 1, rng)?;
    let parent = &path[..path.len() - 1];
    let schema = schema_at(ty, parent);
    let fields: Vec<_> = schema.ty.shape()?.fields().iter().filter(|field| is_editable(schema.ty, field)).collect();
    let field = pick_any(&fields, rng)?;
    paths::remove(manifest, &path);
    paths::get_mut(manifest, parent)?.insert(&field.name, sample(schema.field(field), 1, rng));
    Some(())
}

fn spell_default(manifest: &mut Value, resource: &Resource, rng: &mut Rng) -> Option<()> {
    let defaulted = resource.with_defaults(manifest).ok()?;
    let is_default = |path: &[Step], part: &Value| {
        part.is_set() && paths::get(manifest, path).is_none() && paths::get(manifest, &path[..path.len() - 1]).is_some()
    };
    let path = any_path(&defaulted, is_default, rng)?;
    let (last, parent) = path.split_last()?;
    paths::get_mut(manifest, parent)?.insert(last.field()?, paths::get(&defaulted, &path)?);
    Some(())
}

/// A container that has no quantity gets one, in a spelling that the server does not keep.
fn respell_quantity(manifest: &mut Value, resource: &Resource, rng: &mut Rng) -> Option<()> {
    let is_quantity = |path: &[Step], _: &Value| matches!(schema_at(&resource.ty, path).ty, Type::Quantity);
    if let Some(path) = any_path(manifest, is_quantity, rng) {
        let quantity = paths::get_mut(manifest, &path)?;
        *quantity = respelled(quantity)?;
    } else {
        let container = manifest.at_mut(resource.pod_spec_path()?)?.each_mut("containers").first_mut()?;
        let (name, amount) = pick(&[("cpu", "0.5"), ("cpu", "1000m"), ("memory", "1024Mi")], rng);
        container.make("resources.requests").insert(name, amount);
    }
    Some(())
}

fn respelled(quantity: &Value) -> Option<Value> {
    const UNITS: [(&str, &str, f64); 4] =
        [("Gi", "Mi", 1024.0), ("Mi", "Gi", 1.0 / 1024.0), ("m", "", 0.001), ("", "m", 1000.0)];
    let text = quantity.as_str().map_or_else(|| quantity.to_string(), Into::into);
    for (unit, other_unit, factor) in UNITS {
        let Some(number) = text.strip_suffix(unit) else { continue };
        let Ok(amount) = number.parse::<f64>() else { continue };
        let other = Value::from(format!("{}{other_unit}", amount * factor));
        // Floating point may have changed the amount.
        return Type::Quantity.same_meaning(&other, &text.into()).then_some(other);
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_respelled_quantity_keeps_its_amount() {
        for (from, to) in [("1.5Gi", "1536Mi"), ("512Mi", "0.5Gi"), ("500m", "0.5"), ("2", "2000m")] {
            assert_eq!(respelled(&from.into()), Some(to.into()));
        }
        assert_eq!(respelled(&2.into()), Some("2000m".into()));
        assert_eq!(respelled(&"much".into()), None);
    }
}
