//! What an operator put right only once it was woken, and which change it had missed.

use std::sync::Arc;

use reconcile_sim_apiserver::Server;
use reconcile_sim_tree::{FieldPath, Value};

use super::StepKind;
use crate::judge::kind::Kind;
use crate::judge::repeats::change::Change;
use crate::judge::rules::missed_update;
use crate::{Code, Finding, Role, Stored, WriteRecord};

const MOST_FIELDS: usize = 10;
const MOST_CAUSES: usize = 3;

/// A `missed-update`, unless the operator would have made the same change by itself, as after a timer.
#[derive(Clone)]
pub struct Repair {
    /// Its event is the step that woke the operator.
    pub finding: Finding,
    kind: Kind,
    before: Value,
    after: Value,
    /// For an object with a generated name, which has another on another server.
    prefix: Option<String>,
}

impl std::fmt::Debug for Repair {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Repair").field("object", &self.finding.object).finish_non_exhaustive()
    }
}

impl Repair {
    /// `first` and `last` are the operator's writes at rest. `paths` are what those repaired, each with what woke it
    /// to do so. The empty path stands for making or removing the object.
    pub(super) fn new(
        kind: &Kind,
        [first, last]: [&WriteRecord; 2],
        mut paths: Vec<(FieldPath, StepKind)>,
        first_woken_by: StepKind,
        unnoticed: &[Arc<WriteRecord>],
    ) -> Self {
        let content = |stored: &Stored| if stored.exists() { kind.content(stored) } else { Value::Null };
        let (before, after) = (content(&first.before), content(&last.after));
        paths.truncate(MOST_FIELDS);
        let repaired: Vec<_> = paths.iter().map(|(path, _)| path.clone()).collect();
        let causes = likeliest_causes(kind, first, &repaired, &after, unnoticed);
        let mut fields = Vec::new();
        for (path, woken_by) in paths {
            let when =
                if woken_by == StepKind::Nudge { "only when it was nudged" } else { "only when it was restarted" };
            let [old, new] = [&before, &after].map(|object| kind.node(object).at(&path).value);
            let deed = match (path.is_empty(), new.is_set()) {
                (true, true) => format!("created the object {when}"),
                (true, false) => format!("deleted the object {when}"),
                (false, _) => format!("{} {when}", kind.change(&path, old, new)),
            };
            let held = if path.is_empty() { &Value::Null } else { old };
            fields.push(if (first_woken_by, woken_by) == (StepKind::Nudge, StepKind::Restart) {
                missed_update::kept_in_memory(path, held, &deed)
            } else {
                missed_update::unnoticed(path, held, &deed, first, &causes)
            });
        }
        let finding = Finding::of_write(Code::MissedUpdate, kind, &Value::Null, first, fields);
        let prefix = first.object().at("metadata.generateName").as_str().map(Into::into);
        Self { finding, kind: kind.clone(), before, after, prefix }
    }

    /// To wipe what another writer has added is no repair, however late it comes. None if that is all that it did.
    pub fn without_losses(mut self, findings: &[Finding]) -> Option<Self> {
        let object = self.finding.object.id();
        let losses = findings.iter().filter(|it| it.code == Code::Clobbered && it.object.id() == object);
        let lost: Vec<_> = losses.flat_map(|finding| &finding.fields).map(|field| &field.path).collect();
        let is_loss = |path: &FieldPath| {
            let is_removed = self.kind.node(&self.after).at(path).value.is_null();
            lost.iter().any(|lost| *lost == path || (is_removed && lost.starts_with(path)))
        };
        self.finding.fields.retain(|field| !is_loss(&field.path));
        (!self.finding.fields.is_empty()).then_some(self)
    }

    /// Whether an operator that was never woken has got as far on `server`.
    pub fn is_made_on(&self, server: &Server) -> bool {
        let target = &self.finding.object;
        let stored = match (&self.prefix, &self.kind.resource) {
            (Some(prefix), Some(resource)) => {
                let mut objects = server.list(resource, &target.namespace).into_iter();
                objects.find(|object| object.body.at("metadata.generateName") == prefix.as_str())
            }
            _ => server.get(target).ok(),
        };
        if self.before.is_null() || self.after.is_null() {
            return stored.is_some() == self.after.is_set();
        }
        let held = self.kind.content(&stored.into());
        self.finding.fields.iter().all(|field| {
            let [old, new, held] =
                [&self.before, &self.after, &held].map(|it| self.kind.node(it).at(&field.path).value);
            // A UID or a random value is another one there.
            held == new || (held != old && held.is_set())
        })
    }
}

/// Those of others' changes that the operator should have answered with this repair.
fn likeliest_causes<'a>(
    kind: &Kind,
    repair: &WriteRecord,
    paths: &[FieldPath],
    repaired: &Value,
    unnoticed: &'a [Arc<WriteRecord>],
) -> Vec<&'a WriteRecord> {
    let mut changes: Vec<&WriteRecord> = unnoticed.iter().map(|write| &**write).collect();
    changes.sort_by_key(|write| std::cmp::Reverse(write.seq));

    let undoes = |write: &&WriteRecord| {
        let overlaps =
            |changed: &FieldPath| paths.iter().any(|path| path.starts_with(changed) || changed.starts_with(path));
        write.target.id() == repair.target.id()
            && (write.is_removal() || Change::of(kind, write).fields.iter().any(|(changed, _)| overlaps(changed)))
    };
    if let Some(damage) = changes.iter().copied().find(undoes) {
        return vec![damage];
    }

    let mut new_values = Vec::new();
    for path in paths {
        collect_texts(kind.node(repaired).at(path).value, &Value::Null, &mut new_values);
    }
    let brought_a_value = |write: &&WriteRecord| {
        let mut brought = Vec::new();
        collect_texts(write.after.body(), write.before.body(), &mut brought);
        write.role == Role::Other && brought.iter().any(|text| new_values.contains(text))
    };
    let by_others = |write: &&WriteRecord| write.role == Role::Other;
    let mut causes: Vec<_> = changes.iter().copied().filter(brought_a_value).collect();
    if causes.is_empty() {
        causes = changes.iter().copied().filter(by_others).collect();
    }
    if causes.is_empty() {
        causes = changes;
    }
    causes.truncate(MOST_CAUSES);
    causes
}

/// The texts in `new` that `old` does not have in the same place.
fn collect_texts<'a>(new: &'a Value, old: &Value, texts: &mut Vec<&'a str>) {
    if new == old {
        return;
    }
    texts.extend(new.as_str());
    for (key, inner) in new.entries() {
        collect_texts(inner, &old[key.as_str()], texts);
    }
    for (index, item) in new.items().iter().enumerate() {
        collect_texts(item, &old[index], texts);
    }
}
