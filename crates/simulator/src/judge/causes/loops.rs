//! Why the operator keeps writing: what its request asked for that the server did not keep.

use reconcile_sim_apiserver::schema::{Field, Type};
use reconcile_sim_apiserver::{Stage, Verb};
use reconcile_sim_tree::{FieldPath, Step, Value, zip_sorted};

use crate::fields::{Difference, Node, judged};
use crate::judge::Subject;
use crate::judge::ledger::Author;
use crate::{FieldReport, Reason, Write};

impl Subject<'_> {
    pub(in crate::judge) fn needless_write(&self, write: &Write) -> Vec<FieldReport> {
        let mut reports = self.undone(write);
        if reports.is_empty() && write.request.verb != Verb::JsonPatch {
            idle_parts(self.version.node(&write.request.body), &mut FieldPath::default(), &mut reports);
        }
        if reports.is_empty() {
            let cause = "the write said nothing that the object did not hold already";
            reports.push(FieldReport::whole(
                Reason::NothingNew,
                cause,
                "compare before you write, with a dry run or only in the fields that you set",
            ));
        }
        reports
    }

    pub(in crate::judge) fn hot_loop(&self, write: &Write) -> Vec<FieldReport> {
        let changes = self.changes(write, |path, old, new| {
            (
                format!("each write changes this; the last one {}", self.change(path, old, new)),
                "send a value that stays the same from one reconcile to the next",
            )
        });
        if !changes.is_empty() {
            return changes;
        }
        let mut reports = self.needless_write(write);
        for report in &mut reports {
            report.cause += "; the server counts that as a change all the same, and moves the resourceVersion";
        }
        reports
    }

    /// `rival` is the insisting writer's last write.
    pub(in crate::judge) fn fight(&self, write: &Write, rival: &Write) -> Vec<FieldReport> {
        let rival_name = Author::Writer(rival.request.manager.clone());
        if write.answer.before.is_none() {
            let cause = format!("{rival_name} keeps deleting the object, and the operator keeps creating it");
            return vec![FieldReport::whole(
                Reason::Overwritten,
                cause,
                "record that its work is done, and stop wanting it",
            )];
        }
        let mut reports = self.changes(write, |path, old, new| {
            let cause = format!(
                "{rival_name} keeps setting this to {}, and the operator keeps making it {}",
                self.show(path, old),
                self.show(path, new)
            );
            let is_wanted = self.version.wants(path);
            (
                cause,
                if is_wanted {
                    "leave the field out of the manifest, or stop the other writer"
                } else {
                    "keep the live value of a field that you do not set"
                },
            )
        });
        if reports.is_empty() {
            let cause = format!("the operator and {rival_name} keep changing the object's managedFields in turn");
            reports.push(FieldReport::whole(
                Reason::Overwritten,
                cause,
                "do not send the fields that the other writer sets",
            ));
        }
        reports
    }

    /// A report for each field that a write changed.
    fn changes(
        &self,
        write: &Write,
        explain: impl Fn(&FieldPath, &Value, &Value) -> (String, &'static str),
    ) -> Vec<FieldReport> {
        let [before, after] = [&write.answer.before, &write.answer.after].map(|object| self.seen(object.as_ref()));
        let mut reports = Vec::new();
        self.version.node(&before).spelling_differences(&after, &mut |path, difference| {
            reports.push(match difference {
                Difference::Value(old, new) => {
                    let (cause, fix) = explain(path, old.value, new.value);
                    FieldReport::new(path.clone(), Reason::Changed, cause, fix, new.value)
                }
                Difference::Order(_) => reordered(path, "each write puts these items in another order"),
            });
        });
        reports
    }

    /// A report for each field in which the request differed from what was stored in the end.
    fn undone(&self, write: &Write) -> Vec<FieldReport> {
        let (stored, trail) = (self.seen(write.answer.after.as_ref()), &write.answer.trail);
        let requested = trail.first().map_or_else(|| stored.clone(), |(_, object)| judged(object));
        let mut reports = Vec::new();
        self.version.node(&stored).spelling_differences(&requested, &mut |path, difference| {
            let Difference::Value(held, sent) = difference else {
                return reports.push(reordered(path, "the server or a webhook puts these items in another order"));
            };
            let within = first_difference(held.value, sent.value);
            let (held_part, sent_part) = (held.at(&within).value, sent.at(&within).value);
            let value_after = |object| Node { value: object, ty: &self.version.resource.ty }.at(path).at(&within).value;
            let last_change =
                trail.array_windows().rfind(|[(_, input), (_, output)]| value_after(input) != value_after(output));
            let stage = last_change.map_or(&Stage::Stored, |[_, (stage, _)]| stage);
            if let Some((reason, cause, fix)) = self.undoing(stage, path, sent_part, held_part) {
                let cause = if within.is_empty() { cause } else { format!("at {within}, {cause}") };
                reports.push(FieldReport::new(path.clone(), reason, cause, fix, held.value));
            }
        });
        // Every comparison sees a plain number that differs, while some pass over a string or a pointer that is unset.
        let is_plain_number = |path: &FieldPath| {
            let parent = path[..path.len().saturating_sub(1)].iter().fold(&self.version.resource.ty, Type::step);
            path.last_field()
                .and_then(|name| parent.field(name))
                .is_some_and(|field| !field.pointer && matches!(field.ty, Type::Int32 | Type::IntOrString))
        };
        reports.sort_by_cached_key(|report| (report.reason, !is_plain_number(&report.path)));
        reports
    }

    /// Why `stage` made `held` of `sent`, unless that is too slight to be why anyone writes.
    fn undoing(&self, stage: &Stage, path: &FieldPath, sent: &Value, held: &Value) -> Option<(Reason, String, String)> {
        const COMPARE_LESS: &str = "compare only the fields that you set, or compare with a dry run's answer";
        let (sent_text, held_text) = (self.show(path, sent), self.show(path, held));
        let (reason, cause, fix) = match stage {
            Stage::Webhook(webhook) if sent.is_null() => (
                Reason::WebhookRewrites,
                format!("the request leaves this out, and the webhook `{}` puts it back", webhook.name),
                COMPARE_LESS.into(),
            ),
            Stage::Webhook(webhook) => {
                let cause = format!("the webhook `{}` turns {sent_text} into {held_text}", webhook.name);
                (
                    Reason::WebhookRewrites,
                    cause,
                    "write the value as the webhook does, or compare with a dry run's answer".into(),
                )
            }
            Stage::Decoded if sent.is_null() => return None,
            Stage::Defaulted if path.is_under("data") && self.version.resource.is("Secret") => return None,
            _ if path.is_under("stringData") => (
                Reason::Respelled,
                "the server stores `stringData` as `data`, so it is never there to compare with".into(),
                "write `data`, in base64".into(),
            ),
            _ if held.is_null() && is_hollow(sent) => (
                Reason::ZeroDropped,
                format!("the server does not store {sent_text} here"),
                "leave the field out".into(),
            ),
            Stage::Decoded if held.is_null() => (
                Reason::Pruned,
                "the server drops this, since the kind has no such field".into(),
                "correct the field's name, or leave it out".into(),
            ),
            _ if held.is_null() => {
                (Reason::ServerOwned, "the server drops this field".into(), "leave the field out".into())
            }
            Stage::Decoded | Stage::Defaulted if !sent.is_zero() => (
                Reason::Respelled,
                format!("{sent_text} is stored as {held_text}"),
                "write the value as it is stored".into(),
            ),
            Stage::Defaulted | Stage::Stored => {
                let how = if sent.is_null() { "unset it".into() } else { format!("sent {sent_text}") };
                (
                    Reason::DefaultUnset,
                    format!("the server defaults this to {held_text}, and the request {how}"),
                    format!("spell out the default, or {COMPARE_LESS}"),
                )
            }
            _ => (
                Reason::ServerOwned,
                format!("the server keeps {held_text} here, although the request had {sent_text}"),
                COMPARE_LESS.into(),
            ),
        };
        Some((reason, cause, fix))
    }
}

