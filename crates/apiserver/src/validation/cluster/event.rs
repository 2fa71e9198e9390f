//! Events. The real server checks both groups under the core group's field names, and the newer one more strictly.
//!
//! Upstream:
//! - `pkg/apis/core/validation`: `ValidateEventCreate`, `ValidateEventUpdate`, `legacyValidateEvent`

use super::common::{immutable_as, require_all};
use crate::validation::check::Check;
use crate::validation::names;

/// The fields that `events.k8s.io` lets no update change, with the paths that they are reported under.
const FIXED: [(&str, &str); 13] = [
    ("regarding", "involvedObject"),
    ("reason", "reason"),
    ("note", "message"),
    ("deprecatedSource", "source"),
    ("deprecatedFirstTimestamp", "firstTimestamp"),
    ("deprecatedLastTimestamp", "lastTimestamp"),
    ("deprecatedCount", "count"),
    ("type", "type"),
    ("eventTime", "eventTime"),
    ("action", "action"),
    ("related", "related"),
    ("reportingController", "reportingController"),
    ("reportingInstance", "reportingInstance"),
];

pub(super) fn event(check: &Check) {
    let is_core = check.resource.api_version == "v1";
    if is_core || check.old.is_none() {
        common(check, is_core);
    }
    if is_core {
        return;
    }
    let event = check.object;
    if let Some(series) = event.given("series").filter(|_| check.old.is_none() || check.changes("series")) {
        series.field("count").within(2..=i32::MAX.into());
        series.field("lastObservedTime").required();
    }
    if check.old.is_some() {
        return FIXED.iter().for_each(|(path, reported)| immutable_as(check, path, reported));
    }
    event.field("eventTime").required();
    if !matches!(event["type"].str(), "Normal" | "Warning") {
        event.field("type").invalid("must be Normal or Warning");
    }
    for (path, reported) in FIXED.iter().filter(|(path, _)| path.starts_with("deprecated")) {
        if !event[*path].is_zero() {
            event.field(reported).invalid(format_args!("{path} may not be set"));
        }
    }
}

fn common(check: &Check, is_core: bool) {
    let event = check.object;
    let [subject, controller, message] = if is_core {
        ["involvedObject", "reportingComponent", "message"]
    } else {
        ["regarding", "reportingController", "note"]
    }
    .map(|field| &event.value[field]);
    let (own, theirs) = (event.at("metadata.namespace").str(), subject["namespace"].str());
    let is_timed = event["eventTime"].is_set();
    let agrees = match theirs {
        "" => own == "default" || (is_timed && own == "kube-system"),
        _ => is_timed || own == theirs,
    };
    if !agrees {
        event.field("involvedObject.namespace").invalid("must be the Event's namespace");
    }
    if !is_timed {
        return;
    }
    let controller = event.field("reportingComponent").holding(controller);
    controller.required();
    controller.is(names::qualified_name);
    require_all(event, &["reportingInstance", "action", "reason"]);
    let short = ["reportingInstance", "action", "reason"].map(|field| (event.field(field), 128));
    for (field, most) in short.into_iter().chain([(event.field("message").holding(message), 1024)]) {
        if field.str().len() > most {
            field.invalid(format_args!("may have at most {most} bytes"));
        }
    }
}
