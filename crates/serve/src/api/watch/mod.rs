//! Watches. One is a cursor into the history, which moves only when its body is polled: it has no task and no queue.

mod events;
mod follow;

use std::borrow::Cow;

use futures_util::stream;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method, Response};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use reconcile_sim_apiserver::Status;

use self::follow::Watch;
use super::Body;
use super::call::Call;
use super::route::Route;
use super::state::State;

/// The path that a request may be a watch of, without the `watch` segment of the old URLs, and whether it had one.
pub(super) fn path<'a>(call: &Call<'a>) -> Option<(Cow<'a, str>, bool)> {
    let path = Some(call.http.uri().path()).filter(|_| call.http.method() == Method::GET)?;
    let slashes = if path.starts_with("/apis/") { 4 } else { 3 };
    match path.split_once("/watch/").filter(|(prefix, _)| prefix.split('/').count() == slashes) {
        Some((prefix, rest)) => Some((format!("{prefix}/{rest}").into(), true)),
        None => (call.flag("watch") == Some(true)).then(|| (path.into(), false)),
    }
}

/// None if the request is no watch after all. The real server ignores `watch=true` on one object's URL.
pub(super) fn open(state: &State, call: &Call, path: &str, is_old: bool) -> Option<Result<Response<Body>, Status>> {
    let route = Route::parse(path, state.server.catalog()).ok()?;
    let is_watch = route.subresource.is_none() && (is_old || route.is_collection());
    is_watch.then(|| Watch::open(state, &route, call).map(respond))
}

fn respond(watch: Watch) -> Response<Body> {
    let frames = stream::unfold(watch, |mut watch| async { Some((Ok(Frame::data(watch.next().await?)), watch)) });
    let mut response = Response::new(StreamBody::new(futures_util::StreamExt::fuse(frames)).boxed_unsync());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
