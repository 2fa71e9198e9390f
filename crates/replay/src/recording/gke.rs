//! A `LogEntry` of Google's Cloud Audit Logs, as the audit event that it was made from.

use reconcile_sim_tree::Value;

/// An entry has no request URI, so GKE marks a dry run with this label.
const DRY_RUN_LABEL: &str = "command.gke.io/dryRun";

pub(super) fn event(entry: &Value) -> Option<Value> {
    let payload = &entry["protoPayload"];
    let (_, verb) = payload["methodName"].as_str()?.rsplit_once('.')?;
    let [request, response] = ["request", "response"].map(|key| {
        let mut body = payload[key].clone();
        body.remove("@type");
        body
    });
    let mut status = if response["kind"] == "Status" { response.clone() } else { Value::EMPTY_MAP };
    status.set_default("code", http_status(payload.at("status.code").int(), verb));
    status.set_default("message", payload.at("status.message"));
    // A long request is logged when it starts too.
    let has_only_started = entry.at("operation.first").is_true() && !entry.at("operation.last").is_true();

    let mut event = Value::map([
        ("stage", if has_only_started { "ResponseStarted" } else { "ResponseComplete" }.into()),
        ("verb", verb.into()),
        ("responseStatus", status),
        ("requestObject", request),
        ("responseObject", response),
    ]);
    event.set("auditID", entry.at("operation.id"));
    event.set_default("auditID", entry["insertId"].str());
    event.set("stageTimestamp", &entry["timestamp"]);
    event.set("user.username", payload.at("authenticationInfo.principalEmail"));
    event.set("userAgent", payload.at("requestMetadata.callerSuppliedUserAgent"));
    if entry["labels"][DRY_RUN_LABEL].is_set() {
        event.set("requestURI", "?dryRun=All");
    }
    // The log also holds the calls of Google's own services, which have no object.
    if payload["serviceName"].as_str().is_none_or(|service| service == "k8s.io") {
        event.set("objectRef", object_ref(payload["resourceName"].str()));
    }
    Some(event)
}

/// From `apps/v1/namespaces/NS/deployments/NAME/status`.
fn object_ref(resource_name: &str) -> Option<Value> {
    let parts: Vec<_> = resource_name.split('/').collect();
    let (group, version, namespace, rest) = match &parts[..] {
        [group, version, rest @ ..] if matches!(rest, ["namespaces", _, "status" | "finalize"]) => {
            (group, version, "", rest)
        }
        [group, version, "namespaces", namespace, rest @ ..] if !rest.is_empty() => (group, version, *namespace, rest),
        [group, version, rest @ ..] if !rest.is_empty() => (group, version, "", rest),
        _ => return None,
    };
    let group = if *group == "core" { "" } else { group };
    let place = [("apiGroup", group), ("apiVersion", version), ("namespace", namespace)];
    let fields = place.into_iter().chain(["resource", "name", "subresource"].into_iter().zip(rest.iter().copied()));
    Some(Value::map(fields.map(|(key, value)| (key, value.into()))))
}

/// From a code of `google.rpc.Code`.
fn http_status(code: i64, verb: &str) -> i64 {
    match code {
        0 if verb == "create" => 201,
        0 => 200,
        3 | 9 | 11 => 400,
        4 => 504,
        5 => 404,
        6 | 10 => 409,
        7 => 403,
        8 => 429,
        12 => 501,
        14 => 503,
        16 => 401,
        _ => 500,
    }
}
