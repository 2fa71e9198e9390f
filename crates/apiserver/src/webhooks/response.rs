//! Reading an admission webhook's response.

use base64::Engine;
use reconcile_sim_tree::Value;
use reconcile_sim_tree::json::{self, Repeats};

use super::matching::{Hook, Phase};
use crate::Status;
use crate::decode::BASE64;

pub(crate) struct AdmissionResponse {
    pub(crate) warnings: Vec<String>,
    /// The JSON patch of a request that is allowed, which may be empty.
    pub(crate) outcome: Result<Value, Status>,
}

impl AdmissionResponse {
    /// An error counts as a failed call, which the webhook's `failurePolicy` decides on.
    pub(crate) fn read(response: &Value, hook: &Hook, phase: Phase) -> Result<Self, String> {
        if response["allowed"].is_set() && !matches!(response["allowed"], Value::Bool(_)) {
            return Err("response.allowed is not a boolean".into());
        }
        let patch = BASE64.decode(response["patch"].str()).ok().filter(|_| is_text_or_null(&response["patch"]));
        let patch = patch.ok_or("response.patch is not base64")?;
        let patch_type = &response["patchType"];
        let is_strict = hook.review_version() == "v1";
        if is_strict && phase == Phase::Validating && (!patch.is_empty() || patch_type.is_set()) {
            return Err("a validating webhook may not return response.patch or response.patchType".into());
        }
        if is_strict && patch.is_empty() == patch_type.is_set() {
            return Err("response.patch and response.patchType must come together".into());
        }
        let outcome = if !response["allowed"].is_true() {
            Err(denial(hook, &response["status"]))
        } else if patch.is_empty() || phase == Phase::Validating {
            Ok(Value::Null)
        } else if is_strict && patch_type != "JSONPatch" {
            return Err(format!("unsupported patch type {patch_type}"));
        } else {
            Ok(operations(&patch).ok_or("received an undecodable patch in the webhook's response")?)
        };
        Ok(Self { warnings: response["warnings"].items().iter().map(|text| text.str().into()).collect(), outcome })
    }
}

fn is_text_or_null(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some()
}

fn operations(patch: &[u8]) -> Option<Value> {
    let patch = json::parse(&String::from_utf8_lossy(patch), Repeats::Replace).ok()?.value;
    ((patch.is_list() || patch.is_null()) && patch.items().iter().all(Value::is_map)).then_some(patch)
}

fn denial(hook: &Hook, status: &Value) -> Status {
    let given = Status::from_value(u16::try_from(status["code"].int()).unwrap_or_default().max(400), status);
    let denied = format!("admission webhook {:?} denied the request", hook.name());
    let message = match [given.message.as_str(), given.reason.as_str()].into_iter().find(|why| !why.is_empty()) {
        Some(why) => format!("{denied}: {why}"),
        None => format!("{denied} without explanation"),
    };
    Status { message, ..given }
}

pub(crate) fn internal_error(why: impl std::fmt::Display) -> Status {
    let causes = vec![crate::Cause::new("", "", why.to_string())];
    Status { causes, ..Status::new(500, "InternalError", format!("Internal error occurred: {why}")) }
}
