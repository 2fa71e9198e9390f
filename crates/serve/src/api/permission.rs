//! The permission that a request's method and URL need. It is read before the URL is known to lead anywhere.
//!
//! Upstream:
//! - `k8s.io/apiserver/pkg/endpoints/request`: `RequestInfoFactory.NewRequestInfo`

use http::Method;
use percent_encoding::percent_decode_str;
use reconcile_sim_apiserver::Permission;

use super::call::Call;

pub(super) fn needed_by(call: &Call) -> Permission {
    let path = percent_decode_str(call.http.uri().path()).decode_utf8_lossy();
    let segments: Vec<&str> = path.trim_matches('/').split('/').collect();
    let (group, rest) = match segments.as_slice() {
        ["api", _, rest @ ..] if !rest.is_empty() => ("", rest),
        ["apis", group, _, rest @ ..] if !rest.is_empty() => (*group, rest),
        _ => {
            let verb = call.http.method().as_str().to_lowercase();
            return Permission { url: path.as_ref().into(), ..Permission::new(&verb, "", "") };
        }
    };
    let (is_old_watch, rest) = match rest {
        ["watch", rest @ ..] if !rest.is_empty() => (true, rest),
        _ => (false, rest),
    };
    // A Namespace is inside itself.
    let (namespace, rest) = match rest {
        ["namespaces", namespace] | ["namespaces", namespace, "status" | "finalize", ..] => (*namespace, rest),
        ["namespaces", namespace, rest @ ..] => (*namespace, rest),
        _ => ("", rest),
    };
    let resource = rest.get(2).map_or_else(|| rest[0].to_owned(), |subresource| format!("{}/{subresource}", rest[0]));
    let name = rest.get(1).copied().unwrap_or_default();
    let verb = match (call.http.method(), name) {
        _ if is_old_watch => "watch",
        (&Method::GET | &Method::HEAD, "") if call.flag("watch") == Some(true) => "watch",
        (&Method::GET | &Method::HEAD, "") => "list",
        (&Method::GET | &Method::HEAD, _) => "get",
        (&Method::POST, _) => "create",
        (&Method::PUT, _) => "update",
        (&Method::PATCH, _) => "patch",
        (&Method::DELETE, "") => "deletecollection",
        (&Method::DELETE, _) => "delete",
        _ => "",
    };
    let name = if name.is_empty() && matches!(verb, "list" | "watch") { selected_name(call) } else { name };
    Permission::new(verb, group, &resource).on(namespace, name)
}

/// A rule with `resourceNames` allows a list of just that object.
fn selected_name<'a>(call: &'a Call) -> &'a str {
    let mut terms = call.option("fieldSelector").unwrap_or_default().split(',');
    terms.find_map(|term| term.strip_prefix("metadata.name=")).unwrap_or_default().trim_start_matches('=')
}
