//! The kinds that travel in requests and are never stored, such as `Eviction` and `DeleteOptions`.

use reconcile_sim_tree::Value;

use crate::decode::{Route, decode};
use crate::{Cause, Kubernetes, Status};

/// `body` after a trip through the Go struct of a built-in kind. It may leave its kind out, but not name another.
pub fn as_kind(kubernetes: Kubernetes, body: &Value, api_version: &str, kind: &str) -> Result<Value, Status> {
    let refuse = |why: String| Status::undecodable(api_version, kind, why);
    let ty = kubernetes.table().of_kind(api_version, kind).ok_or_else(Status::not_served)?;
    let mut typed = decode(body, ty, Route::Json, &Value::Null).map_err(refuse)?.value;
    if typed["kind"].is_set() && typed["kind"] != kind {
        return Err(refuse(format!("its kind is {}", typed["kind"])));
    }
    typed.set_default("apiVersion", api_version);
    typed.set("kind", kind);
    Ok(typed)
}

/// Refuses `DeleteOptions` that make no sense for any object.
pub fn check_delete_options(options: &Value) -> Result<(), Status> {
    let mut causes = Vec::new();
    if let policy @ Value::Text(name) = &options["propagationPolicy"] {
        if options["orphanDependents"].is_set() {
            causes
                .push(Cause::invalid("propagationPolicy", "orphanDependents and propagationPolicy cannot both be set"));
        }
        if !["Foreground", "Background", "Orphan"].contains(&name.as_str()) {
            causes.push(Cause::unsupported(
                "propagationPolicy",
                policy,
                &["Foreground", "Background", "Orphan", "nil"],
            ));
        }
    }
    if options["dryRun"].items().iter().any(|mode| mode != "All") {
        causes.push(Cause::unsupported("dryRun", &options["dryRun"], &["All"]));
    }
    if causes.is_empty() { Ok(()) } else { Err(Status::invalid_options("DeleteOptions", causes)) }
}
