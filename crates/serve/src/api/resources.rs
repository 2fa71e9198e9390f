//! The verbs on objects and their collections.

use http::Method;
use reconcile_sim_apiserver::{Answer, Request, Status, Subresource, Target};
use reconcile_sim_tree::Value;

use super::call::Call;
use super::gaps::is_gap;
use super::reply::{Reply, not_allowed};
use super::route::Route;
use super::selection::Selection;
use super::state::State;
use super::{list, write};

pub(super) fn reply(state: &mut State, call: &Call) -> Result<Reply, Status> {
    let route = Route::parse(call.http.uri().path(), state.server.catalog())?;
    match (call.http.method(), route.is_collection()) {
        (&Method::GET, true) => list::list(state, &route, call).map(Reply::ok),
        (&Method::GET, false) if route.subresource == Some(Subresource::Scale) => {
            Ok(Reply::ok(state.server.get_scale(&route.target)?.to_value()))
        }
        (&Method::GET, false) => Ok(Reply::ok(state.server.get(&route.target)?.to_value())),
        (&Method::DELETE, true) if !route.resource.is("Namespace") => delete_collection(state, &route, call),
        (&Method::POST, true) | (&Method::PUT | &Method::PATCH | &Method::DELETE, false) if route.is_placed() => {
            let (request, repeated_keys) =
                write::request(&route, call).inspect_err(|refusal| unreadable(state, &route, call, refusal))?;
            let mut reply = Reply::to(state.write(call.sender, &request))?;
            reply.warnings.extend(repeated_keys);
            reply.warnings.retain(|_| call.option("fieldValidation") != Some("Ignore"));
            Ok(reply)
        }
        _ => Err(not_allowed()),
    }
}

/// A write that could not even be read is a refused write like any other.
fn unreadable(state: &mut State, route: &Route, call: &Call, refusal: &Status) {
    if !is_gap(refusal) {
        let request = Request {
            subresource: route.subresource,
            dry_run: call.option("dryRun").is_some(),
            ..Request::new(write::nearest_verb(call), route.target.clone(), call.agent(), Value::Null)
        };
        state.publish(call.sender, &request, &mut Answer::refusal(refusal.clone()));
    }
}

fn delete_collection(state: &mut State, route: &Route, call: &Call) -> Result<Reply, Status> {
    let (request, _) = write::request(route, call)?;
    let selected = Selection::new(&state.server, route, call)?.objects(&state.server);
    let body = list::to_list(&route.resource, state.server.revision(), &selected);
    for object in selected {
        state.write(call.sender, &Request { target: Target::of(&object.body), ..request.clone() }).result?;
    }
    Ok(Reply::ok(body))
}
