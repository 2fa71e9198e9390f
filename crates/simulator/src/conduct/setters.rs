//! Who last changed each field of an object, which tells a fight and a loss.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use reconcile_sim_apiserver::schema::Type;
use reconcile_sim_apiserver::{Catalog, Object, Verb};
use reconcile_sim_tree::{FieldPath, Step, Text, Value};

use super::Seen;
use crate::fields::{Difference, Leaf, Node, judged, put};

#[derive(Default)]
pub(super) struct Setters {
    /// By the topmost field that the write changed.
    writes: BTreeMap<FieldPath, Arc<Seen>>,
    /// The field managers that each writer has used.
    managers: BTreeSet<(Text, Text)>,
}

/// What one write did to the work of others.
#[derive(Default)]
pub(super) struct Harm {
    /// Each field that it made as it was before another's write, and that write.
    pub(super) put_back: Vec<(FieldPath, Arc<Seen>)>,
    /// Each field that it removed, and who had set it.
    pub(super) removed: Vec<(FieldPath, Text)>,
}

impl Setters {
    /// Takes in an accepted write.
    pub(super) fn record(&mut self, seen: &Arc<Seen>, ty: &Type, catalog: &Catalog) -> Harm {
        let (mut harm, sighting) = (Harm::default(), &seen.sighting);
        self.managers.insert((sighting.writer.clone(), sighting.manager.clone()));
        if seen.before.is_null() && seen.is_exact {
            self.writes.insert(FieldPath::default(), Arc::clone(seen));
        }
        if seen.before.is_null() || seen.before.is_same(&seen.after) {
            return harm;
        }
        let [before, after] = [&seen.before, &seen.after].map(content);
        let mut changed = Vec::new();
        Node { value: &before, ty }.differences(&after, &mut |path, difference| {
            let Difference::Value(old, new) = difference else { return };
            changed.push(path.clone());
            if !seen.is_exact || sighting.writer.is_empty() {
                return;
            }
            let undone = self.writes.get(path).filter(|other| is_rival(other, seen));
            if let Some(other) = undone.filter(|other| Node { value: &other.before, ty }.at(path).value == new.value) {
                harm.put_back.push((path.clone(), Arc::clone(other)));
            }
            if !new.exists() {
                let removal = Removal { seen, ty, catalog };
                harm.removed.extend(old.topmost(path, &mut |path, _| self.loser(path, &removal)));
            }
        });
        for path in changed {
            self.writes.extract_if(path.clone().., |held, _| held.starts_with(&path)).for_each(drop);
            self.writes.insert(path, Arc::clone(seen));
        }
        harm
    }

    fn loser(&self, path: &FieldPath, removal: &Removal) -> Leaf<Text> {
        let Removal { seen, ty, .. } = removal;
        let setter = (0..=path.len()).rev().find_map(|end| self.writes.get(&path[..end]));
        let loser = match setter.filter(|setter| setter.is_exact) {
            Some(setter) if !is_rival(setter, seen) || seen.sighting.takes_back(&setter.sighting) => {
                return Leaf::Apart;
            }
            Some(setter) => names(setter, path, ty).then(|| setter.sighting.writer.clone()),
            None => self.owner(ty.owned_part(path), seen),
        };
        loser.filter(|_| removal.is_loss(path)).map_or(Leaf::Incidental, Leaf::AtFault)
    }

    /// For a field that was set out of sight. A writer may have used other managers then, so only a write that is
    /// likely to lose fields by accident is held to managedFields.
    fn owner(&self, path: &[Step], seen: &Seen) -> Option<Text> {
        let object = (seen.sighting.is_watched || seen.sighting.is(Verb::Update))
            .then(|| Object::from_value(seen.before.clone()))?;
        let owners: Vec<Text> = object.owners_of(path).map(|(manager, _)| manager.into()).collect();
        let is_own = |owner: &Text| self.managers.contains(&(seen.sighting.writer.clone(), owner.clone()));
        owners.first().filter(|_| !owners.iter().any(is_own)).cloned()
    }
}

struct Removal<'a> {
    seen: &'a Seen,
    ty: &'a Type,
    catalog: &'a Catalog,
}

impl Removal<'_> {
    fn is_loss(&self, path: &FieldPath) -> bool {
        let Self { seen, ty, .. } = self;
        let is_finalized =
            path.is_under("metadata.finalizers") && seen.before.at("metadata.deletionTimestamp").is_set();
        // A status is reported afresh each time, apart from its lists, where each writer keeps conditions of its own.
        let is_reported = path.is_under("status") && path.iter().all(|step| step.field().is_some());
        // The server does not store a `false` or a 0 that was asked for.
        let is_zeroed = Node { value: &seen.sighting.request, ty }.at(path).exists();
        !(is_finalized || is_reported || is_zeroed || self.is_default(path))
    }

    /// An audit log shows a request with the server's defaults already in it.
    fn is_default(&self, path: &FieldPath) -> bool {
        let Self { seen, ty, catalog } = self;
        let Some((Step::Field(name), parent)) = path.split_last() else { return false };
        let (held, mut without) = (Node { value: &seen.before, ty }, seen.before.clone());
        let mut holder = held.at(parent).value.clone();
        holder.remove(name);
        put(&mut without, ty, parent, &holder);
        let defaulted =
            catalog.find(without["apiVersion"].str(), without["kind"].str()).map(|it| it.with_defaults(&without));
        defaulted
            .is_some_and(|object| object.is_ok_and(|object| held.with(&object).at(path).value == held.at(path).value))
    }
}

fn is_rival(other: &Seen, seen: &Seen) -> bool {
    let is_booking = other.sighting.is_booking() || seen.sighting.is_booking();
    !is_booking && other.is_exact && !other.sighting.writer.is_empty() && other.sighting.writer != seen.sighting.writer
}

/// Whether the write asked for the field, as far as can be told, and did not just get it from the server or a webhook.
fn names(Seen { sighting, .. }: &Seen, path: &FieldPath, ty: &Type) -> bool {
    let is_like_object = sighting.request.is_map() && sighting.subresource != "scale";
    let has_alias = path.is_under("data") && sighting.request["stringData"].is_set();
    !is_like_object || has_alias || Node { value: &sighting.request, ty }.at(path).exists()
}

/// What a replay judges, and the status.
pub(super) fn content(object: &Value) -> Value {
    let mut content = judged(object);
    content.copy_from(object, "status");
    content
}
