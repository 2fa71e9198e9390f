//! The controllers that run inside kube-apiserver itself, and so are there even in a cluster that has no others.

use reconcile_sim_tree::Value;

use super::delete::CLEANUP;
use super::{SERVER_MANAGER, Server};
use crate::{Answer, ObjectId, Request, Subresource, Target, Verb, custom};

impl Server {
    /// After a CRD has changed: establishes it, or deletes its objects and lets it go. Returns the writes made.
    pub(super) fn reconcile_definition(&mut self, answer: &Answer) -> Vec<(Request, Answer)> {
        let Some(definition) = answer.after.as_ref().map(|object| &object.body) else {
            self.catalog.forget(answer.before.as_ref().map(|object| &object.body).unwrap_or_default());
            return Vec::new();
        };
        self.has_had_webhooks |= definition.at("spec.conversion.strategy") == "Webhook";
        if definition.at("metadata.deletionTimestamp").is_set() {
            return self.clean_up(definition);
        }
        let others = self.store.all_built_in("apiextensions.k8s.io", "CustomResourceDefinition", "");
        let settled = custom::established(definition, others, self.sources.now);
        if settled != *definition {
            let request = Request::new(Verb::Update, Target::of(definition), SERVER_MANAGER, settled);
            return vec![self.own_write(Request { subresource: Some(Subresource::Status), ..request })];
        }
        if definition.at("status.acceptedNames") == definition.at("spec.names") {
            self.catalog.define(definition);
        }
        Vec::new()
    }

    /// An object with a finalizer holds its CRD, which is looked at again only when it is next written.
    fn clean_up(&mut self, definition: &Value) -> Vec<(Request, Answer)> {
        self.catalog.define(definition);
        let (group, kind) =
            (definition.at("spec.group").str().into(), definition.at("status.acceptedNames.kind").str().into());
        let like = ObjectId { group, kind, namespace: "".into(), name: "".into() };
        let targets: Vec<_> =
            self.store.of_kind(like.clone()).map(|(_, stored)| Target::of(&stored.object.body)).collect();
        let delete = |target| Request::new(Verb::Delete, target, SERVER_MANAGER, Value::Null);
        let mut writes: Vec<_> = targets.into_iter().map(|target| self.own_write(delete(target))).collect();

        let finalizers = definition.at("metadata.finalizers");
        if finalizers.contains(CLEANUP) && self.store.of_kind(like).next().is_none() {
            let mut patch = Value::EMPTY_MAP;
            patch.set(
                "metadata.finalizers",
                Value::list(finalizers.items().iter().filter(|finalizer| *finalizer != CLEANUP)),
            );
            writes.push(self.own_write(Request::new(Verb::MergePatch, Target::of(definition), SERVER_MANAGER, patch)));
        }
        writes
    }

    fn own_write(&mut self, request: Request) -> (Request, Answer) {
        let answer = self.write(&request);
        (request, answer)
    }
}
