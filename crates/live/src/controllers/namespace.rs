//! What a new namespace gets, and the emptying of a deleted one.

use reconcile_sim_apiserver::{Request, Subresource, Target, Verb};
use reconcile_sim_tree::{Value, tree};

use super::cache::Index;
use super::objects::{is_terminating, name};
use super::writes::{create, delete};
use super::{Context, MANAGER};

const FINALIZER: &str = "kubernetes";

/// Upstream: `namespacedResourcesDeleter.Delete`.
pub(super) fn sync(namespace: &Value, context: &Context) -> Vec<Request> {
    if !is_terminating(namespace) || !namespace.at("spec.finalizers").contains(FINALIZER) {
        return Vec::new();
    }
    let contents = Index::Namespace(name(namespace).into());
    if context.cache.count(&contents) > 0 {
        return context.cache.list(&contents).filter(|object| !is_terminating(object)).map(delete).collect();
    }
    let mut body = namespace.clone();
    body.make("spec.finalizers").make_list().retain(|finalizer| *finalizer != FINALIZER);
    let update = Request::new(Verb::Update, Target::of(namespace), MANAGER, body);
    vec![Request { subresource: Some(Subresource::Finalize), ..update }]
}

/// Upstream: `ServiceAccountsController.syncNamespace`.
pub(super) fn sync_service_account(namespace: &Value, context: &Context) -> Vec<Request> {
    if is_terminating(namespace) || context.cache.core("ServiceAccount", name(namespace), "default").is_some() {
        return Vec::new();
    }
    let metadata = tree!({"name": "default", "namespace": name(namespace)});
    vec![create(tree!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}))]
}
