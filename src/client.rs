//! What a user's strategy sees of the cluster.

use std::fmt;

use reconcile_sim_apiserver::{Status, Verb};
use reconcile_sim_simulator::strategy::{self, SendOptions};
use serde_json::Value;

/// Reads and writes the object that is being reconciled, as the field manager `operator`.
///
/// Each write returns the object as the server then holds it, with its `managedFields`, or the server's refusal.
pub struct Client<'a> {
    inner: &'a mut dyn strategy::Client,
    dry_run: bool,
}

impl<'a> Client<'a> {
    pub(crate) fn new(inner: &'a mut dyn strategy::Client) -> Self {
        Self { inner, dry_run: false }
    }

    /// Reads the object, if there is one.
    pub fn get(&mut self) -> Result<Option<Value>, ApiError> {
        Ok(self.inner.get().map_err(|status| self.error(status))?.map(|object| Value::from(&object.to_value())))
    }

    /// A POST.
    pub fn create(&mut self, object: &Value) -> Result<Value, ApiError> {
        self.send(Verb::Create, object, false)
    }

    /// A PUT, which is locked if `object` has a `resourceVersion`.
    pub fn update(&mut self, object: &Value) -> Result<Value, ApiError> {
        self.send(Verb::Update, object, false)
    }

    /// A JSON merge patch (RFC 7386).
    pub fn merge_patch(&mut self, patch: &Value) -> Result<Value, ApiError> {
        self.send(Verb::MergePatch, patch, false)
    }

    /// A strategic merge patch, which a custom resource refuses with 415.
    pub fn strategic_patch(&mut self, patch: &Value) -> Result<Value, ApiError> {
        self.send(Verb::StrategicPatch, patch, false)
    }

    /// A JSON patch (RFC 6902).
    pub fn json_patch(&mut self, operations: &Value) -> Result<Value, ApiError> {
        self.send(Verb::JsonPatch, operations, false)
    }

    /// A server-side apply, which is refused with 409 if it would change another manager's field.
    pub fn apply(&mut self, object: &Value) -> Result<Value, ApiError> {
        self.send(Verb::Apply, object, false)
    }

    /// A server-side apply that takes the fields that it conflicts over.
    pub fn force_apply(&mut self, object: &Value) -> Result<Value, ApiError> {
        self.send(Verb::Apply, object, true)
    }

    /// A client whose writes are answered, but not stored: `client.dry_run().apply(desired)`.
    pub fn dry_run(&mut self) -> Client<'_> {
        Client { inner: self.inner, dry_run: true }
    }

    fn send(&mut self, verb: Verb, body: &Value, force: bool) -> Result<Value, ApiError> {
        let answer = self.inner.send(verb, body.into(), SendOptions { force, dry_run: self.dry_run });
        Ok(Value::from(&answer.map_err(|status| self.error(status))?.to_value()))
    }

    fn error(&self, status: Status) -> ApiError {
        ApiError { status, is_about_secret: self.inner.resource().is_some_and(|resource| resource.is("Secret")) }
    }
}

impl fmt::Debug for Client<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Client").field("dry_run", &self.dry_run).finish_non_exhaustive()
    }
}

/// The server's refusal of a request.
///
/// The message may quote the request, so for a Secret its `Debug` form leaves the message out.
#[derive(Clone, thiserror::Error)]
#[error("{status}")]
pub struct ApiError {
    pub(crate) status: Status,
    pub(crate) is_about_secret: bool,
}

impl fmt::Debug for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut error = f.debug_struct("ApiError");
        error.field("code", &self.code()).field("reason", &self.reason());
        if !self.is_about_secret {
            error.field("message", &self.status.message);
        }
        error.finish_non_exhaustive()
    }
}

impl ApiError {
    /// The HTTP status.
    pub fn code(&self) -> u16 {
        self.status.code
    }

    /// Such as `Conflict` or `Invalid`. It is empty if the server gives none.
    pub fn reason(&self) -> &str {
        &self.status.reason
    }
}
