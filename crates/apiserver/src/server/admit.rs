//! Admission: the built-in plugins, a trace's webhooks, and the order of the validating stages.

use reconcile_sim_tree::{Value, merge_patch};

use super::Handling;
use super::conversion::uncalled_conversion;
use super::review::Objects;
use crate::admission::{Admission, RESIZE, check_bounds, check_namespace, check_pod_security, plugins};
use crate::decode::Route;
use crate::patch::apply_strategic;
use crate::{Stage, Status, Warning, Webhook};

impl Handling<'_> {
    pub(super) fn admit(&mut self, object: &mut Value, old: Option<&Value>) -> Result<(), Status> {
        if self.resource.namespaced && old.is_none() && self.has_plugin("NamespaceLifecycle") {
            self.enforce(check_namespace(&self.server.store, &self.resource, &self.target))?;
        }
        self.run_plugins(object, old)?;
        self.note_absent_admission(old.is_none());
        Ok(())
    }

    /// What may refuse an object that is valid by the rules of its kind.
    pub(super) fn admit_valid(&mut self, objects: Objects) -> Result<(), Status> {
        if let [Some(new), old] = objects
            && self.enforcing
            && self.request.subresource.is_none()
        {
            self.run_validating_plugins(&new.body, old.map(|old| &old.body))?;
        }
        let scales = self.is_scaling().then(|| objects.map(|parent| parent.and_then(|parent| self.as_scale(parent))));
        let objects = scales.as_ref().map_or(objects, |scales| scales.each_ref().map(Option::as_ref));
        self.validate_by_policies(objects)?;
        self.call_validating_webhooks(objects)
    }

    fn run_validating_plugins(&mut self, object: &Value, old: Option<&Value>) -> Result<(), Status> {
        let admission = Admission { store: &self.server.store, target: &self.target, old };
        let is_bounded = match old {
            None => self.resource.is("Pod") || self.resource.is("PersistentVolumeClaim"),
            Some(old) => self.resource.is("PersistentVolumeClaim") && old.at("metadata.deletionTimestamp").is_null(),
        };
        if is_bounded && self.has_plugin("LimitRanger") {
            check_bounds(object, &admission).map_err(|why| self.forbidden(why))?;
        }
        if self.has_plugin("PodSecurity") {
            let warnings = check_pod_security(&self.resource, object, &admission)?;
            self.warnings.extend(warnings.into_iter().map(Warning::Webhook));
        }
        Ok(())
    }

    pub(super) fn call_trace_webhooks(&mut self, object: &mut Value, creates: bool) -> Result<(), Status> {
        let sees = |hook: &&Webhook| {
            hook.kinds.contains(&self.target.kind) && if creates { hook.on_create } else { hook.on_update }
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
        Ok(())
    }

    pub(super) fn run_plugins(&mut self, object: &mut Value, old: Option<&Value>) -> Result<(), Status> {
        for (name, plugin) in plugins(&self.resource, old.is_none()) {
            if !self.has_plugin(name) {
                continue;
            }
            let outcome = plugin(object, &Admission { store: &self.server.store, target: &self.target, old });
            if outcome.is_err() && *name == RESIZE && self.has_unknown_class(object) {
                let what = format!("the StorageClass of {}, which is taken to let claims grow", self.target);
                self.not_modelled(what);
                continue;
            }
            self.enforce(outcome.map_err(|why| self.forbidden(why)))?;
            self.record_stage(Stage::Admitted(name), object);
        }
        Ok(())
    }

    fn has_unknown_class(&self, claim: &Value) -> bool {
        let name = claim.at("spec.storageClassName").str();
        self.server.settings.is_partly_known
            && self.server.store.built_in("storage.k8s.io", "StorageClass", "", name).is_none()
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
        let has_quota = || self.server.store.all_built_in("", "ResourceQuota", &self.target.namespace).next().is_some();
        if creates && self.resource.namespaced && has_quota() && self.has_plugin("ResourceQuota") {
            self.not_modelled("ResourceQuotas are stored but not enforced".into());
        }
        if self.resource.conversion_webhook().is_some()
            && self.conversion_calls().is_none()
            && self.resource.api_version != self.resource.storage_version
        {
            self.warnings.push(uncalled_conversion(&self.resource, self.calls.is_some_and(|calls| calls.can_dial)));
        }
    }
}
