//! Reading a request's body in the format that its `Content-Type` names. A body without one is JSON.

use std::borrow::Cow;

use reconcile_sim_apiserver::{Status, protobuf};
use reconcile_sim_tree::json::{self, Parsed, Repeats};
use reconcile_sim_tree::{SyntaxError, Value, yaml};

use super::call::Call;

/// An object of a kind that has a Go struct, such as a Deployment, a review or `DeleteOptions`.
pub(super) fn built_in(call: &Call, api_version: &str, kind: &str) -> Result<Parsed, Status> {
    if call.media_type() == protobuf::MEDIA_TYPE {
        let (value, unknown) = protobuf::decode_with_unknown(call.kubernetes, call.http.body(), api_version, kind)?;
        call.unread_fields
            .get_or_init(|| unknown.iter().map(|path| format!("{kind}: unknown field {path:?}")).collect());
        return Ok(Parsed { value, ..Parsed::default() });
    }
    text(call, Repeats::Merge)
}

/// A custom resource, which has no protobuf form.
pub(super) fn custom(call: &Call) -> Result<Parsed, Status> {
    text(call, Repeats::Replace)
}

fn text(call: &Call, repeats: Repeats) -> Result<Parsed, Status> {
    match call.media_type() {
        "" | "application/json" => json(call, repeats),
        "application/yaml" => yaml(call),
        _ => Err(Status::unknown_format(&["application/json", "application/yaml"])),
    }
}

pub(super) fn json(call: &Call, repeats: Repeats) -> Result<Parsed, Status> {
    json::parse(&as_text(call), repeats).map_err(|error| undecodable(&error))
}

pub(super) fn yaml(call: &Call) -> Result<Parsed, Status> {
    // Nearly every YAML body is JSON, which is far quicker to read.
    if let Ok(parsed) = json(call, Repeats::Replace) {
        return Ok(Parsed { value: Value::with_whole_floats_as_integers(&parsed.value), ..parsed });
    }
    let document = yaml::parse(&as_text(call)).map_err(|error| undecodable(&error))?;
    let repeated_paths = document.repeated_keys.iter().map(|(key, _)| key.to_string()).collect();
    Ok(Parsed { value: document.value, repeated_paths, ..Parsed::default() })
}

fn as_text<'a>(call: &'a Call) -> Cow<'a, str> {
    encoding_rs::UTF_8.decode_without_bom_handling(call.http.body()).0
}

fn undecodable(error: &SyntaxError) -> Status {
    Status::bad_request(format!("error decoding the body: {error}"))
}
