//! Deployments, ReplicaSets and ReplicationControllers, and what holds for every workload with replicas.

use reconcile_sim_live::controllers::MAX_PODS;

use crate::cluster::{Cluster, NEW_IMAGE, assert_has, condition, pod, workload};

const KINDS: [&str; 4] = ["Deployment", "ReplicaSet", "ReplicationController", "StatefulSet"];

#[test]
fn a_workload_is_ready_only_when_its_pods_are() {
    for kind in KINDS {
        let mut cluster = Cluster::with([]);
        cluster.create(workload(kind, "{replicas: 1}"));
        cluster.advance(0);
        cluster.advance(199);
        assert_has(
            &cluster.get(&format!("{kind} web")),
            "status: {observedGeneration: 1, replicas: 1, readyReplicas: 0}",
        );
        cluster.advance(1);
        assert_has(&cluster.get(&format!("{kind} web")), "status: {readyReplicas: 1, availableReplicas: 1}");
        assert_eq!(cluster.controllers.next_due(), None, "{kind}");
    }
}

#[test]
fn pods_follow_the_replicas_up_to_the_limit() {
    for kind in KINDS {
        let mut cluster = Cluster::with([workload(kind, "{replicas: 1}")]);
        for replicas in [3, 100_000, 2, 0] {
            cluster.patch(&format!("{kind} web"), &format!("spec: {{replicas: {replicas}}}"));
            assert!(cluster.settle() <= 2000, "{kind} {replicas}");
            assert_eq!(cluster.list("Pod").len() as i64, replicas.min(MAX_PODS), "{kind}");
            let status = format!("status: {{replicas: {replicas}, readyReplicas: {replicas}}}");
            assert_has(&cluster.get(&format!("{kind} web")), &status);
        }
    }
}

#[test]
fn a_pod_that_is_deleted_fails_or_is_relabelled_is_replaced() {
    type Loss = fn(&mut Cluster, &str);
    let losses: [(Loss, &[&str]); 3] = [
        (|cluster, pod| cluster.delete(pod, "Background"), &KINDS),
        (|cluster, pod| cluster.patch_status(pod, "phase: Failed"), &KINDS),
        // A StatefulSet's new Pod would need the name of the old one.
        (|cluster, pod| cluster.patch(pod, "metadata: {labels: {app: other}}"), &KINDS[..3]),
    ];
    for (lose, kinds) in losses {
        for kind in kinds {
            let mut cluster = Cluster::with([workload(kind, "{replicas: 1}")]);
            let address = format!("Pod {}", cluster.names("Pod")[0]);
            lose(&mut cluster, &address);
            cluster.advance(0);
            assert_has(&cluster.get(&format!("{kind} web")), "status: {readyReplicas: 0}");
            cluster.settle();
            assert_has(&cluster.get(&format!("{kind} web")), "status: {replicas: 1, readyReplicas: 1}");
        }
    }
}

#[test]
fn a_workload_that_is_made_again_adopts_what_it_orphaned() {
    for kind in KINDS.into_iter().chain(["DaemonSet"]) {
        let mut cluster = Cluster::with([workload(kind, "{}")]);
        let pods = cluster.column("Pod", "metadata.uid");
        cluster.delete(&format!("{kind} web"), "Orphan");
        cluster.settle();
        cluster.create(workload(kind, "{}"));
        cluster.settle();
        assert_eq!(cluster.column("Pod", "metadata.uid"), pods, "{kind}");
        cluster.delete(&format!("{kind} web"), "Foreground");
        cluster.settle();
        assert!(cluster.list("Pod").is_empty() && cluster.list(kind).is_empty(), "{kind}");
    }
}

#[test]
fn a_replica_set_adopts_a_later_pod_and_deletes_the_one_that_is_not_ready() {
    let mut cluster = Cluster::with([workload("ReplicaSet", "{replicas: 1}")]);
    let pods = cluster.names("Pod");
    cluster.create(pod("stray", "{}"));
    cluster.settle();
    assert_eq!(cluster.names("Pod"), pods);
}

#[test]
fn names_labels_and_owners_are_as_on_a_cluster() {
    let cluster = Cluster::with([workload("Deployment", "{replicas: 1}")]);
    let set = &cluster.list("ReplicaSet")[0];
    let hash = set.at("metadata.labels.pod-template-hash").str();
    let owner = "{kind: Deployment, name: web, controller: true, blockOwnerDeletion: true}";
    assert_has(&set["metadata"], &format!("{{name: web-{hash}, ownerReferences: [{owner}]}}"));
    let labels = format!("{{app: web, pod-template-hash: '{hash}'}}");
    let owner = format!("{{kind: ReplicaSet, name: web-{hash}, controller: true}}");
    let metadata = format!("{{generateName: web-{hash}-, labels: {labels}, ownerReferences: [{owner}]}}");
    assert_has(&cluster.list("Pod")[0]["metadata"], &metadata);
}

