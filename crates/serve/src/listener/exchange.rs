//! One connection, from its handshake to its end.

use std::convert::Infallible;
use std::io;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use http::header::{AUTHORIZATION, RETRY_AFTER};
use http::{HeaderValue, Method, Request, Response};
use hyper::body::{Body as _, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use reconcile_sim_apiserver::{Status, User};
use tokio::net::TcpStream;
use tokio_io_timeout::TimeoutWriter;

use super::bodies::{Bodies, discard};
use super::connections::Seat;
use super::tls::{Certified, Tls};
use super::websocket::Offer;
use crate::api::{Identity, refusal, whole};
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
    tls: Tls,
    admits_anonymous: bool,
    bodies: Bodies,
}

impl Service {
    pub(super) fn new(api: Arc<Api>, tls: Tls, admits_anonymous: bool) -> Self {
        Self { api, tls, admits_anonymous, bodies: Bodies::new() }
    }

    /// An error here is one client's own, and ends only its connection.
    pub(super) async fn converse(&self, stream: TcpStream, seat: Seat) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let mut stream = TimeoutWriter::new(stream);
        stream.set_timeout(Some(SEND_TIMEOUT));
        let stream = tokio::time::timeout(HANDSHAKE_TIMEOUT, self.tls.acceptor.accept(Box::pin(stream))).await??;
        let certificate = stream.get_ref().1.peer_certificates().map(|chain| self.tls.certify(chain));
        let upgraded = Mutex::new(None);
        let service = service_fn(|mut request| async {
            seat.note_request(false);
            let offer = Offer::of(&mut request);
            let identity = self.authenticate(&request, certificate.as_ref());
            let mut response = self.respond(identity, request).await.unwrap_or_else(|status| refuse(&status));
            if response.body().size_hint().exact().is_none() {
                seat.note_request(true);
                *upgraded.lock().unwrap_or_else(PoisonError::into_inner) = offer.map(|it| it.accept(&mut response));
            }
            Ok::<_, Infallible>(response)
        });
        let mut http = http1::Builder::new();
        // Without `writev`, an answer would be copied to a buffer that nobody counts.
        http.timer(TokioTimer::new()).header_read_timeout(HEADERS_TIMEOUT).max_buf_size(BUFFER_BYTES).writev(true);
        http.serve_connection(TokioIo::new(stream), service).with_upgrades().await.map_err(io::Error::other)?;
        match upgraded.into_inner().unwrap_or_else(PoisonError::into_inner) {
            Some(watch) => watch.send_events().await.map_err(io::Error::other),
            None => Ok(()),
        }
    }

    /// One good credential is enough, and a bad one is never taken for none.
    fn authenticate(&self, request: &Request<Incoming>, certificate: Option<&Option<Certified>>) -> Option<Identity> {
        if let Some(Some(certified)) = certificate
            && !certified.has_expired()
        {
            return Some(Identity::other(certified.user.clone()));
        }
        let Some(header) = request.headers().get(AUTHORIZATION) else {
            return (self.admits_anonymous && certificate.is_none()).then(|| Identity::other(User::anonymous()));
        };
        let (scheme, token) = header.to_str().ok()?.split_once(' ')?;
        self.api.authenticate(token).filter(|_| scheme.eq_ignore_ascii_case("Bearer"))
    }

    async fn respond(&self, identity: Option<Identity>, request: Request<Incoming>) -> Result<Response<Body>, Status> {
        let (head, body) = request.into_parts();
        let Some(identity) = identity else {
            discard(body).await;
            return Err(Status::new(401, "Unauthorized", "Unauthorized"));
        };
        let is_read = head.method == Method::GET;
        let request = Request::from_parts(head, self.bodies.receive(body).await?);
        let (head, body) = self.api.respond_to(identity, request).await.into_parts();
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
