//! A container's environment, and the references to a pod's own fields that volumes share with it.
//!
//! Upstream:
//! - `pkg/apis/core/validation`: `ValidateEnv`, `ValidateEnvFrom`, `validateObjectFieldSelector`,
//!   `validateContainerResourceFieldSelector`

use reconcile_sim_tree::Value;

use super::common::no_backsteps;
use crate::quantity::Quantity;
use crate::validation::field::At;
use crate::validation::names;

const ENV_FIELDS: [&str; 9] = [
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];
const BYTE_DIVISORS: [&str; 13] = ["1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"];

pub(super) fn all(container: At, spec: &Value) {
    for variable in container.field("env").each() {
        variable.field("name").required_as(variable_name);
        let Some(source) = variable.given("valueFrom") else { continue };
        source.if_given("fieldRef", |reference| field_reference(reference, &ENV_FIELDS));
        source.if_given("resourceFieldRef", resource_reference);
        for kind in ["configMapKeyRef", "secretKeyRef"] {
            source.if_given(kind, |reference| {
                reference.field("name").is(names::dns_subdomain);
                reference.field("key").required_as(names::data_key);
            });
        }
        source.if_given("fileKeyRef", |reference| file_reference(reference, &spec["volumes"]));
        if source.entries().len() != 1 {
            source.invalid("set exactly one of fieldRef, resourceFieldRef, configMapKeyRef and secretKeyRef");
        } else if variable["value"].is_set() {
            source.invalid("may not be set together with `value`");
        }
    }

    let sources = container.field("envFrom");
    for source in sources.each() {
        source.if_given("prefix", |prefix| prefix.is(variable_name));
        for kind in ["configMapRef", "secretRef"] {
            source.if_given(kind, |reference| reference.field("name").required_as(name_or_prefix));
        }
        if source["configMapRef"].is_set() == source["secretRef"].is_set() {
            sources.invalid("each needs exactly one of configMapRef and secretRef");
        }
    }
}

fn file_reference(reference: At, volumes: &Value) {
    reference.field("key").required_as(variable_name);
    reference.field("path").required_as(no_backsteps);
    let name = reference.field("volumeName");
    name.required_as(names::dns_label);
    match volumes.items().iter().rfind(|volume| volume["name"].str() == name.str()) {
        None => name.fail("FieldValueNotFound", format_args!("Not found: {:?}", name.str())),
        Some(volume) if volume["emptyDir"].is_null() => name.invalid("referenced volume must be of type emptyDir"),
        Some(_) => {}
    }
}

fn variable_name(name: &str) -> Result<(), &'static str> {
    let is_allowed = |byte| matches!(byte, b' '..=b'~') && byte != b'=';
    names::ensure(name.bytes().all(is_allowed), "must be printable ASCII without '='")
}

/// The real server checks these names as it does a `generateName`, which may end in a dash.
fn name_or_prefix(name: &str) -> Result<(), &'static str> {
    match name.strip_suffix('-').filter(|start| !start.is_empty()) {
        Some(start) => names::dns_subdomain(&format!("{start}a")),
        None => names::dns_subdomain(name),
    }
}

pub(super) fn field_reference(reference: At, allowed: &[&str]) {
    let Some(path) = reference.field("fieldPath").required() else { return };
    if reference["apiVersion"] != "v1" {
        return path.invalid("apiVersion must be v1");
    }
    match path.str().strip_suffix("']").and_then(|start| start.split_once("['")) {
        Some(("metadata.labels", key)) => reference.check_text(key, names::qualified_name),
        Some(("metadata.annotations", key)) => reference.check_text(&key.to_ascii_lowercase(), names::qualified_name),
        Some(_) => path.invalid("only labels and annotations take a subscript"),
        None => match path.str() {
            "spec.host" => path.holding(&"spec.nodeName".into()).one_of(allowed),
            "metadata.annotations"
            | "metadata.labels"
            | "spec.restartPolicy"
            | "spec.schedulerName"
            | "status.phase" => {
                path.one_of(allowed);
            }
            known if ENV_FIELDS.contains(&known) => path.one_of(allowed),
            other => path.invalid(format_args!("{other:?}: must be one of {allowed:?}")),
        },
    }
}

pub(super) fn resource_reference(reference: At) {
    let Some(resource) = reference.field("resource").required() else { return };
    let divisors: &[&str] = match resource.str().split_once('.') {
        Some(("limits" | "requests", "cpu")) => &["1m", "1"],
        Some(("limits" | "requests", "memory" | "ephemeral-storage")) => &BYTE_DIVISORS,
        Some(("limits" | "requests", name)) if name.starts_with("hugepages-") => &BYTE_DIVISORS,
        _ => return resource.one_of(&["limits.cpu", "limits.memory", "requests.cpu", "requests.memory"]),
    };
    let divisor = reference["divisor"].str();
    if !divisors.contains(&divisor) && Quantity::parse(divisor).is_some_and(|divisor| divisor.nanos() != 0) {
        reference.field("divisor").invalid(format_args!("{divisor:?}: must be one of {divisors:?}"));
    }
}
