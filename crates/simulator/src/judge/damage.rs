//! What one accepted write of the operator's broke. Final objects cannot show it, since an insisting writer or the next
//! reconcile covers it up.

use std::collections::BTreeSet;

use reconcile_sim_apiserver::Verb;
use reconcile_sim_tree::{FieldPath, Step, Value};

use super::Subject;
use super::ledger::{Author, Entry, admissions, touched};
use crate::fields::{Difference, Leaf, Node, judged, put};
use crate::{FieldReport, Reason, Write};

/// Whose value was lost.
enum Loss<'a> {
    Of(&'a Entry),
    OfTheServer,
}

/// A change to a pod template that no missed or stale value called for.
pub(super) enum Rollout {
    Needless(Vec<FieldReport>),
    /// Only the order of lists changed, to the one that is wanted.
    Reordered(Vec<FieldReport>),
}

impl Subject<'_> {
    /// `whole` is the stored object before and after the write.
    pub(super) fn clobbered(&self, write: &Write, whole: [&Value; 2]) -> Vec<FieldReport> {
        let [before, after] = whole.map(judged);
        let root = self.version.node(&before);
        let mut by_admission = BTreeSet::new();
        for (_, input, output) in admissions(write) {
            touched(root.with(&judged(input)), &judged(output), &mut |path| _ = by_admission.insert(path.clone()));
        }
        let mut reports = Vec::new();
        root.differences(&after, &mut |top, difference| {
            let Difference::Value(old, new) = difference else { return };
            let losses = old.topmost(top, &mut |path, leaf| match self.loss(path, top.len(), leaf, new.exists()) {
                Leaf::AtFault(_) if by_admission.contains(path) => Leaf::Apart,
                other => other,
            });
            // What cannot stay beside the wanted fields had to go.
            let could_stay = || {
                let mut restored = whole[1].clone();
                put(&mut restored, root.ty, top, old.value);
                !self.version.resource.refuses(&restored, Some(whole[0]))
            };
            if !losses.is_empty() && could_stay() {
                reports.extend(
                    losses
                        .into_iter()
                        .map(|(path, loss)| self.loss_report(write, root.at(&path).value, path, &loss, new.value)),
                );
            }
        });
        reports
    }

    /// `depth` is that of the topmost field that differs, and `is_altered` says that it is still there.
    fn loss(&self, path: &FieldPath, depth: usize, leaf: Node, is_altered: bool) -> Leaf<Loss<'_>> {
        let version = self.version;
        let items =
            || (1..=path.len()).map(|end| &path[..end]).filter(|prefix| !matches!(prefix.last(), Some(Step::Field(_))));
        let went_with_dropped_item =
            items().any(|item| self.past.wanted(item) && !version.wants(item) && !self.ledger.is_claimed(path));
        match self.ledger.get(path).filter(|entry| entry.deliberate) {
            _ if version.wants(path) || went_with_dropped_item => Leaf::Apart,
            Some(entry) if entry.wanted => Leaf::Apart,
            Some(entry) => Leaf::AtFault(Loss::Of(entry)),
            None if self.past.wanted(path) => Leaf::Apart,
            None => {
                let went_with_wanted_item = items().any(|item| item.len() >= depth && version.wants(item));
                let is_lost = version.fresh().at(path).exists() && (!is_altered || version.is_allocated(path));
                if is_lost && !went_with_wanted_item && !leaf.value.is_zero() {
                    Leaf::AtFault(Loss::OfTheServer)
                } else {
                    Leaf::Incidental
                }
            }
        }
    }

    fn loss_report(&self, write: &Write, old: &Value, path: FieldPath, loss: &Loss, new: &Value) -> FieldReport {
        let fate =
            if new.is_null() { "removed it".to_owned() } else { format!("reset it to {}", self.show(&path, new)) };
        let (reason, origin) = match loss {
            Loss::Of(Entry { author, event, .. }) => {
                let reason = match author {
                    Author::Writer(_) => Reason::ForeignValueLost,
                    Author::Webhook(_) => Reason::WebhookValueLost,
                    Author::Plugin(_) => Reason::ServerValueLost,
                };
                (reason, format!("{author} set this in event {event}"))
            }
            Loss::OfTheServer => {
                (Reason::ServerValueLost, format!("the server had set this to {}", self.show(&path, old)))
            }
        };
        let is_unlocked = write.request.body.at("metadata.resourceVersion").is_null();
        let fix = match loss {
            Loss::Of(entry) if entry.raced && is_unlocked => {
                "send the resourceVersion that you read, so that a write that races with yours gives a 409"
            }
            _ if write.request.verb == Verb::MergePatch && path.iter().any(|step| step.field().is_none()) => {
                "a JSON merge patch replaces a list whole: use server-side apply, or carry over the items that are not yours"
            }
            _ => "change only your own fields: use server-side apply, or edit a copy of the live object",
        };
        FieldReport::new(path, reason, format!("{origin}, and the operator's write {fate}"), fix, old)
    }

    /// `before` and `after` are as the judge sees objects.
    pub(super) fn rollout(&self, before: &Value, after: &Value) -> Option<Rollout> {
        let template = self.version.resource.pod_spec_path()?.strip_suffix(".spec")?;
        if before.at(template) == after.at(template) {
            return None;
        }
        let (mut reports, mut only_wanted_orders) = (Vec::new(), true);
        self.version.node(before).differences(after, &mut |path, difference| match difference {
            _ if !path.is_under(template) => {}
            Difference::Order(new) => {
                let (wanted, old) = (self.version.named().at(path), self.version.node(before).at(path));
                only_wanted_orders &= wanted.is_in_order_within(new) && !wanted.is_in_order_within(old);
                let cause = "only the order of the items changed, and that alone restarts every pod";
                reports.push(FieldReport::new(
                    path.clone(),
                    Reason::Order,
                    cause,
                    "keep the items in a stable order",
                    old.value,
                ));
            }
            Difference::Value(old, new) => {
                only_wanted_orders = false;
                let cause = format!("the write {}, which restarts every pod", self.change(path, old.value, new.value));
                reports.push(FieldReport::new(
                    path.clone(),
                    Reason::Changed,
                    cause,
                    "leave alone what you do not set in the template",
                    old.value,
                ));
            }
        });
        if reports.is_empty() {
            None
        } else if only_wanted_orders {
            Some(Rollout::Reordered(reports))
        } else {
            self.assess(before, false).is_right_under(template).then_some(Rollout::Needless(reports))
        }
    }
}