/// A report for each part of a request that keeps it from matching live, although it has nothing to do.
fn idle_parts(patch: Node, path: &mut FieldPath, reports: &mut Vec<FieldReport>) {
    const FIX: &str = "the write is harmless; to be rid of it, deploy with a tool that compares a dry run first";
    for (step, child) in patch.children() {
        let ordered = step.field().and_then(|key| key.strip_prefix("$setElementOrder/"));
        if let Some(list) = ordered.filter(|list| patch.value.get(list).is_none()) {
            let cause = "the live list has more items than the manifest, or another order, so the patch always holds a `$setElementOrder`";
            path.push(Step::Field(list.into()));
            reports.push(FieldReport::new(path.clone(), Reason::Order, cause, FIX, &Value::Null));
            path.pop();
        } else if step.field() == Some("$retainKeys") {
            let cause =
                "the server adds a default beside the manifest's keys, so the patch always holds a `$retainKeys`";
            reports.push(FieldReport::new(
                path.clone(),
                Reason::DefaultUnset,
                cause,
                "spell out the default",
                &Value::Null,
            ));
        } else {
            path.push(step);
            if child.value.is_null() {
                let cause = "the request has null here, which is never stored, so it always looks like a change";
                reports.push(FieldReport::new(
                    path.clone(),
                    Reason::ZeroDropped,
                    cause,
                    "leave the field out",
                    &Value::Null,
                ));
            } else if patch.value.entries().len() == 1
                && path.last_field().and_then(|name| patch.ty.field(name)).is_some_and(Field::is_replaced_whole)
            {
                let cause = "a three-way patch always holds this field, since its patch strategy is `replace`";
                reports.push(FieldReport::new(path.clone(), Reason::NothingNew, cause, FIX, &Value::Null));
            } else if path.is_under("status") && patch.value.at("metadata.resourceVersion").is_null() {
                let cause = "the request has a status, which the server ignores outside the status subresource";
                reports.push(FieldReport::new(
                    path.clone(),
                    Reason::ServerOwned,
                    cause,
                    "leave the field out",
                    &Value::Null,
                ));
            } else if !path.is_under("status") {
                idle_parts(child, path, reports);
            }
            path.pop();
        }
    }
}

