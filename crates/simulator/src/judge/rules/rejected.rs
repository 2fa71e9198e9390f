//! `rejected`: the server keeps refusing a write.

use std::collections::{BTreeMap, BTreeSet};

use reconcile_sim_apiserver::{Cause, Permission, Status, Verb};
use reconcile_sim_tree::{FieldPath, Step, Value};

use crate::fields::Node;
use crate::judge::desired::Desired;
use crate::judge::kind::Kind;
use crate::{FieldReport, Reason, WriteRecord, secrets};

/// Nothing, if the write was not refused.
pub(in crate::judge) fn explain(kind: &Kind, write: &WriteRecord, desired: Option<&Desired>) -> Vec<FieldReport> {
    let Some(status) = &write.refusal else { return Vec::new() };
    let cause =
        |message: &str| format!("the server answers {}: {}", status.code, secrets::scrub_refusal(message, write));
    if status.causes.is_empty() {
        return vec![FieldReport::whole(Reason::Refused, cause(&status.message), fix_for_status(status))];
    }
    let stored = write.before.body();
    let refused = write.trail.last().map_or(stored, |(_, object)| object);
    let report = |fault: &Cause| {
        let path = resolve(&fault.field, kind.node(refused));
        if let Some((name, value)) = desired.and_then(|desired| default_named_in(&fault.message, &path, desired)) {
            let cause =
                format!("{}; the manifest lacks {name}, which the server defaults to {value}", cause(&fault.message));
            let fix = format!("spell out a {name} that goes with this field");
            return FieldReport::new(path, Reason::Refused, cause, fix, &Value::Null);
        }
        let field = RefusedField {
            is_sent: kind.node(&write.request).at(&path).exists(),
            is_stored: kind.node(stored).at(&path).value.is_set(),
            is_valid_alone: desired.map(Desired::is_valid),
        };
        let fix = fix_for_field(fault, write, &field);
        FieldReport::new(path, Reason::Refused, cause(&fault.message), fix, &Value::Null)
    };
    status.causes.iter().map(report).collect()
}

/// For a request that needed permissions which the operator lacks. A write that grants them needs them too.
pub(in crate::judge) fn explain_denial(lacking: &BTreeSet<Permission>, grants_them: bool) -> FieldReport {
    let mut verbs = BTreeMap::<_, Vec<_>>::new();
    for permission in lacking {
        let Permission { namespace, group, resource, url, verb, .. } = permission;
        verbs.entry((namespace, permission.subject(), group, resource, url)).or_default().push(verb.as_str());
    }
    let (mut actions, mut rules) = (Vec::new(), Vec::new());
    for ((namespace, subject, group, resource, url), mut verbs) in verbs {
        verbs.sort_unstable();
        verbs.dedup();
        let (place, role) = match namespace.as_str() {
            "" => ("across the cluster".to_owned(), "its ClusterRole".to_owned()),
            _ => (format!("in the namespace {namespace}"), format!("its ClusterRole, or its Role in {namespace}")),
        };
        actions.push(format!("{} {subject} {place}", verbs.join(" or ")));
        rules.push(if url.is_empty() {
            format!("{{apiGroups: [{group:?}], resources: [{resource:?}], verbs: {verbs:?}}} to {role}")
        } else {
            format!("{{nonResourceURLs: [{url:?}], verbs: {verbs:?}}} to {role}")
        });
    }
    let (actions, rules) = (actions.join(", or "), rules.join("; and "));
    let (cause, otherwise) = if grants_them {
        (format!("it grants what the operator itself may not do: {actions}"), "; or grant less")
    } else {
        (format!("no role of the operator's lets it {actions}"), "")
    };
    FieldReport::whole(Reason::Forbidden, format!("the server answers 403: {cause}"), format!("add {rules}{otherwise}"))
}

struct RefusedField {
    is_sent: bool,
    is_stored: bool,
    /// Whether the server would create the manifest as it is, if there is one.
    is_valid_alone: Option<bool>,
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

fn fix_for_status(status: &Status) -> &'static str {
    match status.code {
        415 => "use server-side apply for custom resources; a JSON merge patch works too, but replaces lists whole",
        401 | 403 => "grant the writer what the message says it lacks, or stop the write",
        500.. => "mend the webhook or the server that the message names, and back off meanwhile",
        404 => "create the object's namespace and its CRD first",
        409 => "read the object again, and send the resourceVersion that you read",
        _ => "correct the manifest as the message says",
    }
}

fn fix_for_field(fault: &Cause, write: &WriteRecord, field: &RefusedField) -> &'static str {
    let is_immutable = [
        "immutable",
        "may not change",
        "may not add or remove",
        "cannot be changed",
        "cannot change",
        "fields other than",
        "updates to",
    ]
    .iter()
    .any(|words| fault.message.contains(words));
    let is_being_deleted = write.before.body().at("metadata.deletionTimestamp").is_set();
    if fault.reason == "FieldManagerConflict" {
        "stop setting this field, or apply with force to take it over"
    } else if fault.field == "metadata.resourceVersion" {
        "read the object first, and send its resourceVersion: this kind takes no unlocked update"
    } else if fault.field == "metadata.uid" {
        "take the uid out of the manifest: it belongs to the cluster that this was exported from"
    } else if fault.field == "metadata.finalizers" && is_being_deleted {
        "look at deletionTimestamp first, and add no finalizer to an object that is being deleted"
    } else if is_immutable && !field.is_sent {
        "carry over the live value, which cannot change"
    } else if is_immutable {
        "keep the live value, or delete the object and create it again"
    } else if field.is_valid_alone.is_none() && write.source != crate::Source::Replay {
        "correct the request as the message says; the message may be about a default"
    } else if field.is_valid_alone != Some(true) {
        "correct the manifest as the message says; the message may be about a default"
    } else if write.is(Verb::Update) && fault.reason != "FieldValueDuplicate" && field.is_stored {
        "the manifest is valid by itself, but lacks what the server generated: carry over the live value"
    } else if !field.is_sent && field.is_stored {
        "this is left over from the live object: remove it in the same request, with null or `$retainKeys`"
    } else {
        "the manifest is valid by itself, but not once it is merged with the live object: replace the list or the field whole"
    }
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
