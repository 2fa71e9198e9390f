//! From a document to a trace that the simulator can play.

use std::collections::{BTreeMap, BTreeSet};

use reconcile_sim_apiserver::{Kubernetes, Request, Subresource, Target, Verb, Webhook};
use reconcile_sim_simulator::{Code, Event, FaultTiming, History};
use reconcile_sim_tree::{List, Text, Value};

use super::Trace;
use super::format::{self, EventType, Operation, VERSION};
use crate::decode::decode;
use crate::diagnostic::{FieldError, each_in};
use crate::kinds::{Kinds, type_name};
use crate::names;

pub(super) fn trace(
    document: &Value,
    default_name: &str,
    namespace: &str,
    installed: &[Value],
    chosen: Option<Kubernetes>,
) -> Result<Trace, FieldError> {
    if document["kind"].is_set() && document["events"].is_null() {
        return Err(FieldError::new("this is a manifest, not a trace; list it in the \"objects\" of a deploy event"));
    }
    // This goes first, since a newer trace may well have fields that are unknown here.
    if let Some(version) = document["version"].as_int().filter(|version| *version != VERSION) {
        return Err(FieldError::at(
            "version",
            format!("this release reads traces of version {VERSION}, not {version}"),
        ));
    }
    let (head, events) = split_off_list(document, "events");
    let file: format::Trace<Value> = decode(&head)?;
    let kubernetes = match (chosen, &file.kubernetes) {
        (None, Some(stated)) => {
            names::numbered_kubernetes(stated).map_err(|cause| FieldError::at("kubernetes", cause))?
        }
        _ => chosen.unwrap_or_default(),
    };
    let manifests = events.iter().flat_map(|event| event["objects"].items().iter().chain(event.get("body")));
    let mut kinds = Kinds::with_crds_in(kubernetes, manifests.chain(installed));
    kinds.namespace = namespace.into();
    let mut events = each_in("events", events, |raw| event(raw.clone(), &kinds))?;
    share_between_versions(&mut events);
    Ok(Trace {
        name: file.name.unwrap_or_else(|| default_name.into()),
        description: file.description,
        history: History { kubernetes, events },
        expect: expectations(file.expect.unwrap_or_default()).map_err(|error| error.in_field("expect"))?,
    })
}

/// A map with one of its lists emptied, and that list's items. Decoding would copy them, and they are most of a trace.
fn split_off_list<'a>(map: &'a Value, key: &str) -> (Value, &'a [Value]) {
    let mut head = map.clone();
    if map[key].is_list() {
        head.insert(key, List::new());
    }
    (head, map[key].items())
}

/// Versions of an object differ in little, and parts that they share are compared at no cost.
fn share_between_versions(events: &mut [Event]) {
    let mut latest = BTreeMap::new();
    for event in events {
        let Event::Deploy(manifests) = event else { continue };
        for manifest in manifests {
            let previous = latest.entry(Target::of(manifest)).or_insert(Value::Null);
            manifest.share_with(previous);
            previous.clone_from(manifest);
        }
    }
}

fn expectations(expect: BTreeMap<String, Vec<String>>) -> Result<BTreeMap<String, BTreeSet<Code>>, FieldError> {
    let checked = expect.into_iter().map(|(strategy, codes)| {
        names::any_strategy(&strategy).map_err(|cause| FieldError::new(cause).in_field(&strategy))?;
        let codes = each_in(&strategy, codes, |code| names::code(&code).map_err(FieldError::new))?;
        Ok((strategy, codes.into_iter().collect()))
    });
    checked.collect()
}

fn event(mut raw: Value, kinds: &Kinds) -> Result<Event, FieldError> {
    let tag: format::Tag = decode(&raw)?;
    raw.remove("type");
    match tag.r#type {
        EventType::Deploy => {
            let (head, objects) = split_off_list(&raw, "objects");
            decode::<format::Deploy>(&head)?;
            each_in("objects", objects, |object| kinds.resolve_manifest(object.clone())).map(Event::Deploy)
        }
        EventType::Redeploy => decode(&raw).map(|format::Redeploy {}| Event::Redeploy),
        EventType::Undeploy => {
            let format::Undeploy { targets } = decode(&raw)?;
            each_in("targets", targets, |target| kinds.resolve_target(target.into())).map(Event::Undeploy)
        }
        EventType::Switch => {
            let format::Switch { strategy } = decode(&raw)?;
            let tool = strategy.map(|name| names::strategy(&name)).transpose();
            tool.map(Event::Switch).map_err(|cause| FieldError::at("strategy", cause))
        }
        EventType::Fault => {
            let format::Fault { fault, target, skip, at_start } = decode(&raw)?;
            let target = kinds.resolve_target(target.into()).map_err(|error| error.in_field("target"))?;
            Ok(Event::Fault(fault, target, FaultTiming { skip, at_start }))
        }
        EventType::Write => write(decode(&raw)?, kinds),
        EventType::Webhook => webhook(decode(&raw)?, kinds).map(Event::Webhook),
    }
}

fn write(write: format::Write, kinds: &Kinds) -> Result<Event, FieldError> {
    let format::Write { manager, verb, target, mut body, subresource, timing } = write;
    if manager.is_empty() {
        return Err(FieldError::at("manager", "must not be empty"));
    }
    check_body(verb, &body)?;
    let target = match target {
        Some(target) => kinds.resolve_target(target.into()).map_err(|error| error.in_field("target"))?,
        None if matches!(verb, Verb::Create | Verb::Update | Verb::Apply) && body["kind"] != "Scale" => {
            body = kinds.resolve_manifest(body).map_err(|error| error.in_field("body"))?;
            Target::of(&body)
        }
        None => return Err(FieldError::new(format!("this {} needs a \"target\"", verb.name()))),
    };
    let subresource = subresource.map(|subresource| match subresource {
        format::Subresource::Status => Subresource::Status,
        format::Subresource::Scale => Subresource::Scale,
        format::Subresource::Finalize => Subresource::Finalize,
    });
    Ok(Event::Write(Request { subresource, ..Request::new(verb, target, manager, body) }, timing))
}

fn check_body(verb: Verb, body: &Value) -> Result<(), FieldError> {
    let (fits, expected) = match verb {
        Verb::Delete => (body.is_null(), "no body"),
        Verb::JsonPatch => (body.is_list(), "a list of operations"),
        _ => (body.is_map(), "a map"),
    };
    if fits {
        Ok(())
    } else {
        Err(FieldError::at("body", format!("{} takes {expected}, found {}", verb.name(), type_name(body))))
    }
}

fn webhook(webhook: format::Webhook, kinds: &Kinds) -> Result<Webhook, FieldError> {
    let format::Webhook { name, kinds: kind_names, operations, patch } = webhook;
    if operations.is_empty() {
        return Err(FieldError::at("operations", "must hold CREATE, UPDATE or both"));
    }
    if !patch.is_map() {
        return Err(FieldError::at("patch", format!("expected a map, found {}", type_name(&patch))));
    }
    Ok(Webhook {
        name: name.into(),
        kinds: each_in("kinds", kind_names, |kind| kinds.check_name(&kind).map(|()| Text::from(kind)))?,
        on_create: operations.contains(&Operation::Create),
        on_update: operations.contains(&Operation::Update),
        patch,
    })
}

impl From<format::Target> for Target {
    fn from(target: format::Target) -> Self {
        Self {
            api_version: target.api_version.into(),
            kind: target.kind.into(),
            namespace: target.namespace.unwrap_or_default().into(),
            name: target.name.into(),
        }
    }
}
