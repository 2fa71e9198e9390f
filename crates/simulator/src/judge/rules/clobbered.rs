//! `clobbered`: a write removed or reset what another writer, a webhook or the server had set. Final objects cannot show
//! it, since an insisting writer or the next reconcile covers it up.

use std::collections::BTreeSet;

use reconcile_sim_apiserver::Verb;
use reconcile_sim_tree::{FieldPath, Step, Text, Value};

use crate::fields::{Difference, Leaf, Node, put};
use crate::judge::intent::Intent;
use crate::judge::object::{JudgedObject, Update};
use crate::judge::origins::{Origin, Setter, admissions, touched};
use crate::{FieldReport, Reason, SETUP, Source, Tool, USER, WriteRecord};

#[derive(Default)]
pub(in crate::judge) struct Losses {
    pub(in crate::judge) fields: Vec<FieldReport>,
    /// The first other writer that lost something, or empty.
    pub(in crate::judge) first_writer: Text,
}

/// Whose value was lost.
enum Loss {
    Of(Origin),
    /// A manager's in managedFields, for a value that was set before a log begins.
    OfManager(Text),
    OfTheServer,
}

/// One topmost field that a write removed or altered.
struct Change<'a> {
    object: &'a JudgedObject,
    update: &'a Update<'a>,
    intent: &'a Intent<'a>,
    top: &'a FieldPath,
    old: Node<'a>,
    new: Node<'a>,
}

pub(in crate::judge) fn find(object: &JudgedObject, update: &Update, intent: &Intent) -> Losses {
    let (kind, write) = (&object.kind, update.write);
    let mut losses = Losses::default();
    let root = kind.node(&update.before);
    let mut changed_by_admission = BTreeSet::new();
    for (_, input, output) in admissions(write) {
        let (input, output) = (kind.judged(input), kind.judged(output));
        touched(root.with(&input), &output, &mut |path| _ = changed_by_admission.insert(path.clone()));
    }
    root.differences(&update.after, &mut |top, difference| {
        let Difference::Value(old, new) = difference else { return };
        let change = Change { object, update, intent, top, old, new };
        let lost = old.topmost(top, &mut |path, leaf| match change.classify(path, leaf) {
            Leaf::AtFault(_) if changed_by_admission.contains(path) => Leaf::Apart,
            other => other,
        });
        if lost.is_empty() || !change.could_have_stayed() {
            return;
        }
        for (path, loss) in lost {
            match &loss {
                _ if !losses.first_writer.is_empty() => {}
                Loss::Of(origin) if origin.setter == Setter::Writer => {
                    losses.first_writer = origin.write.writer.clone()
                }
                Loss::OfManager(manager) => losses.first_writer = manager.clone(),
                _ => {}
            }
            losses.fields.push(change.report(path, &loss));
        }
    });
    losses
}

