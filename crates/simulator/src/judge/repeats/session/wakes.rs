//! What an operator changes when it is only woken. A change on each wake is churn, and a single one is a repair.

use std::collections::BTreeMap;
use std::sync::Arc;

use reconcile_sim_tree::{FieldPath, Value};

use super::StepKind;
use super::repair::Repair;
use crate::judge::kind::Kind;
use crate::judge::repeats::change::{Change, Sort};
use crate::judge::repeats::count::RepeatCount;
use crate::judge::rules::{churn, needless_rollout};
use crate::{Code, Finding, WriteRecord};

/// How many of a field's values are kept, to see whether it returns to one.
const REMEMBERED: usize = 16;

/// The steps that have only woken the operator, since its inputs last changed.
#[derive(Default)]
pub(super) struct Wakes(Vec<(usize, StepKind)>);

impl Wakes {
    pub(super) fn add(&mut self, step: usize, kind: StepKind) {
        self.0.push((step, kind));
    }

    pub(super) fn kind_of(&self, step: usize) -> StepKind {
        self.0.iter().find(|(held, _)| *held == step).map_or(StepKind::Change, |(_, kind)| *kind)
    }

    fn nudges(&self) -> Vec<usize> {
        self.0.iter().filter(|(_, kind)| *kind == StepKind::Nudge).map(|(step, _)| *step).collect()
    }

    fn restarts(&self) -> Vec<usize> {
        self.0.iter().filter(|(_, kind)| *kind != StepKind::Nudge).map(|(step, _)| *step).collect()
    }
}

/// The changes of one series while the operator was at rest.
pub(super) struct ChangesAtRest {
    first: Arc<WriteRecord>,
    changes: Option<RepeatCount>,
    /// The empty path stands for making the object.
    fields: BTreeMap<FieldPath, FieldAtRest>,
    /// What others had changed since the operator last wrote here.
    unnoticed: Vec<Arc<WriteRecord>>,
}

struct FieldAtRest {
    sort: Sort,
    /// Those in which it changed.
    steps: Vec<usize>,
    values: Vec<Value>,
    /// Whether it has gone back to an earlier value, which neither progress nor the nudges' numbers would make it do.
    has_returned: bool,
    write: Arc<WriteRecord>,
    /// As that write changed it.
    path: FieldPath,
}

#[derive(PartialEq)]
enum Pattern {
    /// It changes whenever the operator is woken.
    Churn,
    /// It is a time or an order, and changed now and then.
    Incidental,
    /// It is made from the nudge, as a hash of the input is, or it tells of the operator's own process.
    Explained,
    /// It changed, and then stayed.
    Once,
}

impl ChangesAtRest {
    pub(super) fn new(first: &Arc<WriteRecord>, unnoticed: Vec<Arc<WriteRecord>>) -> Self {
        Self { first: Arc::clone(first), changes: None, fields: BTreeMap::new(), unnoticed }
    }

    pub(super) fn add(&mut self, kind: &Kind, write: &Arc<WriteRecord>, change: &Change) {
        RepeatCount::add_to(&mut self.changes, write);
        if write.is_creation() {
            self.field(&FieldPath::default(), Sort::Value, write, &Value::Null);
        }
        let (before, after) = (kind.content(&write.before), kind.content(&write.after));
        for (path, sort) in &change.fields {
            // A time that moves with a real change goes with that change.
            let is_stamp = matches!(sort, Sort::Time | Sort::TransitionTime) && !change.has_no_new_value();
            let sort = if is_stamp { Sort::Time } else { *sort };
            let field = self.field(path, sort, write, kind.node(&before).at(path).value);
            let value = kind.node(&after).at(path).value;
            field.has_returned |= value.is_set() && field.values.contains(value);
            if field.values.len() < REMEMBERED {
                field.values.push(value.clone());
            }
        }
    }

    fn field(&mut self, path: &FieldPath, sort: Sort, write: &Arc<WriteRecord>, old: &Value) -> &mut FieldAtRest {
        let field = self.fields.entry(key_of(path)).or_insert_with(|| FieldAtRest {
            sort,
            steps: Vec::new(),
            values: vec![old.clone()],
            has_returned: false,
            write: Arc::clone(write),
            path: path.clone(),
        });
        if field.steps.last() != Some(&write.event) {
            field.steps.push(write.event);
        }
        field.sort = sort;
        field.write = Arc::clone(write);
        field.path = path.clone();
        field
    }

    /// These fields have turned out to change on a timer.
    pub(super) fn forget(&mut self, is_heartbeat: impl Fn(&FieldPath) -> bool) {
        self.fields.retain(|_, field| field.sort == Sort::TransitionTime || !is_heartbeat(&field.path));
    }

    pub(super) fn recurs(&self, wakes: &Wakes) -> bool {
        self.fields.values().any(|field| field.follows_nudges(wakes) || field.count_in(&wakes.restarts()) > 1)
    }

    pub(super) fn needs_second(&self, kind: &Kind, step_kind: StepKind, wakes: &Wakes) -> bool {
        let steps = if step_kind == StepKind::Nudge { wakes.nudges() } else { wakes.restarts() };
        let is_open = |field: &FieldAtRest| match field.pattern(kind, wakes) {
            Pattern::Once => true,
            Pattern::Incidental => field.sort != Sort::Time || step_kind == StepKind::Nudge,
            Pattern::Churn | Pattern::Explained => false,
        };
        steps.len() == 1 && self.fields.values().any(|field| field.count_in(&steps) == 1 && is_open(field))
    }

