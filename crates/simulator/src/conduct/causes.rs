//! Why a writer is at fault, as far as its writes show, and the likely fix.

use std::sync::Arc;

use reconcile_sim_apiserver::schema::Type;
use reconcile_sim_apiserver::{Catalog, Resource, Target, Verb};
use reconcile_sim_tree::{FieldPath, Value};

use super::Seen;
use super::setters::content;
use crate::fields::{Difference, Node};
use crate::judge::{self, refusal};
use crate::wording::Wording;
use crate::{Evidence, FieldReport, Reason};

/// A patch may hold a whole object, and a few of its fields say enough.
const MOST_FIELDS: usize = 10;

const COMPARE: &str =
    "compare before you write, and only in the fields that you set, since the server fills in the rest";

/// The causes for one object.
pub(super) struct Causes {
    catalog: Catalog,
    resource: Option<Arc<Resource>>,
    ty: Type,
    wording: Wording,
}

impl Causes {
    pub(super) fn new(target: &Target, catalog: &Catalog) -> Self {
        let resource = catalog.find(&target.api_version, &target.kind).cloned();
        let ty = resource.as_ref().map_or_else(Type::of_unknown_kind, |resource| resource.ty.clone());
        Self { catalog: catalog.clone(), resource, ty, wording: Wording { is_secret: target.is_secret() } }
    }

    pub(super) fn ty(&self) -> &Type {
        &self.ty
    }

    pub(super) fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub(super) fn replicas_path(&self) -> Option<&str> {
        self.resource.as_ref()?.replicas_path()
    }

    pub(super) fn template_path(&self) -> Option<&'static str> {
        self.resource.as_ref()?.pod_spec_path()?.strip_suffix(".spec")
    }

    pub(super) fn evidence(&self, seen: &Seen) -> Evidence {
        Evidence::of_write(self.resource.as_ref(), &Value::Null, &seen.to_write())
    }

    pub(super) fn rejected(&self, seen: &Seen) -> Vec<FieldReport> {
        seen.sighting.refusal.iter().flat_map(|status| refusal(&seen.to_write(), status, None)).collect()
    }

    pub(super) fn needless_write(&self, seen: &Seen) -> Vec<FieldReport> {
        let sighting = &seen.sighting;
        let resource = self.resource.as_ref().filter(|_| !sighting.trail.is_empty() && sighting.subresource.is_empty());
        if let Some(reports) = resource.and_then(|it| judge::needless_write(&seen.to_write(), it, &self.catalog)) {
            return reports;
        }
        let (sent, mut reports) = (content(&sighting.request), Vec::new());
        let is_comparable = sighting.request.is_map() && seen.after.is_set() && sighting.subresource.is_empty();
        if is_comparable && sighting.is(Verb::Update) {
            self.node(&content(&seen.after)).spelling_differences(&sent, &mut |path, difference| {
                let (Difference::Value(held, sent), false) = (difference, path.is_under("status")) else { return };
                let [sent_text, held_text] = [sent, held].map(|it| self.wording.show(path, it.value));
                let cause = format!("the request has {sent_text} here, and the server keeps {held_text}");
                reports.push(FieldReport::new(path.clone(), Reason::ServerOwned, cause, COMPARE, held.value));
            });
        } else if !sighting.is(Verb::Update) {
            self.node(&sent).leaves(&mut FieldPath::default(), &mut |path, leaf| {
                let cause =
                    format!("the patch sends {}, and that changes nothing", self.wording.show(path, leaf.value));
                let is_value =
                    !leaf.value.is_map() && !path.iter().any(|step| step.field().is_some_and(|it| it.starts_with('$')));
                reports.extend(
                    is_value.then(|| FieldReport::new(path.clone(), Reason::NothingNew, cause, COMPARE, leaf.value)),
                );
            });
        }
        reports.truncate(MOST_FIELDS);
        let cause = match (sighting.request.is_set(), sighting.is(Verb::Update) && self.resource.is_some()) {
            (false, _) => {
                "the resourceVersion stays the same from one write to the next; the log has no request to say why"
            }
            (true, true) => {
                "the update stores nothing; the log shows it with the server's defaults filled in, so not which of them it lacked"
            }
            (true, false) => "the write says nothing that the object does not hold already",
        };
        or_whole(reports, Reason::NothingNew, cause, COMPARE)
    }

    pub(super) fn hot_loop(&self, seen: &Seen) -> Vec<FieldReport> {
        const FIX: &str =
            "send a value that stays the same from one reconcile to the next, or do not wake on your own writes";
        let lead = "each write changes the object, and starts the next; this one";
        let mut reports = if seen.is_exact { self.changes(seen, lead, FIX) } else { Vec::new() };
        reports.truncate(MOST_FIELDS);
        let why =
            if seen.is_exact { "only its bookkeeping changes" } else { "the log has no bodies to say what changes" };
        or_whole(reports, Reason::Changed, &format!("the resourceVersion moves with each write; {why}"), FIX)
    }

    pub(super) fn needless_rollout(&self, seen: &Seen) -> Vec<FieldReport> {
        const FIX: &str =
            "build the pod template from the inputs' spec alone, in a stable order, with no time or random value";
        let mut reports =
            self.changes(seen, "nothing that matters had changed, yet every pod restarts: the write", FIX);
        reports.retain(|report| self.template_path().is_some_and(|template| report.path.is_under(template)));
        reports.truncate(MOST_FIELDS);
        reports
    }

    fn changes(&self, seen: &Seen, lead: &str, fix: &str) -> Vec<FieldReport> {
        let mut reports = Vec::new();
        self.node(&content(&seen.before)).spelling_differences(&content(&seen.after), &mut |path, difference| {
            let (reason, change, new) = match difference {
                Difference::Value(old, new) => (Reason::Changed, self.wording.change(path, old.value, new.value), new),
                Difference::Order(new) => (Reason::Order, "put the items in another order".into(), new),
            };
            reports.push(FieldReport::new(path.clone(), reason, format!("{lead} {change}"), fix, new.value));
        });
        reports
    }

    pub(super) fn fight(&self, path: &FieldPath, own: &Seen, other: &Seen) -> FieldReport {
        let [own_value, other_value] = [own, other].map(|seen| self.node(&seen.after).at(path).value);
        let [own_text, other_text] = [own_value, other_value].map(|value| self.wording.show(path, value));
        let cause = format!(
            "`{}` keeps making this {other_text}, and this writer keeps making it {own_text}",
            other.sighting.writer
        );
        FieldReport::new(path.clone(), Reason::Overwritten, cause, "leave the field to one of the two", own_value)
    }

    pub(super) fn clobbered(&self, path: &FieldPath, loser: &str, seen: &Seen) -> FieldReport {
        let fix = "change only your own fields: use server-side apply, or edit a copy of the live object";
        let cause = format!("`{loser}` had set this, and the write removed it");
        FieldReport::new(path.clone(), Reason::ForeignValueLost, cause, fix, self.node(&seen.before).at(path).value)
    }

    fn node<'a>(&'a self, value: &'a Value) -> Node<'a> {
        Node { value, ty: &self.ty }
    }
}

fn or_whole(reports: Vec<FieldReport>, reason: Reason, cause: &str, fix: &str) -> Vec<FieldReport> {
    if reports.is_empty() { vec![FieldReport::whole(reason, cause, fix)] } else { reports }
}
