//! Request bodies in `application/vnd.kubernetes.protobuf`, which Go's typed clients send.

#[cfg(test)]
mod tests;
mod values;
mod wire;

use std::borrow::Cow;

use reconcile_sim_tree::{MAX_DEPTH, Value};

use self::wire::{Message, Wire, last};
use crate::decode::{self, Decoded, Route};
use crate::{Kubernetes, Status};

/// The `Content-Type` of such a body.
pub const MEDIA_TYPE: &str = "application/vnd.kubernetes.protobuf";

const MAGIC: &[u8] = b"k8s\0";

/// Reads a body as the JSON that its Go struct would print. `api_version` and `kind` are those that the URL implies,
/// and count only where the body names none. Any bytes are safe to pass.
pub fn decode(kubernetes: Kubernetes, body: &[u8], api_version: &str, kind: &str) -> Result<Value, Status> {
    decode_with_unknown(kubernetes, body, api_version, kind).map(|(value, _)| value)
}

/// The same, and the path of each field that was dropped because its number is unknown, such as `spec.#42`.
pub fn decode_with_unknown(
    kubernetes: Kubernetes,
    body: &[u8],
    api_version: &str,
    kind: &str,
) -> Result<(Value, Vec<String>), Status> {
    read(kubernetes, body, api_version, kind).map(|decoded| (decoded.value, decoded.unknown)).map_err(
        |Problem { mut path, what }| {
            path.reverse();
            let place = if path.is_empty() { String::new() } else { format!("{}: ", path.join(".")) };
            Status::bad_request(format!("error decoding the protobuf body: {place}{what}"))
        },
    )
}

fn read(kubernetes: Kubernetes, body: &[u8], api_version: &str, kind: &str) -> Result<Decoded, Problem> {
    let envelope = body.strip_prefix(MAGIC).ok_or("it does not start with the bytes \"k8s\\0\"")?;
    if envelope.is_empty() {
        return Err("it is empty".into());
    }
    let envelope = Message::read(&[Wire::Bytes(envelope)])?;
    let type_meta = Message::read(envelope.field(1))?;
    let named = |number, implied: &str| {
        values::text(type_meta.field(number)).map(|name| if name.is_empty() { implied.into() } else { name })
    };
    let (api_version, kind) = (named(1, api_version)?, named(2, kind)?);
    let ty = kubernetes
        .table()
        .of_kind(&api_version, &kind)
        .ok_or_else(|| format!("no kind {kind:?} is registered for version {api_version:?}"))?;

    let mut object = values::read(&[Wire::Bytes(last(envelope.field(2), Wire::bytes)?)], ty, "", 0)?;
    if object.depth() > MAX_DEPTH {
        return Err(Problem::too_deep());
    }
    object.insert("apiVersion", api_version);
    object.insert("kind", kind);
    Ok(decode::decode(&object, ty, Route::Protobuf, &Value::Null)?)
}

/// What is wrong with a body. It holds none of the body's values, which may be a Secret's.
struct Problem {
    /// The fields that lead to it, innermost first.
    path: Vec<String>,
    what: Cow<'static, str>,
}

impl Problem {
    fn too_deep() -> Self {
        format!("it is nested more than {MAX_DEPTH} deep").into()
    }

    fn within(mut self, field: &str) -> Self {
        self.path.push(field.into());
        self
    }
}

impl<T: Into<Cow<'static, str>>> From<T> for Problem {
    fn from(what: T) -> Self {
        Self { path: Vec::new(), what: what.into() }
    }
}
