//! Collecting what has lost its owner or its namespace, and letting deletions finish.

use std::collections::{HashMap, HashSet};

use reconcile_sim_apiserver::{Catalog, Request, Subresource, Target, Verb};
use reconcile_sim_tree::{Value, tree};

use super::{MANAGER, guarded_patch, is_deleted};

const OWNERS: &str = "metadata.ownerReferences";
const FINALIZERS: &str = "metadata.finalizers";
const ORPHAN: &str = "orphan";
const FOREGROUND: &str = "foregroundDeletion";

pub(super) fn chores(objects: &[Value], catalog: &Catalog) -> Vec<Request> {
    let by_uid: HashMap<_, _> = objects.iter().map(|object| (object.at("metadata.uid"), object)).collect();
    let is_ending =
        |object: &&Value| object["apiVersion"] == "v1" && object["kind"] == "Namespace" && is_deleted(object);
    let ending: HashSet<_> = objects.iter().filter(is_ending).map(|it| it.at("metadata.name")).collect();
    let waits_with = |reference: &Value, finalizer| {
        by_uid.get(&reference["uid"]).is_some_and(|owner| is_deleted(owner) && owner.at(FINALIZERS).contains(finalizer))
    };
    // The real collector leaves an object alone if it cannot look up the owner's kind.
    let is_gone = |reference: &Value| {
        !by_uid.contains_key(&reference["uid"])
            && catalog.find(reference["apiVersion"].str(), reference["kind"].str()).is_some()
    };
    let is_void = |reference: &Value| is_gone(reference) || waits_with(reference, FOREGROUND);

    let mut chores = Vec::new();
    for object in objects {
        let owners = object.at(OWNERS).items();
        let kept: Vec<_> = owners.iter().filter(|it| !is_void(it) && !waits_with(it, ORPHAN)).collect();
        let is_garbage = !owners.is_empty() && owners.iter().all(is_void);
        if !is_deleted(object) && (is_garbage || ending.contains(object.at("metadata.namespace"))) {
            let policy = if owners.iter().any(|it| waits_with(it, FOREGROUND)) { "Foreground" } else { "Background" };
            chores.push(delete(object, tree!({"propagationPolicy": policy})));
        } else if !is_garbage && kept.len() < owners.len() {
            chores.push(guarded_patch(object, tree!({"metadata": {"ownerReferences": kept}})));
        } else if is_deleted(object) {
            chores.extend(let_go(object, objects));
        }
    }
    chores
}

fn delete(object: &Value, mut options: Value) -> Request {
    options.set("preconditions.uid", object.at("metadata.uid"));
    Request::new(Verb::Delete, Target::of(object), MANAGER, options)
}

fn let_go(object: &Value, objects: &[Value]) -> Option<Request> {
    let references =
        || objects.iter().flat_map(|it| it.at(OWNERS).items()).filter(|it| it["uid"] == *object.at("metadata.uid"));
    let is_done = |finalizer: &&Value| match finalizer.str() {
        ORPHAN => references().next().is_none(),
        FOREGROUND => !references().any(|reference| reference["blockOwnerDeletion"].is_true()),
        name => matches!(name, "kubernetes.io/pvc-protection" | "kubernetes.io/pv-protection"),
    };
    let (done, kept): (Vec<_>, Vec<_>) = object.at(FINALIZERS).items().iter().partition(is_done);
    if !done.is_empty() {
        return Some(guarded_patch(object, tree!({"metadata": {"finalizers": kept}})));
    }
    if object.at("metadata.deletionGracePeriodSeconds").int() > 0 {
        return Some(delete(object, tree!({"gracePeriodSeconds": 0})));
    }
    let is_held_namespace = object["kind"] == "Namespace" && object.at("spec.finalizers").contains("kubernetes");
    (is_held_namespace && objects.iter().all(|it| it.at("metadata.namespace") != object.at("metadata.name"))).then(
        || {
            let mut body = object.clone();
            body.make("spec.finalizers").make_list().retain(|finalizer| *finalizer != "kubernetes");
            Request {
                subresource: Some(Subresource::Finalize),
                ..Request::new(Verb::Update, Target::of(object), MANAGER, body)
            }
        },
    )
}
