//! The fake as a tower service.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use http::header::USER_AGENT;
use http::{HeaderValue, Request, Response};
use http_body_util::BodyExt;
use http_body_util::combinators::UnsyncBoxBody;
use reconcile_sim_serve::{Api, Caller};

/// What `kube::Client::new` takes in place of a connection.
#[derive(Clone)]
pub struct Service {
    pub(super) api: Arc<Api>,
    pub(super) caller: Caller,
}

impl<B: BodyExt<Data: Send> + Send + 'static> tower_service::Service<Request<B>> for Service {
    type Response = Response<UnsyncBoxBody<Bytes, Infallible>>;
    type Error = B::Error;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, B::Error>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), B::Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let (Self { api, caller }, (mut head, body)) = (self.clone(), request.into_parts());
        // It names the field manager of a write that gives none.
        let agent = if caller == Caller::Operator { "operator" } else { "test" };
        head.headers.entry(USER_AGENT).or_insert(HeaderValue::from_static(agent));
        Box::pin(async move {
            let body = body.collect().await?.to_bytes();
            // With no socket to wait for, a loop of requests would never let another task run.
            tokio::task::yield_now().await;
            Ok(api.respond(caller, Request::from_parts(head, body)).await)
        })
    }
}
