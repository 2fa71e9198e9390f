//! `rejected`: the server keeps refusing a write.

mod fixes;
mod immutable;
mod permissions;

use reconcile_sim_apiserver::{Cause, Status};
use reconcile_sim_tree::{FieldPath, Step, Value};

pub(in crate::judge) use self::permissions::explain_denial;
use crate::fields::Node;
use crate::judge::desired::Desired;
use crate::judge::kind::Kind;
use crate::{FieldReport, Reason, WriteRecord, secrets};

/// A longer message repeats the whole value that was refused.
const LONGEST_MESSAGE: usize = 300;

/// A refused write, with what tells one fix from another.
struct Refused<'a> {
    kind: &'a Kind,
    write: &'a WriteRecord,
    desired: Option<&'a Desired>,
    /// The object as it is, or null.
    stored: &'a Value,
    /// The object as far as the request got.
    new: &'a Value,
}

/// Nothing, if the write was not refused.
pub(in crate::judge) fn explain(kind: &Kind, write: &WriteRecord, desired: Option<&Desired>) -> Vec<FieldReport> {
    let Some(status) = &write.refusal else { return Vec::new() };
    let stored = write.before.body();
    let refused = Refused { kind, write, desired, stored, new: write.trail.last().map_or(stored, |(_, it)| it) };
    if status.causes.is_empty() {
        return vec![refused.explain_status(status)];
    }
    status.causes.iter().map(|fault| refused.explain_field(status, fault)).collect()
}

impl Refused<'_> {
    fn quote(&self, status: &Status, message: &str) -> String {
        let mut message = secrets::scrub_refusal(message, self.write);
        if message.len() > LONGEST_MESSAGE {
            // The server's own words are at both ends.
            let start = message.floor_char_boundary(LONGEST_MESSAGE / 3);
            let end = message.floor_char_boundary(message.len() - LONGEST_MESSAGE / 2);
            message.replace_range(start..end, " … ");
        }
        format!("the server answers {}: {message}", status.code)
    }

    fn explain_status(&self, status: &Status) -> FieldReport {
        let mut report = FieldReport::whole(Reason::Refused, self.quote(status, &status.message), self.fix_for(status));
        if let Some((manager, version)) = self.manager_in_removed_version(status) {
            report.cause += &format!("; the managedFields entry of `{manager}` names {version}, which is gone");
        }
        if fixes::is_unknown_field(&status.message) {
            report.culprit = self.unknown_field();
        }
        report
    }

    fn explain_field(&self, status: &Status, fault: &Cause) -> FieldReport {
        let path = resolve(&fault.field, self.kind.node(self.new));
        let mut report = FieldReport::new(path, Reason::Refused, self.quote(status, &fault.message), "", &Value::Null);
        let path = &report.path;
        if let Some((name, value)) = self.desired.and_then(|it| default_named_in(&fault.message, path, it)) {
            report.cause += &format!("; the manifest lacks {name}, which the server defaults to {value}");
            report.fix = format!("spell out a {name} that goes with this field");
        } else if fixes::is_unknown_field(&fault.message) {
            // A patch is refused as a whole, and the message repeats it.
            report.path = FieldPath::default();
            report.fix = fixes::MISSPELLED.into();
            report.culprit = self.unknown_field();
        } else if immutable::is_meant_by(&fault.message) && self.stored.is_set() {
            self.explain_immutable(&mut report);
        } else {
            report.fix = self.fix_for_field(fault, path).into();
        }
        if let Some(holder) = &fault.holder {
            report.cause += &format!("; {holder} holds it");
        }
        report
    }

    fn unknown_field(&self) -> Option<FieldPath> {
        let pruned = self.desired?.pruned.iter().find(|it| it.is_unknown)?;
        Some([&pruned.path[..], &pruned.within].concat().as_slice().into())
    }

    fn manager_in_removed_version(&self, status: &Status) -> Option<(String, String)> {
        let version = status.message.split_once(fixes::REMOVED_VERSION)?.1.trim();
        let object = self.write.before.to_value();
        let entry = object.at("metadata.managedFields").items().iter().find(|it| it["apiVersion"] == version)?;
        Some((entry["manager"].str().into(), version.into()))
    }
}

/// A defaulted neighbour of the field that the message names, and that makes the manifest invalid by itself.
fn default_named_in<'a>(message: &str, path: &FieldPath, desired: &'a Desired) -> Option<(&'a str, &'a Value)> {
    let (last, parent) = path.split_last()?;
    if desired.is_valid() {
        return None;
    }
    let (named, fresh) = (desired.named().at(parent).value, desired.fresh().at(parent).value);
    let is_mentioned = |name: &str| message.split(|symbol: char| !symbol.is_alphanumeric()).any(|word| word == name);
    let neighbours = fresh.entries().iter().map(|(name, value)| (name.as_str(), value));
    let mut defaults = neighbours.filter(|(name, _)| last.field() != Some(name) && named.get(name).is_none());
    defaults.find(|(name, value)| is_mentioned(name) && !value.is_map() && !value.is_list())
}

/// The path that the server spells as `spec.containers[0].image`, `data[key]` or `.spec.containers[name="web"]`.
fn resolve(spelled: &str, mut node: Node) -> FieldPath {
    let spelled = format!(".{}", spelled.trim_start_matches('.'));
    let (mut rest, mut path) = (spelled.as_str(), FieldPath::default());
    loop {
        let candidates = node.children().into_iter().enumerate().flat_map(|(index, (step, child))| {
            let other = step.field().map_or_else(|| format!("[{index}]"), |key| format!("[{key}]"));
            [(step.to_string(), step.clone(), child), (other, step, child)]
        });
        let leads =
            |text: &str| rest.strip_prefix(text).is_some_and(|after| after.is_empty() || after.starts_with(['.', '[']));
        let Some((text, step, child)) = candidates.filter(|(text, ..)| leads(text)).max_by_key(|(text, ..)| text.len())
        else {
            break;
        };
        path.push(step);
        (rest, node) = (&rest[text.len()..], child);
    }
    // The rest names what is absent, or lies inside a list that is one field.
    for name in rest.split('.').skip(1).filter(|name| !name.is_empty() && !rest.starts_with('[')) {
        path.push(Step::Field(name.into()));
    }
    path
}
