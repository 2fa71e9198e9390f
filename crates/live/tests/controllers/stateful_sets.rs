//! StatefulSets.

use crate::cluster::{Cluster, NEW_IMAGE, assert_has, workload};

const CLAIMS: &str = "volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], \
    resources: {requests: {storage: 1Gi}}}}]";

#[test]
fn pods_start_in_order_unless_parallel() {
    for (spec, first, all) in [
        ("{replicas: 2}", &["web-0"][..], ["web-0", "web-1"]),
        ("{replicas: 2, podManagementPolicy: Parallel}", &["web-0", "web-1"], ["web-0", "web-1"]),
        ("{replicas: 2, ordinals: {start: 5}}", &["web-5"], ["web-5", "web-6"]),
    ] {
        let mut cluster = Cluster::with([]);
        cluster.create(workload("StatefulSet", spec));
        cluster.advance(0);
        assert_eq!(cluster.names("Pod"), first, "{spec}");
        cluster.settle();
        assert_eq!(cluster.names("Pod"), all, "{spec}");
    }
}

#[test]
fn a_pod_has_its_identity_and_its_claims() {
    let cluster = Cluster::with([workload("StatefulSet", &format!("{{serviceName: peers, {CLAIMS}}}"))]);
    let revision = &cluster.names("ControllerRevision")[0];
    let pod = cluster.get("Pod web-0");
    assert_has(pod.at("metadata.labels"), &format!("controller-revision-hash: {revision}"));
    assert_has(
        pod.at("metadata.labels"),
        "{statefulset.kubernetes.io/pod-name: web-0, apps.kubernetes.io/pod-index: '0'}",
    );
    assert_has(&pod["spec"], "{hostname: web-0, subdomain: peers}");
    assert_has(pod.at("spec.volumes"), "[{name: data, persistentVolumeClaim: {claimName: data-web-0}}]");
    let claim = cluster.get("PersistentVolumeClaim data-web-0");
    assert_has(&claim, "{metadata: {labels: {app: web}}, status: {phase: Bound, capacity: {storage: 1Gi}}}");
    assert_has(
        &cluster.get("StatefulSet web"),
        &format!("status: {{currentRevision: {revision}, updateRevision: {revision}}}"),
    );
}

#[test]
fn the_update_strategy_says_which_pods_are_replaced() {
    for (strategy, updated, after_deleting_the_first, is_finished) in [
        ("{}", ["web:2", "web:2", "web:2"], "web:2", true),
        ("{rollingUpdate: {partition: 2}}", ["web:1", "web:1", "web:2"], "web:1", false),
        ("{rollingUpdate: {partition: 9}}", ["web:1", "web:1", "web:1"], "web:1", false),
        ("{type: OnDelete}", ["web:1", "web:1", "web:1"], "web:2", false),
    ] {
        let mut cluster =
            Cluster::with([workload("StatefulSet", &format!("{{replicas: 3, updateStrategy: {strategy}}}"))]);
        cluster.patch("StatefulSet web", NEW_IMAGE);
        cluster.advance(0);
        assert_eq!(cluster.images(), ["web:1", "web:1", updated[2]], "the highest goes first");
        cluster.settle();
        assert_eq!(cluster.images(), updated, "{strategy}");
        let status = &cluster.get("StatefulSet web")["status"];
        let count = updated.iter().filter(|image| **image == "web:2").count();
        assert_has(status, &format!("{{observedGeneration: 2, readyReplicas: 3, updatedReplicas: {count}}}"));
        assert_eq!(status["currentRevision"] == status["updateRevision"], is_finished, "{strategy}");

        cluster.delete("Pod web-0", "Background");
        cluster.settle();
        assert_eq!(cluster.images()[0], after_deleting_the_first, "{strategy}");
    }
}

#[test]
fn claims_stay_unless_the_retention_policy_says_otherwise() {
    for (policy, after_scaling, after_deleting) in
        [("{}", 2, 2), ("{whenScaled: Delete}", 1, 1), ("{whenDeleted: Delete}", 2, 0)]
    {
        let spec = format!("{{replicas: 2, persistentVolumeClaimRetentionPolicy: {policy}, {CLAIMS}}}");
        let mut cluster = Cluster::with([workload("StatefulSet", &spec)]);
        cluster.patch("StatefulSet web", "spec: {replicas: 1}");
        cluster.settle();
        assert_eq!(cluster.list("PersistentVolumeClaim").len(), after_scaling, "{policy}");
        cluster.delete("StatefulSet web", "Background");
        cluster.settle();
        assert_eq!(cluster.list("PersistentVolumeClaim").len(), after_deleting, "{policy}");
    }
}

#[test]
fn a_deleted_claim_waits_for_its_pod_and_is_then_made_again() {
    let mut cluster = Cluster::with([workload("StatefulSet", &format!("{{{CLAIMS}}}"))]);
    let old = cluster.column("PersistentVolumeClaim", "metadata.uid");
    cluster.delete("PersistentVolumeClaim data-web-0", "Background");
    cluster.settle();
    assert_eq!(cluster.column("PersistentVolumeClaim", "metadata.uid"), old);
    cluster.delete("Pod web-0", "Background");
    cluster.settle();
    assert_ne!(cluster.column("PersistentVolumeClaim", "metadata.uid"), old);
    assert_eq!(cluster.column("PersistentVolumeClaim", "status.phase"), ["Bound"]);
    assert_eq!(cluster.column("Pod", "status.phase"), ["Running"]);
}
