//! What Flux makes of a manifest before it sends it.
//!
//! Upstream: `github.com/fluxcd/pkg/ssa`: `normalize.UnstructuredList`, `utils.RemoveCABundleFromCRD`.

use base64::prelude::{BASE64_STANDARD, Engine};
use reconcile_sim_apiserver::Resource;
use reconcile_sim_tree::Value;

use crate::tools::move_string_data;

const BUNDLE: &str = "spec.conversion.webhook.clientConfig.caBundle";

/// The kinds of client-go pass through their Go types, which drops unknown fields.
pub(super) fn normalized(manifest: &Value, resource: &Resource) -> Value {
    if resource.is("Role") || resource.is("ClusterRole") {
        return manifest.clone();
    }
    let is_definition = resource.is("CustomResourceDefinition");
    let has_type = !resource.is_custom() && !is_definition && !resource.is("APIService");
    let mut object = manifest.clone();
    if has_type && let Ok(typed) = resource.as_typed(manifest) {
        object = typed;
        if resource.is("Secret") {
            move_string_data(&mut object);
        } else if resource.is("Service") {
            default_protocols(&mut object, "spec.ports");
        } else if let Some(pod) = resource.pod_spec_path() {
            for container in object.each_mut(&format!("{pod}.containers")) {
                default_protocols(container, "ports");
            }
        }
    }
    if !is_definition {
        object.remove("status");
    }
    object
}

fn default_protocols(holder: &mut Value, ports: &str) {
    holder.each_mut(ports).iter_mut().for_each(|port| port.set_default("protocol", "TCP"));
}

/// The server would refuse a placeholder once the CRD is established.
pub(super) fn remove_placeholder_bundle(object: &mut Value) {
    let pem = BASE64_STANDARD.decode(object.at(BUNDLE).str()).unwrap_or_default();
    if object["kind"] == "CustomResourceDefinition" && !String::from_utf8_lossy(&pem).contains("BEGIN CERTIFICATE") {
        object.unset(BUNDLE);
    }
}
