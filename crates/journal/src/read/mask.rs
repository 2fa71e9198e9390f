//! What is shown in place of Secret values. They are numbered, so that a change still shows as one.

use std::cell::RefCell;
use std::collections::HashMap;

use reconcile_sim_apiserver::{Target, Verb};
use reconcile_sim_simulator::{Course, secrets};
use reconcile_sim_tree::Value;

use crate::StoredWrite;

/// None if Secrets are to be shown.
pub(super) struct Mask(Option<RefCell<HashMap<Value, usize>>>);

impl Mask {
    pub(super) fn new(show_secrets: bool) -> Self {
        Self((!show_secrets).then(RefCell::default))
    }

    pub(super) fn object(&self, target: &Target, object: &Value) -> Value {
        let mut object = object.clone();
        self.within(target, |redact| secrets::conceal(&mut object, &[], redact));
        object
    }

    pub(super) fn hides(&self, target: &Target) -> bool {
        self.0.is_some() && target.is_secret()
    }

    /// `stored` is the object before the write, which a refusal may quote.
    pub(super) fn write(&self, write: &mut StoredWrite, stored: &Value) {
        let StoredWrite { object, verb, request, patch, refusal, .. } = write;
        let verb = &verb.nearest_verb();
        self.within(object, |redact| {
            *refusal = refusal.as_ref().map(|message| secrets::scrub(message, *verb, request, [stored]));
            secrets::conceal_body(request, *verb, redact);
            secrets::conceal_body(patch, Verb::JsonPatch, redact);
        });
    }

    pub(super) fn course(&self, target: &Target, path: &str, course: &mut Course) {
        let keys: Vec<_> = path.split(['.', '[']).skip(1).collect();
        let Course { wanted, before, stages, stored } = course;
        let values = [wanted, before].into_iter().chain(stages.iter_mut().map(|(_, value)| value)).chain([stored]);
        self.within(target, |redact| values.for_each(|value| secrets::conceal(value, &keys, redact)));
    }

    pub(super) fn event(&self, event: &mut Value) {
        for manifest in event.each_mut("objects") {
            *manifest = self.object(&Target::of(manifest), manifest);
        }
        let is_secret = event.at("target.kind") == "Secret" || event.at("body.kind") == "Secret";
        let verb = Verb::named(event["verb"].str()).unwrap_or(Verb::MergePatch);
        let key = if event["kinds"].contains("Secret") { Some("patch") } else { is_secret.then_some("body") };
        if let Some(body) = key.and_then(|key| event.get_mut(key)) {
            self.with_redactor(|redact| secrets::conceal_body(body, verb, redact));
        }
    }

    fn within(&self, target: &Target, conceal: impl FnOnce(secrets::Redactor)) {
        if target.is_secret() {
            self.with_redactor(conceal);
        }
    }

    fn with_redactor(&self, conceal: impl FnOnce(secrets::Redactor)) {
        let Some(mut numbers) = self.0.as_ref().map(RefCell::borrow_mut) else { return };
        conceal(&mut |value| {
            let next = numbers.len() + 1;
            format!("<secret {}>", numbers.entry(value.clone()).or_insert(next)).into()
        });
    }
}

impl std::fmt::Debug for Mask {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Mask").finish_non_exhaustive()
    }
}
