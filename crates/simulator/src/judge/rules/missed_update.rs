//! `missed-update`: a wanted field does not hold its value. Also the note `healed-late`.

use reconcile_sim_tree::{FieldPath, Value};

use super::needless_write::first_difference;
use crate::judge::desired::Pruned;
use crate::judge::drift::{Comparison, Miss, Settled};
use crate::judge::kind::Kind;
use crate::{FieldReport, Reason, Role, WriteRecord};

pub(super) const NULL_REMOVES: &str = "a key with no value is null, which a patch takes for a removal: write `\"\"`";
const COMPARE_WITH_LIVE: &str = "compare with the live object, and not only with what you sent last";

pub(in crate::judge) fn explain(
    comparison: &Comparison,
    path: FieldPath,
    miss: Miss,
    settled: &Settled,
) -> FieldReport {
    let kind = comparison.kind;
    let (wanted, held) = (comparison.desired.named().at(&path).value, kind.node(settled.content).at(&path).value);
    let (terms, who) = (&kind.terms, kind.terms.writer());
    let inaction = if settled.write.is_some() { "its write did not put it right" } else { "it sent no write" };
    let wanted_text = if wanted.is_null() { "it off or empty".into() } else { kind.show(&path, wanted) };
    let held_text = kind.show(&path, held);

    let (reason, cause, fix) = if miss == Miss::Order {
        let cause = format!("the items are not in the order that {who} wants, and {inaction}");
        (Reason::Order, cause, "send the order too: server-side apply does, and so does `$setElementOrder`")
    } else if let Some((other, event)) = comparison.overwritten_by(&path) {
        let when = terms.in_event(event);
        let cause = format!("{other} made this {held_text}{when}; {who} wants {wanted_text}, and {inaction}");
        (Reason::Overwritten, cause, COMPARE_WITH_LIVE)
    } else if held.is_list() && wanted.is_list() {
        let cause = format!("{}, and {inaction}", list_difference(kind, &path, held, wanted));
        (Reason::NotSent, cause, "send a list without keys whole, as it is wanted")
    } else {
        let cause = format!("the object holds {held_text}; {who} wants {wanted_text}, and {inaction}");
        (Reason::NotSent, cause, "make sure that the comparison sees this change, and that the request carries it")
    };
    let written = kind.node(&comparison.desired.manifest).at(&path);
    let has_null =
        (written.exists() && written.value.is_null()) || written.value.entries().iter().any(|it| it.1.is_null());
    let fix = match terms.tool {
        Some(_) if has_null => NULL_REMOVES,
        Some(_) => "set the field once with `kubectl patch`",
        None => fix,
    };
    FieldReport::new(path, reason, cause, fix, held)
}

fn list_difference(kind: &Kind, path: &FieldPath, held: &Value, wanted: &Value) -> String {
    let within = first_difference(held, wanted);
    let [held, wanted] = [held, wanted].map(|list| kind.node(list).at(&within).value);
    let place = if within.is_empty() { "the list".into() } else { within.to_string() };
    let who = kind.terms.writer();
    match (held.items().len(), wanted.items().len()) {
        (has, wants) if has != wants => format!("{place} holds {has} items where {who} wants {wants}"),
        _ => format!("{place} holds {} where {who} wants {}", kind.show(path, held), kind.show(path, wanted)),
    }
}

pub(in crate::judge) fn pruned(comparison: &Comparison, Pruned { path, within, is_unknown }: &Pruned) -> FieldReport {
    let this = if within.is_empty() { "this".into() } else { within.to_string() };
    let (why, fix) = if !is_unknown {
        ("its feature is off by default, or it does not apply beside the other fields", "leave the field out")
    } else if comparison.desired.resource.is_custom() {
        ("the CRD's schema does not declare it", "declare the field in the CRD, or correct its name or place")
    } else {
        ("the kind has no such field in this Kubernetes version", "correct the field's name or indentation")
    };
    let culprit = Some([&path[..], within].concat().as_slice().into());
    let cause = format!("{this} is dropped, since {why}");
    FieldReport { culprit, ..FieldReport::new(path.clone(), Reason::Pruned, cause, fix, &Value::Null) }
}

pub(in crate::judge) fn undecodable() -> FieldReport {
    let cause = "the server cannot decode the manifest, so it cannot hold what that says";
    FieldReport::whole(Reason::Refused, cause, "correct the types of the manifest's values")
}

pub(in crate::judge) fn absent(kind: &Kind) -> FieldReport {
    let cause = "the object is wanted, and does not exist";
    FieldReport::whole(Reason::NotSent, cause, kind.terms.in_code("create the object when a read answers 404"))
}

pub(in crate::judge) fn healed_late(path: &FieldPath) -> FieldReport {
    let cause = "a write left this wrong, and only a later reconcile put it right";
    FieldReport::new(path.clone(), Reason::NotSent, cause, "with a tool that runs once, deploy twice", &Value::Null)
}

