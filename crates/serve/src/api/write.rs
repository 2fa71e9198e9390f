//! Reading a write's verb, options and body.

use std::sync::Arc;

use http::Method;
use reconcile_sim_apiserver::{Cause, Request, Status, Subresource, Verb, as_kind, check_delete_options, protobuf};
use reconcile_sim_tree::Value;
use reconcile_sim_tree::json::{Parsed, Repeats};

use super::body;
use super::call::Call;
use super::route::Route;

const PATCH_TYPES: [&str; 4] = [
    "application/json-patch+json",
    "application/merge-patch+json",
    "application/apply-patch+yaml",
    "application/strategic-merge-patch+json",
];

/// The write, and a warning for each key that its body holds twice.
pub(super) fn request(route: &Route, call: &Call) -> Result<(Request, Vec<String>), Status> {
    let verb = verb(call)?;
    check_options(call, verb)?;
    let Parsed { value: mut body, repeated_paths, .. } = body(call, verb, route)?;
    let repeats: Vec<_> = repeated_paths.iter().map(|path| format!("duplicate field {path:?}")).collect();
    let strict = call.option("fieldValidation") == Some("Strict");
    if strict && !repeats.is_empty() {
        let message = format!("strict decoding error: {}", repeats.join(", "));
        return Err(match verb {
            Verb::Create | Verb::Update => Status::undecodable(&route.target.api_version, &route.target.kind, message),
            Verb::Apply => Status::bad_request(message),
            _ => Status::invalid("", "", vec![Cause::invalid("patch", message)]),
        });
    }
    if verb == Verb::Delete {
        body = delete_options(call, body)?;
    }
    let manager = if verb == Verb::Apply { call.option("fieldManager").unwrap_or_default() } else { manager(call) };
    let request = Request {
        subresource: route.subresource,
        force: call.flag("force") == Some(true),
        dry_run: if verb == Verb::Delete { body["dryRun"].contains("All") } else { call.option("dryRun").is_some() },
        strict,
        user: Arc::clone(&call.user),
        ..Request::new(verb, route.target.clone(), manager, body)
    };
    Ok((request, repeats))
}

pub(super) fn manager<'a>(call: &'a Call) -> &'a str {
    call.option("fieldManager").filter(|manager| !manager.is_empty()).unwrap_or(call.agent())
}

/// They are in the query only if there is no body.
fn delete_options(call: &Call, mut options: Value) -> Result<Value, Status> {
    if options.is_null() {
        let grace = call.option("gracePeriodSeconds").map(str::parse::<i64>).transpose();
        options
            .set("gracePeriodSeconds", grace.map_err(|_| Status::bad_request("gracePeriodSeconds is not an integer"))?);
        options.set("dryRun", call.option("dryRun").map(|mode| Value::list([mode])));
        options.set("propagationPolicy", call.option("propagationPolicy"));
        options.set("orphanDependents", call.flag("orphanDependents"));
    }
    // The real server takes these for errors of its own.
    as_kind(call.kubernetes, &options, "v1", "DeleteOptions")
        .map_err(|refusal| Status::new(500, "", refusal.message))?;
    check_delete_options(&options)?;
    Ok(options)
}

/// As much of a write as its URL tells.
pub(super) fn without_body(route: &Route, call: &Call) -> Request {
    Request {
        subresource: route.subresource,
        dry_run: call.option("dryRun").is_some(),
        user: Arc::clone(&call.user),
        ..Request::new(nearest_verb(call), route.target.clone(), call.agent(), Value::Null)
    }
}

/// The verb, or a guess at it if the body's format is unknown.
fn nearest_verb(call: &Call) -> Verb {
    verb(call).unwrap_or(match *call.http.method() {
        Method::POST => Verb::Create,
        Method::PUT => Verb::Update,
        Method::DELETE => Verb::Delete,
        _ => Verb::MergePatch,
    })
}

fn verb(call: &Call) -> Result<Verb, Status> {
    let is_document = matches!(call.media_type(), "" | "application/json" | "application/yaml" | protobuf::MEDIA_TYPE);
    match (call.http.method(), call.media_type()) {
        (&Method::POST, _) if is_document => Ok(Verb::Create),
        (&Method::PUT, _) if is_document => Ok(Verb::Update),
        (&Method::DELETE, _) if is_document || call.http.body().is_empty() => Ok(Verb::Delete),
        (&Method::PATCH, "application/merge-patch+json") => Ok(Verb::MergePatch),
        (&Method::PATCH, "application/strategic-merge-patch+json") => Ok(Verb::StrategicPatch),
        (&Method::PATCH, "application/json-patch+json") => Ok(Verb::JsonPatch),
        (&Method::PATCH, "application/apply-patch+yaml") => Ok(Verb::Apply),
        (&Method::PATCH, _) => Err(Status::unknown_format(&PATCH_TYPES)),
        _ => Err(Status::unknown_format(&["application/json", "application/yaml", protobuf::MEDIA_TYPE])),
    }
}

pub(super) fn check_options(call: &Call, verb: Verb) -> Result<(), Status> {
    let mut causes = Vec::new();
    for (name, allowed) in [("dryRun", &["All"][..]), ("fieldValidation", &["", "Ignore", "Strict", "Warn"])] {
        if let Some(value) = call.option(name).filter(|value| !allowed.contains(value)) {
            causes.push(Cause::unsupported(name, &value.into(), allowed));
        }
    }
    if call.option("force").is_some() && matches!(verb, Verb::MergePatch | Verb::StrategicPatch | Verb::JsonPatch) {
        causes.push(Cause::new("force", "FieldValueForbidden", "Forbidden: may not be specified for non-apply patch"));
    }
    if causes.is_empty() { Ok(()) } else { Err(Status::invalid_options(verb.options_kind(), causes)) }
}

fn body(call: &Call, verb: Verb, route: &Route) -> Result<Parsed, Status> {
    let (api_version, kind) = (route.target.api_version.as_str(), route.target.kind.as_str());
    match verb {
        Verb::Delete if call.http.body().is_empty() => Ok(Parsed::default()),
        Verb::Delete => body::built_in(call, "v1", "DeleteOptions"),
        Verb::Create | Verb::Update if route.subresource == Some(Subresource::Scale) => {
            body::built_in(call, "autoscaling/v1", "Scale")
        }
        Verb::Create | Verb::Update if route.resource.is_custom() => body::custom(call),
        Verb::Create | Verb::Update => body::built_in(call, api_version, kind),
        Verb::Apply => body::yaml(call),
        _ => body::json(call, Repeats::Replace),
    }
}