    pub(super) fn findings(&self, kind: &Kind, deletion: Option<&WriteRecord>, wakes: &Wakes) -> Vec<Finding> {
        let Some(changes) = &self.changes else { return Vec::new() };
        let mut findings = Vec::new();
        let churning: Vec<_> = self.fields.values().filter(|it| it.pattern(kind, wakes) == Pattern::Churn).collect();
        // If the object is made anew each time, that is the cause of all its other changes.
        if let Some(field) = churning.first() {
            let paths: Vec<_> = churning.iter().map(|field| field.path.clone()).collect();
            let fields = churn::explain(kind, &field.write, deletion, &paths);
            findings.push(changes.finding(Code::Churn, kind, &field.write, fields));
        }
        let is_needless = |field: &&FieldAtRest| match field.pattern(kind, wakes) {
            Pattern::Churn | Pattern::Incidental => true,
            // A command that has ended watches nothing, so it has missed nothing either.
            Pattern::Once => wakes.kind_of(field.write.event) == StepKind::Rerun,
            Pattern::Explained => false,
        };
        let rolling: Vec<_> =
            self.fields.values().filter(|it| kind.is_in_template(&it.path)).filter(is_needless).collect();
        if let Some(field) = rolling.first() {
            let paths: Vec<_> = rolling.iter().map(|field| field.path.clone()).collect();
            let fields = needless_rollout::at_rest(kind, &field.write, &paths);
            findings.push(changes.finding(Code::NeedlessRollout, kind, &field.write, fields));
        }
        findings
    }

    /// What the wakes changed for good, if anything.
    pub(super) fn repair(&self, kind: &Kind, wakes: &Wakes) -> Option<Repair> {
        let (first, last) = (&self.first, &self.changes.as_ref()?.last);
        let woken_by = wakes.kind_of(first.event);
        let is_once = |field: &FieldAtRest| field.pattern(kind, wakes) == Pattern::Once;
        let creation = self.fields.get(&FieldPath::default());
        if woken_by == StepKind::Rerun || creation.is_some_and(|creation| !is_once(creation)) {
            return None;
        }
        let mut paths = Vec::new();
        if first.before.exists() != last.after.exists() {
            paths.push((FieldPath::default(), woken_by));
        } else if last.after.exists() {
            let net = Change::between(kind, &kind.content(&first.before), &kind.content(&last.after));
            for (path, sort) in net.fields {
                let field = self.fields.get(&key_of(&path));
                let is_repaired = match field {
                    Some(field) => is_once(field),
                    // An object that was made anew also differs in what the server gave it.
                    None => creation.is_some_and(|creation| kind.node(&creation.write.request).at(&path).exists()),
                };
                if sort == Sort::Value && is_repaired {
                    paths.push((path, field.map_or(woken_by, |field| wakes.kind_of(field.steps[0]))));
                }
            }
        }
        (!paths.is_empty()).then(|| Repair::new(kind, [first, last], paths, woken_by, &self.unnoticed))
    }
}

impl FieldAtRest {
    fn count_in(&self, steps: &[usize]) -> usize {
        self.steps.iter().filter(|step| steps.contains(step)).count()
    }

    /// Nudges that come quickly may be handled as one, so not each needs a change. Progress, however, is over by the last two.
    fn follows_nudges(&self, wakes: &Wakes) -> bool {
        let nudges = wakes.nudges();
        let count = self.count_in(&nudges);
        count > 1 && 2 * count > nudges.len() && self.count_in(&nudges[nudges.len() - 2..]) > 0
    }

    fn pattern(&self, kind: &Kind, wakes: &Wakes) -> Pattern {
        let restarts = wakes.restarts();
        let (on_nudges, on_restarts) = (self.count_in(&wakes.nudges()), self.count_in(&restarts));
        // The order of a Go map differs by chance, and so not each time.
        let flips = (self.has_returned || self.sort == Sort::Order) && self.steps.len() > 1 && on_nudges > 0;
        if flips {
            return Pattern::Churn;
        }
        if self.follows_nudges(wakes) {
            // A restart wakes the operator with the very same inputs, which a nudge does not.
            let is_made_from_nudge = self.sort == Sort::Value && !restarts.is_empty() && on_restarts == 0;
            return if is_made_from_nudge { Pattern::Explained } else { Pattern::Churn };
        }
        if on_restarts > 1 {
            // A slow heartbeat beats at each start too, and a status may name the process.
            let tells_of_process = match self.sort {
                Sort::Time => !kind.is_in_template(&self.path),
                Sort::Value => self.path.is_under("status"),
                Sort::TransitionTime | Sort::Order => false,
            };
            return if tells_of_process { Pattern::Explained } else { Pattern::Churn };
        }
        if self.sort == Sort::Value { Pattern::Once } else { Pattern::Incidental }
    }
}

/// An item that has another key each time, such as a new UID, counts as a change of its list.
fn key_of(path: &FieldPath) -> FieldPath {
    let mut key = path.clone();
    if key.last().is_some_and(|step| step.field().is_none()) {
        key.pop();
    }
    key
}
