//! Jobs.

use crate::cluster::{Cluster, assert_has, condition, workload};

#[test]
fn a_job_runs_its_pods_and_completes() {
    for (spec, at_first, pods, status) in [
        ("{}", 1, 1, "{succeeded: 1}"),
        ("{completions: 3, parallelism: 2}", 2, 3, "{succeeded: 3}"),
        ("{parallelism: 2}", 2, 2, "{succeeded: 2}"),
        ("{completions: 0}", 0, 0, "{succeeded: 0}"),
        ("{completions: 3, completionMode: Indexed}", 1, 3, "{succeeded: 3, completedIndexes: 0-2}"),
        ("{completions: 100000, completionMode: Indexed}", 20, 100, "{succeeded: 100000, completedIndexes: 0-99999}"),
    ] {
        let mut cluster = Cluster::with([]);
        cluster.create(workload("Job", spec));
        cluster.advance(0);
        assert_has(&cluster.get("Job web"), &format!("status: {{active: {at_first}, succeeded: 0}}"));
        assert!(cluster.settle() <= 1000, "{spec}");
        let job = cluster.get("Job web");
        assert_has(&job["status"], status);
        assert_eq!(condition(&job, "Complete")["status"], "True", "{spec}");
        assert_eq!(cluster.column("Pod", "status.phase"), vec!["Succeeded"; pods], "{spec}");
    }
}

#[test]
fn some_jobs_do_not_run() {
    for spec in ["{suspend: true}", "{managedBy: example.com/queue}", "{parallelism: 0}"] {
        let cluster = Cluster::with([workload("Job", spec)]);
        assert!(cluster.list("Pod").is_empty() && cluster.list("Node").is_empty(), "{spec}");
        assert!(condition(&cluster.get("Job web"), "Complete").is_null(), "{spec}");
    }
}

#[test]
fn suspending_deletes_the_pods_and_resuming_completes() {
    let mut cluster = Cluster::with([]);
    cluster.create(workload("Job", "{}"));
    cluster.advance(0);
    for (suspend, pods, name) in [(true, 0, "Suspended"), (false, 1, "Complete")] {
        cluster.patch("Job web", &format!("spec: {{suspend: {suspend}}}"));
        cluster.settle();
        assert_eq!(cluster.list("Pod").len(), pods);
        assert_eq!(condition(&cluster.get("Job web"), name)["status"], "True");
    }
}

#[test]
fn a_pod_that_someone_marks_as_failed_counts_against_the_backoff_limit() {
    for (limit, outcome) in [(0, "Failed"), (1, "Complete")] {
        let mut cluster = Cluster::with([]);
        cluster.create(workload("Job", &format!("{{backoffLimit: {limit}}}")));
        cluster.advance(0);
        cluster.patch_status(&format!("Pod {}", cluster.names("Pod")[0]), "phase: Failed");
        cluster.settle();
        let job = cluster.get("Job web");
        assert_has(&job, "status: {failed: 1}");
        assert_eq!(condition(&job, outcome)["status"], "True");
    }
}

#[test]
fn a_finished_pod_still_counts_when_it_is_deleted() {
    let mut cluster = Cluster::with([]);
    cluster.create(workload("Job", "{completions: 2, completionMode: Indexed}"));
    cluster.advance(0);
    cluster.advance(200);
    cluster.delete(&format!("Pod {}", cluster.names("Pod")[0]), "Background");
    cluster.settle();
    assert_eq!(cluster.column("Pod", "spec.hostname"), ["web-1"]);
    assert_has(&cluster.get("Job web"), "status: {succeeded: 2, completedIndexes: '0,1'}");
}
