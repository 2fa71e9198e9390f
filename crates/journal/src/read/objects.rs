//! Objects as of a write, folded from patches.

use std::collections::HashMap;

use reconcile_sim_apiserver::schema::Type;
use reconcile_sim_apiserver::{Catalog, Kubernetes, ObjectId, Target, group_of};
use reconcile_sim_simulator::Action;
use reconcile_sim_simulator::inspect::{self, Change};
use reconcile_sim_tree::Value;
use rusqlite::params;

use super::fold::{FoldedObject, object_before};
use super::{Reader, document, optional_document};
use crate::StoredWrite;
use crate::error::{Cause, Error};

const DEFINITION: &str = "CustomResourceDefinition";

/// A write, with the object on either side of it. An absent object is null.
#[derive(Clone)]
#[allow(missing_docs)]
pub struct Step {
    pub write: StoredWrite,
    pub before: Value,
    pub after: Value,
    pub ty: Type,
}

impl Step {
    /// The fields that it changed, apart from bookkeeping.
    pub fn changes(&self) -> Vec<Change> {
        inspect::changes(&self.ty, &self.before, &self.after)
    }

    /// Whether it changed anything at or under a spelled path.
    pub fn changes_field(&self, path: &str) -> bool {
        !self.before.is_same(&self.after) && matches!(self.values_at(path), [old, new] if old != new)
    }

    /// The values at a spelled path, before and after.
    pub fn values_at(&self, path: &str) -> [Vec<Value>; 2] {
        [&self.before, &self.after].map(|object| inspect::select(&self.ty, object, path))
    }
}

/// What a walk over the writes of one run has worked out so far.
#[derive(Default)]
pub(super) struct Folded {
    objects: HashMap<ObjectId, Known>,
    /// That of the run's version.
    built_in: Option<Catalog>,
    catalog: Option<Catalog>,
}

impl Folded {
    /// For the run of an audit's writer, which has the writes to some objects only.
    pub(super) fn without_definitions() -> Self {
        Self { catalog: Some(Catalog::of(Kubernetes::latest())), ..Self::default() }
    }
}

/// An object as it was before the write with this `seq`.
#[derive(Default)]
struct Known {
    seq: usize,
    object: FoldedObject,
}

/// Whether it is an Event in one of the two groups that serve the same objects.
pub(super) fn is_event(group: &str, kind: &str) -> bool {
    kind == "Event" && matches!(group, "" | "events.k8s.io")
}

/// Our server has one Event for both groups, while a log shows it in the shape of each.
fn is_folded_across_groups(write: &StoredWrite) -> bool {
    is_event(write.object.group(), &write.object.kind) && write.audit_id.is_none() && write.verb != Action::Change
}

impl Reader {
    /// Is quickest on the writes of one run in order. `is_next` says that none to this object was passed over.
    pub(super) fn step(&self, mut write: StoredWrite, is_next: bool, folded: &mut Folded) -> Result<Step, Error> {
        let across_groups = is_folded_across_groups(&write);
        let id = match across_groups {
            true => Target { api_version: "v1".into(), ..write.object.clone() }.id(),
            false => write.object.id(),
        };
        let known = match folded.objects.remove(&id).filter(|known| known.seq <= write.seq) {
            Some(known) if is_next || known.seq == write.seq => known,
            earlier => self.fold(write.run, &write.object, across_groups, earlier.unwrap_or_default(), write.seq)?,
        };
        let mut object = known.object;
        let before = object_before(&write.patch, object.value(), &write.object);
        self.apply(&mut object, &write.patch, &write.object)?;
        let after = object.value().clone();
        if object.is_partial() {
            let StoredWrite { run, object, .. } = &write;
            self.warn_once(format!(
                "run {run} lacks the start of {object}, so only the fields that it wrote are shown"
            ));
        }

        let ty = self.type_of(if after.is_set() { &after } else { &before }, write.run, folded)?;
        let [shown_before, shown_after] = [&before, &after].map(|object| self.mask.object(&write.object, object));
        folded.objects.insert(id, Known { seq: write.seq + 1, object });
        self.mask.write(&mut write, &before);
        Ok(Step { write, before: shown_before, after: shown_after, ty })
    }

