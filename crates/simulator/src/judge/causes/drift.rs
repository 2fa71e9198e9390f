//! Why a field that has settled is not as the operator wants it.

use reconcile_sim_apiserver::Object;
use reconcile_sim_tree::{FieldPath, Value};

use super::loops::first_difference;
use crate::judge::Subject;
use crate::judge::assess::Miss;
use crate::judge::wanted::Pruned;
use crate::{FieldReport, OPERATOR, Reason, Write};

/// An object after settling.
pub(in crate::judge) struct Outcome<'a> {
    pub(in crate::judge) object: &'a Object,
    /// The object as the judge sees it.
    pub(in crate::judge) seen: &'a Value,
    /// The operator's last accepted write in this event.
    pub(in crate::judge) write: Option<&'a Write>,
    /// Whether it sent an apply in this event, even as a dry run.
    pub(in crate::judge) tried_apply: bool,
}

impl Subject<'_> {
    pub(in crate::judge) fn missed(&self, path: FieldPath, miss: Miss, outcome: &Outcome) -> FieldReport {
        let (wanted, held) = (self.version.named().at(&path).value, self.version.node(outcome.seen).at(&path).value);
        let inaction = if outcome.write.is_some() { "its write did not put it right" } else { "it sent no write" };
        let wanted_text = if wanted.is_null() { "it off or empty".into() } else { self.show(&path, wanted) };
        let (reason, cause, fix) = match (miss, self.ledger.first_under(&path)) {
            (Miss::Order, _) => {
                let cause = format!("the items are not in the order that the operator wants, and {inaction}");
                (Reason::Order, cause, "send the order too: server-side apply does, and so does `$setElementOrder`")
            }
            (_, Some(entry)) if entry.wanted => {
                let cause = format!(
                    "{} made this {} in event {}; the operator wants {wanted_text}, and {inaction}",
                    entry.author,
                    self.show(&path, held),
                    entry.event
                );
                (Reason::Overwritten, cause, "compare with the live object, and not only with what you sent last")
            }
            _ if held.is_list() && wanted.is_list() => {
                let within = first_difference(held, wanted);
                let [held, wanted] = [held, wanted].map(|list| self.version.node(list).at(&within).value);
                let difference = match (held.items().len(), wanted.items().len()) {
                    (has, wants) if has != wants => format!("{has} items where the operator wants {wants}"),
                    _ => format!("{} where the operator wants {}", self.show(&path, held), self.show(&path, wanted)),
                };
                let place = if within.is_empty() { "the list".into() } else { within.to_string() };
                (
                    Reason::NotSent,
                    format!("{place} holds {difference}, and {inaction}"),
                    "send a list without keys whole, as it is wanted",
                )
            }
            _ => {
                let cause = format!(
                    "the object holds {}; the operator wants {wanted_text}, and {inaction}",
                    self.show(&path, held)
                );
                (
                    Reason::NotSent,
                    cause,
                    "make sure that the comparison sees this change, and that the request carries it",
                )
            }
        };
        FieldReport::new(path, reason, cause, fix, held)
    }

    pub(in crate::judge) fn pruned(&self, Pruned { path, within, is_unknown }: &Pruned) -> FieldReport {
        let this = if within.is_empty() { "this".into() } else { within.to_string() };
        let (why, fix) = match (is_unknown, self.version.resource.is_custom()) {
            (true, true) => {
                ("the CRD's schema does not declare it", "declare the field in the CRD, or correct its name or place")
            }
            (true, false) => {
                ("the kind has no such field in this Kubernetes version", "correct the field's name or indentation")
            }
            (false, _) => {
                ("its feature is off by default, or it does not apply beside the other fields", "leave the field out")
            }
        };
        FieldReport::new(
            path.clone(),
            Reason::Pruned,
            format!("the server drops {this}, since {why}"),
            fix,
            &Value::Null,
        )
    }

    pub(in crate::judge) fn stale(&self, path: FieldPath, dropped_in: usize, outcome: &Outcome) -> FieldReport {
        const REMOVE: &str = "remove what you no longer want: server-side apply and three-way patches do, since they know what you sent before";
        let held = self.version.node(outcome.seen).at(&path).value;
        let requested = outcome
            .write
            .and_then(|write| write.answer.trail.first())
            .map(|(_, object)| self.version.node(object).at(&path));
        let other_owner =
            outcome.object.owners_of(&path).find(|owner| *owner != (OPERATOR, true)).map(|(manager, _)| manager);
        let is_unowned = outcome.object.owners_of(&path).next().is_none();
        let applies = outcome.tried_apply || outcome.object.owners_of(&[]).any(|owner| owner == (OPERATOR, true));
        let is_alias = matches!(path.last_field(), Some("serviceAccount" | "serviceAccountName"));
        let (reason, why, fix) = match (other_owner, outcome.write) {
            _ if is_alias && (is_unowned || requested.is_some_and(|sent| !sent.exists())) => {
                let why = "the server copies `serviceAccount` and `serviceAccountName` to each other".into();
                (Reason::HeldElsewhere, why, "clear both fields in one request, or set `serviceAccountName: default`")
            }
            (None, _) if applies && is_unowned && self.version.resource.is("Secret") => (
                Reason::HeldElsewhere,
                "it was applied as `stringData`, so nobody owns it in `data`".into(),
                "apply `data` in place of `stringData`",
            ),
            (Some(owner), _) if applies => {
                let owner = if owner == OPERATOR { "its earlier tool".into() } else { format!("`{owner}`") };
                let why = format!("{owner} set it earlier and still owns it, so no apply would remove it");
                (
                    Reason::HeldElsewhere,
                    why,
                    "remove the field once with a patch, or take the earlier manager's entry over in managedFields",
                )
            }
            (_, Some(_)) => (Reason::NotRemoved, "its write did not remove it".into(), REMOVE),
            (_, None) => (Reason::NotRemoved, "it saw no difference, and sent no write".into(), REMOVE),
        };
        let what = if held.is_list() { "some of these items" } else { "this" };
        FieldReport::new(
            path,
            reason,
            format!("the operator stopped wanting {what} in event {dropped_in}, but {why}"),
            fix,
            held,
        )
    }

    pub(in crate::judge) fn outlived(&self, path: FieldPath, outcome: &Outcome) -> FieldReport {
        let (held, fresh) = (self.version.node(outcome.seen).at(&path).value, self.version.fresh().at(&path).value);
        let cause = format!(
            "{} was an earlier version's default; a fresh install would hold {}",
            self.show(&path, held),
            self.show(&path, fresh)
        );
        FieldReport::new(path, Reason::OldDefault, cause, "set the field, if its value matters", held)
    }
}
