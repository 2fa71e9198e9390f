//! Who a request is from, and whether they may make it.
//!
//! Upstream:
//! - `k8s.io/apiserver/pkg/endpoints/filters`: `WithImpersonation`, `WithAuthorization`

use std::sync::Arc;

use http::Method;
use percent_encoding::percent_decode_str;
use reconcile_sim_apiserver::{Decision, Permission, Status, User};
use reconcile_sim_tree::Value;

use super::call::Call;
use super::route::Route;
use super::state::State;
use super::{Api, permission, write};
use crate::{Access, Caller};

const AUTHENTICATION: &str = "authentication.k8s.io";

/// What a credential proves.
#[derive(Clone)]
pub(crate) struct Identity {
    pub(crate) caller: Caller,
    pub(crate) user: Arc<User>,
}

impl Identity {
    /// Someone other than the operator.
    pub(crate) fn other(user: User) -> Self {
        Self { caller: Caller::Other, user: Arc::new(user) }
    }
}

impl Api {
    pub(crate) fn identity(&self, caller: Caller) -> Identity {
        let user = if caller == Caller::Operator { Arc::clone(&self.operator) } else { User::administrator() };
        Identity { caller, user }
    }

    /// Whose a bearer token is.
    pub(crate) fn authenticate(&self, token: &str) -> Option<Identity> {
        self.identify(&self.lock(), token, &[]).ok().map(|(identity, _)| identity)
    }

    /// The same, with those of the audiences that it is for. A ServiceAccount's token counts as whoever asked for it.
    pub(super) fn identify(&self, state: &State, token: &str, audiences: &[Value]) -> Result<(Identity, Value), &str> {
        if let Some(caller) = self.tokens.holder(token) {
            return Ok((self.identity(caller), Value::Null));
        }
        if let Some(user) = self.tokens.listed(token) {
            return Ok((Identity::other(user.clone()), Value::Null));
        }
        let (caller, claims) = self.tokens.verify(token).ok_or("invalid bearer token")?;
        let (user, audiences) = state.server.authenticate(&claims, audiences)?;
        Ok((Identity { caller, user: Arc::new(user) }, audiences))
    }

    /// Gives the call the user that it impersonates, and refuses it if that user may not make it.
    pub(super) fn authorize(&self, call: &mut Call) -> Result<(), Status> {
        let impersonation = impersonation(call)?;
        if impersonation.is_none() && call.user.is_master() {
            return Ok(());
        }
        let mut state = self.lock();
        if let Some((user, permissions)) = impersonation {
            permissions.into_iter().try_for_each(|permission| state.require(call, permission))?;
            call.user = Arc::new(user);
        }
        state.require(call, permission::needed_by(call))
    }
}

impl State {
    /// The observer hears of a forbidden write as of any refused one, with the decision in its answer.
    fn require(&mut self, call: &Call, permission: Permission) -> Result<(), Status> {
        let outcome = self.server.authorize(&call.user, &permission).map(drop);
        let decision = Decision { permission, is_allowed: outcome.is_ok() };
        if let Err(refusal) = &outcome {
            let is_read = matches!(*call.http.method(), Method::GET | Method::HEAD);
            self.tell_observer(call, if is_read { Access::Read } else { Access::Write });
            if !is_read && let Ok(route) = Route::parse(call.http.uri().path(), self.server.catalog()) {
                let request = write::request(&route, call).map(|(request, _)| request);
                let request = request.unwrap_or_else(|_| write::without_body(&route, call));
                self.refuse(call.sender, &request, refusal, vec![decision]);
                return outcome;
            }
        }
        if let Some(observer) = self.observer.as_mut().filter(|_| !call.user.is_master()) {
            observer.decided(&call.user, &decision, self.server.catalog());
        }
        outcome
    }
}

/// The user that the headers name, and what it takes to act as them.
fn impersonation(call: &Call) -> Result<Option<(User, Vec<Permission>)>, Status> {
    let may = |group, resource: &str, name: &str| Permission::new("impersonate", group, resource).on("", name);
    let (mut user, mut permissions) = (User::default(), Vec::new());
    for (header, value) in call.http.headers() {
        let Some(part) = header.as_str().strip_prefix("impersonate-") else { continue };
        let value = String::from_utf8_lossy(value.as_bytes());
        if part == "user" {
            user.name = value.as_ref().into();
        } else if part == "group" {
            permissions.push(may("", "groups", &value));
            user.groups.push(value.as_ref().into());
        } else if part == "uid" {
            permissions.push(may(AUTHENTICATION, "uids", &value));
            user.uid = value.as_ref().into();
        } else if let Some(key) = part.strip_prefix("extra-") {
            let key = percent_decode_str(key).decode_utf8_lossy();
            permissions.push(may(AUTHENTICATION, &format!("userextras/{key}"), &value));
            let values = Value::list(user.extra[&*key].items().iter().cloned().chain([value.as_ref().into()]));
            user.extra.insert(&key, values);
        }
    }
    if user.name.is_empty() {
        let message = "requested groups, a uid or extras without impersonating a user";
        return if permissions.is_empty() { Ok(None) } else { Err(Status::bad_request(message)) };
    }
    let account = User::account_in(&user.name);
    let on_account = |(namespace, name)| Permission::new("impersonate", "", "serviceaccounts").on(namespace, name);
    permissions.insert(0, account.map_or_else(|| may("", "users", &user.name), on_account));
    let named = match account {
        Some((namespace, name)) if user.groups.is_empty() => User::service_account(namespace, name),
        _ => User::authenticated(&user.name, user.groups),
    };
    Ok(Some((User { uid: user.uid, extra: user.extra, ..named }, permissions)))
}
