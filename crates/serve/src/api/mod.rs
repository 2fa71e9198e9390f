//! From an HTTP request to the fake server, and back.

mod body;
mod call;
mod documents;
mod gaps;
mod history;
mod list;
mod list_options;
mod metrics;
mod permission;
mod reply;
mod resources;
mod reviews;
mod route;
mod selection;
mod state;
mod subresources;
mod tokens;
mod traffic;
mod tries;
mod users;
mod view;
mod watch;
mod write;

use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use http::{Method, Response};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use reconcile_sim_apiserver::{Answer, Kubernetes, Request, Server, ServiceRoute, Settings, Status, User, Webhook};

use self::call::Call;
use self::documents::Document;
pub use self::gaps::Gap;
use self::reply::Reply;
pub(crate) use self::reply::refusal;
use self::state::State;
use self::tokens::Tokens;
use self::traffic::Traffic;
use self::tries::Dial;
pub(crate) use self::tries::NoReply;
pub(crate) use self::users::Identity;
use crate::{Access, Caller, RequestObserver, Sender};

/// The real server's limit.
pub(crate) const MAX_BODY_BYTES: usize = 3 << 20;

/// The body of a response, which for a watch goes on.
pub type Body = UnsyncBoxBody<Bytes, Infallible>;

/// How a live server is set up.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Its version.
    pub kubernetes: Kubernetes,
    /// Its flags.
    pub settings: Settings,
    /// Who the program under test is. By default it may do anything.
    pub operator: Option<User>,
    /// Further bearer tokens, as in a `--token-auth-file`.
    pub tokens: Vec<(String, User)>,
    /// Whether even the webhooks on loopback are passed over, with a warning.
    pub skips_webhooks: bool,
}

/// The fake server behind Kubernetes' URLs.
pub struct Api {
    kubernetes: Kubernetes,
    state: Mutex<State>,
    follows_wall_clock: bool,
    skips_webhooks: bool,
    operator: Arc<User>,
    tokens: Tokens,
    dial: OnceLock<Dial>,
    traffic: Arc<Traffic>,
}

impl Api {
    /// A new server with a clock of its own, which keeps no record.
    pub fn simulated(kubernetes: Kubernetes) -> Self {
        Self { follows_wall_clock: false, ..Self::around(Server::of(kubernetes), Options::default(), None) }
    }

    /// A new server on the wall clock.
    pub fn live(options: Options, observer: Option<Box<dyn RequestObserver>>) -> Self {
        Self::around(Server::for_clients(options.kubernetes, options.settings.clone(), wall_clock()), options, observer)
    }

    fn around(server: Server, options: Options, observer: Option<Box<dyn RequestObserver>>) -> Self {
        let (kubernetes, traffic) = (server.catalog().kubernetes(), Arc::<Traffic>::default());
        let state = Mutex::new(State::new(server, observer, Arc::clone(&traffic)));
        let operator = Arc::new(options.operator.unwrap_or_else(|| User::master("operator")));
        let tokens = Tokens::generate(options.tokens);
        let (skips_webhooks, dial) = (options.skips_webhooks, OnceLock::new());
        Self { kubernetes, state, follows_wall_clock: true, skips_webhooks, operator, tokens, dial, traffic }
    }

    /// Stops a simulated clock at this many seconds since 1970.
    pub fn set_time(&self, seconds: i64) {
        self.lock().server.set_time(seconds);
    }

    /// Answers any request.
    pub async fn respond(self: &Arc<Self>, caller: Caller, request: http::Request<Bytes>) -> Response<Body> {
        self.respond_to(self.identity(caller), request).await
    }

    pub(crate) async fn respond_to(
        self: &Arc<Self>,
        identity: Identity,
        request: http::Request<Bytes>,
    ) -> Response<Body> {
        let _open = (identity.caller == Caller::Operator).then(|| self.traffic.open_request());
        let mut call = Call::new(self.kubernetes, &request, identity);
        if let Err(status) = self.authorize(&mut call) {
            return refusal(&status).map(whole);
        }
        call.tries = self.tries(Some(&call));
        let attempt = || self.watch(&call).unwrap_or_else(|| self.answer(&call).map(whole));
        let response = self.retry_after_webhook_calls(&call.tries, attempt).await;
        let response = response.unwrap_or_else(|status| refusal(&status).map(whole));
        let names_a_pod =
            || request.uri().path().starts_with("/api/v1/") && request.uri().path().split('/').nth(5) == Some("pods");
        if request.method() == http::Method::DELETE && response.status().is_success() && names_a_pod() {
            tokio::time::sleep(history::BETWEEN_MARK_AND_REMOVAL).await;
        }
        response
    }

