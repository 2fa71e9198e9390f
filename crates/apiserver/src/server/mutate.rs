//! The mutating stages after the built-in plugins: policies, a trace's webhooks, and then the configured webhooks.
//!
//! Upstream:
//! - `k8s.io/apiserver/pkg/admission`: `reinvoker.Admit`

use std::collections::BTreeMap;

use reconcile_sim_tree::{Value, merge_patch};

use super::Handling;
use crate::decode::Route;
use crate::managed_fields::Managers;
use crate::patch::three_way_strategic;
use crate::{Cause, Object, Resource, Stage, Status, Verb, Webhook};

/// Tells which policies and webhooks run a second time: those that ask to, and have not seen the latest change.
#[derive(Default)]
pub(super) struct Changes {
    count: usize,
    pub(super) is_second_pass: bool,
    seen_by: BTreeMap<String, usize>,
}

impl Changes {
    pub(super) fn note(&mut self, has_changed: bool) {
        self.count += usize::from(has_changed);
    }

    pub(super) fn is_due(&self, key: &str) -> bool {
        !self.is_second_pass || self.seen_by.get(key).is_some_and(|seen| *seen != self.count)
    }

    pub(super) fn was_called(&mut self, key: String, reinvocation_policy: &Value) {
        if reinvocation_policy == "IfNeeded" {
            self.seen_by.insert(key, self.count);
        }
    }
}

impl Handling<'_> {
    /// If anything changes the object, the built-in plugins run again, and so does all that is due.
    pub(super) fn mutate(&mut self, new: &mut Object, old: Option<&Object>) -> Result<(), Status> {
        let (mut changes, is_whole) = (Changes::default(), self.request.subresource.is_none());
        self.mutate_by_policies(new, old, &mut changes)?;
        if is_whole && !self.server.webhooks.is_empty() {
            let before = new.body.clone();
            self.call_trace_webhooks(&mut new.body, old.is_none())?;
            // A trace says nothing of the built-in plugins, so its webhooks bring on a second pass only for a policy.
            changes.note(!changes.seen_by.is_empty() && new.body != before);
        }
        self.call_mutating_webhooks(new, old, &mut changes)?;
        if changes.count == 0 {
            return Ok(());
        }
        changes.is_second_pass = true;
        if is_whole {
            let before = new.body.clone();
            self.run_plugins(&mut new.body, old.map(|old| &old.body))?;
            changes.note(new.body != before);
        }
        self.mutate_by_policies(new, old, &mut changes)?;
        self.call_mutating_webhooks(new, old, &mut changes)?;
        self.check_patched_name(&mut new.body)
    }

    /// Decodes and defaults what a patch made of `seen`, which is `new` in that version. Its managers go to `new`.
    pub(super) fn read_patched(
        &self,
        version: &Resource,
        seen: &Value,
        mut patched: Value,
        new: &mut Object,
    ) -> Result<Value, String> {
        let version = if self.is_scaling() { self.server.catalog.scale() } else { version };
        if let Some(path) = ["apiVersion", "kind"].into_iter().find(|path| patched[*path] != seen[*path]) {
            return Err(format!("it changes {path}"));
        }
        let entries = patched.unset("metadata.managedFields").unwrap_or_default();
        let mut patched = version.decode(&patched, Route::Json, &Value::Null)?.value;
        version.default(&mut patched, &Value::Null);
        if entries != *seen.at("metadata.managedFields") {
            new.managers = Managers::parse(&entries).unwrap_or_else(|| new.managers.clone());
        }
        Ok(patched)
    }

    /// Makes that the new object, to the credit of `name`. Returns whether it differs.
    pub(super) fn take_patched(
        &mut self,
        name: &str,
        patched: &Value,
        new: &mut Object,
        creates: bool,
    ) -> Result<bool, Status> {
        let own = if self.is_scaling() { self.server.catalog.scale() } else { &*self.resource };
        let mut patched = self.converted(own, patched)?;
        if patched.share_with(&new.body) {
            return Ok(false);
        }
        // Findings read the fields that a webhook sets from its patch.
        let strategic = (!own.is_custom()).then(|| three_way_strategic(&new.body, &patched, &new.body, &own.ty));
        let patch = strategic.and_then(Result::ok).unwrap_or_else(|| merge_patch::between(&new.body, &patched));
        let kinds = vec![self.target.kind.clone()];
        let webhook = Webhook { name: name.into(), kinds, on_create: creates, on_update: !creates, patch };
        self.record_stage(Stage::Webhook(webhook), &patched);
        new.body = patched;
        Ok(true)
    }

    /// A patch may name an object that is being created, and cannot move one otherwise.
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
