//! `needless-rollout`: a write changed a pod template in which nothing was wrong.

use reconcile_sim_tree::FieldPath;

use super::shortened;
use crate::fields::Difference;
use crate::judge::kind::Kind;
use crate::judge::object::{JudgedObject, Update};
use crate::{FieldReport, Reason, Source, WriteRecord};

pub(in crate::judge) enum Rollout {
    Needless(Vec<FieldReport>),
    /// Only the order of lists changed, to the one that is wanted.
    Reordered(Vec<FieldReport>),
}

/// `losses` are the fields that the same write clobbered.
pub(in crate::judge) fn find(object: &JudgedObject, update: &Update, losses: &[FieldReport]) -> Option<Rollout> {
    let kind = &object.kind;
    let template = kind.template_path()?;
    if update.write.source.is_log() || update.before.at(template) == update.after.at(template) {
        return None;
    }
    let reports = changes(kind, update.write, "leave alone what you do not set in the template");
    if reports.is_empty() {
        return None;
    }
    let Some(comparison) = object.comparison() else {
        // With no manifest, the only changes that are known to be uncalled for are those that lose something.
        let is_loss = |change: &FieldReport| losses.iter().any(|loss| loss.path.starts_with(&change.path));
        return (update.write.source == Source::Live && reports.iter().all(is_loss))
            .then_some(Rollout::Needless(reports));
    };
    let is_wanted_order = |report: &FieldReport| {
        let wanted = comparison.desired.named().at(&report.path);
        let [old, new] = [&update.before, &update.after].map(|content| kind.node(content).at(&report.path));
        report.reason == Reason::Order && wanted.is_in_order_within(new) && !wanted.is_in_order_within(old)
    };
    if reports.iter().all(is_wanted_order) {
        Some(Rollout::Reordered(reports))
    } else if comparison.drift(&update.before, false).is_right_under(template) {
        Some(Rollout::Needless(reports))
    } else {
        None
    }
}

/// For a write of an operator at rest, whose changes at these paths its inputs did not call for.
pub(in crate::judge) fn at_rest(kind: &Kind, write: &WriteRecord, paths: &[FieldPath]) -> Vec<FieldReport> {
    let fix = "build the pod template from the inputs' spec alone, in a stable order, with no time or random value";
    let mut reports = changes(kind, write, fix);
    reports.retain(|report| paths.iter().any(|path| path.starts_with(&report.path)));
    shortened(reports, write)
}

fn changes(kind: &Kind, write: &WriteRecord, fix: &str) -> Vec<FieldReport> {
    let (before, after) = (kind.content(&write.before), kind.content(&write.after));
    let mut reports = Vec::new();
    kind.node(&before).differences(&after, &mut |path, difference| {
        if !kind.is_in_template(path) {
            return;
        }
        let old = kind.node(&before).at(path).value;
        reports.push(match difference {
            Difference::Order(_) => {
                let cause = "only the order of the items changed, and that alone restarts every pod";
                FieldReport::new(path.clone(), Reason::Order, cause, "keep the items in a stable order", old)
            }
            Difference::Value(_, new) => {
                let cause = format!("the write {}, which restarts every pod", kind.change(path, old, new.value));
                FieldReport::new(path.clone(), Reason::Changed, cause, fix, old)
            }
        });
    });
    reports
}
