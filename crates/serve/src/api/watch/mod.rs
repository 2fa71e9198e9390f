//! Watches. One is a cursor into the history, which moves only when its body is polled: it has no task and no queue.

mod events;
mod follow;

use std::borrow::Cow;

use futures_util::stream;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method, Response};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;

use self::follow::Watch;
use super::call::Call;
use super::gaps::is_gap;
use super::reply::warn;
use super::route::Route;
use super::{Api, Body, refusal, whole};
use crate::{Access, Caller};

impl Api {
    /// None if the request is no watch. The real server ignores `watch=true` on one object's own URL.
    pub(super) fn watch(&self, call: &Call) -> Option<Response<Body>> {
        let (path, is_old) = path(call)?;
        let mut state = self.lock();
        let route = Route::parse(&path, state.server.catalog()).ok();
        let route = route.filter(|route| route.subresource.is_none() && (is_old || route.is_collection()))?;
        state.tell_observer(call, Access::Watch);
        let is_operators = call.sender.caller() == Caller::Operator;
        let delivery = is_operators.then(|| self.traffic.open_watch(&route.resource.kind));
        let opened =
            state.convert_stored(&route.target, &call.tries).and_then(|_| Watch::open(&state, &route, call, delivery));
        if let Some(status) = opened.as_ref().err().filter(|status| is_gap(status)) {
            state.gaps.note(&format!("GET {path}: {status}"));
        }
        let mut response = opened.map_or_else(|status| refusal(&status).map(whole), respond);
        route.resource.deprecation().inspect(|text| warn(&mut response, text));
        Some(response)
    }
}

/// The path that a request may be a watch of, without the `watch` segment of the old URLs, and whether it had one.
fn path<'a>(call: &Call<'a>) -> Option<(Cow<'a, str>, bool)> {
    let path = Some(call.http.uri().path()).filter(|_| call.http.method() == Method::GET)?;
    let slashes = if path.starts_with("/apis/") { 4 } else { 3 };
    match path.split_once("/watch/").filter(|(prefix, _)| prefix.split('/').count() == slashes) {
        Some((prefix, rest)) => Some((format!("{prefix}/{rest}").into(), true)),
        None => (call.flag("watch") == Some(true)).then(|| (path.into(), false)),
    }
}

fn respond(watch: Watch) -> Response<Body> {
    let frames = stream::unfold(watch, |mut watch| async { Some((Ok(Frame::data(watch.next().await?)), watch)) });
    let mut response = Response::new(StreamBody::new(futures_util::StreamExt::fuse(frames)).boxed_unsync());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use bytes::Bytes;
    use futures_util::FutureExt;
    use http::Request;

    use super::*;

    #[test]
    fn a_watch_needs_no_socket_and_no_task() {
        let (api, path) = (Arc::new(Api::simulated(Default::default())), "/api/v1/namespaces/default/configmaps");
        let request = Request::get(format!("{path}?watch=true")).body(Bytes::new()).unwrap();
        let mut body = api.respond(Caller::Other, request).now_or_never().unwrap().into_body();
        assert!(body.frame().now_or_never().is_none());
        api.handle(&Request::post(path).body(r#"{"metadata": {"name": "a"}}"#.into()).unwrap());
        let line = body.frame().now_or_never().flatten().unwrap().unwrap().into_data().unwrap();
        assert!(line.starts_with(br#"{"type":"ADDED","object":{"#));
    }
}
