//! Probes and lifecycle hooks.
//!
//! Upstream:
//! - `pkg/apis/core/validation`: `validateLivenessProbe`, `validateReadinessProbe`, `validateStartupProbe`,
//!   `validateLifecycle`, `validateHandler`

use reconcile_sim_tree::Value;

use crate::validation::field::At;
use crate::validation::names;

pub(super) fn all(container: At, spec: &Value) {
    for hook in ["lifecycle.postStart", "lifecycle.preStop"] {
        container.if_given(hook, |hook| handler(hook, spec));
    }
    for kind in ["livenessProbe", "readinessProbe", "startupProbe"] {
        let Some(probe) = container.given(kind) else { continue };
        handler(probe, spec);
        for field in ["initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold"]
        {
            probe.field(field).not_negative();
        }
        if kind == "readinessProbe" {
            probe.if_given("terminationGracePeriodSeconds", |grace| grace.invalid("a readiness probe cannot have one"));
            continue;
        }
        probe.if_given("terminationGracePeriodSeconds", |grace| grace.positive());
        if probe["successThreshold"].int() != 1 {
            probe.field("successThreshold").invalid("must be 1");
        }
    }
}

fn handler(handler: At, spec: &Value) {
    let kinds = ["exec", "httpGet", "tcpSocket", "grpc", "sleep"];
    let mut given = kinds.into_iter().filter(|kind| handler[*kind].is_set());
    let Some(kind) = given.next() else { return handler.missing("needs an action, such as exec or httpGet") };
    for extra in given {
        handler.field(extra).forbidden(format_args!("may not be set together with {kind}"));
    }
    let action = handler.field(kind);
    match kind {
        "exec" => drop(action.field("command").required()),
        "sleep" => action.holding(&action["seconds"]).within(0..=spec["terminationGracePeriodSeconds"].int()),
        "httpGet" => {
            action.field("port").port_or_name();
            action.field("scheme").one_of(&["HTTP", "HTTPS"]);
            let headers = action.field("httpHeaders");
            for header in headers.items() {
                headers.check_text(header["name"].str(), header_name);
            }
        }
        _ => action.field("port").port_or_name(),
    }
}

fn header_name(name: &str) -> Result<(), &'static str> {
    let holds = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    names::ensure(holds, "must be letters, digits and '-'")
}
