//! From the bodies in a log to the manifests that someone wrote.

use reconcile_sim_apiserver::schema::Type;
use reconcile_sim_apiserver::{LAST_APPLIED, Object, Resource, TEMPLATE_GENERATION, Target};
use reconcile_sim_tree::{FieldPath, Step, Value, merge_patch, zip_sorted};

const WRITTEN_METADATA: [&str; 4] = ["annotations", "finalizers", "labels", "ownerReferences"];
const JOB_LABELS: [&str; 4] =
    ["controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name"];

/// An object without its status and the server's metadata.
pub(super) fn content(object: &Value, target: &Target) -> Value {
    let mut content = target.to_manifest();
    for (key, value) in object.entries() {
        if !matches!(key.as_str(), "apiVersion" | "kind" | "metadata" | "status" | "@type") {
            content.insert(key, value);
        }
    }
    let mut metadata = object["metadata"].clone();
    if let Some(annotations) = metadata.get_mut("annotations") {
        annotations.remove(LAST_APPLIED);
        annotations.remove(TEMPLATE_GENERATION);
    }
    for key in WRITTEN_METADATA.into_iter().filter(|key| !metadata[*key].is_zero()) {
        content.make("metadata").insert(key, &metadata[key]);
    }
    merge_patch::without_nulls(&content)
}

/// The content of a stored object, without what its cluster allocated and another would allocate anew.
pub(super) fn without_allocations(mut object: Value, resource: &Resource) -> Value {
    if resource.is("Service") {
        if *object.at("spec.clusterIP") != "None" {
            object.unset("spec.clusterIP");
        }
        for field in ["clusterIPs", "ipFamilies", "ipFamilyPolicy", "healthCheckNodePort"] {
            object.make("spec").remove(field);
        }
        for port in object.each_mut("spec.ports") {
            port.remove("nodePort");
        }
    }
    if resource.is("Job") && !object.at("spec.manualSelector").is_true() {
        object.unset("spec.selector");
        for path in ["metadata.labels", "spec.template.metadata.labels"] {
            if let Some(labels) = object.at_mut(path) {
                labels.make_map().retain(|key, _| !JOB_LABELS.contains(&key));
            }
        }
    }
    object
}

/// Drops each field that the server would put back as it is, unless `explicit` holds the same value there.
pub(super) fn without_defaults(manifest: &Value, explicit: &Value, resource: &Resource) -> Value {
    let Ok(full) = resource.with_defaults(manifest) else { return manifest.clone() };
    let mut least = manifest.clone();
    for path in fields(manifest, &resource.ty) {
        let mut trial = least.clone();
        if at(explicit, &path, &resource.ty) != at(&least, &path, &resource.ty)
            && remove(&mut trial, &path, &resource.ty)
            && resource.with_defaults(&trial).is_ok_and(|filled| filled == full)
        {
            least = trial;
        }
    }
    least
}

/// `manifest` without the fields that the managedFields of `stored` give to others alone.
pub(super) fn owned_part(manifest: &Value, stored: &Value, is_own: impl Fn(&str) -> bool, ty: &Type) -> Value {
    let stored = Object::from_value(stored.clone());
    let mut part = manifest.clone();
    // Inner fields come first, so what is left of a map or list by its turn is the manager's own.
    for path in fields(manifest, ty).into_iter().rev() {
        let owners: Vec<_> = stored.owners_of(&path).map(|(manager, _)| manager).collect();
        let (whole, left) = (at(manifest, &path, ty), at(&part, &path, ty));
        let holds_own = matches!(path.last(), Some(Step::Field(_)))
            && !left.is_zero()
            && (left.is_map() || (left.is_list() && path.iter().fold(ty, Type::step).associative().is_some()));
        let is_emptied = left.is_zero() && !whole.is_zero();
        let is_key = matches!(&path[..], [.., Step::Key(key), Step::Field(name)] if key.get(name).is_some());
        let is_only_of_others = !owners.is_empty() && !owners.into_iter().any(&is_own);
        if is_emptied || (is_only_of_others && !holds_own && !is_key) {
            remove(&mut part, &path, ty);
        }
    }
    part
}

