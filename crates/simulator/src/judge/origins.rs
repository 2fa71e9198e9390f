//! Who last changed each field. `managedFields` cannot say: it credits defaults to the writer, knows no webhooks, and holds
//! `stringData` where the value is in `data`.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use reconcile_sim_apiserver::{Stage, Verb};
use reconcile_sim_tree::{FieldPath, Step, Text, Value};

use super::desired::Desired;
use super::dump::Dumped;
use super::kind::Kind;
use super::named::NamedFields;
use super::object::Update;
use super::past::Past;
use crate::fields::{Difference, Node};
use crate::{OPERATOR, Source, WriteRecord};

/// Which part of a write changed a field.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Setter {
    /// The request, or the defaults that it got.
    Writer,
    Webhook(Text),
    Plugin(&'static str),
}

/// The last change of one field.
#[derive(Debug, Clone)]
pub(super) struct Origin {
    pub(super) setter: Setter,
    pub(super) write: Arc<WriteRecord>,
    /// The other writers that are known to have wanted the field for themselves, then or since.
    wanted_by: Vec<Text>,
}

impl Origin {
    pub(super) fn is_wanted_by(&self, writer: &str) -> bool {
        self.wanted_by.iter().any(|wanting| wanting == writer)
    }

    /// Whether the request of this write's writer made the change, and not admission or anyone else.
    pub(super) fn is_from_writer_of(&self, write: &WriteRecord) -> bool {
        self.setter == Setter::Writer && self.write.has_writer_of(write)
    }

    /// Whether the value was asked for, and is not merely a default.
    pub(super) fn is_deliberate(&self, path: &[Step], kind: &Kind) -> bool {
        self.setter != Setter::Writer || NamedFields::of(&self.write, kind).contains(path)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.setter {
            Setter::Writer => write!(f, "`{}`", self.write.writer),
            Setter::Webhook(name) => write!(f, "the webhook `{name}`"),
            Setter::Plugin(name) => write!(f, "the server's {name} admission"),
        }
    }
}

/// In a replay the operator's own changes are left out, since its manifests say what it wanted.
#[derive(Default, Clone)]
pub(super) struct Origins {
    /// By leaf, and for a change of order by list. Outside a replay, also by the topmost field that a write changed.
    changes: BTreeMap<FieldPath, Origin>,
    /// Outside a replay, the origin of all that has not changed since. Most fields never do.
    creation: Option<Arc<WriteRecord>>,
    /// The fields that someone else has named since the operator first wanted them, even without changing them.
    claimed: BTreeSet<FieldPath>,
    /// In a log, the field managers that each writer has used.
    managers: BTreeSet<(Text, Text)>,
}