    /// The object before write `end`, with its secrets.
    pub(super) fn unmasked_object(&self, run: i64, target: &Target, end: usize) -> Result<Value, Error> {
        Ok(self.fold(run, target, false, Known::default(), end)?.object.value().clone())
    }

    /// The object before write `end`, from the last snapshot or else from an earlier state that is known.
    fn fold(&self, run: i64, target: &Target, across_groups: bool, known: Known, end: usize) -> Result<Known, Error> {
        let sql = "
            SELECT api_version, (SELECT json FROM body WHERE id = snapshot), (SELECT json FROM body WHERE id = patch)
            FROM write INDEXED BY write_by_object
            WHERE kind = ? COLLATE NOCASE AND name = ? AND namespace = ? AND run = ? AND seq >= ? AND seq < ?
            ORDER BY seq DESC";
        let read = || {
            let mut query = self.connection.prepare_cached(sql)?;
            let Target { kind, name, namespace, .. } = target;
            let mut rows = query.query(params![&**kind, &**name, &**namespace, run, known.seq, end])?;
            let mut patches = Vec::new();
            while let Some(row) = rows.next()? {
                let group = group_of(row.get_ref(0)?.as_str()?);
                let is_same_object = group == target.group() || (across_groups && is_event(group, kind));
                if !is_same_object {
                    continue;
                }
                match optional_document(row, 1)? {
                    Some(snapshot) => return Ok((FoldedObject::new(&snapshot), patches)),
                    None => patches.push(document(row, 2)?),
                }
            }
            Ok((known.object, patches))
        };
        let (mut object, patches) = read().map_err(|error| self.error(Cause::of_reading(error)))?;
        for patch in patches.iter().rev() {
            self.apply(&mut object, patch, target)?;
        }
        Ok(Known { seq: end, object })
    }

    fn apply(&self, object: &mut FoldedObject, patch: &Value, target: &Target) -> Result<(), Error> {
        object.apply(patch, target).map_err(|damage| self.error(Cause::Damaged(damage)))
    }

    fn type_of(&self, object: &Value, run: i64, folded: &mut Folded) -> Result<Type, Error> {
        let find =
            |catalog: &Catalog| catalog.find(object["apiVersion"].str(), object["kind"].str()).map(|it| it.ty.clone());
        let built_in = match &mut folded.built_in {
            Some(catalog) => catalog,
            unread => {
                let version = self.run(run)?.and_then(|run| Kubernetes::named(run.kubernetes.split('+').next()?));
                unread.insert(Catalog::of(version.unwrap_or_default()))
            }
        };
        if let Some(ty) = find(built_in) {
            return Ok(ty);
        }
        if folded.catalog.is_none() && object.is_set() {
            folded.catalog = Some(self.catalog(run, built_in.clone())?);
        }
        Ok(folded.catalog.as_ref().and_then(find).unwrap_or_else(Type::of_unknown_kind))
    }

    /// With the CRDs as the run last stored them.
    fn catalog(&self, run: i64, mut catalog: Catalog) -> Result<Catalog, Error> {
        let sql = "SELECT name, max(seq) FROM write INDEXED BY write_of_definition
                   WHERE kind = 'CustomResourceDefinition' AND run = ? AND changed IS NOT false AND verb <> 'delete' GROUP BY name";
        for (name, seq) in self.rows(sql, [run], |row| Ok((row.get::<_, String>(0)?, row.get::<_, usize>(1)?)))? {
            let (api_version, kind) = ("apiextensions.k8s.io/v1".into(), DEFINITION.into());
            let target = Target { api_version, kind, name: name.into(), ..Target::default() };
            catalog.define(&self.unmasked_object(run, &target, seq + 1)?);
        }
        Ok(catalog)
    }
}