/// For a field that a real operator sets otherwise on an empty server.
pub(in crate::judge) fn differs_from_fresh_install(
    kind: &Kind,
    path: FieldPath,
    held: &Value,
    fresh: &Value,
) -> FieldReport {
    // Two long values would read alike.
    let within = if held.is_set() { first_difference(held, fresh) } else { FieldPath::default() };
    let [held_text, fresh_text] = [held, fresh].map(|value| kind.show(&path, kind.node(value).at(&within).value));
    let this = if within.is_empty() { "this".into() } else { within.to_string() };
    let [held_items, fresh_items] = [held, fresh].map(|value| kind.node(value).at(&within).value.items());
    let lacking = fresh_items.iter().find(|item| !held_items.contains(item));
    let extra = held_items.iter().find(|item| !fresh_items.contains(item));
    let cause = match held.as_str().zip(fresh.as_str()).filter(|_| held_text == fresh_text) {
        None if held_text == fresh_text
            && let Some(item) = lacking =>
        {
            format!("on an empty server the operator puts {} in {this}, and here it did not", kind.show(&path, item))
        }
        None if held_text == fresh_text
            && let Some(item) = extra =>
        {
            format!(
                "on an empty server the operator leaves {} out of {this}, and here it kept it",
                kind.show(&path, item)
            )
        }
        Some((held, fresh)) => {
            let [held, fresh] = first_different_lines(held, fresh).map(|line| kind.show(&path, &line));
            format!("on an empty server the operator writes {fresh} in this text, and here it left {held}")
        }
        None => format!("on an empty server the operator makes {this} {fresh_text}, and here it left {held_text}"),
    };
    let fix = "compare every field that you set, and write when any of them differs";
    FieldReport::new(path, Reason::NotSent, cause, fix, held)
}

/// For a StatefulSet's claim that lacks the size of the template that it was once made from.
pub(in crate::judge) fn claim_not_resized(kind: &Kind, path: FieldPath, held: &Value, fresh: &Value) -> FieldReport {
    let (held_text, fresh_text) = (kind.show(&path, held), kind.show(&path, fresh));
    let cause = format!("the StatefulSet's template asks for {fresh_text}, and this claim was left at {held_text}");
    let fix = "on each reconcile, compare the claims themselves with the size that is wanted";
    FieldReport::new(path, Reason::NotSent, cause, fix, held)
}

/// A line is null where its text has ended.
fn first_different_lines(one: &str, other: &str) -> [Value; 2] {
    let same = one.lines().zip(other.lines()).take_while(|(one, other)| one == other).count();
    [one, other].map(|text| text.lines().nth(same).map_or(Value::Null, Value::from))
}

/// For a field that a real operator sets, and that it has left as another writer made it.
pub(in crate::judge) fn not_restored(
    kind: &Kind,
    path: FieldPath,
    held: &Value,
    fresh: &Value,
    other: &str,
) -> FieldReport {
    let (held_text, fresh_text) = (kind.show(&path, held), kind.show(&path, fresh));
    let cause = format!("{other} made this {held_text}; the operator sets it to {fresh_text}, and did not put it back");
    FieldReport::new(path, Reason::Overwritten, cause, COMPARE_WITH_LIVE, held)
}

pub(in crate::judge) fn object_only_in_fresh_install() -> FieldReport {
    let cause = "on an empty server the operator makes this object, and here it is missing";
    FieldReport::whole(Reason::NotSent, cause, "on each reconcile, create what is missing")
}

/// For what a real operator put right only once it was woken. `unnoticed` are the changes of others that may have called for
/// `repair`, the likeliest first, and `deed` says what the operator did at last.
pub(in crate::judge) fn unnoticed(
    path: FieldPath,
    held: &Value,
    deed: &str,
    repair: &WriteRecord,
    unnoticed: &[&WriteRecord],
) -> FieldReport {
    let (cause, fix) = match unnoticed {
        [] => (
            format!("the operator came to rest with its work undone, and {deed}"),
            "ask to be reconciled again while work is left, or watch what you wait for".into(),
        ),
        [own, ..] if own.target.id() == repair.target.id() && own.role != Role::Controller => (
            format!("`{}` {} this object, and the operator did not restore it; it {deed}", own.writer, past_tense(own)),
            format!("watch the kind {}, as `Owns` does, with no filter that drops this event", own.target.kind),
        ),
        [first, others @ ..] => {
            let told = |write: &WriteRecord| format!("`{}` {} {}", write.writer, past_tense(write), write.target);
            let changes: Vec<_> = [first].into_iter().chain(others).map(|write| told(write)).collect();
            (
                format!("the operator did nothing here when {}; it {deed}", changes.join(", or when ")),
                format!(
                    "watch the kind {}, with no filter that drops this event, and wake what depends on it",
                    first.target.kind
                ),
            )
        }
    };
    FieldReport::new(path, Reason::NotWatched, cause, fix, held)
}

/// For what only a restart put right, in an object that the operator had written to when it was nudged.
pub(in crate::judge) fn kept_in_memory(path: FieldPath, held: &Value, deed: &str) -> FieldReport {
    let cause = format!("the operator wrote to this object when it was nudged, but {deed}");
    let fix =
        "build the object from the inputs alone; a variable or a cache carries a value from one reconcile to the next";
    FieldReport::new(path, Reason::KeptInMemory, cause, fix, held)
}

fn past_tense(write: &WriteRecord) -> &'static str {
    if write.is_creation() {
        "created"
    } else if write.is_removal() {
        "deleted"
    } else if write.subresource == "status" {
        "changed the status of"
    } else {
        "changed"
    }
}
