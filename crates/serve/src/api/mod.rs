//! From an HTTP request to the fake server, and back.

mod call;
mod list;
mod route;
mod write;

use std::sync::mpsc::SyncSender;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use http::header::{CONTENT_TYPE, WARNING};
use http::{HeaderValue, Method, Response, StatusCode};
use reconcile_sim_apiserver::{Answer, Request, Server, Status, Subresource};
use reconcile_sim_tree::Value;
use tokio::sync::Notify;

use self::call::Call;
use self::route::Route;

/// The real server's limit.
pub(crate) const MAX_BODY_BYTES: usize = 3 << 20;

/// Clients refuse a response with very many headers, or very long ones.
const MAX_WARNINGS: usize = 32;
const MAX_WARNING_BYTES: usize = 256;

/// The fake server behind Kubernetes' URLs.
pub struct Api {
    server: Mutex<Server>,
    follows_wall_clock: bool,
    writes: Option<SyncSender<(Request, Answer)>>,
    broken: Notify,
}

/// An accepted request's response.
struct Reply {
    status: u16,
    body: Value,
    warnings: Vec<String>,
}

impl Reply {
    fn ok(body: Value) -> Self {
        Self { status: 200, body, warnings: Vec::new() }
    }
}

impl Api {
    /// A new server with a clock of its own, which keeps no record.
    pub fn simulated() -> Self {
        Self { server: Mutex::default(), follows_wall_clock: false, writes: None, broken: Notify::new() }
    }

    /// A new server on the wall clock. Every write but a dry run goes to `writes`, in order.
    pub fn live(writes: Option<SyncSender<(Request, Answer)>>) -> Self {
        Self { follows_wall_clock: true, writes, ..Self::simulated() }
    }

    /// Stops a simulated clock at this many seconds since 1970.
    pub fn set_time(&self, seconds: i64) {
        self.lock().set_time(seconds);
    }

    /// Answers one request, whose sender is known already.
    pub fn handle(&self, request: &http::Request<Bytes>) -> Response<String> {
        let Reply { status, body, warnings } = match self.reply(&Call::new(request)) {
            Ok(reply) => reply,
            Err(status) => return refusal(&status),
        };
        let mut response = json_response(status, &body);
        for text in warnings.iter().take(MAX_WARNINGS) {
            // The text holds keys from the request, and must stay inside its quotes and its header.
            let printable =
                text[..text.floor_char_boundary(MAX_WARNING_BYTES)].replace(|symbol| !matches!(symbol, ' '..='~'), "?");
            let header = HeaderValue::try_from(format!("299 - {}", Value::from(printable)));
            response.headers_mut().append(WARNING, header.expect("printable ASCII is a valid header"));
        }
        response
    }

    /// Waits until a write could not be passed on.
    pub(crate) async fn broken(&self) {
        self.broken.notified().await;
    }

    fn reply(&self, call: &Call) -> Result<Reply, Status> {
        if call.http.body().len() > MAX_BODY_BYTES {
            return Err(too_large());
        }
        let mut server = self.lock();
        if self.follows_wall_clock {
            server.set_time(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs().cast_signed());
        }
        let route = Route::parse(call.http.uri().path(), server.catalog())?;
        match (call.http.method(), route.is_collection()) {
            (&Method::GET, true) => list::list(&server, &route, call).map(Reply::ok),
            (&Method::GET, false) if route.subresource == Some(Subresource::Scale) => {
                Ok(Reply::ok(server.get_scale(&route.target)?.to_value()))
            }
            (&Method::GET, false) => Ok(Reply::ok(server.get(&route.target)?.to_value())),
            (&Method::DELETE, true) if !route.resource.is("Namespace") => {
                self.delete_collection(&mut server, &route, call)
            }
            (&Method::POST, true) | (&Method::PUT | &Method::PATCH | &Method::DELETE, false) if route.is_placed() => {
                let (request, repeated_keys) = write::request(&route, call)?;
                let mut reply = self.write(&mut server, request)?;
                reply.warnings.extend(repeated_keys);
                reply.warnings.retain(|_| call.option("fieldValidation") != Some("Ignore"));
                Ok(reply)
            }
            _ => Err(Status::new(
                405,
                "MethodNotAllowed",
                "the server does not allow this method on the requested resource",
            )),
        }
    }

    fn delete_collection(&self, server: &mut Server, route: &Route, call: &Call) -> Result<Reply, Status> {
        let (request, _) = write::request(route, call)?;
        let selected = list::selected(server, route, call)?;
        let body = list::to_list(server, route, &selected);
        for object in selected {
            self.write(
                server,
                Request { target: reconcile_sim_apiserver::Target::of(&object.body), ..request.clone() },
            )?;
        }
        Ok(Reply::ok(body))
    }

    fn write(&self, server: &mut Server, request: Request) -> Result<Reply, Status> {
        let answer = server.write(&request);
        let warnings = answer.warnings.iter().map(ToString::to_string).collect();
        let reply =
            answer.result.clone().map(|object| Reply { status: answer.status, body: object.to_value(), warnings });
        if self.writes.as_ref().is_some_and(|writes| !request.dry_run && writes.send((request, answer)).is_err()) {
            self.broken.notify_one();
        }
        reply
    }

    /// A request that panicked has stored its object whole or not at all, so the others may go on.
    fn lock(&self) -> MutexGuard<'_, Server> {
        self.server.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) fn too_large() -> Status {
    Status::new(413, "RequestEntityTooLarge", format!("Request entity too large: limit is {MAX_BODY_BYTES}"))
}

pub(crate) fn refusal(status: &Status) -> Response<String> {
    json_response(status.code, &status.to_value())
}

fn json_response(status: u16, body: &Value) -> Response<String> {
    let mut response = Response::new(body.to_string());
    *response.status_mut() = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