#[test]
fn a_new_template_replaces_the_pods() {
    for (strategy, during, available) in [
        ("RollingUpdate", &["web:1", "web:1", "web:2", "web:2"][..], "True"),
        ("Recreate", &["web:2", "web:2"], "False"),
    ] {
        let mut cluster =
            Cluster::with([workload("Deployment", &format!("{{replicas: 2, strategy: {{type: {strategy}}}}}"))]);
        cluster.patch("Deployment web", NEW_IMAGE);
        cluster.advance(0);
        let mut images = cluster.images();
        images.sort();
        assert_eq!(images, during);
        let deployment = cluster.get("Deployment web");
        assert_eq!(condition(&deployment, "Available")["status"], available);
        for (_, _, written) in cluster.sent.iter().filter(|(_, request, _)| request.target.kind == "Deployment") {
            assert_eq!(condition(written, "Progressing")["reason"], "ReplicaSetUpdated");
        }

        cluster.settle();
        assert_eq!(cluster.images(), ["web:2", "web:2"]);
        let deployment = cluster.get("Deployment web");
        assert_has(&deployment, "metadata: {generation: 2, annotations: {deployment.kubernetes.io/revision: '2'}}");
        assert_has(
            &deployment,
            "status: {observedGeneration: 2, replicas: 2, updatedReplicas: 2, unavailableReplicas: 0}",
        );
        assert_eq!(condition(&deployment, "Progressing")["reason"], "NewReplicaSetAvailable");
    }
}

#[test]
fn going_back_reuses_the_revision_and_history_is_limited() {
    for (kind, history) in
        [("Deployment", "ReplicaSet"), ("StatefulSet", "ControllerRevision"), ("DaemonSet", "ControllerRevision")]
    {
        let mut cluster = Cluster::with([workload(kind, "{revisionHistoryLimit: 1}")]);
        let first = format!("{history} {}", cluster.names(history)[0]);
        for (image, first_revision) in [("web:2", "1"), ("web:1", "3"), ("web:3", "3"), ("web:4", "")] {
            cluster.patch(&format!("{kind} web"), &NEW_IMAGE.replace("web:2", image));
            cluster.settle();
            assert_eq!(cluster.images(), [image]);
            assert_eq!(cluster.list(history).len(), 2, "{kind} {image}");
            let first = cluster.get(&first);
            let annotation = first.at("metadata.annotations")["deployment.kubernetes.io/revision"].str().to_owned();
            assert_eq!(first["revision"].as_int().map_or(annotation, |it| it.to_string()), first_revision, "{kind}");
        }
    }
}

#[test]
fn a_paused_deployment_scales_but_does_not_roll_out() {
    let mut cluster = Cluster::with([workload("Deployment", "{replicas: 1}")]);
    cluster.patch("Deployment web", "spec: {paused: true, replicas: 2}");
    cluster.patch("Deployment web", NEW_IMAGE);
    cluster.settle();
    assert_eq!(cluster.images(), ["web:1", "web:1"]);
    cluster.patch("Deployment web", "spec: {paused: false}");
    cluster.settle();
    assert_eq!(cluster.images(), ["web:2", "web:2"]);
}

#[test]
fn a_rollout_beyond_the_limit_reports_every_replica() {
    for (kind, spec, updated) in [
        ("Deployment", "{replicas: 2147483647}", 2_147_483_647),
        ("StatefulSet", "{replicas: 1000}", 1000),
        ("StatefulSet", "{replicas: 1000, updateStrategy: {rollingUpdate: {partition: 90}}}", 910),
        ("StatefulSet", "{replicas: 1000, updateStrategy: {rollingUpdate: {partition: 900}}}", 100),
    ] {
        let mut cluster = Cluster::with([workload(kind, spec)]);
        cluster.patch(&format!("{kind} web"), NEW_IMAGE);
        assert!(cluster.settle() <= 2000, "{spec}");
        let object = cluster.get(&format!("{kind} web"));
        let all = object.at("spec.replicas");
        assert_has(
            &object["status"],
            &format!("{{replicas: {all}, readyReplicas: {all}, updatedReplicas: {updated}}}"),
        );
    }
}
