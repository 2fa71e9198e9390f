//! The fields, keys and list items of a value, addressed by path.

use reconcile_sim_tree::{Step, Value};

/// The path of every field, key and list item, each before what it holds. What identifies an object is left out.
pub(crate) fn of(value: &Value) -> Vec<Vec<Step>> {
    let mut paths = Vec::new();
    collect(value, &mut Vec::new(), &mut paths);
    paths.retain(|path| !is_identity(path));
    paths
}

fn collect(value: &Value, path: &mut Vec<Step>, paths: &mut Vec<Vec<Step>>) {
    let items = value.items().iter().enumerate().map(|(index, item)| (Step::Index(index), item));
    for (step, inner) in items.chain(value.entries().iter().map(|(key, inner)| (Step::Field(key.clone()), inner))) {
        path.push(step);
        paths.push(path.clone());
        collect(inner, path, paths);
        path.pop();
    }
}

fn is_identity(path: &[Step]) -> bool {
    match path {
        [only] => matches!(only.field(), Some("apiVersion" | "kind" | "metadata")),
        [first, second] => first.field() == Some("metadata") && matches!(second.field(), Some("name" | "namespace")),
        _ => false,
    }
}

pub(crate) fn get<'a>(value: &'a Value, path: &[Step]) -> Option<&'a Value> {
    path.iter().try_fold(value, |value, step| match step {
        Step::Index(index) => value.items().get(*index),
        step => value.get(step.field()?),
    })
}

pub(crate) fn get_mut<'a>(value: &'a mut Value, path: &[Step]) -> Option<&'a mut Value> {
    path.iter().try_fold(value, |value, step| match step {
        Step::Index(index) => value.items_mut().get_mut(*index),
        step => value.get_mut(step.field()?),
    })
}

pub(crate) fn remove(value: &mut Value, path: &[Step]) -> Option<Value> {
    let (last, parent) = path.split_last()?;
    let parent = get_mut(value, parent)?;
    match last {
        Step::Index(index) if *index < parent.items().len() => Some(parent.make_list().remove(*index)),
        Step::Index(_) => None,
        step => parent.remove(step.field()?),
    }
}
