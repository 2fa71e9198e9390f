//! `needless-write`: a write stored nothing. Its cause is what the request asked for that the server did not keep.

use reconcile_sim_apiserver::schema::{Field, Type};
use reconcile_sim_apiserver::{Stage, Verb};
use reconcile_sim_tree::{FieldPath, Step, Value, zip_sorted};

use super::shortened;
use crate::fields::{Difference, Node, judged};
use crate::judge::kind::Kind;
use crate::{FieldReport, Reason, WriteRecord};

const COMPARE: &str = "compare before you write, with a dry run or only in the fields that you set";
const COMPARE_STATUS: &str = "write the status only if it differs from the one that you read";

pub(in crate::judge) fn explain(kind: &Kind, write: &WriteRecord) -> Vec<FieldReport> {
    let mut reports = Vec::new();
    if write.source.is_log() {
        reports = as_logged(kind, write);
    } else if write.subresource.is_empty() {
        reports = undone(kind, write);
        if reports.is_empty() && !write.is(Verb::JsonPatch) {
            idle_parts(kind.node(&write.request), &mut FieldPath::default(), &mut reports);
        }
    }
    if !reports.is_empty() {
        return shortened(reports, write);
    }
    let cause = if write.request.is_null() && write.source.is_log() {
        "the resourceVersion stays the same from one write to the next; the log has no request to say why"
    } else if write.source.is_log() && write.is(Verb::Update) && kind.resource.is_some() {
        "the update stores nothing; the log shows it with the server's defaults filled in, so not which of them it lacked"
    } else if write.subresource == "status" {
        "the write repeats the status that the object holds already"
    } else {
        "the write said nothing that the object did not hold already"
    };
    let fix = if write.subresource == "status" { COMPARE_STATUS } else { COMPARE };
    vec![FieldReport::whole(Reason::NothingNew, cause, fix)]
}

/// A log does not show the server's stages, but only what was sent and what was kept.
fn as_logged(kind: &Kind, write: &WriteRecord) -> Vec<FieldReport> {
    let mut reports = Vec::new();
    if !write.is(Verb::Update) {
        kind.node(&kind.judged(&write.request)).leaves(&mut FieldPath::default(), &mut |path, leaf| {
            let is_directive = path.iter().any(|step| step.field().is_some_and(|name| name.starts_with('$')));
            if !leaf.value.is_map() && !is_directive {
                let cause = format!("the patch sends {}, and that changes nothing", kind.show(path, leaf.value));
                reports.push(FieldReport::new(path.clone(), Reason::NothingNew, cause, COMPARE, leaf.value));
            }
        });
    } else if write.request.is_map() && write.after.exists() && write.subresource.is_empty() {
        let (held, sent) = (judged(write.after.body()), judged(&write.request));
        kind.node(&held).spelling_differences(&sent, &mut |path, difference| {
            let Difference::Value(held, sent) = difference else { return };
            let (sent_text, held_text) = (kind.show(path, sent.value), kind.show(path, held.value));
            let cause = format!("the request has {sent_text} here, and the server keeps {held_text}");
            reports.push(FieldReport::new(path.clone(), Reason::ServerOwned, cause, COMPARE, held.value));
        });
    }
    reports
}

/// A report for each field in which the request differed from what was stored in the end.
fn undone(kind: &Kind, write: &WriteRecord) -> Vec<FieldReport> {
    let stored = judged(&kind.whole(&write.after));
    let requested = write.trail.first().map_or_else(|| stored.clone(), |(_, object)| judged(object));
    let mut reports = Vec::new();
    kind.node(&stored).spelling_differences(&requested, &mut |path, difference| {
        let Difference::Value(held, sent) = difference else {
            return reports.push(reordered(path, "the server or a webhook puts these items in another order"));
        };
        let within = first_difference(held.value, sent.value);
        let (held_part, sent_part) = (held.at(&within).value, sent.at(&within).value);
        let value_in = |object| kind.node(object).at(path).at(&within).value;
        let last_change =
            write.trail.array_windows().rfind(|[(_, input), (_, output)]| value_in(input) != value_in(output));
        let stage = last_change.map_or(&Stage::Stored, |[_, (stage, _)]| stage);
        if let Some((reason, cause, fix)) = undoing(kind, stage, path, sent_part, held_part) {
            let cause = if within.is_empty() { cause } else { format!("at {within}, {cause}") };
            reports.push(FieldReport::new(path.clone(), reason, cause, fix, held.value));
        }
    });
    // Every comparison sees a plain number that differs, while some pass over a string or a pointer that is unset.
    let is_plain_number = |path: &FieldPath| {
        let parent = path[..path.len().saturating_sub(1)].iter().fold(&kind.ty, Type::step);
        path.last_field()
            .and_then(|name| parent.field(name))
            .is_some_and(|field| !field.pointer && matches!(field.ty, Type::Int32 | Type::IntOrString))
    };
    reports.sort_by_cached_key(|report| (report.reason, !is_plain_number(&report.path)));
    reports
}

/// Why `stage` made `held` of `sent`, unless that is too slight to be why anyone writes.
fn undoing(
    kind: &Kind,
    stage: &Stage,
    path: &FieldPath,
    sent: &Value,
    held: &Value,
) -> Option<(Reason, String, String)> {
    const COMPARE_LESS: &str = "compare only the fields that you set, or compare with a dry run's answer";
    let (sent_text, held_text) = (kind.show(path, sent), kind.show(path, held));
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
        Stage::Defaulted if path.is_under("data") && kind.is("Secret") => return None,
        _ if path.is_under("stringData") => (
            Reason::Respelled,
            "the server stores `stringData` as `data`, so it is never there to compare with".into(),
            "write `data`, in base64".into(),
        ),
        _ if held.is_null() && is_hollow(sent) => {
            (Reason::ZeroDropped, format!("the server does not store {sent_text} here"), "leave the field out".into())
        }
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
        } else if step.field() != Some("creationTimestamp") {
            // Go's typed clients cannot help sending a null there.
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

pub(super) fn reordered(path: &FieldPath, cause: &str) -> FieldReport {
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
