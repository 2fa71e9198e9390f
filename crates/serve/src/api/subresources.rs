//! The subresources that are neither read nor patched: bindings, evictions and tokens, and those that are not modelled.

use std::sync::Arc;

use http::Method;
use reconcile_sim_apiserver::{Request, Status, Subresource, Target, Verb, as_kind, check_delete_options};
use reconcile_sim_tree::{Value, tree};

use super::call::Call;
use super::reply::{Reply, not_allowed};
use super::route::Route;
use super::state::State;
use super::{Api, body, write};

/// Answers for a path that is no [`Route`].
pub(super) fn reply(api: &Api, state: &mut State, call: &Call) -> Result<Reply, Status> {
    let segments: Vec<&str> = call.http.uri().path().trim_matches('/').split('/').collect();
    let (parent, name) = match segments.as_slice() {
        // The old address of pods/binding, where only the body names the Pod.
        ["api", "v1", "namespaces", namespace, "bindings"] => {
            (format!("api/v1/namespaces/{namespace}/pods"), "binding")
        }
        // A proxy's path goes on.
        ["api", "v1", "namespaces", _, _, _, "proxy", ..] => (segments[..6].join("/"), "proxy"),
        ["api", "v1", "nodes", _, "proxy", ..] => (segments[..4].join("/"), "proxy"),
        [parent @ .., name] => (parent.join("/"), *name),
        [] => return Err(Status::not_served()),
    };
    let route = Route::parse(&parent, state.server.catalog())?;
    let is_named = !route.is_collection() || segments.ends_with(&["bindings"]);
    if !(is_named && route.is_placed() && route.subresource.is_none() && route.resource.has_subresource(name)) {
        return Err(Status::not_served());
    }
    match name {
        "binding" | "eviction" | "token" if call.http.method() != Method::POST => Err(not_allowed()),
        "binding" => bind(state, route.target, call),
        "eviction" => evict(state, route.target, call),
        "token" => token(api, state, &route.target, call),
        _ => {
            state.server.get(&route.target)?;
            let message = format!("not modelled: the subresource {}/{name}", route.resource.plural);
            Err(Status::new(501, "NotImplemented", message))
        }
    }
}

fn bind(state: &mut State, mut pod: Target, call: &Call) -> Result<Reply, Status> {
    let binding = read(call, "v1", "Binding", &pod)?;
    if pod.name.is_empty() {
        pod.name = binding.at("metadata.name").str().into();
    }
    check_name(&binding, &pod)?;
    let request = Request {
        subresource: Some(Subresource::Binding),
        dry_run: call.option("dryRun").is_some(),
        user: Arc::clone(&call.user),
        ..Request::new(Verb::Update, pod, write::manager(call), binding)
    };
    acknowledge(state, call, &request)
}

fn evict(state: &mut State, pod: Target, call: &Call) -> Result<Reply, Status> {
    let eviction = read(call, "policy/v1", "Eviction", &pod)?;
    check_name(&eviction, &pod)?;
    let options = &eviction["deleteOptions"];
    check_delete_options(options)?;
    let request = Request {
        subresource: Some(Subresource::Eviction),
        dry_run: call.option("dryRun").is_some() || options["dryRun"].contains("All"),
        user: Arc::clone(&call.user),
        ..Request::new(Verb::Delete, pod, write::manager(call), options.clone())
    };
    acknowledge(state, call, &request)
}

fn token(api: &Api, state: &State, account: &Target, call: &Call) -> Result<Reply, Status> {
    let request = read(call, "authentication.k8s.io/v1", "TokenRequest", account)?;
    let body = state.server.issue_token(account, request, |claims| api.tokens.sign(call.sender.caller(), claims))?;
    Ok(Reply { status: 201, ..Reply::ok(body) })
}

fn read(call: &Call, api_version: &str, kind: &str, parent: &Target) -> Result<Value, Status> {
    write::check_options(call, Verb::Create)?;
    let object = as_kind(call.kubernetes, &body::built_in(call, api_version, kind)?.value, api_version, kind)?;
    if object.at("metadata.namespace").as_str().is_some_and(|namespace| namespace != parent.namespace) {
        let message = "the namespace of the provided object does not match the namespace sent on the request";
        return Err(Status::bad_request(message));
    }
    Ok(object)
}

fn check_name(object: &Value, pod: &Target) -> Result<(), Status> {
    if object.at("metadata.name") == pod.name.as_str() {
        return Ok(());
    }
    Err(Status::bad_request(format!("name in URL does not match name in {} object", object["kind"].str())))
}

/// The observer and the watchers see the Pod, and the client only that it went well.
fn acknowledge(state: &mut State, call: &Call, request: &Request) -> Result<Reply, Status> {
    let mut reply = Reply::to(state.write(call.sender, request, &call.tries))?;
    if reply.status == 201 {
        reply.body = tree!({"apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Success", "code": 201});
    }
    Ok(reply)
}
