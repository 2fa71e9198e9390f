//! Lists, whole or in pages. No snapshot is kept: an earlier state is the present one with the history undone.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use reconcile_sim_apiserver::{Object, Resource, Status};
use reconcile_sim_tree::json::{self, Repeats};
use reconcile_sim_tree::{Text, Value};

use super::call::Call;
use super::list_options::{ListOptions, check_reached};
use super::route::Route;
use super::selection::Selection;
use super::state::State;
use crate::Caller;

/// An object's namespace and name, by which lists are ordered.
type Key = (Text, Text);

pub(super) fn list(state: &State, route: &Route, call: &Call) -> Result<Value, Status> {
    if call.flag("watch") == Some(true) {
        return Err(Status::new(405, "MethodNotAllowed", "a watch needs Api::respond, whose answers can go on"));
    }
    let (selection, options) = (Selection::new(&state.server, route, call)?, ListOptions::of(call, false)?);
    let (now, version) = (state.server.revision(), options.version.filter(|version| *version != 0));
    let resumed = options.token.map(Token::parse).transpose()?;
    if resumed.is_some() && version.is_some() {
        return Err(Status::bad_request("specifying resource version is not allowed when using continue"));
    }
    let is_exact = options.version_match.map_or(options.limit.is_some(), |given| given == "Exact");
    let asked = resumed.as_ref().map(|token| token.revision).or(version);
    check_reached(asked.unwrap_or(now), now)?;
    let may_lag = options.version == Some(0) && resumed.is_none() && call.sender.caller() == Caller::Operator;
    let lagging = may_lag.then(|| state.traffic.lagging_revision(&route.resource.kind)).flatten();
    let revision = asked.filter(|_| is_exact || resumed.is_some()).or(lagging).unwrap_or(now);

    let objects = objects_at(state, &selection, revision)?;
    let rest = &objects[resumed.map_or(0, |token| objects.partition_point(|object| key(object) <= token.last))..];
    // The real server answers for any version from its cache, which ignores the limit.
    let limit = options.limit.filter(|_| options.version != Some(0) || options.token.is_some());
    let (page, remaining) = rest.split_at(limit.unwrap_or(usize::MAX).min(rest.len()));
    let mut list = to_list(&route.resource, revision, page);
    if let Some(last) = page.last().filter(|_| !remaining.is_empty()) {
        list.set("metadata.continue", Token { revision, last: key(last) }.print());
        list.set("metadata.remainingItemCount", (!selection.has_selectors()).then_some(remaining.len() as i64));
    }
    Ok(list)
}

fn objects_at(state: &State, selection: &Selection, revision: u64) -> Result<Vec<Object>, Status> {
    let log = state.history.lock();
    log.reaches(&selection.resource.kind, revision)?;
    let mut earlier = BTreeMap::new();
    for change in log.since(revision).filter(|change| selection.covers(&change.target)) {
        selection.check_converted(change)?;
        earlier.entry((change.target.namespace.clone(), change.target.name.clone())).or_insert(&change.before);
    }
    let mut objects = selection.objects(&state.server);
    if !earlier.is_empty() {
        objects.retain(|object| !earlier.contains_key(&key(object)));
        objects.extend(earlier.values().filter_map(|before| selection.pick(before.as_ref())));
        objects.sort_by_cached_key(key);
    }
    Ok(objects)
}

fn key(object: &Object) -> Key {
    let metadata = &object.body["metadata"];
    (metadata["namespace"].str().into(), metadata["name"].str().into())
}

fn to_list(resource: &Resource, revision: u64, objects: &[Object]) -> Value {
    let is_custom = resource.is_custom();
    let item = |object: &Object| {
        let mut item = object.to_value();
        item.make_map().retain(|key, _| is_custom || !matches!(key, "apiVersion" | "kind"));
        item
    };
    let mut list = Value::map([
        ("apiVersion", resource.api_version.clone().into()),
        ("items", Value::list(objects.iter().map(item))),
        ("kind", format!("{}List", resource.kind).into()),
    ]);
    list.set("metadata.resourceVersion", revision.to_string());
    list.set("metadata.continue", is_custom.then_some(""));
    list
}

/// What `continue` holds.
struct Token {
    revision: u64,
    last: Key,
}

impl Token {
    fn print(self) -> String {
        URL_SAFE_NO_PAD.encode(Value::list([self.revision.to_string().into(), self.last.0, self.last.1]).to_string())
    }

    fn parse(text: &str) -> Result<Self, Status> {
        let read = || {
            let text = String::from_utf8(URL_SAFE_NO_PAD.decode(text).ok()?).ok()?;
            let parts = json::parse(&text, Repeats::Replace).ok()?.value;
            let [revision, namespace, name] = parts.items() else { return None };
            Some(Self { revision: revision.str().parse().ok()?, last: (namespace.str().into(), name.str().into()) })
        };
        read().ok_or_else(|| Status::bad_request("invalid continue token: this server did not give it out"))
    }
}
