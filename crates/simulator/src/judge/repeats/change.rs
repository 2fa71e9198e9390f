//! What sort of change a real writer made, which tells work that gets somewhere from work that does not.

use jiff::Timestamp;
use jiff::civil::Date;
use reconcile_sim_tree::{FieldPath, Value};

use crate::fields::Difference;
use crate::judge::kind::Kind;
use crate::{WriteRecord, nudge};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Sort {
    /// One time gave way to another.
    Time,
    /// The same for a condition's `lastTransitionTime`, which by Kubernetes' conventions is never a heartbeat.
    TransitionTime,
    Order,
    Value,
}

/// The changes of one write to an object that it neither made nor removed.
#[derive(Default)]
pub(super) struct Change {
    pub(super) fields: Vec<(FieldPath, Sort)>,
    /// Whether it also carried a nudge's annotation somewhere, which `fields` leaves out.
    pub(super) copies_nudge: bool,
}

impl Change {
    pub(super) fn of(kind: &Kind, write: &WriteRecord) -> Self {
        Self::between(kind, &kind.content(&write.before), &kind.content(&write.after))
    }

    pub(super) fn between(kind: &Kind, before: &Value, after: &Value) -> Self {
        let mut change = Self::default();
        kind.node(before).innermost_differences(after, &mut |path, difference| {
            let sort = match difference {
                Difference::Order(_) => Sort::Order,
                Difference::Value(_, new) if is_copy_of_nudge(path.last_field(), new.value) => {
                    change.copies_nudge = true;
                    return;
                }
                Difference::Value(old, new) if !is_time(old.value) || !is_time(new.value) => Sort::Value,
                Difference::Value(..) if path.last_field() == Some("lastTransitionTime") => Sort::TransitionTime,
                Difference::Value(..) => Sort::Time,
            };
            change.fields.push((path.clone(), sort));
        });
        change
    }

    /// Whether it changed no value but times, if any.
    pub(super) fn has_no_new_value(&self) -> bool {
        self.fields.iter().all(|(_, sort)| *sort != Sort::Value)
    }

    /// Whether it says that a condition made a transition, although nothing but times changed.
    pub(super) fn restamps_transition(&self) -> bool {
        self.has_no_new_value() && self.fields.iter().any(|(_, sort)| *sort == Sort::TransitionTime)
    }
}

/// The annotation itself, a text that quotes it, or a map of nothing else.
fn is_copy_of_nudge(key: Option<&str>, value: &Value) -> bool {
    if value.is_map() {
        return !value.is_zero() && value.entries().iter().all(|(key, inner)| is_copy_of_nudge(Some(key), inner));
    }
    key == Some(nudge::ANNOTATION) || value.str().contains(nudge::ANNOTATION)
}

/// A text that starts with a date and a time of day, or a count of seconds, or of smaller units, since 1970.
pub(in crate::judge) fn is_time(value: &Value) -> bool {
    /// From 2020 to 2049. A hash or a size seldom lies there twice in a row.
    const SECONDS: std::ops::Range<f64> = 1.58e9..2.5e9;
    let text = value.str();
    if text.parse::<Timestamp>().is_ok()
        || (text.len() > 10 && text.get(..10).is_some_and(|it| it.parse::<Date>().is_ok()))
    {
        return true;
    }
    let number = value.as_float().or_else(|| value.as_int().map(|int| int as f64)).or_else(|| text.parse().ok());
    number.is_some_and(|number| [1.0, 1e3, 1e6, 1e9].iter().any(|unit| SECONDS.contains(&(number / unit))))
}

/// Whether the object is one that Helm writes over and over by design: a release's record, or a hook.
pub(super) fn is_helms_own(write: &WriteRecord) -> bool {
    let object = write.object();
    // A log at level Metadata has only the name.
    write.target.name.starts_with("sh.helm.release.v1.") || object.at("metadata.annotations")["helm.sh/hook"].is_set()
}

pub(super) fn is_garbage_collector(write: &WriteRecord) -> bool {
    write.writer.ends_with("generic-garbage-collector")
}
