//! The annotations that mean something on a pod.
//!
//! Upstream:
//! - `pkg/apis/core/validation`: `ValidatePodSpecificAnnotations`, `ValidateTolerationsInPodAnnotations`,
//!   `ValidateSeccompPodAnnotations`, `ValidateAppArmorPodAnnotations`

use reconcile_sim_tree::Value;

use super::common::descending_path;
use crate::validation::field::At;

pub(super) const APP_ARMOR: &str = "container.apparmor.security.beta.kubernetes.io/";
pub(super) const MIRROR: &str = "kubernetes.io/config.mirror";

pub(super) fn well_known(annotations: At, spec: &Value) {
    for (key, value) in annotations.entries() {
        let text = value.str();
        if key == MIRROR && spec["nodeName"].is_zero() {
            annotations.key(key).invalid("a mirror pod needs spec.nodeName");
        } else if key == "controller.kubernetes.io/pod-deletion-cost" {
            if text.parse::<i32>().is_err() || text.starts_with('+') || (text.starts_with('0') && text != "0") {
                annotations.key(key).invalid("must be a 32-bit integer");
            }
        } else if let Some(name) = key.strip_prefix(APP_ARMOR) {
            let mut containers = spec["containers"].items().iter().chain(spec["initContainers"].items());
            if !containers.any(|container| container["name"] == name) {
                annotations.key(key).invalid(format_args!("there is no container {name:?}"));
            }
            if !matches!(text, "" | "runtime/default" | "unconfined") && !text.starts_with("localhost/") {
                annotations.key(key).invalid("must be runtime/default, unconfined or localhost/NAME");
            }
        } else if key == "seccomp.security.alpha.kubernetes.io/pod"
            || key.starts_with("container.seccomp.security.alpha.kubernetes.io/")
        {
            let is_known = matches!(text, "runtime/default" | "docker/default" | "unconfined");
            if !is_known && text.strip_prefix("localhost/").is_none_or(|path| descending_path(path).is_err()) {
                annotations.field(key).invalid("must be runtime/default, unconfined or localhost/PATH");
            }
        }
    }
}