/// `wanted`, changed as a write changed `before` into `after`. What the write only carried along stays out.
pub(super) fn with_changes(wanted: &Value, before: &Value, after: &Value, ty: &Type) -> Value {
    if before == after {
        return wanted.clone();
    }
    let changed = if before.is_map() && after.is_map() {
        let mut changed = if wanted.is_map() { wanted.clone() } else { Value::EMPTY_MAP };
        for (key, old, new) in zip_sorted(before.entries(), after.entries()) {
            match with_changes(&wanted[key.as_str()], old.unwrap_or_default(), new.unwrap_or_default(), ty.child(key)) {
                Value::Null => {
                    changed.remove(key);
                }
                value => changed.insert(key, value),
            }
        }
        changed
    } else if let Some(list) = ty.associative()
        && before.is_list()
        && after.is_list()
    {
        let items = after.items().iter().filter_map(|new| {
            let Some(step) = list.step_to(new) else { return Some(new.clone()) };
            let [own, old] = [wanted, before].map(|items| at(items, std::slice::from_ref(&step), ty));
            let mut item = with_changes(own, old, new, &list.item);
            // An item that is new to `wanted` needs its key, even if the write did not change that.
            if let Step::Key(key) = &step
                && own.is_null()
                && item.is_map()
            {
                for (name, value) in key.entries() {
                    item.insert(name, value);
                }
            }
            item.is_set().then_some(item)
        });
        Value::list(items)
    } else {
        return after.clone();
    };
    if changed.is_zero() && wanted.is_null() { Value::Null } else { changed }
}

/// Every field and list item but the object's identity, each ahead of those under it.
fn fields(manifest: &Value, ty: &Type) -> Vec<FieldPath> {
    fn collect(value: &Value, ty: &Type, path: &mut FieldPath, found: &mut Vec<FieldPath>) {
        let entries = value.entries().iter().map(|(key, inner)| (Step::Field(key.clone()), inner));
        let items = value.items().iter().enumerate().map(|(index, item)| (item_step(item, index, ty), item));
        for (step, inner) in entries.chain(items) {
            let inner_type = ty.step(&step);
            path.push(step);
            found.push(path.clone());
            collect(inner, inner_type, path, found);
            path.pop();
        }
    }
    let mut found = Vec::new();
    collect(manifest, ty, &mut FieldPath::default(), &mut found);
    found.retain(|path| {
        !["apiVersion", "kind", "metadata.name", "metadata.namespace"].iter().any(|it| path.is_under(it))
    });
    found
}

fn item_step(item: &Value, index: usize, ty: &Type) -> Step {
    ty.associative().and_then(|list| list.step_to(item)).unwrap_or(Step::Index(index))
}

fn position(list: &Value, step: &Step, ty: &Type) -> Option<usize> {
    list.items().iter().enumerate().position(|(index, item)| item_step(item, index, ty) == *step)
}

fn at<'a>(value: &'a Value, path: &[Step], ty: &Type) -> &'a Value {
    let Some((step, rest)) = path.split_first() else { return value };
    let inner = match step {
        Step::Field(name) => value.get(name),
        _ => position(value, step, ty).map(|index| &value[index]),
    };
    at(inner.unwrap_or_default(), rest, ty.step(step))
}

/// Returns whether it was there.
fn remove(value: &mut Value, path: &[Step], ty: &Type) -> bool {
    let Some((step, rest)) = path.split_first() else { return false };
    let inner = match (step, position(value, step, ty)) {
        (Step::Field(name), _) if rest.is_empty() => return value.remove(name).is_some(),
        (Step::Field(name), _) => value.get_mut(name),
        (_, Some(index)) if rest.is_empty() => {
            value.make_list().remove(index);
            return true;
        }
        (_, index) => index.map(|index| &mut value.items_mut()[index]),
    };
    inner.is_some_and(|inner| remove(inner, rest, ty.step(step)))
}
