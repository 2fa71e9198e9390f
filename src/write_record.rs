//! One write of a run.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};

use reconcile_sim_simulator::{self as simulator, Stored};
use serde_json::Value;

use crate::{ApiError, ObjectRef};

/// A request that was not a dry run, and what came of it.
///
/// Its bodies hold the values of Secrets, so its `Debug` form leaves the bodies out.
#[derive(Clone)]
pub struct WriteRecord {
    object: ObjectRef,
    pub(crate) inner: simulator::WriteRecord,
}

// A `Run` must stay unwind safe. A record is never changed, but it points to a schema, which is parsed lazily.
impl UnwindSafe for WriteRecord {}
impl RefUnwindSafe for WriteRecord {}

impl WriteRecord {
    pub(crate) fn new(inner: simulator::WriteRecord) -> Self {
        Self { object: ObjectRef(inner.target.clone()), inner }
    }

    /// The event that it belongs to, counted from 0.
    pub fn event(&self) -> usize {
        self.inner.event
    }

    /// Whether the operator sent it, and not another writer or the server itself.
    pub fn by_operator(&self) -> bool {
        self.inner.by_operator()
    }

    /// The field manager.
    pub fn manager(&self) -> &str {
        &self.inner.manager
    }

    /// As a trace spells it: `create`, `update`, `merge-patch`, `strategic-patch`, `json-patch`, `apply` or `delete`.
    pub fn verb(&self) -> &str {
        self.inner.action.name()
    }

    /// The object that it was sent to.
    pub fn object(&self) -> &ObjectRef {
        &self.object
    }

    /// Such as `status` or `scale`, unless it was sent to the object itself.
    pub fn subresource(&self) -> Option<&str> {
        if self.inner.subresource.is_empty() { None } else { Some(&self.inner.subresource) }
    }

    /// The request's body.
    pub fn request(&self) -> Value {
        Value::from(&self.inner.request)
    }

    /// The HTTP status of the server's answer.
    pub fn status(&self) -> u16 {
        self.inner.status
    }

    /// Why the server refused it, if it did.
    pub fn refusal(&self) -> Option<ApiError> {
        let status = self.inner.refusal.clone()?;
        Some(ApiError { status, is_about_secret: self.inner.target.is_secret() })
    }

    /// Whether anything stored differs afterwards, even `managedFields` alone.
    pub fn changed(&self) -> bool {
        self.inner.changed()
    }

    /// The stored object before it, with its `managedFields`, if there was one.
    pub fn before(&self) -> Option<Value> {
        to_json(&self.inner.before)
    }

    /// The stored object after it, with its `managedFields`, if there is one.
    pub fn after(&self) -> Option<Value> {
        to_json(&self.inner.after)
    }
}

fn to_json(object: &Stored) -> Option<Value> {
    if object.exists() { Some(Value::from(&object.to_value())) } else { None }
}

impl fmt::Debug for WriteRecord {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("WriteRecord")
            .field("event", &self.event())
            .field("manager", &self.manager())
            .field("verb", &self.verb())
            .field("object", &self.object)
            .field("subresource", &self.subresource())
            .field("status", &self.status())
            .field("changed", &self.changed())
            .finish_non_exhaustive()
    }
}
