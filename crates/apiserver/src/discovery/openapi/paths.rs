//! A kind's URLs and their operations.
//!
//! kubectl and Helm read the PATCH operation: `fieldValidation` among its parameters tells them to leave validation to
//! the server, and its media types whether the kind takes a strategic merge patch.

use reconcile_sim_tree::{Value, tree};

use super::built_in::Types;
use super::{KIND_EXTENSION, SCALE, kind_of, scale_kind};
use crate::discovery::listing::{Listing, Source};
use crate::discovery::root_of;

const WRITE_OPTIONS: &str = "dryRun fieldManager fieldValidation";
const PATCH_OPTIONS: &str = "dryRun fieldManager fieldValidation force";
const DELETE_OPTIONS: &str = "dryRun gracePeriodSeconds orphanDependents propagationPolicy";
const DELETE_ALL_OPTIONS: &str =
    "dryRun fieldSelector gracePeriodSeconds labelSelector orphanDependents propagationPolicy";
const LIST_OPTIONS: &str = "allowWatchBookmarks continue fieldSelector labelSelector limit resourceVersion \
                            resourceVersionMatch sendInitialEvents timeoutSeconds watch";

/// What is sent to a URL, and comes back from it.
struct Payload<'a> {
    kind: Value,
    object: &'a Value,
    list: &'a Value,
    is_built_in: bool,
}

pub(super) fn of(listing: &Listing, object: &Value, list: &Value, types: &mut Types) -> Vec<(String, Value)> {
    let is_built_in = matches!(listing.source, Source::Table(_));
    let whole = Payload { kind: kind_of(listing, &listing.kind), object, list, is_built_in };
    let scale = listing.subresources.contains(&"scale").then(|| types.refer_to(SCALE));
    let (root, plural) = (root_of(&listing.api_version), &listing.plural);
    let collection = format!("/{root}/{}{plural}", if listing.namespaced { "namespaces/{namespace}/" } else { "" });
    let (on_collection, on_object): (Vec<_>, Vec<_>) = (listing.verbs.iter().copied())
        .filter(|verb| *verb != "watch")
        .partition(|verb| matches!(*verb, "create" | "list" | "deletecollection"));

    let mut paths = Vec::new();
    let mut add = |path: String, verbs: &[&str], payload: &Payload| {
        if !verbs.is_empty() {
            let mut item = Value::map(verbs.iter().map(|verb| operation(verb, payload, types)));
            for name in ["name", "namespace"].into_iter().filter(|name| path.contains(&format!("{{{name}}}"))) {
                let parameter = tree!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}});
                item.make("parameters").make_list().push(parameter);
            }
            paths.push((path, item));
        }
    };
    add(collection.clone(), &on_collection, &whole);
    add(format!("{collection}/{{name}}"), &on_object, &whole);
    if listing.namespaced && on_collection.contains(&"list") {
        add(format!("/{root}/{plural}"), &["list"], &whole);
    }
    for name in &listing.subresources {
        let (path, part) = (format!("{collection}/{{name}}/{name}"), listing.part(name));
        if let Some(object) = scale.as_ref().filter(|_| *name == "scale") {
            let kind = if is_built_in { scale_kind() } else { whole.kind.clone() };
            add(path, part.verbs, &Payload { kind, object, ..whole });
        } else if part.kind.is_none() && part.verbs.contains(&"update") {
            add(path, part.verbs, &whole);
        }
    }
    paths
}

fn operation(verb: &str, payload: &Payload, types: &mut Types) -> (&'static str, Value) {
    let (method, options) = match verb {
        "create" => ("post", WRITE_OPTIONS),
        "update" => ("put", WRITE_OPTIONS),
        "patch" => ("patch", PATCH_OPTIONS),
        "delete" => ("delete", DELETE_OPTIONS),
        "deletecollection" => ("delete", DELETE_ALL_OPTIONS),
        "list" => ("get", LIST_OPTIONS),
        _ => ("get", ""),
    };
    let is_bulk = matches!(verb, "list" | "deletecollection");
    let answer = if is_bulk { payload.list } else { payload.object };
    let mut operation = Value::map([
        ("parameters", Value::list(options.split_whitespace().map(parameter))),
        ("x-kubernetes-action", if is_bulk { verb } else { method }.into()),
        (KIND_EXTENSION, payload.kind.clone()),
    ]);
    let (code, description) = if verb == "create" { ("201", "Created") } else { ("200", "OK") };
    let response = Value::map([("content", content(&["json"], answer)), ("description", description.into())]);
    operation.make("responses").insert(code, response);
    let body = match method {
        "post" | "put" => content(&["json", "yaml"], payload.object),
        "delete" => content(&["json", "yaml"], &types.refer_to("meta.v1.DeleteOptions")),
        "patch" => {
            let formats = ["apply-patch+yaml", "json-patch+json", "merge-patch+json", "strategic-merge-patch+json"];
            content(if payload.is_built_in { &formats } else { &formats[..3] }, &types.refer_to("Patch"))
        }
        _ => Value::Null,
    };
    operation.set("requestBody.content", body);
    (method, operation)
}

fn parameter(name: &str) -> Value {
    let ty = match name {
        "allowWatchBookmarks" | "force" | "orphanDependents" | "sendInitialEvents" | "watch" => "boolean",
        "gracePeriodSeconds" | "limit" | "timeoutSeconds" => "integer",
        _ => "string",
    };
    tree!({"name": name, "in": "query", "schema": {"type": ty}})
}

fn content(formats: &[&str], schema: &Value) -> Value {
    Value::map(formats.iter().map(|format| (format!("application/{format}"), Value::map([("schema", schema.clone())]))))
}
