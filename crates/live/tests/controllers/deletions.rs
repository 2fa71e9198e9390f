//! The garbage collector and namespaces.

use reconcile_sim_live::controllers::Controller;
use reconcile_sim_tree::{Value, tree};

use crate::cluster::{Cluster, assert_has, edited, parse, workload};

const HELD: &str = "metadata: {finalizers: [example.com/hold]}";
const RELEASED: &str = "metadata: {finalizers: null}";

fn object(kind: &str, name: &str) -> Value {
    tree!({"kind": kind, "metadata": {"name": name}})
}

fn reference(owner: &Value) -> Value {
    let metadata = &owner["metadata"];
    tree!({
        "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": metadata["name"], "uid": metadata["uid"],
        "blockOwnerDeletion": true,
    })
}

fn owned(mut object: Value, references: impl IntoIterator<Item = Value>) -> Value {
    object.set("metadata.ownerReferences", Value::list(references));
    object
}

fn sites() -> Value {
    parse(
        "{kind: CustomResourceDefinition, metadata: {name: sites.demo.example}, spec: {group: demo.example, \
         scope: Namespaced, names: {kind: Site, plural: sites}, \
         versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}",
    )
}

#[test]
fn each_propagation_policy() {
    for (policy, blocks, while_held, at_last) in [
        ("Background", true, &["grandchild"][..], &[][..]),
        ("Foreground", true, &["child", "grandchild", "owner"], &[]),
        ("Foreground", false, &["child", "grandchild"], &[]),
        ("Orphan", true, &["child", "grandchild"], &["child", "grandchild"]),
    ] {
        let mut cluster = Cluster::with([]);
        let owner = cluster.create(object("ConfigMap", "owner"));
        let to_owner = edited(reference(&owner), &format!("blockOwnerDeletion: {blocks}"));
        let child = cluster.create(owned(object("ConfigMap", "child"), [to_owner]));
        cluster.create(owned(edited(object("ConfigMap", "grandchild"), HELD), [reference(&child)]));
        cluster.settle();
        cluster.delete("ConfigMap owner", policy);
        cluster.settle();
        assert_eq!(cluster.names("ConfigMap"), while_held, "{policy}");
        cluster.patch("ConfigMap grandchild", RELEASED);
        cluster.settle();
        assert_eq!(cluster.names("ConfigMap"), at_last, "{policy}");
    }
}

#[test]
fn what_an_owner_reference_leads_to() {
    for (case, owner_kind, edit, child_kind, child_namespace, survives, events) in [
        ("beside it", "ConfigMap", "{}", "Secret", "default", true, &[][..]),
        ("cluster-scoped", "ClusterRole", "{}", "Secret", "kube-public", true, &[]),
        ("another UID", "ConfigMap", "uid: other", "Secret", "default", false, &[]),
        ("another name", "ConfigMap", "name: other", "Secret", "default", false, &[]),
        ("an unknown kind", "ConfigMap", "{kind: Unknown, uid: other}", "Secret", "default", true, &[]),
        ("in another namespace", "ConfigMap", "{}", "Secret", "kube-public", false, &["kube-public"]),
        ("of a cluster-scoped child", "ConfigMap", "{}", "ClusterRole", "", true, &["default"]),
    ] {
        let mut cluster = Cluster::with([]);
        let owner = cluster.create(object(owner_kind, "owner"));
        let mut child = owned(object(child_kind, "child"), [edited(reference(&owner), edit)]);
        child.set("metadata.namespace", child_namespace);
        cluster.create(child);
        cluster.settle();
        assert_eq!(cluster.get(&format!("{child_kind} {child_namespace}/child")).is_set(), survives, "{case}");
        assert_eq!(cluster.column("Event", "metadata.namespace"), events, "{case}");
        for event in cluster.list("Event") {
            assert_has(&event, "{type: Warning, reason: OwnerRefInvalidNamespace, involvedObject: {name: child}}");
        }
        assert!(cluster.sent.iter().all(|(controller, ..)| *controller == Controller::GarbageCollector));
    }
}

#[test]
fn a_cluster_scoped_child_outlives_its_namespaced_owner() {
    let mut cluster = Cluster::with([]);
    let owner = cluster.create(object("ConfigMap", "owner"));
    cluster.create(owned(object("ClusterRole", "child"), [reference(&owner)]));
    cluster.delete("ConfigMap owner", "Background");
    cluster.settle();
    assert_eq!(cluster.names("ClusterRole"), ["child"]);
}

