//! Objects as of a write, folded from patches.

use std::collections::HashMap;

use reconcile_sim_apiserver::schema::Type;
use reconcile_sim_apiserver::{Catalog, ObjectId, Target, group_of};
use reconcile_sim_simulator::inspect::{self, Change};
use reconcile_sim_tree::{Value, apply_patch_between};
use rusqlite::params;

use super::{Reader, document, optional_document};
use crate::{Cause, Error, StoredWrite};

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

/// What a walk over writes has worked out so far.
#[derive(Default)]
pub(super) struct Folded {
    run: i64,
    /// Each object, as it was before the write with this `seq`.
    objects: HashMap<ObjectId, (usize, Value)>,
    catalog: Option<Catalog>,
}

impl Reader {
    /// Is quickest on the writes of one run in order. `is_next` says that none to this object was passed over.
    pub(super) fn step(&self, mut write: StoredWrite, is_next: bool, folded: &mut Folded) -> Result<Step, Error> {
        if folded.run != write.run {
            *folded = Folded { run: write.run, ..Folded::default() };
        }
        let id = write.object.id();
        let before = match folded.objects.remove(&id).filter(|(seq, _)| *seq <= write.seq) {
            Some((seq, object)) if is_next || seq == write.seq => object,
            known => self.fold(write.run, &write.object, known.unwrap_or_default(), write.seq)?,
        };
        let after = self.patched(before.clone(), &write.patch)?;
        let ty = self.type_of(if after.is_set() { &after } else { &before }, folded)?;
        let [shown_before, shown_after] = [&before, &after].map(|object| self.mask.object(&write.object, object));
        folded.objects.insert(id, (write.seq + 1, after));
        self.mask.write(&mut write);
        Ok(Step { write, before: shown_before, after: shown_after, ty })
    }

    /// The object before write `end`, from the last snapshot or else from an earlier state that is known.
    fn fold(&self, run: i64, target: &Target, (start, known): (usize, Value), end: usize) -> Result<Value, Error> {
        let sql = "
            SELECT api_version, (SELECT json FROM body WHERE id = snapshot), (SELECT json FROM body WHERE id = patch)
            FROM write INDEXED BY write_by_object
            WHERE kind = ? COLLATE NOCASE AND name = ? AND namespace = ? AND run = ? AND seq >= ? AND seq < ?
            ORDER BY seq DESC";
        let read = || {
            let mut query = self.connection.prepare_cached(sql)?;
            let mut rows = query.query(params![&*target.kind, &*target.name, &*target.namespace, run, start, end])?;
            let mut patches = Vec::new();
            while let Some(row) = rows.next()? {
                if group_of(row.get_ref(0)?.as_str()?) != target.group() {
                    continue;
                }
                match optional_document(row, 1)? {
                    Some(snapshot) => return Ok((snapshot, patches)),
                    None => patches.push(document(row, 2)?),
                }
            }
            Ok((known, patches))
        };
        let (object, patches) = read().map_err(|error| self.error(Cause::of_reading(error)))?;
        patches.iter().rev().try_fold(object, |object, patch| self.patched(object, patch))
    }

    fn patched(&self, object: Value, patch: &Value) -> Result<Value, Error> {
        apply_patch_between(object, patch).ok_or_else(|| self.error(Cause::Damaged("a patch does not apply".into())))
    }

    fn type_of(&self, object: &Value, folded: &mut Folded) -> Result<Type, Error> {
        let find =
            |catalog: &Catalog| catalog.find(object["apiVersion"].str(), object["kind"].str()).map(|it| it.ty.clone());
        if let Some(ty) = find(&Catalog::built_in()) {
            return Ok(ty);
        }
        if folded.catalog.is_none() && object.is_set() {
            folded.catalog = Some(self.catalog(folded.run)?);
        }
        Ok(folded.catalog.as_ref().and_then(find).unwrap_or_else(Type::of_unknown_kind))
    }

    /// With the CRDs as the run last stored them.
    fn catalog(&self, run: i64) -> Result<Catalog, Error> {
        let sql = "SELECT name, max(seq) FROM write INDEXED BY write_of_definition
                   WHERE kind = 'CustomResourceDefinition' AND run = ? AND changed IS NOT false AND verb <> 'delete' GROUP BY name";
        let mut catalog = Catalog::built_in();
        for (name, seq) in self.rows(sql, [run], |row| Ok((row.get::<_, String>(0)?, row.get::<_, usize>(1)?)))? {
            let (api_version, kind) = ("apiextensions.k8s.io/v1".into(), DEFINITION.into());
            let target = Target { api_version, kind, name: name.into(), ..Target::default() };
            catalog.define(&self.fold(run, &target, Default::default(), seq + 1)?);
        }
        Ok(catalog)
    }
}
