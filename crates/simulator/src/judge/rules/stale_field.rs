//! `stale-field`: something that is no longer wanted is still there. Also the note `outlived-default`.

use reconcile_sim_tree::{FieldPath, Value};

use crate::judge::drift::{Comparison, Settled};
use crate::judge::kind::Kind;
use crate::{FieldReport, Reason, Tool};

const REMOVE: &str =
    "remove what you no longer want: server-side apply and three-way patches do, since they know what you sent before";
const REMOVE_ONCE: &str = "remove the field once with `kubectl patch`";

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
    let terms = &comparison.kind.terms;
    let cause = match terms.releases.get(dropped_in) {
        Some(release) => format!("{release} no longer has {what}, but {why}"),
        None => format!("{} stopped wanting {what} in event {dropped_in}, but {why}", terms.writer()),
    };
    FieldReport::new(path, reason, cause, fix, held)
}

fn why_it_stays(kind: &Kind, path: &FieldPath, settled: &Settled) -> (Reason, String, &'static str) {
    let (object, terms) = (settled.stored.object().unwrap_or_default(), &kind.terms);
    let own_apply = (terms.manager.as_str(), true);
    let is_unowned = object.owners_of(path).next().is_none();
    let applies = settled.tried_apply || object.owners_of(&[]).any(|owner| owner == own_apply);
    let requested = settled.write.and_then(|write| write.trail.first());
    let was_left_out = requested.is_some_and(|(_, object)| !kind.node(object).at(path).exists());
    let removes_fields = applies || terms.tool.is_some();

    if matches!(path.last_field(), Some("serviceAccount" | "serviceAccountName")) && (is_unowned || was_left_out) {
        let why = "the server copies `serviceAccount` and `serviceAccountName` to each other".into();
        return (Reason::HeldElsewhere, why, "set `serviceAccountName: default`");
    }
    if kind.is("Service") && (path.is_under("spec.clusterIP") || path.is_under("spec.clusterIPs")) {
        let why = "a Service keeps this for as long as it exists".into();
        return (Reason::ServerOwned, why, "delete the Service and create it again, which gives it a new address");
    }
    if kind.is("Service") && path.last_field() == Some("nodePort") && (removes_fields || was_left_out) {
        let why = "the server keeps a node port that a request leaves out".into();
        return (Reason::ServerOwned, why, "name another port, or delete the Service and create it again");
    }
    if kind.is("Secret") && path.is_under("data") && removes_fields && (is_unowned || !applies) {
        let why = "it was written as `stringData`, and the server has moved it to `data`".into();
        let fix = "move the key from `stringData` to `data` in one release, and drop it in the next";
        return (Reason::HeldElsewhere, why, fix);
    }
    if applies && let Some((owner, _)) = object.owners_of(path).find(|owner| *owner != own_apply) {
        let owner = if owner == terms.manager { "its earlier tool".into() } else { format!("`{owner}`") };
        let why = format!("{owner} set it too and still owns it, so no apply would remove it");
        return (Reason::HeldElsewhere, why, REMOVE_ONCE);
    }
    match terms.tool {
        _ if was_left_out && removes_fields => (Reason::ServerOwned, "the server puts it back".into(), ""),
        Some(Tool::Helm) if !applies => {
            let why = "Helm removes only what its last successful release had";
            (Reason::NotRemoved, why.into(), REMOVE_ONCE)
        }
        Some(tool) if !applies => {
            let why = format!("{} removes only what its last-applied annotation lists", tool.name());
            (Reason::NotRemoved, why, REMOVE_ONCE)
        }
        _ if applies => (Reason::NotRemoved, "no apply has removed it".into(), REMOVE_ONCE),
        _ if settled.write.is_some() => (Reason::NotRemoved, "the write did not remove it".into(), REMOVE),
        _ => (Reason::NotRemoved, "no write followed".into(), REMOVE),
    }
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
