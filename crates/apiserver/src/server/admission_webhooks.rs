//! The stages that call the admission webhooks of stored configurations. They run only for a caller who can dial.
//!
//! Upstream:
//! - `k8s.io/apiserver/pkg/admission/plugin/webhook/mutating`: `mutatingDispatcher.Dispatch`
//! - `k8s.io/apiserver/pkg/admission/plugin/webhook/validating`: `validatingDispatcher.Dispatch`
//! - `k8s.io/apiserver/pkg/admission`: `reinvoker.Admit`

use reconcile_sim_tree::{Value, merge_patch};

use super::review::{Objects, Reviewed};
use super::{Handling, Server};
use crate::decode::Route;
use crate::managed_fields::Managers;
use crate::patch::{apply_json_patch, three_way_strategic};
use crate::webhooks::{Calls, Hook, Phase, internal_error};
use crate::{Answer, Cause, Object, Request, Stage, Status, Verb, Webhook};

impl Server {
    /// Handles a write with the webhooks that are configured. If `calls` [is waiting](Calls::is_waiting) afterwards,
    /// nothing was written, and the same request is to be tried again once the call has been made.
    pub fn write_calling(&mut self, request: &Request, calls: &mut Calls) -> Answer {
        if !self.has_had_webhooks {
            return self.write(request);
        }
        if request.verb != Verb::Create
            && let Err(status) = self.convert_stored(&request.target, calls)
        {
            return Answer::refusal(status);
        }
        let pinned = calls.sources.get_or_insert_with(|| self.sources.fork()).clone();
        let own = std::mem::replace(&mut self.sources, pinned);
        let answer = self.write_with(request, Some(calls));
        self.sources = own;
        if !calls.is_waiting() {
            calls.start_over();
        }
        answer
    }
}