impl Origins {
    pub(super) fn get(&self, path: &[Step]) -> Option<Cow<'_, Origin>> {
        if let Some(origin) = self.changes.get(path) {
            return Some(Cow::Borrowed(origin));
        }
        let write = Arc::clone(self.creation.as_ref()?);
        Some(Cow::Owned(Origin { setter: Setter::Writer, write, wanted_by: Vec::new() }))
    }

    /// The last change at exactly this path, if there has been one since the object was made.
    pub(super) fn last_change(&self, path: &[Step]) -> Option<&Origin> {
        self.changes.get(path)
    }

    /// The first change at or under `path`.
    pub(super) fn first_under(&self, path: &[Step]) -> Option<&Origin> {
        let (held, origin) = self.changes.range(FieldPath::from(path)..).next()?;
        held.starts_with(path).then_some(origin)
    }

    pub(super) fn creation(&self) -> Option<&WriteRecord> {
        self.creation.as_deref()
    }

    pub(super) fn is_claimed(&self, path: &[Step]) -> bool {
        self.claimed.contains(path)
    }

    pub(super) fn is_manager_of(&self, manager: &str, write: &WriteRecord) -> bool {
        manager == write.manager || self.managers.contains(&(write.writer.clone(), manager.into()))
    }

    pub(super) fn note_desired(&mut self, desired: &Desired) {
        for (path, origin) in &mut self.changes {
            if origin.wanted_by.is_empty() && desired.wants(path) {
                origin.wanted_by.push(OPERATOR.into());
            }
        }
    }

    pub(super) fn record(&mut self, update: &Update, kind: &Kind, desired: Option<&Desired>, past: &Past) {
        let write = update.write;
        let root = kind.node(&update.before);
        if write.source.is_log() {
            self.managers.insert((write.writer.clone(), write.manager.clone()));
        }
        if write.source == Source::Replay && write.by_operator() {
            if !self.changes.is_empty() {
                touched(root, &update.after, &mut |path| drop(self.changes.remove(path)));
            }
        } else if let Some(dumped) = Dumped::new(write, kind) {
            touched(root, &update.after, &mut |path| {
                if let Some(foreign) = dumped.foreign_write(path) {
                    self.set(path, Setter::Writer, foreign, kind, desired);
                }
            });
        } else if write.source == Source::Replay {
            touched(root, &update.after, &mut |path| self.set(path, Setter::Writer, write, kind, desired));
        } else if write.is_creation() {
            self.creation = Some(Arc::clone(write));
        } else if write.before.exists() && !write.before.body().is_same(write.after.body()) {
            root.differences(&update.after, &mut |top, difference| {
                if let Difference::Value(..) = difference {
                    self.set(top, Setter::Writer, write, kind, desired);
                    visit_leaves(top, difference, &mut |path| self.set(path, Setter::Writer, write, kind, desired));
                }
            });
        }
        for (setter, input, output) in admissions(write) {
            let (input, output) = (kind.judged(input), kind.judged(output));
            touched(root.with(&input), &output, &mut |path| self.set(path, setter.clone(), write, kind, desired));
        }
        if write.source == Source::Live && write.by_operator() && write.is(Verb::Apply) {
            self.note_applied(write, kind);
        }
        if !write.source.is_log() {
            self.record_claims(write, kind, desired, past);
        }
    }

    fn set(
        &mut self,
        path: &FieldPath,
        setter: Setter,
        write: &Arc<WriteRecord>,
        kind: &Kind,
        desired: Option<&Desired>,
    ) {
        let mut wanted_by = Vec::new();
        if write.source == Source::Replay {
            if desired.is_some_and(|desired| desired.wants(path)) {
                wanted_by.push(OPERATOR.into());
            }
        } else if let Some(earlier) = self.get(path) {
            // With no manifest to say so, a writer is taken to want the fields that it has set.
            wanted_by.clone_from(&earlier.wanted_by);
            let changes_hands = setter != Setter::Writer || !earlier.write.has_writer_of(write);
            if changes_hands
                && earlier.setter == Setter::Writer
                && !earlier.is_wanted_by(&earlier.write.writer)
                && kind.node(earlier.write.after.body()).at(path).exists()
                && earlier.is_deliberate(path, kind)
            {
                wanted_by.push(earlier.write.writer.clone());
            }
        }
        self.changes.insert(path.clone(), Origin { setter, write: Arc::clone(write), wanted_by });
    }

    /// An apply holds only what its sender wants, even where a default or someone else has given the field that value already.
    fn note_applied(&mut self, write: &Arc<WriteRecord>, kind: &Kind) {
        for path in NamedFields::of(write, kind).leaves() {
            let Some(origin) = self.get(&path) else { continue };
            let mut origin = origin.into_owned();
            if !origin.is_from_writer_of(write) {
                if origin.is_wanted_by(&write.writer) {
                    continue;
                }
                origin.wanted_by.push(write.writer.clone());
            } else if origin.is_deliberate(&path, kind) {
                continue;
            } else {
                origin.write = Arc::clone(write);
            }
            self.changes.insert(path, origin);
        }
    }

    fn record_claims(&mut self, write: &WriteRecord, kind: &Kind, desired: Option<&Desired>, past: &Past) {
        let mut named = Vec::new();
        // A status is no manifest's, and the fake controllers write little else.
        if !write.by_operator()
            && write.subresource != "status"
            && (write.source == Source::Replay || write.before.exists())
        {
            named.extend(NamedFields::of(write, kind).leaves());
        }
        for (stage, _) in &write.trail {
            if let Stage::Webhook(webhook) = stage {
                named.extend(NamedFields::in_body(&webhook.patch, kind).leaves());
            }
        }
        for path in named {
            let is_the_operators = match write.source {
                Source::Replay => desired.is_some_and(|desired| desired.wants(&path)) || past.wanted(&path),
                _ => self.get(&path).is_some_and(|origin| origin.write.by_operator() || origin.is_wanted_by(OPERATOR)),
            };
            if is_the_operators {
                self.claimed.insert(path);
            }
        }
    }
}

/// Each webhook and plugin that saw a write, with the object that it was given and the one that it passed on.
pub(super) fn admissions(write: &WriteRecord) -> impl Iterator<Item = (Setter, &Value, &Value)> {
    write.trail.array_windows().filter_map(|[(_, input), (stage, output)]| match stage {
        Stage::Webhook(webhook) => Some((Setter::Webhook(webhook.name.clone()), input, output)),
        Stage::Admitted(plugin) => Some((Setter::Plugin(plugin), input, output)),
        _ => None,
    })
}

/// Visits every leaf that was added, altered or removed, and every list that was reordered.
pub(super) fn touched(old: Node, new: &Value, visit: &mut impl FnMut(&FieldPath)) {
    old.differences(new, &mut |path, difference| visit_leaves(path, difference, visit));
}

fn visit_leaves(top: &FieldPath, difference: Difference, visit: &mut impl FnMut(&FieldPath)) {
    match difference {
        Difference::Order(_) => visit(top),
        Difference::Value(old, new) => {
            for side in [old, new] {
                side.leaves(&mut top.clone(), &mut |path, _| visit(path));
            }
        }
    }
}