    /// Answers at once a request that is no watch and meets no webhook of a client's.
    pub fn handle(&self, request: &http::Request<Bytes>) -> Response<String> {
        self.answer(&Call::new(self.kubernetes, request, self.identity(Caller::Other)))
    }

    /// Makes a write as someone other than the operator. The observer is told the label.
    pub async fn write(&self, label: &'static str, request: &Request) -> Answer {
        let tries = self.tries(None);
        self.retry_after_webhook_calls(&tries, || self.lock().write(Sender::Holder(label), request, &tries))
            .await
            .unwrap_or_else(Answer::refusal)
    }

    /// [Stores an object as it is](Server::restore). The observer is told the label.
    pub fn restore(&self, label: &'static str, request: &Request) -> Answer {
        let mut state = self.lock();
        let mut answer = state.server.restore(request);
        state.publish(Sender::Holder(label), request, &mut answer);
        answer
    }

    /// Looks at the server while every client waits.
    pub fn inspect<T>(&self, look: impl FnOnce(&Server) -> T) -> T {
        look(&self.lock().server)
    }

    /// Registers one of a trace's webhooks.
    pub fn add_webhook(&self, webhook: Webhook) {
        self.lock().server.add_webhook(webhook);
    }

    /// Has the webhooks behind these Services called. It must come before the CRDs that name them.
    pub fn route_services(&self, routes: &[ServiceRoute]) {
        self.lock().server.route_services(routes);
    }

    pub(crate) fn token(&self, caller: Caller) -> &str {
        self.tokens.of(caller)
    }

    /// What was asked for so far, and is not served or not modelled.
    pub fn gaps(&self) -> Vec<Gap> {
        self.lock().gaps.to_vec()
    }

    fn answer(&self, call: &Call) -> Response<String> {
        if call.http.body().len() > MAX_BODY_BYTES {
            return refusal(&too_large());
        }
        let mut state = self.lock();
        state.tell_observer(call, if call.http.method() == Method::GET { Access::Read } else { Access::Write });
        if call.http.method() == Method::GET && call.http.uri().path() == "/metrics" {
            return state.metrics.to_response();
        }
        if let Some(document) = Document::named_by(call) {
            document.note_gap(&mut state.gaps, call);
            let catalog = state.server.catalog().clone();
            drop(state);
            return document.respond(&catalog, call);
        }
        let reply = reviews::reply(self, &state, call).unwrap_or_else(|| resources::reply(self, &mut state, call));
        if let Some(status) = reply.as_ref().err().filter(|status| gaps::is_gap(status)) {
            let path = call.http.uri().path();
            let hint = gaps::newer_version(state.server.catalog().kubernetes(), path).unwrap_or_default();
            state.gaps.note(&format!("{} {path}: {status}{hint}", call.http.method()));
        }
        for field in call.unread_fields.get().into_iter().flatten() {
            state
                .gaps
                .note(&format!("{field} in protobuf; if it is newer, try --openapi DIR and a client that sends JSON"));
        }
        drop(state);
        reply.map_or_else(|status| refusal(&status), Reply::into_response)
    }

    /// A request that panicked has stored its object whole or not at all, so the others may go on.
    fn lock(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if self.follows_wall_clock {
            state.server.set_time(wall_clock());
        }
        state
    }
}

fn wall_clock() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs().cast_signed()
}

pub(crate) fn whole(text: String) -> Body {
    Full::from(text).boxed_unsync()
}

pub(crate) fn too_large() -> Status {
    Status::new(413, "RequestEntityTooLarge", format!("Request entity too large: limit is {MAX_BODY_BYTES}"))
}