impl Change<'_> {
    fn classify(&self, path: &FieldPath, leaf: Node) -> Leaf<Loss> {
        let (kind, write) = (&self.object.kind, self.update.write);
        if self.intent.wants(path) || self.went_with_dropped_item(path) {
            return Leaf::Apart;
        }
        if self.is_part_of_deletion(path) {
            return Leaf::Incidental;
        }
        // A status is reported afresh each time, apart from its lists, where each writer keeps conditions of its own.
        if path.is_under("status") && path.iter().all(|step| step.field().is_some()) {
            return Leaf::Incidental;
        }
        let origin = self.object.origins.get(path).filter(|origin| origin.write.is_exact);
        let loss = match origin {
            Some(origin) if origin.is_from_writer_of(write) && !write.source.is_log() => {
                if origin.is_deliberate(path, kind) {
                    return Leaf::Apart;
                }
                self.loss_of_the_server(path, leaf)
            }
            Some(origin) if origin.is_from_writer_of(write) || may_undo(write, &origin.write) => return Leaf::Apart,
            Some(origin) if origin.is_deliberate(path, kind) => {
                if origin.is_wanted_by(&write.writer) {
                    return Leaf::Apart;
                }
                Some(Loss::Of(origin.into_owned()))
            }
            None if write.source.is_log() => self.manager_of(path).map(Loss::OfManager),
            _ if self.intent.once_wanted(path) => return Leaf::Apart,
            _ => self.loss_of_the_server(path, leaf),
        };
        match loss {
            // A log shows a request with the server's defaults in it already, so they look asked for.
            Some(_) if write.source.is_log() && kind.is_default(&self.update.whole_before, path) => Leaf::Incidental,
            Some(loss) => Leaf::AtFault(loss),
            None => Leaf::Incidental,
        }
    }

    /// What a real writer drops from an object that is being deleted is about to go anyway, and the finalizers that came with
    /// the object are there for it to remove. A log does not show enough to tell those from another controller's.
    fn is_part_of_deletion(&self, path: &FieldPath) -> bool {
        let source = self.update.write.source;
        if source == Source::Replay || self.update.whole_before.at("metadata.deletionTimestamp").is_null() {
            return false;
        }
        let origin = self.object.origins.last_change(path);
        let is_added_by_controller = origin.is_some_and(|it| it.setter == Setter::Writer && it.write.manager != USER);
        !(source == Source::Live && path.is_under("metadata.finalizers") && is_added_by_controller)
    }

    fn went_with_dropped_item(&self, path: &FieldPath) -> bool {
        let is_dropped = |item| !self.intent.wants(item) && self.intent.once_wanted(item);
        items_above(path).any(is_dropped) && !self.object.origins.is_claimed(path)
    }

    /// Nobody asked for the value. It is lost if a fresh install would have the field, and that is now gone or allocated anew.
    fn loss_of_the_server(&self, path: &FieldPath, leaf: Node) -> Option<Loss> {
        if leaf.value.is_zero() {
            return None;
        }
        let desired = self.intent.desired()?;
        let is_gone_or_new = !self.new.exists() || desired.is_allocated(path);
        // Then it is the item that is missed.
        let went_with_wanted_item = items_above(path).any(|item| item.len() >= self.top.len() && desired.wants(item));
        (desired.fresh().at(path).exists() && is_gone_or_new && !went_with_wanted_item).then_some(Loss::OfTheServer)
    }

    /// For a field that was set out of a log's sight. A writer may have used other managers then, so only a write that is
    /// likely to lose fields by accident is held to managedFields.
    fn manager_of(&self, path: &FieldPath) -> Option<Text> {
        let write = self.update.write;
        if write.source != Source::Watch && !write.is(Verb::Update) {
            return None;
        }
        let before = write.before.object()?;
        let owners: Vec<_> = before.owners_of(self.object.kind.ty.owned_part(path)).map(|(name, _)| name).collect();
        if owners.iter().any(|owner| self.object.origins.is_manager_of(owner, write)) {
            return None;
        }
        owners.first().map(|owner| Text::from(*owner))
    }

    /// What the server would refuse beside the new fields had to go.
    fn could_have_stayed(&self) -> bool {
        let (kind, Update { whole_before, whole_after, .. }) = (&self.object.kind, self.update);
        let Some(resource) = &kind.resource else { return true };
        let mut restored = whole_after.clone();
        put(&mut restored, &kind.ty, self.top, self.old.value);
        // A logged object may be invalid to us for another reason, such as a newer Kubernetes.
        !resource.refuses(&restored, Some(whole_before)) || resource.refuses(whole_after, Some(whole_before))
    }

    fn report(&self, path: FieldPath, loss: &Loss) -> FieldReport {
        let (kind, write) = (&self.object.kind, self.update.write);
        let old = kind.node(&self.update.before).at(&path).value;
        let (reason, origin) = match loss {
            Loss::Of(origin) => {
                let reason = match origin.setter {
                    Setter::Writer => Reason::ForeignValueLost,
                    Setter::Webhook(_) => Reason::WebhookValueLost,
                    Setter::Plugin(_) => Reason::ServerValueLost,
                };
                match write.source {
                    Source::Replay => (reason, format!("{origin} set this{}", kind.terms.in_event(origin.write.event))),
                    _ => (reason, format!("{origin} had set this")),
                }
            }
            Loss::OfManager(manager) => (Reason::ForeignValueLost, format!("`{manager}` had set this")),
            Loss::OfTheServer => {
                (Reason::ServerValueLost, format!("the server had set this to {}", kind.show(&path, old)))
            }
        };
        let fate = match self.new.value {
            Value::Null => "removed it".to_owned(),
            new => format!("reset it to {}", kind.show(&path, new)),
        };
        let whose = if write.by_operator() { format!("{}'s", kind.terms.writer()) } else { "the".into() };
        let cause = format!("{origin}, and {whose} write {fate}");
        let fix = match kind.terms.tool {
            Some(tool) => fix_under(tool, write, &path, loss),
            None => fix(write, &path, old, loss),
        };
        FieldReport::new(path, reason, cause, fix, old)
    }
}

