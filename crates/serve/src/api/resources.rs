//! The verbs on objects and their collections.

use http::Method;
use reconcile_sim_apiserver::{Answer, Request, Status, Subresource, Target, Verb, Warning};
use reconcile_sim_tree::Value;

use super::call::Call;
use super::gaps::is_gap;
use super::list_options::check_reached;
use super::reply::{Reply, not_allowed};
use super::route::Route;
use super::state::State;
use super::tries::Collection;
use super::view::View;
use super::{Api, list, subresources, write};

pub(super) fn reply(api: &Api, state: &mut State, call: &Call) -> Result<Reply, Status> {
    let Ok(route) = Route::parse(call.http.uri().path(), state.server.catalog()) else {
        return subresources::reply(api, state, call);
    };
    let view = View::of(call)?.fitting(route.is_collection() && call.http.method() != Method::POST)?;
    let reads = call.http.method() == Method::GET || (call.http.method() == Method::DELETE && route.is_collection());
    let unconverted = if reads { state.convert_stored(&route.target, &call.tries)? } else { None };
    let deprecation = route.resource.deprecation();
    let mut reply = match perform(state, &route, call) {
        Err(refusal) if deprecation.is_some() && !is_gap(&refusal) => Reply::refusal(&refusal),
        outcome => outcome?,
    };
    reply.warnings.extend(deprecation.map(String::from));
    reply.warnings.extend(unconverted);
    reply.shown = Some((view, route.resource));
    Ok(reply)
}

fn perform(state: &mut State, route: &Route, call: &Call) -> Result<Reply, Status> {
    if call.http.method() == Method::GET && !route.is_collection() {
        check_reached(
            call.option("resourceVersion").and_then(|text| text.parse().ok()).unwrap_or(0),
            state.server.revision(),
        )?;
    }
    match (call.http.method(), route.is_collection()) {
        (&Method::GET, true) => list::list(state, route, call).map(Reply::ok),
        (&Method::GET, false) if route.subresource == Some(Subresource::Scale) => {
            Ok(Reply::ok(state.server.get_scale(&route.target)?.to_value()))
        }
        (&Method::GET, false) => Ok(Reply::ok(state.server.get(&route.target)?.to_value())),
        (&Method::DELETE, true) if route.is_placed() && !route.resource.is("Namespace") => {
            delete_collection(state, route, call)
        }
        (&Method::POST, true) | (&Method::PUT | &Method::PATCH | &Method::DELETE, false) if route.is_placed() => {
            let (mut request, repeated_keys) =
                write::request(route, call).inspect_err(|refusal| unreadable(state, route, call, refusal))?;
            // What a write says again is then not decoded again, nor held twice until it is journalled.
            if matches!(request.verb, Verb::Update | Verb::Apply)
                && let Ok(live) = state.server.get(&request.target)
            {
                request.body.share_with(&live.body);
            }
            let mut answer = state.write(call.sender, &request, &call.tries);
            let checks_fields = call.option("fieldValidation") != Some("Ignore");
            answer.warnings.retain(|warning| checks_fields || !matches!(warning, Warning::UnknownField(_)));
            let advice = route.resource.advice(&request, &answer);
            let mut reply = Reply::to(answer)?;
            reply.warnings.extend(advice);
            reply.warnings.extend(repeated_keys.into_iter().filter(|_| checks_fields));
            Ok(reply)
        }
        _ => Err(not_allowed()),
    }
}

/// A write that could not even be read is a refused write like any other.
fn unreadable(state: &mut State, route: &Route, call: &Call, refusal: &Status) {
    if !is_gap(refusal) {
        state.publish(call.sender, &write::without_body(route, call), &mut Answer::refusal(refusal.clone()));
    }
}

fn delete_collection(state: &mut State, route: &Route, call: &Call) -> Result<Reply, Status> {
    let (request, _) = write::request(route, call)?;
    if call.tries.progress().collection.is_none() {
        // With a `limit`, one page goes.
        let answer = list::list(state, route, call)?;
        let target = |item: &Value| Target { name: item.at("metadata.name").str().into(), ..route.target.clone() };
        let left = answer["items"].items().iter().map(target).collect();
        call.tries.progress().collection = Some(Collection { answer, left });
    }
    let next = || call.tries.progress().collection.as_ref()?.left.front().cloned();
    while let Some(target) = next() {
        let result = state.write(call.sender, &Request { target, ..request.clone() }, &call.tries).result;
        // Someone else may have deleted it during a webhook's call.
        result.map(drop).or_else(|refusal| if refusal.code == 404 { Ok(()) } else { Err(refusal) })?;
        call.tries.progress().collection.as_mut().and_then(|collection| collection.left.pop_front());
    }
    Ok(Reply::ok(call.tries.progress().collection.take().map(|collection| collection.answer).unwrap_or_default()))
}
