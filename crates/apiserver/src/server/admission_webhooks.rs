//! The stages that call the admission webhooks of stored configurations. They run only for a caller who can dial.
//!
//! Upstream:
//! - `k8s.io/apiserver/pkg/admission/plugin/webhook/mutating`: `mutatingDispatcher.Dispatch`
//! - `k8s.io/apiserver/pkg/admission/plugin/webhook/validating`: `validatingDispatcher.Dispatch`

use super::mutate::Changes;
use super::review::{Objects, Reviewed};
use super::{Handling, Server};
use crate::patch::apply_json_patch;
use crate::webhooks::{Calls, Hook, Phase, internal_error};
use crate::{Answer, Object, Request, Status, Verb};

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
    pub(super) fn call_mutating_webhooks(
        &mut self,
        new: &mut Object,
        old: Option<&Object>,
        changes: &mut Changes,
    ) -> Result<(), Status> {
        let Some(calls) = self.calls else { return Ok(()) };
        let phase = if changes.is_second_pass { Phase::Reinvoking } else { Phase::Mutating };
        for (index, hook) in Hook::all(&self.server.store, phase, &self.resource).iter().enumerate() {
            if !changes.is_due(&index.to_string()) {
                continue;
            }
            let Some(Reviewed { version, object, patch }) = self.review(calls, hook, phase, [Some(new), old])? else {
                continue;
            };
            // A patch that does not fit is an error whatever the `failurePolicy`.
            if !patch.is_zero() {
                let misfit = |why| internal_error(format!("the patch of the webhook {:?}: {why}", hook.name()));
                let patched = apply_json_patch(&object, &patch).map_err(|status| misfit(status.message))?;
                let patched = self.read_patched(&version, &object, patched, new).map_err(misfit)?;
                changes.note(self.take_patched(hook.name(), &patched, new, old.is_none())?);
            }
            changes.was_called(index.to_string(), &hook.spec["reinvocationPolicy"]);
        }
        Ok(())
    }

    /// Every one is called, and the first refusal is the answer.
    pub(super) fn call_validating_webhooks(&mut self, objects: Objects) -> Result<(), Status> {
        let Some(calls) = self.calls else { return Ok(()) };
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
        if let Some(calls) = self.calls {
            for hook in Hook::all(&self.server.store, Phase::Mutating, &self.resource) {
                if self.review(calls, &hook, Phase::Mutating, [None, Some(live)])?.is_some_and(|it| !it.patch.is_zero())
                {
                    return Err(internal_error(format!(
                        "admission webhook {:?} attempted to modify the object, which is not supported for this operation",
                        hook.name()
                    )));
                }
            }
        }
        self.admit_valid([None, Some(live)])
    }
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use reconcile_sim_tree::{Value, tree};

    use super::*;
    use crate::decode::BASE64;
    use crate::{Stage, Target};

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