fn fix(write: &WriteRecord, path: &FieldPath, old: &Value, loss: &Loss) -> &'static str {
    let has_raced = matches!(loss, Loss::Of(origin) if came_during_reconcile_of(&origin.write, write));
    let is_locked = write.request.at("metadata.resourceVersion").is_set();
    if has_raced && !is_locked {
        "send the resourceVersion that you read, so that a write that races with yours gives a 409"
    } else if write.is(Verb::MergePatch) && path.iter().any(|step| step.field().is_none()) {
        "a JSON merge patch replaces a list whole: use server-side apply, or carry over the items that are not yours"
    } else if write.source != Source::Replay && write.is(Verb::Update) && is_locked && old.is_zero() {
        "a type with `omitempty` drops a zero on its way back: make the field a pointer, or patch only what you change"
    } else {
        "change only your own fields: use server-side apply, or edit a copy of the live object"
    }
}

fn fix_under(tool: Tool, write: &WriteRecord, path: &FieldPath, loss: &Loss) -> &'static str {
    let is_kubectls = matches!(loss, Loss::Of(origin) if origin.write.manager.starts_with("kubectl"));
    let is_named_empty = write.request.is_map() && path.iter().try_fold(&write.request, field_of).is_some();
    if tool == Tool::Flux && is_kubectls {
        "Flux removes what kubectl has set: add the field to the manifest, or set it with another --field-manager"
    } else if tool == Tool::ArgoCd && write.is(Verb::Update) {
        "take out the sync option Replace=true, or add the field to the manifest"
    } else if is_named_empty {
        "leave the key out of the manifest: an empty value clears the field"
    } else {
        "add the other writer's value to the manifest"
    }
}

fn field_of<'a>(value: &'a Value, step: &Step) -> Option<&'a Value> {
    value.get(step.field()?)
}

fn came_during_reconcile_of(other: &WriteRecord, write: &WriteRecord) -> bool {
    !other.by_operator()
        && other.reconcile.is_some()
        && (other.event, other.reconcile) == (write.event, write.reconcile)
}

/// The list items that hold a field, outermost first, with the field itself if it is one.
fn items_above(path: &FieldPath) -> impl Iterator<Item = &[Step]> {
    (1..=path.len()).map(|end| &path[..end]).filter(|prefix| !matches!(prefix.last(), Some(Step::Field(_))))
}

/// Whether `write` may take away what `earlier` set, although they have different writers.
pub(super) fn may_undo(write: &WriteRecord, earlier: &WriteRecord) -> bool {
    if write.source == Source::Replay {
        return false;
    }
    // The status of an input only sets the scene.
    let is_initial_status =
        earlier.source == Source::Live && earlier.manager == SETUP && earlier.subresource == "status";
    if is_initial_status || earlier.writer.is_empty() || write.is_quota_usage() || earlier.is_quota_usage() {
        return true;
    }
    // Each subcommand of kubectl has its own manager, but `rollout undo` after `rollout restart` is one person's doing.
    let is_patch = write.source == Source::AuditLog && !write.is(Verb::Update);
    is_patch && kubectl_user(write).is_some() && kubectl_user(write) == kubectl_user(earlier)
}

fn kubectl_user(write: &WriteRecord) -> Option<&str> {
    let is_kubectl = write.manager == "kubectl" || write.manager.starts_with("kubectl-");
    if is_kubectl { write.writer.strip_suffix(write.manager.as_str()) } else { None }
}
