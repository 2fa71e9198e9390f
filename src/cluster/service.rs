//! The fake as a tower service.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use http::header::USER_AGENT;
use http::{HeaderValue, Request, Response};
use http_body::{Frame, SizeHint};
use http_body_util::BodyExt;
use reconcile_sim_live::Connection;
use reconcile_sim_serve::Caller;

use crate::Error;

/// What `kube::Client::new` takes in place of a connection.
#[derive(Clone)]
pub struct Service {
    pub(super) connection: Connection,
    pub(super) caller: Caller,
}

impl<B> tower_service::Service<Request<B>> for Service
where
    B: http_body::Body<Data: Send, Error: fmt::Display> + Send + 'static,
{
    type Response = Response<Body>;
    type Error = Error;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, Error>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let Self { connection, caller } = self.clone();
        let (mut head, body) = request.into_parts();
        // It names the field manager of a write that gives none.
        let agent = if caller == Caller::Operator { "operator" } else { "test" };
        head.headers.entry(USER_AGENT).or_insert(HeaderValue::from_static(agent));
        Box::pin(async move {
            let body =
                body.collect().await.map_err(|error| Error(format!("cannot read the request's body: {error}")))?;
            // With no socket to wait for, a loop of requests would never let another task run.
            tokio::task::yield_now().await;
            // What a dropped operator has spawned may live on, and must neither write nor spin on errors.
            let Some(api) = connection.api() else { return std::future::pending().await };
            Ok(api.respond(caller, Request::from_parts(head, body.to_bytes())).await.map(Body))
        })
    }
}

impl fmt::Debug for Service {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Service").finish_non_exhaustive()
    }
}

/// The body of a [`Service`]'s response, which for a watch goes on.
#[derive(Debug)]
pub struct Body(reconcile_sim_serve::Body);

impl http_body::Body for Body {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Error>>> {
        Pin::new(&mut self.0).poll_frame(context).map_err(|never| match never {})
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.0.size_hint()
    }
}