fn reordered(path: &FieldPath, cause: &str) -> FieldReport {
    FieldReport::new(path.clone(), Reason::Order, cause, "send the items in the order that is stored", &Value::Null)
}

/// Whether it holds nothing but zeros.
fn is_hollow(value: &Value) -> bool {
    value.is_zero() || (value.is_map() && value.entries().iter().all(|(_, inner)| is_hollow(inner)))
}

/// The way to where two lists of one length, or two maps, first differ. A value in both goes before one that is not.
pub(super) fn first_difference(a: &Value, b: &Value) -> FieldPath {
    let pairs: Vec<(Step, &Value, &Value)> = if a.is_map() && b.is_map() {
        let entries = zip_sorted(a.entries(), b.entries());
        entries.map(|(key, a, b)| (Step::Field(key.clone()), a.unwrap_or_default(), b.unwrap_or_default())).collect()
    } else if a.items().len() == b.items().len() {
        a.items().iter().zip(b.items()).enumerate().map(|(index, (a, b))| (Step::Index(index), a, b)).collect()
    } else {
        Vec::new()
    };
    let differing = pairs.into_iter().filter(|(_, a, b)| a != b).min_by_key(|(_, a, b)| (b.is_null(), a.is_zero()));
    differing.map(|(step, a, b)| [&[step][..], &first_difference(a, b)].concat().as_slice().into()).unwrap_or_default()
}
