//! `stale-field`: something that is no longer wanted is still there. Also the note `outlived-default`.

use reconcile_sim_tree::{FieldPath, Value};

use crate::judge::drift::{Comparison, Settled};
use crate::judge::kind::Kind;
use crate::{FieldReport, OPERATOR, Reason};

const REMOVE: &str =
    "remove what you no longer want: server-side apply and three-way patches do, since they know what you sent before";

/// For a field that the operator stopped wanting in the event `dropped_in`.
pub(in crate::judge) fn explain(
    comparison: &Comparison,
    path: FieldPath,
    dropped_in: usize,
    settled: &Settled,
) -> FieldReport {
    let held = comparison.kind.node(settled.content).at(&path).value;
    let (reason, why, fix) = why_it_stays(comparison.kind, &path, settled);
    let what = if held.is_list() { "some of these items" } else { "this" };
    let cause = format!("the operator stopped wanting {what} in event {dropped_in}, but {why}");
    FieldReport::new(path, reason, cause, fix, held)
}

fn why_it_stays(kind: &Kind, path: &FieldPath, settled: &Settled) -> (Reason, String, &'static str) {
    let object = settled.stored.object().unwrap_or_default();
    let is_unowned = object.owners_of(path).next().is_none();
    let applies = settled.tried_apply || object.owners_of(&[]).any(|owner| owner == (OPERATOR, true));
    let requested = settled.write.and_then(|write| write.trail.first());
    let was_left_out = requested.is_some_and(|(_, object)| !kind.node(object).at(path).exists());

    if matches!(path.last_field(), Some("serviceAccount" | "serviceAccountName")) && (is_unowned || was_left_out) {
        let why = "the server copies `serviceAccount` and `serviceAccountName` to each other".into();
        return (Reason::HeldElsewhere, why, "clear both fields in one request, or set `serviceAccountName: default`");
    }
    if applies && is_unowned && kind.is("Secret") {
        let why = "it was applied as `stringData`, so nobody owns it in `data`".into();
        return (Reason::HeldElsewhere, why, "apply `data` in place of `stringData`");
    }
    if applies && let Some((owner, _)) = object.owners_of(path).find(|owner| *owner != (OPERATOR, true)) {
        let owner = if owner == OPERATOR { "its earlier tool".into() } else { format!("`{owner}`") };
        let why = format!("{owner} set it earlier and still owns it, so no apply would remove it");
        let fix = "remove the field once with a patch, or take the earlier manager's entry over in managedFields";
        return (Reason::HeldElsewhere, why, fix);
    }
    let why =
        if settled.write.is_some() { "its write did not remove it" } else { "it saw no difference, and sent no write" };
    (Reason::NotRemoved, why.into(), REMOVE)
}

/// For a field that a real operator does not set on an empty server.
pub(in crate::judge) fn not_in_fresh_install(kind: &Kind, path: FieldPath, held: &Value) -> FieldReport {
    let cause =
        format!("on an empty server the operator does not set this, and here it left {}", kind.show(&path, held));
    FieldReport::new(path, Reason::NotRemoved, cause, REMOVE, held)
}

pub(in crate::judge) fn object_not_in_fresh_install() -> FieldReport {
    let cause = "the operator made this object, and on an empty server it does not";
    FieldReport::whole(Reason::NotRemoved, cause, "delete the objects that you no longer want")
}

pub(in crate::judge) fn made_twice(held: usize, fresh: usize) -> FieldReport {
    let cause = format!(
        "the operator made {held} objects like this under generated names, and on an empty server it makes {fresh}"
    );
    let fix = "give the object a fixed name, or look for it by label or owner before you make another";
    FieldReport::whole(Reason::Recreated, cause, fix)
}

pub(in crate::judge) fn outlived_default(comparison: &Comparison, path: FieldPath, settled: &Settled) -> FieldReport {
    let kind = comparison.kind;
    let (held, fresh) = (kind.node(settled.content).at(&path).value, comparison.desired.fresh().at(&path).value);
    let (held_text, fresh_text) = (kind.show(&path, held), kind.show(&path, fresh));
    let cause = format!("{held_text} was an earlier version's default; a fresh install would hold {fresh_text}");
    FieldReport::new(path, Reason::OldDefault, cause, "set the field, if its value matters", held)
}
