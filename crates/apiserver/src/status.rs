//! Refusals, as Kubernetes' `Status` objects.

use reconcile_sim_tree::{Text, Value};

use crate::Target;

/// Why a request was refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{code} {message}")]
pub struct Status {
    /// The HTTP status.
    pub code: u16,
    /// The machine-readable reason, such as `Invalid`. An error that the server did not foresee has none.
    pub reason: Text,
    /// For people. It holds no Secret's value.
    pub message: String,
    /// The fields at fault.
    pub causes: Vec<Cause>,
}

/// One field's fault.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cause {
    /// Where, as the server spells it: `spec.containers[0].image`.
    pub field: String,
    /// Such as `FieldValueRequired`.
    pub reason: Text,
    /// For people.
    pub message: String,
}

impl Cause {
    /// A fault of any reason.
    pub fn new(field: impl Into<String>, reason: &'static str, message: impl Into<String>) -> Self {
        Self { field: field.into(), reason: Text::new_static(reason), message: message.into() }
    }

    /// A value that is not allowed.
    pub fn invalid(field: impl Into<String>, message: impl std::fmt::Display) -> Self {
        Self::new(field, "FieldValueInvalid", format!("Invalid value: {message}"))
    }
}

impl Status {
    /// A refusal that names no field.
    pub fn new(code: u16, reason: &'static str, message: impl Into<String>) -> Self {
        Self { code, reason: Text::new_static(reason), message: message.into(), causes: Vec::new() }
    }

    /// 400.
    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(400, "BadRequest", message)
    }

    /// 404, for a URL that the server does not serve.
    pub fn not_served() -> Self {
        Self::new(404, "NotFound", "the server could not find the requested resource")
    }

    /// 422, with the fields at fault.
    pub fn invalid(kind: &str, name: &str, causes: Vec<Cause>) -> Self {
        let each: Vec<_> = causes.iter().map(|cause| format!("{}: {}", cause.field, cause.message)).collect();
        let list = if let [only] = each.as_slice() { only.clone() } else { format!("[{}]", each.join(", ")) };
        Self { causes, ..Self::new(422, "Invalid", format!("{kind} {name:?} is invalid: {list}")) }
    }

    pub(crate) fn not_found(resource: &str, name: &str) -> Self {
        Self::new(404, "NotFound", format!("{resource} {name:?} not found"))
    }

    pub(crate) fn forbidden(target: &Target, why: impl std::fmt::Display) -> Self {
        Self::new(403, "Forbidden", format!("{} {:?} is forbidden: {why}", target.kind, target.name))
    }

    pub(crate) fn conflict(target: &Target, why: &str) -> Self {
        Self::new(409, "Conflict", format!("Operation cannot be fulfilled on {} {:?}: {why}", target.kind, target.name))
    }

    /// 500, for an error that the real server passes on as it is.
    pub(crate) fn unforeseen(message: impl Into<String>) -> Self {
        Self::new(500, "", message)
    }

    /// The body of the response.
    pub fn to_value(&self) -> Value {
        let text_fields = |fields: &[(&str, &str)]| {
            Value::map(fields.iter().filter(|(_, text)| !text.is_empty()).map(|(key, text)| (*key, (*text).into())))
        };
        let mut status = text_fields(&[
            ("apiVersion", "v1"),
            ("kind", "Status"),
            ("status", "Failure"),
            ("reason", &self.reason),
            ("message", &self.message),
        ]);
        status.set("metadata", Value::EMPTY_MAP);
        status.set("code", i64::from(self.code));
        for Cause { field, reason, message } in &self.causes {
            status.make("details.causes").make_list().push(text_fields(&[
                ("field", field),
                ("reason", reason),
                ("message", message),
            ]));
        }
        status
    }

    /// Reads the body of a refusal.
    pub fn from_value(code: u16, body: &Value) -> Self {
        let cause = |cause: &Value| Cause {
            field: cause["field"].str().into(),
            reason: cause["reason"].str().into(),
            message: cause["message"].str().into(),
        };
        let causes = body.at("details.causes").items().iter().map(cause).collect();
        Self { code, reason: body["reason"].str().into(), message: body["message"].str().into(), causes }
    }
}
