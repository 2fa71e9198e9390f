//! Admission: the built-in plugins, then a trace's webhooks.

use reconcile_sim_tree::{Value, merge_patch};

use super::Handling;
use super::conversion::uncalled_conversion;
use crate::admission::{Admission, check_namespace, plugins};
use crate::decode::Route;
use crate::patch::apply_strategic;
use crate::{Stage, Status, Warning, Webhook};

impl Handling<'_> {
    pub(super) fn admit(&mut self, object: &mut Value, old: Option<&Value>) -> Result<(), Status> {
        if self.resource.namespaced && old.is_none() && self.has_plugin("NamespaceLifecycle") {
            self.enforce(check_namespace(&self.server.store, &self.resource, &self.target))?;
        }
        self.run_plugins(object, old)?;
        let sees = |hook: &&Webhook| {
            hook.kinds.contains(&self.target.kind) && if old.is_some() { hook.on_update } else { hook.on_create }
        };
        for webhook in self.server.webhooks.iter().filter(sees).cloned().collect::<Vec<_>>() {
            *object = self.call(&webhook, object).map_err(|problem| {
                Status::new(
                    500,
                    "InternalError",
                    format!("Internal error occurred: webhook {:?}: {problem}", webhook.name),
                )
            })?;
            self.record_stage(Stage::Webhook(webhook), object);
        }
        self.note_absent_admission(old.is_none());
        Ok(())
    }

    pub(super) fn run_plugins(&mut self, object: &mut Value, old: Option<&Value>) -> Result<(), Status> {
        for (name, plugin) in plugins(&self.resource, old.is_none()) {
            if !self.has_plugin(name) {
                continue;
            }
            let outcome = plugin(object, &Admission { store: &self.server.store, target: &self.target, old });
            self.enforce(outcome.map_err(|why| self.forbidden(why)))?;
            self.record_stage(Stage::Admitted(name), object);
        }
        Ok(())
    }

    pub(super) fn has_plugin(&self, name: &str) -> bool {
        !self.server.settings.disabled_plugins.iter().any(|disabled| disabled == name)
    }

    fn call(&self, webhook: &Webhook, object: &Value) -> Result<Value, String> {
        let mut patched = object.clone();
        if self.resource.is_custom() {
            merge_patch::apply(&mut patched, &webhook.patch);
            // Decoding would drop an empty `annotations`, which the real server still counts as a change.
            if patched == *object {
                return Ok(patched);
            }
        } else {
            patched = apply_strategic(object, &webhook.patch, &self.resource.ty).map_err(|status| status.message)?;
        }
        let mut patched = self.resource.decode(&patched, Route::Json, object)?.value;
        self.resource.default(&mut patched, object);
        // A webhook cannot move the object, and the stages that follow rely on that.
        for path in ["apiVersion", "kind", "metadata.name", "metadata.namespace"] {
            if patched.at(path) != object.at(path) {
                return Err(format!("its patch changes {path}"));
            }
        }
        Ok(patched)
    }

    /// Says so where the real server has admission that might refuse or change this object, and this one has not.
    fn note_absent_admission(&mut self, creates: bool) {
        let (store, namespace) = (&self.server.store, self.target.namespace.as_str());
        let any = |group, kind, namespace| store.all_built_in(group, kind, namespace).next().is_some();
        let is_new = |kind| creates && self.resource.is(kind);
        let enforces_pod_security = || {
            let labels = store.built_in("", "Namespace", "", namespace).unwrap_or_default().at("metadata.labels");
            !matches!(labels["pod-security.kubernetes.io/enforce"].str(), "" | "privileged")
        };
        let absent = [
            (
                creates
                    && self.resource.namespaced
                    && any("", "ResourceQuota", namespace)
                    && self.has_plugin("ResourceQuota"),
                "ResourceQuotas are stored but not enforced",
            ),
            (
                (is_new("Pod") || is_new("PersistentVolumeClaim")) && any("", "LimitRange", namespace),
                "a LimitRange gives defaults, but its bounds are not enforced",
            ),
            (is_new("Pod") && enforces_pod_security(), "Pod Security admission"),
            (
                any("admissionregistration.k8s.io", "ValidatingAdmissionPolicyBinding", ""),
                "admission policies are stored but not enforced",
            ),
        ];
        self.warnings.extend(
            absent.into_iter().filter(|(applies, _)| *applies).map(|(_, what)| Warning::NotModelled(what.into())),
        );
        if self.resource.conversion_webhook().is_some()
            && self.conversion_calls().is_none()
            && self.resource.api_version != self.resource.storage_version
        {
            self.warnings.push(uncalled_conversion(&self.resource, self.calls.is_some_and(|calls| calls.can_dial)));
        }
    }
}