#[test]
fn a_child_stays_while_it_has_an_owner() {
    for policy in ["Background", "Foreground", "Orphan"] {
        let mut cluster = Cluster::with([]);
        let owners = ["a", "b"].map(|name| reference(&cluster.create(object("ConfigMap", name))));
        cluster.create(owned(object("Secret", "child"), owners));
        cluster.delete("ConfigMap a", policy);
        cluster.settle();
        assert_has(&cluster.get("Secret child"), "metadata: {ownerReferences: [{name: b}]}");
        assert_eq!(cluster.names("ConfigMap"), ["b"]);
    }
}

#[test]
fn owners_in_a_circle_go_in_the_foreground() {
    let mut cluster = Cluster::with([]);
    let a = cluster.create(object("ConfigMap", "a"));
    let b = cluster.create(owned(object("ConfigMap", "b"), [reference(&a)]));
    cluster.patch("ConfigMap a", &format!("metadata: {{ownerReferences: [{}]}}", reference(&b)));
    cluster.delete("ConfigMap a", "Foreground");
    cluster.settle();
    assert!(cluster.list("ConfigMap").is_empty());
}

#[test]
fn owners_whose_definition_comes_or_goes() {
    let absent = parse("{apiVersion: demo.example/v1, kind: Site, name: absent, uid: absent}");
    let mut cluster = Cluster::with([owned(object("Secret", "early"), [absent])]);
    assert_eq!(cluster.names("Secret"), ["early"]);
    cluster.create(sites());
    let site = cluster.create(object("Site", "shop"));
    cluster.create(owned(object("Secret", "late"), [reference(&site)]));
    cluster.settle();
    assert_eq!(cluster.names("Secret"), ["late"]);
    cluster.delete("CustomResourceDefinition sites.demo.example", "Background");
    cluster.settle();
    assert!(cluster.list("Secret").is_empty());
}

#[test]
fn a_child_is_collected_when_its_version_is_no_longer_served() {
    let mut cluster = Cluster::with([sites()]);
    let owner = cluster.create(object("ConfigMap", "owner"));
    cluster.create(owned(object("Site", "shop"), [reference(&owner)]));
    let schema = "schema: {openAPIV3Schema: {type: object}}";
    let versions = format!(
        "{{name: v1, served: false, storage: false, {schema}}}, {{name: v2, served: true, storage: true, {schema}}}"
    );
    cluster.patch("CustomResourceDefinition sites.demo.example", &format!("spec: {{versions: [{versions}]}}"));
    cluster.delete("ConfigMap owner", "Background");
    cluster.settle();
    assert!(cluster.list("Site").is_empty());
}

#[test]
fn a_deleted_namespace_is_emptied_and_waits_for_finalizers() {
    let contents = [workload("Deployment", "{replicas: 2}"), edited(object("ConfigMap", "held"), HELD)];
    let contents = contents.map(|object| edited(object, "metadata: {namespace: shop}"));
    let mut cluster = Cluster::with([object("Namespace", "shop")].into_iter().chain(contents));
    cluster.delete("Namespace shop", "Background");
    cluster.settle();
    assert!(cluster.list("Pod").is_empty() && cluster.get("Namespace shop").is_set());
    cluster.patch("ConfigMap shop/held", RELEASED);
    cluster.settle();
    assert!(cluster.get("Namespace shop").is_null());
}

#[test]
fn each_namespace_keeps_a_default_service_account() {
    let mut cluster = Cluster::with([object("Namespace", "shop")]);
    cluster.delete("ServiceAccount shop/default", "Background");
    cluster.settle();
    assert_eq!(cluster.column("ServiceAccount", "metadata.namespace"), cluster.names("Namespace"));
}

#[test]
fn a_deleted_volume_loses_its_protection() {
    let spec = "spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /data}}";
    let mut cluster = Cluster::with([edited(object("PersistentVolume", "a"), spec)]);
    cluster.delete("PersistentVolume a", "Background");
    assert_eq!(cluster.names("PersistentVolume"), ["a"]);
    cluster.settle();
    assert!(cluster.list("PersistentVolume").is_empty());
}
