//! One connection, from its handshake to its end.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use http::header::{AUTHORIZATION, RETRY_AFTER};
use http::{HeaderValue, Method, Request, Response};
use hyper::body::{Body as _, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use reconcile_sim_apiserver::Status;
use tokio::net::TcpStream;
use tokio_io_timeout::TimeoutWriter;
use tokio_rustls::TlsAcceptor;

use super::bodies::Bodies;
use super::connections::Seat;
use crate::api::{refusal, whole};
use crate::credentials::Credentials;
use crate::{Api, Body};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// It also ends an idle connection. Go's clients drop theirs after 90 s, and so never meet one that is closing.
const HEADERS_TIMEOUT: Duration = Duration::from_secs(120);
/// How long a client may take none of what is ready for it.
const SEND_TIMEOUT: Duration = Duration::from_secs(60);
/// The most that a request's headers may take, and that is queued of a watch.
const BUFFER_BYTES: usize = 128 << 10;

/// What all connections share.
pub(super) struct Service {
    api: Arc<Api>,
    credentials: Arc<Credentials>,
    tls: TlsAcceptor,
    bodies: Bodies,
}

impl Service {
    pub(super) fn new(api: Arc<Api>, credentials: Arc<Credentials>) -> Self {
        Self { api, tls: Arc::new(credentials.tls.clone()).into(), credentials, bodies: Bodies::new() }
    }

    /// An error here is one client's own, and ends only its connection.
    pub(super) async fn converse(&self, stream: TcpStream, seat: Seat) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let mut stream = TimeoutWriter::new(stream);
        stream.set_timeout(Some(SEND_TIMEOUT));
        let stream = tokio::time::timeout(HANDSHAKE_TIMEOUT, self.tls.accept(Box::pin(stream))).await??;
        let service = service_fn(|request| async {
            seat.note_request(false);
            let response = self.respond(request).await.unwrap_or_else(|status| refuse(&status));
            if response.body().size_hint().exact().is_none() {
                seat.note_request(true);
            }
            Ok::<_, Infallible>(response)
        });
        let mut http = http1::Builder::new();
        // Without `writev`, an answer would be copied to a buffer that nobody counts.
        http.timer(TokioTimer::new()).header_read_timeout(HEADERS_TIMEOUT).max_buf_size(BUFFER_BYTES).writev(true);
        http.serve_connection(TokioIo::new(stream), service).await.map_err(io::Error::other)
    }

    async fn respond(&self, request: Request<Incoming>) -> Result<Response<Body>, Status> {
        let caller = request.headers().get(AUTHORIZATION).and_then(|it| self.credentials.caller(it.as_bytes()));
        let caller = caller.ok_or_else(|| Status::new(401, "Unauthorized", "Unauthorized"))?;
        let (head, body) = request.into_parts();
        let is_read = head.method == Method::GET;
        let request = Request::from_parts(head, self.bodies.receive(body).await?);
        let (head, body) = self.api.respond(caller, request).await.into_parts();
        // A write has been made by now, and its sender must be told.
        Ok(Response::from_parts(head, if is_read { self.bodies.send(body).await? } else { body }))
    }
}

fn refuse(status: &Status) -> Response<Body> {
    let mut response = refusal(status).map(whole);
    if status.code == 429 {
        response.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("1"));
    }
    response
}