impl Handling<'_> {
    /// Calls the mutating webhooks in order. If any changes the object, the built-in plugins run again, and so does
    /// each webhook that asks for it and has not seen the latest change.
    pub(super) fn mutate(&mut self, new: &mut Object, old: Option<&Object>) -> Result<(), Status> {
        let Some(calls) = self.calls else { return Ok(()) };
        let hooks = Hook::all(&self.server.store, Phase::Mutating, &self.resource);
        let mut changes = 0;
        let mut changes_seen = vec![None; hooks.len()];
        for phase in [Phase::Mutating, Phase::Reinvoking] {
            if phase == Phase::Reinvoking && changes > 0 && self.request.subresource.is_none() {
                let before = new.body.clone();
                self.run_plugins(&mut new.body, old.map(|old| &old.body))?;
                changes += usize::from(new.body != before);
            }
            for (hook, seen) in hooks.iter().zip(&mut changes_seen) {
                if phase == Phase::Reinvoking && seen.is_none_or(|seen| seen == changes) {
                    continue;
                }
                let Some(reviewed) = self.review(calls, hook, phase, [Some(new), old])? else { continue };
                changes += usize::from(self.apply_webhook_patch(calls, hook, &reviewed, new, old.is_none())?);
                *seen = (hook.spec["reinvocationPolicy"] == "IfNeeded").then_some(changes);
            }
        }
        if changes > 0 { self.check_patched_name(&mut new.body) } else { Ok(()) }
    }

    /// Every validating webhook is called, and the first refusal is the answer.
    pub(super) fn call_validating_webhooks(&mut self, objects: Objects) -> Result<(), Status> {
        let Some(calls) = self.calls else { return Ok(()) };
        let scales = self.is_scaling().then(|| objects.map(|parent| parent.and_then(|parent| self.as_scale(parent))));
        let objects = scales.as_ref().map_or(objects, |scales| scales.each_ref().map(Option::as_ref));
        let mut outcome = Ok(());
        for hook in Hook::all(&self.server.store, Phase::Validating, &self.resource) {
            outcome = outcome.and(self.review(calls, &hook, Phase::Validating, objects).map(drop));
            if calls.is_waiting() {
                break;
            }
        }
        outcome
    }

    pub(super) fn admit_delete(&mut self, live: &Object) -> Result<(), Status> {
        let Some(calls) = self.calls else { return Ok(()) };
        for hook in Hook::all(&self.server.store, Phase::Mutating, &self.resource) {
            if self.review(calls, &hook, Phase::Mutating, [None, Some(live)])?.is_some_and(|it| !it.patch.is_zero()) {
                return Err(internal_error(format!(
                    "admission webhook {:?} attempted to modify the object, which is not supported for this operation",
                    hook.name()
                )));
            }
        }
        self.call_validating_webhooks([None, Some(live)])
    }

    /// Returns whether the patch changed the object. One that does not fit is an error whatever the `failurePolicy`.
    fn apply_webhook_patch(
        &mut self,
        calls: &Calls,
        hook: &Hook,
        Reviewed { version, object, patch }: &Reviewed,
        new: &mut Object,
        creates: bool,
    ) -> Result<bool, Status> {
        if patch.is_zero() {
            return Ok(false);
        }
        let misfit = |why: String| internal_error(format!("the patch of the webhook {:?}: {why}", hook.name()));
        let scale = self.server.catalog.scale();
        let (version, own) = if self.is_scaling() { (scale, scale) } else { (&**version, &*self.resource) };
        let mut patched = apply_json_patch(object, patch).map_err(|status| misfit(status.message))?;
        if let Some(path) = ["apiVersion", "kind"].into_iter().find(|path| patched[*path] != object[*path]) {
            return Err(misfit(format!("it changes {path}")));
        }
        let entries = patched.unset("metadata.managedFields").unwrap_or_default();
        if entries != *object.at("metadata.managedFields") {
            new.managers = Managers::parse(&entries).unwrap_or_else(|| new.managers.clone());
        }
        let mut patched = version.decode(&patched, Route::Json, &Value::Null).map_err(misfit)?.value;
        version.default(&mut patched, &Value::Null);
        let mut patched = calls.convert(own, &patched).map_err(|failure| internal_error(failure.message))?;
        if patched.share_with(&new.body) {
            return Ok(false);
        }

        // Findings read the fields that a webhook sets from its patch.
        let strategic = (!own.is_custom()).then(|| three_way_strategic(&new.body, &patched, &new.body, &own.ty));
        let patch = strategic.and_then(Result::ok).unwrap_or_else(|| merge_patch::between(&new.body, &patched));
        let kinds = vec![self.target.kind.clone()];
        let webhook = Webhook { name: hook.name().into(), kinds, on_create: creates, on_update: !creates, patch };
        self.record_stage(Stage::Webhook(webhook), &patched);
        new.body = patched;
        Ok(true)
    }

    /// A webhook may name an object that is being created, and cannot move one otherwise.
    fn check_patched_name(&mut self, patched: &mut Value) -> Result<(), Status> {
        self.check_namespace_of(patched)?;
        let name = patched.at("metadata.name").str();
        if self.request.verb == Verb::Create {
            self.target.name = name.into();
        } else if name != self.target.name {
            let cause = Cause::invalid("metadata.name", "field is immutable");
            return Err(Status::invalid(&self.resource.group_kind(), name, vec![cause]));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use reconcile_sim_tree::tree;

    use super::*;
    use crate::Target;
    use crate::decode::BASE64;

    fn create(object: Value) -> Request {
        Request::new(Verb::Create, Target::of(&object), "test", object)
    }

    #[test]
    fn a_called_webhook_that_changes_the_object_is_in_the_trail_by_name() {
        let mut server = Server::new();
        let configuration = tree!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "MutatingWebhookConfiguration",
            "metadata": {"name": "injector"},
            "webhooks": [{
                "name": "inject.example.com",
                "admissionReviewVersions": ["v1"],
                "sideEffects": "None",
                "clientConfig": {"url": "https://127.0.0.1:9443/"},
                "rules": [{"operations": ["*"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"]}],
            }],
        });
        assert_eq!(server.write(&create(configuration)).status, 201);

        let request =
            create(tree!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "namespace": "default"}}));
        let mut calls = Calls::new(true);
        server.write_calling(&request, &mut calls);
        let callout = calls.take_wanted().unwrap();
        let patch = BASE64.encode(r#"[{"op": "add", "path": "/data", "value": {"injected": "yes"}}]"#);
        let reply = tree!({
            "apiVersion": "admission.k8s.io/v1",
            "kind": "AdmissionReview",
            "response": {"uid": "1", "allowed": true, "patchType": "JSONPatch", "patch": patch},
        });
        calls.record(callout, "1", Ok(reply));
        let answer = server.write_calling(&request, &mut calls);

        let mut stages = Vec::new();
        for (stage, object) in &answer.trail {
            if let Stage::Webhook(webhook) = stage {
                stages.push((webhook.name.as_str(), &webhook.patch, object.at("data.injected").str()));
            }
        }
        assert_eq!(answer.status, 201);
        assert_eq!(stages, [("inject.example.com", &tree!({"data": {"injected": "yes"}}), "yes")]);
    }
}
