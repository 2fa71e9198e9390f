//! From the server's answer to an HTTP response.

use std::sync::Arc;

use http::header::{CONTENT_TYPE, WARNING};
use http::{HeaderValue, Response, StatusCode};
use reconcile_sim_apiserver::{Answer, Resource, Status, Warning};
use reconcile_sim_tree::Value;

use super::view::View;

/// Clients refuse a response with very many headers, or very long ones.
const MAX_WARNINGS: usize = 32;
const MAX_WARNING_BYTES: usize = 256;

/// The response to a request that was accepted, or that was refused with warnings.
pub(super) struct Reply {
    pub(super) status: u16,
    pub(super) body: Value,
    pub(super) warnings: Vec<String>,
    /// The form that the body is given once the lock is free.
    pub(super) shown: Option<(View, Arc<Resource>)>,
}

impl Reply {
    pub(super) fn ok(body: Value) -> Self {
        Self { status: 200, body, warnings: Vec::new(), shown: None }
    }

    pub(super) fn refusal(status: &Status) -> Self {
        Self { status: status.code, ..Self::ok(status.to_value()) }
    }

    pub(super) fn to(answer: Answer) -> Result<Self, Status> {
        let warnings = answer.warnings.iter().map(ToString::to_string).collect();
        let body = match answer.result {
            Err(denial) if answer.warnings.iter().any(|it| matches!(it, Warning::Webhook(_))) => denial.to_value(),
            result => result?.to_value(),
        };
        Ok(Self { status: answer.status, body, warnings, shown: None })
    }

    pub(super) fn into_response(self) -> Response<String> {
        let body = match &self.shown {
            Some((view, resource)) if self.status < 400 => view.answer(resource, self.body),
            _ => self.body,
        };
        let mut response = json_response(self.status, &body);
        self.warnings.iter().take(MAX_WARNINGS).for_each(|text| warn(&mut response, text));
        response
    }
}

pub(super) fn warn<B>(response: &mut Response<B>, text: &str) {
    // The text holds keys from the request, and must stay inside its quotes and its header.
    let printable =
        text[..text.floor_char_boundary(MAX_WARNING_BYTES)].replace(|symbol| !matches!(symbol, ' '..='~'), "?");
    let header = HeaderValue::try_from(format!("299 - {}", Value::from(printable)));
    response.headers_mut().append(WARNING, header.expect("printable ASCII is a valid header"));
}

pub(super) fn not_allowed() -> Status {
    Status::new(405, "MethodNotAllowed", "the server does not allow this method on the requested resource")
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
