//! Refusals, as Kubernetes' `Status` objects.

use std::collections::BTreeSet;
use std::fmt::Display;

use reconcile_sim_tree::{Text, Value};

use crate::Target;

pub(crate) const ESCALATION: &str = "is attempting to grant RBAC permissions not currently held";
pub(crate) const AGGREGATION: &str = "must have cluster-admin privileges to use the aggregationRule";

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
    /// The object that it is about.
    pub details: Option<Box<Details>>,
}

/// What a refusal is about, which clients match on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Details {
    group: Text,
    /// The kind for an invalid object, and mostly the plural otherwise.
    kind: Text,
    name: Text,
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
    /// The Service that has the port or the address which was asked for. A client is not told.
    pub holder: Option<Box<Target>>,
}

impl Cause {
    /// A fault of any reason.
    pub fn new(field: impl Into<String>, reason: &'static str, message: impl Into<String>) -> Self {
        Self { field: field.into(), reason: Text::new_static(reason), message: message.into(), holder: None }
    }

    /// A value that is none of those listed.
    pub fn unsupported(field: impl Into<String>, value: &Value, supported: &[&str]) -> Self {
        let each: Vec<_> = supported.iter().map(|text| format!("{text:?}")).collect();
        let message = format!("Unsupported value: {value}: supported values: {}", each.join(", "));
        Self::new(field, "FieldValueNotSupported", message)
    }

    /// A value that is not allowed.
    pub fn invalid(field: impl Into<String>, message: impl Display) -> Self {
        Self::new(field, "FieldValueInvalid", format!("Invalid value: {message}"))
    }
}

impl Status {
    /// A refusal that names no field.
    pub fn new(code: u16, reason: &'static str, message: impl Into<String>) -> Self {
        Self { code, reason: Text::new_static(reason), message: message.into(), causes: Vec::new(), details: None }
    }

    /// 400.
    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(400, "BadRequest", message)
    }

    /// 404, for a URL that the server does not serve.
    pub fn not_served() -> Self {
        Self::new(404, "NotFound", "the server could not find the requested resource")
    }

    /// 422, with the fields at fault. `kind` is such as `Deployment.apps`.
    pub fn invalid(kind: &str, name: &str, causes: Vec<Cause>) -> Self {
        let mut seen = BTreeSet::new();
        let each = causes.iter().map(|cause| format!("{}: {}", cause.field, cause.message));
        let each: Vec<_> = each.filter(|text| seen.insert(text.clone())).collect();
        let list = if let [only] = each.as_slice() { only.clone() } else { format!("[{}]", each.join(", ")) };
        Self { causes, ..Self::new(422, "Invalid", format!("{kind} {name:?} is invalid: {list}")).about(kind, name) }
    }

    /// 422, for options such as `PatchOptions`.
    pub fn invalid_options(kind: &str, causes: Vec<Cause>) -> Self {
        Self::invalid(&format!("{kind}.meta.k8s.io"), "", causes)
    }

    /// 400, for a body that is not of the kind that its URL takes.
    pub fn undecodable(api_version: &str, kind: &str, why: impl Display) -> Self {
        let version = api_version.rsplit('/').next().unwrap_or_default();
        Self::bad_request(format!("{kind} in version {version:?} cannot be handled as a {kind}: {why}"))
    }

    /// 415, with the media types that would do.
    pub fn unknown_format(accepted: &[&str]) -> Self {
        let known = accepted.join(", ");
        let message =
            format!("the body of the request was in an unknown format - accepted media types include: {known}");
        Self::new(415, "UnsupportedMediaType", message)
    }

    /// 404. Here and below, `resource` is such as `deployments.apps`.
    pub(crate) fn not_found(resource: &str, name: &str) -> Self {
        Self::new(404, "NotFound", format!("{resource} {name:?} not found")).about(resource, name)
    }

    pub(crate) fn already_exists(resource: &str, name: &str) -> Self {
        Self::new(409, "AlreadyExists", format!("{resource} {name:?} already exists")).about(resource, name)
    }

    pub(crate) fn forbidden(resource: &str, name: &str, why: impl Display) -> Self {
        let message = match (resource, name) {
            ("", _) => format!("forbidden: {why}"),
            (_, "") => format!("{resource} is forbidden: {why}"),
            _ => format!("{resource} {name:?} is forbidden: {why}"),
        };
        Self::new(403, "Forbidden", message).about(resource, name)
    }

    /// 409.
    pub fn conflict(resource: &str, name: &str, why: impl Display) -> Self {
        let message = format!("Operation cannot be fulfilled on {resource} {name:?}: {why}");
        Self::new(409, "Conflict", message).about(resource, name)
    }

    fn about(self, qualified: &str, name: &str) -> Self {
        let (kind, group) = qualified.split_once('.').unwrap_or((qualified, ""));
        Self { details: Some(Box::new(Details { group: group.into(), kind: kind.into(), name: name.into() })), ..self }
    }

    /// 500, for an error that the real server passes on as it is.
    pub(crate) fn unforeseen(message: impl Into<String>) -> Self {
        Self::new(500, "", message)
    }

    /// Whether it refuses a role or a binding that grants more than its writer has.
    pub fn is_escalation(&self) -> bool {
        self.code == 403 && [ESCALATION, AGGREGATION].iter().any(|phrase| self.message.contains(phrase))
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
        if let Some(Details { group, kind, name }) = self.details.as_deref() {
            status.set("details", text_fields(&[("group", group), ("kind", kind), ("name", name)]));
        }
        for Cause { field, reason, message, .. } in &self.causes {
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
            holder: None,
        };
        let causes = body.at("details.causes").items().iter().map(cause).collect();
        let [group, kind, name] = ["group", "kind", "name"].map(|field| Text::from(body["details"][field].str()));
        let details = (!kind.is_empty() || !name.is_empty()).then(|| Box::new(Details { group, kind, name }));
        Self { code, reason: body["reason"].str().into(), message: body["message"].str().into(), causes, details }
    }
}
